//! Which names a variable may have.

use std::sync::LazyLock;

use foldhash::HashSet;

use crate::error::{Error, Result};
use crate::event;
use crate::value::{Dict, Value};

const JINJA_KEYWORDS: [&str; 7] = ["true", "false", "none", "True", "False", "None", "not"];

/// Keywords and Jinja's globals: a variable may have such a name, but easily hides or is hidden by
/// the other.
const RESERVED: &str = "action always any_errors_fatal args async async_val become become_exe become_flags \
    become_method become_user block changed_when check_mode collections connection cycler debugger delay \
    delegate_facts delegate_to dict diff environment fact_path failed_when force_handlers gather_facts gather_timeout \
    handlers hosts ignore_errors ignore_unreachable joiner lipsum local_action lookup loop loop_control loop_with \
    max_fail_percentage module_defaults name namespace no_log notify now omit order poll port post_tasks pre_tasks q \
    query range register remote_user rescue retries roles run_once serial strategy tags tasks throttle timeout undef \
    until vars_files vars_prompt when with_";

pub fn check_name(name: &Value) -> Result<()> {
    check_identifier(name).map(|()| warn_if_reserved(name))
}

pub fn check_identifier(name: &Value) -> Result<()> {
    let text = name.as_str().unwrap_or_default();
    let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_word
        || !text.starts_with(|c: char| !c.is_ascii_digit())
        || JINJA_KEYWORDS.contains(&text)
    {
        let help = "Variable names must be strings starting with a letter or underscore character, and contain only \
            letters, numbers and underscores.";
        let kind = name.as_str().map_or_else(
            || format!(" of type '{}'", name.type_name()),
            |_| String::new(),
        );
        return Err(
            Error::general(format!("Invalid variable name '{name}'{kind}."))
                .at(name.origin())
                .with_help(help),
        );
    }
    Ok(())
}

pub fn warn_if_reserved(name: &Value) {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| RESERVED.split(' ').collect());
    if name.as_str().is_some_and(|name| NAMES.contains(name)) {
        event::warn_at(
            format!("Found variable using reserved name '{name}'."),
            name.origin(),
        );
    }
}

/// The value of a `vars:` keyword on `owner`.
pub fn checked_variables(value: &Value, owner: &str) -> Result<Dict> {
    match value {
        Value::None => Ok(Dict::new()),
        Value::Dict(variables) => variables
            .keys()
            .try_for_each(check_name)
            .map(|()| variables.clone()),
        _ => Err(Error::parser(format!(
            "Vars in a {owner} must be specified as a dictionary."
        ))
        .at(value.origin())),
    }
}
