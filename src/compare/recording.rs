//! What an engine's run has come to, in a form that is the same for both.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::callback::{Display, without_volatile};
use crate::event::{Event, Listener, Stage, Status, TaskInfo, TaskResult, brief_place};
use crate::loader::short_name;
use crate::value::{Origin, Value};
use crate::{dict, secrets};

#[derive(Default, Serialize, Deserialize)]
pub struct Recording {
    pub records: Vec<Record>,
    pub exit_code: i32,
    pub time: Duration,
    /// What has ended the run, if no task did.
    pub last_words: String,
    /// tine's, which are masked in both engines' results.
    pub secrets: Vec<String>,
}

/// The result of a task, or of one item.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub host: String,
    /// The task's file and line.
    pub place: String,
    pub title: String,
    pub is_item: bool,
    pub status: String,
    /// As it would be shown, without the lines that name files.
    pub diff: Vec<String>,
    pub message: Option<String>,
    /// Its diff is compared, but not shown.
    pub is_hidden: bool,
}

impl Record {
    pub fn has_failed(&self) -> bool {
        matches!(&*self.status, "failed" | "unreachable")
    }
}

/// Records tine's side.
pub struct Recorder {
    pub records: Vec<Record>,
    pub display: Arc<Display>,
}

impl Listener for Recorder {
    fn hear(&mut self, event: Event) {
        if let Event::Result {
            stage: stage @ (Stage::Item | Stage::Final),
            host,
            task,
            result,
        } = event
        {
            self.record(host, task, result, stage == Stage::Item);
        }
    }
}

impl Recorder {
    fn record(&mut self, host: &str, task: &TaskInfo, result: &TaskResult, is_item: bool) {
        let status = match result.status() {
            Status::Ok if result.is_changed() => "changed",
            Status::Ok => "ok",
            Status::Skipped => "skipped",
            Status::Unreachable if !is_item => "unreachable",
            Status::Failed | Status::Unreachable => "failed",
        };
        if !is_recorded(&task.action, status) {
            return;
        }

        let diff = result.data.get("diff").filter(|_| !result.no_log);
        let message = result.data.get("msg").filter(|_| !result.no_log);
        self.records.push(Record {
            host: host.into(),
            place: place_of(&task.action, task.source()),
            title: task.title.trim().into(),
            is_item,
            status: status.into(),
            diff: lines_of(diff, status, &self.display),
            message: message.map(|it| secrets::mask(&it.to_text()).into()),
            is_hidden: result.no_log || !result.diff,
        });
    }
}

/// An include that is opened shows in its tasks, and the engines tell of it in different ways.
pub(super) fn is_recorded(action: &str, status: &str) -> bool {
    match short_name(action) {
        "meta" => false,
        "include" | "include_tasks" | "include_role" => status != "ok",
        _ => true,
    }
}

/// The check of a role's arguments is written nowhere, and Ansible gives it the place of its play.
pub(super) fn place_of(action: &str, place: Option<String>) -> String {
    let place = place.filter(|_| short_name(action) != "validate_argument_spec");
    place.unwrap_or_default()
}

pub(super) fn lines_of(diff: Option<&Value>, status: &str, display: &Display) -> Vec<String> {
    let result = TaskResult {
        data: dict! { "diff" => diff.filter(|_| status == "changed").map(without_volatile) },
        diff: true,
        ..TaskResult::default()
    };
    let text = String::from_iter(display.diff(&result).into_iter().map(|(line, _)| line));

    let is_header = |line: &str| matches!(line, "--- before" | "+++ after" | "");
    let lines = text.lines().filter(|line| !is_header(line));
    lines.map(String::from).collect()
}

/// Ansible's `file:line`, as tine gives it.
pub(super) fn brief(place: &str) -> String {
    let parts = place.rsplit_once(':');
    match parts.and_then(|(file, line)| Some((file, line.parse().ok()?))) {
        Some((file, line)) => brief_place(&Origin::of_file(Path::new(file)).at(line, 0)),
        None => place.into(),
    }
}
