//! A strategy only picks what runs next. It does no I/O.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashSet;

use super::play_hosts::PlayIterator;
use crate::error::{Error, Result};
use crate::inventory::HostId;
use crate::loader::short_name;
use crate::playbook::Task;
use crate::value::Str;

pub enum Strategy {
    /// No host starts a task before all have ended the one before. `order` has the ids of all
    /// tasks, the next first.
    Linear { order: VecDeque<u64> },
    /// Each host goes at its own pace. A pinned one keeps its fork until it is through.
    Free {
        idle: VecDeque<HostId>,
        pinned: bool,
    },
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
        let free = |pinned| Strategy::Free {
            idle: hosts.iter().copied().collect(),
            pinned,
        };

        let plain_name = short_name(name).rsplit("mitogen_").next();
        match plain_name.unwrap_or_default() {
            "linear" | "debug" | "mitogen" => Ok(Strategy::Linear {
                order: VecDeque::new(),
            }),
            "free" => Ok(free(false)),
            "host_pinned" => Ok(free(true)),
            _ => {
                let error = Error::general(format!("Invalid play strategy specified: {name}"));
                let help = "tine has linear, free, host_pinned and debug, and runs no strategy \
                    plugins.";
                Err(error.at(name.origin()).with_help(help))
            }
        }
    }

    /// These hosts are never picked. `linear` needs no telling, since it is given its hosts anew
    /// for each pick.
    pub fn leave_out(&mut self, is_left_out: impl Fn(HostId) -> bool) {
        if let Strategy::Free { idle, .. } = self {
            idle.retain(|host| !is_left_out(*host));
        }
    }

    pub fn is_lockstep(&self) -> bool {
        matches!(self, Strategy::Linear { .. })
    }

    /// `None` if there is nothing to start until a host has finished. `hosts` are the batch's that
    /// can be reached.
    pub fn pick(
        &mut self,
        iterator: &mut PlayIterator,
        hosts: impl Iterator<Item = HostId>,
        load: Load,
    ) -> Option<Step> {
        match self {
            Strategy::Linear { order } if !load.has_open_steps => {
                pick_in_order(iterator, hosts, order)
            }
            Strategy::Free { idle, .. } if load.has_free_fork => pick_first_idle(iterator, idle),
            _ => None,
        }
    }

    /// These tasks come next, for whichever hosts reach them.
    pub fn schedule<'t>(
        &mut self,
        tasks: impl IntoIterator<Item = &'t Arc<Task>, IntoIter: DoubleEndedIterator>,
    ) {
        if let Strategy::Linear { order } = self {
            for task in tasks.into_iter().rev() {
                order.push_front(task.id);
            }
        }
    }

    /// The host has finished its step, and can go on.
    pub fn release(&mut self, host: HostId) {
        match self {
            Strategy::Linear { .. } => {}
            Strategy::Free { idle, pinned: true } => idle.push_front(host),
            Strategy::Free {
                idle,
                pinned: false,
            } => idle.push_back(host),
        }
    }
}

fn pick_first_idle(iterator: &mut PlayIterator, idle: &mut VecDeque<HostId>) -> Option<Step> {
    while let Some(host) = idle.pop_front() {
        if let Some(task) = iterator.advance(host) {
            return Some(Step {
                task,
                hosts: vec![host],
            });
        }
    }
    None
}

/// The first task in `order` that some host has next. The order goes round, so a host that has
/// fallen behind, as one that `clear_host_errors` brings back, catches up when the others are
/// through.
fn pick_in_order(
    iterator: &mut PlayIterator,
    hosts: impl Iterator<Item = HostId>,
    order: &mut VecDeque<u64>,
) -> Option<Step> {
    let upcoming: Vec<_> = hosts
        .filter_map(|host| Some((host, iterator.peek(host)?.id)))
        .collect();
    let wanted: HashSet<_> = upcoming.iter().map(|(_, task)| *task).collect();
    if wanted.is_empty() {
        return None;
    }

    let turn = order
        .iter()
        .position(|task| wanted.contains(task))
        .expect("every task has been scheduled");
    let chosen = order[turn];
    order.rotate_left(turn + 1);

    let hosts: Vec<_> = upcoming
        .into_iter()
        .filter(|(_, task)| *task == chosen)
        .map(|(host, _)| host)
        .collect();
    let task = hosts
        .iter()
        .map(|host| iterator.advance(*host))
        .reduce(Option::or)??;
    Some(Step { task, hosts })
}
