//! What a host's result does to the run: the recap, the host's fate, its variables and its
//! handlers.

use tine_utils::release;

use super::{PlayRun, Round};
use crate::action::Effect;
use crate::dict;
use crate::error::Result;
use crate::event::{Event, Stage, Status, TaskResult};
use crate::executor::messages::{Finished, Report};
use crate::inventory::HostId;
use crate::playbook::{Kind, Task};
use crate::value::{Str, Value};
use crate::vars::Change;

impl PlayRun<'_, '_> {
    pub(super) fn apply_report(
        &mut self,
        round: &mut Round,
        host: HostId,
        report: Report,
    ) -> Result<()> {
        match report {
            Report::Progress(stage, result) => self.show(round, host, stage, &result),
            Report::Trace(trace) => self.callback.on(Event::Traced {
                host: &self.manager.host_name(host),
                task: &round.info,
                trace: &trace,
            }),
            // `reset_connection` is the one `meta` task that a worker runs, and it shows nothing.
            Report::Done(_) if round.task.kind == Kind::Meta => round.finish_one_host(),
            Report::Done(mut finished) => {
                self.ask_for_pardon(round, host, &mut finished.result);
                self.apply_final_result(round, host, &finished)?
            }
        }
        Ok(())
    }

    fn ask_for_pardon(&mut self, round: &Round, host: HostId, result: &mut TaskResult) {
        if result.status() == Status::Failed && !result.ignore_errors {
            let name = self.name(host);
            let task = round.info.as_run(result);
            result.ignore_errors = self.callback.pardons(&name, &task, result);
        }
    }

    fn apply_final_result(
        &mut self,
        round: &mut Round,
        host: HostId,
        finished: &Finished,
    ) -> Result<()> {
        let result = &finished.result;
        if !self.needs_debugger(&round.task, host, result)? {
            self.conclude(round, host, finished)?;
            self.show(round, host, Stage::Final, result);
            return Ok(());
        }

        // The result has no consequences until the user has decided not to run the task again.
        self.show(round, host, Stage::Final, result);
        match self.debug(round, host, result)? {
            Some(task) => round.redo(host, task),
            None => self.conclude(round, host, finished)?,
        }
        Ok(())
    }

    fn show(&mut self, round: &Round, host: HostId, stage: Stage, result: &TaskResult) {
        self.callback.on(Event::Result {
            stage,
            host: &self.manager.host_name(host),
            task: &round.info.as_run(result),
            result,
        });
    }

    fn conclude(&mut self, round: &mut Round, host: HostId, finished: &Finished) -> Result<()> {
        let result = &finished.result;
        let status = result.status();
        let would_rescue = self.hosts.iterator.would_rescue(host);
        let config = self.manager.config();
        let counts_as_rescued = would_rescue
            && (config.has(release::Change::FailedHandlersAreRescued)
                || !self.hosts.iterator.is_in_handlers(host));
        self.count(host, &round.task, result, counts_as_rescued);
        round.heeds_errors |= !result.ignore_errors;

        match status {
            Status::Ok => {
                for effect in &finished.effects {
                    self.apply(effect.clone(), round, host, result.is_changed())?;
                }
            }
            Status::Skipped => {}
            Status::Failed => {
                round.failed_results.push(host);
                if !result.ignore_errors {
                    self.hosts.fail_task(host, round.run_once);
                    if would_rescue {
                        self.set_rescue_variables(round, host, finished)?;
                    }
                }
            }
            Status::Unreachable => {
                round.unreachable_results.push(host);
                if !result.ignore_unreachable {
                    self.hosts.mark_unreachable(host);
                }
            }
        }

        let is_given_up = status == Status::Failed
            && !self
                .manager
                .config()
                .has(release::Change::FailedLoopsInclude);
        if !finished.includes.is_empty() && !is_given_up {
            round.includes.insert(host, finished.includes.clone());
        }
        if let Some(name) = &round.task.register {
            let change = Change::SetFacts(dict! { name => result.registered() });
            self.set_variables(round, host, change);
        }
        if !finished.projections.is_empty() {
            self.set_variables(round, host, Change::SetFacts(finished.projections.clone()));
        }
        if let Some(role) = round.task.role()
            && matches!(status, Status::Ok | Status::Failed)
        {
            self.hosts.iterator.begin_role(host, role.identity);
        }

        round.finish_one_host();
        Ok(())
    }

    /// Counts the result for the recap.
    fn count(&mut self, host: HostId, task: &Task, result: &TaskResult, would_rescue: bool) {
        // An include counts once for each file or role, when that has been opened.
        if task.is_include() && result.status() == Status::Ok {
            return;
        }

        let counts = self.stats.of(&self.manager.host_name(host));
        match result.status() {
            Status::Ok => {
                counts.ok += 1;
                counts.changed += u64::from(result.is_changed());
            }
            Status::Skipped => counts.skipped += 1,
            Status::Failed if result.ignore_errors => {
                counts.ok += 1;
                counts.ignored += 1;
                counts.changed += u64::from(result.is_changed());
            }
            Status::Failed if would_rescue => counts.rescued += 1,
            Status::Failed => counts.failed += 1,
            Status::Unreachable if result.ignore_unreachable => {
                counts.ok += 1;
                counts.ignored += 1;
            }
            Status::Unreachable => counts.unreachable += 1,
        }
    }

    /// Tells a `rescue` what has failed.
    fn set_rescue_variables(&self, round: &Round, host: HostId, finished: &Finished) -> Result<()> {
        let result = &finished.result;
        let templar = self.templar(&round.task, Some(host))?;
        let mut task = round.task.as_variable(&round.info.name, &templar);

        // What the worker has rendered replaces what was written.
        let untrusted = |value: Value| value.map_text(&Str::untrusted);
        if let Some(action) = &result.action {
            task.insert("action", untrusted(Value::from(&action.rendered)));
        }
        if let Some(args) = &finished.failed_args {
            task.insert("args", untrusted(args.clone().into()));
        }
        if let Some(delegate) = &result.delegate {
            task.insert("delegate_to", untrusted(Value::from(&delegate.name)));
        }

        let variables = dict! {
            "ansible_failed_task" => task,
            "ansible_failed_result" => result.data.clone(),
        };
        self.manager
            .stage(&self.name(host), Change::SetFacts(variables));
        Ok(())
    }

    /// The hosts that a result stands for.
    fn hosts_of_result(&self, round: &Round, host: HostId) -> Vec<HostId> {
        if round.run_once {
            self.hosts.reachable()
        } else {
            vec![host]
        }
    }

    fn set_variables(&self, round: &Round, host: HostId, change: Change) {
        for host in self.hosts_of_result(round, host) {
            self.manager.stage(&self.name(host), change.clone());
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
            Effect::Variables { change, delegate } => match delegate {
                Some(delegate) => self.manager.stage(&delegate, change),
                None => self.set_variables(round, host, change),
            },
            Effect::Notify(names) if has_changed => {
                for name in names {
                    self.notify(host, name)?;
                }
            }
            Effect::Notify(_) => {}
            Effect::Stats {
                data,
                per_host,
                aggregate,
            } => {
                if per_host {
                    for host in self.hosts_of_result(round, host) {
                        let name = self.name(host);
                        self.stats.set_custom(Some(name), &data, aggregate);
                    }
                } else {
                    self.stats.set_custom(None, &data, aggregate);
                }
            }
        }
        Ok(())
    }
}
