//! The order of rpm's versions and releases.

use std::cmp::Ordering;

/// The parts of a version, from the least to the greatest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part<'a> {
    Tilde,
    End,
    Caret,
    Letters(&'a str),
    /// Its length and its digits, without leading zeros.
    Number(usize, &'a str),
}

pub fn compare(one: &str, other: &str) -> Ordering {
    parts(one).cmp(&parts(other))
}

/// The epoch, the version and the release in `[epoch:]version[-release]`.
pub fn split(full: &str) -> (&str, &str, Option<&str>) {
    let (epoch, rest) = full.split_once(':').unwrap_or(("0", full));
    match rest.split_once('-') {
        Some((version, release)) => (epoch, version, Some(release)),
        None => (epoch, rest, None),
    }
}

/// An operator such as `>=`, and a full version.
pub type Range<'a> = (&'a str, &'a str);

/// Whether some version is in both. One without a release stands for all its releases.
pub fn overlap((one_sign, one): Range, (other_sign, other): Range) -> bool {
    let both = |sign| one_sign.contains(sign) && other_sign.contains(sign);
    if both('<') || both('>') {
        return true;
    }

    let (one, other) = (split(one), split(other));
    let order = match (
        compare(one.0, other.0).then(compare(one.1, other.1)),
        one.2,
        other.2,
    ) {
        (Ordering::Equal, Some(one), Some(other)) => compare(one, other),
        (Ordering::Equal, None, Some(_)) => return one_sign.contains('='),
        (Ordering::Equal, Some(_), None) => return other_sign.contains('='),
        (order, ..) => order,
    };
    match order {
        Ordering::Less => one_sign.contains('>') || other_sign.contains('<'),
        Ordering::Equal => both('='),
        Ordering::Greater => one_sign.contains('<') || other_sign.contains('>'),
    }
}

fn parts(mut rest: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    while let Some(first) = rest.chars().next() {
        let run = |belongs: fn(&u8) -> bool| rest.bytes().take_while(belongs).count();
        let length = run(u8::is_ascii_digit).max(run(u8::is_ascii_alphabetic));
        let (part, after) = rest.split_at(length.max(first.len_utf8()));
        let digits = part.trim_start_matches('0');

        parts.extend(match first {
            '~' => Some(Part::Tilde),
            '^' => Some(Part::Caret),
            '0'..='9' => Some(Part::Number(digits.len(), digits)),
            'a'..='z' | 'A'..='Z' => Some(Part::Letters(part)),
            _ => None,
        });
        rest = after;
    }
    parts.push(Part::End);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_in_rpms_order() {
        let rising: Vec<_> = "a 1~a 1~1 1 1^a 1^1 1A 1a 1.0 1.5 1.10 1.10.el9 2 010"
            .split(' ')
            .collect();
        for (at, one) in rising.iter().enumerate() {
            for (other_at, other) in rising.iter().enumerate() {
                assert_eq!(compare(one, other), at.cmp(&other_at), "{one} {other}");
            }
        }
        assert!(compare("1.01_é", "1+1").is_eq());
    }

    #[test]
    fn a_range_without_a_release_ignores_that_of_a_package() {
        let allows = |sign, version| overlap(("=", "2:1.5-3"), (sign, version));
        assert!(
            allows("=", "2:1.5")
                && allows("<=", "2:1.5")
                && allows(">", "2:1.5-2")
                && allows(">", "9")
        );
        assert!(
            !allows(">", "2:1.5")
                && !allows("<", "2:1.5")
                && !allows("=", "1.5")
                && !allows(">=", "2:1.10")
        );
    }
}
