//! The small process that forks workers.
//!
//! A fork copies the parent's heap and whatever locks its threads hold. So the controller forks
//! this process first of all, while it is small and has one thread, and every worker is forked from
//! here.

#![allow(unsafe_code)]

use std::fs::File;

use ipc_channel::ipc;
use nix::sys::signal::{SigHandler, Signal, signal};
use nix::unistd::{ForkResult, dup2_stdin, dup2_stdout, fork};

use super::messages::FromWorker;
use super::queue::{Outlet, Receiver, Sender, broken};
use super::worker::{self, WriteDetails};
use crate::connection::RunId;
use crate::error::{Error, Result};
use crate::process::system::{self, Mailbox, Mailer};

pub struct Spawner(Mailer<(Receiver, Sender)>);

impl Spawner {
    /// Must be called while the process has no other thread.
    pub fn start(write_details: WriteDetails) -> Result<Spawner> {
        crate::process::open_files::raise_open_file_limit();
        crate::process::shared_memory::random_bytes();
        crate::disturbance::share_with_forks()?;
        crate::vault::share_with_forks()?;
        system::share_with_forks().map_err(broken)?;
        let run = RunId::random()?;
        let (orders, receiver) = system::mail().map_err(broken)?;

        // SAFETY: there is one thread, as the caller promises.
        match unsafe { fork() }.map_err(|error| Error::cannot_start("a process", error))? {
            ForkResult::Parent { .. } => Ok(Spawner(orders)),
            ForkResult::Child => {
                drop(orders);
                serve(receiver, run, write_details)
            }
        }
    }

    /// The controller's ends of a new worker's queues. If the fork fails, they tell why and close.
    pub(super) fn spawn(&self) -> Result<(Sender, Receiver)> {
        let (to_worker, jobs) = ipc::channel().map_err(broken)?;
        let (reports, from_worker) = ipc::channel().map_err(broken)?;

        self.0.send((jobs, reports)).map_err(broken)?;
        Ok((to_worker, from_worker))
    }
}

/// Ends when the controller does.
fn serve(orders: Mailbox<(Receiver, Sender)>, run: RunId, write_details: WriteDetails) -> ! {
    // The terminal is the controller's, and whoever reads its output should not wait for us.
    if let Ok(nothing) = File::options().read(true).write(true).open("/dev/null") {
        let _best_effort = dup2_stdin(&nothing).and(dup2_stdout(&nothing));
    }
    on_child_exit(SigHandler::SigIgn);

    while let Some(queues) = orders.receive() {
        // SAFETY: this process never has a second thread.
        match unsafe { fork() } {
            Ok(ForkResult::Child) => {
                drop(orders);
                on_child_exit(SigHandler::SigDfl);
                if let Ok((jobs, reports)) = queues.open() {
                    worker::serve(&jobs, reports, run, write_details);
                }
                break;
            }
            Ok(ForkResult::Parent { .. }) => {}
            Err(cause) => {
                let refusal =
                    FromWorker::NotStarted(Error::cannot_start("a worker process", cause));
                if let Ok((_jobs, reports)) = queues.open() {
                    let _controller_has_gone = Outlet::new(reports, None).send(&[refusal]);
                }
            }
        }
    }

    // SAFETY: `_exit` can always be called. It skips the exit handlers, which other threads may be
    // in the way of.
    unsafe { nix::libc::_exit(0) }
}

/// Ignoring the signal makes the kernel clear away the workers that end.
fn on_child_exit(handler: SigHandler) {
    // SAFETY: neither of the two handlers runs code of ours.
    let _cannot_fail = unsafe { signal(Signal::SIGCHLD, handler) };
}
