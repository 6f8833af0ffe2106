//! `async` with `poll`: waits for a job that runs in the background.

use std::time::Duration;

use super::TaskExecutor;
use super::item::Presentation;
use crate::action::{Context, Outcome};
use crate::error::{ErrorKind, Result};
use crate::event::Stage;
use crate::playbook::Keyword;
use crate::value::Value;

impl TaskExecutor<'_> {
    pub(super) fn await_job(
        &mut self,
        started: Outcome,
        context: &Context,
        presentation: &Presentation,
    ) -> Result<Outcome> {
        let poll = self
            .task
            .keywords
            .get(Keyword::Poll, context.templar)?
            .as_int()
            .unwrap_or(0);
        if poll <= 0
            || started.has_failed()
            || started.data.flag("skipped")
            || started.data.flag("finished")
        {
            return Ok(started);
        }
        let outcome = match started.data.get("ansible_job_id") {
            Some(job) => self.poll(job, poll.unsigned_abs(), context, presentation)?,
            None => Outcome::failed("No job id was returned by the async task"),
        };
        (self.progress)(Stage::AsyncEnd, presentation.of(&outcome));
        Ok(outcome)
    }

    fn poll(
        &mut self,
        job: &Value,
        interval: u64,
        context: &Context,
        presentation: &Presentation,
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
                Ok(status) => (self.progress)(Stage::AsyncPoll, presentation.of(status)),
                // The job may be what restarts the host's network.
                Err(error) if error.kind() == ErrorKind::Unreachable => {}
                Err(_) => break,
            }
        }
        let message = format!("async task did not complete within the requested time - {limit}s");
        Ok(Outcome::failed(message).with("async_result", last?.data))
    }
}
