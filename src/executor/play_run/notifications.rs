//! `notify`: from the name that a task gives to the handlers that run at the next flush.

use std::collections::BTreeSet;

use super::{PlayRun, scope_of};
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::event::{self, Event};
use crate::inventory::HostId;
use crate::playbook::Task;
use crate::value::Str;

impl PlayRun<'_, '_> {
    pub(super) fn notify(&mut self, host: HostId, notification: Str) -> Result<()> {
        if self
            .hosts
            .iterator
            .notifications(host)
            .contains(&notification)
        {
            return Ok(());
        }
        if self.find_handlers(&notification).is_empty() {
            return self.report_missing_handler(&notification);
        }

        // A handler may notify a later one, which then runs in the same flush.
        if self.hosts.iterator.is_in_handlers(host) {
            self.notify_handlers(host, &notification);
            return Ok(());
        }

        event::verbose(
            2,
            format_args!("Notification for handler {notification} has been saved."),
        );
        self.hosts.iterator.notifications(host).push(notification);
        Ok(())
    }

    fn report_missing_handler(&self, notification: &Str) -> Result<()> {
        let message = format!(
            "The requested handler '{notification}' was not found in either the main handlers \
             list nor in the listening handlers list"
        );
        if !self.manager.config().flag(Setting::ErrorOnMissingHandler) {
            event::warn(message);
            return Ok(());
        }

        let handlers = self.hosts.iterator.handlers.iter();
        let names = handlers.filter_map(|handler| handler.name.as_ref());
        Err(Error::general(message)
            .at(notification.origin())
            .suggesting(notification, names))
    }

    /// `meta: flush_handlers`, which also stands unwritten at the end of each section of a play.
    pub(super) fn flush_handlers(&mut self, task: &Task, host: HostId) -> Result<()> {
        if self.hosts.iterator.is_in_handlers(host) {
            let error = Error::general("flush_handlers cannot be used as a handler");
            return Err(error.at(task.origin.as_ref()));
        }

        for notification in std::mem::take(self.hosts.iterator.notifications(host)) {
            self.notify_handlers(host, &notification);
        }
        self.hosts.iterator.flush_handlers(host);
        Ok(())
    }

    /// The handlers that the host would run at its next flush.
    pub(super) fn take_pending_handlers(&mut self, host: HostId) -> BTreeSet<usize> {
        let mut pending = self.hosts.iterator.notified(host).clone();
        for notification in std::mem::take(self.hosts.iterator.notifications(host)) {
            pending.extend(self.find_handlers(&notification));
        }
        pending
    }

    pub(super) fn handler_title(&self, handler: usize) -> String {
        let handler = &self.hosts.iterator.handlers[handler];
        handler.title(self.handler_names.name_of(handler).as_deref())
    }

    fn notify_handlers(&mut self, host: HostId, notification: &str) {
        for handler in self.find_handlers(notification) {
            if self.hosts.iterator.notify(host, handler) {
                let title = self.handler_title(handler);
                self.callback.on(Event::Notified {
                    handler: &title,
                    host: &self.manager.host_name(host),
                });
            }
        }
    }

    /// Gives their positions among the play's handlers.
    fn find_handlers(&mut self, notification: &str) -> Vec<usize> {
        let render = |handler: &Task, name: &Str| {
            let scope = scope_of(handler, None, self.manager, &self.contents, &self.hosts)?;
            let name = scope.templar(self.manager.engine()).render(&name.into())?;
            Ok(name.to_text())
        };

        self.handler_names
            .find(notification, &self.contents.handlers, render)
    }
}
