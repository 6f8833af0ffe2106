//! Modules that are not native: those of projects and collections, and ansible-core's own where
//! tine falls back.

use std::path::{Path, PathBuf};

use tine_payload::{Foreign, Interpreter, PROGRAM};
use tine_utils::shlex;

use crate::action::Context;
use crate::config::{Change, Definition, Installation, Kind, Release, Setting};
use crate::connection::{Attachment, ModuleCall};
use crate::error::{Error, Result};
use crate::python::{self, Code};
use crate::value::json::{self, Format};
use crate::value::{Dict, Value};
use crate::{dict, event};

/// A program that has this in its text gets its arguments there.
const JSON_ARGS_MARK: &str = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>";

/// The internal arguments that not every release has. `AnsibleModule` refuses one that it does not
/// know.
const LATER_ARGS: [(&str, Change); 4] = [
    (
        "_ansible_ignore_unknown_opts",
        Change::UnknownOptionsArgument,
    ),
    ("_ansible_target_log_info", Change::UnknownOptionsArgument),
    ("_ansible_tracebacks_for", Change::TaggedData),
    ("_ansible_inject_invocation", Change::InvocationArgument),
];

/// Only the `module_utils` of older releases read it.
const STRING_CONVERSION: Definition = Definition {
    name: "STRING_CONVERSION_ACTION",
    kind: Kind::Text,
    default: "warn",
    env: "ANSIBLE_STRING_CONVERSION_ACTION",
    ini: "defaults.string_conversion_action",
    vars: "",
    is_secret: false,
    unread: "",
};

/// With this experiment, a module may choose how its arguments and results are written.
const MODULE_METADATA: Definition = Definition {
    name: "_MODULE_METADATA",
    kind: Kind::Bool,
    default: "false",
    env: "_ANSIBLE_MODULE_METADATA",
    ini: "",
    ..STRING_CONVERSION
};

/// The file of a built-in module in the installed ansible-core.
pub fn original_of(module: &str, reason: &str) -> Result<PathBuf> {
    let installation = Installation::require(format_args!("the module {module}, since {reason}"))?;
    let file = installation.module_file(module);
    if !file.is_file() {
        return Err(Error::general(format!(
            "ansible-core's own {module} module is needed, since {reason}, and the installed {} \
             has none.",
            installation.version
        )));
    }

    event::verbose(
        3,
        format_args!("Using ansible-core's own {module} module, since {reason}"),
    );
    event::needs_python(format_args!(
        "ansible-core's own {module} module, since {reason}"
    ));

    Ok(file)
}

impl Context<'_> {
    /// Dates would reach such a module, and come back from it, as text.
    fn refuse_modern_profile(&self, file: &Path) -> Result<()> {
        if !self.config().resolve(&MODULE_METADATA)?.0.is_truthy() {
            return Ok(());
        }

        let source = std::fs::read(file).map_err(|error| Error::io(file, &error))?;
        let is_modern =
            |line: &str| line.contains("serialization_profile") && line.contains("modern");
        match String::from_utf8_lossy(&source).lines().any(is_modern) {
            true => Err(Error::general(format!(
                "tine does not support the serialization profile `modern`, which {} asks for.",
                file.display()
            ))),
            false => Ok(()),
        }
    }

    /// `name` is what the module calls itself in messages.
    pub(in crate::action) fn foreign_call<'c>(
        &self,
        name: &str,
        file: &Path,
        args: &Dict,
    ) -> Result<ModuleCall<'c>> {
        event::verbose(3, format_args!("Using module file {}", file.display()));

        let code = python::code_of(file, self.loader())?;
        let reader = match (&*code, Installation::find()) {
            (Code::Python { .. }, Some(installed)) => installed.release,
            _ => self.config().release(),
        };

        let mut args = args.clone();
        for (name, value) in &self.internal_args(name)? {
            args.set_default(&name.to_text(), value);
        }
        if self.is_logged.get() {
            args.insert("_ansible_no_log", true);
        }
        self.fit_to_release(&mut args, reader)?;

        let mut call = self.call(name, &args)?;
        match &*code {
            Code::Python {
                name,
                shebang,
                core,
                own,
            } => {
                self.refuse_modern_profile(file)?;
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
            "_ansible_tracebacks_for" => Value::from_iter(self.config().shows_tracebacks().then_some("error")),
            "_ansible_inject_invocation" => self.setting(Setting::InjectInvocation)?,
        })
    }

    /// `reader` is the release whose `module_utils` will read them. An action in Python may have
    /// written them for another.
    fn fit_to_release(&self, args: &mut Dict, reader: Release) -> Result<()> {
        if !self.config().has(Change::InvocationArgument) {
            args.insert("_ansible_inject_invocation", true);
        }
        if !reader.has(Change::TaggedData) {
            let (action, _) = self.config().resolve(&STRING_CONVERSION)?;
            args.insert("_ansible_string_conversion_action", action);
        }
        // `ActionBase` gives `stat` an option of `win_stat`, and counts on its being ignored.
        if args.flag("_ansible_ignore_unknown_opts") && !reader.has(Change::UnknownOptionsArgument)
        {
            args.remove("get_size");
        }

        for (name, change) in LATER_ARGS {
            if !reader.has(change) {
                args.remove(name);
            }
        }
        Ok(())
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
