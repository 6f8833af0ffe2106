//! When one host's failure ends a batch, and what a batch leaves undone.

use std::collections::HashSet;

use super::{PlayRun, Round};
use crate::event::Event;
use crate::executor::task_queue_manager::Ending;
use crate::inventory::HostId;
use crate::playbook::Keyword;

impl PlayRun<'_, '_> {
    /// `any_errors_fatal` and `max_fail_percentage`.
    pub(super) fn judge_failures(&mut self, round: &Round) {
        let has_failures = !round.failed.is_empty() || !round.unreachable.is_empty();
        if !has_failures && self.ending != Ending::TooManyFailures {
            return;
        }
        let was_reachable = |host: &HostId| {
            !self.queue.unreachable.contains(host) || round.unreachable.contains(host)
        };
        let hosts: Vec<_> = self
            .roster
            .batch()
            .iter()
            .copied()
            .filter(was_reachable)
            .collect();
        if round.is_fatal && has_failures {
            self.fail_the_others(&hosts, &round.failed);
            self.fatal_cause = Some(self.describe_fatal_failure(round));
        }
        self.judge_percentage(&hosts, &round.failed);
    }

    /// Once over `max_fail_percentage`, every step fails the hosts anew: even the flush under
    /// `force_handlers`.
    pub(super) fn judge_after_meta(&mut self) {
        if self.ending == Ending::TooManyFailures {
            self.judge_percentage(&self.reachable(), &[]);
        }
    }

    fn judge_percentage(&mut self, hosts: &[HostId], just_failed: &[HostId]) {
        let share = self.roster.failed().len() as f64 / self.roster.batch().len() as f64;
        if self
            .play
            .options
            .max_fail_percentage
            .is_some_and(|percentage| share > percentage / 100.0)
        {
            self.fail_the_others(hosts, just_failed);
            if self.ending != Ending::TooManyFailures {
                let (play, percent) = (&self.play.options.name, share * 100.0);
                let cause = format!(
                    "{percent:.0}% of a batch failed in the play '{play}', which is over max_fail_percentage"
                );
                self.fatal_cause = Some(cause);
            }
            self.ending = Ending::TooManyFailures;
            self.queue.callback.on(Event::NoHostsRemaining);
        }
        // A host that has just entered its `rescue` does not count as failed yet, and gets one more
        // task.
        if self.ending == Ending::TooManyFailures && self.roster.failed().len() >= hosts.len() {
            self.queue.callback.on(Event::NoHostsRemaining);
            self.is_abandoned = true;
        }
    }

    fn fail_the_others(&mut self, hosts: &[HostId], just_failed: &[HostId]) {
        let already: HashSet<_> = just_failed.iter().collect();
        for host in hosts.iter().filter(|host| !already.contains(host)) {
            self.roster.mark_failed(*host);
            self.fail_host(*host);
        }
    }

    fn describe_fatal_failure(&self, round: &Round) -> String {
        let host = round
            .failed
            .iter()
            .chain(&round.unreachable)
            .next()
            .map(|host| self.name(*host));
        let rule = match round
            .task
            .keywords
            .written(Keyword::AnyErrorsFatal, self.queue.manager.config())
        {
            set if set.is_truthy() => "any_errors_fatal is set",
            _ => "it runs once for all hosts",
        };
        format!(
            "the task '{}' failed on {}, and {rule}",
            round.info.title.trim(),
            host.unwrap_or_default()
        )
    }

    /// To be called when the batch has ended, and its failed hosts are known.
    pub(super) fn note_early_end(&mut self) {
        if self.ending == Ending::TooManyFailures
            || self
                .roster
                .batch()
                .iter()
                .all(|host| self.queue.is_lost(*host))
        {
            self.queue.early_end.reason = self
                .queue
                .early_end
                .reason
                .take()
                .or(self.fatal_cause.take());
        }
        for host in self.roster.batch().to_vec() {
            let mut pending = self.iterator.notified(host).clone();
            for notification in std::mem::take(self.iterator.notifications(host)) {
                pending.extend(self.find_handlers(&notification));
            }
            for handler in pending
                .into_iter()
                .map(|index| &self.iterator.handlers[index])
            {
                let (title, host) = (
                    handler.title(self.handler_names.name_of(handler).as_deref()),
                    self.name(host),
                );
                self.queue
                    .early_end
                    .handlers
                    .entry(title)
                    .or_default()
                    .insert(host.to_string());
            }
        }
    }
}
