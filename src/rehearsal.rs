//! Work that is done ahead of its turn, and so must have no effect.
//!
//! A rehearsal runs the code of a real task. The few places at which that code would act, or read
//! what an earlier task may yet change, report here first. They lie too deep for a parameter to
//! reach them, and each task has a thread, so a rehearsal is a state of the thread.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// To read more than this twice would cost more than the round trip that it may save.
const LARGEST_SOURCE: u64 = 8 << 20;
const MOST_SOURCES: usize = 1000;

/// What a rehearsal has met. Templates can swallow an error, so this is the account to go by.
#[derive(Default)]
pub struct Snags {
    /// It has come to something that only the real turn may do.
    pub needs_effect: bool,
    /// It has needed something that is not known yet, such as the result of an earlier task.
    pub lacks_value: bool,
    /// A lookup, a filter or a test has looked at the controller's files.
    pub has_looked_around: bool,
    /// The templates and other files that it has read.
    pub sources: Vec<PathBuf>,
    /// It has drawn a random number, or read the clock.
    pub is_by_chance: bool,
    /// No turn will follow, so it may find out what it needs. Only effects are refused.
    is_last_word: bool,
    /// No result rests on it, so what it reads does not count as read.
    is_aside: bool,
}

impl Snags {
    /// Whether the work has come to the end that it would have come to for real.
    pub fn is_faithful(&self) -> bool {
        !self.needs_effect && !self.lacks_value
    }
}

thread_local! {
    static CURRENT: RefCell<Option<Snags>> = const { RefCell::new(None) };
}

pub fn run<T>(work: impl FnOnce() -> T) -> (T, Snags) {
    /// A thread outlives a task that panics.
    struct Restore(Option<Snags>);

    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }

    let _outer = Restore(CURRENT.replace(Some(Snags::default())));
    let result = work();
    (result, CURRENT.take().unwrap_or_default())
}

/// For a rehearsal that no run follows. It may then ask Python, and open vaults.
pub fn allow_finding_out() {
    note(|snags| snags.is_last_word = true);
}

pub fn is_last_word() -> bool {
    CURRENT.with_borrow(|snags| snags.as_ref().is_some_and(|it| it.is_last_word))
}

pub fn step_aside() {
    note(|snags| snags.is_aside = true);
}

pub fn is_aside() -> bool {
    CURRENT.with_borrow(|snags| snags.as_ref().is_some_and(|it| it.is_aside))
}

pub fn may_find_out() -> bool {
    CURRENT.with_borrow(|snags| snags.as_ref().is_none_or(|it| it.is_last_word))
}

pub fn is_by_chance() -> bool {
    CURRENT.with_borrow(|snags| snags.as_ref().is_some_and(|it| it.is_by_chance))
}

pub fn note_chance() {
    note(|snags| snags.is_by_chance = true);
}

pub fn is_on() -> bool {
    CURRENT.with_borrow(Option::is_some)
}

/// Whether the rehearsal has met nothing so far that it had to refuse.
pub fn is_faithful() -> bool {
    CURRENT.with_borrow(|snags| snags.as_ref().is_none_or(Snags::is_faithful))
}

/// Fails in a rehearsal. To be called before anything that could be noticed.
pub fn refuse_effect() -> Result<()> {
    refuse(|snags| snags.needs_effect = true)
}

/// Fails in a rehearsal. To be called for what only the real turn can tell.
pub fn refuse_unknown() -> Result<()> {
    match may_find_out() {
        true => Ok(()),
        false => refuse(|snags| snags.lacks_value = true),
    }
}

pub fn note_look_around() {
    note(|snags| snags.has_looked_around = true);
}

/// To be called before a file is read. It fails in a rehearsal if the file is not fit for one.
pub fn note_source(path: &Path) -> Result<()> {
    let mut count = 0;
    let is_noted = note(|snags| {
        snags.sources.push(path.into());
        count = snags.sources.len();
    });

    match is_noted.then(|| path.metadata()) {
        // Reading may use up what a pipe or a device has to give.
        Some(Ok(found)) if !found.is_file() => refuse_effect(),
        Some(Ok(found)) if found.len() > LARGEST_SOURCE || count > MOST_SOURCES => refuse_unknown(),
        _ => Ok(()),
    }
}

/// Ends a rehearsal. No user sees it.
pub fn too_early() -> Error {
    Error::general("The task's turn has not come.")
}

fn refuse(mark: impl FnOnce(&mut Snags)) -> Result<()> {
    match note(mark) {
        true => Err(too_early()),
        false => Ok(()),
    }
}

/// Says whether there is a rehearsal.
fn note(mark: impl FnOnce(&mut Snags)) -> bool {
    CURRENT.with_borrow_mut(|snags| snags.as_mut().map(mark).is_some())
}
