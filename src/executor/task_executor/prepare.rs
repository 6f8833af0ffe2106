//! The first stage: decides whether a task runs, and renders all that its action needs. Lookups
//! may run, but no host is touched.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use super::item::Draft;
use super::judge::Retries;
use super::{CENSORED_LABEL, TaskExecutor, first_false};
use crate::action::{ConnectionVariables, Outcome, Phase, Properties, TaskSettings};
use crate::config::{Change, Setting};
use crate::connection::HostSettings;
use crate::dict;
use crate::error::{Error, Result};
use crate::event::ActionName;
use crate::loader::Resolved;
use crate::playbook::{IncludeRequest, Keyword, Kind};
use crate::template::Templar;
use crate::value::{Dict, Value};
use crate::vars::Scope;

const MAX_TIMEOUT: i64 = 100_000_000;

/// The keywords that an include rendered even before 2.19.
const OF_CONNECTION: [Keyword; 8] = [
    Keyword::Become,
    Keyword::BecomeMethod,
    Keyword::BecomeUser,
    Keyword::CheckMode,
    Keyword::Connection,
    Keyword::Diff,
    Keyword::NoLog,
    Keyword::RemoteUser,
];

pub enum Prepared<'a> {
    /// An action is ready to be sent.
    Call(Box<Call<'a>>),
    /// `meta: reset_connection`, which is the one `meta` task that a worker runs.
    ResetConnection(Box<TaskSettings>),
    /// There is nothing to send: the task is skipped or refused, or is an include.
    Done(Box<Outcome>),
}

/// An action, and what has been rendered for it.
pub struct Call<'a> {
    pub action: Cow<'a, Resolved>,
    pub args: Dict,
    pub environment: Vec<(String, String)>,
    pub check_mode: bool,
    pub timeout: Option<Duration>,
    pub async_seconds: Option<u64>,
    pub retries: Retries,
    pub settings: TaskSettings,
    /// The variables that the action sees, with those of its connection.
    pub scope: Scope,
    pub templar: Templar,
    /// Sees the variables as they were before the connection's were settled.
    pub keyword_templar: Templar,
}

impl<'a> TaskExecutor<'a> {
    /// A loop whose items are undefined fails with `loop_error`, but only if the task is not
    /// skipped. `draft` gets what the result will need, even if a later step fails.
    pub(super) fn prepare(
        &self,
        scope: &Scope,
        loop_vars: &Dict,
        loop_error: Option<Error>,
        draft: &mut Draft,
    ) -> Result<Prepared<'a>> {
        let task = self.task;
        let engine = &self.services.engine;

        let (settings, deferred) = match self.connection_settings(scope, &mut draft.options) {
            Err(error) if self.may_skip_past(&error) => {
                // An include runs on no host, so only its tasks need the delegate.
                let error = Some(error).filter(|_| !task.is_include());
                (self.own_settings(scope), loop_error.or(error))
            }
            settings => (settings?, loop_error),
        };
        if task.kind == Kind::Meta {
            return Ok(Prepared::ResetConnection(settings.into()));
        }
        let templar = with_connection(scope, &settings, Phase::Preparing)
            .templar(engine)
            .for_action(&task.action.written);

        match (first_false(&task.keywords.when, &templar), deferred) {
            (Ok(Some(condition)), _) => return Ok(Prepared::Done(skipped(condition).into())),
            (_, Some(error)) => return Err(error),
            (Err(error), None) => return Err(self.blame_condition("A 'when'", error)),
            (Ok(None), None) => {}
        }

        // The order is Ansible's, and decides which of several faults is reported.
        task.check_block_name(&templar)?;
        let renders_keywords = !task.is_include() || self.has(Change::IncludesRenderKeywords);
        if renders_keywords {
            task.keywords.check(&templar)?;
        } else if draft.options.delegate.is_none() {
            for keyword in OF_CONNECTION {
                task.keywords.given(keyword, &templar)?;
            }
        }
        let action = task.resolve_action(&templar)?;
        let mut environment = Vec::new();
        if renders_keywords {
            environment = self.environment(&templar, &action)?;
            draft.options.ignore_errors = task.keywords.flag(Keyword::IgnoreErrors, &templar)?;
        }
        let args = self.arguments(&templar, &action)?;

        if task.is_include() {
            return Ok(Prepared::Done(self.include(args, loop_vars, draft).into()));
        }
        draft.args = Some(args.clone());
        if !self.has_checked_connection.get() {
            settings.check_connection()?;
            self.has_checked_connection.set(true);
        }
        if self.has(Change::CallbacksSeeConnection) {
            let name = settings.get(Setting::Transport).ok().flatten();
            draft.options.connection = name.map(|name| name.to_text());
        }
        if self.has(Change::TasksMayKeepTerminal) {
            require_isolation(&settings)?;
        }
        draft.options.action = self.name_of_templated_action(&action, &templar);

        let properties = Properties::of(&action);
        let is_held_back = self.services.is_check && properties.reboots;
        let async_seconds = self.async_seconds(&templar)?;
        let check_mode = task.keywords.flag(Keyword::CheckMode, &templar)? || is_held_back;
        let timeout = self.timeout(&templar)?;

        if async_seconds.is_some() && !properties.supports_async {
            let message = format!(
                "This action ({}) does not support async.",
                task.action.written
            );
            return Ok(Prepared::Done(Outcome::refused(message).into()));
        }

        let scope = with_connection(scope, &settings, Phase::Running);
        let action_templar = scope.templar(engine);
        Ok(Prepared::Call(Box::new(Call {
            action,
            args,
            environment,
            check_mode,
            timeout,
            async_seconds,
            retries: Retries::render(task, &action_templar)?,
            settings,
            scope,
            templar: action_templar,
            keyword_templar: templar,
        })))
    }

    /// The controller opens the file or the role. All that happens here is to ask for it.
    fn include(&self, mut args: Dict, loop_vars: &Dict, draft: &mut Draft) -> Outcome {
        // In a loop, Ansible takes `apply` from the statement as it is written.
        let mut asked = args.clone();
        if self.task.kind == Kind::IncludeTasks
            && self.task.looping.is_some()
            && let Some(written) = self.task.action.args.get("apply")
        {
            asked.insert("apply", written);
        }

        let request = IncludeRequest {
            args: asked.into(),
            loop_vars: loop_vars.clone().into(),
            label: draft.options.no_log.then(|| CENSORED_LABEL.into()),
        };
        let name = request.name();
        if name.is_empty() {
            return Outcome::failed("No include file was specified to the include");
        }
        draft.includes.push(request);

        if self.has(Change::UnifiedResults) {
            return Outcome::default();
        }
        if self.task.kind == Kind::IncludeRole {
            return dict! { "include_args" => args }.into();
        }
        args.retain(|key, _| key.as_str() == Some("apply"));
        dict! { "include" => name, "include_args" => args }.into()
    }

    fn name_of_templated_action(
        &self,
        resolved: &Resolved,
        templar: &Templar,
    ) -> Option<Box<ActionName>> {
        if self.task.action.resolved.is_some() {
            return None;
        }

        let written = &self.task.action.written;
        Some(Box::new(ActionName {
            rendered: templar.render_lossy(&written.into()).to_text(),
            resolved: resolved.name.clone(),
        }))
    }

    fn async_seconds(&self, templar: &Templar) -> Result<Option<u64>> {
        let seconds = self.task.keywords.get(Keyword::Async, templar)?.as_int();
        Ok(seconds
            .filter(|seconds| *seconds > 0)
            .map(i64::unsigned_abs))
    }

    fn timeout(&self, templar: &Templar) -> Result<Option<Duration>> {
        let seconds = self.task.keywords.get(Keyword::Timeout, templar)?.as_int();

        match seconds.unwrap_or(0) {
            0 => Ok(None),
            seconds @ 1..=MAX_TIMEOUT => Ok(Some(Duration::from_secs(seconds.unsigned_abs()))),
            seconds => Err(Error::general(format!(
                "Timeout {seconds} is invalid, it must be between 0 and {MAX_TIMEOUT}."
            ))),
        }
    }
}

/// The result of a task whose `when` does not hold.
fn skipped(condition: &Value) -> Outcome {
    let condition = condition.map_text(&|text| text.untrusted());

    let mut outcome = Outcome::from(dict! {
        "changed" => false,
        "skipped" => true,
        "skip_reason" => "Conditional result was False",
        "false_condition" => &condition,
    });
    outcome.notes.false_condition = Some(condition.to_text());
    outcome
}

/// Adds `ansible_user` and the other variables of the connection, where the host lacks them.
fn with_connection(scope: &Scope, settings: &TaskSettings, phase: Phase) -> Scope {
    let mut scope = scope.clone();
    scope.fallback = Some(Arc::new(ConnectionVariables {
        settings: settings.clone(),
        phase,
    }));
    scope
}

fn require_isolation(settings: &TaskSettings) -> Result<()> {
    match settings.get(Setting::WorkerSessionIsolation)? {
        Some(Value::Bool(false)) => Err(Error::general(
            "tine does not support `worker_session_isolation = false`: no task has the terminal.",
        )),
        _ => Ok(()),
    }
}
