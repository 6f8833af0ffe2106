//! The words, signs and literals inside a tag.

use super::literal;
use crate::template::stdlib::text::is_space;
use crate::value::Value;
use crate::value::escapes::unescape;

#[derive(Clone, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    Sign(&'static str),
    Literal(Value),
}

/// Longer signs come before their prefixes.
const SIGNS: [&str; 25] = [
    "//", "**", "==", "!=", ">=", "<=", "+", "-", "/", "*", "%", "~", "[", "]", "(", ")", "{", "}",
    ">", "<", "=", ".", ":", "|", ",",
];

impl Token<'_> {
    /// By how much the token changes the number of open brackets.
    pub fn nesting(&self) -> isize {
        match self {
            Token::Sign("(" | "[" | "{") => 1,
            Token::Sign(")" | "]" | "}") => -1,
            _ => 0,
        }
    }
}

/// Reads until `end` knows the text, outside all brackets, as the end of the tag. Returns what
/// `end` left over.
pub fn read<'a>(
    mut rest: &'a str,
    escapes: bool,
    newline: &str,
    end: impl Fn(&'a str) -> Option<&'a str>,
) -> Result<(Vec<Token<'a>>, &'a str), String> {
    let mut tokens = Vec::new();
    let mut open_brackets = 0;
    loop {
        let trimmed = rest.trim_start_matches(is_space);
        if let Some(after) = (open_brackets == 0)
            .then(|| end(rest).or_else(|| end(trimmed)))
            .flatten()
        {
            return Ok((tokens, after));
        }
        let follows_dot = tokens.last() == Some(&Token::Sign("."));
        let (token, after) = match strings(trimmed, escapes, newline)? {
            Some(_) if follows_dot => return Err("expected name or number".into()),
            Some((text, after)) => (Token::Literal(text.into()), after),
            None => unquoted(trimmed, follows_dot)?,
        };
        open_brackets += token.nesting();
        if open_brackets < 0 {
            return Err(format!("unexpected '{}'", &trimmed[..1]));
        }
        tokens.push(token);
        rest = after;
    }
}

/// Strings that stand side by side are one.
fn strings<'a>(
    mut rest: &'a str,
    escapes: bool,
    newline: &str,
) -> Result<Option<(String, &'a str)>, String> {
    let mut joined: Option<String> = None;
    while let Some((written, after)) = literal::string(rest.trim_start_matches(is_space)) {
        let written = written.replace('\n', newline);
        *joined.get_or_insert_default() += &if escapes {
            unescape(&written, unicode_names2::character)?
        } else {
            written
        };
        rest = after;
    }
    Ok(joined.map(|text| (text, rest)))
}

fn unquoted(text: &str, follows_dot: bool) -> Result<(Token<'_>, &str), String> {
    let first = text
        .chars()
        .next()
        .ok_or("unexpected end of template, a tag or a bracket is not closed")?;
    if first.is_ascii_digit() {
        let (number, after) = literal::number(text, follows_dot).ok_or("a number is too long")?;
        return Ok((Token::Literal(number), after));
    }
    let after_word = text.trim_start_matches(|c: char| c == '_' || c.is_alphanumeric());
    if after_word.len() < text.len() {
        return Ok((
            Token::Word(&text[..text.len() - after_word.len()]),
            after_word,
        ));
    }
    let sign = SIGNS
        .iter()
        .find_map(|sign| Some((Token::Sign(sign), text.strip_prefix(sign)?)));
    sign.ok_or_else(|| format!("unexpected char {:?}", Value::from(first.to_string())))
}
