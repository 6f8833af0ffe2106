//! Respells a Python pattern for the engine, whose syntax gives several things another meaning.

use std::fmt::Display;

use super::{Error, Flags, Result};

/// What is known of the text to be searched. The default is one line of ASCII.
#[derive(Clone, Copy, Default)]
pub struct Subject {
    pub unicode: bool,
    pub many_lines: bool,
}

impl Subject {
    pub fn of(text: &str) -> Self {
        Self {
            unicode: !text.is_ascii(),
            many_lines: text.strip_suffix('\n').unwrap_or(text).contains('\n'),
        }
    }
}

#[derive(Default)]
pub struct Translation {
    pub source: String,
    /// The name of each group. The engine sees only numbers, as it cannot mix the two.
    pub names: Vec<Option<String>>,
}

pub fn translate(pattern: &str, flags: Flags, subject: Subject) -> Result<Translation> {
    let cursor = Cursor::new(pattern);
    let mut translator = Translator {
        cursor,
        subject,
        flags,
        outer: Vec::new(),
        output: Translation::default(),
    };
    while let Some(letter) = translator.cursor.next() {
        let piece = translator.piece(letter)?;
        translator.output.source += &piece;
    }
    if !translator.outer.is_empty() {
        return Err(translator
            .cursor
            .error("missing ), unterminated subpattern"));
    }
    Ok(translator.output)
}

struct Translator<'a> {
    cursor: Cursor<'a>,
    subject: Subject,
    flags: Flags,
    /// The flags outside each open group.
    outer: Vec<Flags>,
    output: Translation,
}

impl Translator<'_> {
    fn piece(&mut self, letter: char) -> Result<String> {
        Ok(match letter {
            '\\' => self.escape()?,
            '[' => self.class()?,
            '(' => self.open_group()?,
            ')' => {
                self.flags = self
                    .outer
                    .pop()
                    .ok_or_else(|| self.cursor.error("unbalanced parenthesis"))?;
                ")".into()
            }
            '{' => self.repetition(),
            '^' if self.flags.multiline => "(?m:^)".into(),
            '$' if self.flags.multiline || !self.subject.many_lines => "(?m:$)".into(),
            '$' => r"(?=\n?\z)".into(),
            '#' if self.flags.verbose => {
                self.cursor.take_while(usize::MAX, |letter| letter != '\n');
                String::new()
            }
            ' ' | '\t'..='\r' if self.flags.verbose => String::new(),
            '*' | '+' | '?' if self.output.source.is_empty() => {
                return Err(self.cursor.error("nothing to repeat"));
            }
            '^' | '.' | '|' | '*' | '+' | '?' => letter.into(),
            _ => literal(letter),
        })
    }

    /// Braces that do not hold a count are ordinary characters.
    fn repetition(&mut self) -> String {
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let is_count = |inside: &&str| !inside.is_empty() && inside.splitn(2, ',').all(is_number);
        let Some(count) = self
            .cursor
            .rest
            .split_once('}')
            .map(|(inside, _)| inside)
            .filter(is_count)
        else {
            return literal('{');
        };
        self.cursor.rest = &self.cursor.rest[count.len() + 1..];
        format!(
            "{{{}{count}}}",
            if count.starts_with(',') { "0" } else { "" }
        )
    }

    fn open_group(&mut self) -> Result<String> {
        if self.cursor.eat("?#") {
            return self.cursor.until(')').map(|_| String::new());
        }
        if self.cursor.eat("?P=") {
            return Ok(format!(r"(?:\{})", self.referenced_group()?));
        }
        self.outer.push(self.flags);
        if let Some(kind) = ["?:", "?=", "?!", "?<=", "?<!", "?>"]
            .into_iter()
            .find(|kind| self.cursor.eat(kind))
        {
            return Ok(format!("({kind}"));
        }
        if self.cursor.eat("?(") {
            return Ok(format!("(?({})", self.referenced_group()?));
        }
        let name = self
            .cursor
            .eat("?P<")
            .then(|| self.cursor.until('>'))
            .transpose()?
            .map(str::to_owned);
        if name.is_none() && self.cursor.eat("?") {
            return self.inline_flags();
        }
        if name.is_some() && self.output.names.contains(&name) {
            return Err(self.cursor.error("redefinition of group name"));
        }
        self.output.names.push(name);
        Ok("(".into())
    }

    fn referenced_group(&mut self) -> Result<usize> {
        let name = self.cursor.until(')')?;
        let named = self
            .output
            .names
            .iter()
            .position(|known| known.as_deref() == Some(name))
            .map(|index| index + 1);
        named
            .or(name.parse().ok())
            .ok_or_else(|| self.cursor.error(format!("unknown group name '{name}'")))
    }

    /// `(?i)` or `(?s-m:`. Only `i` and `s` are left to the engine.
    fn inline_flags(&mut self) -> Result<String> {
        let letters = self
            .cursor
            .take_while(usize::MAX, |letter| "aiLmsux-".contains(letter));
        let mut on = true;
        for letter in letters.chars() {
            match letter {
                '-' => on = false,
                'i' => self.flags.ignore_case = on,
                's' => self.flags.dot_all = on,
                'm' => self.flags.multiline = on,
                'x' => self.flags.verbose = on,
                _ => self.flags.ascii = letter == 'a',
            }
        }
        let state = |on, letter| {
            if on {
                format!("(?{letter})")
            } else {
                format!("(?-{letter})")
            }
        };
        let settings = state(self.flags.ignore_case, 'i') + &state(self.flags.dot_all, 's');
        match self.cursor.next() {
            Some(':') => Ok(format!("(?:{settings}")),
            Some(')') if !letters.is_empty() => {
                self.outer.pop();
                Ok(settings)
            }
            _ => Err(self.cursor.error("unknown extension")),
        }
    }

    fn escape(&mut self) -> Result<String> {
        const WORD_EDGE: &str =
            "(?<=[0-9A-Z_a-z])(?![0-9A-Z_a-z])|(?<![0-9A-Z_a-z])(?=[0-9A-Z_a-z])";
        let ascii_edges = self.flags.ascii && self.subject.unicode;
        let anchor = match self.cursor.peek() {
            Some('A') => r"\A".into(),
            Some('Z') => r"\z".into(),
            Some('b') if ascii_edges => format!("(?:{WORD_EDGE})"),
            Some('B') if ascii_edges => format!("(?!{WORD_EDGE})"),
            Some(edge @ ('b' | 'B')) => format!(r"(?:\{edge})"),
            _ => return self.member(false).map(|member| member.to_string()),
        };
        self.cursor.next();
        Ok(anchor)
    }

    /// What follows a backslash, apart from anchors.
    fn member(&mut self, in_class: bool) -> Result<Member> {
        match self.cursor.number(in_class)? {
            Some(Number::Letter(letter)) => return Ok(Member::Letter(letter)),
            Some(Number::Group(number)) if number <= self.output.names.len() => {
                return Ok(Member::Other(format!(r"(?:\{number})")));
            }
            Some(Number::Group(number)) => {
                return Err(self
                    .cursor
                    .error(format!("invalid group reference {number}")));
            }
            None => {}
        }
        let letter = self
            .cursor
            .next()
            .ok_or_else(|| self.cursor.error("bad escape (end of pattern)"))?;
        let meant = match letter {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => return Ok(Member::Other(self.category(letter))),
            'x' => self.cursor.hexadecimal(2),
            'u' => self.cursor.hexadecimal(4),
            'U' => self.cursor.hexadecimal(8),
            _ if letter.is_ascii_alphanumeric() => control_character(letter),
            _ => Some(letter),
        };
        meant
            .map(Member::Letter)
            .ok_or_else(|| self.cursor.error(format!("bad escape \\{letter}")))
    }

    fn category(&self, letter: char) -> String {
        let unicode = self.subject.unicode && !self.flags.ascii;
        let members = match letter.to_ascii_lowercase() {
            'd' if unicode => r"\d",
            'd' => "0-9",
            'w' if unicode => r"\p{L}\p{N}_",
            'w' => "0-9A-Z_a-z",
            _ if unicode => r"\s\x1c-\x1f",
            _ if self.flags.ascii => r"\t-\r\x20",
            _ => r"\t-\r\x1c-\x20",
        };
        format!(
            "[{}{members}]",
            if letter.is_uppercase() { "^" } else { "" }
        )
    }

    fn class(&mut self) -> Result<String> {
        let negation = if self.cursor.eat("^") { "^" } else { "" };
        let mut members = String::new();
        while members.is_empty() || !self.cursor.eat("]") {
            let first = self.class_member()?;
            members += &first.to_string();
            if !self.cursor.rest.starts_with("-]") && self.cursor.eat("-") {
                match (first, self.class_member()?) {
                    (Member::Letter(low), Member::Letter(high)) if low <= high => {
                        members += &format!("-{}", literal(high))
                    }
                    _ => return Err(self.cursor.error("bad character range")),
                }
            }
        }
        Ok(format!("[{negation}{members}]"))
    }

    fn class_member(&mut self) -> Result<Member> {
        match self.cursor.next() {
            Some('\\') => self.member(true),
            Some(letter) => Ok(Member::Letter(letter)),
            None => Err(self.cursor.error("unterminated character set")),
        }
    }
}

enum Member {
    Letter(char),
    Other(String),
}

impl Display for Member {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Letter(letter) => f.write_str(&literal(*letter)),
            Self::Other(source) => f.write_str(source),
        }
    }
}

/// A character spelled so that it stands for itself, inside a class or out.
fn literal(letter: char) -> String {
    if letter.is_alphanumeric() {
        letter.into()
    } else {
        format!(r"\x{{{:x}}}", u32::from(letter))
    }
}

/// The character that `\n` and its like stand for.
pub fn control_character(letter: char) -> Option<char> {
    "abfnrtv\\"
        .find(letter)
        .and_then(|index| "\x07\x08\x0c\n\r\t\x0b\\".chars().nth(index))
}

/// Digits after a backslash are a character in octal, or a group.
pub enum Number {
    Letter(char),
    Group(usize),
}

/// A place in a pattern or a replacement.
pub struct Cursor<'a> {
    whole: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            whole: text,
            rest: text,
        }
    }

    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn next(&mut self) -> Option<char> {
        self.take_while(1, |_| true).chars().next()
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    pub fn until(&mut self, end: char) -> Result<&'a str> {
        let (taken, rest) = self
            .rest
            .split_once(end)
            .ok_or_else(|| self.error(format!("missing {end}")))?;
        self.rest = rest;
        Ok(taken)
    }

    fn take_while(&mut self, most: usize, test: impl Fn(char) -> bool) -> &'a str {
        let length = self
            .rest
            .chars()
            .take(most)
            .take_while(|&letter| test(letter))
            .map(char::len_utf8)
            .sum();
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn hexadecimal(&mut self, length: usize) -> Option<char> {
        let digits = self.take_while(length, |letter| letter.is_ascii_hexdigit());
        char::from_u32(
            u32::from_str_radix(digits, 16)
                .ok()
                .filter(|_| digits.len() == length)?,
        )
    }

    pub fn number(&mut self, always_octal: bool) -> Result<Option<Number>> {
        let octal_digits = self
            .rest
            .chars()
            .take(3)
            .take_while(|letter| letter.is_digit(8))
            .count();
        if octal_digits == 3 || self.rest.starts_with('0') || always_octal && octal_digits > 0 {
            let code = u8::from_str_radix(self.take_while(octal_digits, |_| true), 8);
            let code =
                code.map_err(|_| self.error("octal escape value outside of range 0-0o377"))?;
            return Ok(Some(Number::Letter(code.into())));
        }
        let most = if always_octal { 0 } else { 2 };
        Ok(self
            .take_while(most, |letter| letter.is_ascii_digit())
            .parse()
            .ok()
            .map(Number::Group))
    }

    pub fn error(&self, problem: impl Display) -> Error {
        let position = self.whole[..self.whole.len() - self.rest.len()]
            .chars()
            .count()
            .saturating_sub(1);
        Error(format!("{problem} at position {position}"))
    }
}
