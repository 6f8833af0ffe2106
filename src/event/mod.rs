//! What the engine reports. Callbacks turn it into text; nothing else prints.

mod notice;
mod result;
mod stats;

use std::path::Path;

pub use notice::{
    Notice, deprecated, error, holding_warnings, notify, set_listener, set_verbosity, verbose, verbosity, warn, warn_at,
};
pub use result::{Delegate, Detail, Stage, Status, TaskResult};
pub use stats::{Counts, Stats};

use crate::error::Result;
use crate::value::{Dict, Origin, Str, Value};

#[derive(Clone, Copy)]
pub enum Event<'a> {
    PlaybookStart(&'a Path),
    PlayStart(&'a PlayInfo<'a>),
    NoHostsMatched,
    NoHostsRemaining,
    TaskStart(&'a TaskInfo),
    HostStart {
        host: &'a str,
        task: &'a TaskInfo,
    },
    Result {
        stage: Stage,
        host: &'a str,
        task: &'a TaskInfo,
        result: &'a TaskResult,
    },
    /// `name` is a file of tasks, or a role.
    Included {
        name: &'a str,
        hosts: &'a [Str],
        label: Option<&'a Value>,
    },
    Notified {
        handler: &'a str,
        host: &'a str,
    },
    Banner(&'a str),
    /// Nothing more happens until a host answers, so whatever is held back should be shown.
    Waiting,
    Recap(&'a Stats),
}

/// Receives every event of a run.
pub trait Callback {
    /// Called when a playbook has been loaded, with any plugins that its roles bring.
    fn prepare(&mut self) -> Result<()> {
        Ok(())
    }

    fn on(&mut self, event: Event);
}

/// The user's terminal, which belongs to the controller alone.
pub trait Terminal {
    fn say(&self, text: &str);

    /// Whether somebody is there to answer.
    fn is_interactive(&self) -> bool;

    /// A line of input, or `None` at its end.
    fn read_line(&self, prompt: &str, hidden: bool) -> Result<Option<String>>;

    /// Waits for a line or, given `seconds`, for that long. Ctrl-C offers to go on or to abort.
    fn pause(&self, prompt: &str, hidden: bool, seconds: Option<u64>) -> Result<String>;
}

pub struct PlayInfo<'a> {
    /// Its keywords and its variables, for plugins.
    pub attributes: Dict,
    pub variables: &'a dyn Fn() -> Result<Dict>,
    pub origin: Option<&'a Origin>,
    pub name: Str,
    pub check_mode: bool,
    /// Whether all hosts are at one task at a time.
    pub lockstep: bool,
}

#[derive(Clone)]
pub struct TaskInfo {
    pub id: u64,
    /// As its banner has it: rendered, and with its role.
    pub title: String,
    /// Rendered, without the role; the action if the task has no name.
    pub name: Str,
    /// As written, or as rendered if that is a template.
    pub action: Str,
    /// Not rendered, and `None` under `no_log`.
    pub args: Option<Dict>,
    pub origin: Option<Origin>,
    pub is_handler: bool,
    pub is_include: bool,
    pub check_mode: bool,
    /// The rest is for plugins: its keywords, its role's collection, name and path, and its action's full name.
    pub attributes: Dict,
    pub role: Value,
    pub resolved_action: Str,
}
