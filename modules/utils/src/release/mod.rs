//! The releases of ansible-core that tine can match, and how they differ.
//!
//! Code asks whether a release has a change, by the change's name. Releases have no order outside
//! this module, so no other code can compare versions.

macro_rules! changes {
    ($($name:ident since $minor:literal: $what:literal;)*) => {
        /// Something that ansible-core does differently from some release on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Change {
            $(#[doc = $what] $name,)*
        }

        impl Change {
            pub fn all() -> impl Iterator<Item = Change> {
                [$(Change::$name),*].into_iter()
            }

            /// The first release that has it.
            pub fn since(self) -> super::Release {
                super::Release::two(match self {
                    $(Change::$name => $minor,)*
                })
            }

            /// What holds from then on, as a sentence of the manual.
            pub fn what(self) -> &'static str {
                match self {
                    $(Change::$name => $what,)*
                }
            }
        }
    };
}

mod table;
mod vocabulary;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use table::Change;
pub use vocabulary::Subject;

/// A series of ansible-core, such as 2.19.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Release {
    major: u16,
    minor: u16,
}

/// The latest version of each release that tine knows, the oldest first.
const KNOWN: [&str; 9] = [
    "2.14.18", "2.15.13", "2.16.20", "2.17.14", "2.18.19", "2.19.15", "2.20.10", "2.21.6", "2.22.1",
];

/// The changes that an earlier series has got too, from one of its versions on.
const BACKPORTS: [(Change, Release, u16); 1] = [(Change::FiltersCoerceNone, Release::two(16), 20)];

impl Change {
    /// `version` is such as `2.16.20`.
    pub fn is_backported_to(self, version: &str) -> bool {
        let patch = || version.split('.').nth(2)?.parse().ok();
        BACKPORTS.into_iter().any(|(change, series, first)| {
            change == self && Release::of(version) == Some(series) && patch() >= Some(first)
        })
    }
}

impl Release {
    pub const OLDEST: Release = Release::two(14);
    pub const NEWEST: Release = Release::two(22);

    const fn two(minor: u16) -> Release {
        Release { major: 2, minor }
    }

    /// The release of a version such as `2.19`, `2.19.15` or `2.23.0.dev0`.
    pub fn of(version: &str) -> Option<Release> {
        let mut numbers = version.split('.').map(|number| number.parse().ok());
        Some(Release {
            major: numbers.next()??,
            minor: numbers.next()??,
        })
    }

    pub fn has(self, change: Change) -> bool {
        !self.is_before(change.since())
    }

    /// `None` for a release that tine does not know.
    pub fn latest_version(self) -> Option<&'static str> {
        KNOWN
            .into_iter()
            .find(|version| Release::of(version) == Some(self))
    }

    pub fn is_too_old(self) -> bool {
        self.is_before(Release::OLDEST)
    }

    fn is_before(self, other: Release) -> bool {
        (self.major, self.minor) < (other.major, other.minor)
    }
}

impl Default for Release {
    fn default() -> Self {
        Release::NEWEST
    }
}

impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.major, self.minor)
    }
}
