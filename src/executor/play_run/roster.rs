//! Who is in the play, as the `ansible_play_*` variables tell it.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use crate::dict;
use crate::inventory::HostId;
use crate::value::Value;
use crate::vars::{Layers, Level, VariableManager};

pub struct Roster {
    all: IndexSet<HostId>,
    batch: Vec<HostId>,
    /// How often each host has failed or ended, less how often it was rescued.
    removals: HashMap<HostId, usize>,
    /// Those that have failed in this batch, whether or not they still have something to run.
    failed: HashSet<HostId>,
    layers: OnceCell<Layers>,
}

impl Roster {
    pub fn new(all: &[HostId], batch: &[HostId]) -> Roster {
        Roster {
            all: all.iter().copied().collect(),
            batch: batch.into(),
            removals: HashMap::new(),
            failed: HashSet::new(),
            layers: OnceCell::new(),
        }
    }

    pub fn batch(&self) -> &[HostId] {
        &self.batch
    }

    pub fn add(&mut self, host: HostId) {
        self.all.insert(host);
        self.layers.take();
    }

    pub fn remove(&mut self, host: HostId) {
        *self.removals.entry(host).or_default() += 1;
        self.layers.take();
    }

    pub fn restore(&mut self, host: HostId) {
        self.removals
            .entry(host)
            .and_modify(|count| *count = count.saturating_sub(1));
        self.layers.take();
    }

    pub fn failed(&self) -> &HashSet<HostId> {
        &self.failed
    }

    pub fn mark_failed(&mut self, host: HostId) {
        self.failed.insert(host);
        self.layers.take();
    }

    pub fn clear_failures(&mut self) {
        self.failed.clear();
        self.layers.take();
    }

    /// After the inventory has been read again. No host joins a batch that has begun.
    pub fn renew(&mut self, all: Vec<HostId>) {
        self.all = all.into_iter().collect();
        self.batch.retain(|host| self.all.contains(host));
        self.layers.take();
    }

    /// `unreachable` may change only together with the roster, since the layers are kept until
    /// then.
    pub fn layers(&self, manager: &VariableManager, unreachable: &HashSet<HostId>) -> &Layers {
        self.layers.get_or_init(|| {
            let names = |hosts: &[HostId], is_listed: &dyn Fn(&HostId) -> bool| -> Value {
                let listed = hosts.iter().filter(|host| is_listed(host));
                manager.with_inventory(|inventory| {
                    listed.map(|host| inventory.host_name(*host)).collect()
                })
            };
            let is_in_play =
                |host: &HostId| self.removals.get(host).is_none_or(|count| *count == 0);
            let is_current =
                |host: &HostId| !self.failed.contains(host) && !unreachable.contains(host);
            let (batch, all) = (
                names(&self.batch, &is_in_play),
                Vec::from_iter(self.all.iter().copied()),
            );
            let magic = dict! {
                "ansible_play_hosts_all" => names(&all, &|_| true),
                "ansible_play_hosts" => names(&all, &is_in_play),
                "ansible_play_batch" => &batch,
                "play_hosts" => batch,
                "ansible_current_hosts" => names(&self.batch, &is_current),
                "ansible_failed_hosts" => names(&self.batch, &|host| self.failed.contains(host)),
            };
            let mut layers = Layers::default();
            layers.set(Level::BatchMagic, magic);
            layers
        })
    }
}
