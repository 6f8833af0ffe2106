//! Reaching hosts: SSH, local connections and containers, `become`, and the conversation with the
//! runner.
//!
//! The executor resolves a [`Target`] for each task and gives it to the worker's [`Connections`].
//! Nothing here knows plays, tasks or variables, and only `ssh` speaks SSH.

mod boot;
mod connections;
mod container;
mod escalation;
mod image;
mod launch;
mod local;
mod lock;
mod login;
mod lookout;
mod marker;
mod observations;
mod packed;
mod pool;
mod process;
mod relay;
mod reservation;
mod retries;
mod runner;
mod series;
mod shell;
mod sight;
mod ssh;
mod sudo_rules;
mod target;
mod terminal;
mod uploads;

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::error::{Cause, Error, ErrorKind};
use crate::event::LiveOutput;

pub use boot::Boots;
pub use connections::Connections;
pub use container::has_stand_in;
pub use lock::{Claim, Holder, LockRequest, Locks};
pub use lookout::{Lookout, Sighting};
pub use pool::Pool;
pub use series::{Guess, Series};
pub use sight::LookAhead;
pub use ssh::{Agent, known_keys};
pub use target::{Connection, FetchedAttributes, HostSettings, Target};
pub use tine_payload::AsyncJob;
pub use tine_utils::shlex::quote_always as quote;

/// Tells the workers of one run from those of any other.
#[derive(Clone, Copy, Hash)]
pub struct RunId(u128);

impl RunId {
    pub fn random() -> crate::error::Result<RunId> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)
            .map_err(|error| Error::general(format!("Cannot get random bytes: {error}")))?;
        Ok(RunId(u128::from_ne_bytes(bytes)))
    }
}

/// One run of a module.
pub struct ModuleCall<'a> {
    pub task: tine_utils::call::Task,
    pub environment: Vec<(String, String)>,
    /// The files that the module may ask for, by name.
    pub attachments: Vec<(String, Attachment)>,
    /// Takes the file that the module sends back.
    pub download: Option<&'a mut dyn Write>,
    pub timeout: Option<Duration>,
    pub background: Option<AsyncJob>,
    pub foreign: Option<tine_payload::Foreign>,
    pub named_python: Option<Vec<String>>,
    pub unnamed_python: Option<tine_payload::Interpreter>,
    pub early_python: Option<tine_payload::Interpreter>,
    pub open_files: Option<u64>,
    pub live: Option<LiveOutput>,
}

impl ModuleCall<'_> {
    pub fn new(task: tine_utils::call::Task) -> Self {
        ModuleCall {
            task,
            environment: Vec::new(),
            attachments: Vec::new(),
            download: None,
            timeout: None,
            background: None,
            foreign: None,
            named_python: None,
            unnamed_python: None,
            early_python: None,
            open_files: None,
            live: None,
        }
    }
}

pub enum Attachment {
    Bytes(Vec<u8>),
    File(PathBuf),
    /// The runner keeps it from task to task, so it is only sent when asked for.
    Kept(std::sync::Arc<[u8]>),
}

/// What a command without a runner gave.
pub struct Output {
    pub rc: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// A question for the user's terminal.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub text: &'a str,
    /// The answer must not be shown as it is typed.
    pub is_secret: bool,
}

/// Puts a question to the user. There is no answer when nobody is at a terminal.
type Ask = dyn Fn(Question) -> Option<String> + Send + Sync;

fn unreachable(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unreachable, message)
}

fn no_runner(cause: impl std::fmt::Display) -> Error {
    Error::general(format!("The host has no runner: {cause}")).because(Cause::NoRunner)
}

/// Whether a module could not be sent, since no runner starts on its host.
pub fn lacks_runner(error: &Error) -> bool {
    matches!(error.cause(), Some(Cause::NoRunner | Cause::RunnerCutShort))
}

fn timed_out(timeout: Duration) -> Error {
    Error::new(
        ErrorKind::TimedOut,
        format!("Timed out after {} second(s).", timeout.as_secs()),
    )
}

/// A task that has panicked has already failed, and the others go on.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
