//! What the controller sends to a module, and how the module answers.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The key of a failed result that names what the native module does not cover. Nothing was changed
/// on the host.
pub const UNSUPPORTED_KEY: &str = "_tine_unsupported";

/// The key of a failed result that holds the error behind `msg`. Ansible shows it, but does not
/// register it.
pub const CAUSE_KEY: &str = "_tine_cause";

/// The key under which a result tells of the `interpreter` that has been discovered, and of the
/// `junk` that followed the output of a module that is not native.
pub const NOTES_KEY: &str = "_tine_notes";

/// The key by which a result that hands its task over tells that the call is in the log already.
pub const LOGGED_KEY: &str = "_tine_logged";

/// The option that tells a module which Python the host is configured with, or has been found to
/// have.
pub const PYTHON_OPTION: &str = "_tine_python";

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
    pub verbosity: u8,
}

impl Task {
    pub fn name(&self) -> &str {
        self.called_as.as_deref().unwrap_or(&self.module)
    }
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
