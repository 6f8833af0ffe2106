//! The modification and access times that `file` can set.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use chrono::format::{Parsed, StrftimeItems, parse};

use nix::sys::time::TimeSpec;
use tine_utils::os::clock::{self, Zone};
use tine_utils::paths;
use tine_utils::report::{AtPath, Failure, Result};

use super::attributes::Differences;
use crate::module::WritableHost;

args! {
    pub struct TimeOptions {
        modification_time: Option<String>,
        modification_time_format: String = "%Y%m%d%H%M.%S",
        access_time: Option<String>,
        access_time_format: String = "%Y%m%d%H%M.%S",
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Time {
    Preserve,
    Now,
    At(i64),
}

#[derive(Clone, Copy)]
pub struct Times {
    modified: Time,
    accessed: Time,
}

impl TimeOptions {
    pub fn resolve(&self, default: Time) -> Result<Times> {
        let resolve = |text: &Option<String>, format: &str| match text.as_deref() {
            None => Ok(default),
            Some("preserve") => Ok(Time::Preserve),
            Some("now") => Ok(Time::Now),
            Some(text) => local_time(text, format).map(Time::At).ok_or_else(|| {
                failure!(
                    "Error while obtaining timestamp for time {text} using format {format}: \
                     time data '{text}' does not match format '{format}'"
                )
            }),
        };

        Ok(Times {
            modified: resolve(&self.modification_time, &self.modification_time_format)?,
            accessed: resolve(&self.access_time, &self.access_time_format)?,
        })
    }
}

fn local_time(text: &str, format: &str) -> Option<i64> {
    let mut parsed = Parsed::new();
    parse(&mut parsed, text, StrftimeItems::new(format)).ok()?;

    // Fields that the format leaves out start at their beginning; those that it gave refuse a
    // second value.
    if parsed.ordinal().is_none() {
        parsed.set_month(1).ok();
        parsed.set_day(1).ok();
    }
    if parsed.hour_mod_12().is_none() {
        parsed.set_hour(0).ok();
    }

    parsed.set_minute(0).ok();
    let time = parsed
        .to_naive_date()
        .ok()?
        .and_time(parsed.to_naive_time().ok()?);
    Some(Zone::local().timestamp_of(time))
}

/// A time as Python's `stat` gives it.
pub fn seconds(whole: i64, nanoseconds: i64) -> f64 {
    whole as f64 + nanoseconds as f64 * 1e-9
}

impl Times {
    /// Compares the times of a path, and sets them too if there is a `host`.
    pub fn reconcile(self, host: Option<&WritableHost>, path: &Path) -> Result<Differences> {
        let mut differences = Differences::default();
        if (self.modified, self.accessed) == (Time::Preserve, Time::Preserve) {
            return Ok(differences);
        }

        let explain = |cause: Failure| {
            failure!("Error while updating modification or access time: {cause}")
                .with("path", paths::text(path))
        };
        let found = fs::metadata(path).at(path).map_err(explain)?;

        let now = clock::now();
        let mut compare = |key, current: f64, time| {
            let (wanted, request) = match time {
                Time::Preserve => (current, TimeSpec::UTIME_OMIT),
                Time::Now => (now, TimeSpec::UTIME_NOW),
                Time::At(time) => (time as f64, TimeSpec::new(time, 0)),
            };

            if wanted != current {
                differences.note(key, current, wanted);
                differences.is_change = true;
            }
            request
        };

        let modified = compare(
            "mtime",
            seconds(found.mtime(), found.mtime_nsec()),
            self.modified,
        );

        let accessed = compare(
            "atime",
            seconds(found.atime(), found.atime_nsec()),
            self.accessed,
        );

        if let Some(host) = host
            && differences.is_change
        {
            host.set_times(path, &accessed, &modified)
                .at(path)
                .map_err(explain)?;
        }
        Ok(differences)
    }
}
