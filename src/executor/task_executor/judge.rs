//! The third stage: decides whether an attempt has changed something, has failed, or is to be made
//! again.

use std::time::Duration;

use super::item::Reader;
use super::prepare::Call;
use super::{NO_TRACEBACK, TaskExecutor, first_false, unified};
use crate::action::Outcome;
use crate::config::Change;
use crate::error::{Error, Result};
use crate::event;
use crate::playbook::{Keyword, Task};
use crate::template::Templar;
use crate::value::Value;

const DEFAULT_RETRIES: i64 = 3;
const DEFAULT_DELAY: f64 = 5.0;

/// The keywords `retries` and `delay`.
pub struct Retries {
    /// How many attempts may follow the first.
    pub count: i64,
    pub delay: Duration,
}

impl Retries {
    pub fn render(task: &Task, templar: &Templar) -> Result<Retries> {
        let config = templar.engine().config();
        let count = match task.keywords.get(Keyword::Retries, templar)?.as_int() {
            Some(_) if task.until.is_empty() && !config.has(Change::RetriesWithoutUntil) => 0,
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
        if self.has(Change::UnifiedResults) {
            unified::convert_types(&mut outcome.data);
        } else {
            outcome.notes.looks_like_skipped_loop = has_only_skipped_results(&outcome);
        }
        note_what_the_action_says(&mut outcome);
        if outcome.is_final {
            return Ok(Judgement::Done(outcome));
        }

        let retries = call.retries.count;
        if !outcome.data.contains("failed") {
            outcome.data.insert("failed", self.fails_by_rc(&outcome));
        }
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
            let shown = attempt + i64::from(self.has(Change::RetriesCountAhead));
            Judgement::Retry(outcome.with("attempts", shown).with("retries", retries + 1))
        })
    }

    fn fails_by_rc(&self, outcome: &Outcome) -> bool {
        let status = outcome.data.get("rc");
        let is_bad = status.is_some_and(|rc| *rc != Value::Int(0) && rc.as_str() != Some("0"));
        if is_bad && self.has(Change::FailureByRcIsDeprecated) {
            let message = "Inferring a task failure from a non-zero `rc` is deprecated. The \
                           action plugin or module should return `failed=True`.";
            event::deprecated(message, "2.24", None);
        }
        is_bad
    }

    /// Applies `changed_when`, and then `failed_when`, which sees what the first has decided.
    fn overrule(&self, call: &Call, outcome: &mut Outcome) {
        if !self.task.changed_when.is_empty() {
            match self.holds(&self.task.changed_when, call, outcome) {
                Ok(has_changed) => {
                    outcome.data.insert("changed", has_changed);
                    if self.has(Change::UnifiedResults) {
                        outcome.data.insert("changed_when_result", has_changed);
                    }
                }
                Err(error) => return self.fail_for_condition(outcome, "changed_when", error),
            }
        }

        if !self.task.failed_when.is_empty() {
            match self.holds(&self.task.failed_when, call, outcome) {
                Ok(has_failed) => self.overrule_failure(outcome, has_failed),
                Err(error) => self.fail_for_condition(outcome, "failed_when", error),
            }
        }
    }

    fn overrule_failure(&self, outcome: &mut Outcome, has_failed: bool) {
        if !has_failed {
            suppress_error(outcome, "failed_when");
        } else if self.has(Change::UnifiedResults) {
            let error = Error::general("A 'failed_when' expression evaluated to 'True'.");
            replace_error(outcome, "failed_when", error);
        }

        outcome.data.insert("failed_when_result", has_failed);
        outcome.data.insert("failed", has_failed);
    }

    /// The condition under `keyword` could not be evaluated.
    fn fail_for_condition(&self, outcome: &mut Outcome, keyword: &str, error: Error) {
        outcome.data.insert("failed", true);
        outcome
            .data
            .insert(format!("{keyword}_result"), error.message());

        let error = error.context(format_args!("A '{keyword}' expression failed"));
        if self.has(Change::UnifiedResults) {
            replace_error(outcome, keyword, error);
        } else {
            outcome.error = Some(error);
        }
    }

    /// `which` is the keyword with its article.
    pub(super) fn blame_condition(&self, which: &str, error: Error) -> Error {
        match self.has(Change::UnifiedResults) {
            true => error.context(format_args!("{which} expression failed")),
            false => error,
        }
    }

    fn is_good_enough(&self, call: &Call, outcome: &Outcome) -> Result<bool> {
        if self.task.until.is_empty() {
            Ok(!outcome.has_failed())
        } else {
            self.holds(&self.task.until, call, outcome)
                .map_err(|error| self.blame_condition("An 'until'", error))
        }
    }

    /// Whether all conditions hold, given the result so far.
    fn holds(&self, conditions: &[Value], call: &Call, outcome: &Outcome) -> Result<bool> {
        let mut scope = call.scope.clone();
        self.remember(outcome, Reader::Conditions, &mut scope);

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

fn has_only_skipped_results(outcome: &Outcome) -> bool {
    let Some(Value::List(items)) = outcome.data.get("results") else {
        return false;
    };

    let is_marked = |item: &Value| item.as_dict().is_some_and(|item| item.flag("skipped"));
    !items.is_empty() && items.iter().all(is_marked)
}

fn replace_error(outcome: &mut Outcome, keyword: &str, error: Error) {
    let culprit = if outcome.error.is_some() {
        "Module"
    } else {
        "Action"
    };
    suppress_error(outcome, keyword);

    // A `msg` that was made of the action's error goes with it.
    if outcome
        .data
        .get("msg")
        .is_some_and(|it| it.to_text().starts_with("Task failed: "))
    {
        outcome.data.remove("msg");
        outcome.data.remove("exception");
    }
    outcome.error = Some(error.context(format_args!("{culprit} failed")));
}

/// The verdict of `keyword` takes the place of the action's own error.
fn suppress_error(outcome: &mut Outcome, keyword: &str) {
    if outcome.error.take().is_some() {
        let key = format!("{keyword}_suppressed_exception");
        outcome.data.insert(key, NO_TRACEBACK);
    }
}
