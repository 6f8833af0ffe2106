//! What only Linux has, and what the controller does in its place on macOS.
//!
//! `linux` and `portable` have the same items. The feature `portable` builds the second on Linux
//! too, so that any test can be run with it.

#[cfg(not(portable))]
mod linux;
#[cfg(portable)]
mod portable;

use std::io;
use std::os::unix::net::UnixStream;

use nix::sys::socket::{getsockopt, sockopt};
use nix::unistd::{Pid, Uid};

#[cfg(not(portable))]
pub use linux::*;
#[cfg(portable)]
pub use portable::*;

/// Who is at the other end.
pub fn user_at(stream: &UnixStream) -> io::Result<Uid> {
    cfg_select! {
        target_os = "linux" => Ok(getsockopt(stream, sockopt::PeerCredentials)?.uid().into()),
        _ => Ok(nix::unistd::getpeereid(stream)?.0),
    }
}

pub fn process_at(stream: &UnixStream) -> io::Result<Pid> {
    Ok(Pid::from_raw(cfg_select! {
        target_os = "linux" => getsockopt(stream, sockopt::PeerCredentials)?.pid(),
        _ => getsockopt(stream, sockopt::LocalPeerPid)?,
    }))
}
