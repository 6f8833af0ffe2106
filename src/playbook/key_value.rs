//! Arguments in one string: `src=a dest="b c"`, or a command line with `creates=` in it.

use crate::config::unquote;
use crate::error::{Error, Result};
use crate::value::{Dict, Str};

/// Holds the words that are no `key=value` pairs.
pub const RAW_PARAMS: &str = "_raw_params";

/// In a command line, only these are options; any other pair is part of the command.
const COMMAND_OPTIONS: [&str; 8] = [
    "creates",
    "removes",
    "chdir",
    "executable",
    "warn",
    "stdin",
    "stdin_add_newline",
    "strip_empty_ends",
];

const JINJA_DELIMITERS: [(&str, &str); 3] = [("{{", "}}"), ("{%", "%}"), ("{#", "#}")];

/// Every value is a string, as trusted as the text.
pub fn parse(text: &Str, is_command: bool) -> Result<Dict> {
    let mut options = Dict::new();
    let mut raw = None::<String>;
    for word in split(text)? {
        let decoded = decode_escapes(&word);
        let is_separator = |at: &usize| *at > 0 && !decoded[..*at].ends_with('\\');
        let raw_word = match decoded
            .match_indices('=')
            .map(|(at, _)| at)
            .find(is_separator)
        {
            Some(at) if !is_command || COMMAND_OPTIONS.contains(&&decoded[..at]) => {
                options.insert(
                    text.derive(decoded[..at].trim()),
                    text.derive(unquote(decoded[at + 1..].trim())),
                );
                continue;
            }
            None if decoded.contains('=') => decoded.replace("\\=", "="),
            _ => word,
        };
        let raw = raw.get_or_insert_default();
        if !raw.is_empty() && !raw.ends_with('\n') {
            raw.push(' ');
        }
        raw.push_str(&raw_word);
    }
    if let Some(raw) = raw {
        options.insert(text.derive(RAW_PARAMS), text.derive(raw));
    }
    Ok(options)
}

/// Cuts at spaces outside quotes and Jinja. A word keeps the newline and any further spaces that
/// follow it.
pub fn split(text: &Str) -> Result<Vec<String>> {
    let mut words = Words::default();
    let mut lines = text.split('\n').peekable();
    while let Some(line) = lines.next() {
        let mut continues = false;
        for (index, piece) in line.split(' ').enumerate() {
            match piece {
                "\\" if words.quote.is_none() => continues = true,
                "" if index > 0 => words.append(" "),
                _ => words.add(piece, index > 0),
            }
        }
        if lines.peek().is_some() && !continues {
            words.append("\n");
        }
    }
    if words.is_open() {
        let message = "failed at splitting arguments, either an unbalanced jinja2 block or quotes";
        return Err(Error::parser(format!("{message}: {text}")).at(text.origin()));
    }
    Ok(words.done)
}

#[derive(Default)]
struct Words {
    done: Vec<String>,
    quote: Option<char>,
    open_delimiters: [usize; JINJA_DELIMITERS.len()],
}

impl Words {
    fn is_open(&self) -> bool {
        self.quote.is_some() || self.open_delimiters.iter().any(|depth| *depth > 0)
    }

    fn append(&mut self, text: &str) {
        match self.done.last_mut() {
            Some(word) => word.push_str(text),
            None => self.done.push(text.into()),
        }
    }

    fn add(&mut self, piece: &str, follows_space: bool) {
        if self.is_open() {
            self.append(if follows_space { " " } else { "" });
            self.append(piece);
        } else if !piece.is_empty() {
            self.done.push(piece.into());
        }
        for (at, quote) in piece
            .char_indices()
            .filter(|(_, c)| matches!(c, '"' | '\''))
        {
            if !piece[..at].ends_with('\\') && self.quote.is_none_or(|open| open == quote) {
                self.quote = self.quote.xor(Some(quote));
            }
        }
        for (depth, (open, close)) in self.open_delimiters.iter_mut().zip(JINJA_DELIMITERS) {
            *depth =
                (*depth + piece.matches(open).count()).saturating_sub(piece.matches(close).count());
        }
    }
}

/// Python's escapes of one letter, and `\x`, `\u` and `\U`. Any other backslash stays.
fn decode_escapes(word: &str) -> String {
    let mut decoded = String::new();
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('\\') {
        let (character, length) = escape(after).unwrap_or(('\\', 0));
        decoded.push_str(before);
        decoded.push(character);
        rest = &after[length..];
    }
    decoded + rest
}

/// The character that the text after a backslash stands for, and how long that text is.
fn escape(text: &str) -> Option<(char, usize)> {
    let digits = match text.chars().next()? {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        letter => {
            return Some((
                "\\'\"\x07\x08\x0c\n\r\t\x0b".as_bytes()["\\'\"abfnrtv".find(letter)?].into(),
                1,
            ));
        }
    };
    let code = text
        .get(1..=digits)
        .filter(|code| code.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
    Some((
        char::from_u32(u32::from_str_radix(code, 16).ok()?)?,
        digits + 1,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_text(random: &mut fastrand::Rng, pieces: &[&str]) -> String {
        (0..random.u8(..12))
            .filter_map(|_| random.choice(pieces).copied())
            .collect()
    }

    #[test]
    fn quoted_values_come_back_whole() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let values = [(); 2]
                .map(|()| random_text(&mut random, &["a", " ", "=", "'", "é", "{{ x }}", "\t"]));
            let parsed = parse(
                &format!("one=\"{}\"  two=\"{}\"", values[0], values[1]).into(),
                false,
            )
            .unwrap();
            assert_eq!(
                parsed,
                crate::dict! { "one" => &values[0], "two" => &values[1] }
            );
        }
    }

    #[test]
    fn any_text_is_read_or_refused_as_unbalanced() {
        let mut random = fastrand::Rng::with_seed(5);
        let pieces = [
            "a", " ", "=", "'", "\"", "\\", "\\x", "\\u00e", "9", "é", "{{", "}}", "{%", "#}",
            "\n", "chdir",
        ];
        for _ in 0..5000 {
            let parsed = parse(&random_text(&mut random, &pieces).into(), random.bool());
            assert!(
                parsed
                    .err()
                    .is_none_or(|error| error.message().contains("unbalanced"))
            );
        }
    }
}
