//! The stream over which libssh2 talks to a host.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::sys::socket::{setsockopt, sockopt};

use super::connect_failure;
use super::options::Options;
use super::proxy::Helper;
use crate::error::{Cause, Result};
use crate::event;
use crate::process::system;

pub enum Socket {
    Direct(TcpStream),
    /// To a jump host's tunnel, or to the program that carries the connection.
    Proxied(UnixStream, Option<Helper>),
}

impl Socket {
    pub fn dial(options: &Options, timeout: Duration) -> Result<Socket> {
        let hostname = options.hostname();
        let is_allowed = |address: &SocketAddr| match options.get("addressfamily") {
            Some("inet") => address.is_ipv4(),
            Some("inet6") => address.is_ipv6(),
            _ => true,
        };
        let addresses = (hostname, options.port())
            .to_socket_addrs()
            .map_err(|error| {
                connect_failure(
                    Cause::NoLogin,
                    format!("ssh: Could not resolve hostname {hostname}: {error}"),
                )
            })?;
        let addresses: Vec<_> = addresses.filter(is_allowed).collect();

        let mut last_error = io::ErrorKind::AddrNotAvailable.into();
        for attempt in 0..options.number("connectionattempts").unwrap_or(1) {
            if attempt > 0 {
                std::thread::sleep(Duration::from_secs(1));
            }
            for address in &addresses {
                event::round_trip();
                match TcpStream::connect_timeout(address, timeout).and_then(tune) {
                    Ok(socket) => return Ok(Socket::Direct(socket)),
                    Err(error) => last_error = error,
                }
            }
        }

        let errno = last_error.raw_os_error().map(nix::Error::from_raw);
        let cause = errno.map_or_else(|| last_error.to_string(), |errno| errno.desc().to_owned());
        Err(connect_failure(
            Cause::NoLogin,
            format!("ssh: connect to host {}: {cause}", options.place()),
        ))
    }

    /// sshd holds a small packet back until its last one is acknowledged, which Linux would put off
    /// for 40 ms.
    pub fn acknowledge(&self) -> io::Result<()> {
        match self {
            Socket::Direct(socket) => system::acknowledge_at_once(socket),
            Socket::Proxied(..) => Ok(()),
        }
    }

    pub fn shut_down(&self) -> io::Result<()> {
        match self {
            Socket::Direct(socket) => socket.shutdown(Shutdown::Both),
            Socket::Proxied(socket, _) => socket.shutdown(Shutdown::Both),
        }
    }

    /// What the program that carries the connection has printed, if there is one.
    pub fn complaints(&self) -> String {
        match self {
            Socket::Proxied(_, Some(helper)) => helper.complaints(),
            _ => String::new(),
        }
    }
}

/// Small frames leave at once, and a link that drops is noticed even by `raw`, which has no
/// heartbeats.
fn tune(socket: TcpStream) -> io::Result<TcpStream> {
    socket.set_nodelay(true)?;
    setsockopt(&socket, sockopt::KeepAlive, &true)?;
    system::probe_when_idle_for(30, &socket)?;
    setsockopt(&socket, sockopt::TcpKeepInterval, &15)?;
    Ok(socket)
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Socket::Direct(socket) => socket.as_fd(),
            Socket::Proxied(socket, _) => socket.as_fd(),
        }
    }
}

impl AsRawFd for Socket {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}
