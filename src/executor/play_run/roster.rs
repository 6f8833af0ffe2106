//! Who is in the play, as the `ansible_play_*` variables tell it.

use std::cell::OnceCell;
use std::collections::HashMap;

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
    layers: OnceCell<Layers>,
}

impl Roster {
    pub fn new(all: &[HostId], batch: &[HostId]) -> Roster {
        Roster {
            all: all.iter().copied().collect(),
            batch: batch.into(),
            removals: HashMap::new(),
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
        self.removals.entry(host).and_modify(|count| *count = count.saturating_sub(1));
        self.layers.take();
    }

    /// After the inventory has been read again. No host joins a batch that has begun.
    pub fn renew(&mut self, all: Vec<HostId>) {
        self.all = all.into_iter().collect();
        self.batch.retain(|host| self.all.contains(host));
        self.layers.take();
    }

    pub fn layers(&self, manager: &VariableManager) -> &Layers {
        self.layers.get_or_init(|| {
            let names = |hosts: &[HostId], even_removed: bool| -> Value {
                let is_shown = |host: &&HostId| even_removed || self.removals.get(host).is_none_or(|count| *count == 0);
                manager.with_inventory(|inventory| {
                    hosts.iter().filter(is_shown).map(|host| inventory.host_name(*host)).collect()
                })
            };
            let (batch, all) = (names(&self.batch, false), Vec::from_iter(self.all.iter().copied()));
            let mut layers = Layers::default();
            let magic = dict! {
                "ansible_play_hosts_all" => names(&all, true),
                "ansible_play_hosts" => names(&all, false),
                "ansible_play_batch" => &batch,
                "play_hosts" => batch,
            };
            layers.set(Level::BatchMagic, magic);
            layers
        })
    }
}
