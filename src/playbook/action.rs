//! A task's action and arguments, in each of the forms that they may be written in.

use serde::{Deserialize, Serialize};

use super::fields::Fields;
use super::key_value::{self, RAW_PARAMS};
use crate::error::{Error, Result};
use crate::event;
use crate::loader::{Resolved, short_name};
use crate::value::{Dict, Str, Value};

/// Their argument is a command line.
const COMMANDS: [&str; 6] = [
    "command",
    "raw",
    "script",
    "shell",
    "win_command",
    "win_shell",
];

/// These too take text that is no `key=value` pair.
const WITH_RAW_PARAMS: [&str; 9] = [
    "include_vars",
    "include_tasks",
    "include_role",
    "import_tasks",
    "import_role",
    "add_host",
    "group_by",
    "set_fact",
    "meta",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Action {
    pub written: Str,
    /// `None` until the task runs, if the name is a template or was given through `action:`.
    pub resolved: Option<Resolved>,
    /// `args: "{{ all_of_them }}"`, which the others beat.
    pub templated_args: Option<Str>,
    pub args: Dict,
}

/// How a task names its action.
#[derive(PartialEq)]
pub enum Form {
    /// `copy: ...`
    Key,
    /// `action: copy ...`
    Action,
    /// `local_action: copy ...`
    LocalAction,
}

pub fn is_command(name: &str) -> bool {
    COMMANDS.contains(&short_name(name).trim_start_matches("ansible.windows."))
}

pub fn takes_raw_params(name: &str) -> bool {
    is_command(name) || WITH_RAW_PARAMS.contains(&short_name(name))
}

/// Whether the text starts and ends with Jinja, so that it may yield something other than text.
pub fn is_all_template(text: &str) -> bool {
    (text.starts_with("{{") || text.starts_with("{%"))
        && (text.ends_with("}}") || text.ends_with("%}"))
}

impl Action {
    pub fn builtin(name: &str, args: Dict) -> Action {
        Action {
            written: name.into(),
            resolved: Some(Resolved::builtin(name)),
            templated_args: None,
            args,
        }
    }

    /// Every keyword must have been taken from `fields`: what is left is the action.
    pub(super) fn take(fields: &mut Fields) -> Result<(Action, Form)> {
        let mut action = Action::default();
        match fields.take("args") {
            Some(Value::Str(template)) if is_all_template(&template) => {
                action.templated_args = Some(template)
            }
            Some(Value::Dict(args)) => action.args = args,
            Some(Value::None) => event::deprecated(
                "Ignoring empty task `args` keyword.",
                "2.23",
                fields.origin.as_ref(),
            ),
            Some(_) => {
                let error = fields.error("The value of the task `args` keyword is invalid.");
                return Err(error
                    .with_help("A mapping or template which resolves to a mapping is required."));
            }
            None => {}
        }

        let (form, name, args) = match (fields.take("action"), fields.take("local_action")) {
            (Some(_), Some(_)) => {
                return Err(fields.error("action and local_action are mutually exclusive"));
            }
            (Some(line), None) => {
                split_line(&line).map(|(name, args)| (Form::Action, name, args))?
            }
            (None, Some(line)) => {
                split_line(&line).map(|(name, args)| (Form::LocalAction, name, args))?
            }
            (None, None) => {
                let (key, value) = fields
                    .rest
                    .get_index(0)
                    .ok_or_else(|| fields.error("no module/action detected in task."))?;
                let args = parse_args(&key.to_text(), value);
                let key = key.clone();
                fields.rest.remove_value(&key);
                (
                    Form::Key,
                    key.to_text(),
                    args.or_else(|error| check_alone(fields, &key.to_text()).and(Err(error)))?,
                )
            }
        };
        check_alone(fields, &name)?;
        if let Some(key) = args
            .keys()
            .find(|key| key.to_text().starts_with("_ansible_") && !is_command(&name))
        {
            let message = format!(
                "Invalid parameter '{key}' for action '{name}': the prefix '_ansible_' is reserved for internal use only."
            );
            return Err(Error::general(message).at(key.origin()));
        }

        action.args.update(&args);
        action.written = name;
        Ok((action, form))
    }
}

/// A second key that is no keyword is taken for a second action, though more often it is a misspelt
/// keyword.
fn check_alone(fields: &Fields, name: &Str) -> Result<()> {
    let Some(other) = fields.rest.keys().next() else {
        return Ok(());
    };
    let error = fields.error(format!("conflicting action statements: {name}, {other}"));
    Err(fields.advise(fields.advise(error, name), &other.to_text()))
}

fn parse_args(name: &Str, given: &Value) -> Result<Dict> {
    match given {
        Value::None => Ok(Dict::new()),
        Value::Dict(args) => Ok(args.clone()),
        Value::Str(text) => key_value::parse(text, is_command(name)),
        Value::Vaulted(_) => Ok(crate::dict! { RAW_PARAMS => given }),
        _ => Err(Error::parser(format!(
            "unexpected parameter type in action: {}",
            given.type_name()
        ))
        .at(name.origin())),
    }
}

/// The value of `action:`, which is `name args...` or a mapping with `module`.
fn split_line(given: &Value) -> Result<(Str, Dict)> {
    let mut args = given.as_dict().cloned().unwrap_or_default();
    if !args.is_empty() {
        event::deprecated(
            "Using a mapping for `action` is deprecated.",
            "2.23",
            given.origin(),
        );
    }

    let line = given
        .as_text()
        .cloned()
        .or_else(|| args.remove("module")?.as_text().cloned())
        .unwrap_or_default();
    let words = key_value::split(&line)?;
    let (name, rest) = words
        .split_first()
        .ok_or_else(|| Error::parser("no module/action detected in task.").at(given.origin()))?;
    let name = line.derive(name.trim());
    args.update(&parse_args(&name, &line.derive(rest.join(" ")).into())?);
    if let Some(more) = args.remove("args") {
        args.update(&parse_args(&Str::default(), &more)?);
    }
    Ok((name, args))
}
