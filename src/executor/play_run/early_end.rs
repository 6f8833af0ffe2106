//! When one host's failure ends a batch, and what a batch leaves undone.

use std::collections::HashSet;

use super::{PlayRun, Round};
use crate::config::Change;
use crate::event::{EarlyEnd, Event};
use crate::executor::task_queue_manager::Ending;
use crate::inventory::HostId;
use crate::playbook::Keyword;

impl PlayRun<'_, '_> {
    /// Applies `any_errors_fatal` and `max_fail_percentage` to a round that has finished.
    pub(super) fn judge_failures(&mut self, round: &Round) {
        let failed = &round.failed_results;
        let unreachable = &round.unreachable_results;
        let has_failures = !failed.is_empty() || !unreachable.is_empty();
        if !has_failures && self.ending != Ending::TooManyFailures {
            return;
        }

        // Those that were reachable when the round began.
        let mut hosts = self.hosts.batch().to_vec();
        hosts.retain(|host| !self.hosts.is_unreachable(*host) || unreachable.contains(host));

        let heeds_errors = match self.manager.config().has(Change::IgnoreErrorsCoversLoop) {
            true => round.heeds_errors,
            false => !self.is_written_true(&round.task, Keyword::IgnoreErrors),
        };
        if round.is_fatal && has_failures && heeds_errors {
            if self.manager.config().has(Change::FatalErrorsInterrupt) {
                self.fail_the_others(&hosts, failed);
                self.fatal_cause = Some(self.describe_fatal_failure(round));
            } else if !unreachable.is_empty() || failed.iter().any(|it| self.hosts.has_failed(*it))
            {
                self.write_off(&hosts);
                self.fatal_cause = Some(self.describe_fatal_failure(round));
            }
        }
        self.judge_percentage(&hosts, failed);
    }

    /// Before 2.17, a host that ended the batch from within a `rescue` took all others with it.
    pub(super) fn spread_unfinished_rescue(&mut self, host: HostId) {
        if !self.manager.config().has(Change::FatalErrorsInterrupt)
            && self.hosts.has_ended_badly(host)
        {
            self.write_off(&self.hosts.reachable());
        }
    }

    fn write_off(&mut self, hosts: &[HostId]) {
        for host in hosts {
            if self.hosts.write_off(*host) {
                self.ending = Ending::TooManyFailures;
            }
        }
    }

    /// Once over `max_fail_percentage`, every step fails the hosts anew: even the flush under
    /// `force_handlers`.
    pub(super) fn judge_after_meta(&mut self) {
        if self.ending == Ending::TooManyFailures {
            self.judge_percentage(&self.hosts.reachable(), &[]);
        }
    }

    fn judge_percentage(&mut self, hosts: &[HostId], just_failed: &[HostId]) {
        let share = self.hosts.failed_count() as f64 / self.hosts.batch().len() as f64;

        if let Some(limit) = self.play.options.max_fail_percentage
            && share > limit / 100.0
        {
            self.fail_the_others(hosts, just_failed);
            if self.ending != Ending::TooManyFailures {
                self.fatal_cause = Some(format!(
                    "{:.0}% of a batch failed in the play '{}', which is over max_fail_percentage",
                    share * 100.0,
                    self.play.options.name
                ));
            }
            self.ending = Ending::TooManyFailures;
            self.callback.on(Event::NoHostsRemaining);
        }

        // A host that has just entered its `rescue` does not count as failed yet, and gets one more
        // task.
        if self.ending == Ending::TooManyFailures && self.hosts.failed_count() >= hosts.len() {
            self.callback.on(Event::NoHostsRemaining);
            self.is_abandoned = true;
        }
    }

    fn fail_the_others(&mut self, hosts: &[HostId], just_failed: &[HostId]) {
        let already: HashSet<_> = just_failed.iter().collect();
        for host in hosts.iter().filter(|host| !already.contains(host)) {
            self.hosts.fail_outright(*host);
        }
    }

    fn describe_fatal_failure(&self, round: &Round) -> String {
        let task = round.info.title.trim();
        let first = round
            .failed_results
            .first()
            .or(round.unreachable_results.first());
        let host = first.map(|host| self.name(*host)).unwrap_or_default();

        let rule = if self.is_written_true(&round.task, Keyword::AnyErrorsFatal) {
            "any_errors_fatal is set"
        } else {
            "it runs once for all hosts"
        };
        format!("the task '{task}' failed on {host}, and {rule}")
    }

    /// To be called when the batch has ended, and its failed hosts are known.
    pub(super) fn left_undone(&mut self) -> EarlyEnd {
        let mut undone = EarlyEnd::default();
        if self.ending == Ending::TooManyFailures || self.hosts.are_all_lost() {
            undone.reason = self.fatal_cause.take();
        }

        for host in self.hosts.batch().to_vec() {
            for handler in self.take_pending_handlers(host) {
                let hosts = undone.handlers.entry(self.handler_title(handler));
                hosts.or_default().insert(self.name(host).to_string());
            }
        }
        undone
    }
}
