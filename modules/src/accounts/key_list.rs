//! The lines of an `authorized_keys` file.

use std::collections::HashMap;

use tine_utils::report::Result;

/// Each may also be the type of a certificate.
const KEY_TYPES: [&str; 11] = [
    "ecdsa-sha2-nistp256",
    "ecdsa-sha2-nistp384",
    "ecdsa-sha2-nistp521",
    "rsa-sha2-256",
    "rsa-sha2-512",
    "sk-ecdsa-sha2-nistp256@openssh.com",
    "sk-ssh-ed25519@openssh.com",
    "ssh-dss",
    "ssh-ed25519",
    "ssh-rsa",
    "ssh-xmss@openssh.com",
];

fn is_key_type(word: &str) -> bool {
    let certified = word.strip_suffix("-cert-v01@openssh.com");
    word == "webauthn-sk-ecdsa-sha2-nistp256@openssh.com"
        || KEY_TYPES
            .iter()
            .any(|known| *known == word || known.split('@').next() == certified)
}

pub struct Key {
    pub options: Vec<String>,
    kind: String,
    pub material: String,
    pub comment: String,
}

impl Key {
    /// `None` for a line that holds no key.
    pub fn parse(line: &str) -> Result<Option<Key>> {
        let line = line.replace(r"\#", "#");
        let words: Vec<&str> = line.split_ascii_whitespace().collect();
        let Some(place) = words
            .iter()
            .position(|word| is_key_type(word))
            .filter(|_| words[0] != "#")
        else {
            return Ok(None);
        };
        let [kind, material, comment @ ..] = &words[place..] else {
            bail!("invalid key specified: {}", line.trim())
        };
        let (options, comment) = (parse_options(&words[..place].join(" ")), comment.join(" "));
        Ok(Some(Key {
            options,
            kind: (*kind).into(),
            material: (*material).into(),
            comment,
        }))
    }

    /// Only among options of one name does their order count.
    fn is_same(&self, other: &Key) -> bool {
        let by_name = |key: &Key| {
            let mut options = key.options.clone();
            options.sort_by(|one, other| one.split('=').next().cmp(&other.split('=').next()));
            options
        };
        (&self.kind, &self.comment, by_name(self)) == (&other.kind, &other.comment, by_name(other))
    }

    fn line(&self) -> String {
        let gap = if self.options.is_empty() { "" } else { " " };
        format!(
            "{}{gap}{} {} {}\n",
            self.options.join(","),
            self.kind,
            self.material,
            self.comment
        )
    }
}

/// Splits at the commas that are outside quotes.
pub fn parse_options(text: &str) -> Vec<String> {
    let mut quote = None;
    let is_separator = |letter: char| {
        match quote {
            Some(open) if open == letter => quote = None,
            None if matches!(letter, '"' | '\'') => quote = Some(letter),
            _ => {}
        }
        letter == ',' && quote.is_none()
    };
    text.split(is_separator)
        .filter(|option| !option.is_empty())
        .map(str::to_owned)
        .collect()
}

/// As in the collection's module, a file holds each key once, and each other line too: the last of
/// its kind stays.
pub struct KeyList {
    /// By the key's material, or else by the whole line.
    entries: HashMap<String, Entry>,
    /// How many there were in the file. New keys are ranked from here on.
    first_count: usize,
    has_changed: bool,
}

struct Entry {
    /// Its rank, and then whether it is new.
    place: (usize, bool),
    key: Option<Key>,
}

impl KeyList {
    pub fn parse(text: &str) -> Result<KeyList> {
        let mut entries = HashMap::new();
        for (rank, line) in text.split_inclusive('\n').enumerate() {
            let key = Key::parse(line)?;
            let name = key.as_ref().map_or(line, |key| &key.material).to_owned();
            entries.insert(
                name,
                Entry {
                    place: (rank, false),
                    key,
                },
            );
        }
        Ok(KeyList {
            first_count: entries.len(),
            entries,
            has_changed: false,
        })
    }

    /// `index` counts the task's keys.
    pub fn put(&mut self, key: Key, index: usize) {
        if !self
            .entries
            .get(&key.material)
            .and_then(|entry| entry.key.as_ref())
            .is_some_and(|old| old.is_same(&key))
        {
            self.entries.insert(
                key.material.clone(),
                Entry {
                    place: (self.first_count + index, true),
                    key: Some(key),
                },
            );
            self.has_changed = true;
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        let count = self.entries.len();
        self.entries.retain(|name, _| keep(name));
        self.has_changed |= self.entries.len() < count;
    }

    pub fn into_changed_text(self) -> Option<String> {
        let mut entries: Vec<_> = self.entries.into_iter().collect();
        entries.sort_by_key(|(_, entry)| entry.place);
        let lines = entries
            .into_iter()
            .map(|(line, entry)| entry.key.map_or(line, |key| key.line()));
        self.has_changed.then(|| lines.collect())
    }
}
