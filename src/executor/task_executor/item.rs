//! One run of a task: the whole of it, or one item of its loop.

use std::sync::Arc;
use std::time::Duration;

use super::{CENSORED_LABEL, NO_TRACEBACK, TaskExecutor, failure, warnings};
use crate::action::{
    ConnectionVariables, Context, Effect, Outcome, Phase, Properties, TaskSettings,
};
use crate::config::Setting;
use crate::connection::Connection;
use crate::dict;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{self, ActionName, Delegate, TaskResult};
use crate::executor::messages::{Finished, Question};
use crate::loader::Resolved;
use crate::playbook::{IncludeRequest, Keyword, Kind};
use crate::template::Templar;
use crate::value::{Dict, Value};
use crate::vars::Scope;

const MAX_TIMEOUT: i64 = 100_000_000;

/// How a run's results are shown and counted, whatever they are.
#[derive(Default)]
pub struct Presentation {
    no_log: bool,
    diff: bool,
    ignore_errors: bool,
    ignore_unreachable: bool,
    delegate: Option<Delegate>,
    action: Option<Box<ActionName>>,
}

impl Presentation {
    pub fn of(&self, outcome: &Outcome) -> TaskResult {
        TaskResult {
            data: outcome.data.clone(),
            error: outcome.error.clone(),
            detail: outcome.detail,
            notes: outcome.notes,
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

/// An action, and what has been rendered for it.
struct Call<'a> {
    resolved: &'a Resolved,
    args: Dict,
    environment: Vec<(String, String)>,
}

impl TaskExecutor<'_> {
    /// Leaves in `scope` what the run has registered and set, for the next item. A loop whose items
    /// are undefined fails with `loop_error`, but only if the task is not skipped.
    pub(super) fn run_item(
        &mut self,
        scope: &mut Scope,
        loop_vars: &Dict,
        loop_error: Option<Error>,
    ) -> Finished {
        let mut presentation = self.presentation(scope);
        let (mut includes, mut rendered_args) = (Vec::new(), None);
        let (outcome, notices) = event::holding_warnings(|| {
            let settings = self.locate(scope, &mut presentation)?;
            let templar =
                with_connection(scope, &settings, Phase::Preparing).templar(&self.services.engine);
            if self.task.kind == Kind::Meta {
                // The one that comes here is `reset_connection`, which heeds no condition.
                if let Connection::Native(target) = Connection::resolve(&settings.host, &settings)?
                {
                    self.services.connections.reset(&target);
                }
                return Ok(Outcome::default());
            }
            if let Some(skipped) = self
                .check_conditions(&templar)
                .map_err(|error| loop_error.clone().unwrap_or(error))?
            {
                return Ok(skipped);
            }
            loop_error.map_or(Ok(()), Err)?;
            self.task.keywords.check(&templar)?;
            let resolved = self.task.resolve_action(&templar)?;
            let environment = self.environment(&templar, &resolved)?;
            presentation.ignore_errors =
                self.task.keywords.flag(Keyword::IgnoreErrors, &templar)?;
            let args = self.arguments(&templar, &resolved)?;
            if self.task.is_include() {
                return Ok(self.include(args, loop_vars, presentation.no_log, &mut includes));
            }
            rendered_args = Some(args.clone());
            presentation.action = self.name_of_templated_action(&resolved, &templar);
            let scope = with_connection(scope, &settings, Phase::Running);
            self.perform(
                Call {
                    resolved: &resolved,
                    args,
                    environment,
                },
                scope,
                &templar,
                &settings,
                &presentation,
            )
        });
        if let (Err(_), Some(delegate)) = (&outcome, &mut presentation.delegate) {
            // Ansible shows a delegate's address only beside a result of the action's own.
            delegate.address = None;
        }
        let mut outcome = outcome.unwrap_or_else(|error| self.give_up(error, scope));
        self.explain_failure(&mut outcome);
        warnings::report(&mut outcome.data, notices, presentation.no_log);
        self.remember(&outcome, scope);
        let failed_args = rendered_args.filter(|_| outcome.has_failed());
        Finished {
            result: presentation.of(&outcome),
            effects: outcome.effects,
            includes,
            failed_args,
        }
    }

    fn name_of_templated_action(
        &self,
        resolved: &Resolved,
        templar: &Templar,
    ) -> Option<Box<ActionName>> {
        let written =
            Some(&self.task.action.written).filter(|_| self.task.action.resolved.is_none())?;
        let rendered = templar.render_lossy(&written.into()).to_text();
        Some(Box::new(ActionName {
            rendered,
            resolved: resolved.name.clone(),
        }))
    }

    pub(super) fn presentation(&self, scope: &Scope) -> Presentation {
        let templar = scope.templar(&self.services.engine);
        let flag = |keyword| self.task.keywords.flag(keyword, &templar);
        let no_log = flag(Keyword::NoLog).inspect_err(|error| {
            event::warn_at(
                "Invalid no_log value for task, output will be masked.",
                error.origin(),
            );
        });
        Presentation {
            no_log: no_log.unwrap_or(true),
            diff: flag(Keyword::Diff).unwrap_or(false),
            // Until all keywords have been rendered, Ansible takes any template here for true.
            ignore_errors: self
                .task
                .keywords
                .written(Keyword::IgnoreErrors, templar.engine().config())
                .is_truthy(),
            ignore_unreachable: flag(Keyword::IgnoreUnreachable).unwrap_or(false),
            ..Presentation::default()
        }
    }

    /// Finds the host that the task runs on, whose variables give the connection's settings.
    fn locate(&self, scope: &mut Scope, presentation: &mut Presentation) -> Result<TaskSettings> {
        let engine = &self.services.engine;
        let templar = scope.templar(engine);
        let mut settings = TaskSettings {
            host: self.host.clone(),
            is_delegated: false,
            variables: templar.clone(),
            keywords: self.task.keywords.clone(),
            keyword_templar: templar.clone(),
            playbook_dir: engine.loader().basedir(),
        };
        let written = self
            .task
            .keywords
            .written(Keyword::DelegateTo, engine.config());
        if !written.is_truthy() {
            return Ok(settings);
        }
        let name = templar.render(&written);
        if !matches!(name, Ok(Value::Omit)) {
            // This is what a failure to find the delegate shows.
            presentation.delegate = Some(Delegate {
                name: written.to_text(),
                address: None,
                login: Default::default(),
            });
        }
        settings.host = match name? {
            Value::Omit => return Ok(settings),
            name if name.is_truthy() => name.to_text().untrusted(),
            _ => {
                return Err(Error::general(format!(
                    "Empty hostname produced from delegate_to: \"{written}\""
                ))
                .at(written.origin()));
            }
        };
        let question = Question::DelegateLayers {
            host: self.host.clone(),
            delegate: settings.host.clone(),
        };
        let mut delegated = scope.for_host(
            &settings.host,
            &self.services.uplink.ask_for_layers(question)?,
        )?;
        delegated.overlay.insert("inventory_hostname", self.host);
        let address = delegated
            .templar(engine)
            .variable("ansible_host")
            .ok()
            .flatten()
            .map(|address| address.to_text());
        if ["ansible_host", "ansible_ssh_host"]
            .iter()
            .all(|name| delegated.stored(name).is_none())
        {
            delegated.overlay.insert("ansible_host", &settings.host);
        }
        (settings.is_delegated, settings.variables) = (true, delegated.templar(engine));
        let login = ["ansible_user", "ansible_port"]
            .map(|name| settings.variables.variable(name).ok().flatten().into());
        presentation.delegate = Some(Delegate {
            name: settings.host.clone(),
            address,
            login: login.into(),
        });
        Ok(settings)
    }

    /// The result of a skipped task, if a condition does not hold.
    fn check_conditions(&self, templar: &Templar) -> Result<Option<Outcome>> {
        let skipped = |condition: &Value| {
            let condition = condition.map_text(&|text| text.untrusted());
            dict! { "changed" => false, "skipped" => true, "skip_reason" => "Conditional result was False", "false_condition" => condition }
        };
        Ok(first_false(&self.task.keywords.when, templar)?
            .map(|condition| skipped(condition).into()))
    }

    /// The controller opens the file or the role. All that happens here is to ask for it.
    fn include(
        &self,
        mut args: Dict,
        loop_vars: &Dict,
        no_log: bool,
        includes: &mut Vec<IncludeRequest>,
    ) -> Outcome {
        let label = no_log.then(|| CENSORED_LABEL.into());
        let request = IncludeRequest {
            args: args.clone().into(),
            loop_vars: loop_vars.clone().into(),
            label,
        };
        let name = request.name();
        if name.is_empty() {
            return Outcome::failed("No include file was specified to the include");
        }
        includes.push(request);
        match self.task.kind {
            Kind::IncludeRole => dict! { "include_args" => args }.into(),
            _ => {
                args.retain(|key, _| key.as_str() == Some("apply"));
                dict! { "include" => name, "include_args" => args }.into()
            }
        }
    }

    fn perform(
        &mut self,
        Call {
            resolved,
            args,
            environment,
        }: Call,
        scope: Scope,
        templar: &Templar,
        settings: &TaskSettings,
        presentation: &Presentation,
    ) -> Result<Outcome> {
        let (task, services) = (self.task, self.services);
        let properties = Properties::of(resolved);
        let async_seconds = task
            .keywords
            .get(Keyword::Async, templar)?
            .as_int()
            .filter(|seconds| *seconds > 0);
        let is_held_back = services.never_reboots && properties.reboots;
        let context = Context {
            task,
            action: resolved,
            args,
            host: self.host,
            scope: &scope,
            templar: &scope.templar(&services.engine),
            check_mode: task.keywords.flag(Keyword::CheckMode, templar)? || is_held_back,
            never_reboots: services.never_reboots,
            diff: presentation.diff,
            no_log: presentation.no_log,
            timeout: self.timeout(templar)?,
            async_seconds: async_seconds.map(i64::unsigned_abs),
            environment,
            settings,
            connections: &services.connections,
            connection: Default::default(),
            is_logged: Default::default(),
            controller: &*services.uplink,
        };
        if context.async_seconds.is_some() && !properties.supports_async {
            return Ok(Outcome::refused(format!(
                "This action ({}) does not support async.",
                task.action.written
            )));
        }
        let mut outcome = self.attempt_until_done(&context, presentation)?;
        self.address_effects(&mut outcome, templar, presentation)?;
        Ok(outcome)
    }

    fn timeout(&self, templar: &Templar) -> Result<Option<Duration>> {
        match self
            .task
            .keywords
            .get(Keyword::Timeout, templar)?
            .as_int()
            .unwrap_or(0)
        {
            0 => Ok(None),
            seconds @ 1..=MAX_TIMEOUT => Ok(Some(Duration::from_secs(seconds.unsigned_abs()))),
            seconds => Err(Error::general(format!(
                "Timeout {seconds} is invalid, it must be between 0 and {MAX_TIMEOUT}."
            ))),
        }
    }

    /// Says whose facts they are, and which handlers a change would notify.
    fn address_effects(
        &self,
        outcome: &mut Outcome,
        templar: &Templar,
        presentation: &Presentation,
    ) -> Result<()> {
        if self.task.keywords.flag(Keyword::DelegateFacts, templar)? {
            for effect in &mut outcome.effects {
                if let Effect::Variables { delegate, .. } = effect {
                    *delegate = presentation
                        .delegate
                        .as_ref()
                        .map(|delegate| delegate.name.clone());
                }
            }
        }
        if let Value::List(handlers) = self.task.keywords.get(Keyword::Notify, templar)? {
            outcome.effects.push(Effect::Notify(
                handlers.iter().map(Value::to_text).collect(),
            ));
        }
        Ok(())
    }

    pub(super) fn give_up(&self, error: Error, scope: &Scope) -> Outcome {
        let has_timed_out = error.kind() == ErrorKind::TimedOut;
        let TaskResult {
            mut data, error, ..
        } = failure(self.task, error);
        if has_timed_out {
            let period = self
                .task
                .keywords
                .get(Keyword::Timeout, &scope.templar(&self.services.engine));
            let frame = "Configure `DISPLAY_TRACEBACK` to see a traceback on timeout errors.";
            let period = period.unwrap_or_else(|_| {
                self.services
                    .engine
                    .config()
                    .get(Setting::TaskTimeout)
                    .clone()
            });
            data.insert("timedout", dict! { "frame" => frame, "period" => period });
        }
        Outcome {
            data,
            error,
            is_final: true,
            ..Outcome::default()
        }
    }

    /// Every failure gets an error that points at the task, and a `msg`.
    fn explain_failure(&self, outcome: &mut Outcome) {
        if !outcome.has_failed() {
            outcome.error = outcome
                .error
                .take()
                .filter(|_| outcome.data.flag("unreachable"));
        } else if !outcome.data.contains("exception") {
            let message = outcome
                .data
                .get("msg")
                .map_or("Unknown error.".into(), Value::to_string);
            let error = outcome
                .error
                .take()
                .unwrap_or_else(|| Error::general(message).context("Action failed"));
            let error = error
                .context("Task failed")
                .at_as_worded(self.task.origin.as_ref());
            outcome.data.insert("exception", NO_TRACEBACK);
            outcome.data.set_default("changed", false);
            outcome.data.set_default("msg", error.message());
            outcome.error = Some(error);
        }
    }

    /// Lets the rest of the task see what this run has registered and set.
    pub(super) fn remember(&self, outcome: &Outcome, scope: &mut Scope) {
        let mut overlay = std::mem::take(&mut scope.overlay);
        for effect in &outcome.effects {
            if let Effect::Variables { change, .. } = effect {
                change.apply_to_overlay(
                    &mut overlay,
                    scope.layers(),
                    self.services.engine.config(),
                );
            }
        }
        if let Some(name) = &self.task.register {
            overlay.insert(name, outcome.data.clone());
        }
        scope.overlay = overlay;
    }
}

fn with_connection(scope: &Scope, settings: &TaskSettings, phase: Phase) -> Scope {
    let mut scope = scope.clone();
    scope.fallback = Some(Arc::new(ConnectionVariables {
        settings: settings.clone(),
        phase,
    }));
    scope
}

/// The first of the conditions that does not hold.
pub fn first_false<'a>(conditions: &'a [Value], templar: &Templar) -> Result<Option<&'a Value>> {
    for condition in conditions {
        if !templar.condition(condition)? {
            return Ok(Some(condition));
        }
    }
    Ok(None)
}
