//! The runner: it gives each task to a forked child, relays between that child and the worker, and
//! sends heartbeats.
//!
//! It has one thread, which is what makes forking safe, and it ends with its standard input.

mod background;
mod child;
mod file_clock;
mod foreign;
mod leftovers;
mod login;
mod magic;
mod sources;
mod system;
mod uplink;

use std::fs::File;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::protocol::{self, Reply, Request};
use crate::seal::{KeyPair, Seal};

/// Prints `greeting`, then serves requests until the worker hangs up.
///
/// `workers_key` is given to a runner that sudo or su has started. Its own key then follows the
/// greeting.
pub fn serve(greeting: &str, workers_key: Option<&str>) -> io::Result<()> {
    system::close_inherited_files();
    system::use_builtin_name_services();
    system::survive_hangups()?;
    let (input, mut output) = system::take_standard_streams()?;
    let mut login = login::Fingerprint::take(workers_key.is_some());

    let (seal, own_key) = match workers_key {
        Some(workers_key) => {
            let pair = KeyPair::new()?;
            let own_key = pair.public.clone();
            (pair.agree_with(workers_key)?, own_key)
        }
        None => Default::default(),
    };
    output.write_all(format!("{greeting} {own_key}\n").as_bytes())?;

    let mut runner = Runner {
        input,
        output,
        seal,
        store: foreign::Store::new()?,
        magic: None,
        spare: None,
    };
    while let Ok(request) = runner.next_request() {
        match request {
            Request::Run { .. } if !login.still_holds() => return runner.reply(&Reply::Stale),
            Request::Run {
                timeout,
                heartbeat,
                hangs_up,
                ..
            } => runner.run(&request, timeout, heartbeat, hangs_up)?,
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
    seal: Seal,
    store: foreign::Store,
    magic: Option<magic::Magic>,
    /// The next task's child: the last one's if that can be reused, or else one forked while the
    /// last result travels.
    spare: Option<(Pid, UnixStream)>,
}

/// How a task has ended.
struct Ending {
    reply: Reply,
    has_changed: bool,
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
        self.reply_all(&[reply])
    }

    /// One write makes one packet.
    fn reply_all(&mut self, replies: &[&Reply]) -> io::Result<()> {
        let mut frames = Vec::new();
        for reply in replies {
            frames.extend_from_slice(&self.seal.wrap(protocol::encode(reply)?)?);
        }
        self.output.write_all(&frames)
    }

    fn next_request(&mut self) -> io::Result<Request> {
        self.seal.read(&mut self.input)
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

    fn run(
        &mut self,
        task: &Request,
        timeout: Option<Duration>,
        heartbeat: Duration,
        hangs_up: bool,
    ) -> io::Result<()> {
        let assign = |(child, mut link): (Pid, UnixStream)| {
            protocol::write(&mut link, task).map(|()| (child, link))
        };

        // Something may have killed the spare.
        let in_spare = self.spare.take().and_then(|spare| assign(spare).ok());
        let assigned = match in_spare {
            Some(assigned) => Ok(assigned),
            None => self.fork().and_then(assign),
        };
        let (child, link) = match assigned {
            Ok(assigned) => assigned,
            Err(error) => {
                let message = format!("Cannot start the module: {error}");
                return self.reply(&child::failure(&message));
            }
        };

        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let ending = self
            .relay(link, child, deadline, heartbeat)
            .inspect_err(|_| let_finish(child, hangs_up))?;
        if ending.has_changed {
            self.reply_all(&[&Reply::Changed, &ending.reply])?;
        } else {
            self.reply(&ending.reply)?;
        }

        if self.spare.is_none() {
            self.spare = self.fork().ok();
        }
        Ok(())
    }

    /// Passes frames both ways until the task has its last reply. An error means that the worker is
    /// gone.
    fn relay(
        &mut self,
        mut link: UnixStream,
        child: Pid,
        deadline: Option<Instant>,
        heartbeat: Duration,
    ) -> io::Result<Ending> {
        let mut next_beat = Instant::now() + heartbeat;
        let mut is_reusable = false;
        let mut has_changed = false;
        loop {
            let now = Instant::now();
            if deadline.is_some_and(|deadline| deadline <= now) {
                return Ok(Ending {
                    reply: Reply::TimedOut,
                    has_changed: true,
                });
            }
            if next_beat <= now {
                self.reply(&Reply::Heartbeat)?;
                next_beat = now + heartbeat;
            }

            let wake = deadline.map_or(next_beat, |deadline| deadline.min(next_beat));
            let [from_worker, from_child] = self.wait_for_frame(&link, wake - now)?;
            if from_child {
                match protocol::read(&mut link) {
                    Ok(Reply::Reusable) => is_reusable = true,
                    Ok(Reply::Changed) => has_changed = true,
                    Ok(reply @ Reply::Done(_)) => {
                        self.spare = is_reusable.then_some((child, link));
                        return Ok(Ending { reply, has_changed });
                    }
                    Ok(Reply::Identify { program, path }) => {
                        let answer = magic::Magic::identify(&mut self.magic, program, &path)
                            .unwrap_or_default();
                        protocol::write(&mut link, &Request::Chunk(answer.into())).ok();
                    }
                    Ok(reply) => self.reply(&reply)?,
                    Err(_) => {
                        return Ok(Ending {
                            reply: child::failure(&cause_of_death(child)),
                            has_changed: true,
                        });
                    }
                }
            } else if from_worker {
                let request = self.next_request()?;
                // If the child has died, the next turn reports that.
                protocol::write(&mut link, &request).ok();
            }
        }
    }

    /// Says whether the worker has sent something, and whether the child has.
    fn wait_for_frame(&self, link: &UnixStream, limit: Duration) -> io::Result<[bool; 2]> {
        let sources = [self.input.as_fd(), link.as_fd()];
        let mut watched = sources.map(|source| PollFd::new(source, PollFlags::POLLIN));
        // `poll` rounds down to whole milliseconds.
        let limit = PollTimeout::try_from(limit + Duration::from_millis(1));

        match poll(&mut watched, limit.unwrap_or(PollTimeout::MAX)) {
            Ok(_) => Ok(watched.map(|source| source.any() == Some(true))),
            // sudo passes on a SIGHUP when its terminal goes. The end of our input follows.
            Err(Errno::EINTR) => Ok([false; 2]),
            Err(error) => Err(error.into()),
        }
    }
}

fn reap_children() {
    while waitpid(None, Some(WaitPidFlag::WNOHANG))
        .is_ok_and(|status| status != WaitStatus::StillAlive)
    {}
}

fn cause_of_death(child: Pid) -> String {
    match waitpid(child, None) {
        Ok(WaitStatus::Signaled(_, signal, _)) => format!("The module was killed by {signal}."),
        _ => "The module ended without a result.".to_owned(),
    }
}

/// Lets a task whose worker has gone run to its end, so that it leaves nothing half done.
///
/// Where Ansible would have given a command a terminal, it gets the signal that the loss of one
/// brings. The module lives through that, sees its command fail, and tidies up.
fn let_finish(child: Pid, hangs_up: bool) {
    if hangs_up {
        killpg(child, Signal::SIGHUP).ok();
    }
    waitpid(child, None).ok();
}
