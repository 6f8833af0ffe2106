//! Who is in the play, as the `ansible_play_*` variables tell it.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::LostHosts;
use crate::dict;
use crate::inventory::HostId;
use crate::value::{Dict, Value};
use crate::vars::{Layers, Level, VariableManager};

pub struct Roster {
    /// The hosts of every batch.
    all: IndexSet<HostId>,
    batch: Vec<HostId>,
    /// How often each host has failed or ended, less how often it was rescued.
    removals: HashMap<HostId, usize>,
    /// Those that have failed in this batch, whether or not they still have something to run.
    failed: HashSet<HostId>,
    /// Built when a task first needs them, and let go at each change.
    variables: OnceCell<Layers>,
}

impl Roster {
    pub fn new(all: &[HostId], batch: &[HostId]) -> Roster {
        Roster {
            all: all.iter().copied().collect(),
            batch: batch.into(),
            removals: HashMap::new(),
            failed: HashSet::new(),
            variables: OnceCell::new(),
        }
    }

    pub(super) fn batch(&self) -> &[HostId] {
        &self.batch
    }

    pub(super) fn add(&mut self, host: HostId) {
        self.all.insert(host);
        self.variables.take();
    }

    pub(super) fn remove(&mut self, host: HostId) {
        *self.removals.entry(host).or_default() += 1;
        self.variables.take();
    }

    pub(super) fn restore(&mut self, host: HostId) {
        if let Some(count) = self.removals.get_mut(&host) {
            *count = count.saturating_sub(1);
        }
        self.variables.take();
    }

    pub(super) fn failed(&self) -> &HashSet<HostId> {
        &self.failed
    }

    pub(super) fn mark_failed(&mut self, host: HostId) {
        self.failed.insert(host);
        self.variables.take();
    }

    pub(super) fn clear_failures(&mut self) {
        self.failed.clear();
        self.variables.take();
    }

    /// After the inventory has been read again. No host joins a batch that has begun.
    pub(super) fn renew(&mut self, all: Vec<HostId>) {
        self.all = all.into_iter().collect();
        self.batch.retain(|host| self.all.contains(host));
        self.variables.take();
    }

    pub fn variables(&self, manager: &VariableManager, lost: &LostHosts) -> &Layers {
        self.variables.get_or_init(|| {
            let mut layers = Layers::default();
            layers.set(Level::BatchMagic, self.lists(manager, lost));
            layers
        })
    }

    fn lists(&self, manager: &VariableManager, lost: &LostHosts) -> Dict {
        let is_in_play = |host: &&HostId| self.removals.get(host).is_none_or(|count| *count == 0);
        let has_failed = |host: &&HostId| self.failed.contains(host);
        let is_current = |host: &&HostId| !has_failed(host) && !lost.is_unreachable(**host);

        let batch = names(self.batch.iter().filter(is_in_play), manager);
        dict! {
            "ansible_play_hosts_all" => names(self.all.iter(), manager),
            "ansible_play_hosts" => names(self.all.iter().filter(is_in_play), manager),
            "ansible_play_batch" => &batch,
            "play_hosts" => batch,
            "ansible_current_hosts" => names(self.batch.iter().filter(is_current), manager),
            "ansible_failed_hosts" => names(self.batch.iter().filter(has_failed), manager),
        }
    }
}

fn names<'h>(hosts: impl Iterator<Item = &'h HostId>, manager: &VariableManager) -> Value {
    manager.with_inventory(|inventory| hosts.map(|host| inventory.host_name(*host)).collect())
}
