//! Warnings and verbose lines, which any code in any process may give.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};

use serde::{Deserialize, Serialize};
use tine_utils::surrogates::{self, PRIVATE_CHARACTERS};

use super::Deprecation;
use crate::error::Error;
use crate::rehearsal::{self, Snags};
use crate::value::Origin;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Notice {
    Warning {
        message: String,
        origin: Option<Origin>,
    },
    Deprecation {
        details: Deprecation,
        origin: Option<Origin>,
    },
    /// An error that does not end the run.
    Error(Error),
    /// A line for those who gave at least `level` times `-v`.
    Verbose { level: u8, message: String },
    /// A line about something that is still going on.
    Progress {
        topic: Topic,
        host: Option<String>,
        message: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Retry,
    Wait,
    Reboot,
    /// A command's, under `--stream`.
    Stdout,
    Stderr,
    /// Written to the controller's standard error by something other than tine.
    Stray,
}

/// A process has one place for notices. Any code may warn, however deep, and passing that place
/// along would add a parameter to nearly every function.
static LISTENER: OnceLock<Box<dyn Fn(Notice) + Send + Sync>> = OnceLock::new();
/// How much the listener wants to hear.
static VERBOSITY: AtomicU8 = AtomicU8::new(0);
/// The log may be told more than the terminal.
static LOG_VERBOSITY: AtomicU8 = AtomicU8::new(0);

thread_local! {
    /// Each running task has a thread, so this tells whose result a warning belongs to.
    static HELD: RefCell<Option<Vec<Notice>>> = const { RefCell::new(None) };
    /// Takes the place of the listener in a rehearsal.
    static MUFFLED: RefCell<Option<Vec<Notice>>> = const { RefCell::new(None) };
}

/// Says, once per process, where notices go: to the display in the controller, to the controller in
/// a worker.
pub fn set_listener((shown, logged): (u8, u8), receive: impl Fn(Notice) + Send + Sync + 'static) {
    set_verbosity(shown);
    LOG_VERBOSITY.store(logged, Ordering::Relaxed);
    LISTENER.get_or_init(|| Box::new(receive));
}

pub fn set_verbosity(level: u8) {
    VERBOSITY.store(level, Ordering::Relaxed);
}

pub fn verbosity() -> u8 {
    VERBOSITY.load(Ordering::Relaxed)
}

pub fn notify(notice: Notice) {
    let unheld = HELD.with_borrow_mut(|held| match (held, notice) {
        (Some(held), notice @ (Notice::Warning { .. } | Notice::Deprecation { .. })) => {
            held.push(notice);
            None
        }
        (_, notice) => Some(notice),
    });

    let Some(notice) = unheld else { return };

    if rehearsal::is_on() {
        MUFFLED.with_borrow_mut(|muffled| muffled.get_or_insert_default().push(notice));
    } else if let Some(listener) = LISTENER.get() {
        listener(notice);
    }
}

/// A [`rehearsal`] of `work`. Its notices are kept back, for whoever will use it for real.
pub fn rehearsed<T>(work: impl FnOnce() -> T) -> (T, Snags, Vec<Notice>) {
    let outer = (HELD.take(), MUFFLED.take());
    let (result, snags) = rehearsal::run(work);

    HELD.set(outer.0);
    (result, snags, MUFFLED.replace(outer.1).unwrap_or_default())
}

/// Holds back the warnings and deprecations of `work`, which are part of a task's result.
pub fn holding_warnings<T>(work: impl FnOnce() -> T) -> (T, Vec<Notice>) {
    let outer = HELD.replace(Some(Vec::new()));
    let result = work();
    (result, HELD.replace(outer).unwrap_or_default())
}

/// For text that has come from outside.
pub fn warn_of_private_characters(text: &str) {
    if surrogates::hide_a_character(text) {
        warn(format!(
            "A text has one of {PRIVATE_CHARACTERS}. tine keeps its bytes, but counts it as four \
             characters, and writes those in JSON."
        ));
    }
}

pub fn warn(message: impl Into<String>) {
    warn_at(message, None);
}

pub fn warn_at(message: impl Into<String>, origin: Option<&Origin>) {
    notify(Notice::Warning {
        message: message.into(),
        origin: origin.cloned(),
    });
}

/// Of an error that may come, with its place and its advice.
pub fn warn_of(lead: &str, error: &Error) {
    let message = format!("{lead}: {}", error.message());
    let advised = |help| format!("{}. {help}", message.trim_end_matches('.'));
    warn_at(
        error.help().map_or(message.clone(), advised),
        error.origin(),
    );
}

pub fn deprecated(message: impl Into<String>, version: &str, origin: Option<&Origin>) {
    notify(Notice::Deprecation {
        details: Deprecation::of_core(message.into(), version),
        origin: origin.cloned(),
    });
}

pub fn error(error: Error) {
    notify(Notice::Error(error));
}

pub fn progress(topic: Topic, host: &str, message: impl Into<String>) {
    notify(Notice::Progress {
        topic,
        host: Some(host.into()),
        message: message.into(),
    });
}

/// Give it `format_args!`, so that a line which nobody asked for is never built.
pub fn verbose(level: u8, message: impl std::fmt::Display) {
    if verbosity().max(LOG_VERBOSITY.load(Ordering::Relaxed)) >= level {
        notify(Notice::Verbose {
            level,
            message: message.to_string(),
        });
    }
}
