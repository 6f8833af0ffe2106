//! `meta` tasks, which steer the play and so run in the controller.

use std::sync::Arc;

use super::PlayRun;
use crate::config::{self, Setting};
use crate::dict;
use crate::error::{Error, Result};
use crate::event::{self, Event, Stage, TaskInfo, TaskResult};
use crate::executor::task_executor::first_false;
use crate::executor::task_queue_manager::Ending;
use crate::inventory::HostId;
use crate::playbook::{Kind, Role, Task};
use crate::value::Value;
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
        if let Some((_, meta)) = NAMES.iter().find(|(known, _)| *known == name) {
            return Ok(*meta);
        }

        Err(
            Error::general(format!("invalid meta action requested: {name}"))
                .at(task.origin.as_ref())
                .suggesting(name, NAMES.map(|(known, _)| known)),
        )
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

    fn consequence_of_skipping(self, host: &str, role: &str) -> String {
        match self {
            Meta::ClearFacts => format!(", not clearing facts and fact cache for {host}"),
            Meta::ClearHostErrors => format!(", not clearing host error state for {host}"),
            Meta::EndBatch => ", continuing current batch".into(),
            Meta::EndHost => format!(", continuing execution for {host}"),
            Meta::EndPlay => ", continuing play".into(),
            Meta::EndRole => format!(", continuing role {role} for {host}"),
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
            self.strategy.schedule(&self.hosts.iterator.handlers);
        }

        // A task that the playbook did not write has no banner and no result.
        let config = self.manager.config();
        let info = (task.kind == Kind::Meta).then(|| {
            let name = self.handler_names.name_of(task);
            self.announced.describe(task, name, config)
        });

        for host in hosts.iter().copied() {
            let config = self.manager.config();
            match &info {
                Some(info) => self.callback.on(Event::TaskStart(info)),
                None => {
                    let describe = || self.announced.describe(task, None, config);
                    self.callback.on(Event::ImplicitTask(&describe));
                }
            }

            self.follow_changes_to_tasks()?;
            let task = &self.as_amended(task.clone());
            if task.meta() != Some(name) {
                return Err(Error::cannot_follow("what a `meta` task does"));
            }

            // As in Ansible, an unknown name is an error only after the banner.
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
        let level = if task.kind == Kind::Meta {
            2
        } else if self.manager.config().flag(Setting::Debug) {
            0
        } else {
            return;
        };

        let report = meta.report(task.meta().unwrap_or_default(), &self.name(host));
        event::verbose(level, format_args!("META: {report}"));
    }

    fn report_skipped_meta(&mut self, meta: Meta, name: &str, task: &TaskInfo, host: HostId) {
        let host = self.name(host);
        let role = task
            .role
            .as_items()
            .get(1)
            .map(Value::to_string)
            .unwrap_or_default();
        let consequence = meta.consequence_of_skipping(&host, &role);
        let reason = format!("{name} conditional evaluated to False{consequence}");
        event::verbose(2, format_args!("META: {reason}"));

        let message = if meta == Meta::EndHost {
            format!("{name} conditional evaluated to false{consequence}")
        } else {
            name.into()
        };
        let mut result = TaskResult {
            data: dict! { "msg" => message, "skipped" => true, "skip_reason" => reason },
            ..TaskResult::default()
        };
        result.notes.is_skipped_on_purpose = true;

        self.callback.on(Event::Result {
            stage: Stage::Final,
            host: &host,
            task,
            result: &result,
        });
    }

    fn meta_is_wanted(&self, meta: Meta, task: &Task, host: HostId) -> Result<bool> {
        if task.keywords.when.is_empty() {
            return Ok(true);
        }
        if !meta.heeds_conditions() {
            let name = task.meta().unwrap_or_default();
            event::warn(format!("{name} task does not support when conditional"));
            return Ok(true);
        }

        let templar = self.templar(task, Some(host))?;
        Ok(first_false(&task.keywords.when, &templar)?.is_none())
    }

    fn perform_meta(&mut self, meta: Meta, task: &Task, host: HostId) -> Result<()> {
        let clears_rescue = self
            .manager
            .config()
            .has(config::Change::EndHostClearsRescue);
        match meta {
            Meta::Noop | Meta::ResetConnection => {}
            Meta::FlushHandlers => self.flush_handlers(task, host)?,
            Meta::ClearFacts => self.clear_facts()?,
            Meta::ClearHostErrors => self.hosts.clear_errors(),
            Meta::RefreshInventory => self.refresh_inventory()?,
            Meta::EndHost => self.hosts.end_host(host, clears_rescue),
            Meta::EndBatch | Meta::EndPlay => {
                self.hosts.end_all(clears_rescue);
                self.spread_unfinished_rescue(host);
                if meta == Meta::EndPlay {
                    self.ending = Ending::EndPlay;
                }
            }
            Meta::EndRole => {
                if let Some(role) = task.role() {
                    self.end_role(role, host);
                }
            }
            Meta::RoleComplete => {
                if let Some(role) = task.role() {
                    self.hosts.iterator.complete_role(host, role.identity);
                }
            }
        }
        Ok(())
    }

    fn clear_facts(&self) -> Result<()> {
        for host in self.hosts.batch() {
            self.manager.stage(&self.name(*host), Change::ClearFacts);
        }
        self.manager.commit()
    }

    fn refresh_inventory(&mut self) -> Result<()> {
        let _running_scripts = crate::disturbance::begin()?;
        let all = self.manager.change_inventory(|inventory| {
            inventory.refresh()?;
            inventory.select(&self.play.options.hosts)
        })?;

        self.hosts.renew(all);
        self.manager.commit()
    }

    /// Skips to the role's unwritten last task, `role_complete`. `--skip-tags` may have taken that
    /// away, so the first task outside the role is an end too.
    fn end_role(&mut self, role: &Role, host: HostId) {
        let is_left_out = |task: &Arc<Task>| {
            task.meta() != Some("role_complete") && task.search_path.contains(&role.path)
        };

        let iterator = &mut self.hosts.iterator;
        while iterator.peek(host).is_some_and(is_left_out) {
            iterator.advance(host);
        }
    }
}
