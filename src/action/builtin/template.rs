//! `template`: renders a file on the controller, and copies the result.

use std::os::unix::fs::MetadataExt;

use tine_utils::delivery::Delivery;
use tine_utils::release::Change;

use super::commands::{raised, raised_error};
use super::copy::{Item, deliver};
use super::source::Source;
use crate::action::declaration::{Builtin, OtherArguments, Properties};
use crate::action::dispatch::early_checks::{self, Fault};
use crate::action::{Context, Outcome, Step};
use crate::error::{Error, Result};
use crate::template::stdlib::codec;
use crate::template::{FileOptions, Syntax};
use crate::value::{Dict, Str, Value};

const RENDERING_OPTIONS: [&str; 4] = [
    "lstrip_blocks",
    "newline_sequence",
    "output_encoding",
    "trim_blocks",
];

const DELIMITERS: [&str; 6] = [
    "block_start_string",
    "block_end_string",
    "variable_start_string",
    "variable_end_string",
    "comment_start_string",
    "comment_end_string",
];

arguments! {
    pub struct Template {
        src: Option<Str>,
        dest: Option<Str>,
        state: Option<Value>,
        follow: bool,
    }
}

impl Builtin for Template {
    const NAME: &str = "template";
    const PROPERTIES: Properties = Properties {
        makes_one_call: true,
        replaces: &["copy", "file", "stat"],
        ..Properties::DEFAULT
    };
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::ForModule("copy");
    const REQUIRED: &[&[&str]] = &[&["src"]];

    fn check_early(mut args: Dict, is_complete: bool) -> Vec<Fault> {
        for option in DELIMITERS.iter().chain(&RENDERING_OPTIONS) {
            args.remove(option);
        }
        early_checks::of_native_module("copy", &args, is_complete)
    }

    fn run(self, context: &Context) -> Result<Step> {
        if self.state.is_some() {
            let refusal = Outcome::refused("'state' cannot be specified on a template");
            return Ok(raised(context, refusal).into());
        }
        let (Some(src), Some(dest)) = (self.src, self.dest) else {
            let refusal = Outcome::refused("src and dest are required");
            return Ok(raised(context, refusal).into());
        };

        let mut args = context.args.clone();
        // Ansible's action adds it, which shows in the order of the host's log.
        args.insert("follow", self.follow);
        let syntax = take_syntax(&mut args)?;
        let encoding = args
            .remove("output_encoding")
            .filter(|name| name.is_truthy())
            .map(|name| name.to_string());

        let path = match context.find("templates", &src) {
            Ok(path) => path,
            Err(error) if context.config().has(Change::MissingTemplateIsResult) => {
                return Ok(Outcome::failed(error.message()).into());
            }
            Err(error) => return raised_error(context, error).map(Step::Done),
        };
        let options = FileOptions {
            name: Some(src),
            dest: Some(dest),
            syntax,
            ..FileOptions::default()
        };
        let templar = context.templar.for_action(&context.task.action.written);
        let text = match templar.render_file(&path, &options) {
            Ok(text) => text,
            Err(error) => return raised_error(context, error).map(Step::Done),
        };

        let item = Item {
            name: path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            mode: path
                .metadata()
                .map_err(|error| Error::io(&path, &error))?
                .mode(),
            source: Source::Bytes(codec::encode(
                &text,
                encoding.as_deref().unwrap_or("utf-8"),
                "surrogateescape",
            )?),
            label: Some(path.clone()),
        };
        deliver(
            context,
            args,
            Delivery {
                origin: path.display().to_string(),
                ..Delivery::default()
            },
            vec![item],
        )
    }
}

/// Takes out the arguments that are about Jinja, and leaves those that `copy` takes.
fn take_syntax(args: &mut Dict) -> Result<Syntax> {
    let mut syntax = Syntax::default();
    for name in DELIMITERS {
        if let Some(value) = args.remove(name) {
            syntax
                .set(name, &value.to_text().into())
                .map_err(Error::general)?;
        }
    }

    for (name, flag) in [
        ("trim_blocks", &mut syntax.trim_blocks),
        ("lstrip_blocks", &mut syntax.lstrip_blocks),
    ] {
        *flag = args
            .remove(name)
            .map_or(*flag, |value| value.to_bool() == Some(true));
    }

    if let Some(value) = args.remove("newline_sequence") {
        let sequence = value.to_string().replace(r"\n", "\n").replace(r"\r", "\r");
        if !["\n", "\r", "\r\n"].contains(&sequence.as_str()) {
            return Err(
                Error::general(r"newline_sequence needs to be one of: \n, \r or \r\n")
                    .at(value.origin()),
            );
        }
        syntax.newline_sequence = sequence.into();
    }
    Ok(syntax)
}
