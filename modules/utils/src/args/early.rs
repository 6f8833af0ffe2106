//! Checks the arguments that are known before a task runs, and finds all their faults at once.

use serde_json::{Map, Value};

use super::validate::{clash, convert, unmet, wrong_choice};
use super::{ArgumentSpec, Constraint, Param};

pub struct Fault {
    /// The argument that it is about, if that is one.
    pub argument: Option<String>,
    pub message: String,
}

/// What is wrong with a task's arguments, of which only the `literal` ones have a value yet.
/// `given` names all of them, if it is sure that there will be no more.
pub fn faults(
    spec: &ArgumentSpec,
    literal: &Map<String, Value>,
    given: Option<&[String]>,
) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut args = Map::new();
    for (name, value) in literal {
        let Some(option) = spec.option(name) else {
            continue;
        };
        let mut value = value.clone();
        if !value.is_null() {
            let wrong_type = convert(option, &mut value, &[]).into_iter().next();
            let message = wrong_type.or_else(|| wrong_choice(option, &mut value));
            faults.extend(message.map(|message| Fault {
                argument: Some(name.clone()),
                message,
            }));
        }
        args.insert(option.name.clone(), value);
    }

    let clash = clash(&spec.constraints, &args);
    let omissions = given
        .map(|given| omissions(spec, &args, given))
        .unwrap_or_default();
    faults.extend(clash.into_iter().chain(omissions).map(|message| Fault {
        argument: None,
        message,
    }));
    faults
}

fn omissions(spec: &ArgumentSpec, literal: &Map<String, Value>, given: &[String]) -> Vec<String> {
    // The host's environment may give an option, and an action may add one.
    let may_come = |option: &&Param| {
        option.default.is_some()
            || !option.fallback.is_empty()
            || (option.required && option.name.starts_with('_'))
    };
    let mut args = literal.clone();
    for option in given
        .iter()
        .filter_map(|name| spec.option(name))
        .chain(spec.options.iter().filter(may_come))
    {
        args.entry(&option.name).or_insert("".into());
    }

    let missing = spec
        .options
        .iter()
        .filter(|option| option.required && !args.contains_key(&option.name));
    let missing = missing.map(|option| format!("missing required argument: {}", option.name));

    // A value that is not known yet may turn out to be left out, and then it needs no other.
    let is_sure = |constraint: &&Constraint| match constraint {
        Constraint::RequiredBy { option, .. } | Constraint::RequiredIf { option, .. } => {
            literal.contains_key(option)
        }
        Constraint::Together(names) => names.iter().any(|name| literal.contains_key(name)),
        Constraint::OneOf(_) | Constraint::Exclusive(_) => true,
    };
    let unmet = spec
        .constraints
        .iter()
        .filter(is_sure)
        .filter_map(|constraint| unmet(constraint, &args));
    missing.chain(unmet).collect()
}
