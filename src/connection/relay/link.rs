//! How the workers of one run find each other, and talk.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufReader, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags};
use nix::unistd::Pid;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tine_payload::protocol::MAX_FRAME;

use crate::connection::RunId;
use crate::connection::process::wait_for;
use crate::process::{peer, system};

/// All workers are forks of one program, so they hash alike.
pub fn name(run: RunId, key: &impl Hash) -> String {
    let half = |salt: u8| {
        let mut hasher = DefaultHasher::new();
        (salt, run, key).hash(&mut hasher);
        hasher.finish()
    };
    format!("{:016x}{:016x}", half(0), half(1))
}

/// The socket of the worker that has this login. Whoever binds it is the one to log in.
pub fn address(run: RunId, key: &impl Hash) -> io::Result<SocketAddr> {
    system::address(&format!("tine-login-{}", name(run, key)))
}

/// Gives all who are waiting the same answer, and frees the address.
pub fn turn_away(listener: UnixListener, answer: &impl Serialize) {
    if listener.set_nonblocking(true).is_err() {
        return;
    }
    let waiting: Vec<_> = listener.incoming().map_while(Result::ok).collect();
    drop(listener);
    for mut link in waiting.into_iter().flat_map(Link::new) {
        link.send(answer).ok();
    }
}

/// A connection between a guest and an owner.
pub struct Link(BufReader<UnixStream>);

impl Link {
    pub fn new(stream: UnixStream) -> io::Result<Link> {
        // On macOS, a connection has this from its listener.
        stream.set_nonblocking(false)?;
        Ok(Link(BufReader::new(peer::of_our_user(stream)?)))
    }

    /// It reads no further than a message, so that other bytes may follow.
    pub fn unbuffered(stream: UnixStream) -> io::Result<Link> {
        Ok(Link(BufReader::with_capacity(
            0,
            peer::of_our_user(stream)?,
        )))
    }

    pub fn connect(address: &SocketAddr) -> io::Result<Link> {
        Link::new(UnixStream::connect_addr(address)?)
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let bytes = bincode::serde::encode_to_vec(message, bincode::config::standard())
            .map_err(io::Error::other)?;
        self.0.get_mut().write_all(&bytes)
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let config = bincode::config::standard().with_limit::<MAX_FRAME>();
        bincode::serde::decode_from_std_read(&mut self.0, config).map_err(io::Error::other)
    }

    pub fn ask<T: DeserializeOwned>(&mut self, message: &impl Serialize) -> io::Result<T> {
        self.send(message)?;
        self.receive()
    }

    /// For a link on which nothing more is said, so that all there can be to read is its end.
    pub fn is_open(&self) -> bool {
        let watched = &mut [PollFd::new(self.as_fd(), PollFlags::POLLIN)];
        !wait_for(watched, Duration::ZERO).unwrap_or(true)
    }

    pub fn is_to_other_process(&self) -> bool {
        system::process_at(self.0.get_ref()).is_ok_and(|peer| peer != Pid::this())
    }

    pub fn into_stream(self) -> UnixStream {
        self.0.into_inner()
    }
}

impl AsFd for Link {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_ref().as_fd()
    }
}
