//! One run of a task, which is the whole of it or one item of its loop: takes it through the
//! stages, and makes its result.

use super::judge::Judgement;
use super::prepare::{Call, Prepared};
use super::send::Batched;
use super::{NO_TRACEBACK, TaskExecutor, failure, warnings};
use crate::action::{Effect, Outcome};
use crate::config::{Change, Setting};
use crate::error::{Error, ErrorKind, Result};
use crate::event::{self, ActionName, Delegate, Notes, Notice, Stage, TaskResult};
use crate::executor::messages::Finished;
use crate::playbook::{IncludeRequest, Keyword};
use crate::value::{Dict, Str, Value};
use crate::vars::{self, Scope};
use crate::{dict, disturbance};

/// How a run's results are shown and counted, whatever they are.
#[derive(Default)]
pub struct ResultOptions {
    pub no_log: bool,
    pub diff: bool,
    pub ignore_errors: bool,
    pub ignore_unreachable: bool,
    pub delegate: Option<Delegate>,
    pub action: Option<Box<ActionName>>,
    pub connection: Option<Str>,
}

impl ResultOptions {
    pub fn result(&self, outcome: &Outcome) -> TaskResult {
        TaskResult {
            data: outcome.data.clone(),
            error: outcome.error.clone(),
            detail: outcome.detail,
            notes: Notes {
                connection: self.connection.clone(),
                ..outcome.notes.clone()
            },
            no_log: self.no_log || outcome.no_log,
            diff: self.diff,
            ignore_errors: self.ignore_errors,
            ignore_unreachable: self.ignore_unreachable,
            delegate: self.delegate.clone(),
            action: self.action.clone(),
            ..TaskResult::default()
        }
    }
}

/// The parts of a run's result that are known before anything is sent.
pub struct Draft {
    pub options: ResultOptions,
    /// The action's arguments, once they are rendered.
    pub args: Option<Dict>,
    pub includes: Vec<IncludeRequest>,
}

/// A run that has been through the first stage.
pub struct PreparedItem<'a> {
    pub draft: Draft,
    pub prepared: Result<Prepared<'a>>,
    pub warnings: Vec<Notice>,
}

/// The part of a task that reads what one of its runs has set.
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    Conditions,
    LaterItems,
}

impl<'a> TaskExecutor<'a> {
    /// Leaves in `scope` what the run has registered and set, for the next item.
    pub(super) fn run_item(
        &mut self,
        scope: &mut Scope,
        loop_vars: &Dict,
        loop_error: Option<Error>,
    ) -> Finished {
        let item = self.prepare_item(scope, loop_vars, loop_error);
        self.complete_item(item, None, scope)
    }

    pub(super) fn prepare_item(
        &self,
        scope: &Scope,
        loop_vars: &Dict,
        loop_error: Option<Error>,
    ) -> PreparedItem<'a> {
        let mut draft = Draft {
            options: self.result_options(scope),
            args: None,
            includes: Vec::new(),
        };

        let (prepared, warnings) =
            event::holding_warnings(|| self.prepare(scope, loop_vars, loop_error, &mut draft));
        PreparedItem {
            draft,
            prepared,
            warnings,
        }
    }

    /// `batched` is given for an item whose call is part of a series.
    pub(super) fn complete_item(
        &mut self,
        item: PreparedItem,
        batched: Option<Batched>,
        scope: &mut Scope,
    ) -> Finished {
        let PreparedItem {
            draft,
            prepared,
            mut warnings,
        } = item;

        let (outcome, later_warnings) = event::holding_warnings(|| match prepared? {
            Prepared::Call(call) => self.attempt_until_done(&call, &draft.options, batched),
            Prepared::ResetConnection(settings) => self.reset_connection(&settings),
            Prepared::Done(outcome) => Ok(*outcome),
        });
        warnings.extend(later_warnings);

        let finished = self.finish(draft, outcome, warnings, scope);
        if std::mem::take(&mut self.lacks_result) {
            scope.unknown.extend(self.task.registered_names());
        }
        finished
    }

    fn attempt_until_done(
        &mut self,
        call: &Call,
        options: &ResultOptions,
        mut batched: Option<Batched>,
    ) -> Result<Outcome> {
        let context = self.context(call, options);

        let mut attempt = 1;
        loop {
            let mut outcome = self.send(&context, options, batched.take())?;
            self.delegate_facts(&mut outcome, call, options)?;

            match self.judge(call, outcome, attempt)? {
                Judgement::Done(outcome) => return self.with_notifications(outcome, call),
                Judgement::Retry(outcome) => {
                    (self.progress)(Stage::Retry, options.result(&outcome))
                }
            }

            disturbance::wait(call.retries.delay)?;
            attempt += 1;
        }
    }

    fn delegate_facts(
        &self,
        outcome: &mut Outcome,
        call: &Call,
        options: &ResultOptions,
    ) -> Result<()> {
        let keywords = &self.task.keywords;
        if keywords.flag(Keyword::DelegateFacts, &call.keyword_templar)? {
            for effect in &mut outcome.effects {
                if let Effect::Variables { delegate, .. } = effect {
                    *delegate = options.delegate.as_ref().map(|it| it.name.clone());
                }
            }
        }
        Ok(())
    }

    /// Adds which handlers a change would notify.
    fn with_notifications(&self, mut outcome: Outcome, call: &Call) -> Result<Outcome> {
        let keywords = &self.task.keywords;
        if let Value::List(handlers) = keywords.get(Keyword::Notify, &call.keyword_templar)? {
            let names = handlers.iter().map(Value::to_text).collect();
            outcome.effects.push(Effect::Notify(names));
        }
        Ok(outcome)
    }

    /// Makes the result, from whichever stage the run has ended in.
    fn finish(
        &self,
        mut draft: Draft,
        outcome: Result<Outcome>,
        warnings: Vec<Notice>,
        scope: &mut Scope,
    ) -> Finished {
        // Ansible shows a delegate's address only beside a result of the action's own.
        if outcome.is_err()
            && let Some(delegate) = &mut draft.options.delegate
        {
            delegate.address = None;
        }

        let mut outcome = outcome.unwrap_or_else(|error| self.give_up(error, scope));
        self.explain_failure(&mut outcome);
        warnings::report(&mut outcome.data, warnings, draft.options.no_log);
        self.remember(&outcome, Reader::LaterItems, scope);
        outcome.notes.account = self.account(draft.args.as_ref(), &outcome.effects, scope);
        outcome.notes.args = draft.args.clone();

        Finished {
            result: draft.options.result(&outcome),
            failed_args: draft.args.filter(|_| outcome.has_failed()),
            effects: outcome.effects,
            includes: draft.includes,
            ..Finished::default()
        }
    }

    pub(super) fn result_options(&self, scope: &Scope) -> ResultOptions {
        let keywords = &self.task.keywords;
        let templar = scope.templar(&self.services.engine);

        let no_log = keywords
            .flag(Keyword::NoLog, &templar)
            .unwrap_or_else(|error| {
                let warning = "Invalid no_log value for task, output will be masked.";
                event::warn_at(warning, error.origin());
                true
            });
        let diff = keywords.flag(Keyword::Diff, &templar);
        let ignore_unreachable = keywords.flag(Keyword::IgnoreUnreachable, &templar);

        // This holds until all keywords have been rendered.
        let written = keywords.written(Keyword::IgnoreErrors, templar.engine().config());
        let ignore_errors = match self.has(Change::IgnoreErrorsCoversLoop) {
            true => written.as_bool() == Some(true),
            false => written.is_truthy(),
        };

        ResultOptions {
            no_log,
            diff: diff.unwrap_or(false),
            ignore_errors,
            ignore_unreachable: ignore_unreachable.unwrap_or(false),
            ..ResultOptions::default()
        }
    }

    /// The outcome of a run that an error has cut short.
    pub(super) fn give_up(&self, error: Error, scope: &Scope) -> Outcome {
        let has_timed_out = error.kind() == ErrorKind::TimedOut;
        let mut result = failure(self.task, error);

        if has_timed_out {
            let engine = &self.services.engine;
            let period = self
                .task
                .keywords
                .get(Keyword::Timeout, &scope.templar(engine));
            let default = engine.config().get(Setting::TaskTimeout);

            let details = dict! {
                "frame" => "Configure `DISPLAY_TRACEBACK` to see a traceback on timeout errors.",
                "period" => period.unwrap_or_else(|_| default.clone()),
            };
            result.data.insert("timedout", details);
        }

        Outcome {
            data: result.data,
            error: result.error,
            is_final: true,
            ..Outcome::default()
        }
    }

    /// Every failure gets an error that points at the task, and a `msg`.
    fn explain_failure(&self, outcome: &mut Outcome) {
        if !outcome.has_failed() {
            if !outcome.data.flag("unreachable") {
                outcome.error = None;
            }
            return;
        }
        if outcome.data.contains("exception") {
            return;
        }

        let cause = outcome.error.take().unwrap_or_else(|| {
            let message = outcome.data.get("msg");
            let message = message.map_or("Unknown error.".into(), Value::to_string);
            Error::general(message).context("Action failed")
        });
        let error = cause
            .context("Task failed")
            .at_as_worded(self.task.origin.as_ref());

        if self.has(Change::FailuresHaveException) {
            let traceback = outcome.traceback.take().unwrap_or(NO_TRACEBACK.into());
            outcome.data.insert("exception", traceback);
        }
        outcome.data.set_default("changed", false);
        if self.has(Change::UnifiedResults) && !outcome.data.flag("msg") {
            outcome.data.remove("msg");
        }
        outcome.data.set_default("msg", error.message());
        outcome.error = Some(error);
    }

    /// Lets the rest of the task see what this run has registered and set.
    pub(super) fn remember(&self, outcome: &Outcome, reader: Reader, scope: &mut Scope) {
        let config = self.services.engine.config();
        let mut overlay = std::mem::take(&mut scope.overlay);

        let sees_delegated = |change: &vars::Change| {
            !self.has(Change::TasksSeeOwnFacts)
                && (reader == Reader::LaterItems || matches!(change, vars::Change::Facts(_)))
        };
        for effect in &outcome.effects {
            if let Effect::Variables { change, delegate } = effect
                && (delegate.is_none() || sees_delegated(change))
            {
                change.apply_to_overlay(&mut overlay, scope.layers(), config);
            }
        }
        self.record.results().pending = Some(outcome.data.clone());
        if let Some(name) = &self.task.register {
            overlay.insert(name, outcome.data.clone());
            scope.unknown.retain(|unknown| unknown != name);
        }

        scope.overlay = overlay;
    }
}
