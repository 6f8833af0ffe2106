//! `debug`, `fail` and `assert`.

use crate::action::arguments::Convertible;
use crate::action::declaration::{Builtin, OtherArguments, Properties};
use crate::action::{Context, Outcome};
use crate::config::Change;
use crate::dict;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{self, Detail};
use crate::playbook::is_all_template;
use crate::value::{Dict, Value};

arguments! {
    pub struct Debug {
        msg: Value = "Hello world!",
        var: Option<Value>,
        verbosity: Option<i64>,
    }
}

impl Builtin for Debug {
    const NAME: &str = "debug";
    const PROPERTIES: Properties = Properties::ON_CONTROLLER;
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Unsupported;
    const EXCLUSIVE: Option<[&str; 2]> = Some(["msg", "var"]);

    fn run(self, context: &Context) -> Result<Outcome> {
        let config = context.config();

        if self.verbosity.unwrap_or(0) > event::verbosity().into() {
            let reason = "Verbosity threshold not met.";
            let mut data = dict! { "skipped_reason" => reason, "skipped" => true };
            if config.has(Change::DebugSkipsWithMessage) {
                data.update(&dict! { "changed" => false, "msg" => reason });
            }
            return Ok(data.into());
        }

        let data = match self.var.filter(|var| var.as_str() != Some("")) {
            Some(var) if config.has(Change::NativeValues) => evaluate(&var, context)?,
            Some(var) => evaluate_as_text(&var, context)?,
            None if self.msg.is_none() && config.has(Change::DebugDropsNone) => Dict::new(),
            None => dict! { "msg" => self.msg },
        };
        Ok(Outcome::from(data).with_detail(Detail::Always))
    }
}

fn evaluate(var: &Value, context: &Context) -> Result<Dict> {
    let expression = var.as_text().ok_or_else(|| {
        Error::general(format!(
            "argument 'var': '{var:?}' is not a string and conversion is not allowed"
        ))
    })?;
    let value = context.templar.evaluate_lossy(expression);
    let mut value =
        value.map_err(|error| error.context("Error while resolving `var` expression"))?;

    if matches!(value, Value::Omit) {
        event::warn(
            "The result of the `var` expression could not be omitted; a placeholder was used instead.",
        );
        value = "<<Omit>>".into();
    }
    Ok(dict! { expression => value })
}

/// Before 2.19, `var` gives what a template would, and says in words that something is undefined.
fn evaluate_as_text(var: &Value, context: &Context) -> Result<Dict> {
    const UNDEFINED: &str = "VARIABLE IS NOT DEFINED!";

    let Value::Str(name) = var else {
        let name = match var {
            Value::List(_) | Value::Dict(_) => format!("<class '{}'>", var.type_name()).into(),
            scalar => scalar.clone(),
        };
        return Ok(dict! { name => UNDEFINED });
    };

    // Text that a template has built is no expression, but the templar can build it again, and then
    // knows which parts of it the user wrote.
    let written = context.task.action.args.get("var").and_then(Value::as_text);
    let expression = written.filter(|_| !name.is_trusted()).unwrap_or(name);

    let value = match context.templar.evaluate(expression) {
        Err(error) if error.kind() == ErrorKind::Undefined => match event::verbosity() {
            0 => UNDEFINED.into(),
            _ => format!("{UNDEFINED}: {}", error.message()).into(),
        },
        value => value?,
    };
    Ok(dict! { name => value })
}

arguments! {
    pub struct Fail {
        msg: Value = "Failed as requested from task",
    }
}

impl Builtin for Fail {
    const NAME: &str = "fail";
    const PROPERTIES: Properties = Properties::ON_CONTROLLER;
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Unsupported;

    fn run(self, _: &Context) -> Result<Outcome> {
        Ok(Outcome::failed(self.msg))
    }
}

struct Message(Value);

impl Convertible for Message {
    const NAME: &str = "a string or list of strings";

    fn convert(value: &Value) -> Option<Message> {
        value
            .as_items()
            .iter()
            .all(|item| item.as_str().is_some())
            .then(|| Message(value.clone()))
    }
}

arguments! {
    pub struct Assert {
        msg: Option<Message>,
        fail_msg: Option<Message>,
        success_msg: Option<Message>,
        quiet: Option<bool>,
        that: Value,
    }
}

impl Builtin for Assert {
    const NAME: &str = "assert";
    const REQUIRED: &[&[&str]] = &[&["that"]];
    const PROPERTIES: Properties = Properties {
        expressions: &["that"],
        ..Properties::ON_CONTROLLER
    };
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Unsupported;

    fn run(self, context: &Context) -> Result<Outcome> {
        if !context.args.contains("that") {
            return Err(Error::general("missing required arguments: that"));
        }
        let detail = if self.quiet == Some(true) {
            Detail::WhenVerbose
        } else {
            Detail::Always
        };

        for condition in conditions(&self.that, context) {
            if !context.templar.condition(&condition)? {
                let data = dict! {
                    "failed" => true,
                    "evaluated_to" => false,
                    "assertion" => condition.map_text(&|text| text.untrusted()),
                    "msg" => self.msg.or(self.fail_msg).map_or("Assertion failed".into(), |message| message.0),
                };
                return Ok(Outcome::from(data).with_detail(detail));
            }
        }

        let message = self
            .success_msg
            .map_or("All assertions passed".into(), |message| message.0);
        Ok(Outcome::from(dict! { "changed" => false, "msg" => message }).with_detail(detail))
    }
}

/// `that` is one condition, a list of them, or a template that yields such a list.
fn conditions(that: &Value, context: &Context) -> Vec<Value> {
    let is_template = that.as_str().is_some_and(is_all_template);
    let rendered = if is_template {
        context.templar.render_outermost(that).ok()
    } else {
        None
    };
    match rendered.as_ref().unwrap_or(that) {
        Value::List(conditions) => conditions.to_vec(),
        _ => vec![that.clone()],
    }
}
