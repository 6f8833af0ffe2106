//! Hands a message to a daemon that may be slow or stuck.

use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::errno::Errno;
use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockType, UnixAddr, sockopt};
use nix::sys::time::TimeVal;

/// How long a daemon whose queue is full may take to make room.
const PATIENCE: TimeVal = TimeVal::new(1, 0);

/// Set while the last message has found no room. The next ones are tried too, but not waited for.
static IS_STUCK: AtomicBool = AtomicBool::new(false);

pub fn send(path: &str, kind: SockType, message: &[u8]) -> io::Result<()> {
    let outcome = try_to_send(path, kind, message);
    if matches!(outcome, Ok(()) | Err(Errno::EAGAIN)) {
        IS_STUCK.store(outcome.is_err(), Ordering::Relaxed);
    }
    Ok(outcome?)
}

fn try_to_send(path: &str, kind: SockType, message: &[u8]) -> nix::Result<()> {
    let mut flags = SockFlag::SOCK_CLOEXEC;
    flags.set(SockFlag::SOCK_NONBLOCK, IS_STUCK.load(Ordering::Relaxed));

    let socket = socket::socket(AddressFamily::Unix, kind, flags, None)?;
    socket::setsockopt(&socket, sockopt::SendTimeout, &PATIENCE)?;
    socket::connect(socket.as_raw_fd(), &UnixAddr::new(path)?)?;

    let sent = socket::send(socket.as_raw_fd(), message, MsgFlags::MSG_NOSIGNAL)?;
    if sent < message.len() {
        Err(Errno::EAGAIN)
    } else {
        Ok(())
    }
}
