//! The runner: it gives each task to a forked child, relays between that child and the worker, and sends heartbeats.
//!
//! It has one thread, which is what makes forking safe, and it ends with its standard input.

mod background;
mod child;
mod file_clock;
mod foreign;
mod login;
mod magic;
mod sources;
mod system;

use std::fs::File;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::protocol::{self, Reply, Request};

/// How long a task that nobody waits for any more gets to remove what it has half written.
const GRACE: Duration = Duration::from_secs(2);

/// Prints `greeting`, then serves requests until the worker hangs up.
pub fn serve(greeting: &str) -> io::Result<()> {
    system::close_inherited_files();
    system::use_builtin_name_services();
    system::survive_hangups()?;
    let (input, mut output) = system::take_standard_streams()?;
    let login = login::Fingerprint::now();
    output.write_all(format!("{greeting}\n").as_bytes())?;
    let mut runner = Runner { input, output, store: foreign::Store::new()?, magic: None, spare: None };
    while let Ok(request) = protocol::read(&mut runner.input) {
        match request {
            Request::Run { .. } if login != login::Fingerprint::now() => return runner.reply(&Reply::Stale),
            Request::Run { timeout, heartbeat, .. } => runner.run(&request, timeout, heartbeat)?,
            Request::Ping => runner.reply(&Reply::Heartbeat)?,
            // The rest of a file whose task has ended.
            Request::Chunk(_) | Request::End(_) => {}
        }
    }
    Ok(())
}

struct Runner {
    input: File,
    output: File,
    store: foreign::Store,
    magic: Option<magic::Magic>,
    /// The next task's child: the last one's if that can be reused, or else one forked while the last result travels.
    spare: Option<(Pid, UnixStream)>,
}

/// An account cannot be removed while it has a process, so none may outlast the runner.
impl Drop for Runner {
    fn drop(&mut self) {
        if let Some((child, link)) = self.spare.take() {
            link.shutdown(Shutdown::Both).ok();
            waitpid(child, None).ok();
        }
    }
}

impl Runner {
    fn reply(&mut self, reply: &Reply) -> io::Result<()> {
        protocol::write(&mut self.output, reply)
    }

    /// A child that waits for its task, and our way to it.
    fn fork(&mut self) -> io::Result<(Pid, UnixStream)> {
        reap_children();
        let (link, childs_link) = UnixStream::pair()?;
        let Some(child) = system::fork()? else {
            drop(link);
            // An abandoned child must not keep the connection open.
            system::close_in_child([&self.input, &self.output]);
            self.store.leave_to_parent();
            child::run(childs_link, &self.store)
        };
        Ok((child, link))
    }

    fn run(&mut self, task: &Request, timeout: Option<Duration>, heartbeat: Duration) -> io::Result<()> {
        let hand_over = |(child, mut link): (Pid, UnixStream)| protocol::write(&mut link, task).map(|()| (child, link));
        // Something may have killed the spare.
        let started = self.spare.take().and_then(|spare| hand_over(spare).ok());
        let (child, link) = match started.map_or_else(|| self.fork().and_then(hand_over), Ok) {
            Ok(started) => started,
            Err(error) => return self.reply(&child::failure(&format!("Cannot start the module: {error}"))),
        };
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        match self.relay(link, child, deadline, heartbeat) {
            Ok(last) => self.reply(&last).map(|()| self.spare = self.spare.take().or_else(|| self.fork().ok())),
            Err(hangup) => {
                hang_up(child);
                Err(hangup)
            }
        }
    }

    /// Passes frames both ways until the task has its last reply. An error means that the worker is gone.
    fn relay(&mut self, mut link: UnixStream, child: Pid, end: Option<Instant>, beat: Duration) -> io::Result<Reply> {
        let (mut next_beat, mut is_reusable) = (Instant::now() + beat, false);
        loop {
            let now = Instant::now();
            if end.is_some_and(|end| end <= now) {
                return Ok(Reply::TimedOut);
            }
            if next_beat <= now {
                self.reply(&Reply::Heartbeat)?;
                next_beat = now + beat;
            }
            let wake = end.map_or(next_beat, |end| end.min(next_beat));
            let mut watched = [self.input.as_fd(), link.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
            poll(
                &mut watched,
                PollTimeout::try_from(wake - now + Duration::from_millis(1)).unwrap_or(PollTimeout::MAX),
            )?;
            let [from_worker, from_child] = watched.map(|fd| fd.any() == Some(true));
            if from_child {
                match protocol::read(&mut link) {
                    Ok(Reply::Reusable) => is_reusable = true,
                    Ok(done @ Reply::Done(_)) => {
                        self.spare = is_reusable.then_some((child, link));
                        return Ok(done);
                    }
                    Ok(Reply::Identify { program, path }) => {
                        let answer = magic::Magic::identify(&mut self.magic, program, &path).unwrap_or_default();
                        protocol::write(&mut link, &Request::Chunk(answer.into())).ok();
                    }
                    Ok(reply) => self.reply(&reply)?,
                    Err(_) => return Ok(child::failure(&cause_of_death(child))),
                }
            } else if from_worker {
                let request: Request = protocol::read(&mut self.input)?;
                // If the child has died, the next turn reports that.
                protocol::write(&mut link, &request).ok();
            }
        }
    }
}

fn reap_children() {
    while waitpid(None, Some(WaitPidFlag::WNOHANG)).is_ok_and(|status| status != WaitStatus::StillAlive) {}
}

fn cause_of_death(child: Pid) -> String {
    match waitpid(child, None) {
        Ok(WaitStatus::Signaled(_, signal, _)) => format!("The module was killed by {signal}."),
        _ => "The module ended without a result.".to_owned(),
    }
}

/// Ends a task as the loss of its terminal would, which is what ends it under Ansible: `nohup` protects a command.
/// The module itself lives through the signal, sees its command or its transfer fail, and tidies up.
fn hang_up(child: Pid) {
    let start = Instant::now();
    killpg(child, Signal::SIGHUP).ok();
    while waitpid(child, Some(WaitPidFlag::WNOHANG)) == Ok(WaitStatus::StillAlive) {
        if start.elapsed() > GRACE {
            kill(child, Signal::SIGKILL).ok();
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}
