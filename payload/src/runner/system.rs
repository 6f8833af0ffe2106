//! The calls that are safe only because the runner has a single thread.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};

use nix::libc;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use nix::unistd::{self, ForkResult, Pid};

/// Returns the child's id in the parent, and `None` in the child.
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: no other thread exists that could hold a lock at this moment.
    Ok(match unsafe { unistd::fork() }? {
        ForkResult::Parent { child } => Some(child),
        ForkResult::Child => None,
    })
}

/// Ends a forked child without dropping what it shares with its parent.
pub fn exit() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(0) }
}

/// Closes files of the parent's, in a child that leaves through [`exit`].
pub fn close_in_child(files: [&File; 2]) {
    for file in files {
        // SAFETY: the child never returns to the code that owns these files.
        unsafe { libc::close(file.as_raw_fd()) };
    }
}

/// Closes what the runner has inherited besides its standard streams, such as the lock of a script
/// that runs tine. A daemon that a task starts would hold it for ever. Linux before 5.9 leaves it
/// open.
pub fn close_inherited_files() {
    // SAFETY: this is called before the runner opens a file of its own.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
}

/// Makes SIGHUP harmless here and in forks. To ignore it instead would pass that on to every
/// program that a task starts.
pub fn survive_hangups() -> io::Result<()> {
    extern "C" fn carry_on(_: libc::c_int) {}
    let action = SigAction::new(
        SigHandler::Handler(carry_on),
        SaFlags::SA_RESTART,
        SigSet::empty(),
    );

    // SAFETY: the handler does nothing.
    unsafe { sigaction(Signal::SIGHUP, &action) }?;
    Ok(())
}

pub fn set_variable(name: &str, value: &str) -> io::Result<()> {
    if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
        return Err(io::Error::other(format!(
            "The environment variable {name:?} has an invalid name or value."
        )));
    }
    // SAFETY: no other thread exists that could be reading the environment.
    unsafe { std::env::set_var(name, value) };
    Ok(())
}

/// Takes standard input and output for the frames, so that nothing which prints or reads can
/// disturb them.
pub fn take_standard_streams() -> io::Result<(File, File)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    unistd::dup2_stdin(&null)?;
    unistd::dup2_stdout(&null)?;
    unistd::dup2_stderr(&null)?;
    Ok((input.into(), output.into()))
}

/// Keeps a static glibc from loading the host's NSS libraries, which were built for another glibc
/// and crash it.
pub fn use_builtin_name_services() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const libc::c_char,
                services: *const libc::c_char,
            ) -> libc::c_int;
        }
        let from_files = [c"passwd", c"group", c"shadow", c"initgroups", c"services"]
            .map(|name| (name, c"files"));
        for (database, services) in from_files.into_iter().chain([(c"hosts", c"files dns")]) {
            // SAFETY: both arguments are C strings that live for ever.
            unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
        }
    }
}

/// Takes a datagram, and the one file that was sent with it, if any is waiting.
pub fn receive_with_file(
    socket: impl AsFd,
    buffer: &mut [u8],
) -> Option<(usize, std::os::fd::OwnedFd)> {
    use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};

    let mut parts = [io::IoSliceMut::new(buffer)];
    let mut space = nix::cmsg_space!(libc::c_int);
    let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_CMSG_CLOEXEC;
    let message = recvmsg::<()>(
        socket.as_fd().as_raw_fd(),
        &mut parts,
        Some(&mut space),
        flags,
    )
    .ok()?;

    let ControlMessageOwned::ScmRights(files) = message.cmsgs().ok()?.next()? else {
        return None;
    };
    // SAFETY: the kernel has just opened this file for us, so nothing else owns it.
    Some((message.bytes, unsafe {
        std::os::fd::FromRawFd::from_raw_fd(*files.first()?)
    }))
}
