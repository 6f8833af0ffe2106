//! `--var name=value`

use std::collections::HashSet;

use crate::dict;
use crate::error::{Error, Result};
use crate::value::{Dict, Origin, Str, Value};
use crate::vars::check_name;
use crate::yaml;

const SOURCE: &str = "<CLI option '--var'>";

/// For each assignment, a dict of its one variable.
pub fn read_variables<'a>(assignments: impl IntoIterator<Item = &'a str>) -> Vec<Result<Dict>> {
    let mut names = HashSet::new();
    let read = |assignment: &'a str| {
        let wrong = || Error::options(format!("--var takes name=value, not '{assignment}'."));
        let (name, text) = assignment.split_once('=').ok_or_else(wrong)?;
        let key = Value::from(Str::trusted(name, Origin::new(SOURCE)));
        check_name(&key)?;
        if !names.insert(name) {
            return Err(Error::options(format!(
                "The variable '{name}' is given twice with --var."
            )));
        }
        Ok(dict! { key => read_value(text) })
    };
    assignments.into_iter().map(read).collect()
}

/// Of YAML, only what fits a word of a command line counts: a scalar, or a collection in brackets.
/// `a: b` is text.
fn read_value(text: &str) -> Value {
    let read = match text.chars().next() {
        Some('[' | '{') if !text.starts_with("{{") && !text.starts_with("{%") => {
            load(&with_lossy_scalars_quoted(text))
        }
        Some(quote @ ('"' | '\'')) if text.ends_with(quote) => load(text),
        _ => exact_scalar(text),
    };
    read.unwrap_or_else(|| Str::trusted(text, Origin::new(SOURCE)).into())
}

fn load(text: &str) -> Option<Value> {
    let value = yaml::load(
        text,
        &Origin::new(SOURCE),
        yaml::Options {
            trusted: true,
            ..yaml::Options::default()
        },
    )
    .ok()?;
    Some(value.map_text(&|text| {
        if text.is_trusted() {
            text.with_origin(Origin::new(SOURCE))
        } else {
            text.clone()
        }
    }))
}

/// A number counts only if it is printed as it was written.
fn exact_scalar(text: &str) -> Option<Value> {
    load(text).filter(|value| match value {
        Value::Int(_) | Value::BigInt(_) | Value::Float(_) => value.to_string() == text,
        Value::Bool(_) => text.chars().all(char::is_alphabetic),
        Value::None => matches!(text, "~" | "null" | "Null" | "NULL"),
        _ => false,
    })
}

/// Puts quotes around each number or date in a collection that would not be printed as it was
/// written.
fn with_lossy_scalars_quoted(mut rest: &str) -> String {
    let mut quoted = String::new();
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(length_of_piece(rest));
        let is_lossy = piece
            .starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first))
            && exact_scalar(piece).is_none();
        quoted += &if is_lossy {
            format!("'{}'", piece.replace('\'', "''"))
        } else {
            piece.into()
        };
    }
    quoted
}

/// A piece is a quoted scalar, a plain one, or one character between them.
fn length_of_piece(text: &str) -> usize {
    let mut letters = text.char_indices();
    match letters.next() {
        Some((_, quote @ ('"' | '\''))) => {
            while let Some((at, letter)) = letters.next() {
                if letter == quote {
                    return at + 1;
                } else if letter == '\\' && quote == '"' {
                    letters.next();
                }
            }
            text.len()
        }
        Some((_, first)) if first.is_whitespace() || "[]{},:".contains(first) => first.len_utf8(),
        _ => {
            let plain = text.split(['[', ']', '{', '}', ',']).next().unwrap_or(text);
            plain.split(": ").next().unwrap_or(plain).trim_end().len()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_yaml_where_that_loses_nothing() {
        let cases = [
            ("3", "3"),
            ("-1.5", "-1.5"),
            ("true", "True"),
            ("no", "False"),
            ("null", "None"),
            ("[a, b]", "['a', 'b']"),
            ("'3'", "'3'"),
            ("1.10", "'1.10'"),
            ("0755", "'0755'"),
            ("12:30", "'12:30'"),
            ("1_000", "'1_000'"),
            ("2024-01-02", "'2024-01-02'"),
            ("", "''"),
            ("# 1", "'# 1'"),
            ("3 # three", "'3 # three'"),
            ("error: disk full", "'error: disk full'"),
            ("[unclosed", "'[unclosed'"),
            ("{{ other }}", "'{{ other }}'"),
            (
                "[1.10, 0755, 7, '0755, 1']",
                "['1.10', '0755', 7, '0755, 1']",
            ),
            (
                r#"{mode: 0644, "v":1.20, 010: [2 a]}"#,
                "{'mode': '0644', 'v': '1.20', '010': ['2 a']}",
            ),
        ];
        for (text, expected) in cases {
            assert_eq!(format!("{:?}", read_value(text)), expected, "{text}");
        }
    }

    #[test]
    fn any_number_in_a_list_is_printed_as_it_was_written() {
        let mut random = fastrand::Rng::with_seed(8);
        let letters: Vec<_> = "0011.-+_ex".chars().collect();
        for _ in 0..5000 {
            let mut word = || {
                (0..random.u8(1..6))
                    .filter_map(|_| random.choice(&letters))
                    .collect()
            };
            let words: [String; 2] = [word(), word()];
            let read = read_value(&format!("[{}]", words.join(", ")));
            assert_eq!(
                read.as_items()
                    .iter()
                    .map(Value::to_string)
                    .collect::<Vec<_>>(),
                words
            );
        }
    }

    #[test]
    fn any_text_is_read() {
        let mut random = fastrand::Rng::with_seed(9);
        let letters: Vec<_> = "[]{},: '\"\\0é\t".chars().collect();
        for _ in 0..5000 {
            let text: String = (0..random.u8(..9))
                .filter_map(|_| random.choice(&letters))
                .collect();
            let value = read_value(&text);
            assert!(
                value.as_str() == Some(&text) || text.starts_with(['[', '{', '"', '\'', '0']),
                "{text:?}"
            );
        }
    }
}
