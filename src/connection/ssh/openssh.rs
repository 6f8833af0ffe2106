//! The transport for what libssh2 cannot do: an `ssh` process for each command, through a control
//! master.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::arguments::{self, Argument};
use super::askpass::Askpass;
use super::master::Master;
use super::{PrivateKey, Settings, connect_failure};
use crate::connection::local::ChildPipes;
use crate::connection::process::{Inbox, Pipes, Transport};
use crate::connection::{locked, unreachable};
use crate::error::{Cause, Error, Result};
use crate::event;
use crate::process::open_files;
use crate::process::system::PassedFile;

/// What `ssh` exits with when the fault is its own.
const SSH_FAILED: i32 = 255;

/// What `ssh` says when it has not logged in.
const LOGIN_FAILURES: [(&str, Cause); 9] = [
    ("_exchange_identification", Cause::Crowded),
    ("Permission denied (", Cause::Denied),
    ("Too many authentication failures", Cause::Denied),
    ("Host key verification failed", Cause::Denied),
    ("Bad server host key", Cause::Denied),
    ("ssh: ", Cause::NoLogin),
    ("during banner exchange", Cause::NoLogin),
    ("Unable to negotiate", Cause::NoLogin),
    (HUNG_UP, Cause::NoLogin),
];

/// From OpenSSH 9.5 on, this is also all that it says of a server that hangs up before its
/// greeting.
const HUNG_UP: &str = "Connection closed by ";

pub struct OpenSsh {
    executable: String,
    arguments: Vec<String>,
    address: String,
    /// With its public half.
    key: Option<(PrivateKey, PassedFile)>,
    /// Lives as long as the command that is logging in has said nothing.
    pioneer: Mutex<Weak<()>>,
    shared: Arc<Shared>,
}

/// What the commands need too.
struct Shared {
    master: Master,
    has_had_master: AtomicBool,
    askpass: Option<Askpass>,
    is_verbose: bool,
}

impl OpenSsh {
    /// `proxy` is a `ProxyCommand` that takes the place of the user's way through a jump host.
    pub fn new(
        settings: &Settings,
        master: Master,
        proxy: Option<String>,
        reason: &str,
    ) -> Result<OpenSsh> {
        if settings.is_beyond_openssh() {
            let message =
                format!("ansible_private_key needs an agent where OpenSSH is needed ({reason}).");
            return Err(
                Error::general(message).with_help("Set ssh_agent = auto under [connection].")
            );
        }

        let key = settings
            .key
            .clone()
            .map(|key| key.public_file().map(|public| (key, public)))
            .transpose()?;
        let identity = key.iter().flat_map(|(_, public)| {
            [
                "-oIdentitiesOnly=yes".into(),
                format!("-i{}", public.path()),
            ]
        });
        let verbose = std::iter::repeat_n("-v".to_owned(), settings.verbosity.into());
        let arguments = identity
            .chain(verbose)
            .chain(with_proxy(settings.arguments()?, proxy))
            .chain(master.arguments());

        Ok(OpenSsh {
            executable: settings.executable.clone(),
            arguments: arguments.chain(defaults(settings.patience)).collect(),
            address: settings.address.clone(),
            key,
            pioneer: Mutex::default(),
            shared: Arc::new(Shared {
                master,
                has_had_master: false.into(),
                askpass: Askpass::for_settings(settings)?,
                is_verbose: settings.verbosity > 0,
            }),
        })
    }

    /// Waits while another command is making the master. A command that is to make it gets a token
    /// to hold meanwhile.
    fn await_master(&self) -> Result<Option<Arc<()>>> {
        if self.shared.master.own_socket().is_none() {
            return Ok(None);
        }
        if self.shared.has_master() {
            return Ok(None);
        }
        if self.shared.has_had_master.load(Ordering::Relaxed) {
            return Err(connect_failure(
                Cause::LoginEnded,
                "the control master has ended",
            ));
        }

        let pioneer = {
            let mut pioneer = locked(&self.pioneer);
            if pioneer.strong_count() == 0 {
                let token = Arc::new(());
                *pioneer = Arc::downgrade(&token);
                return Ok(Some(token));
            }
            pioneer.clone()
        };
        // If it fails, the others try all at once, or their timeouts would add up.
        while pioneer.strong_count() > 0 && !self.shared.has_master() {
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(None)
    }
}

/// The first `ProxyCommand` or `ProxyJump` holds, but `ssh` refuses a `-J` after it.
fn with_proxy(words: Vec<String>, proxy: Option<String>) -> Vec<String> {
    let Some(proxy) = proxy else { return words };
    let mut arguments = arguments::parse(&words);
    arguments.retain(|argument| !matches!(argument, Argument::Valued('J', _)));
    arguments.insert(0, Argument::Valued('o', format!("ProxyCommand={proxy}")));
    arguments::to_words(&arguments)
}

/// They come after the user's arguments, and so hold only where those say nothing.
pub fn defaults(patience: Duration) -> Vec<String> {
    // `ssh` gives up one interval after its third question without an answer.
    let alive = format!("ServerAliveInterval={}", patience.as_secs().div_ceil(4));
    ["-o", "NumberOfPasswordPrompts=1", "-o", &alive]
        .map(String::from)
        .into()
}

impl Shared {
    fn has_master(&self) -> bool {
        let has_master = self.master.own_socket().is_some_and(Path::exists);
        self.has_had_master.fetch_or(has_master, Ordering::Relaxed);
        has_master
    }
}

impl Transport for OpenSsh {
    fn spawn(&self, command: &str, terminal: bool) -> Result<Box<dyn Pipes>> {
        if self.address.starts_with('-') {
            return Err(connect_failure(
                Cause::NoLogin,
                format!("{:?} is not the name of a host.", self.address),
            ));
        }
        let pioneer = self.await_master()?;
        // Its lifetime in the agent may have run out since the last login.
        self.key
            .iter()
            .try_for_each(|(key, _)| key.add_to_agent())?;

        let mut ssh = open_files::command(&self.executable);
        ssh.args(&self.arguments)
            .args(["-e", "none", if terminal { "-tt" } else { "-T" }]);
        ssh.args([&self.address, command]);
        if let Some(askpass) = &self.shared.askpass {
            askpass.answer_for(&mut ssh);
        }

        let mut pipes = ChildPipes::spawn(&mut ssh)?;
        pipes.shares_stderr = true;
        Ok(Box::new(SshPipes {
            pipes,
            shared: self.shared.clone(),
            pioneer,
            terminal,
            has_spoken: false,
            complaint: String::new(),
        }))
    }
}

/// Takes out the lines that `ssh -v` prints, and shows them at `-vvv`.
fn without_debug_lines(stderr: &[u8]) -> Vec<u8> {
    let lines = stderr.split_inclusive(|byte| *byte == b'\n');
    let (debug, others): (Vec<_>, Vec<_>) =
        lines.partition(|line| line.starts_with(b"debug") && line.ends_with(b"\n"));
    debug
        .into_iter()
        .for_each(|line| event::verbose(3, String::from_utf8_lossy(line).trim_end()));
    others.concat()
}

struct SshPipes {
    pipes: ChildPipes,
    shared: Arc<Shared>,
    pioneer: Option<Arc<()>>,
    terminal: bool,
    /// The command has printed something, so it has started.
    has_spoken: bool,
    /// Standard error as it was at the end, when it holds the reason why `ssh` gave up.
    complaint: String,
}

impl SshPipes {
    /// Why the login has failed, if it is the login that has.
    fn login_failure(&self) -> Option<Cause> {
        if self.has_spoken
            || self.shared.has_master()
            || self.shared.has_had_master.load(Ordering::Relaxed)
        {
            return None;
        }
        login_failure(&self.complaint, self.shared.askpass.is_some())
    }
}

/// Why `ssh` has not logged in, if that is what it complains of.
pub fn login_failure(complaint: &str, has_password: bool) -> Option<Cause> {
    let (sign, cause) = LOGIN_FAILURES
        .into_iter()
        .find(|(sign, _)| complaint.contains(sign))?;
    // More tries with a password could lock the account.
    Some(if sign == HUNG_UP && !has_password {
        Cause::Crowded
    } else {
        cause
    })
}

impl Pipes for SshPipes {
    fn pump(&mut self, input: &[u8], inbox: &mut Inbox, wait: Duration) -> Result<usize> {
        let written = self.pipes.pump(input, inbox, wait)?;
        if self.shared.is_verbose {
            inbox.stderr = without_debug_lines(&inbox.stderr);
        }
        self.has_spoken |= !inbox.stdout.is_empty();
        if (self.has_spoken || inbox.ended) && self.pioneer.take().is_some() {
            self.shared.has_master();
        }
        if inbox.ended {
            self.complaint =
                String::from_utf8_lossy(&inbox.stderr[inbox.stderr.len().saturating_sub(4096)..])
                    .into();
        }
        Ok(written)
    }

    fn close_input(&mut self) -> Result<()> {
        self.pipes.close_input()
    }

    fn exit_status(&mut self) -> Result<i32> {
        match (self.pipes.exit_status()?, self.login_failure()) {
            (SSH_FAILED, Some(cause)) => Err(connect_failure(cause, self.complaint.trim())),
            (SSH_FAILED, None) => Err(unreachable(format!(
                "Failed to connect to the host via ssh: {}",
                self.complaint.trim()
            ))),
            (status, _) => Ok(status),
        }
    }

    /// Without a terminal, the complaint may be the command's own. Only a master that never came
    /// shows that it is not.
    fn tells_login_from_command(&self) -> bool {
        self.terminal || self.shared.master.own_socket().is_some()
    }
}

impl Drop for SshPipes {
    /// Left alone, `ssh` would wait for the command, or for a frozen host.
    fn drop(&mut self) {
        self.pipes.kill();
    }
}
