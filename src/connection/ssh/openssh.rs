//! The transport for what libssh2 cannot do: an `ssh` process for each command.

use std::time::Duration;

use super::askpass::{Askpass, MemoryFile};
use super::{PrivateKey, Settings, connect_failure};
use crate::config::open_files;
use crate::connection::local::ChildPipes;
use crate::connection::process::{Inbox, Pipes, Transport};
use crate::error::{Error, Result};
use crate::event;

/// What `ssh` exits with when the fault is its own.
const SSH_FAILED: i32 = 255;

pub struct OpenSsh {
    executable: String,
    arguments: Vec<String>,
    address: String,
    is_verbose: bool,
    askpass: Option<Askpass>,
    /// With its public half.
    key: Option<(PrivateKey, MemoryFile)>,
}

impl OpenSsh {
    pub fn new(settings: &Settings, reason: &str) -> Result<OpenSsh> {
        if settings.key.as_ref().is_some_and(|key| !key.is_for_agent) {
            let message = format!("ansible_private_key needs an agent where OpenSSH is needed ({reason}).");
            return Err(Error::general(message).with_help("Set ssh_agent = auto under [connection]."));
        }
        let key = settings.key.clone().map(|key| key.public_file().map(|public| (key, public))).transpose()?;
        let identity =
            key.iter().flat_map(|(_, public)| ["-oIdentitiesOnly=yes".into(), format!("-i{}", public.path())]);
        let verbose = std::iter::repeat_n("-v".to_owned(), settings.verbosity.into());
        let askpass = settings.password.as_deref().map(Askpass::new).transpose();
        Ok(OpenSsh {
            executable: settings.executable.clone(),
            arguments: identity
                .chain(verbose)
                .chain(settings.arguments()?)
                .chain(defaults(settings.patience))
                .collect(),
            key,
            address: settings.address.clone(),
            is_verbose: settings.verbosity > 0,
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
        // Its lifetime in the agent may have run out since the last login.
        self.key.iter().try_for_each(|(key, _)| key.add_to_agent())?;
        let mut ssh = open_files::command(&self.executable);
        ssh.args(&self.arguments).args(["-e", "none", if terminal { "-tt" } else { "-T" }]);
        ssh.args([&self.address, command]);
        if let Some(askpass) = &self.askpass {
            askpass.answer_for(&mut ssh);
        }
        Ok(Box::new(SshPipes {
            pipes: ChildPipes::spawn(&mut ssh)?,
            is_verbose: self.is_verbose,
            complaint: Vec::new(),
        }))
    }
}

/// Those are shown at `-vvv` instead.
fn without_debug_lines(stderr: &[u8]) -> Vec<u8> {
    let lines = stderr.split_inclusive(|byte| *byte == b'\n');
    let (debug, others): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with(b"debug") && line.ends_with(b"\n"));
    debug.into_iter().for_each(|line| event::verbose(3, String::from_utf8_lossy(line).trim_end()));
    others.concat()
}

struct SshPipes {
    pipes: ChildPipes,
    is_verbose: bool,
    /// Standard error as it was at the end, when it holds the reason why `ssh` gave up.
    complaint: Vec<u8>,
}

impl Pipes for SshPipes {
    fn pump(&mut self, input: &[u8], inbox: &mut Inbox, wait: Duration) -> Result<usize> {
        let written = self.pipes.pump(input, inbox, wait)?;
        if self.is_verbose {
            inbox.stderr = without_debug_lines(&inbox.stderr);
        }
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
