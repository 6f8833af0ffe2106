//! `debug`, `fail` and `assert`.

use super::{Context, Outcome};
use crate::dict;
use crate::error::{Error, Result};
use crate::event::{self, Detail};
use crate::playbook::is_all_template;
use crate::value::Value;

pub fn debug(context: &Context) -> Result<Outcome> {
    context.allow_options_of("debug")?;
    context.allow_one_of("msg", "var")?;
    if context.int_arg("verbosity")?.unwrap_or(0) > event::verbosity().into() {
        return Ok(dict! { "skipped_reason" => "Verbosity threshold not met.", "skipped" => true }.into());
    }
    let data = match context.arg("var").filter(|var| var.as_str() != Some("")) {
        Some(var) => {
            let refusal =
                || Error::general(format!("argument 'var': '{var:?}' is not a string and conversion is not allowed"));
            let expression = var.as_text().ok_or_else(refusal)?;
            let value = context.templar.evaluate_lossy(expression);
            let value = value.map_err(|error| error.context("Error while resolving `var` expression"))?;
            if matches!(value, Value::Omit) {
                event::warn("The result of the `var` expression could not be omitted; a placeholder was used instead.");
            }
            dict! { expression => if matches!(value, Value::Omit) { "<<Omit>>".into() } else { value } }
        }
        None => dict! { "msg" => context.args.get("msg").cloned().unwrap_or_else(|| "Hello world!".into()) },
    };
    Ok(Outcome::from(data).with_detail(Detail::Always))
}

pub fn fail(context: &Context) -> Result<Outcome> {
    context.allow_options_of("fail")?;
    Ok(Outcome::failed(context.args.get("msg").cloned().unwrap_or_else(|| "Failed as requested from task".into())))
}

/// `that` arrives unrendered, since its items are expressions.
pub fn assert(context: &Context) -> Result<Outcome> {
    context.allow_options_of("assert")?;
    let message = |name| {
        let is_text = |value: &Value| value.as_items().iter().all(|item| item.as_str().is_some());
        context.typed_arg(name, "a string or list of strings", |value| is_text(value).then(|| value.clone()))
    };
    let (failure, success) = (message("msg")?.or(message("fail_msg")?), message("success_msg")?);
    let detail = if context.bool_arg("quiet")? == Some(true) { Detail::WhenVerbose } else { Detail::Always };
    let that = context.args.get("that").ok_or_else(|| Error::general("missing required arguments: that"))?;
    let conditions =
        that.as_str().filter(|text| is_all_template(text)).and_then(|_| context.templar.render_outermost(that).ok());
    let conditions = conditions.or_else(|| Some(that.clone())).filter(|it| it.as_list().is_some());
    for condition in conditions.as_ref().map_or(std::slice::from_ref(that), Value::as_items) {
        if !context.templar.condition(condition)? {
            let data = dict! { "failed" => true, "evaluated_to" => false, "assertion" => condition.map_text(&|text| text.untrusted()) };
            return Ok(Outcome::from(data)
                .with("msg", failure.unwrap_or_else(|| "Assertion failed".into()))
                .with_detail(detail));
        }
    }
    let data = dict! { "changed" => false, "msg" => success.unwrap_or_else(|| "All assertions passed".into()) };
    Ok(Outcome::from(data).with_detail(detail))
}
