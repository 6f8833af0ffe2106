//! Host keys: OpenSSH's `known_hosts` files, and its rules for when a key may be trusted.
//!
//! libssh2's own reader accepts a revoked key, knows no wildcards, and stops at the first line it
//! dislikes.

use std::collections::BTreeSet;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::options::Options;
use super::{connect_failure, key_type, matches_patterns, rsa_bits};
use crate::connection::{Ask, Question};
use crate::error::{Cause, Result};
use crate::event;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Plain,
    Revoked,
    Authority,
}

struct Entry {
    role: Role,
    key: Vec<u8>,
    /// The file and the line, for messages.
    place: String,
}

/// What is on file about one host.
pub struct KnownHost {
    /// As it is written in the files: `host`, or `[host]:port`.
    name: String,
    entries: Vec<Entry>,
    /// The entries without a port, which vouch for a key only if there are none with it.
    portless: Vec<Entry>,
    /// The user's files. A new key is recorded in the first.
    files: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    Verified,
    /// The key has changed but checking is off. No password may be sent to such a host.
    Doubtful,
}

impl KnownHost {
    pub fn look_up(options: &Options) -> KnownHost {
        let bare = options
            .get("hostkeyalias")
            .unwrap_or(options.hostname())
            .to_ascii_lowercase();
        let has_port = options.port() != 22 && options.get("hostkeyalias").is_none();
        let name = if has_port {
            format!("[{bare}]:{}", options.port())
        } else {
            bare.clone()
        };

        let [user_files, system_files] = options.known_hosts_files();
        let mut host = KnownHost {
            name,
            entries: Vec::new(),
            portless: Vec::new(),
            files: user_files.clone(),
        };

        for path in user_files.iter().chain(&system_files) {
            let content = std::fs::read(path).unwrap_or_default();
            let text = String::from_utf8_lossy(&content);
            host.entries.extend(entries(&text, path, &host.name));
            if has_port {
                host.portless.extend(entries(&text, path, &bare));
            }
        }
        host
    }

    pub fn has_authority(&self) -> bool {
        self.entries
            .iter()
            .chain(&self.portless)
            .any(|entry| entry.role == Role::Authority)
    }

    /// Whether a key for this signature algorithm is on file.
    pub fn has_key_for(&self, algorithm: &str) -> bool {
        let wanted = if algorithm.starts_with("rsa-") {
            "ssh-rsa"
        } else {
            algorithm
        };
        let entries = if self.entries.is_empty() {
            &self.portless
        } else {
            &self.entries
        };
        entries
            .iter()
            .any(|entry| entry.role == Role::Plain && key_type(&entry.key) == wanted)
    }

    pub fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.entries.iter().map(|entry| &*entry.key)
    }

    /// Whether `UpdateHostKeys` would rewrite the user's files, for a host that has shown one key
    /// and announced others.
    pub fn is_outdated(&self, shown: &[u8], announced: &[Vec<u8>]) -> bool {
        let announced: BTreeSet<&[u8]> = announced.iter().map(Vec::as_slice).collect();
        if announced.is_empty() || announced == self.keys().collect() {
            return false;
        }

        let texts = self
            .files
            .iter()
            .map(|path| std::fs::read(path).unwrap_or_default());
        let text = String::from_utf8_lossy(&texts.collect::<Vec<_>>().join(&b'\n')).into_owned();
        let (own, others): (Vec<_>, Vec<_>) =
            lines(&text).partition(|line| is_listed(&self.name, line.hosts));
        let on_file: Vec<_> = own.iter().filter_map(Line::key).collect();
        let on_file: BTreeSet<&[u8]> = on_file.iter().map(Vec::as_slice).collect();

        // OpenSSH leaves alone what may speak for other hosts as well.
        let is_simple = |line: &Line| {
            line.role == Role::Plain
                && !line.hosts.contains(['*', '?'])
                && line.hosts.split(',').count() <= 2
        };
        let is_shared = |key: Vec<u8>| announced.contains(&*key) || on_file.contains(&*key);
        on_file.contains(shown)
            && on_file != announced
            && own.iter().all(is_simple)
            && !others.iter().filter_map(Line::key).any(is_shared)
    }

    /// Judges the key that the host has shown, and records it if it is new and accepted.
    pub fn verify(&self, key: &[u8], options: &Options, ask: &Ask) -> Result<Trust> {
        let name = &self.name;
        let shown = describe(key);
        let listed = |role| {
            let mut entries = self.entries.iter().chain(&self.portless);
            entries.find(|entry| entry.role == role && entry.key == key)
        };

        if let Some(bits) = rsa_bits(key).filter(|bits| *bits < options.required_rsa_size()) {
            return refuse(format!(
                "The {shown} of {name} has only {bits} bits, fewer than RequiredRSASize."
            ));
        }
        if let Some(entry) = listed(Role::Revoked) {
            return refuse(format!(
                "The {shown} of {name} is revoked in {}.",
                entry.place
            ));
        }

        let mut on_file = self
            .entries
            .iter()
            .filter(|entry| entry.role == Role::Plain);
        match on_file.clone().next() {
            Some(_) if on_file.any(|entry| entry.key == key) => Ok(Trust::Verified),
            Some(_) if !options.flag("stricthostkeychecking", true) => Ok(Trust::Doubtful),
            Some(Entry { place, .. }) => refuse(format!(
                "REMOTE HOST IDENTIFICATION HAS CHANGED! {name} shows the {shown}, not the one in {place}."
            )),
            None if listed(Role::Plain).is_some() => Ok(Trust::Verified),
            None => self.accept_new(key, options, ask),
        }
    }

    fn accept_new(&self, key: &[u8], options: &Options, ask: &Ask) -> Result<Trust> {
        let name = &self.name;
        let shown = describe(key);
        let text = &format!(
            "The authenticity of host '{name}' can't be established.\nIt shows the {shown}.\nContinue connecting (yes/no)? "
        );

        let is_accepted = match options.get("stricthostkeychecking").unwrap_or("ask") {
            "ask" if options.flag("batchmode", false) => false,
            "ask" => {
                let answer = ask(Question {
                    text,
                    is_secret: false,
                });
                answer.is_some_and(|answer| answer.trim().eq_ignore_ascii_case("yes"))
            }
            policy => matches!(policy, "accept-new" | "no" | "false"),
        };
        if !is_accepted {
            return refuse(format!(
                "No key is known for {name}, which shows the {shown}."
            ));
        }

        if let Some(file) = self.files.first()
            && let Err(error) = self.record(file, key, options.flag("hashknownhosts", false))
        {
            event::verbose(
                3,
                format_args!("Cannot add {name} to {}: {error}", file.display()),
            );
        }
        Ok(Trust::Verified)
    }

    fn record(&self, path: &Path, key: &[u8], is_hashed: bool) -> io::Result<()> {
        let name = if is_hashed {
            let salt: [u8; 20] = std::array::from_fn(|_| fastrand::u8(..));
            let hash = hashed(&self.name, &salt).unwrap_or_default();
            format!(
                "|1|{}|{}",
                BASE64_STANDARD.encode(salt),
                BASE64_STANDARD.encode(hash)
            )
        } else {
            self.name.clone()
        };

        if let Some(folder) = path.parent().filter(|folder| folder.ends_with(".ssh")) {
            DirBuilder::new()
                .mode(0o700)
                .recursive(true)
                .create(folder)?;
        }

        let is_unfinished =
            std::fs::read(path).is_ok_and(|old| old.last().is_some_and(|last| *last != b'\n'));
        let start = if is_unfinished { "\n" } else { "" };
        // One write, so that lines from several workers do not mingle.
        let line = format!(
            "{start}{name} {} {}\n",
            key_type(key),
            BASE64_STANDARD.encode(key)
        );
        File::options()
            .append(true)
            .create(true)
            .open(path)?
            .write_all(line.as_bytes())
    }
}

/// A key's type and fingerprint, as OpenSSH shows them.
fn describe(key: &[u8]) -> String {
    let fingerprint = BASE64_STANDARD_NO_PAD.encode(Sha256::digest(key));
    format!("{} key SHA256:{fingerprint}", key_type(key))
}

fn refuse(reason: String) -> Result<Trust> {
    Err(connect_failure(
        Cause::Denied,
        format!("{reason}\nHost key verification failed."),
    ))
}

/// The keys that the text of a `known_hosts` file has for a name, in whatever role.
pub fn known_keys(text: &str, name: &str) -> Vec<Vec<u8>> {
    entries(text, Path::new("known_hosts"), name)
        .map(|entry| entry.key)
        .collect()
}

fn entries<'a>(text: &'a str, path: &'a Path, name: &'a str) -> impl Iterator<Item = Entry> {
    lines(text)
        .filter(|line| is_listed(name, line.hosts))
        .filter_map(|line| {
            Some(Entry {
                role: line.role,
                key: line.key()?,
                place: format!("{}:{}", path.display(), line.number),
            })
        })
}

struct Line<'a> {
    number: usize,
    role: Role,
    hosts: &'a str,
    encoded_key: &'a str,
}

impl Line<'_> {
    fn key(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.encoded_key).ok()
    }
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    text.lines().zip(1..).filter_map(|(line, number)| {
        let mut words = line.split_whitespace();
        let (role, hosts) = match words.next()? {
            "@revoked" => (Role::Revoked, words.next()?),
            "@cert-authority" => (Role::Authority, words.next()?),
            other if other.starts_with(['#', '@']) => return None,
            hosts => (Role::Plain, hosts),
        };
        Some(Line {
            number,
            role,
            hosts,
            encoded_key: words.nth(1)?,
        })
    })
}

fn is_listed(name: &str, hosts: &str) -> bool {
    let Some((salt, hash)) = hosts
        .strip_prefix("|1|")
        .and_then(|rest| rest.split_once('|'))
    else {
        return matches_patterns(name, hosts.split(','));
    };
    let expected = BASE64_STANDARD
        .decode(salt)
        .ok()
        .and_then(|salt| hashed(name, &salt));
    expected.is_some_and(|expected| BASE64_STANDARD.encode(expected) == hash)
}

fn hashed(name: &str, salt: &[u8]) -> Option<Vec<u8>> {
    Some(
        Hmac::<Sha1>::new_from_slice(salt)
            .ok()?
            .chain_update(name)
            .finalize()
            .into_bytes()
            .to_vec(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roles(text: &str, name: &str) -> Vec<Role> {
        entries(text, Path::new("known_hosts"), name)
            .map(|entry| entry.role)
            .collect()
    }

    #[test]
    fn names_match_as_in_openssh() {
        let text = "not a line\n# web1 t AAAA\n*.corp,!db.corp t AAAA\n[Web1]:2222 t AAAA\n@revoked [*]:22?? t AAAA\n";
        assert_eq!(roles(text, "app.corp"), [Role::Plain]);
        assert_eq!(roles(text, "db.corp"), []);
        assert_eq!(roles(text, "web1"), []);
        assert_eq!(roles(text, "[web1]:2222"), [Role::Plain, Role::Revoked]);
    }

    #[test]
    fn a_recorded_key_is_found_again_for_its_host_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "an unfinished line").unwrap();
        let host = KnownHost {
            name: "web1".to_owned(),
            entries: Vec::new(),
            portless: Vec::new(),
            files: Vec::new(),
        };
        for is_hashed in [false, true] {
            host.record(file.path(), b"\0\0\0\x07ssh-rsa", is_hashed)
                .unwrap();
        }
        let text = std::fs::read_to_string(&file).unwrap();
        assert_eq!(roles(&text, "web1"), [Role::Plain, Role::Plain]);
        assert_eq!(roles(&text, "web2"), []);
    }

    #[test]
    fn a_line_that_cannot_name_the_host_never_vouches_for_it() {
        let pieces = [
            "|1|", "|", "@revoked", " ", " ", ",", "!", "[", "]", "?", "web", "AAAA", "é", "\n",
            "#", "=",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..14))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            assert_eq!(roles(&text, "a-name-longer-than-any-line"), [], "{text:?}");
        }
    }
}
