//! The `jsonfile` fact cache, in ansible-core's format, so that either engine reads what the other
//! wrote.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::config::{Change, Config, Setting, Source, resolve_path};
use crate::error::{Error, Result};
use crate::value::json::{self, Format};
use crate::value::{Dict, Origin, Value};
use crate::yaml::scalar::{self, ScalarType};
use crate::{dict, event};

/// The version of the format, with which each file's name starts.
const SCHEMA: &str = "s1_";
const PAYLOAD: &str = "__payload__";
const TYPE: &str = "__ansible_type";

pub struct JsonCache {
    folder: PathBuf,
    prefix: String,
    lifetime: Option<Duration>,
    /// Without the marks, a file holds just the facts, and its name has no [`SCHEMA`].
    keeps_marks: bool,
    hashes_odd_names: bool,
    indents: bool,
}

impl JsonCache {
    /// `None` if facts are kept in memory alone.
    pub fn open(config: &Config) -> Result<Option<JsonCache>> {
        let Some(folder) = config.get(Setting::CachePluginConnection).as_str() else {
            event::warn(
                "The jsonfile fact cache needs `fact_caching_connection`; facts are kept in memory.",
            );
            return Ok(None);
        };
        let from_file = *config.source(Setting::CachePluginConnection) == Source::File;
        let folder = resolve_path(
            folder,
            config
                .file()
                .and_then(|file| file.parent())
                .filter(|_| from_file),
        );
        fs::create_dir_all(&folder).map_err(|error| Error::io(&folder, &error))?;
        let has_prefix = *config.source(Setting::CachePluginPrefix) != Source::Default;
        let prefix = if has_prefix {
            config.text(Setting::CachePluginPrefix)
        } else {
            ""
        };
        let lifetime = u64::try_from(config.integer(Setting::CachePluginTimeout))
            .ok()
            .filter(|seconds| *seconds > 0);
        Ok(Some(JsonCache {
            folder,
            prefix: prefix.into(),
            lifetime: lifetime.map(Duration::from_secs),
            keeps_marks: config.has(Change::CacheKeepsMarks)
                && config.flag(Setting::CachePersistMetadata),
            indents: !config.has(Change::CacheKeepsMarks),
            hashes_odd_names: config.has(Change::CacheHashesOddNames),
        }))
    }

    fn file(&self, host: &str) -> PathBuf {
        let key = format!("{}{host}", if self.keeps_marks { SCHEMA } else { "" });
        let is_odd = key.contains(['/', '<', '>', '|']) || key.contains("..");
        let name = if is_odd && self.hashes_odd_names {
            let hash = hex::encode(Sha256::digest(&key));
            hash.chars().take(key.chars().count().max(12)).collect()
        } else {
            key.replace('/', "_")
        };
        self.folder.join(format!("{}{name}", self.prefix))
    }

    /// Nothing for a host whose file is missing or too old.
    pub fn read(&self, host: &str) -> Result<Dict> {
        let file = self.file(host);
        let age = file
            .metadata()
            .and_then(|metadata| metadata.modified())
            .map(|time| time.elapsed().unwrap_or_default());
        if !age.is_ok_and(|age| self.lifetime.is_none_or(|lifetime| age <= lifetime)) {
            return Ok(Dict::new());
        }
        let text = fs::read_to_string(&file).map_err(|error| Error::io(&file, &error))?;
        let unwrap = |outer: Value| {
            if !self.keeps_marks {
                return Some(outer);
            }
            let payload = json::parse(outer.get(PAYLOAD)?.as_str()?).ok()?;
            Some(decode(&payload, &Origin::of_file(&file)))
        };
        match json::parse(&text).ok().and_then(unwrap) {
            Some(Value::Dict(facts)) => Ok(facts),
            _ => Err(Error::general(format!(
                "The fact cache file {} is corrupt.",
                file.display()
            ))
            .with_help("Delete it, or run with --flush-cache.")),
        }
    }

    pub fn write(&self, host: &str, facts: &Dict) {
        let facts = Value::from(facts.clone());
        let text = if self.keeps_marks {
            let payload = json::to_string(&encode(&facts), &Format::default());
            json::to_string(&dict! { PAYLOAD => payload }.into(), &Format::default())
        } else if !self.indents {
            json::to_string(&facts, &Format::default())
        } else {
            let format = Format {
                ensure_ascii: true,
                ..Format::readable(Some(4))
            };
            json::to_string(&facts, &format)
        };
        let written = tempfile::NamedTempFile::new_in(&self.folder).and_then(|mut file| {
            file.write_all(text.as_bytes())?;
            file.as_file()
                .set_permissions(fs::Permissions::from_mode(0o644))?;
            Ok(file.persist(self.file(host))?)
        });
        if let Err(error) = written {
            event::file_not_written(
                "Could not write to the fact cache",
                &self.file(host),
                &error,
            );
        }
    }

    pub fn delete(&self, host: &str) {
        let _absent_is_fine = fs::remove_file(self.file(host));
    }
}

/// Dates are objects that name their type.
fn encode(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(encode).collect(),
        Value::Dict(dict) => Value::Dict(dict.iter().map(|(key, value)| (key, encode(value))).collect()),
        Value::Date(date) => dict! { "iso8601" => date.to_string(), TYPE => "AnsibleSerializableDate" }.into(),
        Value::DateTime(time) => {
            dict! { "iso8601" => time.iso_format('T'), "fold" => 0, TYPE => "AnsibleSerializableDateTime" }.into()
        }
        Value::Time(_) => {
            dict! { "iso8601" => value.to_string(), "fold" => 0, TYPE => "AnsibleSerializableTime" }.into()
        }
        other => other.clone(),
    }
}

/// ansible-core also wraps each value that has tags, of which only trust matters here.
fn decode(value: &Value, file: &Origin) -> Value {
    match (value, value.get(TYPE).and_then(Value::as_str)) {
        (Value::List(items), _) => items.iter().map(|item| decode(item, file)).collect(),
        (Value::Dict(dict), None) => Value::Dict(
            dict.iter()
                .map(|(key, value)| (key, decode(value, file)))
                .collect(),
        ),
        (Value::Dict(wrapper), Some(kind)) => {
            if let Some(text) = wrapper.get("iso8601").and_then(Value::as_str) {
                return scalar::construct(text, ScalarType::Timestamp)
                    .or_else(|| text.parse().ok().map(Value::Time))
                    .unwrap_or_else(|| text.into());
            }
            let tags = wrapper.get("tags").map(Value::as_items).unwrap_or_default();
            let is_trusted = tags
                .iter()
                .any(|tag| tag.get(TYPE).and_then(Value::as_str) == Some("TrustedAsTemplate"));
            match decode(wrapper.get("value").unwrap_or(&Value::None), file) {
                Value::Str(text) if kind == "EncryptedString" => Value::Vaulted(text),
                Value::Str(text) if is_trusted => text.with_origin(file.clone()).into(),
                inner => inner,
            }
        }
        (other, _) => other.clone(),
    }
}
