//! A round: one task on the hosts that a strategy has picked for it, from its banner until all have
//! finished.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::PlayRun;
use crate::action::{Properties, Reach};
use crate::error::{Error, Result};
use crate::event::{self, Event, TaskInfo};
use crate::executor::messages::Report;
use crate::executor::strategy::Step;
use crate::executor::workers::Assignment;
use crate::inventory::HostId;
use crate::loader::{Loader, Resolved};
use crate::playbook::{IncludeRequest, Keyword, Kind, Task};
use crate::python;
use crate::template::Templar;
use crate::value::{Str, Value};

pub struct Round {
    pub task: Arc<Task>,
    pub info: TaskInfo,
    hosts: Vec<HostId>,
    /// Not yet sent to a worker.
    waiting: VecDeque<HostId>,
    unfinished: usize,
    pace: Pace,
    /// The first host's result stands for the whole batch.
    pub run_once: bool,
    /// One host's failure is every host's.
    pub is_fatal: bool,
    pub failed: Vec<HostId>,
    pub unreachable: Vec<HostId>,
    pub includes: HashMap<HostId, Vec<IncludeRequest>>,
    /// The task as the debugger has changed it for a host.
    pub edited: HashMap<HostId, Arc<Task>>,
    /// What hosts have reported before their turn.
    early: HashMap<HostId, Vec<Report>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    /// As many hosts as there are forks, and no more than this.
    Throttled(usize),
    /// Each worker gets all its hosts at once. Their results are shown in the order of the hosts.
    Batched,
    /// The action is for the play as a whole.
    FirstHost,
}

impl PlayRun<'_, '_> {
    pub(super) fn open_round(&mut self, step: Step) -> Result<()> {
        let Step { task, hosts } = step;
        let is_meta = task.meta().is_some();
        let is_wanted = if is_meta {
            self.run_meta(&task, &hosts)?
        } else {
            self.confirm_step(&task, hosts[0])?
        };
        if !is_wanted {
            if is_meta {
                self.judge_after_meta();
            }
            hosts
                .into_iter()
                .for_each(|host| self.strategy.release(host));
            return Ok(());
        }
        let templar = self.templar(&task, Some(hosts[0]))?;
        let mut round = self.plan_round(task, hosts, &templar)?;
        if round.task.kind != Kind::Meta {
            self.queue.callback.on(Event::TaskStart(&round.info));
        }
        round.throttle(&templar)?;
        self.last_round += 1;
        self.rounds.insert(self.last_round, round);
        Ok(())
    }

    /// Renders what the controller needs to know of a task, with the variables of its first host.
    fn plan_round(
        &mut self,
        task: Arc<Task>,
        mut hosts: Vec<HostId>,
        templar: &Templar,
    ) -> Result<Round> {
        // If the name is wrong, each host's worker will say so.
        let action = task.resolve_action(templar).ok().map(Cow::into_owned);
        let (reach, is_lockstep) = (
            reach(&task, action.as_ref(), templar.engine().loader()),
            self.strategy.is_lockstep(),
        );
        let (run_once, is_for_one_host) = runs_once(&task, templar)?;
        // Ansible does not render these two here, so any template counts as true.
        let is_set = |keyword| {
            task.keywords
                .written(keyword, self.queue.manager.config())
                .is_truthy()
        };
        let is_fatal = (is_set(Keyword::AnyErrorsFatal) || is_for_one_host || reach == Reach::Play)
            && !is_set(Keyword::IgnoreErrors);
        if !is_lockstep {
            check_without_lockstep(
                &task,
                reach,
                is_for_one_host,
                is_set(Keyword::AnyErrorsFatal),
            )?;
        }
        let may_wait = !task.until.is_empty()
            || is_set(Keyword::Retries)
            || task.looping.as_ref().is_some_and(|it| it.pause.is_some());
        let pace = match reach {
            Reach::Play => Pace::FirstHost,
            Reach::Inventory => Pace::Throttled(1),
            Reach::Controller if is_lockstep && !may_wait && !self.may_debug(&task) => {
                Pace::Batched
            }
            _ => Pace::Throttled(usize::MAX),
        };
        if is_for_one_host || pace == Pace::FirstHost {
            hosts.truncate(1);
        }
        if is_lockstep {
            self.check_templated_action(&task, &hosts)?;
        }
        let name = self.render_name(&task, templar);
        Ok(Round {
            info: self
                .queue
                .announced
                .describe(&task, name, self.queue.manager.config()),
            task,
            waiting: hosts.iter().copied().collect(),
            unfinished: hosts.len(),
            hosts,
            pace,
            run_once,
            is_fatal,
            failed: Vec::new(),
            unreachable: Vec::new(),
            includes: HashMap::new(),
            edited: HashMap::new(),
            early: HashMap::new(),
        })
    }

    /// `linear` renders the action's name before `when` and the loop, so a fault in it ends the
    /// run.
    fn check_templated_action(&self, task: &Task, hosts: &[HostId]) -> Result<()> {
        let written = &task.action.written;
        for host in hosts
            .iter()
            .filter(|_| task.action.resolved.is_none() && written.may_be_template())
        {
            if matches!(
                self.templar(task, Some(*host))?.render(&written.into())?,
                Value::Omit
            ) {
                return Err(
                    Error::parser("The keyword 'action' cannot be `omit`.").at(written.origin())
                );
            }
        }
        Ok(())
    }

    /// As in Ansible, a task keeps the name that it got for the first host to reach it, even in
    /// later batches.
    fn render_name(&mut self, task: &Task, templar: &Templar) -> Option<Str> {
        let written = self.handler_names.name_of(task)?;
        let render = || {
            let name = templar.render_lossy(&Value::from(&written));
            (!matches!(name, Value::None | Value::Omit)).then(|| name.to_text())
        };
        if !written.may_be_template() {
            return Some(written);
        }
        self.queue
            .task_names
            .entry(task.id)
            .or_insert_with(render)
            .clone()
    }

    /// `--step`
    fn confirm_step(&mut self, task: &Task, host: HostId) -> Result<bool> {
        if !self.queue.options.step {
            return Ok(true);
        }
        let kind = if task.is_handler() { "HANDLER" } else { "TASK" };
        let place = if self.strategy.is_lockstep() {
            String::new()
        } else {
            format!("on {} ", self.name(host))
        };
        let question = format!(
            "Perform task: {kind}: {} {place}(N)o/(y)es/(c)ontinue: ",
            task.title(task.name.as_deref())
        );
        let answer = self.queue.terminal.read_line(&question, false)?;
        let answer = answer
            .ok_or_else(|| Error::general("--step needs an answer, but the input has ended."))?
            .to_lowercase();
        self.queue.callback.on(Event::Banner(&question));
        self.queue.options.step = !matches!(answer.as_str(), "c" | "continue");
        Ok(matches!(answer.as_str(), "y" | "yes" | "c" | "continue"))
    }

    /// Sends out as many waiting hosts as forks and throttles allow.
    pub(super) fn dispatch(&mut self) -> Result<()> {
        for index in 0..self.rounds.len() {
            while let Some(count) = self.startable(index) {
                let (number, round) = self
                    .rounds
                    .get_index_mut(index)
                    .expect("the index is in range");
                let (number, hosts): (_, Vec<_>) =
                    (*number, round.waiting.drain(..count).collect());
                let task = round.edited.get(&hosts[0]).unwrap_or(&round.task).clone();
                let mut assignments = Vec::new();
                for id in hosts {
                    let name = self.name(id);
                    if task.kind != Kind::Meta {
                        self.queue.callback.on(Event::HostStart {
                            host: &name,
                            task: &self.rounds[index].info,
                        });
                    }
                    self.running.insert(id, number);
                    assignments.push(Assignment {
                        scope: self.scope(&task, Some(&name))?,
                        id,
                        name,
                    });
                }
                self.queue.workers.dispatch(&task, assignments)?;
            }
        }
        Ok(())
    }

    /// How many of a round's hosts go out in the next message.
    fn startable(&self, index: usize) -> Option<usize> {
        let round = Some(&self.rounds[index]).filter(|round| !round.waiting.is_empty())?;
        let Pace::Throttled(limit) = round.pace else {
            return Some(round.waiting.len());
        };
        let at_same_task = || {
            self.running
                .values()
                .filter(|other| self.rounds[*other].task.id == round.task.id)
                .count()
        };
        (self.running.len() < self.queue.forks
            && (limit >= self.queue.forks || at_same_task() < limit))
            .then_some(1)
    }

    pub(super) fn take_report(&mut self, host: HostId, report: Report) -> Result<()> {
        let Some(number) = self.running.get(&host).copied() else {
            return Ok(());
        };
        if matches!(report, Report::Done(_)) {
            self.running.remove(&host);
        }
        let Some((index, _, mut round)) = self.rounds.shift_remove_full(&number) else {
            return Ok(());
        };
        round.early.entry(host).or_default().push(report);
        while let Some((host, reports)) = round.next_in_turn(host) {
            for report in reports {
                let has_finished = self.apply_report(&mut round, host, report)?;
                round.unfinished -= usize::from(has_finished);
            }
        }
        if round.unfinished == 0 {
            return self.close_round(round);
        }
        self.rounds.shift_insert(index, number, round);
        Ok(())
    }

    fn close_round(&mut self, mut round: Round) -> Result<()> {
        self.queue.manager.commit()?;
        let hosts = std::mem::take(&mut round.hosts);
        self.open_includes(&mut round, &hosts)?;
        if self.strategy.is_lockstep() {
            self.judge_failures(&round);
        }
        hosts
            .into_iter()
            .filter(|host| !self.queue.unreachable.contains(host))
            .for_each(|host| self.strategy.release(host));
        Ok(())
    }
}

impl Round {
    fn throttle(&mut self, templar: &Templar) -> Result<()> {
        match (self.task.keywords.throttle(templar)?, self.pace) {
            (Some(limit), Pace::Batched) => self.pace = Pace::Throttled(limit),
            (Some(limit), Pace::Throttled(own)) => self.pace = Pace::Throttled(limit.min(own)),
            _ => {}
        }
        Ok(())
    }

    pub fn redo(&mut self, host: HostId, task: Task) {
        self.edited.insert(host, Arc::new(task));
        self.waiting.push_front(host);
    }

    /// The reports that may be shown now. `sender` is the host that has just reported.
    fn next_in_turn(&mut self, sender: HostId) -> Option<(HostId, Vec<Report>)> {
        let turn = if self.pace == Pace::Batched {
            *self.hosts.get(self.hosts.len() - self.unfinished)?
        } else {
            sender
        };
        self.early.remove_entry(&turn)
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
        Value::Omit => {
            Err(Error::general("The keyword 'run_once' cannot be `omit`.").at(written.origin()))
        }
        Value::Str(text) => Ok((is_true, !text.is_empty())),
        _ => Ok((is_true, is_true)),
    }
}

fn reach(task: &Task, action: Option<&Resolved>, loader: &Loader) -> Reach {
    match action {
        _ if task.is_include() => Reach::Controller,
        // If the plugin is broken, each host's worker will say so.
        Some(action)
            if python::action_traits(action, loader).is_ok_and(|traits| traits.runs_once) =>
        {
            Reach::Play
        }
        Some(action) => Properties::of(action).reach,
        None => Reach::Host,
    }
}

fn check_without_lockstep(
    task: &Task,
    reach: Reach,
    run_once: bool,
    any_errors_fatal: bool,
) -> Result<()> {
    if reach == Reach::Play {
        let action = &task.action.written;
        let message = format!(
            "The '{action}' module bypasses the host loop, which is currently not supported in the free strategy and would instead execute for every host in the inventory list."
        );
        return Err(Error::general(message).at(task.origin.as_ref()));
    }
    if run_once {
        event::warn(
            "Using run_once with the free strategy is not currently supported. This task will still be executed for every host in the inventory list.",
        );
    }
    if any_errors_fatal {
        event::warn(
            "Using any_errors_fatal with the free strategy is not supported, as tasks are executed independently on each host",
        );
    }
    Ok(())
}
