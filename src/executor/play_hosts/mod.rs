//! The hosts of a play, and the one owner of their fates. It does no I/O.
//!
//! Ansible keeps three accounts of a failure, and a playbook can tell them apart:
//!
//! - the [`PlayIterator`] knows which `rescue` or `always` the failure leads to;
//! - the [`Roster`] knows what `ansible_play_hosts` and `max_fail_percentage` make of it;
//! - [`LostHosts`] knows whether the host takes part in later plays.
//!
//! Others may read these, but only [`PlayHosts`] can fail, rescue or end a host in them.

mod iterator;
mod lost;
mod roster;

pub use iterator::{PlayIterator, Scout};
pub use lost::LostHosts;
pub use roster::{AllHosts, Roster};

use crate::inventory::HostId;
use crate::vars::{Layers, VariableManager};

pub struct PlayHosts<'r> {
    pub iterator: PlayIterator,
    roster: Roster,
    lost: &'r mut LostHosts,
}

impl<'r> PlayHosts<'r> {
    /// Hosts that earlier plays have lost stay in the batch, but run nothing.
    pub fn new(mut iterator: PlayIterator, mut roster: Roster, lost: &'r mut LostHosts) -> Self {
        for host in lost.iter() {
            roster.remove(host);
        }
        for host in roster.batch() {
            if lost.failed.contains(host) {
                iterator.end_host(*host, false);
            }
        }

        PlayHosts {
            iterator,
            roster,
            lost,
        }
    }

    pub fn batch(&self) -> &[HostId] {
        self.roster.batch()
    }

    pub fn is_unreachable(&self, host: HostId) -> bool {
        self.lost.is_unreachable(host)
    }

    /// The hosts of the batch that can be reached, failed ones too.
    pub fn reachable(&self) -> Vec<HostId> {
        reachable(&self.roster, self.lost).collect()
    }

    /// What a strategy picks from: the iterator, and the hosts that can be reached.
    pub fn candidates(&mut self) -> (&mut PlayIterator, impl Iterator<Item = HostId>) {
        (&mut self.iterator, reachable(&self.roster, self.lost))
    }

    /// How many hosts count against `max_fail_percentage`.
    pub fn failed_count(&self) -> usize {
        self.roster.failed().len()
    }

    /// `ansible_play_hosts` and its kin.
    pub fn variables(&self, manager: &VariableManager) -> &Layers {
        self.roster.variables(manager, self.lost)
    }

    /// A task has failed on `host`, which goes to its `rescue` or `always`, or out of the play.
    /// Under `run_once`, so does every other host.
    pub fn fail_task(&mut self, host: HostId, run_once: bool) {
        let is_rescued = self.iterator.would_rescue(host);

        if run_once {
            for host in self.reachable() {
                self.interrupt(host);
            }
            if is_rescued {
                self.roster.restore(host);
            }
        } else if is_rescued {
            self.iterator.fail(host);
        } else {
            self.interrupt(host);
        }

        if self.iterator.has_failed(host) {
            self.roster.mark_failed(host);
        }
    }

    /// Fails a host for another host's sake, or for an include that cannot be opened. It counts as
    /// failed at once, even if a `rescue` lets it go on.
    pub fn fail_outright(&mut self, host: HostId) {
        self.roster.mark_failed(host);
        self.interrupt(host);
    }

    pub fn has_failed(&self, host: HostId) -> bool {
        self.roster.failed().contains(&host)
    }

    /// Whether it has come to its end with a failure that was not dealt with.
    pub fn has_ended_badly(&mut self, host: HostId) -> bool {
        self.iterator.has_failed(host)
    }

    /// Counts a host as failed but leaves it in its place, unless it is in a `rescue` or an
    /// `always`. Says whether it did.
    pub fn write_off(&mut self, host: HostId) -> bool {
        let is_lost = !self.iterator.is_recovering(host);
        if is_lost {
            self.roster.mark_failed(host);
        }
        is_lost
    }

    fn interrupt(&mut self, host: HostId) {
        self.iterator.fail(host);
        self.roster.remove(host);
    }

    pub fn mark_unreachable(&mut self, host: HostId) {
        self.lost.unreachable.insert(host);
        self.roster.remove(host);
    }

    /// `meta: end_host`
    pub fn end_host(&mut self, host: HostId, clears_rescue: bool) {
        self.iterator.end_host(host, clears_rescue);
        self.roster.remove(host);
    }

    /// `meta: end_batch` and `meta: end_play`
    pub fn end_all(&mut self, clears_rescue: bool) {
        for host in self.reachable() {
            self.end_host(host, clears_rescue);
        }
    }

    /// `meta: clear_host_errors`
    pub fn clear_errors(&mut self) {
        self.roster.clear_failures();

        for host in self.roster.batch() {
            self.lost.failed.remove(host);
            self.lost.unreachable.remove(host);
            self.iterator.clear_errors(*host);
        }
    }

    /// In Ansible a host of `add_host` counts among `ansible_play_hosts` at once, though it takes
    /// no part in the play.
    pub fn add(&mut self, host: HostId) {
        self.roster.add(host);
    }

    /// `all` are the play's hosts after `meta: refresh_inventory`.
    pub fn renew(&mut self, all: Vec<HostId>) {
        self.roster.renew(all);
    }

    /// Ends the batch: its failed hosts are lost to later plays. Gives the run's exit code so far.
    pub fn finish(&mut self) -> u8 {
        for host in self.roster.batch() {
            if self.iterator.has_failed(*host) {
                self.lost.failed.insert(*host);
            }
        }
        let exit_code = self.lost.exit_code();

        // A host that was failed outright and then rescued is lost to later plays, but not yet to
        // the exit code.
        self.lost.failed.extend(self.roster.failed());
        exit_code
    }

    /// Failures count here only after [`PlayHosts::finish`].
    pub fn are_all_lost(&self) -> bool {
        self.batch().iter().all(|host| self.lost.contains(*host))
    }
}

fn reachable(roster: &Roster, lost: &LostHosts) -> impl Iterator<Item = HostId> {
    let batch = roster.batch().iter().copied();
    batch.filter(|host| !lost.is_unreachable(*host))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::playbook::{Block, Task};

    const BATCH: [HostId; 2] = [HostId(0), HostId(1)];

    /// Both hosts are at the one task of a block that has a `rescue`.
    fn at_a_rescued_task(lost: &mut LostHosts) -> PlayHosts<'_> {
        let block = Block {
            rescue: vec![Task::default().into()],
            ..Block::of(vec![Task::default().into()])
        };
        let iterator = PlayIterator::new(Block::of(vec![block.into()]), Vec::new(), &BATCH);

        let mut hosts = PlayHosts::new(iterator, Roster::new(&AllHosts::new(&BATCH), &BATCH), lost);
        for host in BATCH {
            hosts.iterator.advance(host);
        }
        hosts
    }

    #[test]
    fn a_rescued_host_is_not_lost() {
        let mut lost = LostHosts::default();
        let mut hosts = at_a_rescued_task(&mut lost);

        hosts.fail_task(BATCH[0], false);
        assert!(hosts.iterator.advance(BATCH[0]).is_some());

        assert_eq!(hosts.finish(), 0);
        assert_eq!(lost.count(), 0);
    }

    #[test]
    fn a_host_that_is_failed_outright_is_lost_despite_its_rescue() {
        let mut lost = LostHosts::default();
        let mut hosts = at_a_rescued_task(&mut lost);

        hosts.fail_outright(BATCH[1]);
        assert!(hosts.iterator.advance(BATCH[1]).is_some());

        assert_eq!(hosts.finish(), 0);
        assert_eq!(Vec::from_iter(lost.iter()), [BATCH[1]]);
    }

    #[test]
    fn clearing_errors_brings_an_unreachable_host_back() {
        let mut lost = LostHosts::default();
        let mut hosts = at_a_rescued_task(&mut lost);

        hosts.mark_unreachable(BATCH[0]);
        assert_eq!(hosts.reachable(), [BATCH[1]]);

        hosts.clear_errors();
        assert_eq!(hosts.reachable(), BATCH);
        assert_eq!(hosts.finish(), 0);
    }
}
