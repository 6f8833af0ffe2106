//! The one error type. Its kind decides the exit code, and what the executor makes of it.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::value::Origin;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    General,
    /// A playbook, a variables file or an inventory is malformed.
    Parser,
    /// The command line or the configuration is wrong.
    Options,
    /// A template used something undefined.
    Undefined,
    FileNotFound,
    /// A template used a `!vault` value that no password opens.
    Undecryptable,
    Unreachable,
    /// tine's own filter or lookup lacks what ansible-core's has, which may be asked instead.
    Unsupported,
    /// A task ran past its `timeout`.
    TimedOut,
    Interrupted,
    /// A plugin has called `sys.exit` with this status, and has said what it had to say.
    Exit(u8),
}

impl ErrorKind {
    pub fn exit_code(self) -> u8 {
        match self {
            ErrorKind::Parser => 4,
            ErrorKind::Options => 5,
            ErrorKind::Interrupted => 99,
            ErrorKind::Exit(status) => status,
            _ => 1,
        }
    }
}

/// Why something has failed, for the code that decides what to try next. It is set where the
/// failure happens.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// A role lacks the file that `tasks_from` or its like names.
    NoSuchRoleFile,
    /// A role or a plugin of that name is nowhere.
    NotInstalled,
    /// None of the passwords opens a vault, or there is none.
    NoVaultSecret,
    /// The host could not be reached, or the login broke off.
    NoLogin,
    /// The server hung up before its greeting, as sshd does while too many others are logging in.
    Crowded,
    /// The server accepts no key or password of ours, or we do not accept its key.
    Denied,
    /// A login that once worked starts no more commands.
    LoginEnded,
    /// The server allows no more sessions on this login (`MaxSessions`).
    LoginFull,
    /// The login works, but its shell does not.
    NoShell,
    /// No shell starts in a container, which may be missing or stopped.
    NoContainer,
    /// The host has said nothing for too long.
    Silence,
    /// sudo or su has ended, with this output, and has not started the command.
    BecomeRefused {
        rc: i32,
        stdout: String,
        stderr: String,
    },
    /// No rule lets sudo run the command without a password, and there is none.
    BecomeNeedsPassword,
    /// No runner starts on the host.
    NoRunner,
    /// The runner did not arrive whole.
    RunnerCutShort,
}

/// Boxed, so that a `Result` stays small on the paths where nothing fails.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    cause: Option<Cause>,
    message: String,
    origin: Option<Origin>,
    help: Option<String>,
    hides_source: bool,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Box::new(Details {
            kind,
            cause: None,
            message: message.into(),
            origin: None,
            help: None,
            hides_source: false,
        }))
    }

    pub fn general(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::General, message)
    }

    pub fn parser(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Parser, message)
    }

    pub fn options(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Options, message)
    }

    pub fn unsupported(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Unsupported, message)
    }

    pub fn private_character() -> Error {
        let characters = tine_utils::surrogates::PRIVATE_CHARACTERS;
        Error::parser(format!("tine does not support {characters} in data."))
    }

    /// An I/O error that names its path.
    pub fn io(path: &Path, cause: &std::io::Error) -> Error {
        let missing = cause.kind() == std::io::ErrorKind::NotFound;
        let kind = if missing {
            ErrorKind::FileNotFound
        } else {
            ErrorKind::General
        };
        Error::new(kind, format!("{}: {cause}", path.display()))
    }

    /// The run ends, since it would not be the one that the plugin has asked for.
    pub fn cannot_follow(change: impl std::fmt::Display) -> Error {
        Error::general(format!(
            "tine cannot follow a callback plugin that changes {change}."
        ))
    }

    /// `what` is a thread or a process.
    pub fn cannot_start(what: &str, cause: impl fmt::Display) -> Error {
        Error::general(format!("Cannot start {what}: {cause}"))
            .with_help("Raise the limit on processes (`ulimit -u`) or on memory, or lower --forks.")
    }

    /// Says where the fault is, unless a more exact place is known already.
    ///
    /// Any message about a place may quote what is written there, so one about an encrypted file is
    /// replaced.
    pub fn at<'a>(mut self, origin: impl Into<Option<&'a Origin>>) -> Error {
        let origin = origin.into();
        if self.0.origin.is_none() && origin.is_some_and(|origin| origin.is_secret) {
            self.conceal();
        }
        self.at_as_worded(origin)
    }

    /// Like [`Error::at`], for a message that is known to quote nothing secret.
    pub fn at_as_worded<'a>(mut self, origin: impl Into<Option<&'a Origin>>) -> Error {
        if self.0.origin.is_none() {
            self.0.origin = origin.into().cloned();
        }
        self
    }

    fn conceal(&mut self) {
        let message = match self.0.kind {
            ErrorKind::Undecryptable
            | ErrorKind::Unreachable
            | ErrorKind::TimedOut
            | ErrorKind::Interrupted
            | ErrorKind::Exit(_) => return,
            ErrorKind::Undefined => "Something that an encrypted file uses is undefined.",
            ErrorKind::FileNotFound => "A file that an encrypted file names was not found.",
            ErrorKind::Parser => "An encrypted file is malformed.",
            ErrorKind::General | ErrorKind::Options | ErrorKind::Unsupported => {
                "An encrypted file has a fault."
            }
        };
        self.0.message = message.into();
        self.0.help = Some(
            "The details could quote the file, and are left out. `tine vault view` shows it."
                .into(),
        );
    }

    /// Puts what was being done before the cause, as in `Task failed: 'x' is undefined`.
    pub fn context(mut self, doing: impl fmt::Display) -> Error {
        let (doing, joint) = (
            doing.to_string(),
            if self.0.message.is_empty() { "." } else { ": " },
        );
        self.0.message = format!("{}{joint}{}", doing.trim_end_matches('.'), self.0.message);
        self
    }

    /// The lines at its place may hold a secret, and are not to be shown.
    pub fn hiding_source(mut self) -> Error {
        self.0.hides_source = true;
        self
    }

    pub fn hides_source(&self) -> bool {
        self.0.hides_source
    }

    pub fn with_kind(mut self, kind: ErrorKind) -> Error {
        self.0.kind = kind;
        self
    }

    /// Adds a line of advice, which is shown below the error but is no part of a task's `msg`.
    pub fn with_help(mut self, help: impl Into<String>) -> Error {
        let help = help.into();
        self.0.help = Some(
            self.0
                .help
                .take()
                .map_or_else(|| help.clone(), |earlier| format!("{earlier}\n{help}")),
        );
        self
    }

    /// Advises the known name that is nearest to a misspelt one, if any is near.
    pub fn suggesting(
        self,
        misspelt: &str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Error {
        let distances = known
            .into_iter()
            .map(|name| (strsim::damerau_levenshtein(misspelt, name.as_ref()), name));
        match distances.min_by_key(|(distance, _)| *distance) {
            Some((distance, name)) if distance <= misspelt.len().div_ceil(3) => {
                self.with_help(format!("Did you mean '{}'?", name.as_ref()))
            }
            _ => self,
        }
    }

    pub fn because(mut self, cause: Cause) -> Error {
        self.0.cause = Some(cause);
        self
    }

    pub fn cause(&self) -> Option<&Cause> {
        self.0.cause.as_ref()
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_ref()
    }

    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}
