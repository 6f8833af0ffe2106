//! What a local command gets between fork and exec: the user's own limit on open files, and perhaps a terminal.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::libc;
use nix::pty::{PtyMaster, grantpt, posix_openpt, ptsname_r, unlockpt};
use nix::sys::resource::{Resource, getrlimit, rlim_t, setrlimit};
use nix::sys::stat::Mode;
use nix::unistd::setsid;

static USERS_LIMITS: OnceLock<(rlim_t, rlim_t)> = OnceLock::new();

/// Each worker takes two files of the controller's, and each connection one of a worker's.
pub fn raise_open_file_limit() {
    if let Ok(limits) = getrlimit(Resource::RLIMIT_NOFILE) {
        let (soft, hard) = *USERS_LIMITS.get_or_init(|| limits);
        let _best_effort = setrlimit(Resource::RLIMIT_NOFILE, hard.min(65_536).max(soft), hard);
    }
}

/// A daemon that a task starts must not inherit a limit that was raised for tine.
pub fn restore_open_file_limit(command: &mut Command) {
    if let Some(&(soft, hard)) = USERS_LIMITS.get() {
        // SAFETY: `setrlimit` is a bare system call, which takes no lock.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::RLIMIT_NOFILE, soft, hard)?)) };
    }
}

/// A terminal that nobody types at. It lasts until this is dropped.
pub struct Terminal {
    _master: PtyMaster,
    _slave: OwnedFd,
}

/// Gives the command a session and a controlling terminal of its own. Its standard streams stay as they are.
pub fn give_terminal(command: &mut Command) -> io::Result<Terminal> {
    let flags = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let master = posix_openpt(flags)?;
    grantpt(&master).and_then(|()| unlockpt(&master))?;
    let slave = open(ptsname_r(&master)?.as_str(), flags, Mode::empty())?;
    let descriptor = slave.as_raw_fd();
    // SAFETY: both are bare system calls, and the caller keeps the descriptor open until the command has started.
    unsafe {
        command.pre_exec(move || {
            setsid()?;
            Errno::result(libc::ioctl(descriptor, libc::TIOCSCTTY, 0))?;
            Ok(())
        })
    };
    Ok(Terminal { _master: master, _slave: slave })
}
