//! One play for one batch of hosts: the loop that serves every strategy.

mod debugger;
mod early_end;
mod includes;
mod meta;
mod results;
mod roster;
mod round;
mod start;

use std::collections::HashMap;

use indexmap::IndexMap;

pub(super) use roster::Roster;
use round::Round;

use super::handlers::HandlerNames;
use super::messages::{Answer, FromWorker, Question, Report};
use super::play_iterator::PlayIterator;
use super::strategy::{Load, Strategy};
use super::task_executor::crashed;
use super::task_queue_manager::{Ending, PreparedPlay, TaskQueueManager};
use super::workers::Incoming;
use crate::action::Request;
use crate::error::{Error, Result};
use crate::event::{self, Event};
use crate::inventory::HostId;
use crate::playbook::{Contents, Task};
use crate::template::Templar;
use crate::value::{Dict, Str, Value};
use crate::vars::{Layers, Level, Scope};

pub struct PlayRun<'r, 'a> {
    queue: &'r mut TaskQueueManager<'a>,
    play: &'r PreparedPlay<'r>,
    /// The play's, and what includes have added.
    contents: Contents,
    iterator: PlayIterator,
    strategy: Strategy,
    roster: Roster,
    handler_names: HandlerNames,
    rounds: IndexMap<u64, Round>,
    last_round: u64,
    /// The round of each host that a worker has.
    running: HashMap<HostId, u64>,
    ending: Ending,
    is_abandoned: bool,
    /// Why a failure was made every host's.
    fatal_cause: Option<String>,
}

impl PlayRun<'_, '_> {
    pub fn run(mut self) -> Result<Ending> {
        while !self.is_abandoned {
            let load = Load {
                has_open_steps: !self.rounds.is_empty(),
                has_free_fork: self.running.len() < self.queue.forks,
            };
            let reachable = self
                .roster
                .batch()
                .iter()
                .copied()
                .filter(|host| !self.queue.unreachable.contains(host));
            match self.strategy.pick(&mut self.iterator, reachable, load) {
                Some(step) => self.open_round(step)?,
                None if self.rounds.is_empty() => break,
                None => self.receive()?,
            }
            self.dispatch()?;
        }
        if !self.strategy.is_lockstep() && self.reachable().is_empty() {
            self.queue.callback.on(Event::NoHostsRemaining);
        }
        self.queue.failed.extend(
            self.roster
                .batch()
                .iter()
                .filter(|host| self.iterator.has_failed(**host)),
        );
        self.queue.exit_code = match self.ending {
            Ending::TooManyFailures => 2,
            _ if !self.queue.unreachable.is_empty() => 4,
            _ if !self.queue.failed.is_empty() => 2,
            _ => 0,
        };
        // A host that was failed for another's sake and then rescued is lost to later plays, but
        // not yet to the exit code.
        self.queue.failed.extend(self.roster.failed());
        self.note_early_end();
        Ok(self.ending)
    }

    fn receive(&mut self) -> Result<()> {
        self.queue.callback.on(Event::Waiting);
        for incoming in self.queue.workers.receive()? {
            match incoming {
                Incoming::Message {
                    message: FromWorker::Notice(notice),
                    ..
                } => event::notify(notice),
                Incoming::Message {
                    message: FromWorker::Report(host, report),
                    ..
                } => self.take_report(host, report)?,
                Incoming::Message {
                    message: FromWorker::Question(number, question),
                    slot,
                } => {
                    let answer = self.answer(question);
                    self.queue.workers.answer(slot, number, answer);
                }
                Incoming::Message {
                    message: FromWorker::Found(..) | FromWorker::NotStarted(_),
                    ..
                } => {}
                Incoming::Died { slot, cause } => self.fail_tasks_of_worker(slot, &cause)?,
            }
        }
        Ok(())
    }

    fn answer(&mut self, question: Question) -> Result<Answer> {
        if let Question::DelegateLayers { host, delegate } = &question {
            return self
                .layers_of_delegate(host, delegate)
                .map(|layers| Answer::Layers(layers.into()));
        }
        let added = if let Question::Action(Request::AddHost { name, .. }) = &question {
            Some(name.clone())
        } else {
            None
        };
        let answer = self.queue.answer(question)?;
        // In Ansible such a host counts among `ansible_play_hosts` at once, though it takes no part
        // in the play.
        if let (Some(name), Answer::Value(Value::Bool(true))) = (added, &answer)
            && let Some(host) = self
                .queue
                .manager
                .with_inventory(|inventory| inventory.find_host(&name))
        {
            self.roster.add(host);
        }
        Ok(answer)
    }

    /// The names in `vars_files` are rendered for the delegate, whose address or login may stand in
    /// such a file.
    fn layers_of_delegate(&self, host: &Str, delegate: &Str) -> Result<Layers> {
        let id = self
            .queue
            .manager
            .with_inventory(|inventory| inventory.find_host(host));
        let Some(round) = id.and_then(|id| self.rounds.get(self.running.get(&id)?)) else {
            return Ok(Layers::default());
        };
        let mut layers = self
            .queue
            .manager
            .rooted_layers(delegate, &round.task.search_path)?
            .unwrap_or_default();
        if self
            .contents
            .vars_files
            .as_ref()
            .is_some_and(|files| files.may_differ_by_host())
        {
            let (own, theirs) = (
                self.scope(&round.task, Some(host))?,
                self.scope(&round.task, Some(delegate))?,
            );
            let [own, theirs] = [&own, &theirs].map(|scope| scope.layers().level(Level::VarsFiles));
            if own.map(Dict::identity) != theirs.map(Dict::identity) {
                *layers.level_mut(Level::VarsFiles) = theirs.cloned().unwrap_or_default();
            }
        }
        Ok(layers)
    }

    /// They may have changed the host, so they are not tried again.
    fn fail_tasks_of_worker(&mut self, slot: usize, cause: &Error) -> Result<()> {
        let mut hosts: Vec<_> = self
            .running
            .keys()
            .copied()
            .filter(|host| self.queue.workers.slot_of(*host) == slot)
            .collect();
        hosts.sort();
        for host in hosts {
            let finished = crashed(&self.rounds[&self.running[&host]].task, cause.clone());
            self.take_report(host, Report::Done(finished))?;
        }
        Ok(())
    }

    fn name(&self, host: HostId) -> Str {
        self.queue.manager.host_name(host)
    }

    fn scope(&self, task: &Task, host: Option<&Str>) -> Result<Scope> {
        let manager = &self.queue.manager;
        let rooted = host
            .map(|host| manager.rooted_layers(host, &task.search_path))
            .transpose()?
            .flatten();
        let of_batch = self.roster.layers(manager, &self.queue.unreachable);
        self.contents.scope(
            manager,
            &[of_batch, &task.layers, &rooted.unwrap_or_default()],
            host,
        )
    }

    fn templar(&self, task: &Task, host: Option<HostId>) -> Result<Templar> {
        Ok(self
            .scope(task, host.map(|host| self.name(host)).as_ref())?
            .templar(self.queue.manager.engine()))
    }

    /// The hosts of the batch that can be reached, failed ones too.
    fn reachable(&self) -> Vec<HostId> {
        self.roster
            .batch()
            .iter()
            .copied()
            .filter(|host| !self.queue.unreachable.contains(host))
            .collect()
    }

    /// Sends the host to its `rescue` or `always`, or out of the play.
    fn fail_host(&mut self, host: HostId) {
        self.iterator.fail(host);
        self.roster.remove(host);
    }
}
