//! The processes that are at work for a lookup or a plugin, and must not outlive tine.

use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::system;

/// There is one list for the process, since a signal may end it from any thread.
fn at_work() -> MutexGuard<'static, Vec<Pid>> {
    static AT_WORK: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
    AT_WORK.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Until `wait` returns, [`end_all`] ends this process.
pub fn watching<T>(process: Pid, wait: impl FnOnce() -> T) -> T {
    at_work().push(process);
    let result = wait();
    let mut at_work = at_work();
    if let Some(index) = at_work.iter().position(|other| *other == process) {
        at_work.swap_remove(index);
    }
    result
}

/// For a process that is about to end.
pub fn end_all() {
    at_work().iter().copied().for_each(end_with_descendants);
}

/// A process group of its own would be easier to end, but a command in one hangs if it asks for a
/// passphrase.
fn end_with_descendants(process: Pid) {
    let children = system::children_of(process);
    let _may_have_ended = kill(process, Signal::SIGTERM);
    children.into_iter().for_each(end_with_descendants);
}
