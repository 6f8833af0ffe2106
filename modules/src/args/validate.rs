//! Checks arguments against a module's options. When several things are wrong, the one that Ansible would name wins.

use serde_json::{Map, Value};

use super::coerce::{boolean, coerce};
use super::{Param, Type};
use crate::module::Context;
use crate::python;
use crate::report::Result;

type Args = Map<String, Value>;
type Names = &'static [&'static str];

/// A condition on several options.
pub enum Rule {
    Exclusive(Names),
    Together(Names),
    OneOf(Names),
    /// When the option has this value, as Python prints it, all the others are needed.
    RequiredIf(&'static str, &'static str, Names),
    RequiredBy(&'static str, Names),
}

pub fn validate(module: &str, options: &[Param], rules: &[Rule], args: &mut Args, context: &Context) -> Result<()> {
    complete(options, rules, args, context)?;
    check_known(module, options, args)
}

/// Leaves `args` with every option present, under its own name and of its own type. The order in which they are added
/// is Ansible's, and shows in the host's log.
pub fn complete(options: &[Param], rules: &[Rule], args: &mut Args, context: &Context) -> Result<()> {
    for option in options {
        if let Some(value) = option.fallback.iter().find_map(|name| std::env::var(name).ok()) {
            args.entry(option.name).or_insert(value.into());
        }
    }
    resolve_aliases(options, args, context);
    check_exclusive(rules, args)?;
    for option in options {
        if let Some(default) = option.default.clone() {
            args.entry(option.name).or_insert(default);
        }
    }
    let missing = options.iter().filter(|option| option.required && !args.contains_key(option.name));
    if let Some(missing) = listed(missing.map(|option| option.name)) {
        bail!("missing required arguments: {missing}");
    }
    for check in [convert, check_choices] {
        for option in options {
            args.get_mut(option.name).map_or(Ok(()), |value| check(option, value))?;
        }
    }
    rules.iter().try_for_each(|rule| check_needs(rule, args))?;
    for option in options {
        args.entry(option.name).or_insert(Value::Null);
    }
    Ok(())
}

fn resolve_aliases(options: &[Param], args: &mut Args, context: &Context) {
    for option in options {
        for alias in option.aliases {
            if let Some(value) = args.get(*alias).cloned()
                && args.insert(option.name.to_owned(), value).is_some()
            {
                context.warn(format!("Both option {} and its alias {alias} are set.", option.name));
            }
        }
    }
}

fn count(names: Names, args: &Args) -> usize {
    names.iter().filter(|name| args.contains_key(**name)).count()
}

pub(super) fn check_exclusive(rules: &[Rule], args: &Args) -> Result<()> {
    let clash = |rule: &Rule| match rule {
        Rule::Exclusive(names) if count(names, args) > 1 => Some(names.join("|")),
        _ => None,
    };
    let clashes: Vec<String> = rules.iter().filter_map(clash).collect();
    if !clashes.is_empty() {
        bail!("parameters are mutually exclusive: {}", clashes.join(", "));
    }
    Ok(())
}

pub(super) fn check_needs(rule: &Rule, args: &Args) -> Result<()> {
    let is_set = |name: &str| args.get(name).is_some_and(|value| !value.is_null());
    let those = |names: Names, test: &dyn Fn(&str) -> bool| {
        names.iter().copied().filter(|name| test(name)).collect::<Vec<_>>().join(", ")
    };
    match *rule {
        Rule::Together(names) if (1..names.len()).contains(&count(names, args)) => {
            bail!("parameters are required together: {}", names.join(", "))
        }
        Rule::OneOf(names) if count(names, args) == 0 => {
            bail!("one of the following is required: {}", names.join(", "))
        }
        Rule::RequiredIf(option, value, names)
            if args.get(option).is_some_and(|given| python::str(given) == value)
                && count(names, args) < names.len() =>
        {
            let missing = those(names, &|name| !args.contains_key(name));
            bail!("{option} is {value} but all of the following are missing: {missing}")
        }
        Rule::RequiredBy(option, names) if is_set(option) && !names.iter().all(|name| is_set(name)) => {
            bail!("missing parameter(s) required by '{option}': {}", those(names, &|name| !is_set(name)))
        }
        _ => Ok(()),
    }
}

pub(super) fn convert(option: &Param, value: &mut Value) -> Result<()> {
    if value.is_null() && !option.required && option.default.is_none() {
        return Ok(());
    }
    let convert = |subject: &str, value: &Value, kind: Type| {
        coerce(value, kind).map_err(|reason| {
            let (name, found, kind) = (option.name, python::type_name(value), format!("{kind:?}").to_lowercase());
            failure!("{subject} '{name}' is of type {found} and we were unable to convert to {kind}: {reason}")
        })
    };
    *value = convert("argument", value, option.kind)?;
    if let (Some(kind), Value::Array(items)) = (option.elements, value) {
        for item in items {
            *item = convert("Elements value for option", item, kind)?;
        }
    }
    Ok(())
}

pub(super) fn check_choices(option: &Param, value: &mut Value) -> Result<()> {
    let Param { name, choices, .. } = option;
    let is_choice = |value: &Value| choices.contains(&python::str(value).as_str());
    if choices.is_empty() || is_choice(value) {
        return Ok(());
    }
    if let Value::Array(items) = value {
        let strangers: Vec<String> = items.iter().filter(|item| !is_choice(item)).map(python::str).collect();
        if strangers.is_empty() {
            return Ok(());
        }
        let (choices, strangers) = (choices.join(", "), strangers.join(", "));
        bail!("value of {name} must be one or more of: {choices}. Got no match for: {strangers}");
    }
    // YAML reads an unquoted `yes` as a boolean, though the word was meant.
    if matches!(value.as_str(), Some("True" | "False"))
        && let [word] =
            choices.iter().filter(|word| boolean(&(**word).into()) == boolean(value)).collect::<Vec<_>>()[..]
    {
        *value = (*word).into();
        return Ok(());
    }
    bail!("value of {name} must be one of: {}, got: {}", choices.join(", "), python::str(value))
}

fn check_known(module: &str, options: &[Param], args: &Args) -> Result<()> {
    let is_known = |name: &str| options.iter().any(|option| option.name == name || option.aliases.contains(&name));
    let Some(unknown) = listed(args.keys().map(String::as_str).filter(|name| !is_known(name))) else { return Ok(()) };
    let names = options.iter().map(|option| option.name).filter(|name| !name.starts_with("_tine_"));
    let names = listed(names).unwrap_or_default();
    let aliases = listed(options.iter().flat_map(|option| option.aliases).copied());
    let aliases = aliases.map(|aliases| format!(" ({aliases})")).unwrap_or_default();
    bail!("Unsupported parameters for ({module}) module: {unknown}. Supported parameters include: {names}{aliases}.")
}

/// The names in order, or `None` if there are none.
fn listed<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut names: Vec<&str> = names.collect();
    names.sort_unstable();
    (!names.is_empty()).then(|| names.join(", "))
}
