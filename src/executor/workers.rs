//! The controller's side of the workers: which host is whose, and what each has been sent.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use ipc_channel::ipc::{IpcReceiverSet, IpcSelectionResult};

use super::Spawner;
use super::errands::Errand;
use super::messages::{Answer, Conduct, FromWorker, HostJob, HostState, Job, ToWorker, Versions};
use super::queue::{self, Assembler, Sender, broken};
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::inventory::HostId;
use crate::loader::Places;
use crate::playbook::Task;
use crate::value::{Dict, Str};
use crate::vars::{Layers, Scope, VariableManager};

/// How long workers get to close their connections at the end of a run.
const CLOSING_TIME: Duration = Duration::from_secs(2);

pub struct Workers {
    spawner: Spawner,
    manager: Arc<VariableManager>,
    conduct: Conduct,
    /// A slot is empty until it is needed, and again after its worker has died.
    slots: Vec<Option<Worker>>,
    slot_of_host: HashMap<HostId, usize>,
    queues: IpcReceiverSet,
    /// Those that are yet to be told to start Python, with their next job.
    to_start_python: HashSet<usize>,
}

struct Worker {
    sender: Sender,
    queue: u64,
    assembler: Assembler,
    outbox: Vec<ToWorker>,
    places: Arc<Places>,
    tasks: HashSet<u64>,
    /// By identity, and kept so that no other dict can come to have it.
    layers: IndexMap<usize, Dict>,
    hosts: HashSet<HostId>,
    /// What its tasks fail with if its queue closes.
    cause_of_death: Error,
}

/// A host that is to run a task, and all that it sees.
pub struct Assignment {
    pub id: HostId,
    pub name: Str,
    pub scope: Scope,
}

pub enum Incoming {
    Message { slot: usize, message: FromWorker },
    Died { slot: usize, cause: Error },
}

impl Workers {
    pub fn new(
        spawner: Spawner,
        manager: &Arc<VariableManager>,
        conduct: Conduct,
    ) -> Result<Workers> {
        let config = manager.config();
        let count = config
            .integer(Setting::Forks)
            .min(config.integer(Setting::MaxWorkers))
            .max(1);
        let (slots, queues) = (
            (0..count).map(|_| None).collect(),
            IpcReceiverSet::new().map_err(broken)?,
        );
        let (slot_of_host, to_start_python) = Default::default();
        Ok(Workers {
            spawner,
            manager: manager.clone(),
            conduct,
            slots,
            slot_of_host,
            queues,
            to_start_python,
        })
    }

    /// A host stays with one worker, which holds its connections.
    pub fn slot_of(&mut self, host: HostId) -> usize {
        let next = self.slot_of_host.len() % self.slots.len();
        *self.slot_of_host.entry(host).or_insert(next)
    }

    /// Python starts while the hosts connect and gather facts. It may be in vain, so it takes only
    /// cores that are idle.
    pub fn expect_plugins(&mut self) {
        self.to_start_python =
            (0..std::thread::available_parallelism().map_or(0, |cores| cores.get() - 1)).collect();
    }

    /// Hosts of one worker take the task one after another.
    pub fn dispatch(&mut self, task: &Task, hosts: Vec<Assignment>) -> Result<()> {
        self.send_out(task, None, hosts)
    }

    pub fn send_out(
        &mut self,
        task: &Task,
        errand: Option<&Errand>,
        hosts: Vec<Assignment>,
    ) -> Result<()> {
        let versions = Versions {
            variables: self.manager.version(),
            inventory: self.manager.inventory_version(),
        };
        let mut jobs: IndexMap<usize, Vec<Assignment>> = IndexMap::new();
        for host in hosts {
            jobs.entry(self.slot_of(host.id)).or_default().push(host);
        }
        for (slot, hosts) in jobs {
            let mut worker = self.slots[slot]
                .take()
                .map_or_else(|| self.start_worker(), Ok)?;
            worker.outbox.extend(
                self.to_start_python
                    .take(&slot)
                    .map(|_| ToWorker::StartPython),
            );
            let sent = worker.send_job(task, errand, versions, hosts, &self.manager);
            self.slots[slot] = Some(worker);
            sent?;
        }
        Ok(())
    }

    fn start_worker(&mut self) -> Result<Worker> {
        let (sender, receiver) = self.spawner.spawn()?;
        let secrets = self.manager.engine().loader().secrets().clone();
        let setup = ToWorker::Setup(
            Box::new(self.manager.config().clone()),
            secrets,
            self.conduct,
        );
        Ok(Worker {
            sender,
            queue: self.queues.add(receiver).map_err(broken)?,
            assembler: Assembler::default(),
            outbox: vec![setup],
            places: Arc::default(),
            tasks: HashSet::new(),
            layers: IndexMap::new(),
            hosts: HashSet::new(),
            cause_of_death: Error::general("The worker process that ran this task has died."),
        })
    }

    pub fn answer(&mut self, slot: usize, question: u64, answer: Result<Answer>) {
        if let Some(worker) = &mut self.slots[slot] {
            worker.send(ToWorker::Answer(question, answer));
        }
    }

    pub fn forget_play(&mut self) {
        for worker in self.slots.iter_mut().flatten() {
            worker.tasks.clear();
            worker.layers.clear();
            worker.outbox.push(ToWorker::Forget);
        }
    }

    /// Waits until some worker has said something, or has died.
    pub fn receive(&mut self) -> Result<Vec<Incoming>> {
        let mut incoming = Vec::new();
        for selected in self.queues.select().map_err(broken)? {
            let (IpcSelectionResult::MessageReceived(queue, _)
            | IpcSelectionResult::ChannelClosed(queue)) = selected;
            let has_queue =
                |slot: &Option<Worker>| slot.as_ref().is_some_and(|worker| worker.queue == queue);
            let Some(slot) = self.slots.iter().position(has_queue) else {
                continue;
            };
            match (selected, &mut self.slots[slot]) {
                (IpcSelectionResult::MessageReceived(_, chunk), Some(worker)) => {
                    let messages = worker.assembler.add(chunk.to().map_err(broken)?)?;
                    for message in messages {
                        match message {
                            FromWorker::NotStarted(cause) => worker.cause_of_death = cause,
                            message => incoming.push(Incoming::Message { slot, message }),
                        }
                    }
                }
                (_, worker) => {
                    incoming.extend(worker.take().map(|worker| Incoming::Died {
                        slot,
                        cause: worker.cause_of_death,
                    }));
                }
            }
        }
        Ok(incoming)
    }
}

/// A worker ends when its queue closes. Waiting for that leaves no process behind the run.
impl Drop for Workers {
    fn drop(&mut self) {
        let mut alive = self.slots.drain(..).flatten().count();
        while alive > 0
            && let Ok(selected) = self.queues.try_select_timeout(CLOSING_TIME)
        {
            let closed = selected
                .iter()
                .filter(|it| matches!(it, IpcSelectionResult::ChannelClosed(_)));
            alive = alive.saturating_sub(closed.count());
        }
    }
}

impl Worker {
    /// If the worker has died, the closing of its other queue will tell.
    fn send(&mut self, message: ToWorker) {
        self.outbox.push(message);
        let _noticed_later = queue::send(&self.sender, &self.outbox);
        self.outbox.clear();
    }

    fn send_job(
        &mut self,
        task: &Task,
        errand: Option<&Errand>,
        versions: Versions,
        hosts: Vec<Assignment>,
        manager: &VariableManager,
    ) -> Result<()> {
        let places = manager.engine().loader().places();
        if !Arc::ptr_eq(&places, &self.places) {
            self.outbox.push(ToWorker::Places(Places::clone(&places)));
            self.places = places;
        }
        if self.tasks.insert(task.id) {
            self.outbox.push(ToWorker::Task(Box::new(task.clone())));
        }
        let hosts = hosts
            .into_iter()
            .map(|host| self.host_job(host, manager))
            .collect::<Result<_>>()?;
        self.send(ToWorker::Job(Job {
            task: task.id,
            errand: errand.cloned(),
            versions,
            hosts,
        }));
        Ok(())
    }

    fn host_job(&mut self, host: Assignment, manager: &VariableManager) -> Result<HostJob> {
        let (mut layers, mut whole_state) = (Vec::new(), Layers::default());
        for (level, variables) in host.scope.layers().iter() {
            if level.is_host_state() {
                whole_state.set(level, variables.clone());
                continue;
            }
            let (number, earlier) = self
                .layers
                .insert_full(variables.identity(), variables.clone());
            self.outbox.extend(
                earlier
                    .is_none()
                    .then(|| ToWorker::Layer(variables.clone())),
            );
            layers.push((level, number));
        }
        let changes = manager.take_unsent(&host.name, self.hosts.insert(host.id))?;
        let state = changes.map_or_else(
            || HostState::Whole(Box::new(whole_state)),
            HostState::Changes,
        );
        Ok(HostJob {
            id: host.id,
            name: host.name,
            layers,
            state,
        })
    }
}
