//! INI files as Python's `configparser` reads them.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::value::{Origin, Str};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ini {
    sections: IndexMap<String, IndexMap<String, Option<Str>>>,
    dialect: Dialect,
}

/// The options of `configparser` in which `ansible.cfg` and the `ini` lookup differ.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Dialect {
    /// A `;` after white space starts a comment.
    pub inline_comments: bool,
    /// Otherwise keys are lower-cased.
    pub case_sensitive: bool,
    pub allow_no_value: bool,
}

#[derive(Debug)]
pub struct Fault {
    pub message: String,
    pub origin: Origin,
}

/// Why the references in a value cannot be replaced.
pub enum BadReference {
    /// The key does not exist, or leads back to itself.
    Missing(String),
    /// With the text after a `%` that starts no reference.
    Malformed(String),
    TooLong,
}

/// How deep references may go, as in Python.
const MAX_REFERENCE_DEPTH: usize = 10;

impl Ini {
    /// Reads the dialect of `ansible.cfg`.
    pub fn parse(text: &str, file: &Origin) -> Result<Ini, Fault> {
        Ini::parse_dialect(
            text,
            file,
            Dialect {
                inline_comments: true,
                ..Dialect::default()
            },
        )
    }

    /// A line that is indented further continues a value.
    pub fn parse_dialect(text: &str, file: &Origin, dialect: Dialect) -> Result<Ini, Fault> {
        let mut ini = Ini {
            dialect,
            ..Ini::default()
        };
        let (mut open_value_indent, mut blank_lines) = (None, 0);
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        for (line, number) in text.split(['\n', '\r']).zip(1..) {
            let content = without_comment(line, dialect).trim();
            let indent = line.len() - line.trim_start().len();
            if content.is_empty() {
                blank_lines += usize::from(line.trim().is_empty());
                continue;
            }
            let gap = "\n".repeat(1 + std::mem::take(&mut blank_lines));
            let origin = file.at(number, 0);
            let at_this_line = |message| Fault {
                message,
                origin: origin.clone(),
            };
            if open_value_indent.is_some_and(|open| indent > open) {
                ini.continue_value(&gap, content);
            } else if let Some((name, _)) = content
                .strip_prefix('[')
                .and_then(|rest| rest.rsplit_once(']'))
            {
                ini.add_section(name).map_err(at_this_line)?;
                open_value_indent = None;
            } else {
                ini.add_option(content, &origin).map_err(at_this_line)?;
                open_value_indent = Some(indent);
            }
        }
        Ok(ini)
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&Str> {
        self.entry(section, key).flatten()
    }

    /// `Some(None)` for a key with no value. A section inherits the keys of `[DEFAULT]`.
    pub fn entry(&self, section: &str, key: &str) -> Option<Option<&Str>> {
        let (key, defaults) = (self.stored_key(key), self.sections.get("DEFAULT"));
        self.sections
            .get(section)?
            .get(&key)
            .or_else(|| defaults?.get(&key))
            .map(Option::as_ref)
    }

    /// A value in which `%(key)s` stands for another of its section, and `%%` for `%`. It may grow
    /// up to `limit` bytes.
    pub fn interpolated(
        &self,
        section: &str,
        key: &str,
        limit: usize,
    ) -> Result<Option<String>, BadReference> {
        self.interpolate(section, key, limit, 0)
    }

    fn interpolate(
        &self,
        section: &str,
        key: &str,
        limit: usize,
        depth: usize,
    ) -> Result<Option<String>, BadReference> {
        let written = self
            .entry(section, key)
            .filter(|_| depth <= MAX_REFERENCE_DEPTH);
        let written = written.ok_or_else(|| BadReference::Missing(key.into()))?;
        let Some(mut rest) = written.map(Str::as_str) else {
            return Ok(None);
        };

        let mut value = String::new();
        while let Some((before, after)) = rest.split_once('%') {
            value += before;
            if let Some(after) = after.strip_prefix('%') {
                value.push('%');
                rest = after;
            } else if let Some((other, after)) = after
                .strip_prefix('(')
                .and_then(|inside| inside.split_once(")s"))
            {
                value += &self
                    .interpolate(section, other, limit, depth + 1)?
                    .unwrap_or_default();
                rest = after;
            } else {
                return Err(BadReference::Malformed(after.into()));
            }
            if value.len() > limit {
                return Err(BadReference::TooLong);
            }
        }
        Ok(Some(value + rest))
    }

    pub fn has_section(&self, section: &str) -> bool {
        self.sections.contains_key(section)
    }

    pub fn sections(&self) -> impl Iterator<Item = &str> {
        self.sections
            .keys()
            .map(String::as_str)
            .filter(|name| *name != "DEFAULT")
    }

    /// In the order of Python's `items`.
    pub fn keys(&self, section: &str) -> impl Iterator<Item = &str> {
        self.keys_of(["DEFAULT", section])
    }

    /// In the order of Python's `options`.
    pub fn own_keys_first(&self, section: &str) -> impl Iterator<Item = &str> {
        self.keys_of([section, "DEFAULT"])
    }

    /// Without those that it inherits.
    pub fn own_keys(&self, section: &str) -> impl Iterator<Item = &str> {
        self.keys_of([section, section])
    }

    fn keys_of(&self, sections: [&str; 2]) -> indexmap::set::IntoIter<&str> {
        let sections = sections
            .into_iter()
            .filter_map(|name| self.sections.get(name));
        sections
            .flat_map(|section| section.keys().map(String::as_str))
            .collect::<IndexSet<_>>()
            .into_iter()
    }

    fn stored_key(&self, key: &str) -> String {
        if self.dialect.case_sensitive {
            key.into()
        } else {
            key.to_lowercase()
        }
    }

    fn add_section(&mut self, name: &str) -> Result<(), String> {
        // Options go to the last section, and `[DEFAULT]` alone may be taken up again.
        let earlier = (name == "DEFAULT")
            .then(|| self.sections.shift_remove(name))
            .flatten();
        match self
            .sections
            .insert(name.into(), earlier.unwrap_or_default())
        {
            Some(_) => Err(format!("The section [{name}] is there twice.")),
            None => Ok(()),
        }
    }

    fn add_option(&mut self, line: &str, origin: &Origin) -> Result<(), String> {
        let (key, value) = match line.split_once(['=', ':']) {
            Some((key, value)) => (key, Some(Str::trusted(value.trim(), origin.clone()))),
            None if self.dialect.allow_no_value => (line, None),
            None => return Err("Expected `key = value`.".into()),
        };
        let stored_key = self.stored_key(key.trim());
        let (_, section) = self
            .sections
            .last_mut()
            .ok_or("A [section] header must come first.")?;
        match section.insert(stored_key, value) {
            Some(_) => Err(format!(
                "Duplicate option in a section: '{}'.",
                origin.quote(key.trim())
            )),
            None => Ok(()),
        }
    }

    fn continue_value(&mut self, gap: &str, line: &str) {
        if let Some((_, Some(value))) = self
            .sections
            .last_mut()
            .and_then(|(_, section)| section.last_mut())
        {
            *value = value.derive(format!("{value}{gap}{line}"));
        }
    }
}

fn without_comment(line: &str, dialect: Dialect) -> &str {
    if line.trim_start().starts_with(['#', ';']) {
        return "";
    }
    let comment = line
        .match_indices(';')
        .find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
    comment
        .filter(|_| dialect.inline_comments)
        .map_or(line, |(at, _)| &line[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_continuations_and_case() {
        let text = "\u{feff}[a]\r\nKey: x;y # z ; gone\r\nlist = 1,\r\n\t2\r\n# no = 1\r\n[DEFAULT]\r\nd=e";
        let ini = Ini::parse(text, &Origin::new("test")).unwrap();
        let values = ["key", "list", "no", "d"].map(|key| ini.get("a", key).map(Str::as_str));
        assert_eq!(values, [Some("x;y # z"), Some("1,\n2"), None, Some("e")]);
    }

    #[test]
    fn any_text_is_read_or_refused_with_its_line() {
        let mut random = fastrand::Rng::with_seed(2);
        let pieces = [
            "[", "]", "[s]\n", "=", ":", ";", "#", " ", "\t", "\n", "\r\n", "k", "é",
        ];
        for _ in 0..3000 {
            let text: String = (0..random.u8(..20))
                .filter_map(|_| random.choice(pieces))
                .collect();
            if let Err(error) = Ini::parse(&text, &Origin::new("test")) {
                assert!(
                    (1..=text.split(['\n', '\r']).count()).contains(&(error.origin.line as usize)),
                    "{text:?}"
                );
            }
        }
    }
}
