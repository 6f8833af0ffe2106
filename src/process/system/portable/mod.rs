//! The ways that work on macOS too. `linux.rs` says what each item is for.

mod folder;
mod mail;
mod passed_file;
mod sockets;

use std::fs::File;
use std::io;
use std::net::TcpStream;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;
use std::time::Duration;

use nix::sys::select::{FD_SETSIZE, FdSet, select};
use nix::sys::time::{TimeVal, TimeValLike};
use nix::unistd::Pid;

pub use self::folder::share_with_forks;
pub use self::mail::{Letter, Mailbox, Mailer, mail};
pub use self::passed_file::PassedFile;
pub use self::sockets::{address, connect_in_public, listen, listen_in_public};
use crate::process::open_files;

/// Apple's linker has no `--wrap`.
pub const CAN_USE_LIBSSH2: bool = false;

/// macOS may take a socket that only a message still holds for garbage.
pub const NEEDS_RECEIPTS: bool = true;

pub const LONGEST_SOCKET_PATH: usize = 103;

pub struct Bell {
    pull: UnixDatagram,
    sound: UnixDatagram,
}

impl Bell {
    pub fn new() -> io::Result<Bell> {
        UnixDatagram::pair().map(|(pull, sound)| Bell { pull, sound })
    }

    pub fn ring(&self) {
        self.pull.send(&[0]).ok();
    }

    pub fn silence(&self) {
        self.sound.recv(&mut [0]).ok();
    }
}

impl AsFd for Bell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.sound.as_fd()
    }
}

/// Only libssh2's connections are tuned.
pub fn acknowledge_at_once(_: &TcpStream) -> io::Result<()> {
    Ok(())
}

pub fn probe_when_idle_for(_seconds: u32, _: &TcpStream) -> io::Result<()> {
    Ok(())
}

/// On macOS, `poll` takes no terminal.
pub fn has_input(terminal: &File, within: Duration) -> bool {
    const LONGEST_WAIT: Duration = Duration::from_secs(3600);

    let within = within.min(LONGEST_WAIT);
    if terminal.as_raw_fd() as usize >= FD_SETSIZE {
        std::thread::sleep(within);
        return false;
    }

    let mut watched = FdSet::new();
    watched.insert(terminal.as_fd());
    let mut timeout = TimeVal::microseconds(within.as_micros() as i64);
    matches!(
        select(None, &mut watched, None, None, &mut timeout),
        Ok(1..)
    )
}

pub fn children_of(process: Pid) -> Vec<Pid> {
    let mut pgrep = open_files::command("pgrep");
    let listed = pgrep.args(["-P", &process.to_string()]).output();
    let listed = listed.map(|output| output.stdout).unwrap_or_default();

    let listed = String::from_utf8_lossy(&listed);
    let numbers = listed.split_whitespace().flat_map(str::parse);
    numbers.map(Pid::from_raw).collect()
}

/// macOS gives the path by which the program was started.
pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()?.canonicalize()
}
