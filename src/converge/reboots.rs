//! `--reboot`

use std::time::Duration;

use super::driver::Driver;
use super::{Status, Stop};
use crate::error::{Error, ErrorKind};
use crate::event::{self, Topic};
use crate::executor::{Maintenance, MaintenanceResult};
use crate::inventory::HostId;
use crate::vars::Change;

const MAX_REBOOTS: usize = 3;

impl Driver<'_> {
    /// A batch is rebooted only when the one before is back, and has been through the playbook
    /// again without a failure.
    pub fn reboot_where_required(&mut self, limit: Duration) -> Result<(), Stop> {
        let hosts = self.with_status(
            self.fleet.members.keys().copied(),
            &[Status::RebootRequired],
        );

        let mut waves = self.fleet.waves(hosts).into_iter();
        for wave in waves.by_ref() {
            let mut pending = wave.clone();
            for _ in 0..MAX_REBOOTS {
                if !pending.is_empty() {
                    pending = self.reboot_and_apply(&pending, limit)?;
                }
            }
            self.explain(pending, &format!("Gave up after {MAX_REBOOTS} reboots."));

            let bad = [
                Status::Incomplete,
                Status::Failed,
                Status::Unreachable,
                Status::Busy,
            ];
            if !self.with_status(wave, &bad).is_empty() {
                break;
            }
        }

        self.explain(
            waves.flatten().collect(),
            "It was not rebooted, since an earlier batch has failed.",
        );
        Ok(())
    }

    /// Gives the hosts that still need a reboot.
    fn reboot_and_apply(&mut self, hosts: &[HostId], limit: Duration) -> Result<Vec<HostId>, Stop> {
        self.journal
            .begin_phase("reboot", &self.fleet.names(hosts.iter().copied()));

        let (reached, others): (Vec<_>, _) = hosts
            .iter()
            .partition(|host| self.fleet.members[*host].access.is_some());
        for host in others {
            self.give_up(
                host,
                Status::RebootRefused,
                "tine has no connection of its own to it.",
            );
        }

        let accesses: Vec<_> = reached
            .iter()
            .filter_map(|host| self.fleet.members[host].access.clone())
            .collect();
        let work = Maintenance::Reboot {
            holder: self.fleet.holder.clone(),
            limit,
        };

        let mut back = Vec::new();
        for (host, result) in reached
            .into_iter()
            .zip(self.executor.queue.maintain(&work, &accesses)?)
        {
            match result {
                Ok(MaintenanceResult::Refused(reason)) => {
                    self.give_up(host, Status::RebootRefused, &reason)
                }
                Ok(MaintenanceResult::Plugin(plugin)) => {
                    self.give_up(host, Status::RebootRefused, &format!("It needs {plugin}."))
                }
                Ok(_) => back.push(host),
                Err(error) if error.kind() == ErrorKind::Unreachable => {
                    self.give_up(host, Status::Unreachable, error.message())
                }
                Err(error) => self.give_up(host, Status::Failed, error.message()),
            }
        }

        if !back.is_empty() {
            self.start_afresh(&back)?;
            self.pass(Some(&back))?;
        }
        Ok(self.with_status(back, &[Status::RebootRequired]))
    }

    /// Other hosts keep their facts and variables, which templates may read.
    fn start_afresh(&self, hosts: &[HostId]) -> Result<(), Error> {
        for name in hosts.iter().map(|host| self.manager.host_name(*host)) {
            self.manager.stage(&name, Change::ClearFacts);
            self.manager.stage(&name, Change::ClearVariables);

            let mut state = self.journal.state();
            let host = state.report.host(&name);
            host.status = Status::Incomplete;
            host.reboot_required = false;
            host.reboots += 1;
        }
        self.manager.commit()
    }

    fn with_status(
        &self,
        hosts: impl IntoIterator<Item = HostId>,
        wanted: &[Status],
    ) -> Vec<HostId> {
        let status = |host| {
            self.journal
                .state()
                .report
                .host(&self.fleet.name(host))
                .status
        };
        hosts
            .into_iter()
            .filter(|host| wanted.contains(&status(*host)))
            .collect()
    }

    fn explain(&self, hosts: Vec<HostId>, message: &str) {
        for host in hosts {
            self.give_up(host, Status::RebootRequired, message);
        }
    }

    fn give_up(&self, host: HostId, status: Status, message: &str) {
        let name = self.fleet.name(host);
        event::progress(Topic::Reboot, &name, message);

        let mut state = self.journal.state();
        let host = state.report.host(&name);
        host.status = status;
        host.message = Some(message.into());
    }
}
