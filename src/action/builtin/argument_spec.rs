//! `validate_argument_spec`, which checks a role's variables against its `argument_specs`.

use tine_utils::args::{ArgumentSpec, Constraint, Param, Type, secrets, validate};

use crate::action::declaration::{Builtin, OtherArguments, Properties};
use crate::action::{Context, Outcome};
use crate::dict;
use crate::error::{Error, Result};
use crate::value::{Dict, Value};

arguments! {
    pub struct ValidateArgumentSpec {
        argument_spec: Option<Dict>,
        provided_arguments: Option<Dict>,
        validate_args_context: Option<Value>,
    }
}

impl Builtin for ValidateArgumentSpec {
    const NAME: &str = "validate_argument_spec";
    const PROPERTIES: Properties = Properties::ON_CONTROLLER;
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Accepted;

    fn run(self, context: &Context) -> Result<Outcome> {
        let options = self
            .argument_spec
            .ok_or_else(|| Error::general("\"argument_spec\" arg is required in args"))?;

        let mut arguments = Dict::new();
        for name in options.keys() {
            if let Some(value) = context.templar.variable(&name.to_text())? {
                arguments.insert(name, value);
            }
        }
        arguments.update(&self.provided_arguments.unwrap_or_default());

        let spec = read_spec(&options, &Dict::new());
        let mut validated = arguments.to_json();
        let findings = validate(&spec, &mut validated);
        // Converting a value may change its text.
        for form in [&arguments.to_json(), &validated] {
            for secret in secrets(&spec.options, form) {
                context.config().treat_as_secret(&secret);
            }
        }

        let unsupported = findings.unsupported();
        let is_set = |name: &Value| {
            validated
                .get(name.to_text().as_str())
                .is_some_and(|it| !it.is_null())
        };
        let faults = options
            .iter()
            .filter_map(|(name, details)| fault_of_option(name, details, is_set(name)));
        let errors: Vec<_> = faults.chain(findings.errors).chain(unsupported).collect();

        let outcome = if errors.is_empty() {
            dict! { "changed" => false, "msg" => "The arg spec validation passed" }.into()
        } else {
            Outcome::failed(format!(
                "Validation of arguments failed:\n{}",
                errors.join("\n")
            ))
            .with("argument_spec_data", options)
            .with("argument_errors", Value::from_iter(errors))
        };
        let place = self
            .validate_args_context
            .unwrap_or_else(|| Dict::new().into());
        Ok(outcome.with("validate_args_context", place))
    }
}

/// What is wrong with the declaration itself. A wrong `elements` shows only once the option has a value.
fn fault_of_option(name: &Value, details: &Value, is_set: bool) -> Option<String> {
    let Some(details) = details.as_dict() else {
        return Some(format!(
            "the option {name} must be described by a dictionary"
        ));
    };
    let given = |key| details.get(key).filter(|value| !value.is_none());
    let is_no_list = |key| given(key).is_some_and(|it| it.as_list().is_none());
    let kind = given("type").map_or("str".into(), Value::to_text);

    Some(if details.flag("required") && given("default").is_some() {
        format!("internal error: required and default are mutually exclusive for {name}")
    } else if is_no_list("aliases") {
        "internal error: aliases must be a list or tuple".into()
    } else if is_no_list("choices") {
        format!(
            "internal error: choices for argument {name} are not iterable: {}",
            given("choices")?
        )
    } else if is_set && details.flag("elements") && kind != "list" {
        format!(
            "Invalid type {kind} for option '{name}', elements value check is supported only with 'list' type"
        )
    } else {
        return None;
    })
}

/// `holder` is the option that has these inside it, and the constraints between them.
fn read_spec(options: &Dict, holder: &Dict) -> ArgumentSpec {
    let options = options
        .iter()
        .map(|(name, details)| read_option(name, details.as_dict().unwrap_or(&Dict::new())));
    ArgumentSpec {
        options: options.collect(),
        constraints: read_constraints(holder),
    }
}

fn read_option(name: &Value, details: &Dict) -> Param {
    let given = |key| details.get(key).filter(|value| !value.is_none());
    let kind = |key| given(key).map(|name| Type::named(&name.to_text()));
    let is_dict = |key| given(key).and_then(Value::as_str) == Some("dict");
    let choices = given("choices")
        .and_then(Value::as_list)
        .into_iter()
        .flatten();

    Param {
        name: name.to_string(),
        kind: kind("type").unwrap_or_default(),
        elements: kind("elements"),
        required: details.flag("required"),
        no_log: details.flag("no_log"),
        default: given("default").map(Into::into),
        aliases: given("aliases").map(names).unwrap_or_default(),
        choices: choices.map(Into::into).collect(),
        inner: given("options")
            .and_then(Value::as_dict)
            .filter(|_| is_dict("type") || is_dict("elements"))
            .map(|inner| read_spec(inner, details)),
        ..Param::default()
    }
}

fn read_constraints(holder: &Dict) -> Vec<Constraint> {
    let entries = |key| holder.get(key).map(Value::as_items).unwrap_or_default();
    let mut constraints = Vec::new();
    constraints.extend(
        entries("mutually_exclusive")
            .iter()
            .map(names)
            .map(Constraint::Exclusive),
    );
    constraints.extend(
        entries("required_together")
            .iter()
            .map(names)
            .map(Constraint::Together),
    );
    constraints.extend(
        entries("required_one_of")
            .iter()
            .map(names)
            .map(Constraint::OneOf),
    );

    for entry in entries("required_if") {
        if let [option, value, needed, rest @ ..] = entry.as_items() {
            let any = rest.first().is_some_and(Value::is_truthy);
            constraints.push(Constraint::RequiredIf {
                option: option.to_string(),
                value: value.into(),
                needed: names(needed),
                any,
            });
        }
    }
    for (option, needed) in holder
        .get("required_by")
        .and_then(Value::as_dict)
        .into_iter()
        .flatten()
    {
        constraints.push(Constraint::RequiredBy {
            option: option.to_string(),
            needed: names(needed),
        });
    }
    constraints
}

fn names(list: &Value) -> Vec<String> {
    list.as_items().iter().map(Value::to_string).collect()
}
