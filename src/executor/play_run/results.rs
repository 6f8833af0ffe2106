//! What a host's result does to the run: the recap, the host's place, its variables and its
//! handlers.

use super::{PlayRun, Round};
use crate::action::Effect;
use crate::config::Setting;
use crate::dict;
use crate::error::{Error, Result};
use crate::event::{self, Event, Stage, Status, TaskResult};
use crate::executor::messages::{Finished, Report};
use crate::inventory::HostId;
use crate::playbook::{Kind, Task};
use crate::value::{Dict, Str, Value};
use crate::vars::Change;

impl PlayRun<'_, '_> {
    /// Says whether the host has finished the task.
    pub(super) fn apply_report(
        &mut self,
        round: &mut Round,
        host: HostId,
        report: Report,
    ) -> Result<bool> {
        let (stage, result) = match &report {
            Report::Progress(stage, result) => (*stage, result),
            Report::Trace(trace) => {
                self.queue.callback.on(Event::Traced {
                    host: &self.name(host),
                    task: &round.info,
                    trace,
                });
                return Ok(false);
            }
            // `reset_connection` is the one `meta` task that a worker runs, and it shows nothing.
            Report::Done(_) if round.task.kind == Kind::Meta => return Ok(true),
            Report::Done(finished) => (Stage::Final, &finished.result),
        };
        let show = |run: &mut Self, round: &Round| {
            run.queue.callback.on(Event::Result {
                stage,
                host: &run.queue.manager.host_name(host),
                task: &round.info.as_run(result),
                result,
            });
        };
        let Report::Done(finished) = &report else {
            show(self, round);
            return Ok(false);
        };
        if !self.needs_debugger(&round.task, host, result)? {
            self.conclude(round, host, finished)?;
            show(self, round);
            return Ok(true);
        }
        show(self, round);
        match self.debug(round, host, result)? {
            Some(task) => round.redo(host, task),
            None => return self.conclude(round, host, finished).map(|()| true),
        }
        Ok(false)
    }

    fn conclude(&mut self, round: &mut Round, host: HostId, finished: &Finished) -> Result<()> {
        let Finished {
            result,
            effects,
            includes,
            ..
        } = finished;
        let (name, status) = (self.name(host), result.status());
        let would_rescue = self.iterator.would_rescue(host);
        self.count(&name, &round.task, result, would_rescue);
        match status {
            Status::Failed => round.failed.push(host),
            Status::Unreachable => round.unreachable.push(host),
            Status::Skipped | Status::Ok => {}
        }
        match status {
            Status::Failed if !result.ignore_errors => {
                self.fail_task(round, host, finished, would_rescue)?
            }
            Status::Unreachable if !result.ignore_unreachable => {
                self.queue.unreachable.insert(host);
                self.roster.remove(host);
            }
            Status::Ok => effects
                .iter()
                .cloned()
                .try_for_each(|effect| self.apply(effect, round, host, result.is_changed()))?,
            _ => {}
        }
        if !includes.is_empty() {
            round.includes.insert(host, includes.clone());
        }
        if let Some(register) = &round.task.register {
            self.set_variables(
                round,
                host,
                Change::SetFacts(dict! { register => registered(result) }),
            );
        }
        if let Some(role) = round
            .task
            .role()
            .filter(|_| matches!(status, Status::Ok | Status::Failed))
        {
            self.iterator.begin_role(host, role.identity);
        }
        Ok(())
    }

    fn count(&mut self, host: &Str, task: &Task, result: &TaskResult, would_rescue: bool) {
        let changed = u64::from(result.is_changed());
        // An include counts once for each file or role, when that has been opened.
        if task.is_include() && result.status() == Status::Ok {
            return;
        }
        let counts = self.queue.stats.of(host);
        match result.status() {
            Status::Ok => (counts.ok, counts.changed) = (counts.ok + 1, counts.changed + changed),
            Status::Skipped => counts.skipped += 1,
            Status::Failed if result.ignore_errors => {
                (counts.ok, counts.ignored, counts.changed) =
                    (counts.ok + 1, counts.ignored + 1, counts.changed + changed);
            }
            Status::Failed if would_rescue => counts.rescued += 1,
            Status::Failed => counts.failed += 1,
            Status::Unreachable if result.ignore_unreachable => {
                (counts.ok, counts.ignored) = (counts.ok + 1, counts.ignored + 1)
            }
            Status::Unreachable => counts.unreachable += 1,
        }
    }

    fn fail_task(
        &mut self,
        round: &Round,
        host: HostId,
        finished: &Finished,
        would_rescue: bool,
    ) -> Result<()> {
        self.hosts_of_result(round, host)
            .into_iter()
            .for_each(|host| self.fail_host(host));
        if self.iterator.has_failed(host) {
            self.roster.mark_failed(host);
        }
        if would_rescue {
            self.roster.restore(host);
            let variables = dict! {
                "ansible_failed_task" => self.failed_task(round, host, finished)?,
                "ansible_failed_result" => finished.result.data.clone(),
            };
            self.queue
                .manager
                .stage(&self.name(host), Change::SetFacts(variables));
        }
        Ok(())
    }

    fn failed_task(&self, round: &Round, host: HostId, finished: &Finished) -> Result<Dict> {
        let Finished {
            result,
            failed_args,
            ..
        } = finished;
        let mut task = round
            .task
            .as_variable(&round.info.name, &self.templar(&round.task, Some(host))?);
        let as_run = [
            (
                "action",
                result
                    .action
                    .as_ref()
                    .map(|action| Value::from(&action.rendered)),
            ),
            ("args", failed_args.clone().map(Value::from)),
            (
                "delegate_to",
                result
                    .delegate
                    .as_ref()
                    .map(|delegate| Value::from(&delegate.name)),
            ),
        ];
        for (name, value) in as_run {
            if let Some(value) = value {
                task.insert(name, value.map_text(&Str::untrusted));
            }
        }
        Ok(task)
    }

    /// The hosts that a result stands for.
    fn hosts_of_result(&self, round: &Round, host: HostId) -> Vec<HostId> {
        if round.run_once {
            self.reachable()
        } else {
            vec![host]
        }
    }

    fn set_variables(&self, round: &Round, host: HostId, change: Change) {
        for host in self.hosts_of_result(round, host) {
            self.queue.manager.stage(&self.name(host), change.clone());
        }
    }

    fn apply(
        &mut self,
        effect: Effect,
        round: &Round,
        host: HostId,
        has_changed: bool,
    ) -> Result<()> {
        match effect {
            Effect::Variables {
                change,
                delegate: Some(delegate),
            } => self.queue.manager.stage(&delegate, change),
            Effect::Variables {
                change,
                delegate: None,
            } => self.set_variables(round, host, change),
            Effect::Notify(names) if has_changed => names
                .into_iter()
                .try_for_each(|name| self.notify(host, name))?,
            Effect::Notify(_) => {}
            Effect::Stats {
                data,
                per_host: false,
                aggregate,
            } => self.queue.stats.set_custom(None, &data, aggregate),
            Effect::Stats {
                data,
                per_host: true,
                aggregate,
            } => {
                for host in self.hosts_of_result(round, host) {
                    self.queue.stats.set_custom(
                        Some(self.queue.manager.host_name(host)),
                        &data,
                        aggregate,
                    );
                }
            }
        }
        Ok(())
    }

    fn notify(&mut self, host: HostId, notification: Str) -> Result<()> {
        if self.iterator.notifications(host).contains(&notification) {
            return Ok(());
        }
        if self.find_handlers(&notification).is_empty() {
            let message = format!(
                "The requested handler '{notification}' was not found in either the main handlers list nor in the listening handlers list"
            );
            if self
                .queue
                .manager
                .config()
                .flag(Setting::ErrorOnMissingHandler)
            {
                let names = self
                    .iterator
                    .handlers
                    .iter()
                    .filter_map(|handler| handler.name.as_ref());
                return Err(Error::general(message)
                    .at(notification.origin())
                    .suggesting(&notification, names));
            }
            event::warn(message);
        } else if self.iterator.is_in_handlers(host) {
            self.notify_handlers(host, &notification);
        } else {
            event::verbose(
                2,
                format_args!("Notification for handler {notification} has been saved."),
            );
            self.iterator.notifications(host).push(notification);
        }
        Ok(())
    }

    pub(super) fn notify_handlers(&mut self, host: HostId, notification: &str) {
        for index in self.find_handlers(notification) {
            if self.iterator.notify(host, index) {
                let handler = &self.iterator.handlers[index];
                let title = handler.title(self.handler_names.name_of(handler).as_deref());
                self.queue.callback.on(Event::Notified {
                    handler: &title,
                    host: &self.queue.manager.host_name(host),
                });
            }
        }
    }

    pub(super) fn find_handlers(&mut self, notification: &str) -> Vec<usize> {
        let mut names = std::mem::take(&mut self.handler_names);
        let render = |handler: &Task, name: &Str| {
            Ok(self.templar(handler, None)?.render(&name.into())?.to_text())
        };
        let found = names.find(notification, &self.contents.handlers, render);
        self.handler_names = names;
        found
    }
}

fn registered(result: &TaskResult) -> Dict {
    let mut data = result.data.clone();
    data.remove("invocation");
    data
}
