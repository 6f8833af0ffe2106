//! The options that actions take, and what can be told of a task's options before it runs.

use tine_utils::args::{Param, early};

use super::Action;
use super::template::DELIMITERS;
use crate::error::Error;
use crate::event::brief_place;
use crate::loader::{Installation, Loader, short_name};
use crate::playbook::key_value::RAW_PARAMS;
use crate::playbook::{Keyword, Task, takes_raw_params};
use crate::python::{Manual, Manuals};
use crate::value::{Dict, Str, Value};

/// The actions that run no module of their name.
const OWN_OPTIONS: [(&str, &str); 9] = [
    ("assert", "fail_msg msg quiet success_msg that"),
    ("debug", "msg var verbosity"),
    ("fail", "msg"),
    ("group_by", "key parents"),
    ("pause", "echo minutes prompt seconds"),
    (
        "reboot",
        "boot_time_command connect_timeout msg post_reboot_delay pre_reboot_delay reboot_command reboot_timeout search_paths test_command",
    ),
    ("script", "_raw_params chdir cmd creates decrypt executable removes"),
    ("set_stats", "aggregate data per_host"),
    ("wait_for_connection", "connect_timeout delay sleep timeout"),
];

const RENDERING_OPTIONS: [&str; 4] = ["lstrip_blocks", "newline_sequence", "output_encoding", "trim_blocks"];

pub(super) fn options_of(action: &str) -> Vec<&'static str> {
    OWN_OPTIONS.iter().filter(|(name, _)| *name == action).flat_map(|(_, options)| options.split(' ')).collect()
}

/// Every fault in the options of an action or a module that no variable could mend. A plugin may take any.
pub fn check_literal_options(task: &Task, loader: &Loader, manuals: &mut Manuals) -> Vec<Error> {
    let Some(resolved) = task.action.resolved.as_ref().filter(|it| it.action_file.is_none()) else { return Vec::new() };
    let (full_name, name) = (&resolved.name, resolved.builtin.as_deref().unwrap_or_default());
    let mut args = task.action.args.clone();
    let may_vanish = |value: &Value| !value.is_plain() && value.to_text().contains("omit");
    let is_named = |key: &Value| key.is_plain() && (key.as_str() != Some(RAW_PARAMS) || takes_raw_params(name));
    args.retain(|key, value| is_named(key) && !may_vanish(value));
    let is_complete = args.len() == task.action.args.len()
        && task.action.templated_args.is_none()
        && task.keywords.defaults_for(full_name).next().is_none();
    let place = |option: Option<String>| option.and_then(|name| task.action.args.get_entry(&name)?.0.origin());
    let is_secret = task.keywords.as_dict().flag(Keyword::NoLog.name());
    let locate = |(option, error): (Option<String>, Error)| match &task.origin {
        // Neither the message nor the lines of the file may be shown.
        Some(origin) if is_secret => {
            Error::parser(format!("The task at {} has a wrong option; `no_log` hides which.", brief_place(origin)))
        }
        origin => error.context(&task.action.written).at(place(option)).at(origin.as_ref()),
    };
    let own_file = || Some(Installation::find()?.module_file(name));
    let found = match &resolved.module_file {
        None if Action::is_native(name) => faults(name, args, is_complete),
        // Their actions take options that the modules do not.
        None if name.starts_with("dnf") => Vec::new(),
        file => file
            .clone()
            .or_else(own_file)
            .and_then(|file| manuals.of(file, loader))
            // A built-in action of the same name may add to the arguments.
            .map_or(Vec::new(), |manual| faults_by_manual(manual, &args, is_complete && !Action::is_native(name))),
    };
    found.into_iter().map(locate).collect()
}

/// Each with the option that it is about, if that is one.
fn faults(action: &str, mut args: Dict, mut is_complete: bool) -> Vec<(Option<String>, Error)> {
    let module = match action {
        "shell" => "command",
        "template" => {
            args.retain(|key, _| !DELIMITERS.iter().chain(&RENDERING_OPTIONS).any(|it| key.as_str() == Some(it)));
            "copy"
        }
        // These are what the modules of all service managers have in common.
        "service" => {
            args.retain(|key, _| matches!(key.as_str(), Some("state" | "enabled")));
            is_complete = false;
            "systemd"
        }
        // Ansible's action ignores the options that it does not know.
        "fetch" => {
            let missing = ["src", "dest"].into_iter().filter(|name| is_complete && !args.contains(name));
            return missing.map(missing_option).collect();
        }
        // Only the host knows whose options these are.
        "package" => match args.remove("use").filter(|it| short_name(&it.to_text()) == "apt") {
            Some(_) => "apt",
            None => return Vec::new(),
        },
        other => other,
    };
    let Some(spec) = tine_utils::native::find(module) else { return unknown_options(&args, &options_of(action)) };
    let known: Vec<_> = spec.arguments.options.iter().flat_map(Param::names).collect();
    let given: Vec<_> = args.keys().map(Value::to_string).collect();
    let mut literal = args.clone();
    literal.retain(|_, value| value.is_plain());

    let wrong = early::faults(&spec.arguments, &literal.to_json(), is_complete.then_some(&given));
    let wrong = wrong.into_iter().map(|fault| (fault.argument, Error::parser(fault.message)));
    unknown_options(&args, &known).into_iter().chain(wrong).collect()
}

fn faults_by_manual(manual: &Manual, args: &Dict, is_complete: bool) -> Vec<(Option<String>, Error)> {
    let fault = |(name, value): (Str, &Value)| {
        let error = match value.as_str().filter(|_| value.is_plain()) {
            _ if !manual.may_take(&name) => no_such_option(&name).suggesting(&name, manual.names()),
            given => {
                let choices: Vec<_> = manual.choices_against(&name, given?)?.iter().map(Value::to_string).collect();
                Error::parser(format!("value of {name} must be one of: {}, got: {value}", choices.join(", ")))
            }
        };
        Some((Some(name.to_string()), error))
    };
    let missing = manual.missing(args).into_iter().filter(|_| is_complete).map(|name| missing_option(name));
    args.iter().map(|(name, value)| (name.to_text(), value)).filter_map(fault).chain(missing).collect()
}

/// There are none if nothing is known.
fn unknown_options(args: &Dict, known: &[&str]) -> Vec<(Option<String>, Error)> {
    let unknown = args.keys().map(Value::to_string).filter(|name| !known.is_empty() && !known.contains(&name.as_str()));
    let error = |name: &str| no_such_option(name).suggesting(name, known);
    unknown.map(|name| (Some(name.clone()), error(&name))).collect()
}

fn missing_option(name: &str) -> (Option<String>, Error) {
    (None, Error::parser(format!("missing required argument: {name}")))
}

fn no_such_option(name: &str) -> Error {
    Error::parser(format!("there is no option '{name}'"))
}
