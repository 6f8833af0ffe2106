//! What a module gives back: a `Report` of named values, or a `Failure`.

use std::fmt::Display;
use std::io;
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::call::{ModuleNotes, Reason};
use crate::release::{Change, Release};
use crate::{errno, pattern};

/// Builds a [`Report`] from the inside of a JSON object.
#[macro_export]
macro_rules! report {
    ($($fields:tt)*) => { $crate::report::Report::from(serde_json::json!({ $($fields)* })) };
}

/// Builds a [`Failure`] from a format string.
#[macro_export]
macro_rules! failure {
    ($($format:tt)*) => { $crate::report::Failure::new(format!($($format)*)) };
}

/// Returns a [`Failure`] built from a format string.
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::failure!($($format)*)) };
}

/// The message for a program that could not be started.
pub(crate) const NOT_STARTED: &str = "Error executing command.";

pub type Result<T> = std::result::Result<T, Failure>;

/// A module's return values.
#[derive(Clone, Debug, Default)]
pub struct Report(Box<Map<String, Value>>);

impl Report {
    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.0.insert(
            key.to_owned(),
            serde_json::to_value(value).unwrap_or_default(),
        );
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.set(key, value);
        self
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn changed(&self) -> bool {
        self.get("changed") == Some(&Value::Bool(true))
    }

    /// Records one more finding; the task has changed if any has.
    pub fn note_change(&mut self, changed: bool) {
        self.set("changed", changed || self.changed());
    }

    /// Takes over every value of `other`.
    pub fn merge(&mut self, other: Report) {
        self.0.extend(*other.0);
    }

    /// The same, but a task that has changed stays so.
    pub fn absorb(&mut self, other: Report) {
        let had_changed = self.changed();
        self.merge(other);
        if had_changed {
            self.set("changed", true);
        }
    }

    pub fn and(mut self, other: Report) -> Self {
        self.merge(other);
        self
    }

    /// Sorts the keys as in a list of words, in which `*` stands for all others. Playbooks see the
    /// order when they loop over results, or write one out.
    pub fn in_order(self, order: &str) -> Self {
        let place = |key: &str| order.split(' ').position(|word| word == key);
        let of_others = place("*");

        let mut fields = Vec::from_iter(self);
        fields.sort_by_cached_key(|(key, _)| place(key).or(of_others));
        Self(Box::new(fields.into_iter().collect()))
    }

    /// Turns into a failure that keeps these values.
    pub fn fail(self, message: impl Display) -> Failure {
        Failure {
            report: self.with("msg", message.to_string()),
            notes: Box::default(),
            unstarred: None,
        }
    }
}

impl From<Value> for Report {
    fn from(value: Value) -> Self {
        match value {
            Value::Object(fields) => Self(Box::new(fields)),
            _ => Self::default(),
        }
    }
}

impl<K: AsRef<str>, V: Serialize> FromIterator<(K, V)> for Report {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        pairs
            .into_iter()
            .fold(Self::default(), |report, (key, value)| {
                report.with(key.as_ref(), value)
            })
    }
}

impl IntoIterator for Report {
    type Item = (String, Value);
    type IntoIter = serde_json::map::IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl From<Report> for Value {
    fn from(report: Report) -> Self {
        Value::Object(*report.0)
    }
}

impl Serialize for Report {
    fn serialize<S: serde::Serializer>(
        &self,
        serializer: S,
    ) -> std::result::Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

/// Why a task failed: `msg`, and any other return values.
#[derive(Debug)]
pub struct Failure {
    report: Report,
    notes: Box<ModuleNotes>,
    /// The values that `report` has with their passwords starred out, as they were.
    unstarred: Option<Report>,
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Report::default().fail(message)
    }

    /// Refuses something that Ansible's module can do. Only return it before anything has changed.
    pub fn unsupported(what: impl Display) -> Self {
        let mut failure = Self::new(format!("tine does not support {what}"));
        failure.notes.unsupported = Some(what.to_string());
        failure
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.report.set(key, value);
        self
    }

    /// Adds the values that were found before the failure.
    pub fn over(mut self, earlier: Report) -> Self {
        self.report = earlier.and(self.report);
        self
    }

    pub fn because(mut self, cause: impl Display) -> Self {
        self.notes.cause = Some(cause.to_string());
        self
    }

    pub(crate) fn starring(mut self, unstarred: Report) -> Self {
        self.unstarred = Some(unstarred);
        self
    }

    /// Words it as the modules of this release do.
    pub fn as_of(mut self, release: Release) -> Self {
        if release.has(Change::FailedProgramAsGiven) {
            self.report.merge(self.unstarred.take().unwrap_or_default());
        }
        if release.has(Change::CauseApartFromMessage) {
            return self;
        }

        let message = match (self.to_string(), self.notes.cause.take()) {
            (_, None) => return self,
            (message, Some(cause)) if message == NOT_STARTED => cause,
            (message, Some(cause)) => format!("{}: {cause}", message.trim_end_matches('.')),
        };
        self.with("msg", message)
    }

    pub fn for_reason(mut self, reason: Reason) -> Self {
        self.notes.reason = Some(reason);
        self
    }

    pub fn notes(&self) -> &ModuleNotes {
        &self.notes
    }

    pub fn in_order(mut self, order: &str) -> Self {
        self.report = self.report.in_order(order);
        self
    }

    /// The failed result, and what goes with it.
    pub fn into_parts(self) -> (Report, ModuleNotes) {
        let report = self.report.with("failed", true).in_order("* failed msg");
        (report, *self.notes)
    }
}

impl From<pattern::Error> for Failure {
    fn from(error: pattern::Error) -> Self {
        Self::new(error)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(
            self.report
                .get("msg")
                .and_then(Value::as_str)
                .unwrap_or_default(),
        )
    }
}

/// Makes an I/O error name its path.
pub trait AtPath<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> AtPath<T> for std::result::Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| Failure::new(errno::os_error(&error.into(), path)))
    }
}
