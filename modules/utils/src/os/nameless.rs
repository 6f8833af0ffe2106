//! Files without a name, for a program that takes only paths and must leave nothing behind.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::{FdFlags, fcntl_setfd};

/// A file that reaches no disk and keeps no filesystem busy, except on macOS, and on Linux before
/// 3.17.
pub fn file_in_memory() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if let Ok(file) = rustix::fs::memfd_create("tine", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(file.into());
    }
    tempfile::tempfile_in("/dev/shm").or_else(|_| tempfile::tempfile())
}

/// The path by which a program that has inherited the file opens it. On macOS, the program then
/// shares our position in the file.
pub fn path_of(file: &File) -> String {
    let folder = cfg_select! {
        target_os = "linux" => "/proc/self/fd",
        _ => "/dev/fd",
    };
    format!("{folder}/{}", file.as_raw_fd())
}

/// Lets this one program inherit a file, and none that another thread starts meanwhile.
pub fn pass_on(descriptor: RawFd, command: &mut Command) {
    // SAFETY: between fork and exec it makes one system call, which at worst fails for a descriptor
    // that is closed.
    unsafe {
        command.pre_exec(move || {
            Ok(fcntl_setfd(
                BorrowedFd::borrow_raw(descriptor),
                FdFlags::empty(),
            )?)
        })
    };
}
