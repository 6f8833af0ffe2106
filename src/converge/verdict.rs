//! What one result says about a host.

use std::collections::HashSet;

use serde::Serialize;

use crate::callback::masked;
use crate::event::{Status, TaskResult};

/// Of a loop's items, the one that comes last here stands for the task.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Skipped,
    Ok,
    /// It failed, and the playbook does not mind.
    Ignored,
    Unknown,
    Changed,
    Failed,
    Unreachable,
}

/// A failed command's last words are kept up to this many lines.
const STDERR_LINES: usize = 10;

impl Verdict {
    /// `unforeseen` is given in a check: the variables that hold the results of tasks that could
    /// not tell.
    pub fn of(result: &TaskResult, unforeseen: Option<&HashSet<String>>) -> Verdict {
        let is_change = result.is_changed() && !result.notes.is_of_inventory;

        match result.status() {
            Status::Ok if is_change => Verdict::Changed,
            Status::Ok => Verdict::Ok,
            Status::Skipped if unforeseen.is_some_and(|names| is_unforeseen(result, names)) => {
                Verdict::Unknown
            }
            Status::Skipped => Verdict::Skipped,
            Status::Failed if !result.ignore_errors => Verdict::Failed,
            Status::Unreachable if !result.ignore_unreachable => Verdict::Unreachable,
            // In a check, the task has not got as far as comparing anything.
            Status::Failed | Status::Unreachable if unforeseen.is_some() => Verdict::Unknown,
            Status::Failed | Status::Unreachable => Verdict::Ignored,
        }
    }
}

/// A skip counts as a lack of foresight unless it is known to have another reason.
fn is_unforeseen(result: &TaskResult, unforeseen: &HashSet<String>) -> bool {
    if let Some(condition) = &result.notes.false_condition {
        let is_separator = |letter: char| !letter.is_alphanumeric() && letter != '_';
        return condition
            .split(is_separator)
            .any(|word| unforeseen.contains(word));
    }

    !result.notes.is_done_already && !result.notes.is_skipped_on_purpose
}

/// Why the task failed, or could not tell.
pub fn explanation(result: &TaskResult) -> String {
    let text = |key| {
        result
            .data
            .get(key)
            .filter(|it| it.is_truthy())
            .map(|it| masked::value(it).to_string())
    };

    if result.no_log {
        return "`no_log` hides the cause.".into();
    }
    if result.notes.false_condition.is_some() {
        return "Its condition depends on a task that cannot foresee its result.".into();
    }
    if result.status() == Status::Skipped {
        return text("msg").unwrap_or_else(|| "It does nothing in check mode.".into());
    }

    let message = text("msg")
        .or(text("reason"))
        .or(result.error.as_ref().map(ToString::to_string));
    let stderr = text("stderr").unwrap_or_default();
    let stderr: Vec<_> = stderr.lines().collect();

    let mut lines = Vec::from_iter(message.as_deref());
    lines.extend(&stderr[stderr.len().saturating_sub(STDERR_LINES)..]);
    lines.join("\n")
}
