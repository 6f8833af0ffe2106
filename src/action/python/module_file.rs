//! Modules that are not native: those of projects and collections, and ansible-core's own where
//! tine falls back.

use std::path::{Path, PathBuf};

use tine_payload::{Foreign, Interpreter, PROGRAM};
use tine_utils::shlex;

use crate::action::Context;
use crate::config::{Installation, Setting};
use crate::connection::{Attachment, ModuleCall};
use crate::error::{Error, Result};
use crate::python::{self, Code};
use crate::value::json::{self, Format};
use crate::value::{Dict, Value};
use crate::{dict, event};

/// A program that has this in its text gets its arguments there.
const JSON_ARGS_MARK: &str = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>";

/// The file of a built-in module in the installed ansible-core.
pub fn original_of(module: &str, reason: &str) -> Result<PathBuf> {
    let installation = Installation::require(format_args!("the module {module}, since {reason}"))?;

    event::verbose(
        3,
        format_args!("Using ansible-core's own {module} module, since {reason}"),
    );
    event::needs_python(format_args!(
        "ansible-core's own {module} module, since {reason}"
    ));

    Ok(installation.module_file(module))
}

impl Context<'_> {
    /// `name` is what the module calls itself in messages.
    pub(in crate::action) fn foreign_call<'c>(
        &self,
        name: &str,
        file: &Path,
        args: &Dict,
    ) -> Result<ModuleCall<'c>> {
        event::verbose(3, format_args!("Using module file {}", file.display()));

        let mut args = args.clone();
        for (name, value) in &self.internal_args(name)? {
            args.set_default(&name.to_text(), value);
        }
        if self.is_logged.get() {
            args.insert("_ansible_no_log", true);
        }

        let mut call = self.call(name, &args)?;
        match &*python::code_of(file, self.loader())? {
            Code::Python {
                name,
                shebang,
                core,
                own,
            } => {
                if !Installation::find().is_some_and(|core| file.starts_with(&core.package)) {
                    event::needs_python(format_args!("the module {}", file.display()));
                }

                call.foreign = Some(Foreign::Python {
                    interpreter: self.interpreter(shebang)?,
                    core: core.hash.clone(),
                    bundle: own.hash.clone(),
                    module: name.clone(),
                });
                call.attachments.extend(
                    [core, own].map(|it| (it.hash.clone(), Attachment::Kept(it.zip.clone()))),
                );
            }
            Code::Binary(program) => {
                call.foreign = Some(Foreign::Program {
                    interpreter: Interpreter::Command(Vec::new()),
                    arguments: Some(as_json(&args)),
                });
                call.attachments
                    .push((PROGRAM.into(), Attachment::Bytes(program.clone())));
            }
            Code::Script { shebang: None, .. } => {
                return Err(Error::general(format!(
                    "module ({name}) is missing interpreter line"
                )));
            }
            Code::Script {
                shebang: Some(shebang),
                source,
            } => {
                let (source, arguments) = with_arguments(source, &args);
                call.foreign = Some(Foreign::Program {
                    interpreter: self.interpreter(shebang)?,
                    arguments,
                });
                call.attachments
                    .push((PROGRAM.into(), Attachment::Bytes(source.into())));
            }
        }
        Ok(call)
    }

    /// What every module is told besides its arguments.
    fn internal_args(&self, name: &str) -> Result<Dict> {
        Ok(dict! {
            "_ansible_check_mode" => self.check_mode,
            "_ansible_no_log" => !self.logs_on_host()?,
            "_ansible_debug" => false,
            "_ansible_diff" => self.diff,
            "_ansible_verbosity" => self.config().get(Setting::Verbosity),
            "_ansible_version" => &self.config().matched().version,
            "_ansible_module_name" => name,
            "_ansible_syslog_facility" => self.syslog_facility()?,
            "_ansible_selinux_special_fs" => self.config().get(Setting::SelinuxSpecialFs),
            "_ansible_socket" => Value::None,
            "_ansible_shell_executable" => self.setting(Setting::Executable)?,
            "_ansible_keep_remote_files" => self.config().get(Setting::KeepRemoteFiles),
            "_ansible_tmpdir" => Value::None,
            "_ansible_remote_tmp" => self.setting(Setting::RemoteTmp)?,
            "_ansible_ignore_unknown_opts" => false,
            "_ansible_target_log_info" => self.setting(Setting::TargetLogInfo)?,
            "_ansible_tracebacks_for" => Value::from_iter([""; 0]),
        })
    }
}

fn as_json(args: &Dict) -> String {
    json::to_string(&args.clone().into(), &Format::default())
}

/// The script as it is to run, and the text of its file of arguments if it wants one.
fn with_arguments(source: &str, args: &Dict) -> (String, Option<String>) {
    if source.contains(JSON_ARGS_MARK) {
        return (source.replace(JSON_ARGS_MARK, &as_json(args)), None);
    }
    if source.contains("WANT_JSON") {
        return (source.into(), Some(as_json(args)));
    }

    let pairs = args
        .iter()
        .map(|(name, value)| format!("{name}={} ", shlex::quote(&value.to_string())));
    (source.into(), Some(pairs.collect()))
}
