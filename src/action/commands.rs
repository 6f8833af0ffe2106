//! `command`, `shell`, `raw` and `async_status`.

use super::{Context, Outcome, reply};
use crate::config::Setting;
use crate::connection::Output;
use crate::error::Result;
use crate::playbook::key_value::RAW_PARAMS;
use crate::{dict, event};

pub fn command(context: &Context) -> Result<Outcome> {
    context.run_module("command", &context.args)
}

pub fn shell(context: &Context) -> Result<Outcome> {
    if context.args.contains("expand_argument_vars") {
        let action = &context.task.action.written;
        return Ok(Outcome::refused(format!("Unsupported parameters for ({action}) module: expand_argument_vars")));
    }
    let mut args = context.args.clone();
    args.insert("_uses_shell", true);
    let shell = context.setting(Setting::Executable)?;
    if !args.flag("executable") && shell.is_truthy() && shell.as_str() != Some("/bin/sh") {
        args.insert("executable", shell);
    }
    context.run_module("command", &args)
}

pub fn raw(context: &Context) -> Result<Outcome> {
    if !context.environment.is_empty() {
        event::warn("raw module does not support the environment keyword");
    }
    if context.check_mode {
        return Ok(dict! { "skipped" => true }.into());
    }
    let mut command = context.text_arg(RAW_PARAMS).unwrap_or_default().to_string();
    if let Some(shell) = context.text_arg("executable").filter(|shell| !shell.is_empty()) {
        command = format!("{shell} -c {}", crate::connection::quote(&command));
    }
    context.pool.exec(&context.target()?, &command, &[], context.timeout).map(|output| outcome_without_module(&output))
}

pub(super) fn outcome_without_module(output: &Output) -> Outcome {
    // What the next task writes must be newer than what this one wrote, and there is no runner to see to that.
    std::thread::sleep(tine_payload::LONGEST_TICK);
    let text = tine_utils::surrogates::decode;
    let mut data = dict! { "rc" => output.rc };
    for (stream, bytes) in [("stdout", &output.stdout), ("stderr", &output.stderr)] {
        data.insert(stream, text(bytes));
        reply::add_lines(&mut data);
    }
    data.insert("changed", true);
    if output.rc != 0 {
        data.update(&Outcome::failed("non-zero return code").data);
    }
    data.into()
}

pub fn async_status(context: &Context) -> Result<Outcome> {
    let mut args = context.args.clone();
    args.insert("_async_dir", context.setting(Setting::AsyncDir)?);
    context.run_module("async_status", &args)
}
