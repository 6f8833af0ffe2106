//! A strategy only picks what runs next. It does no I/O.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::sync::Arc;

use super::play_iterator::{PlayIterator, Position};
use crate::error::{Error, Result};
use crate::inventory::HostId;
use crate::loader::short_name;
use crate::playbook::Task;
use crate::value::Str;

pub enum Strategy {
    /// No host starts a task before all have ended the one before.
    Linear { last: Vec<Position> },
    /// Each host goes at its own pace. A pinned one keeps its fork until it is through.
    Free { idle: VecDeque<HostId>, pinned: bool },
}

/// A task, and the hosts that have moved on to it.
pub struct Step {
    pub task: Arc<Task>,
    pub hosts: Vec<HostId>,
}

/// How busy the play is.
#[derive(Clone, Copy)]
pub struct Load {
    pub has_open_steps: bool,
    pub has_free_fork: bool,
}

impl Strategy {
    /// Mitogen's strategies are the plain ones with a faster connection, which tine has anyway.
    pub fn named(name: &Str, hosts: &[HostId]) -> Result<Strategy> {
        let free = |pinned| Strategy::Free { idle: hosts.iter().copied().collect(), pinned };
        match short_name(name).rsplit("mitogen_").next().unwrap_or_default() {
            "linear" | "debug" | "mitogen" => Ok(Strategy::Linear { last: Vec::new() }),
            "free" => Ok(free(false)),
            "host_pinned" => Ok(free(true)),
            _ => Err(Error::general(format!("Invalid play strategy specified: {name}"))
                .at(name.origin())
                .with_help("tine has linear, free, host_pinned and debug, and runs no strategy plugins.")),
        }
    }

    pub fn is_lockstep(&self) -> bool {
        matches!(self, Strategy::Linear { .. })
    }

    /// `None` if there is nothing to start until a host has finished. `hosts` are the batch's that can be reached.
    pub fn pick(
        &mut self,
        iterator: &mut PlayIterator,
        hosts: impl Iterator<Item = HostId>,
        load: Load,
    ) -> Option<Step> {
        match self {
            Strategy::Linear { last } if !load.has_open_steps => pick_earliest(iterator, hosts, last),
            Strategy::Free { idle, .. } if load.has_free_fork => std::iter::from_fn(|| idle.pop_front())
                .find_map(|host| Some(Step { task: iterator.advance(host)?, hosts: vec![host] })),
            _ => None,
        }
    }

    /// The host has finished its step, and can go on.
    pub fn release(&mut self, host: HostId) {
        match self {
            Strategy::Linear { .. } => {}
            Strategy::Free { idle, pinned: true } => idle.push_front(host),
            Strategy::Free { idle, pinned: false } => idle.push_back(host),
        }
    }
}

/// A host that `clear_host_errors` has brought back may be behind the others. It catches up when they are through.
fn pick_earliest(
    iterator: &mut PlayIterator,
    hosts: impl Iterator<Item = HostId>,
    last: &mut Vec<Position>,
) -> Option<Step> {
    let mut earliest = Vec::new();
    for host in hosts {
        if iterator.peek(host).is_none() {
            continue;
        }
        let is_behind = |host| iterator.position(host).lt(last.iter().copied());
        let compare = |first| match iterator.position(host).cmp(iterator.position(first)) {
            Ordering::Equal => Ordering::Equal,
            order => is_behind(host).cmp(&is_behind(first)).then(order),
        };
        match earliest.first().copied().map_or(Ordering::Equal, compare) {
            Ordering::Less => earliest = vec![host],
            Ordering::Equal => earliest.push(host),
            Ordering::Greater => {}
        }
    }
    *last = iterator.position(*earliest.first()?).collect();
    let task = earliest.iter().map(|host| iterator.advance(*host)).reduce(Option::or)??;
    Some(Step { task, hosts: earliest })
}
