//! Host names as inventories write them: with a port, and with ranges such as `web[01:20]`.

use std::net::Ipv6Addr;

use crate::error::{Error, Result};

/// The most hosts that one name may expand to.
pub const MAX_EXPANSION: usize = 1_000_000;

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Splits `host:22` or `[::1]:22`. Text that is no plain network address stays whole.
pub fn split_port(text: &str) -> (&str, Option<i64>) {
    parse(text)
        .filter(|(host, _)| !host.contains('['))
        .unwrap_or((text, None))
}

/// The host, which may have ranges, and the port, if the text is a network address.
pub fn parse(text: &str) -> Option<(&str, Option<i64>)> {
    let with_port = text
        .rsplit_once(':')
        .filter(|(_, port)| is_number(port))
        .and_then(|(host, port)| {
            let is_plain = || {
                without_ranges(host, |_| true).is_some_and(|outside| !outside.contains([':', ']']))
            };
            let bracketed = host
                .strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'));
            Some((
                bracketed.or_else(|| is_plain().then_some(host))?,
                port.parse().ok(),
            ))
        });
    Some(with_port.unwrap_or((text, None))).filter(|(host, _)| is_host_name(host) || is_ipv6(host))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_letter(text: &str) -> bool {
    text.len() == 1 && LETTERS.contains(text)
}

/// The text with a `0` for each range, if all of its ranges are allowed.
fn without_ranges(text: &str, is_allowed: impl Fn(&[&str]) -> bool) -> Option<String> {
    let mut pieces = text.split('[');
    let mut plain = pieces.next()?.to_owned();
    for piece in pieces {
        let (range, rest) = piece.split_once(']')?;
        is_allowed(&range.split(':').collect::<Vec<_>>()).then(|| plain.extend(["0", rest]))?;
    }
    Some(plain)
}

fn is_range(parts: &[&str], is_bound: fn(&str) -> bool) -> bool {
    matches!(parts.len(), 2 | 3)
        && is_bound(parts[0])
        && is_bound(parts[1])
        && parts[2..].iter().all(|it| is_number(it))
}

fn is_host_name(text: &str) -> bool {
    let is_label = |label: &str| {
        label
            .chars()
            .all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '-'))
            && !(label.is_empty() || label.starts_with('-') || label.ends_with(['_', '-']))
    };
    let plain = without_ranges(text, |parts| {
        is_range(parts, is_number) || is_range(parts, is_letter)
    });
    plain.is_some_and(|plain| plain.split('.').all(is_label))
}

fn is_ipv6(text: &str) -> bool {
    let is_hexadecimal =
        |bound: &str| !bound.is_empty() && bound.bytes().all(|byte| byte.is_ascii_hexdigit());
    without_ranges(text, |parts| is_range(parts, is_hexadecimal))
        .is_some_and(|plain| plain.parse::<Ipv6Addr>().is_ok())
}

/// Why a range cannot be expanded.
pub enum RangeFault {
    /// `advanced_host_list` takes the text for a name.
    Shape(&'static str),
    Unusable(String),
}

impl From<RangeFault> for Error {
    fn from(fault: RangeFault) -> Error {
        match fault {
            RangeFault::Shape(rule) => Error::parser(format!("host range must {rule}")),
            RangeFault::Unusable(rule) => Error::parser(format!("host range must {rule}")),
        }
    }
}

/// The names that the text stands for, and their port.
pub fn expand(text: &str) -> Result<(Vec<String>, Option<i64>), RangeFault> {
    let (mut rest, port) = parse(text).unwrap_or((text, None));
    let mut names = vec![String::new()];
    while let Some((head, tail)) = rest.split_once('[') {
        let (range, tail) = tail
            .split_once(']')
            .ok_or_else(|| RangeFault::Unusable("end with ']'".into()))?;
        let items = range_items(range, MAX_EXPANSION / names.len().max(1))?;
        names = names
            .iter()
            .flat_map(|name| items.iter().map(move |item| format!("{name}{head}{item}")))
            .collect();
        rest = tail;
    }
    names.iter_mut().for_each(|name| name.push_str(rest));
    Ok((names, port))
}

fn range_items(range: &str, limit: usize) -> Result<Vec<String>, RangeFault> {
    use RangeFault::{Shape, Unusable};
    let (begin, end, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [_, ""] | [_, "", _] => return Err(Shape("specify end value")),
        [begin, end] => (begin, end, "1"),
        [begin, end, step] => (begin, end, step),
        _ => return Err(Shape("be begin:end or begin:end:step")),
    };
    let step = step
        .parse()
        .ok()
        .filter(|step| *step > 0)
        .ok_or_else(|| Unusable("have a positive step".into()))?;
    if is_letter(begin) && is_letter(end) {
        let first = LETTERS.find(begin).unwrap_or(0);
        let last = LETTERS.find(end).unwrap_or(0);
        let letters = LETTERS
            .get(first..=last)
            .filter(|_| first <= last)
            .ok_or(Shape("have begin <= end"))?;
        return Ok(letters.chars().step_by(step).map(String::from).collect());
    }

    let width = if begin.starts_with('0') {
        begin.len()
    } else {
        0
    };
    if width > 1 && width != end.len() {
        return Err(Shape("specify equal-length begin and end formats"));
    }

    let number = |bound: &str| {
        bound
            .parse::<u64>()
            .map_err(|_| Unusable("have two numbers or two letters".into()))
    };
    let numbers = (if begin.is_empty() { 0 } else { number(begin)? }..=number(end)?).step_by(step);
    if numbers.clone().nth(limit).is_some() {
        return Err(Unusable(format!(
            "not make more than {MAX_EXPANSION} hosts"
        )));
    }
    Ok(numbers.map(|number| format!("{number:0width$}")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_split_only_from_a_network_address() {
        assert_eq!(split_port("web-1.example:22"), ("web-1.example", Some(22)));
        assert_eq!(split_port("[2001:db8::1]:22"), ("2001:db8::1", Some(22)));
        for whole in ["2001:db8::22", "a b:22", "web_:22", "web:ssh", "w[1:2]:22"] {
            assert_eq!(split_port(whole), (whole, None));
        }
    }

    #[test]
    fn a_huge_range_is_refused_before_it_is_built() {
        assert!(
            Error::from(expand("h[0:99999999999]").unwrap_err())
                .message()
                .contains("more than")
        );
    }

    #[test]
    fn no_range_is_left_in_an_expanded_name() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..20_000 {
            let text: String = (0..random.u8(..10))
                .filter_map(|_| random.choice("[[]]::01aZé.".chars().collect::<Vec<_>>()))
                .collect();
            assert!(
                expand(&text)
                    .iter()
                    .flat_map(|(names, _)| names)
                    .all(|name| !name.contains('[')),
                "{text}"
            );
        }
    }
}
