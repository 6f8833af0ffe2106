//! What the controller sends to a module, and how the module answers.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::delivery::Delivery;
use crate::release::Release;
use crate::stand_ins::Quirk;

/// One call of a module, with its arguments already rendered.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Task {
    /// The name of a native module.
    pub module: String,
    /// The name that the task has used, for messages and the log.
    pub called_as: Option<String>,
    pub args: Map<String, Value>,
    pub check_mode: bool,
    pub diff: bool,
    /// `None` keeps the task out of the host's log.
    pub log: Option<LogSettings>,
    /// Those that occur in the arguments, to be kept out of the log.
    pub secrets: Vec<String>,
    pub verbosity: u8,
    /// The release of ansible-core whose module it is to behave like.
    pub release: Release,
    /// Those of the collection's module that it stands in for.
    pub quirks: Vec<Quirk>,
    /// The Python that the host is configured with, or has been found to have. A configured one is
    /// only told to the modules that use it.
    pub python: Option<String>,
    pub transfer: Option<Transfer>,
}

/// The key of a result under which a module lists what the controller is to hide.
pub const NEW_SECRETS: &str = "_ansible_new_secrets";

impl Task {
    pub fn name(&self) -> &str {
        self.called_as.as_deref().unwrap_or(&self.module)
    }

    pub fn delivery(&self) -> Option<&Delivery> {
        match &self.transfer {
            Some(Transfer::Delivery(delivery)) => Some(delivery),
            _ => None,
        }
    }
}

/// What an action that moves files tells its module, beside the user's arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Transfer {
    /// To the host, for `copy`.
    Delivery(Delivery),
    /// To the controller, for `fetch`.
    Fetch {
        /// The SHA-1 of the copy that the controller has.
        known_checksum: Option<String>,
        is_become: bool,
    },
}

/// What a module tells the controller beside its result. Playbooks never see it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModuleNotes {
    /// What the native module does not cover. It has changed nothing, so the task can fall back to
    /// ansible-core's module.
    pub unsupported: Option<String>,
    /// The task that falls back is in the host's log already.
    pub is_logged: bool,
    /// The error behind a failure's `msg`. Ansible shows it, but does not register it.
    pub cause: Option<String>,
    pub reason: Option<Reason>,
    /// The Python that has been discovered.
    pub interpreter: Option<String>,
    /// What a module that is not native has printed after its JSON.
    pub junk: Option<String>,
}

pub fn junk_warning(junk: &str) -> String {
    format!("Module invocation had junk after the JSON data: {junk}")
}

/// Why a module has skipped or failed, where a decision depends on that.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reason {
    /// `creates` shows that there is nothing to do.
    DoneAlready,
    /// The file or the package does not exist.
    NotFound,
    /// A folder is where a file should be.
    IsFolder,
}

/// The way to the controller, for file contents.
pub trait Link {
    /// Yields a file that the action attached to the task. A large one is only sent when asked for,
    /// so compare checksums first.
    fn receive(&mut self, attachment: &str, into: &mut dyn Write) -> io::Result<()>;

    /// Brings small attachments into memory in one round trip, in place of the last such batch.
    fn fetch_ahead(&mut self, _attachments: Vec<String>) -> io::Result<()> {
        Ok(())
    }

    /// Streams bytes to the one file on the controller that the action chose.
    fn send(&mut self, from: &mut dyn Read) -> io::Result<()>;

    /// Takes a command's output as it comes, for a user who watches.
    fn show(&mut self, _is_stderr: bool, _output: &[u8]) {}

    /// What `program --brief --mime` says of an absolute path of one line, if a running `file` can
    /// be asked.
    fn identify(&mut self, _program: &str, _path: &str) -> Option<String> {
        None
    }
}

pub const LOG_IS_STUCK: &str =
    "The host's log is not taking messages, so a task is missing from it.";

/// How a task's calls are logged.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LogSettings {
    /// Such as `LOG_LOCAL0`.
    pub facility: String,
    /// `target_log_info`, which each line starts with.
    pub preamble: Option<String>,
    /// The Python that Ansible would run the module with, if that is known. Its packages decide
    /// where lines go.
    pub python: Option<String>,
}
