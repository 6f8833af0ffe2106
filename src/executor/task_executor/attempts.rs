//! Runs an action, judges its result, and tries again until it is good enough.

use std::time::Duration;

use super::item::{Presentation, first_false};
use super::{NO_TRACEBACK, TaskExecutor};
use crate::action::{self, Context, Outcome};
use crate::error::Result;
use crate::event::Stage;
use crate::playbook::Keyword;
use crate::value::Value;

const DEFAULT_RETRIES: i64 = 3;
const DEFAULT_DELAY: f64 = 5.0;

impl TaskExecutor<'_> {
    pub(super) fn attempt_until_done(
        &mut self,
        context: &Context,
        presentation: &Presentation,
    ) -> Result<Outcome> {
        let keyword = |keyword| context.task.keywords.get(keyword, context.templar);
        let implied = if self.task.until.is_empty() {
            0
        } else {
            DEFAULT_RETRIES
        };
        let retries = keyword(Keyword::Retries)?
            .as_int()
            .unwrap_or(implied)
            .max(0);
        let delay =
            Duration::try_from_secs_f64(keyword(Keyword::Delay)?.to_f64().unwrap_or(DEFAULT_DELAY))
                .ok();
        let mut attempt = 0;
        loop {
            attempt += 1;
            let mut outcome = action::run(context)?;
            if outcome.is_final {
                return Ok(outcome);
            }
            if context.async_seconds.is_some() {
                outcome = self.await_job(outcome, context, presentation)?;
            }
            fill_in_status(&mut outcome, (retries > 0).then_some(attempt));
            self.judge(&mut outcome, context);
            if retries == 0 || self.is_good_enough(&outcome, context)? {
                return Ok(outcome);
            } else if attempt > retries {
                return Ok(outcome.with("attempts", retries).with("failed", true));
            }
            (self.progress)(
                Stage::Retry,
                presentation.of(&outcome.with("retries", retries + 1)),
            );
            std::thread::sleep(delay.unwrap_or(Duration::from_secs(1)));
        }
    }

    /// Whether all conditions hold, given the result so far.
    fn holds(&self, conditions: &[Value], outcome: &Outcome, context: &Context) -> Result<bool> {
        let mut scope = context.scope.clone();
        self.remember(outcome, &mut scope);
        Ok(first_false(conditions, &scope.templar(&self.services.engine))?.is_none())
    }

    /// `changed_when`, and then `failed_when`.
    fn judge(&self, outcome: &mut Outcome, context: &Context) {
        if outcome.data.contains("skipped") {
            return;
        }
        for (key, conditions) in [
            ("changed", &self.task.changed_when),
            ("failed", &self.task.failed_when),
        ] {
            if conditions.is_empty() {
                continue;
            }
            match self.holds(conditions, outcome, context) {
                Ok(verdict) if key == "failed" => overrule_failure(outcome, verdict),
                Ok(verdict) => drop(outcome.data.insert(key, verdict)),
                Err(error) => {
                    outcome.data.insert("failed", true);
                    outcome
                        .data
                        .insert(format!("{key}_when_result"), error.message());
                    outcome.error =
                        Some(error.context(format_args!("A '{key}_when' expression failed")));
                    return;
                }
            }
        }
    }

    fn is_good_enough(&self, outcome: &Outcome, context: &Context) -> Result<bool> {
        if self.task.until.is_empty() {
            Ok(!outcome.has_failed())
        } else {
            self.holds(&self.task.until, outcome, context)
        }
    }
}

fn fill_in_status(outcome: &mut Outcome, attempt: Option<i64>) {
    let has_bad_status = outcome
        .data
        .get("rc")
        .is_some_and(|rc| *rc != Value::Int(0) && rc.as_str() != Some("0"));
    outcome.data.set_default("failed", has_bad_status);
    if let Some(attempt) = attempt {
        outcome.data.insert("attempts", attempt);
    }
    outcome.data.set_default("changed", false);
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
