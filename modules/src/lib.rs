//! The built-in modules and facts. They run on the managed host, one task to a process, and know nothing of
//! templates, variables or connections: a [`Task`] comes in and Ansible's JSON result goes out.
//!
//! A module is a struct declared with `args!`, an `impl Module` that returns a `Plan`, and a line in `table.rs`.

#[macro_use]
mod report;
#[macro_use]
mod args;

mod accounts;
mod archives;
mod commands;
mod facts;
mod files;
mod git;
mod host;
pub mod log;
mod module;
mod network;
mod packages;
pub mod pattern;
mod python;
mod services;
pub mod surrogates;
mod system;
mod table;

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use module::Aim;

pub use args::{Param, Type, coerce};
pub use facts::platform::{full_name, node_name};
pub use files::{delivery, fragments};
pub use host::digest::Algorithm;
pub use host::nameless::file_in_memory;
pub use module::{PYTHON_OPTION, Spec};
pub use network::fetch;
pub use report::{CAUSE_KEY, NOTES_KEY, UNSUPPORTED_KEY};
pub use table::MODULES;

/// One call of a module, with its arguments already rendered.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Task {
    /// Its name in [`MODULES`].
    pub module: String,
    /// The name that the task has used, for messages and the log.
    pub called_as: Option<String>,
    pub args: Map<String, Value>,
    pub check_mode: bool,
    pub diff: bool,
    /// `None` keeps the task out of the host's log.
    pub log: Option<log::Settings>,
    pub verbosity: u8,
}

impl Task {
    fn name(&self) -> &str {
        self.called_as.as_deref().unwrap_or(&self.module)
    }
}

/// The way to the controller, for file contents.
pub trait Link {
    /// Yields a file that the action attached to the task. A large one is only sent when asked for, so compare
    /// checksums first.
    fn receive(&mut self, attachment: &str, into: &mut dyn Write) -> io::Result<()>;

    /// Brings small attachments into memory in one round trip, in place of the last such batch.
    fn fetch_ahead(&mut self, _attachments: Vec<String>) -> io::Result<()> {
        Ok(())
    }

    /// Streams bytes to the one file on the controller that the action chose.
    fn send(&mut self, from: &mut dyn Read) -> io::Result<()>;

    /// Takes a command's output as it comes, for a user who watches.
    fn show(&mut self, _is_stderr: bool, _output: &[u8]) {}

    /// What `program --brief --mime` says of an absolute path of one line, if a running `file` can be asked.
    fn identify(&mut self, _program: &str, _path: &str) -> Option<String> {
        None
    }
}

/// Runs a task and returns its result, whether it succeeded or failed.
pub fn run(task: &Task, link: &mut dyn Link) -> Value {
    match find(&task.module) {
        Some(spec) => spec.run(task, link, Aim::Perform),
        None => report::Failure::unsupported(format!("the module {}", task.module)).into_report().into(),
    }
}

/// The result that [`run`] would give, if that is to hand the task over. It only looks.
pub fn refusal(task: &Task, link: &mut dyn Link) -> Option<Value> {
    Some(find(&task.module)?.run(task, link, Aim::Enquire)).filter(|result| result.get(UNSUPPORTED_KEY).is_some())
}

/// The native module of this name.
pub fn find(name: &str) -> Option<&'static Spec> {
    MODULES.iter().find(|spec| spec.name == name)
}
