//! The hosts that take no part in later plays.

use std::collections::HashSet;

use crate::inventory::HostId;

/// It lasts for the whole run. During a play, only [`super::PlayHosts`] changes it.
#[derive(Default)]
pub struct LostHosts {
    pub(super) failed: HashSet<HostId>,
    pub(super) unreachable: HashSet<HostId>,
}

impl LostHosts {
    pub fn contains(&self, host: HostId) -> bool {
        self.failed.contains(&host) || self.is_unreachable(host)
    }

    pub fn is_unreachable(&self, host: HostId) -> bool {
        self.unreachable.contains(&host)
    }

    pub fn iter(&self) -> impl Iterator<Item = HostId> {
        self.failed.union(&self.unreachable).copied()
    }

    /// A host that is both failed and unreachable counts twice, as in Ansible.
    pub fn count(&self) -> usize {
        self.failed.len() + self.unreachable.len()
    }

    pub(super) fn exit_code(&self) -> u8 {
        if !self.unreachable.is_empty() {
            4
        } else if !self.failed.is_empty() {
            2
        } else {
            0
        }
    }
}
