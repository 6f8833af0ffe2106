//! Runs one task for one host, in stages: loop, condition, arguments, action, retries and verdict.

mod arguments;
mod attempts;
mod background;
mod item;
mod looping;
mod warnings;

use std::sync::Arc;

use super::messages::Finished;
use super::worker::Uplink;
use crate::connection::{Connections, Locks};
use crate::dict;
use crate::error::{Error, ErrorKind};
use crate::event::{Stage, TaskResult};
use crate::playbook::Task;
use crate::template::Engine;
use crate::value::{Dict, Str, Value};
use crate::vars::Scope;

pub use item::first_false;

/// What `exception` holds in a failed result, as in Ansible unless tracebacks are turned on.
const NO_TRACEBACK: &str = "(traceback unavailable)";

/// Stands for an item under `no_log`.
const CENSORED_LABEL: &str = "(censored due to no_log)";

/// What all tasks of a worker share.
pub struct Services {
    pub engine: Arc<Engine>,
    pub connections: Connections,
    pub locks: Arc<Locks>,
    pub uplink: Arc<Uplink>,
    pub never_reboots: bool,
}

pub struct TaskExecutor<'a> {
    pub services: &'a Services,
    pub task: &'a Task,
    pub host: &'a Str,
    /// Takes the results of items and attempts.
    pub progress: &'a mut dyn FnMut(Stage, TaskResult),
}

impl TaskExecutor<'_> {
    pub fn run(mut self, mut scope: Scope) -> Finished {
        let basedir = self.services.engine.loader().basedir();
        let search_path = self
            .task
            .search_path
            .iter()
            .chain((!self.task.search_path.contains(&basedir)).then_some(&basedir));
        scope
            .overlay
            .insert("ansible_search_path", Value::from_iter(search_path));
        scope.overlay.insert(
            "environment",
            Value::from_iter(&self.task.keywords.environment),
        );
        let mut finished = match &self.task.looping {
            Some(looping) => self.run_loop(looping, scope),
            None => self.run_item(&mut scope, &Dict::new(), None),
        };
        finished.result.data.set_default("changed", false);
        finished
    }
}

/// The result of a task that could not be run to its end.
fn failure(task: &Task, error: Error) -> TaskResult {
    let error = error
        .context("Task failed")
        .at_as_worded(task.origin.as_ref());
    let mut data = match error.kind() {
        ErrorKind::Unreachable => dict! { "unreachable" => true },
        _ => dict! { "failed" => true },
    };
    data.update(
        &dict! { "exception" => NO_TRACEBACK, "msg" => error.message(), "changed" => false },
    );
    TaskResult {
        data,
        error: Some(error),
        ..TaskResult::default()
    }
}

/// The end of a task whose worker died, panicked or could not start it.
pub fn crashed(task: &Task, cause: Error) -> Finished {
    Finished {
        result: failure(task, cause),
        ..Finished::default()
    }
}
