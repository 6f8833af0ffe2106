//! Runs a module: the native one where there is one and it supports the task, and otherwise a file.

use tine_payload::protocol::Envelope;

use super::{Route, reply};
use crate::action::python::module_file::original_of;
use crate::action::{Context, Outcome, Step};
use crate::config::{Change, Setting};
use crate::connection::{AsyncJob, ModuleCall, Target};
use crate::error::{Cause, Error, Result};
use crate::loader::{PluginKind, Resolved};
use crate::template::stdlib::codec;
use crate::value::{Dict, Str, Value};
use crate::{dict, event, secrets};

/// Adjusts a call before it is made. It is needed twice if a native module falls back.
pub(in crate::action) type Adjust<'a> = &'a dyn Fn(&mut ModuleCall);

/// What must be remembered of a call in order to read its reply.
#[derive(Clone, Copy)]
pub(in crate::action) struct Reading {
    in_background: bool,
    /// Ansible's action makes the diff of a copy itself, so there that is no module's result and
    /// may hold any bytes.
    is_delivery: bool,
}

impl Reading {
    pub fn of(call: &ModuleCall) -> Reading {
        Reading {
            in_background: call.background.is_some(),
            is_delivery: call.task.delivery().is_some(),
        }
    }
}

impl Context<'_> {
    pub fn run_module(&self, module: &str, args: &Dict) -> Result<Outcome> {
        self.begin_module(module, args)?.run(self)
    }

    /// Calls a built-in module for an action. As in Ansible, a project's module of that name takes
    /// its place.
    pub fn begin_module(&self, module: &str, args: &Dict) -> Result<Step> {
        let module_file = self.loader().find_plugin(PluginKind::Module, module);
        let resolved = Resolved {
            module_file,
            ..Resolved::builtin(module)
        };
        self.begin_resolved(format!("ansible.legacy.{module}").into(), resolved, args)
    }

    /// Calls the module that the task names.
    pub(in crate::action) fn begin_own_module(&self) -> Result<Step> {
        let written = self
            .task
            .action
            .resolved
            .as_ref()
            .map_or(&self.action.name, |_| &self.task.action.written);
        self.begin_resolved(written.clone(), self.action.clone(), &self.args)
    }

    fn begin_resolved(&self, name: Str, module: Resolved, args: &Dict) -> Result<Step> {
        let args = args.clone();
        let call = self.first_call(&name, &module, &args)?;

        Step::call(call).then(self, move |context, outcome| {
            context.fall_back(outcome, &name, &module, &args, &|_| {})
        })
    }

    pub(in crate::action) fn run_resolved(
        &self,
        name: &str,
        module: &Resolved,
        args: &Dict,
        adjust: Adjust,
    ) -> Result<Outcome> {
        let mut call = self.first_call(name, module, args)?;
        adjust(&mut call);
        self.fall_back(self.run(call)?, name, module, args, adjust)
    }

    fn first_call<'c>(&self, name: &str, module: &Resolved, args: &Dict) -> Result<ModuleCall<'c>> {
        let file = match Route::of_module(module, self.loader()) {
            Route::NativeModule(native) => {
                let mut call = self.module_call(&native.name, args)?;
                call.task.called_as = Some(name.into());
                call.task.quirks = super::stand_in::quirks_of(module)
                    .unwrap_or_default()
                    .into();
                return Ok(call);
            }
            Route::ModuleFile(file) => file,
            Route::CoreModule { name, reason } => original_of(&name, reason)?,
            Route::NotFound | Route::NativeAction(_) | Route::PythonAction { .. } => {
                return Err(Error::general(format!("The module {name} was not found.")));
            }
        };
        self.foreign_call(name, &file, args)
    }

    /// Runs the original, if `outcome` is that of a native module which does not support the task.
    fn fall_back(
        &self,
        outcome: Outcome,
        name: &str,
        module: &Resolved,
        args: &Dict,
        adjust: Adjust,
    ) -> Result<Outcome> {
        let Some(what) = &outcome.unsupported else {
            return Ok(outcome);
        };
        let Route::NativeModule(native) = Route::of_module(module, self.loader()) else {
            return Ok(outcome);
        };

        let file = match &module.module_file {
            Some(original) => original.clone(),
            None => original_of(&native.name, &format!("tine does not support {what}"))?,
        };
        let mut call = self.foreign_call(name, &file, args)?;
        adjust(&mut call);
        self.run(call)
    }

    /// A call of a native module, to which an action may add files before it gives it to
    /// [`Context::run`].
    pub fn module_call<'c>(&self, module: &str, args: &Dict) -> Result<ModuleCall<'c>> {
        event::verbose(3, format_args!("Using the native {module} module"));
        let mut call = self.call(module, args)?;
        call.live = self.live_output();
        call.task.log = self.host_log()?;
        call.named_python = self.named_python()?;
        call.unnamed_python = self.unnamed_python()?;
        call.early_python = self.early_python();

        if tine_utils::native::find(module).is_some_and(|native| native.uses_python) {
            let python = self.known_python()?.filter(|python| !python.is_none());
            call.task.python = python.as_ref().map(Value::to_string);
        }
        Ok(call)
    }

    /// A call under the task's keywords.
    pub(in crate::action) fn call<'c>(&self, module: &str, args: &Dict) -> Result<ModuleCall<'c>> {
        self.environment
            .iter()
            .try_for_each(|(name, _)| check_variable_name(name))?;
        let task = tine_utils::call::Task {
            module: module.into(),
            called_as: Some(format!("ansible.legacy.{module}")),
            args: args.to_json(),
            check_mode: self.check_mode,
            diff: self.diff,
            log: None,
            secrets: match self.config().has(Change::SecretsAreMasked) {
                true => secrets::found_in(&args.clone().into()),
                false => Vec::new(),
            },
            verbosity: event::verbosity(),
            release: self.config().release(),
            quirks: Vec::new(),
            python: None,
            transfer: None,
        };

        let job = |seconds| {
            Ok::<_, Error>(AsyncJob {
                seconds,
                folder: self.setting(Setting::AsyncDir)?.to_string(),
            })
        };
        let background = self.async_seconds.map(job).transpose()?;

        let open_files = self
            .setting(Setting::PythonModuleRlimitNofile)?
            .as_int()
            .and_then(|limit| limit.try_into().ok())
            .filter(|limit| *limit > 0);
        Ok(ModuleCall {
            environment: self.environment.clone(),
            timeout: self.timeout,
            background,
            open_files,
            ..ModuleCall::new(task)
        })
    }

    /// `async_status`, for a job that this task has started.
    pub fn ask_about_job(&self, job: &Value, mode: &str) -> Result<Outcome> {
        let args = dict! { "jid" => job, "mode" => mode, "_async_dir" => self.setting(Setting::AsyncDir)? };
        self.run(ModuleCall {
            background: None,
            ..self.module_call("async_status", &args)?
        })
    }

    pub fn run(&self, call: ModuleCall) -> Result<Outcome> {
        self.run_on(&self.target()?, call)
    }

    pub fn run_on(&self, target: &Target, call: ModuleCall) -> Result<Outcome> {
        let reading = Reading::of(&call);
        self.read(self.connections.run_module(target, call), reading)
    }

    pub(in crate::action) fn read(
        &self,
        reply: Result<Envelope>,
        reading: Reading,
    ) -> Result<Outcome> {
        let reply = match reply {
            Ok(envelope) => reply::read(envelope, self.config().release())?,
            Err(error) => return failed_become(error),
        };
        if reply.is_logged {
            self.is_logged.set(true);
        }

        let mut outcome = reply.outcome;
        if outcome.unsupported.is_none() && !reading.is_delivery {
            codec::refuse_surrogates(&outcome.data.clone().into(), self.config())?;
        }
        if reading.in_background {
            outcome = outcome.with("changed", true);
        }

        match reply.python {
            Some(python) => self.note_discovery(outcome, &python),
            None => Ok(outcome),
        }
    }
}

/// Ansible sets the environment in a line of shell, which any other name breaks.
fn check_variable_name(name: &str) -> Result<()> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    if name.chars().all(is_allowed) && name.starts_with(|it: char| !it.is_ascii_digit()) {
        return Ok(());
    }
    Err(Error::general(format!(
        "'{name}' in the task's environment is no valid name for a variable of the shell."
    )))
}

/// To Ansible, a refusal by sudo or su is the output of a module that has given no result.
fn failed_become(error: Error) -> Result<Outcome> {
    let Some(Cause::BecomeRefused { rc, stdout, stderr }) = error.cause() else {
        return Err(error);
    };
    let outcome = Outcome::failed(error.message());
    Ok(outcome
        .with("module_stdout", stdout.as_str())
        .with("module_stderr", stderr.as_str())
        .with("rc", i64::from(*rc)))
}
