//! Shell patterns as Python's `fnmatch` reads them: `*` crosses slashes, and an unclosed `[` is
//! itself.

use super::{Flags, Pattern, escape};

/// Holds nothing if no text can match, as with `[z-a]`.
#[derive(Debug)]
pub struct Glob(Option<Pattern>);

impl Glob {
    pub fn new(glob: &str) -> Self {
        let (mut source, mut letters) = (String::new(), glob.chars());
        while let Some(letter) = letters.next() {
            let rest = letters.as_str();
            let (negation, members) = rest
                .strip_prefix('!')
                .map_or(("", rest), |members| ("^", members));
            let class_end = || {
                members
                    .char_indices()
                    .skip(1)
                    .find(|(_, letter)| *letter == ']')
            };
            source += &match letter {
                '*' => ".*".into(),
                '?' => ".".into(),
                '[' if let Some((end, _)) = class_end() => {
                    letters = members[end + 1..].chars();
                    format!(
                        "[{negation}{}]",
                        escape(&members[..end]).replace(r"\-", "-")
                    )
                }
                _ => escape(&letter.to_string()),
            };
        }
        Self(
            Pattern::new(
                &format!(r"\A{source}\Z"),
                Flags {
                    dot_all: true,
                    ..Flags::default()
                },
            )
            .ok(),
        )
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0
            .as_ref()
            .is_some_and(|pattern| pattern.is_found(text) == Ok(true))
    }
}
