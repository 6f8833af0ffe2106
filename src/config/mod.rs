//! Settings, from `ansible.cfg`, the environment and the command line.

mod earlier;
mod galaxy;
mod installation;
mod matched;
mod paths;
mod setting;
mod table;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};
use tine_utils::configparser::Ini;
use tine_utils::paths::absolute;

use crate::error::{Error, Result};
use crate::value::{Dict, Origin, Str, Value};
use crate::{event, secrets};

pub use galaxy::ServerOption;
pub use installation::Installation;
pub use matched::Matched;
pub use paths::{cache_folder, resolve_path};
pub use setting::{Definition, Kind};
pub use table::Setting;
pub use tine_utils::release::{Change, Release, Subject};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Default,
    File,
    Environment(String),
    CommandLine,
}

/// What a command does about passwords and the contents of vaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Secrecy {
    /// The user has asked to see them.
    Shown,
    #[default]
    AsInRelease,
    /// For tine's own reports, which are passed around. They mask more than any release does.
    Strict,
}

/// The value of every setting, already of its type.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Config {
    file: Option<PathBuf>,
    ini: Ini,
    values: Vec<(Value, Source)>,
    matched: Matched,
    pub secrecy: Secrecy,
    /// Found while loading, before there is a display to show them.
    pub warnings: Vec<String>,
    /// The options that are no setting, by Ansible's names for them, for plugins.
    pub command_line: Dict,
}

impl Config {
    /// Reads the first configuration file that exists, and the environment.
    pub fn load() -> Result<Config> {
        let mut warnings = Vec::new();
        let file = find_file(&mut warnings);
        let mut config = Config::from_file(file)?;
        config.warnings.extend(warnings);
        Ok(config)
    }

    /// For when the configuration cannot be read, and that has to be reported.
    pub fn defaults() -> Config {
        let default = |setting: &Setting| {
            let definition = setting.definition();
            (
                definition
                    .coerce(&definition.written_default("~/.ansible"), None)
                    .unwrap_or_default(),
                Source::Default,
            )
        };
        Config {
            values: Setting::ALL.iter().map(default).collect(),
            ..Config::default()
        }
    }

    pub fn from_file(file: Option<PathBuf>) -> Result<Config> {
        let ini = file
            .as_deref()
            .map(read_ini)
            .transpose()?
            .unwrap_or_default();
        let mut config = Config {
            file,
            ini,
            ..Config::default()
        };

        // The other settings' names and defaults depend on it.
        let (wanted, source) = config.resolve(Setting::AnsibleRelease.definition())?;
        config.matched = Matched::choose(&wanted, config.origin(&source), &mut config.warnings)?;

        for setting in Setting::ALL {
            let value = config.resolve(&setting.definition_in(config.release()))?;
            config.values.push(value);
        }
        Ok(config)
    }

    /// The value of a setting or of a plugin's option, and where it was found.
    pub fn resolve(&self, definition: &Definition) -> Result<(Value, Source)> {
        let invalid = |source: &Source, error: Error| {
            error.context(format_args!(
                "Config '{}' from '{}' has an invalid value",
                definition.name,
                self.origin(source)
            ))
        };
        let in_environment = |name: &'static str| Some((name, env::var(name).ok()?));
        let in_file = |name: &str| {
            name.rsplit_once('.')
                .and_then(|(section, key)| self.ini.get(section, key))
        };
        if let Some((name, text)) = definition
            .env
            .split_whitespace()
            .rev()
            .find_map(in_environment)
        {
            let source = Source::Environment(name.into());
            let origin = Origin::new(format!("<environment variable {name}>"));
            match definition.coerce(&Str::trusted(&*text, origin).into(), None) {
                Ok(value) => return Ok((value, source)),
                // An empty variable, for a number, stands for the default.
                Err(_) if text.is_empty() => {}
                Err(error) => return Err(invalid(&source, error)),
            }
        } else if let Some(text) = definition.ini.split_whitespace().rev().find_map(in_file) {
            let text = if definition.keeps_quotes() {
                text.clone()
            } else {
                text.derive(unquote(text))
            };
            let value = definition.coerce(&text.into(), self.file().and_then(Path::parent));
            return Ok((
                value.map_err(|error| invalid(&Source::File, error))?,
                Source::File,
            ));
        }

        let home = self
            .values
            .first()
            .and_then(|(home, _)| home.as_str())
            .unwrap_or_default();
        Ok((
            definition.coerce(&definition.written_default(home), None)?,
            Source::Default,
        ))
    }

    pub fn matched(&self) -> &Matched {
        &self.matched
    }

    pub fn release(&self) -> Release {
        self.matched.release
    }

    /// Whether the release that is being matched has this change.
    pub fn has(&self, change: Change) -> bool {
        self.release().has(change) || change.is_backported_to(&self.matched.version)
    }

    /// Warns of what the matched release lacks in one use of `name`. `options` are those given.
    pub fn vet(&self, subject: Subject, name: &str, options: &Dict, place: Option<&Origin>) {
        let is_given = |option: &str, value: Option<&str>| {
            let mut given = options.get(option).into_iter().flat_map(Value::as_items);
            value.map_or(options.contains(option), |value| {
                given.any(|it| it.to_text() == value)
            })
        };
        for warning in self.release().objections(subject, name, is_given) {
            event::warn_at(warning, place);
        }
    }

    /// Whether passwords, and whatever comes from a vault, are secrets without being asked for.
    pub fn finds_secrets(&self) -> bool {
        match self.secrecy {
            Secrecy::Shown => false,
            Secrecy::AsInRelease => self.has(Change::SecretsAreMasked),
            Secrecy::Strict => true,
        }
    }

    /// Whether a failure in Python comes with its traceback.
    pub fn shows_tracebacks(&self) -> bool {
        let mut occasions = self.words(Setting::DisplayTraceback);
        self.has(Change::TaggedData) && occasions.any(|it| matches!(it, "error" | "always"))
    }

    /// Keeps a password out of the output, if the release does.
    pub fn treat_as_secret(&self, text: &str) {
        if self.finds_secrets() {
            secrets::register(text);
        }
    }

    /// Keeps something out of tine's own reports that no release would mask.
    pub fn hide_from_reports(&self, text: &str) {
        if self.secrecy == Secrecy::Strict {
            secrets::register(text);
        }
    }

    /// A source in Ansible's words.
    pub fn origin(&self, source: &Source) -> String {
        match source {
            Source::Default => "default".into(),
            Source::File => self
                .file()
                .map(|file| file.display().to_string())
                .unwrap_or_default(),
            Source::Environment(name) => format!("env: {name}"),
            Source::CommandLine => "cli".into(),
        }
    }

    /// For the terminal, and for the log.
    pub fn verbosities(&self) -> (u8, u8) {
        let level = |setting| self.integer(setting).clamp(0, u8::MAX.into()) as u8;
        (
            level(Setting::Verbosity),
            self.path(Setting::LogPath)
                .map_or(0, |_| level(Setting::LogVerbosity)),
        )
    }

    pub fn ini(&self) -> &Ini {
        &self.ini
    }

    /// Applies an option of the command line, which beats every other source.
    pub fn set(&mut self, setting: Setting, value: impl Into<Value>) -> Result<()> {
        let value = value.into().trusted(&Origin::new("<command line>"));
        self.values[setting as usize] = (
            setting.definition().coerce(&value, None)?,
            Source::CommandLine,
        );
        Ok(())
    }

    /// Like [`Config::set`], for a password, which is never a template.
    pub fn set_secret(&mut self, setting: Setting, secret: &str) {
        self.values[setting as usize] = (secret.into(), Source::CommandLine);
    }

    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub fn get(&self, setting: Setting) -> &Value {
        &self.values[setting as usize].0
    }

    pub fn source(&self, setting: Setting) -> &Source {
        &self.values[setting as usize].1
    }

    pub fn flag(&self, setting: Setting) -> bool {
        self.get(setting).is_truthy()
    }

    pub fn integer(&self, setting: Setting) -> i64 {
        self.get(setting).as_int().unwrap_or_default()
    }

    /// Empty if the setting has no value.
    pub fn text(&self, setting: Setting) -> &str {
        self.get(setting).as_str().unwrap_or_default()
    }

    pub fn path(&self, setting: Setting) -> Option<&Path> {
        self.get(setting).as_str().map(Path::new)
    }

    pub fn words(&self, setting: Setting) -> impl Iterator<Item = &str> {
        self.get(setting)
            .as_items()
            .iter()
            .filter_map(Value::as_str)
            .filter(|word| !word.is_empty())
    }

    pub fn paths(&self, setting: Setting) -> impl Iterator<Item = &Path> {
        self.words(setting).map(Path::new)
    }
}

impl Setting {
    /// Finds a setting by its name in Ansible, such as `DEFAULT_FORKS`.
    pub fn named(name: &str) -> Option<Setting> {
        Setting::ALL
            .iter()
            .copied()
            .find(|setting| setting.definition().name == name)
    }
}

/// Takes off one pair of matching quotes.
pub fn unquote(text: &str) -> &str {
    let inside = |quote| {
        text.strip_prefix(quote)?
            .strip_suffix(quote)
            .filter(|inside| !inside.ends_with('\\'))
    };
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

fn read_ini(file: &Path) -> Result<Ini> {
    if !file
        .extension()
        .is_some_and(|extension| extension == "cfg" || extension == "ini")
    {
        return Err(Error::options(format!(
            "Unsupported configuration file extension: {} must end in .cfg or .ini.",
            file.display()
        )));
    }
    let bytes = fs::read(file).map_err(|error| Error::io(file, &error))?;
    let ini = Ini::parse(&String::from_utf8_lossy(&bytes), &Origin::of_file(file));
    ini.map_err(|fault| Error::options(fault.message).at(&fault.origin))
        .map_err(|error| error.context("Error reading config file"))
}

fn find_file(warnings: &mut Vec<String>) -> Option<PathBuf> {
    let readable = |file: &PathBuf| fs::File::open(file).is_ok();
    let named = env::var("ANSIBLE_CONFIG")
        .ok()
        .map(|path| resolve_path(&path, None));
    let named = named.map(|path| {
        if path.is_dir() {
            path.join("ansible.cfg")
        } else {
            path
        }
    });
    if let Some(file) = named.filter(readable) {
        return Some(file);
    }

    let here = absolute(Path::new(""));
    let local = Some(here.join("ansible.cfg")).filter(readable);
    // Anyone could have put a file into such a folder.
    if local.is_some()
        && fs::metadata(&here).is_ok_and(|folder| folder.permissions().mode() & 0o002 != 0)
    {
        warnings.push(format!(
            "Ansible is being run in a world writable directory ({}), ignoring it as an ansible.cfg source.",
            here.display()
        ));
    } else if local.is_some() {
        return local;
    }

    ["~/.ansible.cfg", "/etc/ansible/ansible.cfg"]
        .into_iter()
        .map(|path| resolve_path(path, None))
        .find(readable)
}
