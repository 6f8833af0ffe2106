//! Checks arguments against a spec. It finds the faults in Ansible's order: a role reports all, a
//! module the first.

use serde_json::{Map, Value};

use super::coerce::{boolean, coerce};
use super::{ArgumentSpec, Constraint, Param, Type};
use crate::repr;
use crate::value::Value as PythonValue;

type Args = Map<String, Value>;

#[derive(Default)]
pub struct Findings {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    unknown: Vec<String>,
    /// The options beside the last unknown one.
    supported: String,
}

impl Findings {
    /// The arguments that are no options, and the options that there are. This fault comes after
    /// all others.
    pub fn unsupported(&self) -> Option<String> {
        let unknown = listed(self.unknown.iter().map(String::as_str))?;
        Some(format!(
            "{unknown}. Supported parameters include: {}.",
            self.supported
        ))
    }
}

/// Leaves `args` with every option present, under its own name and of its own type. The order in
/// which they are added is Ansible's, and shows in the host's log.
pub fn validate(spec: &ArgumentSpec, args: &mut Args) -> Findings {
    let mut findings = Findings::default();
    Level {
        spec,
        path: &[],
        findings: &mut findings,
    }
    .validate(args);
    findings
}

/// The arguments at the top, or those inside one option.
struct Level<'a> {
    spec: &'a ArgumentSpec,
    /// The options that hold these arguments.
    path: &'a [&'a str],
    findings: &'a mut Findings,
}

impl Level<'_> {
    fn validate(&mut self, args: &mut Args) {
        let ArgumentSpec {
            options,
            constraints,
        } = self.spec;
        self.add_fallbacks(args);
        self.resolve_aliases(args);
        self.note_unknown(args);
        self.note(clash(constraints, args));

        for option in options {
            if let Some(default) = &option.default {
                args.entry(&option.name).or_insert_with(|| default.clone());
            }
        }

        let missing = options
            .iter()
            .filter(|option| option.required && !args.contains_key(&option.name));
        self.note(
            listed(missing.map(|option| &*option.name))
                .map(|names| format!("missing required arguments: {names}")),
        );

        for option in options {
            if let Some(value) = args.get_mut(&option.name) {
                self.findings
                    .errors
                    .extend(convert(option, value, self.path));
            }
        }

        for option in options {
            self.note(
                args.get_mut(&option.name)
                    .and_then(|value| wrong_choice(option, value)),
            );
        }
        self.check_needs(args);

        for option in options {
            let value = args.entry(&option.name).or_insert(Value::Null);
            self.validate_inside(option, value);
        }
    }

    fn note(&mut self, error: Option<String>) {
        let Some(error) = error else { return };
        self.findings.errors.push(match self.path {
            [] => error,
            path => format!("{error} found in {}", path.join(" -> ")),
        });
    }

    fn add_fallbacks(&self, args: &mut Args) {
        for option in &self.spec.options {
            if let Some(value) = option
                .fallback
                .iter()
                .find_map(|name| std::env::var(name).ok())
            {
                args.entry(&option.name).or_insert(value.into());
            }
        }
    }

    fn resolve_aliases(&mut self, args: &mut Args) {
        for Param { name, aliases, .. } in &self.spec.options {
            for alias in aliases {
                if let Some(value) = args.get(alias).cloned()
                    && args.insert(name.clone(), value).is_some()
                {
                    self.findings
                        .warnings
                        .push(format!("Both option {name} and its alias {alias} are set."));
                }
            }
        }
    }

    fn note_unknown(&mut self, args: &Args) {
        let options = &self.spec.options;
        for name in args.keys().filter(|name| self.spec.option(name).is_none()) {
            self.findings
                .unknown
                .push([self.path, &[name]].concat().join("."));

            let names = options.iter().map(|option| &*option.name);
            let names = listed(names).unwrap_or_default();
            self.findings.supported =
                match listed(options.iter().flat_map(|option| option.names().skip(1))) {
                    Some(aliases) => format!("{names} ({aliases})"),
                    None => names,
                };
        }
    }

    /// Of each kind of constraint, only the first that is broken counts.
    fn check_needs(&mut self, args: &Args) {
        let kinds: [fn(&&Constraint) -> bool; 4] = [
            |constraint| matches!(constraint, Constraint::Together(_)),
            |constraint| matches!(constraint, Constraint::OneOf(_)),
            |constraint| matches!(constraint, Constraint::RequiredIf { .. }),
            |constraint| matches!(constraint, Constraint::RequiredBy { .. }),
        ];

        for is_of_kind in kinds {
            self.note(
                self.spec
                    .constraints
                    .iter()
                    .filter(is_of_kind)
                    .find_map(|constraint| unmet(constraint, args)),
            );
        }
    }

    fn validate_inside(&mut self, option: &Param, value: &mut Value) {
        let Some(spec) = &option.inner else { return };
        let path = &[self.path, &[&option.name]].concat();
        let items = match value {
            Value::Array(items) => items.as_mut_slice(),
            single => std::slice::from_mut(single),
        };

        for args in items.iter_mut().filter_map(Value::as_object_mut) {
            Level {
                spec,
                path,
                findings: self.findings,
            }
            .validate(args);
        }
    }
}

fn count(names: &[String], args: &Args) -> usize {
    names.iter().filter(|name| args.contains_key(*name)).count()
}

/// The options that are given together though they exclude each other.
pub(super) fn clash(constraints: &[Constraint], args: &Args) -> Option<String> {
    let clashes = constraints
        .iter()
        .filter_map(|constraint| match constraint {
            Constraint::Exclusive(names) if count(names, args) > 1 => Some(names.join("|")),
            _ => None,
        });
    let clashes: Vec<_> = clashes.collect();
    (!clashes.is_empty())
        .then(|| format!("parameters are mutually exclusive: {}", clashes.join(", ")))
}

/// The options that are missing though others need them.
pub(super) fn unmet(constraint: &Constraint, args: &Args) -> Option<String> {
    let is_set = |name: &String| args.get(name).is_some_and(|value| !value.is_null());
    let joined =
        |names: &mut dyn Iterator<Item = &String>| names.cloned().collect::<Vec<_>>().join(", ");

    match constraint {
        Constraint::Together(names) if (1..names.len()).contains(&count(names, args)) => Some(
            format!("parameters are required together: {}", names.join(", ")),
        ),
        Constraint::OneOf(names) if count(names, args) == 0 => Some(format!(
            "one of the following is required: {}",
            names.join(", ")
        )),
        Constraint::RequiredIf {
            option,
            value,
            needed,
            any,
        } if args.get(option).is_some_and(|it| equal(it, value)) => {
            let (amount, enough) = if *any {
                ("any", 1)
            } else {
                ("all", needed.len())
            };
            let missing = joined(&mut needed.iter().filter(|name| !args.contains_key(*name)));
            let value = repr::str(value);
            (count(needed, args) < enough).then(|| {
                format!("{option} is {value} but {amount} of the following are missing: {missing}")
            })
        }
        Constraint::RequiredBy { option, needed }
            if is_set(option) && !needed.iter().all(is_set) =>
        {
            let missing = joined(&mut needed.iter().filter(|name| !is_set(name)));
            Some(format!(
                "missing parameter(s) required by '{option}': {missing}"
            ))
        }
        _ => None,
    }
}

/// To Python, `1`, `1.0` and `True` are equal.
fn equal(left: &Value, right: &Value) -> bool {
    left == right
        || (!left.is_string() && PythonValue::from_json(left) == PythonValue::from_json(right))
}

/// Converts the value, and each of its elements, to the option's type. Gives the faults.
pub(super) fn convert(option: &Param, value: &mut Value, path: &[&str]) -> Vec<String> {
    if value.is_null() && !option.required && option.default.is_none() {
        return Vec::new();
    }

    let name = &option.name;
    let place = if path.is_empty() {
        String::new()
    } else {
        format!(" found in '{}'", path.join(" -> "))
    };

    if let Err((found, reason)) = replace(value, &option.kind) {
        let stop = if path.is_empty() { "" } else { "." };
        return vec![format!(
            "argument '{name}' is of type {found}{place}{stop} {reason}"
        )];
    }

    let (Some(kind), Value::Array(items)) = (&option.elements, value) else {
        return Vec::new();
    };

    let faults = items
        .iter_mut()
        .filter_map(|item| replace(item, kind).err());
    faults
        .map(|(found, reason)| {
            format!("Elements value for option '{name}'{place} is of type {found} {reason}")
        })
        .collect()
}

/// Fails with the type that the value has, and the reason.
fn replace(value: &mut Value, kind: &Type) -> Result<(), (&'static str, String)> {
    let explain = |reason| {
        (
            repr::type_name(value),
            format!("and we were unable to convert to {kind}: {reason}"),
        )
    };
    *value = coerce(value, kind).map_err(explain)?;
    Ok(())
}

pub(super) fn wrong_choice(option: &Param, value: &mut Value) -> Option<String> {
    let Param { name, choices, .. } = option;
    let is_choice = |value: &Value| choices.iter().any(|choice| equal(choice, value));
    let joined = |values: &mut dyn Iterator<Item = &Value>| {
        values.map(repr::str).collect::<Vec<_>>().join(", ")
    };
    if choices.is_empty() || is_choice(value) {
        return None;
    }
    let all = joined(&mut choices.iter());

    if let Value::Array(items) = value {
        let strangers = joined(&mut items.iter().filter(|item| !is_choice(item)));
        return (!items.iter().all(is_choice)).then(|| {
            format!("value of {name} must be one or more of: {all}. Got no match for: {strangers}")
        });
    }

    // YAML reads an unquoted `yes` as a boolean, though the word was meant.
    if matches!(value.as_str(), Some("True" | "False"))
        && let [word] = choices
            .iter()
            .filter(|word| boolean(word) == boolean(value))
            .collect::<Vec<_>>()[..]
    {
        *value = word.clone();
        return None;
    }

    Some(format!(
        "value of {name} must be one of: {all}, got: {}",
        repr::str(value)
    ))
}

/// The names in order, or `None` if there are none.
fn listed<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut names: Vec<&str> = names.collect();
    names.sort_unstable();
    (!names.is_empty()).then(|| names.join(", "))
}
