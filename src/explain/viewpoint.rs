//! Where a variable is seen from: a host alone, the end of a play, or a task.

use std::collections::HashMap;
use std::sync::Arc;

use tine_utils::paths::absolute;

use super::doubts::Doubts;
use super::journey::Journey;
use super::secrecy::Derivation;
use super::sources::{self, Source};
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::playbook::Playbook;
use crate::value::{Dict, Str, Value};
use crate::vars::{Level, Scope, VariableManager};

pub struct Viewpoint {
    /// In words, where tine has chosen it.
    pub place: Option<String>,
    pub(super) manager: Arc<VariableManager>,
    pub(super) host: Str,
    pub(super) scope: Scope,
    pub(super) sources: Vec<Source>,
    pub(super) doubts: Doubts,
    pub(super) derivations: HashMap<Str, Derivation>,
}

/// The host's name as the inventory has it.
pub fn find_host(manager: &VariableManager, name: &str) -> Result<Str> {
    manager.with_inventory(|inventory| match inventory.find_host(name) {
        Some(host) => Ok(inventory.host_name(host).clone()),
        None => {
            let known = inventory.hosts().into_iter();
            let error = Error::general(format!("The inventory has no host '{name}'."));
            Err(error.suggesting(name, known.map(|host| inventory.host_name(host))))
        }
    })
}

impl Viewpoint {
    /// Where the journey has stopped, or with no playbook, where it starts. `extra_vars` has each
    /// `-e` by itself.
    pub fn after(
        mut journey: Journey,
        playbook: Option<&Playbook>,
        extra_vars: &[Dict],
    ) -> Result<Viewpoint> {
        let manager = journey.manager.clone();
        let mut sources = std::mem::take(&mut journey.sources);
        let mut place = None;

        let (scope, doubts, folder) = match playbook.zip(journey.stop) {
            Some((playbook, mut stop)) => {
                let (number, name) = &stop.play;
                let play = &playbook.plays[*number];
                let templar = stop.scope.templar(manager.engine());

                sources.truncate(stop.sources);
                sources.extend(sources::of_play(play, &stop.roles, &templar)?);
                if let Some(task) = &stop.task {
                    let loader = manager.engine().loader();
                    sources.extend(sources::of_task(task, &stop.roles, loader)?);
                    let folders = Value::from_iter(&task.search_path);
                    stop.scope.overlay.insert("ansible_search_path", folders);
                }
                place = journey.goal.task.is_none().then(|| match &stop.task {
                    Some(task) => format!("by the task '{}'", task.title(task.name.as_deref())),
                    None => format!("at the end of the play '{name}'"),
                });
                let doubts = journey.doubts.back_to(stop.moment);
                (stop.scope, doubts, Some(play.folder.clone()))
            }
            None => {
                // As for `tine inventory` and `tine run`, where there is no playbook to look beside.
                let folder = manager.config().path(Setting::PlaybookDir).map(absolute);
                if let Some(folder) = &folder {
                    manager.set_playbook_folder(folder.clone(), true)?;
                }
                let scope = manager.scope(&[], None, Some(&journey.host))?;
                (scope, Doubts::default(), folder)
            }
        };

        let of_inventory = manager.with_inventory(|inventory| {
            let host = inventory.find_host(&journey.host);
            host.map(|host| inventory.sources_of(host, folder.as_slice()))
                .transpose()
        })?;
        let levels = [Level::GroupVars, Level::HostVars].into_iter();
        for (level, of_level) in levels.zip(of_inventory.into_iter().flatten()) {
            sources.extend(of_level.into_iter().map(|(kind, variables)| Source {
                level,
                kind,
                variables,
            }));
        }
        let extra_vars = extra_vars.iter().cloned();
        sources.extend(extra_vars.map(|variables| Source::new(Level::ExtraVars, variables)));

        Ok(Viewpoint {
            place,
            manager,
            host: journey.host,
            scope,
            sources,
            doubts,
            derivations: journey.derivations,
        })
    }
}
