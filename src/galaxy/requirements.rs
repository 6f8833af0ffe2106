//! What the user asks for, in `requirements.yml` or on the command line.

use std::fmt;
use std::path::Path;

use super::versions::{Range, UNKNOWN};
use crate::config::resolve_path;
use crate::error::{Error, ErrorKind, Result};
use crate::loader::Loader;
use crate::value::Value;

#[derive(Default)]
pub struct Requirements {
    pub roles: Vec<RoleRequirement>,
    pub collections: Vec<Wanted>,
    /// Whether the file is the bare list of roles of old.
    pub is_list: bool,
    /// Whether some collection is to be checked against signatures.
    pub has_signatures: bool,
}

#[derive(Clone)]
pub struct RoleRequirement {
    pub name: String,
    pub src: String,
    pub scm: Option<String>,
    /// As it was written, which is how it is recorded.
    pub version: Value,
}

/// One entry for collections.
#[derive(Clone)]
pub enum Wanted {
    /// `source` is a server's name or URL.
    Galaxy {
        name: String,
        range: Range,
        source: Option<String>,
    },
    Git {
        url: String,
        version: Option<String>,
        subfolder: String,
    },
    Url(String),
    /// An archive, a collection's folder, or a folder of those.
    Path(String),
}

impl Requirements {
    pub fn read(path: &Path, loader: &Loader) -> Result<Requirements> {
        if !path.exists() {
            return Err(Error::general(format!(
                "The requirements file '{}' does not exist.",
                path.display()
            )));
        }
        let data = loader
            .load(path)
            .map_err(|error| error.with_kind(ErrorKind::General))?;
        let refuse = |message: String| Err(Error::general(message).at(data.origin()));
        let (roles, collections) = match &data {
            Value::None => {
                return refuse(format!(
                    "No requirements found in file '{}'",
                    path.display()
                ));
            }
            Value::List(roles) => (&roles[..], &[][..]),
            Value::Dict(keys) => {
                if let Some(key) = keys
                    .keys()
                    .find(|key| !matches!(key.as_str(), Some("roles" | "collections")))
                {
                    let expected = "Expecting only 'roles' and/or 'collections' as base keys in the requirements file.";
                    return refuse(format!("{expected} Found: {key}"));
                }
                (
                    entries("roles", data.get("roles"))?,
                    entries("collections", data.get("collections"))?,
                )
            }
            other => {
                let kind = other.type_name();
                return refuse(format!(
                    "Expecting requirements yaml to be a list or dictionary but got {kind}"
                ));
            }
        };
        let mut requirements = Requirements {
            roles: Vec::new(),
            collections: collections.iter().map(Wanted::of).collect::<Result<_>>()?,
            is_list: data.as_list().is_some(),
            has_signatures: collections
                .iter()
                .any(|entry| entry.get("signatures").is_some()),
        };
        for entry in roles {
            let included = entry
                .get("include")
                .map(|file| loader.load(Path::new(&file.to_string())))
                .transpose()?;
            for entry in included
                .as_ref()
                .map_or(Ok(std::slice::from_ref(entry)), |list| {
                    entries("the included roles", Some(list))
                })?
            {
                requirements.roles.push(RoleRequirement::of(entry)?);
            }
        }
        Ok(requirements)
    }
}

pub(super) fn entries<'v>(what: &str, list: Option<&'v Value>) -> Result<&'v [Value]> {
    match list {
        Some(Value::List(items)) => Ok(items),
        Some(other) if other.is_truthy() => Err(Error::general(format!(
            "Expected {what} to be a list. Found: {other}"
        ))
        .at(other.origin())),
        _ => Ok(&[]),
    }
}

fn text(entry: &Value, key: &str) -> Option<String> {
    entry
        .get(key)
        .filter(|value| !value.is_none())
        .map(Value::to_string)
}

impl RoleRequirement {
    /// `SOURCE[,VERSION[,NAME]]`
    pub fn parse(line: &str) -> Result<RoleRequirement> {
        match line.trim().split(',').collect::<Vec<_>>()[..] {
            [src] => Ok(RoleRequirement::new(src, None, Value::None)),
            [src, version] => Ok(RoleRequirement::new(src, None, version.into())),
            [src, version, name] => {
                Ok(RoleRequirement::new(src, Some(name.into()), version.into()))
            }
            _ => Err(Error::general(format!(
                "Invalid role line ({line}). Proper format is 'role_name[,version[,name]]'"
            ))),
        }
    }

    pub(super) fn of(entry: &Value) -> Result<RoleRequirement> {
        if let Some(line) = entry.as_str() {
            return RoleRequirement::parse(line).map_err(|error| error.at(entry.origin()));
        }
        let name = text(entry, "role").or_else(|| text(entry, "name"));
        let src = text(entry, "src").or(name.clone());
        let src = src.ok_or_else(|| {
            Error::general("Must specify name or src for role").at(entry.origin())
        })?;
        let is_on_github =
            src.contains("github.com") && src.contains("http") && !src.ends_with(".tar.gz");
        let role = RoleRequirement::new(
            &src,
            name,
            entry.get("version").cloned().unwrap_or("".into()),
        );
        let scm = role
            .scm
            .clone()
            .or(is_on_github.then(|| "git".into()))
            .or_else(|| text(entry, "scm"));
        Ok(RoleRequirement { scm, ..role })
    }

    fn new(source: &str, name: Option<String>, version: Value) -> RoleRequirement {
        let prefix = source
            .split_once('+')
            .filter(|(scm, _)| scm.chars().all(|c| c.is_ascii_alphabetic()));
        let (scm, src) = prefix.map_or((None, source), |(scm, src)| (Some(scm.into()), src));
        let name = name.unwrap_or_else(|| match src.rsplit('/').next() {
            Some(last) if src.contains("://") || src.contains('@') => last
                .trim_end_matches(".git")
                .trim_end_matches(".tar.gz")
                .into(),
            _ => src.into(),
        });
        RoleRequirement {
            name,
            src: src.into(),
            scm,
            version,
        }
    }

    pub(super) fn version(&self) -> Option<String> {
        self.version.is_truthy().then(|| self.version.to_string())
    }
}

impl fmt::Display for RoleRequirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}{}",
            self.name,
            self.version()
                .map(|version| format!(" ({version})"))
                .unwrap_or_default()
        )
    }
}

/// Whether it is `namespace.collection`, and so fit to be part of a path.
pub fn is_collection_name(name: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| !c.is_ascii_digit())
            && word.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    name.split_once('.')
        .is_some_and(|(namespace, name)| is_word(namespace) && is_word(name))
}

impl Wanted {
    /// `NAME`, `NAME:RANGE`, `NAME>=VERSION`, or where to find it.
    pub fn parse(text: &str) -> Result<Wanted> {
        let (name, range) =
            text.split_at(text.find([':', '<', '>', '=', '!']).unwrap_or(text.len()));
        match range.trim_start_matches(':') {
            range if is_collection_name(name.trim()) && !range.is_empty() => {
                Wanted::new(name.trim(), range, None, None)
            }
            _ => Wanted::new(text.trim_end_matches(':'), UNKNOWN, None, None),
        }
    }

    fn of(entry: &Value) -> Result<Wanted> {
        let (kind, source) = (text(entry, "type"), text(entry, "source"));
        let name = entry
            .as_str()
            .map(String::from)
            .or_else(|| text(entry, "name"))
            .or(source.clone());
        let name = name.ok_or_else(|| {
            Error::general("Collections requirement entry should contain the key 'name'.")
        });
        let version = text(entry, "version").unwrap_or(UNKNOWN.into());
        name.and_then(|name| Wanted::new(&name, &version, kind.as_deref(), source))
            .map_err(|it| it.at(entry.origin()))
    }

    pub(super) fn new(
        name: &str,
        version: &str,
        kind: Option<&str>,
        source: Option<String>,
    ) -> Result<Wanted> {
        let kind = kind.unwrap_or_else(|| match name {
            _ if is_collection_name(name) => "galaxy",
            _ if name.starts_with("git+") || name.starts_with("git@") => "git",
            _ if name.starts_with("http://") || name.starts_with("https://") => "url",
            _ if resolve_path(name, None).exists() => "file",
            _ => "galaxy",
        });
        let location = source.as_deref().unwrap_or(name);
        match kind {
            "galaxy" if is_collection_name(name) => {
                Ok(Wanted::Galaxy { name: name.into(), range: Range::parse(version)?, source })
            }
            "galaxy" => {
                Err(Error::general(format!("Could not find {name}: it is no file or folder, no URL, and no FQCN."))
                    .with_help("A collection's name is <namespace>.<collection>, of letters, digits and underscores."))
            }
            "git" => {
                let (url, version) = location.split_once(',').unwrap_or((location, version));
                let (url, subfolder) =
                    url.trim_start_matches("git+").split_once('#').unwrap_or((url.trim_start_matches("git+"), ""));
                let version = Some(version.to_owned()).filter(|it| !it.is_empty() && it != UNKNOWN);
                Ok(Wanted::Git { url: url.into(), version, subfolder: subfolder.trim_matches('/').into() })
            }
            "url" => Ok(Wanted::Url(location.into())),
            "file" | "dir" | "subdirs" => Ok(Wanted::Path(location.into())),
            _ => Err(Error::general("The key 'type' must be one of file, galaxy, git, dir, subdirs, or url.")),
        }
    }
}
