//! The order of Debian versions, as the policy manual defines it.

use std::cmp::Ordering;

pub fn compare(one: &str, other: &str) -> Ordering {
    let pairs = parts(one).into_iter().zip(parts(other));
    pairs
        .map(|(one, other)| compare_part(one, other))
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

/// Whether a version meets a bound such as `>= 1.2`.
pub fn satisfies(version: &str, operator: &str, bound: &str) -> bool {
    match compare(version, bound) {
        Ordering::Less => operator.starts_with('<'),
        Ordering::Equal => !["<<", ">>"].contains(&operator),
        Ordering::Greater => operator.starts_with('>'),
    }
}

/// Epoch, upstream version and revision.
fn parts(version: &str) -> [&str; 3] {
    let (epoch, rest) = version.split_once(':').unwrap_or(("", version));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, revision]
}

fn compare_part(mut one: &str, mut other: &str) -> Ordering {
    while !one.is_empty() || !other.is_empty() {
        let order = take_run(&mut one).cmp(&take_run(&mut other));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// Takes some text and the number after it, in a form that sorts: `~` first, then the end, letters,
/// and the rest.
fn take_run<'a>(text: &mut &'a str) -> (Vec<i32>, usize, &'a str) {
    let (letters, rest) = text.split_at(
        text.find(|letter: char| letter.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let (digits, rest) = rest.split_at(
        rest.find(|letter: char| !letter.is_ascii_digit())
            .unwrap_or(rest.len()),
    );
    *text = rest;
    let weight = |byte: u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => i32::from(byte),
        _ => i32::from(byte) + 256,
    };
    let number = digits.trim_start_matches('0');
    (
        letters.bytes().map(weight).chain([0]).collect(),
        number.len(),
        number,
    )
}

#[cfg(test)]
mod tests {
    use super::compare;

    #[test]
    fn orders_versions_as_dpkg_does() {
        let ascending = [
            "1.0~~", "1.0~rc1", "1.0", "1.0-1", "1.0-1+b1", "1.0a", "1.0+dfsg", "1.0.1", "1.2",
            "1.10", "1:0.1",
        ];
        for (index, one) in ascending.iter().enumerate() {
            for (other_index, other) in ascending.iter().enumerate() {
                assert_eq!(
                    compare(one, other),
                    index.cmp(&other_index),
                    "{one} against {other}"
                );
            }
        }
        assert!(compare("0:1.01-0", "1.1").is_eq());
    }
}
