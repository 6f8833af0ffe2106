//! Answers to a server that asks who is calling.

use std::os::unix::fs::MetadataExt;
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use nix::unistd::getuid;

use super::url::{Url, unquote};
use crate::os::clock;
use crate::os::digest::Algorithm;
use crate::paths;
use crate::report::Result;

pub struct Login {
    pub user: String,
    pub password: String,
}

impl Login {
    pub fn in_url(url: &Url) -> Option<Self> {
        let (user, password) = url
            .credentials
            .map(|text| text.split_once(':').unwrap_or((text, "")))?;
        (!user.is_empty()).then(|| Self {
            user: unquote(user),
            password: unquote(password),
        })
    }

    /// Like Python, it refuses a password from a `~/.netrc` that is not private, unless `NETRC`
    /// names the file.
    pub fn in_netrc(host: &str) -> Result<Option<Self>> {
        let named = env::var("NETRC").ok();
        let path = named
            .clone()
            .unwrap_or_else(|| paths::expand_user("~/.netrc"));
        let login =
            paths::read(&path).and_then(|text| Self::entry_for(&host.to_lowercase(), &text));

        let is_private =
            |found: fs::Metadata| found.uid() == getuid().as_raw() && found.mode() & 0o077 == 0;
        let has_secret = login
            .as_ref()
            .is_some_and(|login| login.user != "anonymous");
        if has_secret && named.is_none() && !fs::metadata(&path).is_ok_and(is_private) {
            bail!(
                "~/.netrc access too permissive: access permissions must restrict access to only the owner"
            );
        }
        Ok(login)
    }

    fn entry_for(host: &str, text: &str) -> Option<Self> {
        let lines = text
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'));
        let words: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
        let start = words
            .windows(2)
            .position(|pair| pair == ["machine", host])
            .map(|index| index + 2);
        let start = start.or_else(|| {
            words
                .iter()
                .position(|word| *word == "default")
                .map(|index| index + 1)
        })?;
        let entry = words[start..]
            .chunks_exact(2)
            .take_while(|pair| !["machine", "default", "macdef"].contains(&pair[0]));
        let field = |name: &str| {
            entry
                .clone()
                .find(|pair| pair[0] == name)
                .map(|pair| pair[1].trim_matches('"').to_owned())
        };
        let given = |name| field(name).filter(|word| !word.is_empty());
        Some(Self {
            user: given("login")?,
            password: given("password")?,
        })
    }

    pub fn basic(&self) -> String {
        format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("{}:{}", self.user, self.password))
        )
    }

    /// The `Authorization` that meets a `WWW-Authenticate`, if its scheme is known.
    pub fn answer(&self, challenge: &str, method: &str, url: &Url) -> Option<String> {
        match challenge.to_lowercase() {
            schemes if schemes.starts_with("digest ") => {
                self.digest(challenge, method, &[url.path, url.rest].concat())
            }
            schemes => schemes.split(',').any(asks_for_basic).then(|| self.basic()),
        }
    }

    fn digest(&self, challenge: &str, method: &str, target: &str) -> Option<String> {
        let (realm, nonce) = (
            parameter(challenge, "realm")?,
            parameter(challenge, "nonce")?,
        );
        let name = parameter(challenge, "algorithm").unwrap_or("MD5");
        let algorithm = if name == "SHA" {
            Algorithm::Sha1
        } else {
            Algorithm::named(&name.to_lowercase().replace('-', "")).ok()?
        };
        let hash = |parts: &[&str]| algorithm.of(parts.join(":").as_bytes()).unwrap_or_default();
        let (secret, request) = (
            hash(&[&self.user, realm, &self.password]),
            hash(&[method, target]),
        );
        let mut header = format!(
            r#"Digest username="{}", realm="{realm}", nonce="{nonce}", uri="{target}", algorithm="{name}""#,
            self.user
        );
        header
            .extend(parameter(challenge, "opaque").map(|opaque| format!(r#", opaque="{opaque}""#)));
        if parameter(challenge, "qop").is_none() {
            return Some(format!(
                r#"{header}, response="{}""#,
                hash(&[&secret, nonce, &request])
            ));
        }
        let own_nonce = &hash(&[nonce, &clock::now().to_string()])[..16];
        let response = hash(&[&secret, nonce, "00000001", own_nonce, "auth", &request]);
        Some(format!(
            r#"{header}, response="{response}", qop=auth, nc=00000001, cnonce="{own_nonce}""#
        ))
    }
}

/// Python gives a password only to a challenge that names its realm first.
fn asks_for_basic(challenge: &str) -> bool {
    let mut words = challenge.split_whitespace();
    words.next() == Some("basic") && words.next().is_some_and(|word| word.starts_with("realm="))
}

/// The value of `name=value` or `name="value"` in a header.
pub fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let lower = header.to_ascii_lowercase();
    let (start, key) = lower
        .match_indices(&format!("{name}="))
        .find(|(start, _)| lower[..*start].ends_with([' ', ',', ';']))?;
    let value = &header[start + key.len()..];
    value.strip_prefix('"').map_or_else(
        || value.split([',', ';', ' ']).next(),
        |quoted| quoted.split('"').next(),
    )
}
