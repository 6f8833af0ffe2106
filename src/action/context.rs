//! What an action may use: its arguments, the task's variables, the host, and the controller.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Outcome, TaskSettings, reply};
use crate::config::{Config, Setting};
use crate::connection::{AsyncJob, HostSettings, ModuleCall, Pool, Target};
use crate::error::{Error, Result};
use crate::event;
use crate::loader::{Loader, Resolved};
use crate::playbook::Task;
use crate::template::Templar;
use crate::value::{Dict, Str, Value};
use crate::vars::Scope;

pub struct Context<'a> {
    pub task: &'a Task,
    pub action: &'a Resolved,
    /// Rendered, and with those of `module_defaults`.
    pub args: Dict,
    /// The host's name in the inventory, also when the task is delegated.
    pub host: &'a Str,
    pub scope: &'a Scope,
    pub templar: &'a Templar,
    pub check_mode: bool,
    pub diff: bool,
    pub no_log: bool,
    pub timeout: Option<Duration>,
    /// How long the module may run in the background.
    pub async_seconds: Option<u64>,
    pub environment: Vec<(String, String)>,
    pub settings: &'a TaskSettings,
    pub pool: &'a Pool,
    pub controller: &'a dyn Controller,
}

/// What only the controller can do, and an action has to wait for.
pub trait Controller {
    fn request(&self, request: Request) -> Result<Answer>;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    AddHost { name: Str, groups: Vec<Str>, variables: Dict },
    AddToGroup { host: Str, group: Str, parents: Vec<Str> },
    Say(String),
    Ask { prompt: String, hidden: bool },
    Pause { prompt: String, hidden: bool, seconds: Option<u64> },
}

/// Whether the inventory changed, or what the user typed. `None` if nobody is at a terminal.
pub type Answer = Value;

impl Context<'_> {
    pub fn config(&self) -> &Config {
        self.templar.engine().config()
    }

    pub fn loader(&self) -> &Loader {
        self.templar.engine().loader()
    }

    /// Finds a file of the task on the controller. `subfolder` is `files`, `templates` or `vars`.
    pub fn find(&self, subfolder: &str, name: &Str) -> Result<PathBuf> {
        self.loader().find(&self.task.search_path, subfolder, name).map_err(|error| error.at(name.origin()))
    }

    /// A setting as it stands for the host that the task runs on.
    pub fn setting(&self, setting: Setting) -> Result<Value> {
        Ok(self.settings.get(setting)?.unwrap_or_default())
    }

    /// The host that the task runs on, and the user.
    pub fn target(&self) -> Result<Target> {
        Target::resolve(self.settings.host(), self.settings)
    }

    /// What `module_defaults` gives to another built-in module that this action runs, rendered.
    pub fn module_defaults(&self, module: &str) -> Result<Dict> {
        let mut args = Dict::new();
        for defaults in self.task.keywords.defaults_for(&format!("ansible.builtin.{module}")) {
            args.update(self.templar.render(defaults)?.as_dict().unwrap_or(&Dict::new()));
        }
        Ok(args)
    }

    pub fn run_module(&self, module: &str, args: &Dict) -> Result<Outcome> {
        self.run(self.module_call(module, args)?)
    }

    /// A call under the task's keywords, to which an action may add files before it gives it to [`Context::run`].
    pub fn module_call<'c>(&self, module: &str, args: &Dict) -> Result<ModuleCall<'c>> {
        let Some(spec) = tine_modules::find(module) else {
            return Err(Error::general(format!("tine does not support the module '{module}'.")));
        };
        let mut task = tine_modules::Task {
            module: module.into(),
            args: args.iter().map(|(name, value)| (name.to_string(), value.into())).collect(),
            check_mode: self.check_mode,
            diff: self.diff,
            no_log: self.no_log,
            verbosity: event::verbosity(),
        };
        if spec.concerns_python() {
            task.args.insert(tine_modules::PYTHON_OPTION.into(), (&self.setting(Setting::InterpreterPython)?).into());
        }
        let job = |seconds| Ok::<_, Error>(AsyncJob { seconds, folder: self.setting(Setting::AsyncDir)?.to_string() });
        let (environment, background) = (self.environment.clone(), self.async_seconds.map(job).transpose()?);
        Ok(ModuleCall { environment, timeout: self.timeout, background, ..ModuleCall::new(task) })
    }

    pub fn run(&self, call: ModuleCall) -> Result<Outcome> {
        self.run_on(&self.target()?, call)
    }

    pub fn run_on(&self, target: &Target, call: ModuleCall) -> Result<Outcome> {
        let in_background = call.background.is_some();
        let outcome = reply::read(&self.pool.run_module(target, call)?)?;
        Ok(if in_background { outcome.with("changed", true) } else { outcome })
    }
}
