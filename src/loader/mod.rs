//! Reads the user's files, and finds them.

mod search;

pub use search::collect_vars_files;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use crate::config::{Config, Setting, absolute};
use crate::error::{Error, ErrorKind, Result};
use crate::value::{Origin, Value};
use crate::vault::{self, Secrets};
use crate::yaml::{self, DuplicateKeys};

pub struct Loader {
    config: Arc<Config>,
    secrets: Secrets,
    /// The folder of the playbook that is running.
    basedir: RwLock<PathBuf>,
    parsed: Mutex<HashMap<PathBuf, Value>>,
}

impl Loader {
    pub fn new(config: Arc<Config>, secrets: Secrets) -> Loader {
        Loader { config, secrets, basedir: RwLock::new(absolute(Path::new(""))), parsed: Mutex::default() }
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.config
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub fn basedir(&self) -> PathBuf {
        self.basedir.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_basedir(&self, folder: &Path) {
        *self.basedir.write().unwrap_or_else(PoisonError::into_inner) = absolute(folder);
    }

    /// A file's bytes, decrypted if it is a vault.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let bytes =
            fs::read(path).map_err(|error| Error::io(path, &error).context("Unable to retrieve file contents"))?;
        if !vault::is_encrypted(&bytes) {
            return Ok(bytes);
        }
        self.secrets.decrypt(&bytes).map_err(|error| error.at(&Origin::of_file(path)))
    }

    pub fn read_text(&self, path: &Path) -> Result<String> {
        String::from_utf8(self.read(path)?).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.split(|byte| *byte == b'\n').count() as u32;
            Error::new(ErrorKind::Parser, format!("{} is not UTF-8 text.", path.display()))
                .at(&Origin::of_file(path).at(line, 0))
                .with_help("Save the file with the encoding UTF-8.")
        })
    }

    /// The data of a YAML or JSON file, with its strings trusted. Each file is parsed once.
    pub fn load(&self, path: &Path) -> Result<Value> {
        let parsed = || self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = parsed().get(path) {
            return Ok(value.clone());
        }
        let value = self.load_afresh(path)?;
        parsed().insert(path.into(), value.clone());
        Ok(value)
    }

    /// Like [`Loader::load`], for a file that an earlier task may have written.
    pub fn load_afresh(&self, path: &Path) -> Result<Value> {
        self.parse(&self.read_text(path)?, &Origin::of_file(path))
    }

    /// The data of YAML or JSON text that the user wrote.
    pub fn parse(&self, text: &str, origin: &Origin) -> Result<Value> {
        let duplicate_keys = match self.config.text(Setting::DuplicateYamlDictKey) {
            "error" => DuplicateKeys::Error,
            "ignore" => DuplicateKeys::Ignore,
            _ => DuplicateKeys::Warn,
        };
        yaml::load_json_or_yaml(text, origin, yaml::Options { trusted: true, duplicate_keys })
    }
}
