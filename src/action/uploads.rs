//! `assemble`, `unarchive` and `uri`: modules whose input is on the controller unless `remote_src` is set.

use std::path::PathBuf;

use tine_utils::delivery::Delivery;
use tine_utils::fragments;
use tine_utils::os::digest::Algorithm;

use super::copy::{Item, deliver};
use super::source::{self, Source};
use super::{Context, Outcome};
use crate::connection::ModuleCall;
use crate::error::{Error, Result};
use crate::value::{Str, Value};

pub fn assemble(context: &Context) -> Result<Outcome> {
    let (Some(src), Some(_)) = (context.text_arg("src"), context.arg("dest")) else {
        return Ok(Outcome::refused("src and dest are required"));
    };
    if context.is_set("remote_src", true) {
        return context.run_module("assemble", &context.args);
    }
    let (folder, regexp) = (context.find("files", &src)?, context.text_arg("regexp"));
    let paths = fragments::list(&source::as_text(&folder)?, regexp.as_deref(), context.is_set("ignore_hidden", false));
    let read = |path: &PathBuf| Source::open(context, path)?.into_bytes();
    let contents = paths.map_err(Error::general)?.iter().map(read).collect::<Result<Vec<_>>>()?;
    let whole = fragments::join(&contents, context.text_arg("delimiter").as_deref(), true);
    let (md5sum, source) = (Algorithm::Md5.of(&whole[..]).ok(), Source::Bytes(whole));
    let mut args = context.args.clone();
    args.retain(|name, _| !matches!(name.as_str(), Some("regexp" | "delimiter" | "ignore_hidden")));
    let item = Item { name: "src".into(), mode: 0o600, source, label: Some(folder) };
    let outcome = deliver(context, args, Delivery { is_assembled: true, ..Delivery::default() }, vec![item])?;
    // In check mode the host has not seen the content.
    Ok(if outcome.has_failed() { outcome } else { outcome.with("md5sum", md5sum) })
}

pub fn unarchive(context: &Context) -> Result<Outcome> {
    if context.args.contains("copy") && context.args.contains("remote_src") {
        return Ok(Outcome::refused("parameters are mutually exclusive: ('copy', 'remote_src')"));
    }
    let (Some(src), Some(_)) = (context.text_arg("src"), context.arg("dest")) else {
        return Ok(Outcome::refused("src (or content) and dest are required"));
    };
    let is_remote = context.is_set("remote_src", false) || !context.is_set("copy", true);
    let mut call = context.module_call("unarchive", &context.args)?;
    call.task.args.insert("remote_src".into(), is_remote.into());
    let attached = if is_remote {
        Ok(())
    } else if src.contains("://") {
        Err(Error::general("Unsupported option, an URI src is only supported when remote_src is True"))
    } else {
        attach(context, &mut call, "src".into(), &src)
    };
    // An archive that `creates` makes needless need not exist. Without it the module can only skip, or fail.
    if context.arg("creates").is_none() {
        return attached.and_then(|()| context.run(call));
    }
    let outcome = context.run(call)?;
    match outcome.data.get("msg").filter(|message| message.to_text().starts_with("skipped, since")) {
        Some(message) => Ok(Outcome::skipped(message.clone())),
        None => attached.map(|()| outcome),
    }
}

pub fn uri(context: &Context) -> Result<Outcome> {
    if context.check_mode {
        let message = format!("This action ({}) does not support check mode.", context.task.action.written);
        return Ok(Outcome::skipped(message));
    }
    let mut call = context.module_call("uri", &context.args)?;
    if context.is_set("remote_src", false) {
        return context.run(call);
    }
    if let Some(src) = context.text_arg("src").filter(|src| !src.is_empty()) {
        attach(context, &mut call, "src".into(), &src)?;
    }
    let is_multipart = context.text_arg("body_format").as_deref() == Some("form-multipart");
    let form = context.arg("body").and_then(Value::as_dict).filter(|_| is_multipart);
    for (name, field) in form.iter().flat_map(|form| form.iter()) {
        let given = |key| field.get(key).filter(|value| value.is_truthy());
        if let (Some(file), None) = (given("filename"), given("content")) {
            attach(context, &mut call, format!("field:{name}"), &file.to_text())?;
        }
    }
    context.run(call)
}

fn attach(context: &Context, call: &mut ModuleCall, attachment: String, file: &Str) -> Result<()> {
    call.attachments.push((attachment, Source::open(context, &context.find("files", file)?)?.into()));
    Ok(())
}
