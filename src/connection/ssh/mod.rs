//! SSH. libssh2 carries a connection unless the host's settings ask for something that only OpenSSH can do.

mod agent;
mod askpass;
mod authentication;
mod config_files;
mod known_hosts;
mod libssh2;
mod openssh;
mod options;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use agent::{Agent, PrivateKey};
pub use known_hosts::known_keys;

use super::process::Transport;
use super::{Ask, unreachable};
use crate::error::{Error, Result};
use crate::event;

/// The options of Ansible's `ssh` plugin that decide where and how to log in.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Settings {
    pub address: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub key_file: Option<String>,
    pub key: Option<PrivateKey>,
    pub check_host_key: bool,
    pub timeout: Duration,
    /// How long the server may be silent.
    pub patience: Duration,
    /// How many `-v` the program gets.
    pub verbosity: u8,
    pub executable: String,
    pub pkcs11_provider: Option<String>,
    /// `ssh_args`, which win over the settings above.
    pub leading_args: String,
    /// `ssh_common_args` and `ssh_extra_args`, which lose to them.
    pub trailing_args: String,
}

impl Settings {
    /// What Ansible would pass to `ssh`. Of two values for one option, `ssh` takes the first.
    fn arguments(&self) -> Result<Vec<String>> {
        let without_password = [
            "KbdInteractiveAuthentication=no",
            "PreferredAuthentications=gssapi-with-mic,gssapi-keyex,hostbased,publickey",
            "PasswordAuthentication=no",
        ];
        let mut options = Vec::new();
        options.extend(self.pkcs11_provider.iter().map(|provider| format!("PKCS11Provider={provider}")));
        options.extend((!self.check_host_key).then(|| "StrictHostKeyChecking=no".to_owned()));
        options.extend(self.port.map(|port| format!("Port={port}")));
        options.extend(self.key_file.iter().map(|file| format!("IdentityFile=\"{file}\"")));
        options.extend(self.user.iter().map(|user| format!("User=\"{user}\"")));
        options.push(format!("ConnectTimeout={}", self.timeout.as_secs()));
        if self.password.is_none() || self.pkcs11_provider.is_some() {
            options.extend(without_password.map(String::from));
        }
        let options = options.into_iter().flat_map(|option| ["-o".to_owned(), option]);
        Ok(split(&self.leading_args)?.into_iter().chain(options).chain(split(&self.trailing_args)?).collect())
    }
}

fn split(arguments: &str) -> Result<Vec<String>> {
    shlex::split(arguments)
        .ok_or_else(|| Error::general(format!("A quote is left open in the ssh arguments: {arguments}")))
}

/// Why libssh2 has not logged in.
enum Failure {
    /// OpenSSH may do better, for this reason.
    Unsupported(String),
    Final(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Final(error)
    }
}

const CONNECT_FAILURE: &str = "Failed to connect to the host via ssh";

fn connect_failure(cause: impl std::fmt::Display) -> Error {
    unreachable(format!("{CONNECT_FAILURE}: {cause}"))
}

/// Whether trying again is safe and may help. Another try with a wrong password could lock the account.
pub fn failed_to_connect(error: &Error) -> bool {
    error.message().starts_with(CONNECT_FAILURE) && !error.message().contains("Permission denied")
}

/// Whether the server hung up before its greeting, as sshd does while too many others are logging in.
pub fn is_crowded(error: &Error) -> bool {
    error.message().contains("kex_exchange_identification")
}

/// What all SSH connections of a worker share.
pub struct Client {
    resolver: options::Resolver,
    ask: Box<Ask>,
    /// By key file; `None` where the user has given none.
    passphrases: Mutex<HashMap<PathBuf, Option<String>>>,
}

impl Client {
    pub fn new(ask: Box<Ask>) -> Client {
        Client { resolver: options::Resolver::default(), ask, passphrases: Mutex::default() }
    }

    pub fn connect(self: &Arc<Self>, name: &str, settings: &Settings) -> Result<Box<dyn Transport>> {
        // Tasks on the controller may need it too.
        settings.key.iter().filter(|key| key.is_for_agent).try_for_each(PrivateKey::add_to_agent)?;
        let attempt =
            self.resolver.resolve(settings).and_then(|options| libssh2::Libssh2::connect(self, settings, options));
        match attempt {
            Ok(transport) => {
                event::verbose(3, format_args!("<{name}> transport: libssh2"));
                Ok(Box::new(transport))
            }
            Err(Failure::Unsupported(reason)) => {
                event::verbose(3, format_args!("<{name}> transport: openssh ({reason})"));
                Ok(Box::new(openssh::OpenSsh::new(settings, &reason)?))
            }
            Err(Failure::Final(error)) => Err(error),
        }
    }
}

/// OpenSSH's patterns: `*` and `?` are wildcards, and one that matches after a `!` overrules the rest.
fn matches_patterns<'a>(name: &str, patterns: impl IntoIterator<Item = &'a str>) -> bool {
    let matches = |pattern: &str| {
        if !pattern.contains(['*', '?']) {
            return pattern.eq_ignore_ascii_case(name);
        }
        let mut wildcards: Vec<char> = pattern.replace('[', "[[]").chars().collect();
        wildcards.dedup_by(|next, previous| (*previous, *next) == ('*', '*'));
        let options = glob::MatchOptions { case_sensitive: false, ..glob::MatchOptions::new() };
        glob::Pattern::new(&String::from_iter(wildcards)).is_ok_and(|pattern| pattern.matches_with(name, options))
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
