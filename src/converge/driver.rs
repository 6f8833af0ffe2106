//! A valid playbook's way through its phases: locks, a pass over all hosts, and reboots with their
//! further passes.

use std::collections::HashSet;
use std::sync::Arc;

use super::accepted::{self, AcceptedDrift};
use super::fleet::Fleet;
use super::journal::State;
use super::report::Host;
use super::review::Reviewed;
use super::seal::Seal;
use super::tally::Check;
use super::validation::nothing_chosen;
use super::{Journal, Operation, Status, Stop};
use crate::callback::counted;
use crate::error::Error;
use crate::event::{self, Callback, Overheard};
use crate::executor::{
    HostAccess, Maintenance, MaintenanceResult, PlaybookExecutor, RunOptions, Spawner,
    TaskQueueManager,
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
    let invalid = |error| Stop::invalid(vec![error]);
    callbacks.prepare().map_err(invalid)?;
    let is_narrowed = options.tags.narrows() || journal.order.is_limited;
    journal.state().tally.tags = options.tags.clone();
    let reviewed = match journal.order.operation {
        Operation::Check => begin_check(journal, playbook, manager).map_err(invalid)?,
        Operation::Apply => None,
    };

    let mut callbacks = Overheard {
        listener: journal,
        callbacks,
    };
    let start_at_task = options.start_at_task.clone();
    let queue = TaskQueueManager::new(
        spawner,
        manager.clone(),
        options,
        &mut callbacks,
        &*journal.display,
    )?;
    let mut driver = Driver {
        journal,
        manager,
        executor: PlaybookExecutor::new(queue),
        fleet: Fleet::new(journal, manager, playbook),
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
    if let Some(limit) = journal.order.reboot {
        driver.reboot_where_required(limit)?;
    }
    finish(&mut journal.state(), is_narrowed, reviewed)
}

/// Gives the report whose drift is expected, if one is.
fn begin_check(
    journal: &Journal,
    playbook: &Playbook,
    manager: &VariableManager,
) -> Result<Option<Reviewed>, Error> {
    let order = &journal.order;
    let beside = Some(playbook.path.with_file_name(accepted::FILE_NAME)).filter(|it| it.exists());
    let accepted = match order.accepted.as_ref().or(beside.as_ref()) {
        Some(file) => AcceptedDrift::load(file, manager.engine().loader())?,
        None => AcceptedDrift::default(),
    };

    let reviewed = order.expected.as_deref().map(Reviewed::load).transpose()?;
    let seal = match &reviewed {
        Some(reviewed) => reviewed.seal()?,
        None if order.is_reported => Seal::new(&journal.events.run)
            .inspect_err(|error| event::warn(format!("The report has no digests: {error}")))
            .ok(),
        None => None,
    };

    let state = &mut *journal.state();
    if reviewed.is_none() {
        state.report.review_key = seal.as_ref().map(Seal::fingerprint);
    }
    state.tally.check = Some(Check::new(accepted, seal));
    Ok(reviewed)
}

/// What can be said only of a run that every host has got through.
fn finish(state: &mut State, is_narrowed: bool, reviewed: Option<Reviewed>) -> Result<(), Stop> {
    let State { report, tally, .. } = state;
    if report.hosts.values().any(|it| it.status > Status::Drifted) {
        return Ok(());
    }
    if is_narrowed && !tally.has_run_anything {
        return Err(Stop::invalid(vec![nothing_chosen()]));
    }

    if let Some(check) = &tally.check {
        report.compared = Some(check.compared.len());
        report.unused_acceptances = check.accepted.unused();
    }
    report.moved = reviewed.and_then(|it| it.compare(report));
    match report.moved {
        None => Ok(()),
        Some(_) => Err(Stop {
            status: Status::Drifted,
            errors: vec![Error::general(
                "The drift is no longer that of the expected report.",
            )],
        }),
    }
}

impl Driver<'_> {
    /// Runs the playbook, on `only` these hosts if any are given, and gives each its status.
    pub fn pass(&mut self, only: Option<&[HostId]>) -> Result<(), Stop> {
        let chosen = only.map(|hosts| hosts.iter().copied().collect::<HashSet<_>>());

        let names = self.fleet.names(self.members_among(chosen.as_ref()));
        self.journal
            .begin_phase(self.journal.order.operation.name(), &names);
        self.executor.queue.begin_pass(self.start_at_task.clone());

        let is_complete = self.journal.within_time_limit(|| {
            self.executor
                .run_supervised(self.playbook, chosen.as_ref(), |queue, play, batches| {
                    self.fleet.before_play(queue, play, batches)
                })
        })?;
        if let Some(error) = self.executor.unfound_start() {
            return Err(Stop::invalid(vec![error]));
        }

        self.fleet.lock_latecomers(&mut self.executor.queue)?;
        self.enlist_delegates();

        let hosts = self.members_among(chosen.as_ref());
        self.ask_for_pending_reboots(&hosts)?;
        for host in hosts {
            self.judge(host, is_complete);
        }
        Ok(())
    }

    fn members_among(&self, chosen: Option<&HashSet<HostId>>) -> Vec<HostId> {
        let members = self.fleet.members.keys().copied();
        members
            .filter(|host| chosen.is_none_or(|chosen| chosen.contains(host)))
            .collect()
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
            .find_map(|member| member.access.clone());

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
            self.fleet.members.entry(host).or_default().access =
                model.clone().map(|access| HostAccess { host, ..access });
        }
    }

    fn ask_for_pending_reboots(&mut self, hosts: &[HostId]) -> Result<(), Error> {
        let reachable = hosts
            .iter()
            .filter(|host| !self.executor.queue.is_unreachable(**host));
        let accesses: Vec<_> = reachable
            .filter_map(|host| self.fleet.members[host].access.clone())
            .collect();
        let results = self.executor.queue.maintain(
            &Maintenance::NeedsReboot(self.fleet.holder.clone()),
            &accesses,
        )?;

        for (name, result) in self
            .fleet
            .names(accesses.iter().map(|access| access.host))
            .into_iter()
            .zip(results)
        {
            match result {
                Ok(MaintenanceResult::RebootRequired) => {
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
        let queue = &self.executor.queue;
        let name = self.fleet.name(id);
        let state = &mut *self.journal.state();

        // The host's last failures stand. Those before them were rescued or cleared.
        let mut failures = state.tally.hosts.remove(&name).unwrap_or_default().failures;
        let overcome = failures.len().saturating_sub(queue.standing_failures(id));
        let standing = failures.split_off(overcome);
        let host = state.report.host(&name);
        host.failed -= overcome.min(host.failed);

        let was_through =
            is_complete || Some(self.fleet.members[&id].last_play) < self.fleet.current_play;
        host.status = if queue.is_unreachable(id) {
            Status::Unreachable
        } else if !standing.is_empty() {
            Status::Failed
        } else if queue.is_lost(id) || !was_through {
            // Another host's failure has ended its run.
            Status::Incomplete
        } else {
            status_by_counts(host, self.journal.order.operation)
        };

        for finding in standing.into_iter().flatten() {
            state.report.failures.add(finding, &name);
        }
    }
}

fn status_by_counts(host: &Host, operation: Operation) -> Status {
    if operation == Operation::Check && host.changed > 0 {
        Status::Drifted
    } else if host.reboot_required {
        Status::RebootRequired
    } else if host.unknown > 0 {
        Status::Unknown
    } else {
        Status::Converged
    }
}
