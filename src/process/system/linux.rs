//! Linux's own ways, with which nothing has a name in the file system.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::linux::net::{SocketAddrExt, TcpStreamExt};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::Duration;

use ipc_channel::ipc::{self, IpcReceiver, IpcSender};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::socket::{setsockopt, sockopt};
use nix::unistd::Pid;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Whether the linker has routed libssh2's inner calls through tine, which cannot use it otherwise.
pub const CAN_USE_LIBSSH2: bool = true;

/// Whether a socket that is sent to another process must stay open until it has arrived.
pub const NEEDS_RECEIPTS: bool = false;

pub const LONGEST_SOCKET_PATH: usize = 107;

/// Lets the forks that come later find each other's sockets.
pub fn share_with_forks() -> io::Result<()> {
    Ok(())
}

/// For the processes of this run. Other users may reach it too, so each side checks the other.
pub fn address(name: &str) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(name)
}

/// Fails while another listens there.
pub fn listen(address: &SocketAddr) -> io::Result<UnixListener> {
    UnixListener::bind_addr(address)
}

/// Fails while any run of any user on this machine listens under that name.
pub fn listen_in_public(name: &str) -> io::Result<UnixListener> {
    listen(&address(name)?)
}

pub fn connect_in_public(name: &str) -> io::Result<UnixStream> {
    UnixStream::connect_addr(&address(name)?)
}

/// A file for a program that takes only a path, and closes what it inherits.
pub struct PassedFile(File);

impl PassedFile {
    /// It may be a script.
    pub fn new(content: &[u8]) -> io::Result<PassedFile> {
        let mut file = File::from(memfd_create("ssh", MFdFlags::MFD_CLOEXEC)?);
        // OpenSSH refuses a key that others could read.
        file.set_permissions(Permissions::from_mode(0o700))?;
        file.write_all(content)?;
        Ok(PassedFile(file))
    }

    /// It reaches no disk, and serves one reader at a time.
    pub fn secret(content: &[u8]) -> io::Result<PassedFile> {
        PassedFile::new(content)
    }

    pub fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd())
    }

    /// For the end of a shell script, of which many may run at once. It may add a newline.
    pub fn command_to_print(&self) -> String {
        format!("exec cat {}", self.path())
    }
}

/// A way to send channels to a fork of this process, for the forks that it makes in turn.
pub fn mail<T: Serialize + DeserializeOwned>() -> io::Result<(Mailer<T>, Mailbox<T>)> {
    let (sender, receiver) = ipc::channel()?;
    Ok((Mailer(sender), Mailbox(receiver)))
}

pub struct Mailer<T>(IpcSender<T>);
pub struct Mailbox<T>(IpcReceiver<T>);
pub struct Letter<T>(T);

impl<T: Serialize> Mailer<T> {
    pub fn send(&self, content: T) -> io::Result<()> {
        self.0.send(content).map_err(io::Error::other)
    }
}

impl<T: Serialize + DeserializeOwned> Mailbox<T> {
    /// There is none once the sender has gone.
    pub fn receive(&self) -> Option<Letter<T>> {
        self.0.recv().ok().map(Letter)
    }
}

impl<T> Letter<T> {
    /// For the one process that is to use the content.
    pub fn open(self) -> io::Result<T> {
        Ok(self.0)
    }
}

/// Wakes a thread that polls it.
pub struct Bell(EventFd);

impl Bell {
    pub fn new() -> io::Result<Bell> {
        Ok(Bell(EventFd::from_flags(EfdFlags::EFD_CLOEXEC)?))
    }

    pub fn ring(&self) {
        self.0.write(1).ok();
    }

    /// Only for one that has been rung.
    pub fn silence(&self) {
        self.0.read().ok();
    }
}

impl AsFd for Bell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub fn acknowledge_at_once(socket: &TcpStream) -> io::Result<()> {
    socket.set_quickack(true)
}

pub fn probe_when_idle_for(seconds: u32, socket: &TcpStream) -> io::Result<()> {
    Ok(setsockopt(socket, sockopt::TcpKeepIdle, &seconds)?)
}

pub fn has_input(terminal: &File, within: Duration) -> bool {
    let watched = &mut [PollFd::new(terminal.as_fd(), PollFlags::POLLIN)];
    let timeout = PollTimeout::try_from(within).unwrap_or(PollTimeout::MAX);
    matches!(poll(watched, timeout), Ok(1..))
}

pub fn children_of(process: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let children: String = threads
        .filter_map(|it| fs::read_to_string(it.path().join("children")).ok())
        .collect();
    let numbers = children.split_whitespace().flat_map(str::parse);
    numbers.map(Pid::from_raw).collect()
}

/// tine's own file, even where it was started through a link.
pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}
