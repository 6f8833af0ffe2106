//! The setting `ssh_agent`: an agent for the run, which holds the keys that are given as
//! `ansible_private_key`.

#![allow(unsafe_code)]

use std::io::{self, BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use super::askpass::Askpass;
use crate::config::{Config, Setting};
use crate::connection::unreachable;
use crate::error::{Error, Result};
use crate::process::open_files::command;
use crate::process::system::PassedFile;

/// Runs the agent `$1` in the folder `$2`, and removes both when its input closes, which it does
/// however tine ends.
const KEEPER: &str = r#""$1" -D -s -a "$2/agent.sock" </dev/null & exec >/dev/null 2>&1; read -r _; kill $!; wait; rm -rf "$2""#;

const START_TIMEOUT: Duration = Duration::from_secs(5);

/// An agent that tine has started. It ends when this is dropped.
pub struct Agent(Child);

impl Agent {
    /// Starts an agent if the setting asks for one, and makes the setting its socket.
    pub fn provide(config: &mut Config) -> Result<Option<Agent>> {
        let started = match config.text(Setting::SshAgent) {
            "none" => return Ok(None),
            "auto" => Some(Agent::start(config.text(Setting::SshAgentExecutable))?),
            _ => None,
        };
        let (agent, socket) = started.unzip();
        let socket = socket.unwrap_or_else(|| config.text(Setting::SshAgent).to_owned());
        UnixStream::connect(&socket).map_err(|error| {
            Error::general(format!(
                "Could not communicate with ssh-agent using auth sock '{socket}': {error}"
            ))
        })?;
        config.set(Setting::SshAgent, socket)?;
        Ok(agent)
    }

    fn start(program: &str) -> Result<(Agent, String)> {
        let start = || -> io::Result<_> {
            let folder = tempfile::Builder::new()
                .prefix("tine-agent-")
                .tempdir()?
                .keep();
            let (output, its_output) = UnixStream::pair()?;
            // In a group of its own, the keeper lives through Ctrl-C.
            let keeper = command("/bin/sh")
                .args(["-c", KEEPER, "sh", program])
                .arg(&folder)
                .process_group(0)
                .stdin(Stdio::piped())
                .stderr(OwnedFd::from(its_output.try_clone()?))
                .stdout(OwnedFd::from(its_output))
                .spawn()
                .map(Agent)?;
            output.set_read_timeout(Some(START_TIMEOUT))?;
            let mut first_line = String::new();
            BufReader::new(&output).read_line(&mut first_line)?;
            if !first_line.starts_with("SSH_AUTH_SOCK") {
                return Err(io::Error::other(format!("it said '{}'", first_line.trim())));
            }
            Ok((keeper, format!("{}/agent.sock", folder.display())))
        };
        start().map_err(|error| {
            Error::general(format!("Could not start ssh-agent as '{program}': {error}"))
        })
    }

    /// Names the agent to all that this process starts. No other thread may be at work yet.
    pub fn announce(config: &Config) {
        let socket = config.text(Setting::SshAgent);
        if matches!(socket, "none" | "auto") {
            return;
        }
        for variable in ["SSH_AUTH_SOCK", "ANSIBLE_SSH_AGENT"] {
            // SAFETY: no other thread reads the environment, as the caller promises.
            unsafe { std::env::set_var(variable, socket) };
        }
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        // This closes the keeper's input first.
        self.0.wait().ok();
    }
}

/// `ansible_private_key`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PrivateKey {
    pub text: String,
    pub passphrase: Option<String>,
    /// Whether the run has an agent.
    pub is_for_agent: bool,
    /// For how many seconds the agent keeps it.
    pub lifetime: Option<u32>,
}

impl PrivateKey {
    pub fn add_to_agent(&self) -> Result<()> {
        let lifetime = self.lifetime.map(|seconds| format!("-t{seconds}"));
        self.give_to("ssh-add", lifetime.as_deref().as_slice())
            .map(drop)
            .map_err(refusal)
    }

    /// The public half, by which `ssh` picks the key from the agent.
    pub(super) fn public_file(&self) -> Result<PassedFile> {
        self.give_to("ssh-keygen", &["-y", "-f"])
            .and_then(|public| PassedFile::new(&public))
            .map_err(refusal)
    }

    /// Returns what the program prints.
    fn give_to(&self, program: &str, options: &[&str]) -> io::Result<Vec<u8>> {
        // OpenSSH needs the last newline, which YAML and lookups often strip.
        let file = PassedFile::secret(format!("{}\n", self.text.trim()).as_bytes())?;
        let askpass = Askpass::new(
            self.passphrase.as_deref().unwrap_or_default(),
            "Enter passphrase",
        )?;
        let mut tool = command(program);
        askpass.answer_for(tool.args(options).arg(file.path()));
        let output = tool
            .output()
            .map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))?;
        if !output.status.success() {
            return Err(io::Error::other(
                "it is no private key, its passphrase is wrong, or the agent refuses it",
            ));
        }
        Ok(output.stdout)
    }
}

fn refusal(cause: io::Error) -> Error {
    unreachable(format!(
        "Failed to add configured private key into ssh-agent: {cause}."
    ))
}
