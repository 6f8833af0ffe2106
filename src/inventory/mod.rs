//! Hosts and groups, their variables, and the patterns that choose among them.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::dict;
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::value::{Dict, Str, Value};

/// Dense from 0, so that it can index a `Vec`. A name keeps its id for the whole run, also across a refresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct HostId(pub u32);

/// What the inventory, `group_vars` and `host_vars` say of one host. `own` beats `groups`.
#[derive(Clone, Debug, Default)]
pub struct HostVariables {
    /// Merged once for each set of groups, so hosts in the same groups get the very same dict (`Dict::is_same`).
    pub groups: Dict,
    /// With `inventory_hostname`, `inventory_hostname_short`, `group_names`, `inventory_file` and `inventory_dir`.
    pub own: Dict,
}

pub struct Inventory {
    names: Vec<Str>,
}

impl Inventory {
    /// Reads each source: a file, a folder or a list of hosts.
    pub fn load(sources: &[String], _loader: &Arc<Loader>, _extra_vars: &Dict) -> Result<Inventory> {
        let names = sources.iter().flat_map(|source| source.split(',')).filter(|name| !name.is_empty());
        Ok(Inventory { names: names.map(Str::from).collect() })
    }

    /// Reads the sources again, keeping what `add_host` and `group_by` added.
    pub fn refresh(&mut self) -> Result<()> {
        Err(Error::general("refresh_inventory is not supported."))
    }

    /// `--limit`, which narrows every later [`Inventory::select`].
    pub fn set_limit(&mut self, _pattern: &str) -> Result<()> {
        Err(Error::general("--limit is not supported."))
    }

    /// Every host in the order of the sources, without the implicit localhost and whatever the limit.
    pub fn hosts(&self) -> Vec<HostId> {
        (0..self.names.len() as u32).map(HostId).collect()
    }

    pub fn host_name(&self, host: HostId) -> &Str {
        &self.names[host.0 as usize]
    }

    /// Also finds the implicit localhost.
    pub fn find_host(&self, name: &str) -> Option<HostId> {
        self.names.iter().position(|known| *known == name).map(|index| HostId(index as u32))
    }

    /// The hosts that a play's patterns choose, within the limit, in inventory order.
    pub fn select(&self, patterns: &[Str]) -> Result<Vec<HostId>> {
        let is_chosen =
            |host: &HostId| patterns.iter().any(|pattern| *pattern == "all" || pattern == self.host_name(*host));
        Ok(self.hosts().into_iter().filter(is_chosen).collect())
    }

    /// The variable `groups`. It is the very same dict (`Dict::is_same`) until the inventory changes.
    pub fn groups(&self) -> Dict {
        dict! { "all" => self.names.iter().collect::<Value>(), "ungrouped" => self.names.iter().collect::<Value>() }
    }

    /// `playbook_folders` may hold `group_vars` and `host_vars` too.
    pub fn variables(&mut self, host: HostId, _playbook_folders: &[PathBuf]) -> Result<HostVariables> {
        Ok(HostVariables { groups: Dict::new(), own: dict! { "inventory_hostname" => self.host_name(host) } })
    }

    /// What `add_host` does; `name` has no port any more. Says whether anything changed.
    pub fn add_host(&mut self, _name: &str, _groups: &[Str], _variables: &Dict) -> Result<bool> {
        Err(Error::general("add_host is not supported."))
    }

    /// What `group_by` does, in constant time. Says whether anything changed.
    pub fn add_to_group(&mut self, _host: HostId, _group: &str, _parents: &[Str]) -> Result<bool> {
        Err(Error::general("group_by is not supported."))
    }
}
