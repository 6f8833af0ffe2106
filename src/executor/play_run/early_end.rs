//! What a batch leaves undone.

use super::{PlayRun, Round};
use crate::executor::task_queue_manager::Ending;
use crate::playbook::Keyword;

impl PlayRun<'_, '_> {
    pub(super) fn describe_fatal_failure(&self, round: &Round) -> String {
        let host = round.failed.iter().chain(&round.unreachable).next().map(|host| self.name(*host));
        let rule = match round.task.keywords.written(Keyword::AnyErrorsFatal, self.queue.manager.config()) {
            set if set.is_truthy() => "any_errors_fatal is set",
            _ => "it runs once for all hosts",
        };
        format!("the task '{}' failed on {}, and {rule}", round.info.title.trim(), host.unwrap_or_default())
    }

    /// To be called when the batch has ended, and its failed hosts are known.
    pub(super) fn note_early_end(&mut self) {
        if self.ending == Ending::TooManyFailures || self.roster.batch().iter().all(|host| self.queue.is_lost(*host)) {
            self.queue.early_end.reason = self.queue.early_end.reason.take().or(self.fatal_cause.take());
        }
        for host in self.roster.batch().to_vec() {
            let mut pending = self.iterator.notified(host).clone();
            for notification in std::mem::take(self.iterator.notifications(host)) {
                pending.extend(self.find_handlers(&notification));
            }
            for handler in pending.into_iter().map(|index| &self.iterator.handlers[index]) {
                let (title, host) = (handler.title(self.handler_names.name_of(handler).as_deref()), self.name(host));
                self.queue.early_end.handlers.entry(title).or_default().insert(host.to_string());
            }
        }
    }
}
