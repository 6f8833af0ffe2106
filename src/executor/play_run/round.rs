//! A round's way: it opens with the task's banner, its hosts go out to workers, their reports come
//! in, and it closes.

use std::borrow::Cow;
use std::sync::Arc;

use super::PlayRun;
use super::rounds::{Pace, Round};
use crate::action::{Properties, Reach};
use crate::config::Change;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{self, Event};
use crate::executor::messages::{Question, Report};
use crate::executor::strategy::Step;
use crate::executor::workers::Assignment;
use crate::inventory::HostId;
use crate::loader::{Loader, Resolved};
use crate::playbook::{Keyword, Kind, Task};
use crate::template::Templar;
use crate::value::{Str, Value};
use crate::{disturbance, python};

impl PlayRun<'_, '_> {
    pub(super) fn open_round(&mut self, step: Step) -> Result<()> {
        let Step { task, hosts } = step;
        let task = self.as_amended(task);

        let is_meta = task.meta().is_some();
        let needs_workers = if is_meta {
            self.run_meta(&task, &hosts)?
        } else {
            self.confirm_step(&task, hosts[0])?
        };
        if !needs_workers {
            if is_meta {
                self.judge_after_meta();
            }
            for host in hosts {
                self.strategy.release(host);
            }
            return Ok(());
        }

        self.show_spectator(Some(&task), &hosts)?;
        let templar = self.templar(&task, Some(hosts[0]))?;
        let round = self.plan_round(task.clone(), hosts, &templar)?;
        if round.task.kind != Kind::Meta {
            self.callback.on(Event::TaskStart(&round.info));
        }

        self.rounds.push(round);
        self.follow_changes_to_tasks()?;

        if let Some(round) = self.rounds.of_task(task.id).last() {
            if let Some(limit) = round.task.keywords.throttle(&templar)? {
                round.throttle(limit);
            }
            round.unamended = Some(task);
        }
        Ok(())
    }

    /// Renders what the controller needs to know of a task, with the variables of its first host.
    fn plan_round(
        &mut self,
        task: Arc<Task>,
        mut hosts: Vec<HostId>,
        templar: &Templar,
    ) -> Result<Round> {
        // If the action's name is wrong, each host's worker will say so.
        let action = task.resolve_action(templar).ok().map(Cow::into_owned);
        let reach = reach(&task, action.as_ref(), templar.engine().loader());
        let (run_once, stops_at_first_host) = runs_once(&task, templar)?;

        let is_for_one_host = stops_at_first_host || reach == Reach::Play;
        if is_for_one_host {
            hosts.truncate(1);
        }
        let config = self.manager.config();
        let mut any_errors_fatal = task.keywords.written(Keyword::AnyErrorsFatal, config);
        if config.has(Change::ActionsRenderLate) && self.strategy.is_lockstep() {
            any_errors_fatal = templar.render(&any_errors_fatal)?;
        }
        let any_errors_fatal = any_errors_fatal.is_truthy();

        if self.strategy.is_lockstep() {
            self.check_templated_action(&task, &hosts)?;
        } else {
            check_without_lockstep(&task, reach, stops_at_first_host, any_errors_fatal)?;
        }

        let pace = self.pace(&task, reach);
        let name = self.render_name(&task, templar);
        let info = self.announced.describe(&task, name, self.manager.config());

        let mut round = Round::new(task, info, hosts, pace);
        round.run_once = run_once;
        round.takes_turns = reach == Reach::Inventory;
        round.is_fatal = any_errors_fatal || is_for_one_host;
        Ok(round)
    }

    /// For keywords that Ansible's controller does not render, so that any template counts as true.
    pub(super) fn is_written_true(&self, task: &Task, keyword: Keyword) -> bool {
        let written = task.keywords.written(keyword, self.manager.config());
        written.is_truthy()
    }

    fn pace(&self, task: &Task, reach: Reach) -> Pace {
        let may_wait = !task.until.is_empty()
            || self.is_written_true(task, Keyword::Retries)
            || task.looping.as_ref().is_some_and(|it| it.pause.is_some());

        match reach {
            Reach::Play => Pace::FirstHost,
            Reach::Controller
                if self.strategy.is_lockstep() && !may_wait && !self.may_debug(task) =>
            {
                Pace::Batched
            }
            Reach::Controller | Reach::Inventory | Reach::Host => Pace::Throttled(usize::MAX),
        }
    }

    /// `linear` renders the action's name before `when` and the loop, so a fault in it ends the
    /// run.
    fn check_templated_action(&self, task: &Task, hosts: &[HostId]) -> Result<()> {
        let written = &task.action.written;
        if task.action.resolved.is_some() || !written.may_be_template() {
            return Ok(());
        }

        let may_be_undefined = self.manager.config().has(Change::ActionsRenderLate);
        for host in hosts {
            let action = match self.templar(task, Some(*host))?.render(&written.into()) {
                Err(error) if may_be_undefined && error.kind() == ErrorKind::Undefined => continue,
                action => action?,
            };
            if matches!(action, Value::Omit) {
                let error = Error::parser("The keyword 'action' cannot be `omit`.");
                return Err(error.at(written.origin()));
            }
        }
        Ok(())
    }

    /// As in Ansible, a task keeps the name that it got for the first host to reach it, even in
    /// later batches.
    fn render_name(&mut self, task: &Task, templar: &Templar) -> Option<Str> {
        let written = self.handler_names.name_of(task)?;
        if !written.may_be_template() {
            return Some(written);
        }

        let render = || match templar.render_lossy(&Value::from(&written)) {
            Value::None | Value::Omit => None,
            name => Some(name.to_text()),
        };
        self.task_names
            .entry(task.id)
            .or_insert_with(render)
            .clone()
    }

    /// Under `--step`, asks the user whether the task is to run.
    fn confirm_step(&mut self, task: &Task, host: HostId) -> Result<bool> {
        if !self.options.step {
            return Ok(true);
        }

        let kind = if task.is_handler() { "HANDLER" } else { "TASK" };
        let title = task.title(task.name.as_deref());
        let place = if self.strategy.is_lockstep() {
            String::new()
        } else {
            format!("on {} ", self.name(host))
        };
        let question = format!("Perform task: {kind}: {title} {place}(N)o/(y)es/(c)ontinue: ");

        let _waiting = disturbance::begin()?;
        let Some(answer) = self.terminal.read_line(&question, false)? else {
            return Err(Error::general(
                "--step needs an answer, but the input has ended.",
            ));
        };
        self.callback.on(Event::Banner(&question));

        let answer = answer.to_lowercase();
        self.options.step = !matches!(answer.as_str(), "c" | "continue");
        Ok(matches!(answer.as_str(), "y" | "yes" | "c" | "continue"))
    }

    /// Sends out as many waiting hosts as forks and throttles allow.
    pub(super) fn dispatch(&mut self) -> Result<()> {
        for index in 0..self.rounds.len() {
            while let Some(hosts) = self.rounds.start_hosts(index) {
                self.dispatch_hosts(index, hosts)?;
            }
        }
        self.workers.flush();
        Ok(())
    }

    fn dispatch_hosts(&mut self, index: usize, hosts: Vec<HostId>) -> Result<()> {
        let mut assignments: Vec<Assignment> = Vec::new();
        for id in hosts {
            let version = self.manager.version();
            let name = self.name(id);
            let unamended = self.rounds.at_mut(index).unamended.take();
            let round = self.rounds.at(index);
            let task = round.task_for(id).clone();
            if task.kind != Kind::Meta {
                self.callback.on(Event::HostStart {
                    host: &name,
                    task: &round.info,
                });
            }

            // A callback has changed variables, and a worker must miss none of that.
            if version != self.manager.version() {
                for earlier in &mut assignments {
                    earlier.scope = self.scope(&task, Some(&earlier.name))?;
                }
            }

            let scope = self.scope(unamended.as_ref().unwrap_or(&task), Some(&name))?;
            let assignment = Assignment { id, name, scope };
            self.postponed.extend(self.callback.steering()?);
            if self.postponed.is_empty() {
                assignments.push(assignment);
                continue;
            }

            // The hosts before this one go out with the task as it was.
            self.send_out(index, std::mem::take(&mut assignments))?;
            self.follow_changes_to_tasks()?;
            self.send_out(index, vec![assignment])?;
            self.follow_postponed()?;
        }
        self.send_out(index, assignments)
    }

    fn send_out(&mut self, index: usize, hosts: Vec<Assignment>) -> Result<()> {
        let Some(first) = hosts.first() else {
            return Ok(());
        };
        let task = self.rounds.at(index).task_for(first.id);
        let starts_python = self.python_ahead.starts_with(task, self.manager.config());
        self.workers.dispatch(task, None, starts_python, hosts)
    }

    pub(super) fn take_report(&mut self, sender: HostId, report: Report) -> Result<()> {
        let Some((position, mut round)) = self.rounds.take(sender, &report) else {
            return Ok(());
        };

        round.hold_back(sender, report);
        while let Some((host, reports)) = round.next_in_turn(sender) {
            for report in reports {
                self.apply_report(&mut round, host, report)?;
            }
        }

        if let Some((slot, number, request)) = round.request_in_turn() {
            let answer = self.answer(Question::Action(request));
            self.workers.answer(slot, number, answer);
        }

        if round.is_finished() {
            return self.close_round(round);
        }
        self.rounds.put_back(position, round);
        Ok(())
    }

    fn close_round(&mut self, mut round: Round) -> Result<()> {
        self.manager.commit()?;
        self.open_includes(&mut round)?;
        if self.strategy.is_lockstep() {
            self.judge_failures(&round);
        }

        for host in round.hosts {
            if !self.hosts.is_unreachable(host) {
                self.strategy.release(host);
            }
        }
        Ok(())
    }
}

/// Whether `run_once` is true, and whether it stops at the first host. Ansible does that for any
/// text, even the `false` of `-e once=false`, and then does not share the result.
fn runs_once(task: &Task, templar: &Templar) -> Result<(bool, bool)> {
    if task.kind == Kind::Meta {
        return Ok((false, false));
    }

    let is_true = task.keywords.flag(Keyword::RunOnce, templar)?;
    let written = task
        .keywords
        .written(Keyword::RunOnce, templar.engine().config());
    match templar.render(&written)? {
        // It used to be a text.
        Value::Omit if !templar.engine().config().has(Change::NativeValues) => Ok((is_true, true)),
        Value::Omit => {
            Err(Error::general("The keyword 'run_once' cannot be `omit`.").at(written.origin()))
        }
        Value::Str(text) => Ok((is_true, !text.is_empty())),
        _ => Ok((is_true, is_true)),
    }
}

fn reach(task: &Task, action: Option<&Resolved>, loader: &Loader) -> Reach {
    if task.is_include() {
        return Reach::Controller;
    }
    let Some(action) = action else {
        return Reach::Host;
    };

    // If the action's plugin is broken, each host's worker will say so.
    if python::action_traits(action, loader).is_ok_and(|traits| traits.runs_once) {
        Reach::Play
    } else {
        Properties::of(action).reach
    }
}

/// Objects to what needs all hosts to be at one task.
fn check_without_lockstep(
    task: &Task,
    reach: Reach,
    run_once: bool,
    any_errors_fatal: bool,
) -> Result<()> {
    if reach == Reach::Play {
        let message = format!(
            "The '{}' module bypasses the host loop, which is currently not supported in the free \
             strategy and would instead execute for every host in the inventory list.",
            task.action.written
        );
        return Err(Error::general(message).at(task.origin.as_ref()));
    }

    if run_once {
        event::warn(
            "Using run_once with the free strategy is not currently supported. This task will \
             still be executed for every host in the inventory list.",
        );
    }
    if any_errors_fatal {
        event::warn(
            "Using any_errors_fatal with the free strategy is not supported, as tasks are \
             executed independently on each host",
        );
    }
    Ok(())
}
