//! Python's `str` (as `Display`) and `repr` (as `Debug`).

use std::fmt::{self, Write};

use chrono::{Datelike, NaiveTime, Timelike};

use super::{DateTime, Value};

impl Value {
    pub fn repr(&self) -> String {
        format!("{self:?}")
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Str(text) => f.write_str(text),
            Value::Date(date) => write!(f, "{date}"),
            Value::DateTime(time) => f.write_str(&time.iso_format(' ')),
            Value::Time(time) => f.write_str(&clock_text(*time)),
            other => write!(f, "{other:?}"),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::None => f.write_str("None"),
            Value::Bool(true) => f.write_str("True"),
            Value::Bool(false) => f.write_str("False"),
            Value::Int(number) => write!(f, "{number}"),
            Value::BigInt(number) => write!(f, "{number}"),
            Value::Float(number) => f.write_str(&float_repr(*number)),
            Value::Str(text) => f.write_str(&str_repr(text)),
            Value::Bytes(bytes) => {
                write!(
                    f,
                    "b{}",
                    quoted(bytes.iter().map(|byte| char::from(*byte)), |c| c.is_ascii())
                )
            }
            Value::Date(date) => write!(
                f,
                "datetime.date({}, {}, {})",
                date.year(),
                date.month(),
                date.day()
            ),
            Value::DateTime(time) => time.write_repr(f),
            Value::Time(time) => write!(f, "datetime.time({})", clock_fields(*time)),
            Value::List(list) => write_joined(f, "[", list, "]", |f, item| write!(f, "{item:?}")),
            Value::Dict(dict) => write_joined(f, "{", dict, "}", |f, (key, value)| {
                write!(f, "{key:?}: {value:?}")
            }),
            Value::Vaulted(_) => f.write_str("<encrypted>"),
            Value::Omit => f.write_str("<<Omit>>"),
        }
    }
}

fn write_joined<T>(
    f: &mut fmt::Formatter,
    open: &str,
    items: impl IntoIterator<Item = T>,
    close: &str,
    write_item: impl Fn(&mut fmt::Formatter, T) -> fmt::Result,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        f.write_str(if index == 0 { "" } else { ", " })?;
        write_item(f, item)?;
    }
    f.write_str(close)
}

/// The shortest digits that read back as the same float, with an exponent below 1e-4 and from 1e16.
pub fn float_repr(number: f64) -> String {
    if number.is_nan() {
        return "nan".into();
    }
    // Rust switches to an exponent at the same sizes, but writes it with no sign or padding.
    let text = format!("{number:?}");
    // Where two last digits are equally near, Rust takes the higher and Python the even one.
    let even = text
        .split_once('.')
        .filter(|_| !text.contains('e'))
        .map(|(_, decimals)| format!("{number:.*}", decimals.len()));
    let text = even
        .filter(|even| even.parse() == Ok(number))
        .unwrap_or(text);
    match text
        .split_once('e')
        .and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)))
    {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => text,
    }
}

pub fn str_repr(text: &str) -> String {
    quoted(text.chars(), |c| c.is_ascii() || is_printable(c))
}

/// Rust escapes the characters that Python does, and also combining marks, unless they follow
/// another character.
fn is_printable(c: char) -> bool {
    format!("a{c}").escape_debug().count() == 2
}

fn quoted(
    chars: impl Iterator<Item = char> + Clone,
    stands_for_itself: impl Fn(char) -> bool,
) -> String {
    let holds = |quote| chars.clone().any(|c| c == quote);
    let quote = if holds('\'') && !holds('"') {
        '"'
    } else {
        '\''
    };
    let mut text = String::from(quote);
    for c in chars {
        let _infallible = match c {
            '\n' => text.write_str("\\n"),
            '\r' => text.write_str("\\r"),
            '\t' => text.write_str("\\t"),
            _ if c == quote || c == '\\' => write!(text, "\\{c}"),
            _ if !c.is_ascii_control() && stands_for_itself(c) => text.write_char(c),
            '\0'..='\u{ff}' => write!(text, "\\x{:02x}", u32::from(c)),
            '\u{100}'..='\u{ffff}' => write!(text, "\\u{:04x}", u32::from(c)),
            _ if let Some(code) = crate::surrogates::behind(c) => write!(text, "\\u{code:04x}"),
            _ => write!(text, "\\U{:08x}", u32::from(c)),
        };
    }
    text.push(quote);
    text
}

fn clock_text(time: NaiveTime) -> String {
    time.format(if time.nanosecond() == 0 {
        "%H:%M:%S"
    } else {
        "%H:%M:%S%.6f"
    })
    .to_string()
}

fn clock_fields(time: NaiveTime) -> String {
    let rest = match (time.second(), time.nanosecond() / 1000) {
        (0, 0) => String::new(),
        (second, 0) => format!(", {second}"),
        (second, microsecond) => format!(", {second}, {microsecond}"),
    };
    format!("{}, {}{rest}", time.hour(), time.minute())
}

impl DateTime {
    /// Python's `isoformat`.
    pub fn iso_format(&self, separator: char) -> String {
        let offset = self
            .offset()
            .map(|offset| offset.to_string())
            .unwrap_or_default();
        format!(
            "{}{separator}{}{offset}",
            self.local.date(),
            clock_text(self.local.time())
        )
    }

    fn write_repr(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let time = self.local;
        write!(
            f,
            "datetime.datetime({}, {}, {}",
            time.year(),
            time.month(),
            time.day()
        )?;
        write!(f, ", {}", clock_fields(time.time()))?;
        match self.offset_seconds {
            None => f.write_str(")"),
            Some(0) => f.write_str(", tzinfo=datetime.timezone.utc)"),
            Some(seconds) => {
                let days = if seconds < 0 { "days=-1, " } else { "" };
                write!(
                    f,
                    ", tzinfo=datetime.timezone(datetime.timedelta({days}seconds={})))",
                    seconds.rem_euclid(86_400)
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dict;

    #[test]
    fn floats_print_as_in_python() {
        let printed = [1.0, 0.1, 1e15, 1e16, 1.5e-5, 0.0001, -1e100, f64::INFINITY].map(float_repr);
        assert_eq!(
            printed,
            [
                "1.0",
                "0.1",
                "1000000000000000.0",
                "1e+16",
                "1.5e-05",
                "0.0001",
                "-1e+100",
                "inf"
            ]
        );
    }

    #[test]
    fn containers_print_the_repr_of_their_items() {
        let value =
            Value::from(dict! { "it's" => vec![Value::None, true.into(), "é\u{a0}\n'\"".into()] });
        assert_eq!(value.to_string(), r#"{"it's": [None, True, 'é\xa0\n\'"']}"#);
    }
}
