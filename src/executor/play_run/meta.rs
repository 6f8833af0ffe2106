//! `meta` tasks, which steer the play and so run in the controller.

use std::sync::Arc;

use super::PlayRun;
use crate::config::Setting;
use crate::dict;
use crate::error::{Error, Result};
use crate::event::{self, Event, Stage, TaskInfo, TaskResult};
use crate::executor::task_executor::first_false;
use crate::executor::task_queue_manager::Ending;
use crate::inventory::HostId;
use crate::playbook::{Kind, Role, Task};
use crate::vars::Change;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Meta {
    ClearFacts,
    ClearHostErrors,
    EndBatch,
    EndHost,
    EndPlay,
    EndRole,
    FlushHandlers,
    Noop,
    RefreshInventory,
    ResetConnection,
    RoleComplete,
}

const NAMES: [(&str, Meta); 11] = [
    ("clear_facts", Meta::ClearFacts),
    ("clear_host_errors", Meta::ClearHostErrors),
    ("end_batch", Meta::EndBatch),
    ("end_host", Meta::EndHost),
    ("end_play", Meta::EndPlay),
    ("end_role", Meta::EndRole),
    ("flush_handlers", Meta::FlushHandlers),
    ("noop", Meta::Noop),
    ("refresh_inventory", Meta::RefreshInventory),
    ("reset_connection", Meta::ResetConnection),
    ("role_complete", Meta::RoleComplete),
];

impl Meta {
    fn named(name: &str, task: &Task) -> Result<Meta> {
        NAMES
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, meta)| *meta)
            .ok_or_else(|| {
                let error = Error::general(format!("invalid meta action requested: {name}"))
                    .at(task.origin.as_ref());
                error.suggesting(name, NAMES.map(|(known, _)| known))
            })
    }

    /// Whether the first host decides for all.
    fn is_for_all(self) -> bool {
        matches!(
            self,
            Meta::ClearFacts
                | Meta::ClearHostErrors
                | Meta::EndBatch
                | Meta::EndPlay
                | Meta::RefreshInventory
        )
    }

    fn report(self, name: &str, host: &str) -> String {
        match self {
            Meta::ClearFacts => "facts cleared".into(),
            Meta::ClearHostErrors => "cleared host errors".into(),
            Meta::EndBatch => "ending batch".into(),
            Meta::EndHost => format!("ending play for {host}"),
            Meta::EndPlay => "ending play".into(),
            Meta::EndRole => format!("ending role for {host}"),
            Meta::FlushHandlers => format!("triggered running handlers for {host}"),
            Meta::RefreshInventory => "inventory successfully refreshed".into(),
            Meta::ResetConnection => "reset connection".into(),
            Meta::Noop | Meta::RoleComplete => name.into(),
        }
    }

    fn consequence_of_skipping(self, host: &str) -> String {
        match self {
            Meta::ClearFacts => format!(", not clearing facts and fact cache for {host}"),
            Meta::ClearHostErrors => format!(", not clearing host error state for {host}"),
            Meta::EndBatch => ", continuing current batch".into(),
            Meta::EndHost => format!(", continuing execution for {host}"),
            Meta::EndPlay => ", continuing play".into(),
            Meta::FlushHandlers => format!(", not running handlers for {host}"),
            _ => String::new(),
        }
    }

    fn heeds_conditions(self) -> bool {
        !matches!(
            self,
            Meta::Noop | Meta::RefreshInventory | Meta::ResetConnection
        )
    }
}

impl PlayRun<'_, '_> {
    /// Says whether the hosts' workers have something to do for it.
    pub(super) fn run_meta(&mut self, task: &Arc<Task>, hosts: &[HostId]) -> Result<bool> {
        let name = task.meta().unwrap_or_default();
        let meta = Meta::named(name, task);
        if matches!(meta, Ok(Meta::FlushHandlers)) {
            self.strategy.schedule(&self.iterator.handlers);
        }
        let manager = self.queue.manager.clone();
        let config = manager.config();
        let announced = self.queue.announced.clone();
        let info = (task.kind == Kind::Meta)
            .then(|| announced.describe(task, self.handler_names.name_of(task), config));
        for host in hosts.iter().copied() {
            match &info {
                Some(info) => self.queue.callback.on(Event::TaskStart(info)),
                None => self.queue.callback.on(Event::ImplicitTask(&|| {
                    announced.describe(task, None, config)
                })),
            }
            let meta = meta.clone()?;
            if self.meta_is_wanted(meta, task, host)? {
                self.perform_meta(meta, task, host)?;
                self.report_meta(meta, task, host);
            } else if let Some(info) = &info {
                self.report_skipped_meta(meta, name, info, host);
            }
            if meta.is_for_all() {
                break;
            }
        }
        Ok(meta? == Meta::ResetConnection)
    }

    /// What the playbook did not write is told only under the setting `debug`.
    fn report_meta(&self, meta: Meta, task: &Task, host: HostId) {
        let level = match task.kind {
            Kind::Meta => 2,
            _ if self.queue.manager.config().flag(Setting::Debug) => 0,
            _ => return,
        };
        event::verbose(
            level,
            format_args!(
                "META: {}",
                meta.report(task.meta().unwrap_or_default(), &self.name(host))
            ),
        );
    }

    fn report_skipped_meta(&mut self, meta: Meta, name: &str, task: &TaskInfo, host: HostId) {
        let host = self.name(host);
        let reason = format!(
            "{name} conditional evaluated to False{}",
            meta.consequence_of_skipping(&host)
        );
        event::verbose(2, format_args!("META: {reason}"));
        let message = if meta == Meta::EndHost {
            reason.replacen("False", "false", 1)
        } else {
            name.into()
        };
        let data = dict! { "msg" => message, "skipped" => true, "skip_reason" => reason };
        let result = TaskResult {
            data,
            ..TaskResult::default()
        };
        self.queue.callback.on(Event::Result {
            stage: Stage::Final,
            host: &host,
            task,
            result: &result,
        });
    }

    fn meta_is_wanted(&self, meta: Meta, task: &Task, host: HostId) -> Result<bool> {
        if task.keywords.when.is_empty() {
            return Ok(true);
        } else if !meta.heeds_conditions() {
            event::warn(format!(
                "{} task does not support when conditional",
                task.meta().unwrap_or_default()
            ));
            return Ok(true);
        }
        Ok(first_false(&task.keywords.when, &self.templar(task, Some(host))?)?.is_none())
    }

    fn perform_meta(&mut self, meta: Meta, task: &Task, host: HostId) -> Result<()> {
        match meta {
            Meta::Noop | Meta::ResetConnection => {}
            Meta::FlushHandlers => self.flush_handlers(task, host)?,
            Meta::ClearFacts => self.clear_facts()?,
            Meta::ClearHostErrors => self.clear_host_errors(),
            Meta::RefreshInventory => self.refresh_inventory()?,
            Meta::EndHost => self.end_host(host),
            Meta::EndBatch => self
                .reachable()
                .into_iter()
                .for_each(|host| self.end_host(host)),
            Meta::EndPlay => {
                self.reachable()
                    .into_iter()
                    .for_each(|host| self.end_host(host));
                self.ending = Ending::EndPlay;
            }
            Meta::EndRole => task
                .role()
                .into_iter()
                .for_each(|role| self.end_role(role, host)),
            Meta::RoleComplete => task
                .role()
                .into_iter()
                .for_each(|role| self.iterator.complete_role(host, role.identity)),
        }
        Ok(())
    }

    fn flush_handlers(&mut self, task: &Task, host: HostId) -> Result<()> {
        if self.iterator.is_in_handlers(host) {
            return Err(Error::general("flush_handlers cannot be used as a handler")
                .at(task.origin.as_ref()));
        }
        for notification in std::mem::take(self.iterator.notifications(host)) {
            self.notify_handlers(host, &notification);
        }
        self.iterator.flush_handlers(host);
        Ok(())
    }

    fn clear_facts(&self) -> Result<()> {
        self.roster.batch().iter().for_each(|host| {
            self.queue
                .manager
                .stage(&self.name(*host), Change::ClearFacts)
        });
        self.queue.manager.commit()
    }

    fn clear_host_errors(&mut self) {
        self.roster.clear_failures();
        for host in self.roster.batch() {
            self.queue.failed.remove(host);
            self.queue.unreachable.remove(host);
            self.iterator.clear_errors(*host);
        }
    }

    fn refresh_inventory(&mut self) -> Result<()> {
        let patterns = &self.play.options.hosts;
        self.roster
            .renew(self.queue.manager.change_inventory(|inventory| {
                inventory
                    .refresh()
                    .and_then(|()| inventory.select(patterns))
            })?);
        self.queue.manager.commit()
    }

    /// `--skip-tags` may have taken `role_complete` away, so the first task outside the role is an
    /// end too.
    fn end_role(&mut self, role: &Role, host: HostId) {
        let is_left_out = |task: &Task| {
            task.meta() != Some("role_complete") && task.search_path.contains(&role.path)
        };
        while self
            .iterator
            .peek(host)
            .is_some_and(|task| is_left_out(task))
        {
            self.iterator.advance(host);
        }
    }

    fn end_host(&mut self, host: HostId) {
        self.iterator.end_host(host);
        self.roster.remove(host);
    }
}
