//! INI files as Python's `configparser` reads them.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::value::{Origin, Str};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ini {
    sections: IndexMap<String, IndexMap<String, Str>>,
}

impl Ini {
    /// Keys are lower-cased. A `;` after white space starts a comment, and a line indented further continues a value.
    pub fn parse(text: &str, file: &Origin) -> Result<Ini> {
        let mut ini = Ini::default();
        let mut open_value_indent = None;
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let content = without_comment(line).trim();
            let indent = line.len() - line.trim_start().len();
            if content.is_empty() {
                continue;
            }
            let origin = file.at(number, 0);
            if open_value_indent.is_some_and(|open| indent > open) {
                ini.continue_value(content);
            } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
                ini.add_section(name).map_err(|error| error.at(&origin))?;
                open_value_indent = None;
            } else {
                ini.add_option(content, &origin).map_err(|error| error.at(&origin))?;
                open_value_indent = Some(indent);
            }
        }
        Ok(ini)
    }

    /// A section inherits the keys of `[DEFAULT]`.
    pub fn get(&self, section: &str, key: &str) -> Option<&Str> {
        let key = key.to_lowercase();
        self.sections.get(section)?.get(&key).or_else(|| self.sections.get("DEFAULT")?.get(&key))
    }

    fn add_section(&mut self, name: &str) -> Result<()> {
        match self.sections.insert(name.into(), IndexMap::new()) {
            Some(_) => Err(Error::options(format!("The section [{name}] is there twice."))),
            None => Ok(()),
        }
    }

    fn add_option(&mut self, line: &str, origin: &Origin) -> Result<()> {
        let (_, section) =
            self.sections.last_mut().ok_or_else(|| Error::options("A [section] header must come first."))?;
        let (key, value) = line.split_once(['=', ':']).ok_or_else(|| Error::options("Expected `key = value`."))?;
        match section.insert(key.trim().to_lowercase(), Str::trusted(value.trim(), origin.clone())) {
            Some(_) => Err(Error::options(format!("The option '{}' is there twice.", key.trim()))),
            None => Ok(()),
        }
    }

    fn continue_value(&mut self, line: &str) {
        if let Some((_, value)) = self.sections.last_mut().and_then(|(_, section)| section.last_mut()) {
            *value = value.derive(format!("{value}\n{line}"));
        }
    }
}

fn without_comment(line: &str) -> &str {
    if line.trim_start().starts_with(['#', ';']) {
        return "";
    }
    let comment = line.match_indices(';').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
    comment.map_or(line, |(at, _)| &line[..at])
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
        let pieces = ["[", "]", "[s]\n", "=", ":", ";", "#", " ", "\t", "\n", "\r\n", "k", "é"];
        for _ in 0..3000 {
            let text: String = (0..random.u8(..20)).filter_map(|_| random.choice(pieces)).collect();
            if let Err(error) = Ini::parse(&text, &Origin::new("test")) {
                assert!((1..=text.lines().count()).contains(&(error.origin().unwrap().line as usize)), "{text:?}");
            }
        }
    }
}
