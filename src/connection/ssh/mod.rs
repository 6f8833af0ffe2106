//! SSH. libssh2 carries a connection unless it would then differ from one that OpenSSH makes.

mod agent;
mod algorithms;
mod askpass;
mod authentication;
mod channel;
mod config_files;
mod detours;
mod identities;
mod known_hosts;
mod libssh2;
mod master;
mod openssh;
mod options;
mod packets;
mod resolver;
mod settings;
mod wire;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub use agent::{Agent, PrivateKey};
pub use known_hosts::known_keys;
pub use settings::{Password, Settings};

use self::libssh2::Libssh2;
use self::openssh::OpenSsh;
use self::options::Options;
use super::process::{Persistence, Transport};
use super::{Ask, unreachable};
use crate::error::{Cause, Error, Result};
use crate::event;

/// Why libssh2 has not logged in.
enum Failure {
    /// OpenSSH must do it, for this reason.
    Unsupported(String),
    /// OpenSSH would fail in the same way.
    Final(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Final(error)
    }
}

fn connect_failure(cause: Cause, detail: impl std::fmt::Display) -> Error {
    unreachable(format!("Failed to connect to the host via ssh: {detail}")).because(cause)
}

/// What all SSH connections of a worker share.
pub struct Client {
    resolver: resolver::Resolver,
    masters: master::Masters,
    ask: Box<Ask>,
    /// By key file; `None` where the user has given none.
    passphrases: Mutex<HashMap<PathBuf, Option<String>>>,
}

/// How to log in, with the options that OpenSSH's configuration gave when the plan was made.
pub struct Plan {
    client: Arc<Client>,
    settings: Settings,
    /// There are none for a program of the user's own, which cannot be asked for them.
    options: Option<Options>,
    pub persistence: Persistence,
}

impl Client {
    pub fn new(ask: Box<Ask>) -> Client {
        Client {
            resolver: Default::default(),
            masters: Default::default(),
            ask,
            passphrases: Mutex::default(),
        }
    }

    pub fn plan(self: &Arc<Self>, settings: &Settings) -> Result<Plan> {
        // Tasks on the controller may need it too.
        settings
            .key
            .iter()
            .filter(|key| key.is_for_agent)
            .try_for_each(PrivateKey::add_to_agent)?;
        let options = if settings.is_plain_ssh()? {
            Some(self.resolver.resolve(settings)?)
        } else {
            None
        };
        let persistence = master::persistence(settings, options.as_ref())?;
        Ok(Plan {
            client: self.clone(),
            settings: settings.clone(),
            options,
            persistence,
        })
    }

    /// Tells a master of the user's own to take no more sessions, as Ansible's `reset_connection`
    /// does.
    pub fn stop_users_master(&self, settings: &Settings) {
        let options = || {
            settings
                .is_plain_ssh()
                .ok()?
                .then(|| self.resolver.resolve(settings).ok())?
        };
        let may_be_running = match options() {
            Some(options) => options.has_running_master(),
            None => settings.names_control_path(),
        };
        if may_be_running {
            master::stop_with_ssh(settings);
        }
    }
}

impl Plan {
    /// The plan for a login at this moment.
    pub fn renew(&self, settings: &Settings) -> Result<Plan> {
        self.client.plan(settings)
    }

    /// Whether a login that was made by this plan is the one that `ssh` would use now, or is just
    /// like it.
    pub fn serves(&self, settings: &Settings) -> bool {
        let is_persistent = self.persistence != Persistence::None;
        // The name that Ansible gives a master's socket owes nothing to OpenSSH's configuration.
        if is_persistent && settings.needs_control_path() && settings.control_path.is_none() {
            return true;
        }

        let Ok(now) = self.renew(settings) else {
            return false;
        };
        if is_persistent {
            now.options.as_ref().map(Options::destination)
                == self.options.as_ref().map(Options::destination)
        } else {
            now.settings == self.settings && now.options == self.options
        }
    }

    /// `name` is the host's, for messages.
    pub fn connect(&self, name: &str) -> Result<Box<dyn Transport>> {
        let attempt = match (self.settings.obstacle(), &self.options) {
            (Some(reason), _) => Err(Failure::Unsupported(reason.to_owned())),
            (None, Some(options)) => Libssh2::connect(&self.client, &self.settings, options),
            (None, None) => Err(Failure::Unsupported(
                "a word among its arguments is no option".to_owned(),
            )),
        };
        match attempt {
            Ok(transport) => {
                event::verbose(3, format_args!("<{name}> transport: libssh2"));
                Ok(Box::new(transport))
            }
            Err(Failure::Unsupported(reason)) => {
                event::verbose(3, format_args!("<{name}> transport: openssh ({reason})"));
                let master = self
                    .client
                    .masters
                    .provide(&self.settings, self.persistence)?;
                Ok(Box::new(OpenSsh::new(&self.settings, master, &reason)?))
            }
            Err(Failure::Final(error)) => Err(error),
        }
    }
}

/// Splits off the first of the strings that SSH's messages and keys are made of: a length, and that
/// many bytes.
fn take_string<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (string, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    *bytes = rest;
    Some(string)
}

/// The name with which a public key starts. A host may have chosen it, so only a harmless one is
/// passed on.
fn key_type(mut key: &[u8]) -> &str {
    let name = take_string(&mut key).filter(|name| name.iter().all(u8::is_ascii_graphic));
    name.and_then(|name| str::from_utf8(name).ok())
        .unwrap_or("unknown")
}

/// The size of a public key, if it is an RSA key.
fn rsa_bits(mut key: &[u8]) -> Option<u32> {
    take_string(&mut key).filter(|name| *name == b"ssh-rsa")?;
    let _exponent = take_string(&mut key)?;
    num_bigint::BigUint::from_bytes_be(take_string(&mut key)?)
        .bits()
        .try_into()
        .ok()
}

/// OpenSSH's patterns: `*` and `?` are wildcards, and one that matches after a `!` overrules the
/// rest.
fn matches_patterns<'a>(name: &str, patterns: impl IntoIterator<Item = &'a str>) -> bool {
    let matches = |pattern: &str| {
        if !pattern.contains(['*', '?']) {
            return pattern.eq_ignore_ascii_case(name);
        }
        let mut wildcards: Vec<char> = pattern.replace('[', "[[]").chars().collect();
        wildcards.dedup_by(|next, previous| (*previous, *next) == ('*', '*'));
        let options = glob::MatchOptions {
            case_sensitive: false,
            ..glob::MatchOptions::new()
        };
        glob::Pattern::new(&String::from_iter(wildcards))
            .is_ok_and(|pattern| pattern.matches_with(name, options))
    };

    let mut is_match = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(excluded) if matches(excluded) => return false,
            Some(_) => {}
            None => is_match = is_match || matches(pattern),
        }
    }
    is_match
}
