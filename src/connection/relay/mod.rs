//! Shares a login between workers, which need the same host when tasks are delegated to it.
//!
//! Each login has an abstract socket. The worker that binds it logs in and is the *owner*. The
//! others connect to it as *guests*, and the owner makes each of their calls for them.

mod guest;
mod owner;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags};
use nix::sys::socket::{getsockopt, sockopt};
use nix::unistd::Uid;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tine_payload::protocol::MAX_FRAME;

use self::guest::Borrowed;
use self::owner::Reception;
use super::RunId;
use super::process::{Transport, wait_for};
use super::target::LoginKey;
use crate::error::Result;

/// What a guest says first on a connection.
#[derive(Serialize, Deserialize)]
enum Purpose {
    /// The login lasts while this connection does, and the connection ends with the login.
    Join,
    /// The connection then carries this command's [`Call`]s.
    Spawn {
        command: String,
        terminal: bool,
    },
    Close,
}

/// The methods of [`super::process::Pipes`].
#[derive(Serialize, Deserialize)]
enum Call {
    Pump {
        #[serde(with = "serde_bytes")]
        input: Vec<u8>,
        wait: Duration,
    },
    CloseInput,
    ExitStatus,
}

#[derive(Serialize, Deserialize)]
struct Pumped {
    written: usize,
    #[serde(with = "serde_bytes")]
    stdout: Vec<u8>,
    #[serde(with = "serde_bytes")]
    stderr: Vec<u8>,
    ended: bool,
    silence: Duration,
}

pub struct Relay {
    run: RunId,
    /// There is none if its thread cannot be started. Logins are then not offered to others.
    reception: OnceLock<Option<Arc<Reception>>>,
}

impl Relay {
    pub fn new(run: RunId) -> Relay {
        Relay {
            run,
            reception: OnceLock::new(),
        }
    }

    /// Borrows the login from the worker that has it, or else makes it with `connect` and offers it
    /// to the others.
    pub fn share(
        &self,
        key: &LoginKey,
        connect: impl FnOnce() -> Result<Box<dyn Transport>>,
    ) -> Result<Box<dyn Transport>> {
        let Ok(address) = self.address(key) else {
            return connect();
        };
        let mut listener = UnixListener::bind_addr(&address);
        if listener.is_err() {
            // This waits while the owner is logging in, and fails if that does.
            if let Ok(borrowed) = Borrowed::join(&address) {
                return Ok(Box::new(borrowed));
            }
            listener = UnixListener::bind_addr(&address);
        }

        match (
            listener,
            self.reception.get_or_init(|| Reception::start().ok()),
        ) {
            (Ok(listener), Some(reception)) => Ok(reception.offer(listener, connect()?)),
            _ => connect(),
        }
    }

    pub fn close_elsewhere(&self, key: &LoginKey) {
        let closed = self
            .address(key)
            .and_then(|address| Link::connect(&address)?.ask(&Purpose::Close));
        let _nobody_may_have_it: io::Result<()> = closed;
    }

    /// All workers are forks of one program, so they hash alike.
    fn address(&self, key: &LoginKey) -> io::Result<SocketAddr> {
        let half = |salt: u8| {
            let mut hasher = DefaultHasher::new();
            (salt, self.run, key).hash(&mut hasher);
            hasher.finish()
        };
        SocketAddr::from_abstract_name(format!("tine-login-{:016x}{:016x}", half(0), half(1)))
    }
}

/// A connection between a guest and an owner.
struct Link(BufReader<UnixStream>);

impl Link {
    /// An abstract socket has no permissions, so each side checks who the other is.
    fn new(stream: UnixStream) -> io::Result<Link> {
        if getsockopt(&stream, sockopt::PeerCredentials)?.uid() != Uid::effective().as_raw() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(Link(BufReader::new(stream)))
    }

    fn connect(address: &SocketAddr) -> io::Result<Link> {
        Link::new(UnixStream::connect_addr(address)?)
    }

    fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let bytes = bincode::serde::encode_to_vec(message, bincode::config::standard())
            .map_err(io::Error::other)?;
        self.0.get_mut().write_all(&bytes)
    }

    fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let config = bincode::config::standard().with_limit::<MAX_FRAME>();
        bincode::serde::decode_from_std_read(&mut self.0, config).map_err(io::Error::other)
    }

    fn ask<T: DeserializeOwned>(&mut self, message: &impl Serialize) -> io::Result<T> {
        self.send(message)?;
        self.receive()
    }

    /// For a link on which nothing more is said, so that all there can be to read is its end.
    fn is_open(&self) -> bool {
        let watched = &mut [PollFd::new(self.0.get_ref().as_fd(), PollFlags::POLLIN)];
        !wait_for(watched, Duration::ZERO).unwrap_or(true)
    }
}
