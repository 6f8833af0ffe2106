//! What the engine reports. Callbacks turn it into text; nothing else prints.

mod account;
mod deprecation;
mod enquiry;
mod listener;
mod live;
mod loss;
mod notice;
mod result;
mod stats;
mod steering;
mod stray;
mod trace;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

pub use account::{Account, Reading, WantedFile};
pub use deprecation::Deprecation;
pub use enquiry::Enquiry;
pub use listener::{Listener, Overheard};
pub use live::LiveOutput;
pub use loss::{file_not_written, has_lost_output, output_lost, report_losses};
pub use notice::{
    Notice, Topic, deprecated, error, holding_warnings, notify, progress, rehearsed, set_listener,
    set_verbosity, verbose, verbosity, warn, warn_at, warn_of, warn_of_private_characters,
};
pub use result::{ActionName, Delegate, Detail, Notes, Stage, Status, TaskResult};
pub use stats::{Counts, Stats};
pub use steering::{Amendment, Part, Steering, VariableChange};
pub use stray::catch_stray_output;
pub use trace::{Span, Trace, Work, connecting, does, foreseen, needs_python, round_trip, traced};

use crate::error::Result;
use crate::value::{Dict, Origin, Str, Value};

#[derive(Clone, Copy)]
pub enum Event<'a> {
    PlaybookStart(&'a Path, &'a Enquiries),
    /// A `vars_prompt` is about to be asked. These are its keywords.
    Prompt(&'a Dict),
    PlayStart(&'a PlayInfo),
    /// A batch starts the play. `tasks` gives the ids of those that are known by now, in order.
    Batch {
        hosts: usize,
        tasks: &'a dyn Fn() -> Vec<u64>,
    },
    NoHostsMatched,
    NoHostsRemaining,
    TaskStart(&'a TaskInfo),
    /// A host starts a `meta` task that the playbook did not write. Only a plugin may care.
    ImplicitTask(&'a dyn Fn() -> TaskInfo),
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
    /// Comes before a host's final result, under `--profile`.
    Traced {
        host: &'a str,
        task: &'a TaskInfo,
        trace: &'a Trace,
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
    /// Follows the recap, if the playbook has left something undone.
    EndedEarly(&'a EarlyEnd),
}

#[derive(Clone, Default)]
pub struct EarlyEnd {
    /// Why the playbook stopped, if it did.
    pub reason: Option<String>,
    /// Those that were notified and never ran, with their hosts.
    pub handlers: IndexMap<String, IndexSet<String>>,
}

impl EarlyEnd {
    /// Adds what a later batch has left undone. The first reason stands.
    pub fn add(&mut self, later: EarlyEnd) {
        if self.reason.is_none() {
            self.reason = later.reason;
        }
        for (handler, hosts) in later.handlers {
            self.handlers.entry(handler).or_default().extend(hosts);
        }
    }
}

/// Receives every event of a run.
pub trait Callback {
    /// Called when a playbook has been loaded, with any plugins that its roles bring.
    fn prepare(&mut self) -> Result<()> {
        Ok(())
    }

    fn on(&mut self, event: Event);

    /// Whether the host is to go on past this failure, as under `ignore_errors`. It is asked before
    /// the result is told.
    fn pardons(&mut self, _host: &str, _task: &TaskInfo, _failure: &TaskResult) -> bool {
        false
    }

    /// Whether a result is to come with the arguments that its task has had.
    fn wants_arguments(&self) -> bool {
        false
    }

    /// What plugins have changed since the last call. An error is the end of the run.
    fn steering(&mut self) -> Result<Vec<Steering>> {
        Ok(Vec::new())
    }

    /// Whether a plugin may change a task as it starts, so that none can be foreseen.
    fn may_change_tasks(&self) -> bool {
        false
    }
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

/// Answers what a plugin asks during a play.
pub type Enquiries = Arc<dyn Fn(&Enquiry) -> Result<Value> + Send + Sync>;

pub struct PlayInfo {
    pub enquiries: Enquiries,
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
    /// As written. With a result, a template is rendered.
    pub action: Str,
    /// Not rendered, and `None` under `no_log`.
    pub args: Option<Dict>,
    pub origin: Option<Origin>,
    pub is_handler: bool,
    pub is_include: bool,
    pub check_mode: bool,
    /// The rest is for plugins: its keywords, its role's collection, name and path, its action's
    /// full name, and what it has inherited.
    pub attributes: Dict,
    pub role: Value,
    pub resolved_action: Option<Str>,
    pub environment: Value,
    pub search_path: Value,
    pub role_params: Option<Dict>,
    pub role_files: Dict,
    /// Only if it has a loop.
    pub loop_control: Option<Dict>,
    /// With those of the blocks around it.
    pub vars: Option<Dict>,
    pub include_params: Option<Dict>,
}

impl TaskInfo {
    /// Such a task steers the play, and has no result unless it is skipped.
    pub fn is_meta(&self) -> bool {
        self.resolved_action.as_deref() == Some("ansible.builtin.meta")
    }

    /// The task as it was for this result: an action that is a template may differ by host and by
    /// item.
    pub fn as_run(&self, result: &TaskResult) -> Cow<'_, TaskInfo> {
        let Some(ActionName { rendered, resolved }) = result.action.as_deref().cloned() else {
            return Cow::Borrowed(self);
        };
        Cow::Owned(TaskInfo {
            action: rendered,
            resolved_action: Some(resolved),
            ..self.clone()
        })
    }

    /// Its file and line.
    pub fn source(&self) -> Option<String> {
        self.origin.as_ref().map(brief_place)
    }
}

/// A file and a line. The path is relative if it lies below the working folder.
pub fn brief_place(origin: &Origin) -> String {
    let path = Path::new(&*origin.file);
    let here = std::env::current_dir().unwrap_or_default();

    let brief = path.strip_prefix(here).unwrap_or(path);
    Origin::of_file(brief).at(origin.line, 0).to_string()
}
