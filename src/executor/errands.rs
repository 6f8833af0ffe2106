//! What is done on a host outside any task, over the connection that a play's tasks would use.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::messages::FromWorker;
use super::task_queue_manager::{PreparedPlay, TaskQueueManager};
use super::workers::{Assignment, Incoming};
use crate::connection::{Claim, Holder};
use crate::error::{Error, Result};
use crate::event::{self, Event};
use crate::inventory::HostId;
use crate::playbook::{Contents, Task};

#[derive(Clone, Serialize, Deserialize)]
pub enum Errand {
    /// The lock lasts as long as the worker.
    Lock(Holder),
    /// Waits until the host has booted.
    Await {
        since: SystemTime,
        limit: Duration,
    },
    /// Asks a locked host whether its system wants a reboot.
    Inspect(Holder),
    Reboot {
        holder: Holder,
        limit: Duration,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Finding {
    Done,
    Lock(Claim),
    /// There is nothing to wait for.
    Local,
    RebootRequired,
    /// Why the host is not to be rebooted.
    Refused(String),
    /// Nothing was done, since it takes this plugin.
    Plugin(String),
}

/// A host, with the variables and the keywords that a play reaches it by.
#[derive(Clone)]
pub struct Visit {
    pub host: HostId,
    pub contents: Arc<Contents>,
    pub task: Arc<Task>,
}

impl PreparedPlay<'_> {
    pub fn visits(&self, hosts: Vec<HostId>) -> Vec<Visit> {
        let (contents, task) = (Arc::new(self.contents.clone()), &self.play.gather_facts);
        hosts
            .into_iter()
            .map(|host| Visit {
                host,
                contents: contents.clone(),
                task: task.clone(),
            })
            .collect()
    }
}

impl TaskQueueManager<'_> {
    /// Gives a result for each visit. As many hosts are at it at once as there are forks.
    pub fn run_errand(
        &mut self,
        errand: &Errand,
        visits: &[Visit],
    ) -> Result<Vec<Result<Finding>>> {
        let (mut waiting, mut running, mut found) = (visits.iter(), Vec::new(), HashMap::new());
        loop {
            while running.len() < self.forks
                && let Some(visit) = waiting.next()
            {
                match self.start_errand(errand, visit) {
                    Ok(()) => running.push(visit.host),
                    Err(error) => drop(found.insert(visit.host, Err(error))),
                }
            }
            if running.is_empty() {
                let died = || Err(Error::general("The worker process has died."));
                return Ok(visits
                    .iter()
                    .map(|visit| found.remove(&visit.host).unwrap_or_else(died))
                    .collect());
            }
            self.callback.on(Event::Waiting);
            for incoming in self.workers.receive()? {
                match incoming {
                    Incoming::Message {
                        message: FromWorker::Found(host, finding),
                        ..
                    } => {
                        running.retain(|other| *other != host);
                        found.insert(host, finding);
                    }
                    Incoming::Message {
                        message: FromWorker::Notice(notice),
                        ..
                    } => event::notify(notice),
                    Incoming::Message {
                        message: FromWorker::Question(number, question),
                        slot,
                    } => {
                        let answer = self.answer(question);
                        self.workers.answer(slot, number, answer);
                    }
                    Incoming::Message {
                        message: FromWorker::Report(..) | FromWorker::NotStarted(_),
                        ..
                    } => {}
                    Incoming::Died { slot, cause } => {
                        let lost =
                            running.extract_if(.., |host| self.workers.slot_of(*host) == slot);
                        found.extend(lost.map(|host| (host, Err(cause.clone()))));
                    }
                }
            }
        }
    }

    fn start_errand(
        &mut self,
        errand: &Errand,
        Visit {
            host,
            contents,
            task,
        }: &Visit,
    ) -> Result<()> {
        let name = self.manager.host_name(*host);
        let scope = contents.scope(&self.manager, &[&task.layers], Some(&name))?;
        self.workers.send_out(
            task,
            Some(errand),
            vec![Assignment {
                id: *host,
                name,
                scope,
            }],
        )
    }
}
