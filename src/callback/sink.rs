//! Writing to standard output and standard error, so that nothing goes missing unnoticed.

use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::error::Error;
use crate::event;

/// Unbuffered. It waits for a stream that is non-blocking, since that flag is shared with other
/// processes and not ours to clear. A write fails only if the reader has gone; any other fault is
/// noted for the end of the run.
pub struct Sink<F> {
    file: F,
    name: &'static str,
}

pub fn stdout() -> Sink<io::Stdout> {
    Sink {
        file: io::stdout(),
        name: "standard output",
    }
}

pub fn stderr() -> Sink<io::Stderr> {
    Sink {
        file: io::stderr(),
        name: "standard error",
    }
}

impl<F: AsFd> Sink<F> {
    /// The same stream, which stays the same when its number is given to another.
    pub fn duplicate(&self) -> io::Result<Sink<OwnedFd>> {
        Ok(Sink {
            file: self.file.as_fd().try_clone_to_owned()?,
            name: self.name,
        })
    }

    fn write_when_ready(&self, bytes: &[u8]) -> nix::Result<usize> {
        loop {
            match nix::unistd::write(&self.file, bytes) {
                Err(Errno::EAGAIN) => {
                    poll(
                        &mut [PollFd::new(self.file.as_fd(), PollFlags::POLLOUT)],
                        PollTimeout::NONE,
                    )?;
                }
                written => return written,
            }
        }
    }
}

impl<F: AsFd> Write for Sink<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.write_when_ready(bytes) {
            Ok(count) => Ok(count),
            Err(cause @ (Errno::EPIPE | Errno::EINTR)) => Err(cause.into()),
            Err(cause) => {
                let cause = Error::general(io::Error::from(cause).to_string());
                event::output_lost(&format!("Cannot write to {}", self.name), cause);
                Ok(bytes.len())
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
