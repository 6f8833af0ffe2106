//! String and number literals, as Jinja spells them.

use num_bigint::BigInt;

use crate::value::{MAX_INTEGER_DIGITS, Value};

/// What stands between the quotes at the start of `text`, and what follows them.
pub fn string(text: &str) -> Option<(&str, &str)> {
    let quote = text
        .bytes()
        .next()
        .filter(|byte| matches!(byte, b'"' | b'\''))?;
    let mut at = 1;
    while *text.as_bytes().get(at)? != quote {
        at += if text.as_bytes()[at] == b'\\' { 2 } else { 1 };
    }
    Some((&text[1..at], &text[at + 1..]))
}

/// The number at the start of `text`, and what follows it. In `a.0.1` there are two integers and no
/// float.
pub fn number(text: &str, follows_dot: bool) -> Option<(Value, &str)> {
    let float_length = if follows_dot {
        None
    } else {
        float_length(text)
    };
    if let Some(length) = float_length {
        return Some((
            Value::Float(text[..length].replace('_', "").parse().ok()?),
            &text[length..],
        ));
    }
    let prefixed = [("0b", 2), ("0o", 8), ("0x", 16)]
        .into_iter()
        .find(|(prefix, radix)| {
            text.get(..2)
                .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
                && digits(&text[2..], *radix) > 0
        });
    let (text, radix, length) = match prefixed {
        Some((_, radix)) => (&text[2..], radix, digits(&text[2..], radix)),
        // Only zeros may follow a leading zero.
        None if text.starts_with('0') => {
            (text, 10, text.len() - text.trim_start_matches('0').len())
        }
        None => (text, 10, digits(text, 10)),
    };
    let written = Some(text[..length].replace('_', ""))
        .filter(|written| written.len() <= MAX_INTEGER_DIGITS)?;
    Some((
        BigInt::parse_bytes(written.as_bytes(), radix)?.into(),
        &text[length..],
    ))
}

/// The length of a run of digits, each of which may follow one underscore.
fn digits(text: &str, radix: u32) -> usize {
    let mut rest = text;
    while let Some(after) = rest
        .strip_prefix('_')
        .unwrap_or(rest)
        .strip_prefix(|c: char| c.is_digit(radix))
    {
        rest = after;
    }
    text.len() - rest.len()
}

fn float_length(text: &str) -> Option<usize> {
    let after_digits =
        |text| Some(digits(text, 10)).filter(|length| *length > 0 && !text.starts_with('_'));
    let whole = after_digits(text)?;
    let fraction = text[whole..]
        .strip_prefix('.')
        .and_then(after_digits)
        .map_or(whole, |length| whole + 1 + length);
    let exponent = text[fraction..].strip_prefix(['e', 'E']).and_then(|rest| {
        let rest = rest.strip_prefix(['+', '-']).unwrap_or(rest);
        Some(text.len() - rest.len() + after_digits(rest)?)
    });
    exponent.or(Some(fraction).filter(|length| *length > whole))
}
