//! A terminal for a local command, or none, which is settled between fork and exec.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Mutex;

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::libc;
use nix::pty::{PtyMaster, grantpt, posix_openpt, ptsname, unlockpt};
use nix::sys::stat::Mode;
use nix::unistd::setsid;

use super::locked;

/// A terminal that nobody types at. It lasts until this is dropped.
pub struct Terminal {
    _master: PtyMaster,
    _slave: OwnedFd,
}

/// Gives the command a session of its own, so that it has no terminal to ask at.
pub fn leave_terminal(command: &mut Command) {
    // SAFETY: this is a bare system call.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
}

/// Gives the command a session and a controlling terminal of its own. Its standard streams stay as
/// they are.
pub fn give_terminal(command: &mut Command) -> io::Result<Terminal> {
    let flags = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let master = posix_openpt(flags)?;
    grantpt(&master).and_then(|()| unlockpt(&master))?;
    let slave = open(name_of(&master)?.as_str(), flags, Mode::empty())?;
    let descriptor = slave.as_raw_fd();
    // SAFETY: both are bare system calls, and the caller keeps the descriptor open until the
    // command has started.
    unsafe {
        command.pre_exec(move || {
            setsid()?;
            Errno::result(libc::ioctl(descriptor, libc::TIOCSCTTY as _, 0))?;
            Ok(())
        })
    };
    Ok(Terminal {
        _master: master,
        _slave: slave,
    })
}

fn name_of(master: &PtyMaster) -> nix::Result<String> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = locked(&TURN);
    // SAFETY: nothing else in tine calls it, so no other thread overwrites its buffer.
    unsafe { ptsname(master) }
}
