//! Python literals, by which an INI inventory gives a value a type, and a dict survives a trip
//! through text.

use num_bigint::BigInt;

use super::escapes::{CharacterNames, unescape};
use crate::value::{Dict, MAX_DEPTH, MAX_INTEGER_DIGITS, Value};

/// What Python's `ast.literal_eval` makes of the text, with lists for tuples and sets. `None` if it
/// is no literal.
pub fn parse(text: &str, by_name: CharacterNames) -> Option<Value> {
    let mut parser = Parser {
        rest: text,
        depth: 0,
        by_name,
    };
    let value = parser.tuple("")?;
    parser.rest.is_empty().then_some(value)
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    by_name: CharacterNames,
}

impl<'a> Parser<'a> {
    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        if self.rest.starts_with('#') {
            self.rest = "";
        }
    }

    fn accept(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.rest
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    /// Takes the closing bracket, for which the end of the text is `""`.
    fn close(&mut self, bracket: &str) -> bool {
        self.accept(bracket) && (!bracket.is_empty() || self.rest.is_empty())
    }

    /// Reads items up to the closing bracket, and says whether there was a comma.
    fn items(
        &mut self,
        bracket: &str,
        mut item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<bool> {
        let mut has_comma = false;
        while !self.close(bracket) {
            item(self)?;
            if !self.accept(",") {
                return self.close(bracket).then_some(has_comma);
            }
            has_comma = true;
        }
        Some(has_comma)
    }

    fn sequence(&mut self, bracket: &str) -> Option<(Vec<Value>, bool)> {
        let mut values = Vec::new();
        let has_comma = self.items(bracket, |parser| {
            parser.value().map(|value| values.push(value))
        })?;
        Some((values, has_comma))
    }

    fn tuple(&mut self, bracket: &str) -> Option<Value> {
        match self.sequence(bracket)? {
            (values, _) if values.is_empty() && bracket.is_empty() => None,
            (mut values, false) if values.len() == 1 => values.pop(),
            (values, _) => Some(values.into()),
        }
    }

    fn dict_or_set(&mut self) -> Option<Value> {
        let (mut entries, mut is_dict) = (Dict::new(), None);
        self.items("}", |parser| {
            let key = parser.value()?;
            let has_value = parser.accept(":");
            entries.insert(
                key,
                if has_value {
                    parser.value()?
                } else {
                    Value::None
                },
            );
            (*is_dict.get_or_insert(has_value) == has_value).then_some(())
        })?;
        Some(if is_dict == Some(false) {
            entries.keys().collect()
        } else {
            entries.into()
        })
    }

    fn value(&mut self) -> Option<Value> {
        self.depth += 1;
        let value = match () {
            () if self.depth > MAX_DEPTH => None,
            () if self.accept("(") => self.tuple(")"),
            () if self.accept("[") => self.sequence("]").map(|(values, _)| values.into()),
            () if self.accept("{") => self.dict_or_set(),
            () if self.accept("set()") => Some(Vec::<Value>::new().into()),
            // Ansible turns what it has no type for, an ellipsis or an imaginary number, into text.
            () if self.accept("...") => Some("...".into()),
            () if self.accept("-") => number(self.word(), true),
            () if self.accept("+") => number(self.word(), false),
            () => self.strings().or_else(|| match self.word() {
                "True" => Some(true.into()),
                "False" => Some(false.into()),
                "None" => Some(Value::None),
                word if word
                    .strip_suffix('j')
                    .is_some_and(|real| real.parse::<u32>().is_ok()) =>
                {
                    Some(word.into())
                }
                word => number(word, false),
            }),
        };
        self.depth -= 1;
        value
    }

    fn word(&mut self) -> &'a str {
        self.skip_blanks();
        let (word, rest) = self.rest.split_at(
            self.rest
                .find([' ', '\t', ',', ':', ')', ']', '}', '#'])
                .unwrap_or(self.rest.len()),
        );
        self.rest = rest;
        word
    }

    /// Strings that follow each other are one.
    fn strings(&mut self) -> Option<Value> {
        let mut text = self.string()?;
        while let Some(more) = self.string() {
            text += &more;
        }
        Some(text.into())
    }

    fn string(&mut self) -> Option<String> {
        self.skip_blanks();
        let quoted = self
            .rest
            .trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
        let prefix = self.rest[..self.rest.len() - quoted.len()].to_ascii_lowercase();
        let quote = ["'''", "\"\"\"", "'", "\""]
            .into_iter()
            .find(|quote| quoted.starts_with(quote))?;
        ["", "r", "u", "b", "br", "rb"]
            .contains(&prefix.as_str())
            .then_some(())?;
        let inside = &quoted[quote.len()..];
        let mut letters = inside.chars();
        while !letters.as_str().starts_with(quote) {
            if letters.next()? == '\\' {
                letters.next()?;
            }
        }
        let (written, rest) = inside.split_at(inside.len() - letters.as_str().len());
        let text = if prefix.contains('r') {
            written.into()
        } else {
            unescape(written, self.by_name).ok()?
        };
        self.rest = &rest[quote.len()..];
        Some(text)
    }
}

fn number(word: &str, is_negative: bool) -> Option<Value> {
    let word = word.to_ascii_lowercase();
    let based = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find(|(prefix, _)| word.starts_with(prefix));
    let (body, radix) = based.map_or((&*word, 10), |(_, radix)| {
        (word[2..].strip_prefix('_').unwrap_or(&word[2..]), radix)
    });
    let is_digit = |letter: char| letter.is_digit(radix);
    let has_stray_underscore =
        |(at, _)| !(body[..at].ends_with(is_digit) && body[at + 1..].starts_with(is_digit));
    if body.match_indices('_').any(has_stray_underscore) {
        return None;
    }
    let digits = body.replace('_', "");
    if digits.chars().all(is_digit) {
        let has_leading_zero =
            radix == 10 && digits.starts_with('0') && digits.contains(|digit| digit != '0');
        if has_leading_zero || (radix == 10 && digits.len() > MAX_INTEGER_DIGITS) {
            return None;
        }
        let number = BigInt::parse_bytes(digits.as_bytes(), radix)?;
        return Some(if is_negative { -number } else { number }.into());
    }
    let is_decimal = radix == 10 && digits.starts_with(|first| is_digit(first) || first == '.');
    let number: f64 = digits.parse().ok().filter(|_| is_decimal)?;
    Some(if is_negative { -number } else { number }.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_is_read_reads_the_same_from_its_repr() {
        let mut random = fastrand::Rng::with_seed(7);
        let pieces = "[ ] ( ) { } , : ' ' \" \\ x 0 1 7 _ . - é r True None #"
            .split(' ')
            .collect::<Vec<_>>();
        let mut read = 0;
        for _ in 0..50_000 {
            let text: String = (0..random.u8(..8))
                .filter_map(|_| random.choice(&pieces).copied())
                .collect();
            if let Some(value) = parse(&text, |_| None) {
                assert_eq!(parse(&value.repr(), |_| None), Some(value), "{text}");
                read += 1;
            }
        }
        assert!(read > 1000);
    }

    #[test]
    fn endless_nesting_is_no_literal() {
        assert_eq!(parse(&"[".repeat(100_000), |_| None), None);
    }
}
