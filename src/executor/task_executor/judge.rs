//! The third stage: decides whether an attempt has changed something, has failed, or is to be made
//! again.

use std::time::Duration;

use super::prepare::Call;
use super::{NO_TRACEBACK, TaskExecutor, first_false};
use crate::action::Outcome;
use crate::error::{Error, Result};
use crate::playbook::{Keyword, Task};
use crate::template::Templar;
use crate::value::Value;

const DEFAULT_RETRIES: i64 = 3;
const DEFAULT_DELAY: f64 = 5.0;

/// The keywords `retries` and `delay`.
pub struct Retries {
    /// How many attempts may follow the first.
    count: i64,
    pub delay: Duration,
}

impl Retries {
    pub fn render(task: &Task, templar: &Templar) -> Result<Retries> {
        let count = match task.keywords.get(Keyword::Retries, templar)?.as_int() {
            Some(count) => count.max(0),
            None if task.until.is_empty() => 0,
            None => DEFAULT_RETRIES,
        };

        // Ansible takes a negative delay for one second.
        let seconds = task.keywords.get(Keyword::Delay, templar)?.to_f64();
        let delay = Duration::try_from_secs_f64(seconds.unwrap_or(DEFAULT_DELAY))
            .unwrap_or(Duration::from_secs(1));

        Ok(Retries { count, delay })
    }
}

pub enum Judgement {
    Done(Outcome),
    Retry(Outcome),
}

impl TaskExecutor<'_> {
    /// `attempt` counts from 1.
    pub(super) fn judge(
        &self,
        call: &Call,
        mut outcome: Outcome,
        attempt: i64,
    ) -> Result<Judgement> {
        note_what_the_action_says(&mut outcome);
        if outcome.is_final {
            return Ok(Judgement::Done(outcome));
        }

        let retries = call.retries.count;
        outcome
            .data
            .set_default("failed", has_bad_exit_status(&outcome));
        if retries > 0 {
            outcome.data.insert("attempts", attempt);
        }
        outcome.data.set_default("changed", false);

        if !outcome.data.contains("skipped") {
            self.overrule(call, &mut outcome);
        }

        Ok(if retries == 0 || self.is_good_enough(call, &outcome)? {
            Judgement::Done(outcome)
        } else if attempt > retries {
            Judgement::Done(outcome.with("attempts", retries).with("failed", true))
        } else {
            Judgement::Retry(outcome.with("retries", retries + 1))
        })
    }

    /// Applies `changed_when`, and then `failed_when`, which sees what the first has decided.
    fn overrule(&self, call: &Call, outcome: &mut Outcome) {
        if !self.task.changed_when.is_empty() {
            match self.holds(&self.task.changed_when, call, outcome) {
                Ok(has_changed) => {
                    outcome.data.insert("changed", has_changed);
                }
                Err(error) => return fail_for_condition(outcome, "changed_when", error),
            }
        }

        if !self.task.failed_when.is_empty() {
            match self.holds(&self.task.failed_when, call, outcome) {
                Ok(has_failed) => overrule_failure(outcome, has_failed),
                Err(error) => fail_for_condition(outcome, "failed_when", error),
            }
        }
    }

    fn is_good_enough(&self, call: &Call, outcome: &Outcome) -> Result<bool> {
        if self.task.until.is_empty() {
            Ok(!outcome.has_failed())
        } else {
            self.holds(&self.task.until, call, outcome)
        }
    }

    /// Whether all conditions hold, given the result so far.
    fn holds(&self, conditions: &[Value], call: &Call, outcome: &Outcome) -> Result<bool> {
        let mut scope = call.scope.clone();
        self.remember(outcome, &mut scope);

        let templar = scope.templar(&self.services.engine);
        Ok(first_false(conditions, &templar)?.is_none())
    }
}

/// Any module or plugin may use these keys, which are Ansible's conventions. They are read here, so
/// that the controller need not look into a result.
fn note_what_the_action_says(outcome: &mut Outcome) {
    let data = &outcome.data;

    outcome.notes.is_skipped_on_purpose =
        data.contains("skip_reason") || data.contains("skipped_reason");
    outcome.notes.needs_reboot = data.get("reboot_required").and_then(Value::to_bool) == Some(true);
}

fn has_bad_exit_status(outcome: &Outcome) -> bool {
    let status = outcome.data.get("rc");
    status.is_some_and(|rc| *rc != Value::Int(0) && rc.as_str() != Some("0"))
}

fn overrule_failure(outcome: &mut Outcome, has_failed: bool) {
    outcome.data.insert("failed_when_result", has_failed);
    outcome.data.insert("failed", has_failed);

    if !has_failed && outcome.error.take().is_some() {
        outcome
            .data
            .insert("failed_when_suppressed_exception", NO_TRACEBACK);
    }
}

/// The condition under `keyword` could not be evaluated.
fn fail_for_condition(outcome: &mut Outcome, keyword: &str, error: Error) {
    outcome.data.insert("failed", true);
    outcome
        .data
        .insert(format!("{keyword}_result"), error.message());
    outcome.error = Some(error.context(format_args!("A '{keyword}' expression failed")));
}
