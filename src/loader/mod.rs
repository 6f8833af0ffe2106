//! Reads the user's files, and finds them.

mod action_groups;
mod collections;
mod names;
mod plugins;
mod rejected;
mod routing;
mod runtime;
mod search;
mod walk;

pub use collections::{collection_of, short_name, split_qualified};
pub use names::{Resolved, builtin_modules};
pub use plugins::PluginKind;
pub use routing::Router;
pub use search::{collect_vars_files, not_found};
pub use walk::{closes_loop, files_below};

use std::collections::{HashMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use serde::{Deserialize, Serialize};
use tine_utils::paths::absolute;
use tine_utils::surrogates;

use crate::config::{Config, Setting};
use crate::error::{Error, ErrorKind, Result};
use crate::value::{Origin, Str, Value};
use crate::vault::{self, Secrets};
use crate::yaml::{self, DuplicateKeys};
use crate::{event, rehearsal, secrets};

/// The folders that names are looked up in, beside those of the configuration. They grow as
/// playbooks are loaded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Places {
    /// The folder of the playbook that is running.
    pub basedir: PathBuf,
    /// The `collections` folders beside playbooks.
    pub collections: Vec<PathBuf>,
    /// The `library`, `module_utils` and `*_plugins` folders beside playbooks and in roles.
    pub plugins: Vec<PathBuf>,
}

pub struct Loader {
    config: Arc<Config>,
    secrets: Secrets,
    places: RwLock<Arc<Places>>,
    parsed: Mutex<HashMap<PathBuf, Value>>,
    /// What the last files that were read afresh have come to. Each host reads the same ones.
    recent: Mutex<VecDeque<(String, Origin, Value)>>,
    local_plugins: RwLock<foldhash::HashMap<PluginKind, Arc<plugins::LocalPlugins>>>,
    runtimes: Mutex<HashMap<PathBuf, Arc<runtime::Runtime>>>,
    rejected: OnceLock<Result<Vec<Str>>>,
}

impl Loader {
    pub fn new(config: Arc<Config>, secrets: Secrets) -> Loader {
        let places = Places {
            basedir: absolute(Path::new("")),
            ..Places::default()
        };
        Loader {
            config,
            secrets,
            places: RwLock::new(Arc::new(places)),
            parsed: Mutex::default(),
            recent: Mutex::default(),
            runtimes: Mutex::default(),
            rejected: OnceLock::new(),
            local_plugins: RwLock::default(),
        }
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.config
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// The very same `Arc` until something in it changes.
    pub fn places(&self) -> Arc<Places> {
        self.places
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub fn change_places(&self, change: impl FnOnce(&mut Places)) {
        // A role's plugins must not be found before the role is.
        if rehearsal::refuse_unknown().is_err() {
            return;
        }

        let mut places = self.places.write().unwrap_or_else(PoisonError::into_inner);
        let mut changed = Places::clone(&places);
        change(&mut changed);
        if changed.plugins != places.plugins {
            self.local_plugins
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .clear();
        }
        if changed != **places {
            *places = Arc::new(changed);
        }
    }

    pub fn basedir(&self) -> PathBuf {
        self.places().basedir.clone()
    }

    pub fn set_basedir(&self, folder: &Path) {
        self.change_places(|places| places.basedir = absolute(folder));
    }

    /// A file's bytes, decrypted if it is a vault, and the origin for whatever is made of them.
    pub fn read(&self, path: &Path) -> Result<(Vec<u8>, Origin)> {
        rehearsal::note_source(path)?;
        let bytes = fs::read(path).map_err(|error| match Error::io(path, &error) {
            missing if missing.kind() == ErrorKind::FileNotFound => Error::new(
                missing.kind(),
                format!("Unable to retrieve file contents.\n{}", not_found(path)),
            ),
            other => other.context("Unable to retrieve file contents"),
        })?;
        let origin = Origin::of_file(path);
        if !vault::is_encrypted(&bytes) {
            return Ok((bytes, origin));
        }
        let plain = self
            .secrets
            .decrypt(&bytes)
            .map_err(|error| error.at(&origin))?;
        self.config.hide_from_reports(&surrogates::decode(&plain));
        Ok((
            plain,
            Origin {
                is_secret: true,
                ..origin
            },
        ))
    }

    /// The plain text of a `!vault` value.
    pub fn decrypt(&self, ciphertext: &str) -> Result<String> {
        let bytes = self.secrets.decrypt(ciphertext.as_bytes())?;
        let text = surrogates::decode(&bytes);
        event::warn_of_private_characters(&text);
        self.config.treat_as_secret(&text);
        Ok(text)
    }

    pub fn read_text(&self, path: &Path) -> Result<(String, Origin)> {
        let (bytes, origin) = self.read(path)?;
        let text = String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.split(|byte| *byte == b'\n').count() as u32;
            Error::new(
                ErrorKind::Parser,
                format!("{} is not UTF-8 text.", path.display()),
            )
            .at_as_worded(&origin.at(line, 0))
            .with_help("Save the file with the encoding UTF-8.")
        })?;

        if surrogates::are_in(&text) {
            let before = text.lines().take_while(|line| !surrogates::are_in(line));
            let line = before.count() as u32 + 1;
            return Err(Error::private_character().at(&origin.at(line, 0)));
        }
        Ok((text, origin))
    }

    /// The data of a YAML or JSON file, with its strings trusted. Each file is parsed once.
    pub fn load(&self, path: &Path) -> Result<Value> {
        let parsed = || self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = parsed().get(path) {
            return Ok(value.clone());
        }
        let value = self.load_afresh(path)?;
        // An earlier task may yet write the file.
        if !rehearsal::is_on() {
            parsed().insert(path.into(), value.clone());
        }
        Ok(value)
    }

    pub fn loaded_files(&self) -> Vec<PathBuf> {
        self.parsed
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .keys()
            .cloned()
            .collect()
    }

    /// Like [`Loader::load`], for a file that an earlier task may have written.
    pub fn load_afresh(&self, path: &Path) -> Result<Value> {
        const MOST_RECENT: usize = 8;
        let (text, origin) = self.read_text(path)?;

        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((.., data)) = recent().iter().find(|it| it.1 == origin && it.0 == text) {
            return Ok(data.clone());
        }

        // Each who reads it is to get its warnings, and a rehearsal leaves out its secrets.
        let (data, warnings) = event::holding_warnings(|| self.parse(&text, &origin));
        if warnings.is_empty()
            && !rehearsal::is_on()
            && let Ok(data) = &data
        {
            let mut recent = recent();
            recent.push_front((text, origin, data.clone()));
            recent.truncate(MOST_RECENT);
        }
        warnings.into_iter().for_each(event::notify);
        data
    }

    /// The data of YAML or JSON text that the user wrote.
    pub fn parse(&self, text: &str, origin: &Origin) -> Result<Value> {
        let duplicate_keys = match self.config.text(Setting::DuplicateYamlDictKey) {
            "error" => DuplicateKeys::Error,
            "ignore" => DuplicateKeys::Ignore,
            _ => DuplicateKeys::Warn,
        };
        let options = yaml::Options {
            trusted: true,
            duplicate_keys,
        };

        let data = yaml::load_json_or_yaml(text, origin, options)?;
        if origin.is_secret && self.config.finds_secrets() {
            secrets::register_all(&data);
        }
        Ok(data)
    }
}
