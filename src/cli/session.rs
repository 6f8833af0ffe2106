//! What a command needs before it can look at hosts: passwords, the loader, extra variables and the
//! inventory.

use std::io::Read;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use nix::unistd::{AccessFlags, access};
use serde::{Deserialize, Serialize};
use tine_utils::paths::absolute;
use tine_utils::surrogates;

use super::options::InventoryOptions;
use super::{secret_files, version};
use crate::callback::Display;
use crate::config::{Config, Installation, Setting, resolve_path};
use crate::error::{Error, Result};
use crate::event::{self, Terminal};
use crate::inventory::{self, Inventory};
use crate::loader::Loader;
use crate::playbook::{TagFilter, key_value};
use crate::process::open_files;
use crate::template::Engine;
use crate::value::{Dict, Origin, Str, Value};
use crate::vars::{FactCache, HashBehaviour, VariableManager};
use crate::{dict, lookup, vault};

pub struct Session {
    pub loader: Arc<Loader>,
    pub inventory: Inventory,
    /// What each `-e` and `--var` gives, in order.
    pub extra_var_sources: Vec<Dict>,
    engine: Arc<Engine>,
    extra_vars: Dict,
    magic: Dict,
    flush_cache: bool,
}

/// What only some commands add to a session.
#[derive(Clone, Copy, Default)]
pub struct Extras<'a> {
    /// They rank as those of `-e` do. Each comes with the number of `-e` options that stand before
    /// it.
    pub variables: &'a [(usize, Dict)],
    /// The inventory remembers where each variable was defined.
    pub keeps_provenance: bool,
    /// They are not asked for, or read, again.
    pub passwords: Option<&'a Passwords>,
}

const PASSWORD_SETTINGS: [Setting; 3] = [Setting::SshPassword, Setting::SudoPass, Setting::SuPass];

/// All that the user has given to one run, on its way to another.
#[derive(Serialize, Deserialize)]
pub struct Passwords {
    vault: vault::Secrets,
    /// In the order of [`PASSWORD_SETTINGS`].
    of_hosts: [Option<String>; 3],
}

impl Passwords {
    pub fn of(loader: &Loader) -> Passwords {
        let text = |setting| loader.config().get(setting).as_str().map(String::from);
        Passwords {
            vault: loader.secrets().clone(),
            of_hosts: PASSWORD_SETTINGS.map(text),
        }
    }

    pub fn added_to(&self, config: &Config) -> Arc<Config> {
        set_passwords(config, self.of_hosts.each_ref().map(Option::as_ref))
    }
}

impl Session {
    /// The plugins and collections beside `playbooks` count for the inventory too.
    pub fn open(
        config: Arc<Config>,
        options: &InventoryOptions,
        playbooks: &[String],
        display: &Display,
    ) -> Result<Session> {
        Session::open_with(config, options, playbooks, Extras::default(), display)
    }

    pub fn open_with(
        config: Arc<Config>,
        options: &InventoryOptions,
        playbooks: &[String],
        extras: Extras,
        display: &Display,
    ) -> Result<Session> {
        let ask = |prompt: &str| read_password(display, prompt);
        let secrets = match extras.passwords {
            Some(passwords) => passwords.vault.clone(),
            None => options.vault.sources(&config).read(&config, &ask)?,
        };
        for secret in secrets.all() {
            config.treat_as_secret(&surrogates::decode(&secret.password));
        }
        secret_files::register(&config)?;
        let loader = Arc::new(Loader::new(config.clone(), secrets));

        let beside = playbooks.iter().filter_map(|path| Path::new(path).parent());
        for folder in beside
            .chain(
                config
                    .path(Setting::PlaybookDir)
                    .filter(|_| playbooks.is_empty()),
            )
            .map(absolute)
        {
            loader.add_collections_beside(&folder);
            loader.add_plugins_beside(&folder);
        }

        let mut extra_var_sources: Vec<_> = options
            .extra_vars
            .iter()
            .map(|text| read_extra_vars(text, &loader))
            .collect::<Result<_>>()?;
        for (place, variable) in extras.variables.iter().rev() {
            extra_var_sources.insert(*place, variable.clone());
        }
        let extra_vars = HashBehaviour::of(&config).combined(&extra_var_sources);

        let configured = || config.words(Setting::HostList).map(String::from).collect();
        let sources = if options.inventory.is_empty() {
            configured()
        } else {
            options.inventory.clone()
        };
        let engine = Engine::new(
            config.clone(),
            loader.clone(),
            Arc::new(lookup::Builtin::new()),
        );
        let cache = FactCache::open(&loader)?;
        let cached_facts = Box::new(move |host: &str| {
            cache
                .as_ref()
                .map_or(Ok(Dict::new()), |cache| cache.read(host))
        });
        let context = inventory::Context {
            engine: engine.clone(),
            extra_vars: extra_vars.clone(),
            cached_facts,
            use_cache: !options.flush_cache,
            keeps_provenance: extras.keeps_provenance,
        };
        let mut inventory = Inventory::load(&sources, context)?;

        let mut magic = dict! {
            "ansible_version" => version::as_variable(&config),
            "ansible_config_file" => config.file(),
            "ansible_playbook_python" => Installation::controller_python(),
            "ansible_check_mode" => config.get(Setting::CheckMode),
            "ansible_diff_mode" => config.get(Setting::DiffAlways),
            "ansible_forks" => config.get(Setting::Forks),
            "ansible_verbosity" => config.get(Setting::Verbosity),
            "ansible_inventory_sources" => Value::from_iter(inventory.sources()),
        };
        if let Some(limit) = &options.limit {
            inventory.set_limit(limit)?;
            magic.insert("ansible_limit", limit);
        }

        Ok(Session {
            loader,
            inventory,
            extra_var_sources,
            engine,
            extra_vars,
            magic,
            flush_cache: options.flush_cache,
        })
    }

    /// Fails if there are hosts, and the limit and this pattern leave none of them.
    pub fn check_hosts(&self, pattern: &str) -> Result<()> {
        if self.inventory.has_no_hosts() {
            if self.loader.config().flag(Setting::LocalhostWarning)
                && self.inventory.find_host(pattern).is_none()
            {
                event::warn(
                    "provided hosts list is empty, only localhost is available. Note that the implicit localhost does not match 'all'",
                );
            }
        } else if self.inventory.select(&[pattern.into()])?.is_empty() {
            return Err(Error::general(
                "Specified inventory, host pattern and/or --limit leaves us with no hosts to target.",
            ));
        }
        Ok(())
    }

    pub fn into_variable_manager(
        mut self,
        tags: Option<&TagFilter>,
    ) -> Result<Arc<VariableManager>> {
        if let Some(TagFilter { run, skip }) = tags {
            self.magic.update(
                &dict! { "ansible_run_tags" => Value::from_iter(run), "ansible_skip_tags" => Value::from_iter(skip) },
            );
        }
        let manager =
            VariableManager::new(&self.engine, self.inventory, self.extra_vars, self.magic)?;
        if self.flush_cache {
            manager.flush_cache();
        }
        Ok(manager)
    }
}

fn read_extra_vars(text: &str, loader: &Loader) -> Result<Dict> {
    let origin = Origin::new("<CLI option '-e'>");
    let data = match text.split_at_checked(1) {
        Some(("@", file)) => loader.load(&loader.resolve(file))?,
        Some(("/" | ".", _)) => {
            return Err(Error::options(format!(
                "Please prepend extra_vars filename '{text}' with '@'"
            )));
        }
        Some(("[" | "{", _)) => loader.parse(text, &origin)?,
        _ => key_value::parse(&Str::trusted(text, origin), false)?.into(),
    };

    let invalid = || {
        Error::options(format!(
            "Invalid extra vars data supplied. '{text}' could not be made into a dictionary"
        ))
    };
    data.as_dict().cloned().ok_or_else(invalid)
}

pub fn read_password(display: &Display, prompt: &str) -> Result<String> {
    display
        .read_line(prompt, true)?
        .ok_or_else(|| Error::general("The input ended before a password was given."))
}

/// The configuration with the passwords for logging in and for `become`, asked for or read as it
/// says.
pub fn with_passwords(config: &Config, display: &Display) -> Result<Arc<Config>> {
    let obtain = |ask, file, prompt: &str| match config.path(file) {
        _ if config.flag(ask) => read_password(display, prompt).map(Some),
        file => file.map(read_password_file).transpose(),
    };
    let login = obtain(
        Setting::AskPass,
        Setting::ConnectionPasswordFile,
        "SSH password: ",
    )?;
    let method = if config.flag(Setting::AgnosticBecomePrompt) {
        "BECOME"
    } else {
        config.text(Setting::BecomeMethod)
    };

    let default = login.as_ref().filter(|_| config.flag(Setting::AskPass));
    let prompt = format!(
        "{} password{}: ",
        method.to_uppercase(),
        default.map_or("", |_| "[defaults to SSH password]")
    );
    let escalation = obtain(Setting::BecomeAskPass, Setting::BecomePasswordFile, &prompt)?;
    let escalation = escalation
        .as_ref()
        .map(|typed| default.filter(|_| typed.is_empty()).unwrap_or(typed));

    Ok(set_passwords(
        config,
        [login.as_ref(), escalation, escalation],
    ))
}

fn set_passwords(config: &Config, passwords: [Option<&String>; 3]) -> Arc<Config> {
    let mut config = config.clone();
    for (setting, password) in PASSWORD_SETTINGS.into_iter().zip(passwords) {
        if let Some(password) = password {
            config.treat_as_secret(password);
            config.set_secret(setting, password);
        }
    }
    Arc::new(config)
}

/// `-` is standard input, and a file that may be executed prints the password.
fn read_password_file(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = if path == resolve_path("-", None) {
        std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else if access(path, AccessFlags::X_OK).is_ok() {
        let output = open_files::command(path)
            .stdin(Stdio::inherit())
            .stderr(Stdio::inherit())
            .output();
        output.and_then(|it| {
            if it.status.success() {
                Ok(it.stdout)
            } else {
                Err(std::io::Error::other(it.status.to_string()))
            }
        })
    } else {
        std::fs::read(path).map(|bytes| bytes.trim_ascii().into())
    };

    let bytes =
        read.map_err(|error| Error::io(path, &error).context("Cannot read the password"))?;
    let password = String::from_utf8_lossy(&bytes)
        .trim_matches(['\r', '\n'])
        .to_owned();
    Some(password).filter(|it| !it.is_empty()).ok_or_else(|| {
        Error::general(format!(
            "Empty password was provided from {}",
            path.display()
        ))
    })
}
