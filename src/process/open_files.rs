//! The user's limit on open files: raised for tine, and restored for the programs that it starts.
#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use nix::sys::resource::{Resource, getrlimit, rlim_t, setrlimit};

/// The soft and the hard limit that tine was started with. Limits belong to the whole process.
static USERS_LIMITS: OnceLock<(rlim_t, rlim_t)> = OnceLock::new();

/// Each worker takes two files of the controller's, and each connection one of a worker's.
pub fn raise_open_file_limit() {
    if let Ok(limits) = getrlimit(Resource::RLIMIT_NOFILE) {
        let (soft, hard) = *USERS_LIMITS.get_or_init(|| limits);
        let raise = |most| setrlimit(Resource::RLIMIT_NOFILE, hard.min(most).max(soft), hard);
        // macOS may allow no more than the second, whatever the hard limit says.
        let _best_effort = raise(65_536).or_else(|_| raise(10_240));
    }
}

/// How tine starts any program, so that none inherits the raised limit.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    super::environment::pass_on(&mut command);
    if let Some(&(soft, hard)) = USERS_LIMITS.get() {
        // SAFETY: `setrlimit` is a bare system call, which takes no lock.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::RLIMIT_NOFILE, soft, hard)?)) };
    }
    command
}
