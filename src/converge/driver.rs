//! A valid playbook's way through its phases: locks, a pass over all hosts, and reboots with their
//! further passes.

use std::collections::HashSet;
use std::sync::Arc;

use super::fleet::Fleet;
use super::journal::Listener;
use super::report::Host;
use super::{Journal, Operation, Status, Stop};
use crate::callback::counted;
use crate::error::Error;
use crate::event::{self, Callback};
use crate::executor::{
    Errand, Finding, PlaybookExecutor, RunOptions, Spawner, TaskQueueManager, Visit,
};
use crate::inventory::HostId;
use crate::playbook::Playbook;
use crate::vars::VariableManager;

pub(super) struct Driver<'a> {
    pub journal: &'a Journal,
    pub manager: &'a Arc<VariableManager>,
    pub executor: PlaybookExecutor<'a>,
    pub fleet: Fleet<'a>,
    playbook: &'a Playbook,
    start_at_task: Option<String>,
}

/// When this returns, the workers have ended and no host is locked any more.
pub fn converge(
    journal: &Journal,
    playbook: &Playbook,
    manager: &Arc<VariableManager>,
    (spawner, options): (Spawner, RunOptions),
    callbacks: &mut dyn Callback,
) -> Result<(), Stop> {
    callbacks
        .prepare()
        .map_err(|error| Stop::invalid(vec![error]))?;
    let (mut listener, start_at_task) = (
        Listener {
            journal,
            others: callbacks,
        },
        options.start_at_task.clone(),
    );
    let queue = TaskQueueManager::new(
        spawner,
        manager.clone(),
        options,
        &mut listener,
        &*journal.display,
    )?;
    let (executor, fleet) = (
        PlaybookExecutor::new(queue),
        Fleet::new(journal, manager, playbook),
    );
    let mut driver = Driver {
        journal,
        manager,
        executor,
        fleet,
        playbook,
        start_at_task,
    };
    driver.fleet.survey(&mut driver.executor.queue)?;
    if journal.order.operation == Operation::Check {
        let hosts = counted(driver.fleet.members.len(), "host");
        journal.display.print(&format!(
            "Checking {hosts} against {}",
            journal.order.playbook
        ));
    }
    driver.pass(None)?;
    journal
        .order
        .reboot
        .map_or(Ok(()), |limit| driver.reboot_where_required(limit))
}

impl Driver<'_> {
    /// Runs the playbook, on `only` these hosts if any are given, and gives each its status.
    pub fn pass(&mut self, only: Option<&[HostId]>) -> Result<(), Stop> {
        let chosen = only.map(|hosts| hosts.iter().copied().collect::<HashSet<_>>());
        let is_chosen = |host: HostId| chosen.as_ref().is_none_or(|chosen| chosen.contains(&host));
        let names = self.fleet.names(
            self.fleet
                .members
                .keys()
                .copied()
                .filter(|host| is_chosen(*host)),
        );
        self.journal
            .begin_phase(self.journal.order.operation.name(), &names);
        self.executor.queue.begin_pass(self.start_at_task.clone());
        let (executor, fleet) = (&mut self.executor, &mut self.fleet);
        let is_complete = self.journal.within_time_limit(|| {
            executor.run_supervised(self.playbook, chosen.as_ref(), |queue, play, batches| {
                fleet.before_play(queue, play, batches)
            })
        })?;
        if let Some(error) = self.executor.unfound_start() {
            return Err(Stop::invalid(vec![error]));
        }
        self.fleet.lock_latecomers(&mut self.executor.queue)?;
        self.enlist_delegates();
        let hosts: Vec<_> = self
            .fleet
            .members
            .keys()
            .copied()
            .filter(|host| is_chosen(*host))
            .collect();
        self.ask_for_pending_reboots(&hosts)?;
        hosts
            .into_iter()
            .for_each(|host| self.judge(host, is_complete));
        Ok(())
    }

    /// A task may find that its delegate needs a reboot, and the delegate may be in no play.
    fn enlist_delegates(&mut self) {
        let members: HashSet<_> = self
            .fleet
            .names(self.fleet.members.keys().copied())
            .into_iter()
            .collect();
        let model = self
            .fleet
            .members
            .values()
            .find_map(|member| member.visit.clone());
        let mut delegates = Vec::new();
        for (name, host) in self
            .journal
            .state()
            .report
            .hosts
            .iter_mut()
            .filter(|(name, _)| !members.contains(*name))
        {
            host.status = status_by_counts(host, self.journal.order.operation);
            delegates.extend(
                self.manager
                    .with_inventory(|inventory| inventory.find_host(name)),
            );
        }
        for host in delegates {
            self.fleet.members.entry(host).or_default().visit =
                model.clone().map(|visit| Visit { host, ..visit });
        }
    }

    fn ask_for_pending_reboots(&mut self, hosts: &[HostId]) -> Result<(), Error> {
        let reachable = hosts
            .iter()
            .filter(|host| !self.executor.queue.is_unreachable(**host));
        let visits: Vec<_> = reachable
            .filter_map(|host| self.fleet.members[host].visit.clone())
            .collect();
        let findings = self
            .executor
            .queue
            .run_errand(&Errand::Inspect(self.fleet.holder.clone()), &visits)?;
        for (name, finding) in self
            .fleet
            .names(visits.iter().map(|visit| visit.host))
            .into_iter()
            .zip(findings)
        {
            match finding {
                Ok(Finding::RebootRequired) => {
                    self.journal.state().report.host(&name).reboot_required = true
                }
                Ok(_) => {}
                // The playbook may have shut it down, or shut us out.
                Err(error) => event::warn(format!(
                    "Cannot tell whether {name} needs a reboot: {error}"
                )),
            }
        }
        Ok(())
    }

    fn judge(&self, id: HostId, is_complete: bool) {
        let (queue, name, state) = (
            &self.executor.queue,
            self.fleet.name(id),
            &mut *self.journal.state(),
        );
        let was_through =
            is_complete || Some(self.fleet.members[&id].last_play) < self.fleet.current_play;
        let mut failures = state.hosts.remove(&name).unwrap_or_default().failures;
        let standing =
            failures.split_off(failures.len().saturating_sub(queue.standing_failures(id)));
        let host = state.report.host(&name);
        host.failed -= failures.len().min(host.failed);
        host.status = match () {
            () if queue.is_unreachable(id) => Status::Unreachable,
            () if !standing.is_empty() => Status::Failed,
            // Another host's failure has ended its run.
            () if queue.is_lost(id) || !was_through => Status::Incomplete,
            () => status_by_counts(host, self.journal.order.operation),
        };
        standing
            .into_iter()
            .flatten()
            .for_each(|finding| state.report.failures.add(finding, &name));
    }
}

fn status_by_counts(host: &Host, operation: Operation) -> Status {
    match () {
        () if operation == Operation::Check && host.changed > 0 => Status::Drifted,
        () if host.reboot_required => Status::RebootRequired,
        () if host.unknown > 0 => Status::Unknown,
        () => Status::Converged,
    }
}
