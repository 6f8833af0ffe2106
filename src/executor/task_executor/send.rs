//! The second stage, and the only one that touches a host: runs a prepared action once. Under
//! `async` with `poll`, it also waits for the job.

use std::time::Duration;

use super::TaskExecutor;
use super::item::ResultOptions;
use super::prepare::Call;
use crate::action::{self, Context, Outcome, TaskSettings};
use crate::config::{Change, Setting};
use crate::connection::Connection;
use crate::error::{ErrorKind, Result};
use crate::event::Stage;
use crate::playbook::Keyword;
use crate::value::Value;

impl<'a> TaskExecutor<'a> {
    /// What the action works with. It keeps the connection from one attempt to the next.
    pub(super) fn context<'c>(&self, call: &'c Call, options: &ResultOptions) -> Context<'c>
    where
        'a: 'c,
    {
        Context {
            task: self.task,
            action: &call.action,
            args: call.args.clone(),
            host: self.host,
            scope: &call.scope,
            templar: &call.templar,
            check_mode: call.check_mode,
            never_reboots: self.services.never_reboots,
            diff: options.diff,
            no_log: options.no_log,
            timeout: call.timeout,
            async_seconds: call.async_seconds,
            environment: call.environment.clone(),
            settings: &call.settings,
            connections: &self.services.connections,
            connection: Default::default(),
            is_logged: Default::default(),
            controller: &*self.services.uplink,
        }
    }

    pub(super) fn send(&mut self, context: &Context, options: &ResultOptions) -> Result<Outcome> {
        let mut outcome = action::run(context)?;
        if !outcome.is_final && context.async_seconds.is_some() {
            outcome = self.await_job(outcome, context, options)?;
        }

        if outcome.data.contains("invocation") {
            let is_wanted = context.setting(Setting::InjectInvocation)?.is_truthy();
            outcome.notes.registers_invocation = is_wanted;
            if !is_wanted && self.has(Change::UnifiedResults) {
                outcome.data.remove("invocation");
            }
        }
        Ok(outcome)
    }

    pub(super) fn reset_connection(&self, settings: &TaskSettings) -> Result<Outcome> {
        if let Connection::Native(target) = Connection::resolve(&settings.host, settings)? {
            self.services.connections.reset(&target);
        }
        Ok(Outcome::default())
    }

    fn await_job(
        &mut self,
        started: Outcome,
        context: &Context,
        options: &ResultOptions,
    ) -> Result<Outcome> {
        let poll = self.task.keywords.get(Keyword::Poll, context.templar)?;
        let interval = poll.as_int().unwrap_or(0);
        let is_over =
            started.has_failed() || started.data.flag("skipped") || started.data.flag("finished");
        if interval <= 0 || is_over {
            return Ok(started);
        }

        let mut outcome = match started.data.get("ansible_job_id") {
            Some(job) => self.poll(job, interval.unsigned_abs(), context, options)?,
            None => Outcome::failed("No job id was returned by the async task"),
        };
        (self.progress)(Stage::AsyncEnd, options.result(&outcome));

        // `changed_when`, `failed_when` and `until` have their say about any job that was started.
        outcome.is_final = false;
        Ok(outcome)
    }

    fn poll(
        &mut self,
        job: &Value,
        interval: u64,
        context: &Context,
        options: &ResultOptions,
    ) -> Result<Outcome> {
        let limit = context.async_seconds.unwrap_or_default();

        let mut last = Ok(Outcome::default());
        for _ in 0..limit.div_ceil(interval) {
            std::thread::sleep(Duration::from_secs(interval));

            last = context.ask_about_job(job, "status");
            match &last {
                Ok(status) if status.data.flag("finished") => {
                    return context.ask_about_job(job, "cleanup").and(last);
                }
                Ok(status) if status.has_failed() || status.data.flag("skipped") => break,
                Ok(status) => (self.progress)(Stage::AsyncPoll, options.result(status)),
                // The job may be what restarts the host's network.
                Err(error) if error.kind() == ErrorKind::Unreachable => {}
                Err(_) => break,
            }
        }

        let message = format!("async task did not complete within the requested time - {limit}s");
        let mut last = last?.data;
        last.remove("ansible_parsed");
        Ok(Outcome::failed(message).with("async_result", last))
    }
}
