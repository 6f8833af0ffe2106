//! A libssh2 session that several threads use, each with its own channel. No call blocks, and calls
//! take turns.

use std::io;
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags};
use ssh2::{BlockDirections, ErrorCode, Session};

use super::message::Message;
use super::packets;
use super::socket::Socket;
use crate::connection::process::{Countdown, wait_for};
use crate::connection::{locked, unreachable};
use crate::error::{Error, Result};
use crate::event;
use crate::process::system::Bell;

pub const TIMED_OUT: ErrorCode = ErrorCode::Session(-9);
pub const MUST_WAIT: ErrorCode = ErrorCode::Session(-37);

pub type Ssh2Result<T> = Result<T, ssh2::Error>;

pub struct Wire {
    pub session: Session,
    pub socket: Arc<Socket>,
    traffic: Mutex<Traffic>,
}

#[derive(Default)]
struct Traffic {
    /// Counts the packets that have come in, and the half-sent ones that have gone out at last.
    events: u64,
    /// Those who wait for the next event.
    sleepers: Vec<Arc<Bell>>,
    /// Bells that nobody waits at, kept to spare a system call.
    bells: Vec<Arc<Bell>>,
    host_keys: Vec<Vec<u8>>,
    last_channel: u32,
}

/// How things stood at a call, for the wait that follows it.
#[derive(Clone, Copy)]
pub struct Moment {
    events_before: u64,
    /// A packet is half sent. No other can be sent until the call that has begun it is repeated.
    pub is_sending: bool,
}

impl Wire {
    pub fn new(mut session: Session, socket: Socket) -> Wire {
        let socket = Arc::new(socket);
        session.set_tcp_stream(socket.clone());
        session.set_blocking(false);
        Wire {
            session,
            socket,
            traffic: Mutex::default(),
        }
    }

    /// Every use of the session or of a channel goes through here.
    pub fn call<T>(&self, call: impl FnOnce() -> T) -> (T, Moment) {
        let mut traffic = locked(&self.traffic);
        let was_sending = self.is_sending();
        let (outcome, heard) = packets::during(call);
        let moment = Moment {
            events_before: traffic.events,
            is_sending: self.is_sending(),
        };

        (0..heard.questions).for_each(|_| event::round_trip());
        traffic.last_channel = heard.channel.unwrap_or(traffic.last_channel);
        if !heard.host_keys.is_empty() {
            traffic.host_keys = heard.host_keys;
        }
        traffic.events += heard.packets + u64::from(was_sending && !moment.is_sending);
        if traffic.events != moment.events_before {
            for bell in traffic.sleepers.drain(..) {
                bell.ring();
            }
        }
        (outcome, moment)
    }

    fn is_sending(&self) -> bool {
        matches!(
            self.session.block_directions(),
            BlockDirections::Outbound | BlockDirections::Both
        )
    }

    /// Waits until the call that was made at `moment` is worth repeating, and tells whether it is.
    pub fn wait(&self, moment: Moment, limit: Duration) -> Result<bool> {
        let bell = {
            let mut traffic = locked(&self.traffic);
            if traffic.events != moment.events_before {
                return Ok(true);
            }
            let bell = match traffic.bells.pop() {
                Some(bell) => bell,
                None => Arc::new(Bell::new().map_err(lost)?),
            };
            traffic.sleepers.push(bell.clone());
            bell
        };

        self.socket.acknowledge().map_err(lost)?;
        let events = if moment.is_sending {
            PollFlags::POLLIN | PollFlags::POLLOUT
        } else {
            PollFlags::POLLIN
        };
        let watched = &mut [
            PollFd::new(self.socket.as_fd(), events),
            PollFd::new(bell.as_fd(), PollFlags::POLLIN),
        ];
        let is_ready = wait_for(watched, limit);

        let mut traffic = locked(&self.traffic);
        match traffic
            .sleepers
            .iter()
            .position(|sleeper| Arc::ptr_eq(sleeper, &bell))
        {
            Some(index) => {
                traffic.sleepers.swap_remove(index);
            }
            None => bell.silence(),
        }
        traffic.bells.push(bell);
        is_ready
    }

    /// Repeats a call until it no longer has to wait.
    pub fn complete<T>(
        &self,
        timeout: Duration,
        mut call: impl FnMut() -> Ssh2Result<T>,
    ) -> Ssh2Result<T> {
        let mut countdown = Countdown::new(timeout);
        loop {
            match self.call(&mut call) {
                (Err(error), moment) if error.code() == MUST_WAIT => {
                    let waited = countdown.wait(|limit| self.wait(moment, limit));
                    waited
                        .and_then(Result::ok)
                        .ok_or_else(|| ssh2::Error::new(TIMED_OUT, "the host does not answer"))?;
                }
                (outcome, _) => return outcome,
            }
        }
    }

    /// Sends a message that gets no answer.
    pub fn send(&self, message: &Message, timeout: Duration) -> Ssh2Result<()> {
        self.complete(timeout, || packets::send(&self.session, message.bytes()))
    }

    /// The server's number for the channel that it has opened last.
    pub fn last_channel(&self) -> u32 {
        locked(&self.traffic).last_channel
    }

    /// The keys that the host has announced as its own.
    pub fn host_keys(&self) -> Vec<Vec<u8>> {
        locked(&self.traffic).host_keys.clone()
    }

    pub fn has_unread_bytes(&self) -> bool {
        wait_for(
            &mut [PollFd::new(self.socket.as_fd(), PollFlags::POLLIN)],
            Duration::ZERO,
        )
        .unwrap_or(false)
    }

    /// Makes every further call fail at once.
    pub fn cut(&self) -> io::Result<()> {
        self.socket.shut_down()
    }
}

impl Drop for Wire {
    /// Says goodbye without waiting. With the socket shut, freeing the session cannot wait for a
    /// frozen host either.
    fn drop(&mut self) {
        self.session.set_blocking(false);
        self.session
            .disconnect(None, "disconnected by user", None)
            .ok();
        self.cut().ok();
    }
}

pub fn lost(cause: impl std::fmt::Display) -> Error {
    unreachable(format!("The connection to the host was lost: {cause}"))
}
