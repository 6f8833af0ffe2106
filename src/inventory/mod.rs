//! Hosts and groups, their variables, and the patterns that choose among them.

mod address;
mod amendment;
pub mod export;
mod graph;
mod patterns;
mod provenance;
mod sources;
mod variables;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub use address::split_port;
use graph::{ALL, Graph};
use provenance::Provenance;
use variables::VarsFiles;

use crate::config::{Setting, resolve_path};
use crate::error::{Error, Result};
use crate::event;
use crate::loader::Loader;
use crate::template::Engine;
use crate::value::{Dict, Str, Value};

/// Dense from 0, so that it can index a `Vec`. A name keeps its id for the whole run, also across a
/// refresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct HostId(pub u32);

/// What the inventory, `group_vars` and `host_vars` say of one host. `own` beats `groups`.
#[derive(Clone, Debug, Default)]
pub struct HostVariables {
    /// Merged once for each set of groups, so hosts in the same groups get the very same dict
    /// (`Dict::is_same`).
    pub groups: Dict,
    /// With `inventory_hostname`, `inventory_hostname_short`, `group_names`, `inventory_file` and
    /// `inventory_dir`.
    pub own: Dict,
}

/// What sources that work out their hosts' groups and variables may draw on.
pub struct Context {
    pub engine: Arc<Engine>,
    pub extra_vars: Dict,
    pub cached_facts: Box<FactSource>,
    /// Whether a plugin may answer from its own cache.
    pub use_cache: bool,
    /// Whether to remember where each variable was defined, for [`Inventory::sources_of`].
    pub keeps_provenance: bool,
}

/// Gives the facts that an earlier run has kept of a host.
pub type FactSource = dyn Fn(&str) -> Result<Dict> + Send + Sync;

pub struct Inventory {
    graph: Graph,
    loader: Arc<Loader>,
    /// Absolute paths, and lists of hosts.
    sources: Vec<String>,
    context: Context,
    vars_files: VarsFiles,
    limit: Vec<String>,
    /// What tasks have added, to be added again after a refresh.
    additions: Vec<Addition>,
    groups_variable: OnceLock<Dict>,
}

#[derive(Clone)]
enum Addition {
    Host {
        name: String,
        groups: Vec<Str>,
        variables: Dict,
    },
    Membership {
        host: HostId,
        group: String,
        parents: Vec<Str>,
    },
}

/// The hosts that patterns choose, for those who know only the variable `groups`.
pub fn select_among(
    groups: &Dict,
    patterns: &[Str],
    config: &crate::config::Config,
) -> Result<Vec<Str>> {
    let mut graph = Graph::new(config);
    for (name, members) in groups {
        let group = graph.add_group(&name.to_text())?;
        members
            .as_items()
            .iter()
            .try_for_each(|host| graph.add_host(&host.to_text(), Some(group), None).map(drop))?;
    }

    let hosts = patterns::Matcher::new(&graph, config).select(patterns)?;
    Ok(hosts
        .into_iter()
        .map(|host| graph.host_name(host).clone())
        .collect())
}

impl Inventory {
    /// Reads each source: a file, a folder or a list of hosts.
    pub fn load(sources: &[String], context: Context) -> Result<Inventory> {
        let loader = context.engine.loader();
        let resolve = |source: &String| {
            if source.contains(',') {
                source.clone()
            } else {
                resolve_path(source, None).to_string_lossy().into_owned()
            }
        };
        let sources: Vec<_> = sources
            .iter()
            .filter(|source| !source.is_empty())
            .map(resolve)
            .collect();

        let mut graph = Graph::new(loader.config());
        if context.keeps_provenance {
            graph.provenance = Provenance::kept();
        }

        let mut inventory = Inventory {
            graph,
            loader: loader.clone(),
            vars_files: VarsFiles::new(loader, &sources),
            sources,
            context,
            limit: Vec::new(),
            additions: Vec::new(),
            groups_variable: OnceLock::new(),
        };
        inventory.read_sources()?;
        Ok(inventory)
    }

    fn read_sources(&mut self) -> Result<()> {
        let config = self.loader.config().clone();
        let mut is_parsed = false;
        for source in self.sources.clone() {
            is_parsed |= sources::read(self, &source)?;
        }
        if is_parsed {
            self.graph.reconcile();
        } else if config.flag(Setting::InventoryUnparsedIsFailed) {
            return Err(Error::general(
                "No inventory was parsed, please check your configuration and options.",
            ));
        } else if config.flag(Setting::InventoryUnparsedWarning) {
            event::warn("No inventory was parsed, only implicit localhost is available");
        }
        self.absorb_vars_files()
    }

    /// Reads the sources again, keeping what `add_host` and `group_by` added.
    pub fn refresh(&mut self) -> Result<()> {
        self.graph.clear();
        self.context.use_cache = false;
        self.vars_files.forget_merged();
        self.groups_variable.take();
        self.read_sources()?;
        let mut additions = std::mem::take(&mut self.additions);
        additions.sort_by_key(|addition| matches!(addition, Addition::Membership { .. }));

        for addition in additions {
            match &addition {
                Addition::Membership { host, .. } if !self.graph.exists(*host) => {
                    self.additions.push(addition)
                }
                _ => {
                    self.add(addition)?;
                }
            }
        }
        Ok(())
    }

    /// `--limit`, which narrows every later [`Inventory::select`].
    pub fn set_limit(&mut self, pattern: &str) -> Result<()> {
        self.limit = patterns::read_limit(pattern)?;
        Ok(())
    }

    /// The sources, with paths made absolute.
    pub fn sources(&self) -> &[String] {
        &self.sources
    }

    /// Every host in the order of the sources, without the implicit localhost and whatever the
    /// limit.
    pub fn hosts(&self) -> Vec<HostId> {
        self.graph.listed().to_vec()
    }

    /// Whether `all` has none. After a source has failed half-way, it may lack some that are listed.
    pub fn has_no_hosts(&self) -> bool {
        let matcher = patterns::Matcher::new(&self.graph, self.loader.config());
        matcher
            .evaluate(&["all".into()])
            .is_ok_and(|hosts| hosts.is_empty())
    }

    pub fn host_name(&self, host: HostId) -> &Str {
        self.graph.host_name(host)
    }

    /// Also finds the implicit localhost.
    pub fn find_host(&self, name: &str) -> Option<HostId> {
        self.graph
            .find_listed(name)
            .or_else(|| self.graph.localhost(name))
    }

    /// The hosts that a play's patterns choose, within the limit, in inventory order.
    pub fn select(&self, patterns: &[Str]) -> Result<Vec<HostId>> {
        let matcher = patterns::Matcher::new(&self.graph, self.loader.config());
        let mut hosts = matcher.select(patterns)?;
        if !self.limit.is_empty() {
            let allowed = matcher.evaluate(&self.limit)?;
            hosts.retain(|host| allowed.contains(host));
        }
        Ok(hosts.into_iter().collect())
    }

    /// The variable `groups`. It is the very same dict (`Dict::is_same`) until the inventory
    /// changes.
    pub fn groups(&self) -> Dict {
        let names = |group| {
            self.graph
                .members(group)
                .into_iter()
                .map(|host| self.host_name(host))
                .collect::<Value>()
        };
        self.groups_variable
            .get_or_init(|| {
                self.graph
                    .groups()
                    .map(|(id, name)| (name, names(id)))
                    .collect()
            })
            .clone()
    }

    /// `playbook_folders` may hold `group_vars` and `host_vars` too.
    pub fn variables(
        &mut self,
        host: HostId,
        playbook_folders: &[PathBuf],
    ) -> Result<HostVariables> {
        let groups = self.graph.sorted_groups(host);
        Ok(HostVariables {
            groups: self.group_variables(&groups, playbook_folders)?,
            own: self.own_variables(host, &groups, playbook_folders)?,
        })
    }

    /// For a delegate that the inventory lacks. It is in no group, but gets what `all` has, as in
    /// Ansible.
    pub fn variables_of_stranger(
        &mut self,
        name: &Str,
        playbook_folders: &[PathBuf],
    ) -> Result<HostVariables> {
        let own = crate::dict! { "inventory_hostname" => name, "inventory_hostname_short" => name.split('.').next() };
        Ok(HostVariables {
            groups: self.group_variables(&[], playbook_folders)?,
            own,
        })
    }

    fn cached_facts(&self, host: HostId) -> Result<Dict> {
        (self.context.cached_facts)(self.host_name(host))
    }

    /// What `add_host` does; `name` has no port any more. Says whether anything changed.
    pub fn add_host(&mut self, name: &str, groups: &[Str], variables: &Dict) -> Result<bool> {
        self.add(Addition::Host {
            name: name.to_owned(),
            groups: groups.to_vec(),
            variables: variables.clone(),
        })
    }

    /// What `group_by` does, in constant time. Says whether anything changed.
    pub fn add_to_group(&mut self, host: HostId, group: &str, parents: &[Str]) -> Result<bool> {
        self.add(Addition::Membership {
            host,
            group: group.to_owned(),
            parents: parents.to_vec(),
        })
    }

    fn add(&mut self, addition: Addition) -> Result<bool> {
        let graph = &mut self.graph;
        let known_groups = graph.groups().len();
        let (host, is_changed) = match &addition {
            Addition::Host {
                name,
                groups,
                variables,
            } => {
                let known = graph.find_listed(name);
                let host = known.map_or_else(|| graph.add_host(name, Some(ALL), None), Ok)?;
                let mut is_changed = graph.update_variables(host, variables) || known.is_none();
                for group in groups {
                    let group = graph.add_group(group)?;
                    is_changed |= graph.join(host, group);
                }
                (host, is_changed)
            }
            Addition::Membership {
                host,
                group,
                parents,
            } => {
                let group = graph.add_group(group)?;
                let mut is_changed = false;
                for parent in parents {
                    let parent = graph.add_group(parent)?;
                    is_changed |= graph.add_child(parent, group)?;
                }
                (
                    *host,
                    (!graph.sorted_groups(*host).contains(&group) && graph.join(*host, group))
                        || is_changed,
                )
            }
        };
        graph.adopt_groups(known_groups);
        graph.settle(host);
        if is_changed {
            self.groups_variable.take();
            self.vars_files.note_change();
        }
        self.additions.push(addition);
        Ok(is_changed)
    }
}
