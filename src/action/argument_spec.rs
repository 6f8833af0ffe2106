//! `validate_argument_spec`, which checks a role's variables against its `argument_specs`.

use tine_modules::{Type, coerce};

use super::{Context, Outcome};
use crate::dict;
use crate::error::{Error, Result};
use crate::value::{Dict, Value, json};

pub fn validate_argument_spec(context: &Context) -> Result<Outcome> {
    let dict_arg = |name| context.typed_arg(name, "dict", |value| value.as_dict().cloned());
    let spec = dict_arg("argument_spec")?.ok_or_else(|| Error::general("\"argument_spec\" arg is required in args"))?;
    let mut arguments = Dict::new();
    for name in spec.keys() {
        arguments.update(&context.templar.variable(&name.to_text())?.map(|value| (name, value)).into_iter().collect());
    }
    arguments.update(&dict_arg("provided_arguments")?.unwrap_or_default());
    let mut check = Check::default();
    check.level(&spec, &Dict::new(), arguments, &[]);
    let errors = check.finish();

    let place = context.arg("validate_args_context").cloned().unwrap_or_else(|| Dict::new().into());
    let outcome = if errors.is_empty() {
        dict! { "changed" => false, "msg" => "The arg spec validation passed" }.into()
    } else {
        Outcome::failed(format!("Validation of arguments failed:\n{}", errors.join("\n")))
            .with("argument_spec_data", spec)
            .with("argument_errors", Value::from_iter(errors))
    };
    Ok(outcome.with("validate_args_context", place))
}

/// Gathers every fault, where a module stops at the first.
#[derive(Default)]
struct Check {
    errors: Vec<String>,
    unknown: Vec<String>,
    /// The options beside the last unknown one.
    supported: String,
}

impl Check {
    /// Checks the arguments at `path`. `outer` is the option that holds them, and has the rules between them.
    fn level(&mut self, spec: &Dict, outer: &Dict, mut arguments: Dict, path: &[String]) {
        let no_details = Dict::new();
        let options: Vec<_> =
            spec.iter().map(|(name, it)| (name.to_string(), it.as_dict().unwrap_or(&no_details))).collect();
        self.note_unknown(&options, &arguments, path);
        for (name, option) in &options {
            let by_alias = listed(option, "aliases").iter().rev().find_map(|alias| arguments.get_value(alias));
            let default = option.get("default").filter(|it| !it.is_none() && !arguments.contains(name));
            arguments.update(&by_alias.or(default).map(|value| (name, value)).into_iter().collect());
        }
        let place = if path.is_empty() { String::new() } else { format!(" found in {}", path.join(" -> ")) };
        let missing = options.iter().filter(|(name, option)| option.flag("required") && !arguments.contains(name));
        let mut missing: Vec<_> = missing.map(|(name, _)| name.as_str()).collect();
        missing.sort_unstable();
        self.errors.extend(
            (!missing.is_empty()).then(|| format!("missing required arguments: {}{place}", missing.join(", "))),
        );
        for (name, option) in &options {
            if let Some(value) = arguments.get_mut(name) {
                self.convert(name, option, value, path);
            }
        }
        let given = || options.iter().filter_map(|(name, option)| Some((name, *option, arguments.get(name)?)));
        self.errors
            .extend(given().filter_map(|(name, option, value)| Some(wrong_choice(name, option, value)? + &place)));
        self.errors.extend(broken_rules(outer, &arguments).into_iter().map(|error| error + &place));
        for (name, option, value) in given() {
            let Some(Value::Dict(inner)) = option.get("options") else { continue };
            for item in value.as_items().iter().filter_map(Value::as_dict) {
                self.level(inner, option, item.clone(), &[path, std::slice::from_ref(name)].concat());
            }
        }
    }

    fn note_unknown(&mut self, options: &[(String, &Dict)], arguments: &Dict, path: &[String]) {
        let mut names: Vec<_> = options.iter().map(|(name, _)| name.clone()).collect();
        let mut aliases: Vec<_> =
            options.iter().flat_map(|(_, option)| listed(option, "aliases")).map(Value::to_string).collect();
        names.sort();
        aliases.sort();
        for name in
            arguments.keys().map(Value::to_string).filter(|name| !names.contains(name) && !aliases.contains(name))
        {
            self.unknown.push([path, &[name]].concat().join("."));
            let aliases = if aliases.is_empty() { String::new() } else { format!(" ({})", aliases.join(", ")) };
            self.supported = names.join(", ") + &aliases;
        }
    }

    fn convert(&mut self, name: &str, option: &Dict, value: &mut Value, path: &[String]) {
        if value.is_none() && !option.flag("required") && option.get("default").is_none_or(Value::is_none) {
            return;
        }
        let place = if path.is_empty() { String::new() } else { format!(" found in '{}'", path.join(" -> ")) };
        let wanted = option.get("type").filter(|it| !it.is_none()).map_or("str".into(), Value::to_text);
        match converted(value, &wanted) {
            Ok(done) => *value = done,
            Err(cause) => {
                let (found, place) = (value.type_name(), if path.is_empty() { place } else { place + "." });
                return self.errors.push(format!(
                    "argument '{name}' is of type {found}{place} and we were unable to convert to {wanted}: {cause}"
                ));
            }
        }
        let (Some(wanted), Value::List(items)) = (option.get("elements").map(Value::to_text), value) else { return };
        for item in items.items_mut() {
            match converted(item, &wanted) {
                Ok(done) => *item = done,
                Err(cause) => self.errors.push(format!(
                    "Elements value for option '{name}'{place} is of type {} and we were unable to convert to {wanted}: {cause}",
                    item.type_name()
                )),
            }
        }
    }

    fn finish(mut self) -> Vec<String> {
        self.unknown.sort();
        let unknown = || format!("{}. Supported parameters include: {}.", self.unknown.join(", "), self.supported);
        self.errors.extend((!self.unknown.is_empty()).then(unknown));
        self.errors
    }
}

fn listed<'a>(option: &'a Dict, key: &str) -> &'a [Value] {
    option.get(key).map(Value::as_items).unwrap_or_default()
}

fn joined<'a>(names: impl IntoIterator<Item = &'a Value>, separator: &str) -> String {
    names.into_iter().map(Value::to_string).collect::<Vec<_>>().join(separator)
}

fn converted(value: &Value, wanted: &str) -> Result<Value, String> {
    let kind = match wanted {
        "str" | "path" => Type::Str,
        "bool" => Type::Bool,
        "int" => Type::Int,
        "float" => Type::Float,
        "list" => Type::List,
        "dict" => Type::Dict,
        "raw" | "json" | "jsonarg" | "bytes" | "bits" => return Ok(value.clone()),
        _ => return Err("there is no such type".into()),
    };
    json::parse(&coerce(&value.into(), kind)?.to_string()).map_err(|error| error.to_string())
}

fn wrong_choice(name: &str, option: &Dict, value: &Value) -> Option<String> {
    let choices = option.get("choices")?.as_list()?;
    // YAML has made a boolean of a choice such as `yes`, and the conversion a string of that.
    let truth = value.as_str().filter(|word| matches!(*word, "True" | "False")).and(value.to_bool());
    let is_choice =
        |value: &Value| choices.iter().any(|choice| choice == value || (truth.is_some() && choice.to_bool() == truth));
    let all = joined(choices, ", ");
    match value {
        Value::List(items) => Some(joined(items.iter().filter(|item| !is_choice(item)), ", "))
            .filter(|wrong| !wrong.is_empty())
            .map(|wrong| format!("value of {name} must be one or more of: {all}. Got no match for: {wrong}")),
        _ => (!is_choice(value)).then(|| format!("value of {name} must be one of: {all}, got: {value}")),
    }
}

/// The rules between the options inside one option.
fn broken_rules(outer: &Dict, arguments: &Dict) -> Vec<String> {
    let is_given = |name: &&Value| arguments.get_value(name).is_some();
    let given = |names: &Value| names.as_items().iter().filter(is_given).count();
    let missing = |names: &Value| joined(names.as_items().iter().filter(|name| !is_given(name)), ", ");
    let mut errors = Vec::new();
    for names in listed(outer, "mutually_exclusive").iter().filter(|names| given(names) > 1) {
        errors.push(format!("parameters are mutually exclusive: {}", joined(names.as_items(), "|")));
    }
    for names in
        listed(outer, "required_together").iter().filter(|names| (1..names.as_items().len()).contains(&given(names)))
    {
        errors.push(format!("parameters are required together: {}", joined(names.as_items(), ", ")));
    }
    for names in listed(outer, "required_one_of").iter().filter(|names| given(names) == 0) {
        errors.push(format!("one of the following is required: {}", joined(names.as_items(), ", ")));
    }
    for rule in listed(outer, "required_if") {
        let [name, value, needed, rest @ ..] = rule.as_items() else { continue };
        let (amount, enough) =
            if rest.first().is_some_and(Value::is_truthy) { ("any", 1) } else { ("all", needed.as_items().len()) };
        if arguments.get_value(name) == Some(value) && given(needed) < enough {
            errors.push(format!("{name} is {value} but {amount} of the following are missing: {}", missing(needed)));
        }
    }
    for (name, needed) in outer.get("required_by").and_then(Value::as_dict).into_iter().flatten() {
        if is_given(&name) && !missing(needed).is_empty() {
            errors.push(format!("missing parameter(s) required by '{name}': {}", missing(needed)));
        }
    }
    errors
}
