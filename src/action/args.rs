//! Reading the arguments of an action that runs on the controller.

use super::{Context, Outcome};
use crate::error::{Error, Result};
use crate::value::{Str, Value};

impl Context<'_> {
    /// Refuses any argument that this built-in action does not take.
    pub fn allow_options_of(&self, action: &str) -> Result<()> {
        self.allow_only(&super::options::options_of(action))
    }

    /// Refuses any argument that is not among `known`.
    pub fn allow_only(&self, known: &[&str]) -> Result<()> {
        let mut unknown: Vec<_> =
            self.args.keys().map(Value::to_string).filter(|name| !known.contains(&name.as_str())).collect();
        unknown.sort();
        let Some(first) = unknown.first() else { return Ok(()) };
        let (action, unknown, supported) = (&self.task.action.written, unknown.join(", "), known.join(", "));
        let message = format!(
            "Unsupported parameters for ({action}) module: {unknown}. Supported parameters include: {supported}."
        );
        Err(Error::general(message).suggesting(first, known))
    }

    /// The same, for the actions that check their arguments in Ansible's older way, and so in other words.
    pub fn refuse_others(&self, action: &str) -> Option<Outcome> {
        let known = super::options::options_of(action);
        let unknown: Vec<_> =
            self.args.keys().map(Value::to_string).filter(|it| !known.contains(&it.as_str())).collect();
        let action = &self.task.action.written;
        (!unknown.is_empty()).then(|| Outcome::refused(format!("Invalid options for {action}: {}", unknown.join(","))))
    }

    pub fn allow_one_of(&self, first: &str, second: &str) -> Result<()> {
        if self.args.contains(first) && self.args.contains(second) {
            return Err(Error::general(format!("parameters are mutually exclusive: {first}|{second}")));
        }
        Ok(())
    }

    /// An argument that is there and not null.
    pub fn arg(&self, name: &str) -> Option<&Value> {
        self.args.get(name).filter(|value| !value.is_none())
    }

    pub fn text_arg(&self, name: &str) -> Option<Str> {
        self.arg(name).map(Value::to_text)
    }

    pub fn bool_arg(&self, name: &str) -> Result<Option<bool>> {
        self.typed_arg(name, "bool", Value::to_bool)
    }

    pub fn int_arg(&self, name: &str) -> Result<Option<i64>> {
        self.typed_arg(name, "int", Value::to_int)
    }

    pub fn typed_arg<T>(&self, name: &str, wanted: &str, convert: impl Fn(&Value) -> Option<T>) -> Result<Option<T>> {
        let converted = |value: &Value| {
            let found = value.type_name();
            let message = || {
                let cause =
                    if wanted == "bool" { format!(": The value '{value}' is not a valid boolean.") } else { "".into() };
                format!("argument '{name}' is of type {found} and we were unable to convert to {wanted}{cause}")
            };
            convert(value).ok_or_else(|| Error::general(message()).at(value.origin()))
        };
        self.arg(name).map(converted).transpose()
    }
}
