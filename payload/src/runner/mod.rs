//! The runner: it gives each task to a forked child, relays between that child and the worker, and
//! sends heartbeats.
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
        let hand_over = |(child, mut link): (Pid, UnixStream)| {
            protocol::write(&mut link, task).map(|()| (child, link))
        };
        // Something may have killed the spare.
        let started = self.spare.take().and_then(|spare| hand_over(spare).ok());
        let (child, link) = match started.map_or_else(|| self.fork().and_then(hand_over), Ok) {
            Ok(started) => started,
            Err(error) => {
                return self.reply(&child::failure(&format!(
                    "Cannot start the module: {error}"
                )));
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
        end: Option<Instant>,
        beat: Duration,
    ) -> io::Result<Ending> {
        let mut next_beat = Instant::now() + beat;
        let mut is_reusable = false;
        let mut has_changed = false;
        loop {
            let now = Instant::now();
            if end.is_some_and(|end| end <= now) {
                return Ok(Ending {
                    reply: Reply::TimedOut,
                    has_changed: true,
                });
            }
            if next_beat <= now {
                self.reply(&Reply::Heartbeat)?;
                next_beat = now + beat;
            }
            let wake = end.map_or(next_beat, |end| end.min(next_beat));
            let mut watched =
                [self.input.as_fd(), link.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
            let wait = PollTimeout::try_from(wake - now + Duration::from_millis(1))
                .unwrap_or(PollTimeout::MAX);
            match poll(&mut watched, wait) {
                // sudo passes on a SIGHUP when its terminal goes. The end of our input follows.
                Err(Errno::EINTR) => continue,
                outcome => outcome?,
            };
            let [from_worker, from_child] = watched.map(|fd| fd.any() == Some(true));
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
