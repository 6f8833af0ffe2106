//! The program of a `ProxyCommand`, which carries a connection on its standard input and output.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tine_utils::os::nameless::file_in_memory;

use crate::connection::ssh::askpass::Askpass;
use crate::connection::ssh::socket::Socket;
use crate::connection::ssh::{Settings, connect_failure};
use crate::error::{Cause, Error, Result};
use crate::event;
use crate::process::open_files;

/// A program that works for a login. It ends when this is dropped.
pub struct Helper {
    /// It is there until this is dropped.
    child: Option<Child>,
    stderr: File,
    _askpass: Option<Askpass>,
}

impl Helper {
    /// As `ssh` does, this gives the text to the user's shell.
    pub fn start(text: &str, settings: &Settings) -> Result<Socket> {
        let shell = std::env::var_os("SHELL").filter(|shell| !shell.is_empty());
        let mut command = open_files::command(shell.unwrap_or_else(|| "/bin/sh".into()));
        command.arg("-c").arg(format!("exec {text}"));

        let (ours, theirs) = UnixStream::pair().map_err(cannot_start)?;
        command.stdin(OwnedFd::from(theirs.try_clone().map_err(cannot_start)?));
        command.stdout(OwnedFd::from(theirs));
        event::round_trip();
        Ok(Socket::Proxied(
            ours,
            Some(Helper::spawn(command, settings)?),
        ))
    }

    pub fn spawn(mut command: Command, settings: &Settings) -> Result<Helper> {
        let askpass = Askpass::for_settings(settings)?;
        if let Some(askpass) = &askpass {
            askpass.answer_for(&mut command);
        }

        // Nobody would empty a pipe.
        let stderr = file_in_memory().map_err(cannot_start)?;
        command.stderr(stderr.try_clone().map_err(cannot_start)?);
        Ok(Helper {
            child: Some(command.spawn().map_err(cannot_start)?),
            stderr,
            _askpass: askpass,
        })
    }

    /// Whether it has succeeded, once it has ended.
    pub fn outcome(&mut self) -> Option<bool> {
        match self.child.as_mut()?.try_wait() {
            Ok(status) => status.map(|status| status.success()),
            Err(_) => Some(false),
        }
    }

    /// The last of what it has printed, in whole lines.
    pub fn complaints(&self) -> String {
        let said = tail(&self.stderr, 4096).unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        said.lines().flat_map(|line| [line, "\n"]).collect()
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        if self.outcome().is_none()
            && let Some(mut child) = self.child.take()
        {
            kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGHUP).ok();
            std::thread::Builder::new().spawn(move || child.wait()).ok();
        }
    }
}

fn tail(file: &File, limit: usize) -> io::Result<Vec<u8>> {
    let start = file.metadata()?.len().saturating_sub(limit as u64);
    let mut bytes = vec![0; limit];
    let count = file.read_at(&mut bytes, start)?;
    bytes.truncate(count);
    Ok(bytes)
}

fn cannot_start(cause: io::Error) -> Error {
    connect_failure(Cause::NoLogin, format!("Cannot start the proxy: {cause}"))
}
