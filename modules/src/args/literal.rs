//! Checks the arguments that are known before a task runs, and finds all their faults at once.

use serde_json::{Map, Value};

use super::validate::{check_choices, check_exclusive, check_needs, convert};
use super::{Param, Rule};
use crate::report::{Failure, Result};

/// A message, and the argument that it is about if that is one.
pub type Fault = (Option<String>, String);

/// `given` names all arguments, also those whose values are not known yet, if it is sure that there will be no more.
pub fn faults(
    options: &[Param],
    rules: &[Rule],
    literal: &Map<String, Value>,
    given: Option<&Vec<String>>,
) -> Vec<Fault> {
    let option_of = |name: &str| options.iter().find(|it| it.name == name || it.aliases.contains(&name));
    let (mut faults, mut args) = (Vec::new(), Map::new());
    let mut note = |name: Option<&String>, verdict: Result<()>| {
        faults.extend(verdict.err().map(|failure| (name.cloned(), message_of(failure))));
    };
    for (name, option, mut value) in literal.iter().filter_map(|(name, it)| Some((name, option_of(name)?, it.clone())))
    {
        if !value.is_null() {
            note(Some(name), convert(option, &mut value).and_then(|()| check_choices(option, &mut value)));
        }
        args.insert(option.name.into(), value);
    }
    note(None, check_exclusive(rules, &args));
    let Some(given) = given else { return faults };
    let literal_names: Vec<_> = args.keys().cloned().collect();
    // The host's environment may give an option, and an action may add one.
    let is_open =
        |it: &&Param| it.default.is_some() || !it.fallback.is_empty() || (it.required && it.name.starts_with('_'));
    for option in given.iter().filter_map(|name| option_of(name)).chain(options.iter().filter(is_open)) {
        args.entry(option.name).or_insert("".into());
    }
    for option in options.iter().filter(|option| option.required && !args.contains_key(option.name)) {
        note(None, Err(failure!("missing required argument: {}", option.name)));
    }
    // A value that is not known yet may turn out to be left out, and then it needs no other.
    let is_sure = |rule: &&Rule| match rule {
        Rule::RequiredBy(name, _) | Rule::RequiredIf(name, ..) => literal_names.iter().any(|it| it == name),
        Rule::Together(names) => names.iter().any(|name| literal_names.iter().any(|it| it == name)),
        Rule::OneOf(_) | Rule::Exclusive(_) => true,
    };
    rules.iter().filter(is_sure).for_each(|rule| note(None, check_needs(rule, &args)));
    faults
}

fn message_of(failure: Failure) -> String {
    Value::from(failure.into_report())["msg"].as_str().unwrap_or_default().to_owned()
}
