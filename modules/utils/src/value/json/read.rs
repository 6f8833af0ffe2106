//! Python's `json.loads`. It takes more than serde_json does, and playbooks rely on that.

use std::fmt;

use num_bigint::BigInt;

use crate::surrogates;
use crate::value::{Dict, MAX_DEPTH, MAX_INTEGER_DIGITS, RecentTexts, Value};

#[derive(Debug)]
pub struct SyntaxError {
    pub cause: &'static str,
    pub line: usize,
    pub column: usize,
    pub offset: usize,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}: line {} column {} (char {})",
            self.cause, self.line, self.column, self.offset
        )
    }
}

/// No string of the result is trusted.
pub fn parse(text: &str) -> Result<Value, SyntaxError> {
    let mut reader = Reader {
        rest: text,
        texts: RecentTexts::default(),
    };
    let value = reader.value(0).and_then(|value| {
        if reader.at_end() {
            Ok(value)
        } else {
            Err("Extra data")
        }
    });
    value.map_err(|cause| {
        let read = &text[..text.len() - reader.rest.len()];
        let column = read.chars().rev().take_while(|c| *c != '\n').count() + 1;
        SyntaxError {
            cause,
            line: read.matches('\n').count() + 1,
            column,
            offset: read.chars().count(),
        }
    })
}

struct Reader<'a> {
    rest: &'a str,
    texts: RecentTexts,
}

type Read<T> = Result<T, &'static str>;

impl Reader<'_> {
    fn at_end(&mut self) -> bool {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r']);
        self.rest.is_empty()
    }

    fn take(&mut self, token: &str) -> bool {
        !self.at_end()
            && self
                .rest
                .strip_prefix(token)
                .map(|rest| self.rest = rest)
                .is_some()
    }

    fn value(&mut self, depth: usize) -> Read<Value> {
        if depth > MAX_DEPTH {
            Err("Nested too deeply")
        } else if self.take("\"") {
            self.string()
        } else if self.take("{") {
            self.object(depth + 1)
        } else if self.take("[") {
            let mut items = Vec::new();
            self.sequence("]", |reader| {
                reader.value(depth + 1).map(|item| items.push(item))
            })?;
            Ok(items.into())
        } else {
            self.word().map_or_else(|| self.number(), Ok)
        }
    }

    fn word(&mut self) -> Option<Value> {
        let words = [
            ("true", Value::Bool(true)),
            ("false", Value::Bool(false)),
            ("null", Value::None),
            ("NaN", Value::Float(f64::NAN)),
            ("Infinity", Value::Float(f64::INFINITY)),
            ("-Infinity", Value::Float(f64::NEG_INFINITY)),
        ];
        words
            .into_iter()
            .find(|(word, _)| self.take(word))
            .map(|(_, value)| value)
    }

    fn sequence(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Read<()>) -> Read<()> {
        if self.take(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.take(close) {
                return Ok(());
            }
            if !self.take(",") {
                return Err("Expecting ',' delimiter");
            }
        }
    }

    fn object(&mut self, depth: usize) -> Read<Value> {
        let mut entries = Vec::new();
        self.sequence("}", |reader| {
            if !reader.take("\"") {
                return Err("Expecting property name enclosed in double quotes");
            }
            let key = reader.string()?;
            if !reader.take(":") {
                return Err("Expecting ':' delimiter");
            }
            entries.push((key, reader.value(depth)?));
            Ok(())
        })?;
        Ok(Dict::from_iter(entries).into())
    }

    fn number(&mut self) -> Read<Value> {
        let bytes = self.rest.as_bytes();
        let digits = |from: usize| {
            bytes
                .iter()
                .skip(from)
                .take_while(|byte| byte.is_ascii_digit())
                .count()
        };
        let sign = usize::from(bytes.first() == Some(&b'-'));
        let whole = match digits(sign) {
            0 => return Err("Expecting value"),
            _ if bytes[sign] == b'0' => sign + 1,
            count => sign + count,
        };
        let mut end = whole;
        if bytes.get(end) == Some(&b'.') && digits(end + 1) > 0 {
            end += 1 + digits(end + 1);
        }
        if matches!(bytes.get(end), Some(b'e' | b'E')) {
            let exponent = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
            if digits(exponent) > 0 {
                end = exponent + digits(exponent);
            }
        }
        let (text, rest) = self.rest.split_at(end);
        let number = if end > whole {
            text.parse().map(Value::Float).ok()
        } else if end > MAX_INTEGER_DIGITS {
            return Err("Integer has too many digits");
        } else {
            text.parse()
                .map(Value::Int)
                .ok()
                .or_else(|| text.parse::<BigInt>().ok().map(Value::from))
        };
        self.rest = rest;
        number.ok_or("Expecting value")
    }

    /// Reads what follows an opening quote.
    fn string(&mut self) -> Read<Value> {
        let mut text = String::new();
        loop {
            let special = |byte| matches!(byte, b'"' | b'\\' | ..b' ');
            let (plain, rest) = self.rest.split_at(
                self.rest
                    .bytes()
                    .position(special)
                    .ok_or("Unterminated string")?,
            );
            self.rest = &rest[1..];
            match rest.as_bytes()[0] {
                b'"' if text.is_empty() => return Ok(Value::Str(self.texts.share(plain).into())),
                b'"' => return Ok((text + plain).into()),
                b'\\' => {
                    text.push_str(plain);
                    self.push_escape(&mut text)?;
                }
                _ => {
                    self.rest = rest;
                    return Err("Invalid control character at");
                }
            }
        }
    }

    fn push_escape(&mut self, text: &mut String) -> Read<()> {
        let mut chars = self.rest.chars();
        let letter = chars.next();
        self.rest = chars.as_str();
        text.push(match letter {
            Some(itself @ ('"' | '\\' | '/')) => itself,
            Some('b') => '\u{8}',
            Some('f') => '\u{c}',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('u') => return self.push_code_point(text),
            _ => return Err("Invalid \\escape"),
        });
        Ok(())
    }

    fn push_code_point(&mut self, text: &mut String) -> Read<()> {
        let unit = |text: &str| {
            let digits = text.get(..4).filter(|digits| !digits.starts_with('+'))?;
            u16::from_str_radix(digits, 16).ok()
        };
        let first = unit(self.rest).ok_or("Invalid \\uXXXX escape")?;
        self.rest = &self.rest[4..];
        let second = self.rest.strip_prefix("\\u").and_then(unit);
        let decoded = char::decode_utf16([first].into_iter().chain(second))
            .next()
            .and_then(Result::ok);
        match decoded.filter(|c| c.len_utf16() == 2) {
            Some(pair) => {
                self.rest = &self.rest[6..];
                *text += &surrogates::decode(pair.encode_utf8(&mut [0; 4]).as_bytes());
            }
            None => text.extend(surrogates::character(first.into())),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::json::{Format, to_string};

    fn random_value(random: &mut fastrand::Rng, depth: u8) -> Value {
        let text = |random: &mut fastrand::Rng| -> String {
            (0..random.u8(..6))
                .map(|_| {
                    if random.bool() {
                        random.char(..'\u{80}')
                    } else {
                        random.char(..)
                    }
                })
                .collect()
        };
        match random.u8(..if depth == 0 { 5 } else { 7 }) {
            0 => Value::None,
            1 => random.bool().into(),
            2 => BigInt::from(random.i128(..) >> random.u8(..127)).into(),
            3 => (random.f64() * 10f64.powi(random.i32(-30..30))).into(),
            4 => text(random).into(),
            5 => (0..random.u8(..4))
                .map(|_| random_value(random, depth - 1))
                .collect(),
            _ => Value::Dict(
                (0..random.u8(..4))
                    .map(|_| (text(random), random_value(random, depth - 1)))
                    .collect(),
            ),
        }
    }

    #[test]
    fn what_is_written_reads_back_and_no_prefix_panics() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let value = random_value(&mut random, 3);
            let format = Format {
                ensure_ascii: random.bool(),
                ..Format::default()
            };
            let text = to_string(&value, &format);
            assert_eq!(parse(&text).unwrap(), value, "{text}");
            text.char_indices()
                .for_each(|(end, _)| drop(parse(&text[..end])));
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert_eq!(
            parse(&"[".repeat(100_000)).unwrap_err().cause,
            "Nested too deeply"
        );
    }
}
