//! Python literals, by which an INI inventory gives a value a type, and a dict survives a trip
//! through text.

use num_bigint::BigInt;

use super::escapes::{CharacterNames, unescape};
use crate::value::{Dict, MAX_DEPTH, MAX_INTEGER_DIGITS, Value};

/// What Python's `ast.literal_eval` makes of the text, with lists for tuples and sets. `None` if it
/// is no literal.
pub fn parse(text: &str, by_name: CharacterNames) -> Option<Value> {
    read(Dialect::Setting, text, by_name).map(|literal| literal.value)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// Bytes, an ellipsis and an imaginary number become text.
    Setting,
    /// What a template has put out. It may not be indented.
    Output,
    /// The same, with `true`, `false` and `null`.
    OutputOrJson,
}

pub struct Literal {
    pub value: Value,
    /// Whether one of its lists stands for a tuple or a set.
    pub has_tuple_or_set: bool,
}

pub fn read(dialect: Dialect, text: &str, by_name: CharacterNames) -> Option<Literal> {
    let mut parser = Parser {
        rest: text,
        depth: 0,
        brackets: 0,
        dialect,
        by_name,
        has_tuple_or_set: false,
    };

    parser.skip_lines();
    let is_indented = text[..text.len() - parser.rest.len()].ends_with([' ', '\t']);
    if (is_indented && dialect != Dialect::Setting) || text.contains('\0') {
        return None;
    }

    let value = parser.tuple("")?;
    // To Python, blanks after the last newline start an indented line.
    let last_line = text.rsplit_once(LINE_ENDS).map_or("", |(_, last)| last);
    let ends_indented = !last_line.is_empty() && last_line.trim_matches([' ', '\t']).is_empty();
    (!ends_indented).then_some(Literal {
        value,
        has_tuple_or_set: parser.has_tuple_or_set,
    })
}

const LINE_ENDS: [char; 2] = ['\n', '\r'];

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    /// How many are open. Only within one may a literal go on in the next line.
    brackets: usize,
    dialect: Dialect,
    by_name: CharacterNames,
    has_tuple_or_set: bool,
}

impl<'a> Parser<'a> {
    fn skip_blanks(&mut self) {
        if self.brackets > 0 {
            self.skip_lines();
        } else {
            self.skip_within_line();
        }
    }

    fn skip_within_line(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\x0c']);
        if self.rest.starts_with('#') {
            self.rest = &self.rest[self.rest.find(LINE_ENDS).unwrap_or(self.rest.len())..];
        }
    }

    fn skip_lines(&mut self) {
        self.skip_within_line();
        while let Some(rest) = self.rest.strip_prefix(LINE_ENDS) {
            self.rest = rest;
            self.skip_within_line();
        }
    }

    fn open(&mut self, bracket: &str) -> bool {
        let is_open = self.accept(bracket);
        self.brackets += usize::from(is_open);
        is_open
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
        if bracket.is_empty() {
            let before = self.rest;
            self.skip_lines();
            let is_end = self.rest.is_empty();
            self.rest = before;
            return is_end;
        }

        let is_closed = self.accept(bracket);
        self.brackets -= usize::from(is_closed);
        is_closed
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
            (values, _) => {
                self.has_tuple_or_set = true;
                Some(values.into())
            }
        }
    }

    fn dict_or_set(&mut self) -> Option<Value> {
        let (mut entries, mut is_dict) = (Dict::new(), None);
        self.items("}", |parser| {
            // A list or a dict can be no key, and so `{{ 1 }}` is no set within a set.
            parser.skip_blanks();
            if parser.rest.starts_with(['[', '{']) {
                return None;
            }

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
        self.has_tuple_or_set |= is_dict == Some(false);
        Some(if is_dict == Some(false) {
            entries.keys().collect()
        } else {
            entries.into()
        })
    }

    fn value(&mut self) -> Option<Value> {
        let is_setting = self.dialect == Dialect::Setting;
        let has_json = self.dialect == Dialect::OutputOrJson;

        self.depth += 1;
        let value = match () {
            () if self.depth > MAX_DEPTH => None,
            () if self.open("(") => self.tuple(")"),
            () if self.open("[") => self.sequence("]").map(|(values, _)| values.into()),
            () if self.open("{") => self.dict_or_set(),
            () if self.accept("set()") => Some(Vec::<Value>::new().into()),
            // Ansible turns what it has no type for, an ellipsis or an imaginary number, into text.
            () if is_setting && self.accept("...") => Some("...".into()),
            () if self.accept("-") => number(self.word(), true),
            () if self.accept("+") => number(self.word(), false),
            () => self.strings().or_else(|| match self.word() {
                "True" => Some(true.into()),
                "False" => Some(false.into()),
                "None" => Some(Value::None),
                "true" if has_json => Some(true.into()),
                "false" if has_json => Some(false.into()),
                "null" if has_json => Some(Value::None),
                word if is_setting
                    && word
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
                .find([' ', '\t', '\n', '\r', ',', ':', ')', ']', '}', '#'])
                .unwrap_or(self.rest.len()),
        );
        self.rest = rest;
        word
    }

    /// Strings that follow each other are one.
    fn strings(&mut self) -> Option<Value> {
        self.skip_blanks();
        let is_bytes = self.dialect != Dialect::Setting && self.rest.starts_with(['b', 'B']);

        let mut text = self.string()?;
        while let Some(more) = self.string() {
            text += &more;
        }

        if !is_bytes {
            return Some(text.into());
        }
        let bytes = text.chars().map(|letter| u8::try_from(letter).ok());
        bytes.collect::<Option<_>>().map(Value::Bytes)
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
            match letters.next()? {
                '\\' => drop(letters.next()?),
                '\n' | '\r' if quote.len() == 1 => return None,
                _ => {}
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
    fn output_may_span_lines_only_within_brackets() {
        let read = |text| read(Dialect::OutputOrJson, text, |_| None).map(|it| it.value.repr());

        assert_eq!(read("[1, # one\n  null\n]\n\n").unwrap(), "[1, None]");
        for text in [
            "[1]\n[2]",
            "[1],\n[2]",
            "['a\nb']",
            "[1]\n ",
            " [1]",
            "{{ 1 }}",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn endless_nesting_is_no_literal() {
        assert_eq!(parse(&"[".repeat(100_000), |_| None), None);
    }
}
