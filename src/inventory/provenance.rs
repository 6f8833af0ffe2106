//! The definitions that a host's variables are merged from, each by itself, for `tine explain`.

use std::path::PathBuf;

use super::graph::{ALL, GroupId};
use super::variables::Owner;
use super::{HostId, Inventory};
use crate::config::Setting;
use crate::dict;
use crate::error::Result;
use crate::value::{Dict, Value};

/// What kind of place it is, and the variables that it defines.
pub type Source = (String, Dict);

/// The variables that inventory sources have given to hosts and groups, in order. By default none
/// are kept, since a large inventory has very many.
#[derive(Default)]
pub struct Provenance(Option<Vec<(Owner, Dict)>>);

impl Provenance {
    pub fn kept() -> Provenance {
        Provenance(Some(Vec::new()))
    }

    pub fn note(&mut self, owner: Owner, name: &Value, value: &Value) {
        if let Some(definitions) = &mut self.0 {
            definitions.push((owner, dict! { name => value }));
        }
    }
}

impl Inventory {
    /// Those of its groups, and its own. In each list the weakest comes first.
    pub fn sources_of(
        &self,
        host: HostId,
        playbook_folders: &[PathBuf],
    ) -> Result<[Vec<Source>; 2]> {
        let groups = self.graph.sorted_groups(host);
        let beside_sources = &self.vars_files.folders[..];
        let owners =
            |groups: &[GroupId]| groups.iter().copied().map(Owner::Group).collect::<Vec<_>>();

        let mut of_groups = Vec::new();
        for entry in self.loader.config().words(Setting::VariablePrecedence) {
            let owners = owners(if entry.starts_with("all_") {
                &[ALL]
            } else {
                &groups
            });
            of_groups.extend(match entry.split_once('_').unwrap_or_default().1 {
                "inventory" => owners
                    .into_iter()
                    .flat_map(|owner| self.inline_sources(owner))
                    .collect(),
                "plugins_inventory" => self.file_sources(beside_sources, &owners)?,
                "plugins_play" => self.file_sources(playbook_folders, &owners)?,
                _ => Vec::new(),
            });
        }

        let files = self.file_sources(
            &[beside_sources, playbook_folders].concat(),
            &[Owner::Host(host)],
        )?;
        Ok([
            of_groups,
            [self.inline_sources(Owner::Host(host)), files].concat(),
        ])
    }

    fn inline_sources(&self, owner: Owner) -> Vec<Source> {
        let kind = match owner {
            Owner::Host(_) => "inventory, the host".into(),
            Owner::Group(group) => format!("inventory, group {}", self.graph.group_name(group)),
        };

        let own = self
            .graph
            .provenance
            .0
            .iter()
            .flatten()
            .filter(|(other, _)| *other == owner);
        own.map(|(_, variable)| (String::clone(&kind), variable.clone()))
            .collect()
    }

    fn file_sources(&self, folders: &[PathBuf], owners: &[Owner]) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        for (folder, owner) in folders
            .iter()
            .flat_map(|folder| owners.iter().map(move |owner| (folder, owner)))
        {
            let (kind, name) = match *owner {
                Owner::Host(host) => ("host_vars", self.graph.host_name(host)),
                Owner::Group(group) => ("group_vars", self.graph.group_name(group)),
            };
            for file in self
                .loader
                .find_vars_files(&folder.join(kind), name.trim_start_matches('/'))
            {
                sources.extend(
                    self.loader
                        .load(&file)?
                        .as_dict()
                        .map(|it| (format!("{kind} of {name}"), it.clone())),
                );
            }
        }
        Ok(sources)
    }
}
