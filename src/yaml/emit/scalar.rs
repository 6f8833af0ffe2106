//! Chooses how a scalar is quoted, and writes it.

use super::writer::{Writer, is_break};
use super::{Scalar, Style};

/// Where in the document a node stands.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// `None` at the top.
    pub indent: Option<usize>,
    pub in_flow: bool,
    pub is_simple_key: bool,
    pub is_value: bool,
}

impl Place {
    pub fn column(&self) -> usize {
        self.indent.unwrap_or(0)
    }
}

/// libyaml escapes everything beyond the basic plane, emoji too.
fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

/// Each character with the one before and the one after it.
fn with_neighbours(text: &str) -> impl Iterator<Item = (Option<char>, char, Option<char>)> {
    text.char_indices()
        .map(|(at, c)| (text[..at].chars().next_back(), c, text[at..].chars().nth(1)))
}

fn can_be_plain(text: &str, in_flow: bool) -> bool {
    let is_gap = |neighbour: Option<char>| neighbour.is_none_or(|c| c == ' ');
    let is_syntax = |(before, c, after): (Option<char>, char, Option<char>)| match c {
        ',' | '?' | '[' | ']' | '{' | '}' | ':' if in_flow => true,
        ':' => is_gap(after),
        '#' => is_gap(before),
        '-' | '?' => before.is_none() && is_gap(after),
        ' ' => before.is_none() || after.is_none(),
        _ => is_break(c) || (before.is_none() && ",[]{}&*!|>'\"%@`".contains(c)),
    };
    !text.starts_with("---") && !text.starts_with("...") && !with_neighbours(text).any(is_syntax)
}

fn choose_style(scalar: &Scalar, wanted: Style, place: Place) -> Style {
    let text = scalar.text.as_str();
    let has_pair = |is_pair: fn(char, char) -> bool| {
        with_neighbours(text).any(|(_, c, after)| after.is_some_and(|next| is_pair(c, next)))
    };
    let needs_escapes =
        !text.chars().all(is_printable) || has_pair(|c, next| c == ' ' && is_break(next));
    let fits_block =
        !(text.is_empty() || text.ends_with(' ') || place.in_flow || place.is_simple_key);
    match wanted {
        _ if needs_escapes => Style::DoubleQuoted,
        Style::Plain if can_be_plain(text, place.in_flow) && !scalar.needs_quotes() => Style::Plain,
        Style::Plain | Style::SingleQuoted if !has_pair(|c, next| is_break(c) && next == ' ') => {
            Style::SingleQuoted
        }
        Style::Literal | Style::Folded if fits_block => wanted,
        _ => Style::DoubleQuoted,
    }
}

fn escape(c: char) -> Option<String> {
    let named = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}"
        .chars()
        .zip("0abtnvfre\"\\NLP".chars());
    Some(
        match (
            named.into_iter().find(|(escaped, _)| *escaped == c),
            u32::from(c),
        ) {
            (Some((_, letter)), _) => format!("\\{letter}"),
            _ if is_printable(c) => return None,
            (_, code @ ..0x100) => format!("\\x{code:02X}"),
            (_, code @ ..0x10000) => format!("\\u{code:04X}"),
            (_, code) => format!("\\U{code:08X}"),
        },
    )
}

impl Writer<'_> {
    pub fn scalar(&mut self, scalar: &Scalar, default_style: Option<Style>, place: Place) {
        let style = choose_style(
            scalar,
            scalar.style.or(default_style).unwrap_or(Style::Plain),
            place,
        );
        match scalar.tag {
            "!vault" | "!!binary" => self.word(scalar.tag),
            // `!` keeps a number or a date from turning into a string when it gets quotes.
            tag if tag != "!!str" && style != Style::Plain => self.word("!"),
            _ => {}
        }
        match style {
            Style::Plain => self.flowing(&scalar.text, "", place),
            Style::SingleQuoted => self.flowing(&scalar.text.replace('\'', "''"), "'", place),
            Style::DoubleQuoted => self.escaped(&scalar.text, place),
            Style::Literal | Style::Folded => {
                self.block(&scalar.text, style == Style::Folded, place.column())
            }
        }
    }

    fn can_fold(&self, before: Option<char>, after: Option<char>, place: Place) -> bool {
        self.is_long()
            && !place.is_simple_key
            && before.is_some_and(|c| c != ' ')
            && after.is_some()
    }

    fn flowing(&mut self, text: &str, quote: &str, place: Place) {
        self.word(quote);
        for (before, c, after) in with_neighbours(text) {
            if is_break(c) {
                // One break alone would be read as a space.
                if c == '\n' && !before.is_some_and(is_break) {
                    self.put_break(c);
                }
                self.put_break(c);
                if !after.is_some_and(is_break) {
                    self.start_line(place.column());
                }
            } else if c == ' ' && after != Some(' ') && self.can_fold(before, after, place) {
                self.start_line(place.column());
            } else {
                self.put(c);
            }
        }
        self.attach(quote);
    }

    pub fn escaped(&mut self, text: &str, place: Place) {
        self.word("\"");
        for (before, c, after) in with_neighbours(text) {
            if let Some(escape) = escape(c) {
                self.attach(&escape);
            } else if c == ' ' && self.can_fold(before, after, place) {
                self.start_line(place.column());
                self.attach(if after == Some(' ') { "\\" } else { "" });
            } else {
                self.put(c);
            }
        }
        self.attach("\"");
    }

    fn block(&mut self, text: &str, is_folded: bool, column: usize) {
        self.word(if is_folded { ">" } else { "|" });
        if text.starts_with(|c| c == ' ' || is_break(c)) {
            self.attach(&self.step.to_string());
        }
        let before_last_break = text.strip_suffix(is_break);
        self.is_open_ended =
            before_last_break.is_some_and(|rest| rest.is_empty() || rest.ends_with(is_break));
        self.attach(before_last_break.map_or("-", |_| if self.is_open_ended { "+" } else { "" }));
        self.put_break('\n');
        let mut rest = text;
        for line in text.split_inclusive(is_break) {
            rest = &rest[line.len()..];
            let words = line.trim_end_matches(is_break);
            if !words.is_empty() {
                self.start_line(column);
            }
            for (before, c, after) in with_neighbours(words) {
                let folds = is_folded
                    && c == ' '
                    && before.is_some()
                    && after != Some(' ')
                    && self.is_long();
                if folds {
                    self.start_line(column)
                } else {
                    self.put(c)
                }
            }
            let is_flush = |text: &str| text.starts_with(|c| c != ' ');
            if is_folded
                && line.ends_with('\n')
                && is_flush(words)
                && is_flush(rest.trim_start_matches(is_break))
            {
                self.put_break('\n');
            }
            line[words.len()..].chars().for_each(|c| self.put_break(c));
        }
    }
}
