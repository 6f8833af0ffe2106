//! Python's ways with text, where they show in a result or decide what an argument means.

use std::io;
use std::path::Path;

use nix::errno::Errno;
use serde_json::Value;

use crate::report::{AtPath, Result};

pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "NoneType",
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_f64() => "float",
        Value::Number(_) => "int",
        Value::String(_) => "str",
        Value::Array(_) => "list",
        Value::Object(_) => "dict",
    }
}

/// `str(value)`
pub fn str(value: &Value) -> String {
    value.as_str().map_or_else(|| repr(value), str::to_owned)
}

/// `repr(value)`
pub fn repr(value: &Value) -> String {
    match value {
        Value::Null => "None".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", items.iter().map(repr).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let pairs: Vec<_> = fields.iter().map(|(key, value)| format!("{}: {}", quoted(key), repr(value))).collect();
            format!("{{{}}}", pairs.join(", "))
        }
    }
}

/// `repr(text)`
pub fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let escape = |letter: char| match letter {
        '\n' | '\r' | '\t' | '\\' => letter.escape_default().to_string(),
        _ if letter == quote => format!("\\{letter}"),
        _ if letter.is_control() => format!("\\x{:02x}", u32::from(letter)),
        _ => letter.to_string(),
    };
    format!("{quote}{}{quote}", text.chars().map(escape).collect::<String>())
}

/// An error without its path: `[Errno 2] No such file or directory`.
pub fn errno(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(code) => format!("[Errno {code}] {}", strerror(error)),
        None => error.to_string(),
    }
}

/// The C library's words for an error.
pub fn strerror(error: &io::Error) -> String {
    error.raw_os_error().map_or_else(|| error.to_string(), |code| Errno::from_raw(code).desc().to_owned())
}

/// `str(OSError)`
pub fn os_error(error: &io::Error, path: impl AsRef<Path>) -> String {
    format!("{}: {}", errno(error), quoted(&path.as_ref().to_string_lossy()))
}

/// `shlex.split`. Unlike a shell, and the `shlex` crate, it knows no comments and keeps the backslash in `"\$"`.
pub fn split_words(line: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        if quote.is_none() && matches!(letter, ' ' | '\t' | '\r' | '\n') {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (letter, quote) {
            ('\'' | '"', None) => quote = Some(letter),
            ('\\', None | Some('"')) => {
                let escaped = letters.next().ok_or_else(|| failure!("No escaped character"))?;
                if quote.is_some() && !matches!(escaped, '"' | '\\') {
                    word.push('\\');
                }
                word.push(escaped);
            }
            _ if quote == Some(letter) => quote = None,
            _ => word.push(letter),
        }
    }
    if quote.is_some() {
        bail!("No closing quotation");
    }
    words.extend(word);
    Ok(words)
}

/// `shlex.join`
pub fn join_words(words: &[impl AsRef<str>]) -> String {
    let quote = |word: &str| {
        let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "_@%+=:,./-".contains(letter);
        if !word.is_empty() && word.chars().all(is_safe) {
            word.to_owned()
        } else {
            format!("'{}'", word.replace('\'', r#"'"'"'"#))
        }
    };
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// `open(path).read()`: the file must be UTF-8, and its lines come to end in `\n`.
pub fn read_text(path: &str) -> Result<String> {
    Ok(with_plain_newlines(&std::fs::read_to_string(path).at(path)?))
}

pub fn with_plain_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// `json.dumps`: a space after each separator, and nothing but ASCII.
pub fn json(value: &Value) -> String {
    let escape = |letter: char| match letter.is_ascii() {
        true => letter.to_string(),
        false => letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    };
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(json).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let pairs: Vec<_> =
                fields.iter().map(|(key, value)| format!("{}: {}", json(&key.as_str().into()), json(value))).collect();
            format!("{{{}}}", pairs.join(", "))
        }
        _ => crate::surrogates::spelled_out(&value.to_string()).chars().map(escape).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::{join_words, split_words};

    #[test]
    fn joined_words_split_into_the_same_words() {
        let letters: Vec<char> = "ab '\"\\$#\né".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = || (0..random.usize(..5)).map(|_| letters[random.usize(..letters.len())]).collect::<String>();
        for _ in 0..500 {
            let words = [word(), word(), word()];
            assert_eq!(split_words(&join_words(&words)).unwrap(), words);
        }
    }
}
