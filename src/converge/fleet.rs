//! The hosts of a run: waiting for them, locking them, and which of them `serial` lets go down
//! together.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use indexmap::IndexMap;

use super::{Journal, Status, Stop};
use crate::config::Installation;
use crate::connection::{Claim, Holder};
use crate::error::{Error, ErrorKind};
use crate::event;
use crate::executor::{
    HostAccess, Maintenance, MaintenanceResult, PreparedPlay, TaskQueueManager, prepare_play,
};
use crate::inventory::HostId;
use crate::playbook::Playbook;
use crate::vars::VariableManager;

pub struct Fleet<'a> {
    journal: &'a Journal,
    manager: Arc<VariableManager>,
    playbook: &'a Playbook,
    pub holder: Holder,
    pub members: IndexMap<HostId, Member>,
    /// The number of the play that has started last, if any has.
    pub current_play: Option<usize>,
}

#[derive(Default)]
pub struct Member {
    /// The number of the last play that is known to have it.
    pub last_play: usize,
    /// How it was last reached and locked.
    pub access: Option<HostAccess>,
    /// That was on another machine. A play with a local connection says nothing about the host
    /// itself.
    is_remote: bool,
    /// How it was last tried, if it did not answer.
    missed: Option<HostAccess>,
    /// Its batch in each play that has several, by their numbers.
    batches: HashMap<usize, usize>,
}

impl<'a> Fleet<'a> {
    pub fn new(
        journal: &'a Journal,
        manager: &Arc<VariableManager>,
        playbook: &'a Playbook,
    ) -> Fleet<'a> {
        let command = format!(
            "tine {} {}",
            journal.order.operation.name(),
            journal.order.playbook
        );
        let holder = Holder::new(&journal.events.run, &command);

        Fleet {
            journal,
            manager: manager.clone(),
            playbook,
            holder,
            members: IndexMap::new(),
            current_play: None,
        }
    }

    pub fn name(&self, host: HostId) -> String {
        self.manager.host_name(host).to_string()
    }

    pub fn names(&self, hosts: impl IntoIterator<Item = HostId>) -> Vec<String> {
        hosts.into_iter().map(|host| self.name(host)).collect()
    }

    /// Locks every host that the playbook is known to have, before any task. One that does not
    /// answer is left to its play, since an earlier task may yet create it.
    pub fn survey(&mut self, queue: &mut TaskQueueManager) -> Result<(), Stop> {
        let plays = self.foresee_hosts();
        if self.members.is_empty() && plays.len() == self.playbook.plays.len() {
            return Err(Stop::invalid(vec![Error::general(
                "No host matches any play.",
            )]));
        }

        let names = self.names(self.members.keys().copied());
        self.journal.begin_phase("lock", &names);
        self.lock_all(queue, &plays)?;

        if let Some(limit) = self.journal.order.wait {
            self.journal.begin_phase("wait", &names);
            self.wait(queue, &plays, limit)?;
            self.lock_all(queue, &plays)?;
        }
        Ok(())
    }

    /// For each play whose hosts can be told by now.
    fn foresee_hosts(&mut self) -> Vec<Vec<HostAccess>> {
        let mut plays = Vec::new();
        for (number, play) in self.playbook.plays.iter().enumerate() {
            // A pattern that matches nothing yet may match when its play starts, which is the time
            // to warn.
            let (found, _warnings) = event::holding_warnings(|| {
                let play = prepare_play(play, &self.manager, None)?;
                let hosts = self
                    .manager
                    .with_inventory(|inventory| inventory.select(&play.options.hosts))?;
                Ok::<_, Error>(play.access_to(hosts))
            });

            for access in found.iter().flatten() {
                self.enlist(access.host, number);
            }
            plays.extend(found);
        }
        plays
    }

    pub fn enlist(&mut self, host: HostId, play: usize) {
        self.journal.state().report.host(&self.name(host));
        let member = self.members.entry(host).or_default();
        member.last_play = member.last_play.max(play);
    }

    fn lock_all(
        &mut self,
        queue: &mut TaskQueueManager,
        plays: &[Vec<HostAccess>],
    ) -> Result<(), Stop> {
        let mut silent = HashSet::new();
        for accesses in plays {
            let is_open = |access: &&HostAccess| {
                !self.members[&access.host].is_remote && !silent.contains(&access.host)
            };
            let accesses: Vec<_> = accesses.iter().filter(is_open).cloned().collect();
            silent.extend(self.lock(queue, &accesses)?);
        }
        Ok(())
    }

    fn wait(
        &self,
        queue: &mut TaskQueueManager,
        plays: &[Vec<HostAccess>],
        limit: Duration,
    ) -> Result<(), Stop> {
        let work = Maintenance::AwaitBoot {
            since: SystemTime::now(),
            limit,
        };
        let mut awaited = HashSet::new();

        for accesses in plays {
            let accesses: Vec<_> = accesses
                .iter()
                .filter(|access| !awaited.contains(&access.host))
                .cloned()
                .collect();
            let results = queue.maintain(&work, &accesses)?;
            let remote = accesses
                .iter()
                .zip(results)
                .filter(|(_, result)| !matches!(result, Ok(MaintenanceResult::Local)));
            awaited.extend(remote.map(|(access, _)| access.host));
        }
        Ok(())
    }

    /// A play may have hosts that were not known before, or reach known ones in a new way.
    pub fn before_play(
        &mut self,
        queue: &mut TaskQueueManager,
        play: &PreparedPlay,
        batches: &[Vec<HostId>],
    ) -> Result<(), Stop> {
        let number = self
            .playbook
            .plays
            .iter()
            .position(|it| std::ptr::eq(it, play.play))
            .unwrap_or_default();
        let is_first = self.current_play.replace(number).is_none();

        let was_surveyed = |host: &HostId| is_first && self.members.contains_key(host);
        let hosts = batches
            .concat()
            .into_iter()
            .filter(|host| !queue.is_lost(*host) && !was_surveyed(host));
        let accesses = play.access_to(hosts.collect());

        for (batch, hosts) in batches.iter().enumerate() {
            for host in hosts {
                self.enlist(*host, number);
                if batches.len() > 1 {
                    self.members[host].batches.entry(number).or_insert(batch);
                }
            }
        }
        self.lock(queue, &accesses).map(drop)
    }

    /// A host may have come up during its play, as one does that the play waits for.
    pub fn lock_latecomers(&mut self, queue: &mut TaskQueueManager) -> Result<(), Stop> {
        let missed = self
            .members
            .values_mut()
            .filter_map(|member| member.missed.take());
        let accesses: Vec<_> = missed
            .filter(|access| !queue.is_lost(access.host))
            .collect();
        self.lock(queue, &accesses).map(drop)
    }

    /// Gives the hosts that did not answer.
    fn lock(
        &mut self,
        queue: &mut TaskQueueManager,
        accesses: &[HostAccess],
    ) -> Result<Vec<HostId>, Stop> {
        let results = queue.maintain(&Maintenance::Lock(self.holder.clone()), accesses)?;

        let mut silent = Vec::new();
        let mut busy = Vec::new();
        let mut runnerless = Vec::new();
        for (access, result) in accesses.iter().zip(results) {
            let name = self.name(access.host);
            match result {
                Ok(MaintenanceResult::Lock(Claim::Granted {
                    is_local,
                    no_runner,
                    has_python,
                })) => {
                    self.members[&access.host].reached(access, is_local);

                    // Before the first task, a host that can run no module makes the run invalid.
                    if let Some(error) = no_runner
                        && self.current_play.is_none()
                        && (!has_python || Installation::find().is_none())
                    {
                        runnerless.push(without_python(&name, error, has_python));
                    }
                }
                Ok(MaintenanceResult::Lock(Claim::Busy(holder))) => {
                    self.journal.state().report.host(&name).status = Status::Busy;
                    busy.push(Error::general(format!("{name} is busy: {holder}.")));
                }
                Ok(MaintenanceResult::Plugin(plugin)) => event::warn(format!(
                    "Hosts that are reached through {plugin} are not locked, waited for or rebooted."
                )),
                Err(error) if error.kind() != ErrorKind::Unreachable => {
                    event::warn(format!("{name} cannot be locked: {error}"));
                }
                _ => {
                    self.members[&access.host].missed = Some(access.clone());
                    silent.push(access.host);
                }
            }
        }

        if !busy.is_empty() {
            return Err(Stop {
                status: Status::Busy,
                errors: busy,
            });
        }
        if runnerless.is_empty() {
            Ok(silent)
        } else {
            Err(Stop::invalid(runnerless))
        }
    }

    /// Splits hosts so that no two go together that some play has in different batches.
    pub fn waves(&self, hosts: Vec<HostId>) -> Vec<Vec<HostId>> {
        let mut waves: Vec<(HashMap<usize, usize>, Vec<HostId>)> = Vec::new();
        for host in hosts {
            let own = &self.members[&host].batches;
            let agrees = |theirs: &HashMap<_, _>| {
                own.iter()
                    .all(|(play, batch)| theirs.get(play).is_none_or(|it| it == batch))
            };
            match waves.iter_mut().find(|(batches, _)| agrees(batches)) {
                Some((batches, hosts)) => {
                    batches.extend(own);
                    hosts.push(host);
                }
                None => waves.push((own.clone(), vec![host])),
            }
        }

        waves.sort_by_key(|(batches, _)| batches.iter().min().map(|(play, batch)| (*play, *batch)));
        waves.into_iter().map(|(_, hosts)| hosts).collect()
    }
}

impl Member {
    fn reached(&mut self, access: &HostAccess, is_local: bool) {
        if !is_local {
            self.missed = None;
        }
        if !(is_local && self.is_remote) {
            self.access = Some(access.clone());
            self.is_remote = !is_local;
        }
    }
}

fn without_python(host: &str, no_runner: Error, host_has_python: bool) -> Error {
    let lack = if host_has_python {
        "ansible-core is not installed here"
    } else {
        "it has no Python"
    };
    no_runner.context(format_args!("{host} can run no module, since {lack}"))
}
