//! Standard output or standard error, set aside for a program to read, so that nothing else can
//! reach it.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;

use nix::unistd::dup2_stdout;
use serde::Serialize;

use super::sink::{self, Sink};
use crate::event;

pub struct Outlet(Sink<OwnedFd>);

impl Outlet {
    /// What else is written to standard error becomes notices.
    pub fn take_stderr() -> io::Result<Outlet> {
        let outlet = Outlet(sink::stderr().duplicate()?);
        event::catch_stray_output().map(|()| outlet)
    }

    /// What else is written to standard output goes to standard error, if that is free, and
    /// otherwise nowhere.
    pub fn take_stdout(is_stderr_free: bool) -> io::Result<Outlet> {
        let outlet = Outlet(sink::stdout().duplicate()?);
        match is_stderr_free {
            true => dup2_stdout(io::stderr())?,
            false => dup2_stdout(File::options().write(true).open("/dev/null")?)?,
        }
        Ok(outlet)
    }

    /// One line of JSON. A reader that has gone away does not stop the run halfway.
    pub fn send(&mut self, message: &impl Serialize) {
        let line = serde_json::to_string(message).unwrap_or_default() + "\n";
        let _reader_has_gone = self.0.write_all(line.as_bytes());
    }
}
