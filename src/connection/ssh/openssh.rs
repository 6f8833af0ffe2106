//! The transport for what libssh2 cannot do: an `ssh` process for each command.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::process::Command;
use std::time::Duration;

use nix::sys::memfd::{MFdFlags, memfd_create};

use super::{Settings, connect_failure};
use crate::connection::local::ChildPipes;
use crate::connection::process::{Inbox, Pipes, Transport};
use crate::error::{Error, Result};

/// What `ssh` exits with when the fault is its own.
const SSH_FAILED: i32 = 255;

pub struct OpenSsh {
    executable: String,
    arguments: Vec<String>,
    address: String,
    askpass: Option<Askpass>,
}

impl OpenSsh {
    pub fn new(settings: &Settings, reason: &str) -> Result<OpenSsh> {
        if settings.key.is_some() {
            let message = format!("ansible_private_key is not supported where OpenSSH is needed ({reason}).");
            return Err(Error::general(message).with_help("Use ansible_private_key_file, or an agent."));
        }
        let askpass = settings.password.as_deref().map(Askpass::new).transpose();
        Ok(OpenSsh {
            executable: settings.executable.clone(),
            arguments: [settings.arguments()?, defaults(settings.patience)].concat(),
            address: settings.address.clone(),
            askpass: askpass.map_err(|error| Error::general(format!("Cannot pass the password to ssh: {error}")))?,
        })
    }
}

/// They come after the user's arguments, and so hold only where those say nothing.
fn defaults(patience: Duration) -> Vec<String> {
    // `ssh` gives up one interval after its third question without an answer.
    let alive = format!("ServerAliveInterval={}", patience.as_secs().div_ceil(4));
    ["-o", "NumberOfPasswordPrompts=1", "-o", &alive].map(String::from).into()
}

impl Transport for OpenSsh {
    fn spawn(&mut self, command: &str, terminal: bool) -> Result<Box<dyn Pipes>> {
        if self.address.starts_with('-') {
            return Err(connect_failure(format!("{:?} is not the name of a host.", self.address)));
        }
        let mut ssh = Command::new(&self.executable);
        ssh.args(&self.arguments).args(["-e", "none", if terminal { "-tt" } else { "-T" }]);
        ssh.args([&self.address, command]);
        if let Some(askpass) = &self.askpass {
            ssh.env("SSH_ASKPASS", path_of(&askpass.script)).env("SSH_ASKPASS_REQUIRE", "force");
        }
        Ok(Box::new(SshPipes { pipes: ChildPipes::spawn(&mut ssh)?, complaint: Vec::new() }))
    }
}

/// A program that tells `ssh` the password. Both lie in memory, so no file, argument or variable ever holds the secret.
struct Askpass {
    script: File,
    _password: File,
}

impl Askpass {
    fn new(password: &str) -> io::Result<Askpass> {
        let in_memory = |content: &str| -> io::Result<File> {
            let mut file = File::from(memfd_create("askpass", MFdFlags::MFD_CLOEXEC)?);
            file.write_all(content.as_bytes())?;
            Ok(file)
        };
        let password = in_memory(password)?;
        // ssh puts its question about an unknown host key to the same program.
        let script = format!("#!/bin/sh\ncase $1 in *yes/no*) echo no ;; *) exec cat {} ;; esac\n", path_of(&password));
        Ok(Askpass { script: in_memory(&script)?, _password: password })
    }
}

fn path_of(file: &File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}

struct SshPipes {
    pipes: ChildPipes,
    /// Standard error as it was at the end, when it holds the reason why `ssh` gave up.
    complaint: Vec<u8>,
}

impl Pipes for SshPipes {
    fn pump(&mut self, input: &[u8], inbox: &mut Inbox, wait: Duration) -> Result<usize> {
        let written = self.pipes.pump(input, inbox, wait)?;
        if inbox.ended {
            self.complaint = inbox.stderr[inbox.stderr.len().saturating_sub(4096)..].to_vec();
        }
        Ok(written)
    }

    fn close_input(&mut self) -> Result<()> {
        self.pipes.close_input()
    }

    fn exit_status(&mut self) -> Result<i32> {
        match self.pipes.exit_status()? {
            SSH_FAILED => Err(connect_failure(String::from_utf8_lossy(&self.complaint).trim())),
            status => Ok(status),
        }
    }
}

impl Drop for SshPipes {
    /// Left alone, `ssh` would wait for the command, or for a frozen host.
    fn drop(&mut self) {
        self.pipes.kill();
    }
}
