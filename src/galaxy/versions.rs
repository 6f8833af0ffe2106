//! Versions of collections, and the ranges that requirements give.

use std::cmp::Ordering;
use std::fmt;

use semver::Version;

use crate::error::{Error, Result};

/// What a collection has as its version if it states none. It meets every range.
pub const UNKNOWN: &str = "*";

/// Each operator, and the outcomes of a comparison that it accepts. No operator at all is the last.
const OPERATORS: [(&str, &[Ordering]); 8] = {
    use Ordering::{Equal, Greater, Less};
    [
        ("!=", &[Less, Greater]),
        ("==", &[Equal]),
        (">=", &[Greater, Equal]),
        ("<=", &[Less, Equal]),
        (">", &[Greater]),
        ("<", &[Less]),
        ("=", &[Equal]),
        ("", &[Equal]),
    ]
};

/// Such as `>=1.2,<2.0.0,!=1.5.0`.
#[derive(Clone)]
pub struct Range {
    written: String,
    clauses: Vec<(&'static [Ordering], Version)>,
}

impl Range {
    pub fn parse(text: &str) -> Result<Range> {
        let clause = |clause: &str| {
            let (accepted, bound) = OPERATORS
                .iter()
                .find_map(|(sign, it)| Some((*it, clause.strip_prefix(sign)?)))?;
            if bound.trim() == UNKNOWN {
                Some(None)
            } else {
                Some(Some((accepted, padded(bound.trim())?)))
            }
        };
        let clauses: Option<Vec<_>> = text.split(',').map(str::trim).map(clause).collect();
        let invalid = || {
            Error::general(format!("'{text}' is not a range of versions."))
                .with_help("Write it as 1.2.3, or as >=1.2.0,<2.0.0, or as * for any.")
        };
        Ok(Range {
            written: text.into(),
            clauses: clauses.ok_or_else(invalid)?.into_iter().flatten().collect(),
        })
    }

    pub fn contains(&self, version: &str) -> bool {
        let parsed = Version::parse(version);
        let meets = |(accepted, bound): &(&[Ordering], Version)| {
            parsed
                .as_ref()
                .is_ok_and(|version| accepted.contains(&version.cmp_precedence(bound)))
        };
        version == UNKNOWN || self.clauses.iter().all(meets)
    }

    /// Whether it names one version, which may then be a pre-release.
    pub fn is_pinned(&self) -> bool {
        matches!(self.clauses.first(), Some(([Ordering::Equal], _)))
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// `1.2` stands for `1.2.0`.
fn padded(text: &str) -> Option<Version> {
    let (numbers, rest) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let zeros = ".0".repeat(2_usize.saturating_sub(numbers.matches('.').count()));
    Version::parse(&format!("{numbers}{zeros}{rest}")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_agrees_with_comparing_the_numbers() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let [version, bound] = [(); 2].map(|()| [(); 3].map(|()| random.u8(..3) * 5));
            let text = |numbers: &[u8]| {
                numbers
                    .iter()
                    .map(u8::to_string)
                    .collect::<Vec<_>>()
                    .join(".")
            };
            let short = if bound[2] == 0 { &bound[..2] } else { &bound };
            let contains = |sign| {
                Range::parse(&format!("*, {sign}{}", text(short)))
                    .unwrap()
                    .contains(&text(&version))
            };
            let expected = [
                version < bound,
                version <= bound,
                version == bound,
                version != bound,
                version > bound,
            ];
            assert_eq!(["<", "<=", "", "!=", "> "].map(contains), expected);
        }
        assert!(
            ["", "~=1.0", "1.x", ">=1,"]
                .into_iter()
                .all(|text| Range::parse(text).is_err())
        );
    }
}
