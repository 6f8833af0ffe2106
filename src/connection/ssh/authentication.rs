//! Logging in through libssh2, with the keys and the password that OpenSSH would try.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use ssh2::{Agent, ErrorCode, KeyboardInteractivePrompt, Prompt, PublicKey, Session};

use super::known_hosts::Trust;
use super::options::Options;
use super::{Client, Failure, PrivateKey, Settings, connect_failure};
use crate::connection::pool::lock;
use crate::connection::{Question, unreachable};

/// libssh2's code for a key that the server does not accept.
const KEY_REFUSED: ErrorCode = ErrorCode::Session(-18);

/// How a key in OpenSSH's format starts when its cipher is `none`.
const UNENCRYPTED_KEY: &str = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU";

pub struct Login<'a> {
    pub session: &'a Session,
    pub client: &'a Client,
    pub settings: &'a Settings,
    pub options: &'a Options,
}

impl Login<'_> {
    pub fn authenticate(&self, trust: Trust) -> Result<(), Failure> {
        if self.is_offered("publickey") && self.options.flag("pubkeyauthentication", true) {
            self.try_keys();
        }
        if self.session.authenticated() {
            return Ok(());
        }
        match self.settings.password.as_deref().and_then(|password| self.try_password(password, trust)) {
            Some(true) => Ok(()),
            Some(false) => Err(unreachable("Invalid/incorrect password: Permission denied.").into()),
            None if self.settings.key.as_ref().is_some_and(|key| !key.is_for_agent) => {
                Err(connect_failure("Permission denied (publickey).").into())
            }
            None => Err(Failure::Unsupported("libssh2 could not log in".to_owned())),
        }
    }

    /// The server is asked each time, because a first step that it accepts changes what it offers.
    fn is_offered(&self, method: &str) -> bool {
        let has_method = |methods: &str| methods.split(',').any(|listed| listed == method);
        self.options.get("preferredauthentications").is_none_or(has_method)
            && self.session.auth_methods(self.options.user()).is_ok_and(has_method)
    }

    /// Tries the named keys before the agent's others, since a server allows only a few attempts, and last those that
    /// need a passphrase.
    fn try_keys(&self) -> bool {
        let user = self.options.user();
        if let Some(PrivateKey { text, passphrase, .. }) = &self.settings.key {
            return self.session.userauth_pubkey_memory(user, None, text, passphrase.as_deref().or(Some(""))).is_ok();
        }
        let files: Vec<_> = self.options.identity_files().into_iter().map(KeyFile::new).collect();
        let (agent, held) = self.agent().unzip();
        let is_named = |key: &PublicKey| files.iter().any(|file| file.public.as_deref() == Some(key.blob()));
        let (named, others): (Vec<_>, Vec<_>) = held.into_iter().flatten().partition(is_named);
        let try_held = |key: &PublicKey| agent.as_ref().is_some_and(|agent| agent.userauth(user, key).is_ok());
        let is_untried = |file: &&KeyFile| !named.iter().any(|key| file.public.as_deref() == Some(key.blob()));
        named.iter().any(try_held)
            || files.iter().filter(|file| file.is_encrypted == Some(false)).any(|file| self.try_file(file, "").is_ok())
            || (!self.options.flag("identitiesonly", false) && others.iter().any(try_held))
            || files.iter().filter(is_untried).filter(|it| it.is_encrypted == Some(true)).any(|it| self.try_locked(it))
    }

    fn agent(&self) -> Option<(Agent, Vec<PublicKey>)> {
        let socket = match self.options.get("identityagent") {
            Some("none") => return None,
            None | Some("SSH_AUTH_SOCK") => std::env::var_os("SSH_AUTH_SOCK")?.into(),
            Some(socket) => self.options.expand(socket),
        };
        let mut agent = self.session.agent().ok()?;
        agent.set_identity_path(&socket).and_then(|()| agent.connect()).and_then(|()| agent.list_identities()).ok()?;
        let keys = agent.identities().ok()?;
        Some((agent, keys))
    }

    fn try_file(&self, file: &KeyFile, passphrase: &str) -> Result<(), ssh2::Error> {
        let attempt = |public: Option<&Path>| {
            self.session.userauth_pubkey_file(self.options.user(), public, &file.path, Some(passphrase))
        };
        let [certificate, public] = ["-cert.pub", ".pub"].map(|suffix| beside(&file.path, suffix));
        if certificate.exists() && attempt(Some(&certificate)).is_ok() {
            return Ok(());
        }
        attempt(Some(&*public).filter(|_| file.public.is_some()))
    }

    /// Asks for a key's passphrase only once, and only if the server may want the key.
    fn try_locked(&self, file: &KeyFile) -> bool {
        let known = lock(&self.client.passphrases).get(&file.path).cloned();
        if known.is_none() && self.try_file(file, "").is_err_and(|error| error.code() == KEY_REFUSED) {
            return false;
        }
        let text = &format!("Enter passphrase for key '{}': ", file.path.display());
        let ask = || (self.client.ask)(Question { text, is_secret: true });
        let may_ask = !self.options.flag("batchmode", false);
        let passphrase =
            lock(&self.client.passphrases).entry(file.path.clone()).or_insert_with(|| may_ask.then(ask)?).clone();
        passphrase.is_some_and(|passphrase| self.try_file(file, &passphrase).is_ok())
    }

    /// Returns whether the password was accepted, or `None` if there is no way to give it.
    fn try_password(&self, password: &str, trust: Trust) -> Option<bool> {
        let user = self.options.user();
        let may_use =
            |method, option| trust == Trust::Verified && self.options.flag(option, true) && self.is_offered(method);
        let outcome = if may_use("password", "passwordauthentication") {
            self.session.userauth_password(user, password)
        } else if may_use("keyboard-interactive", "kbdinteractiveauthentication") {
            self.session.userauth_keyboard_interactive(user, &mut Answer(Some(password)))
        } else {
            return None;
        };
        Some(outcome.is_ok())
    }
}

struct KeyFile {
    path: PathBuf,
    /// The key in the `.pub` file beside it.
    public: Option<Vec<u8>>,
    /// `None` if there is no private key to read.
    is_encrypted: Option<bool>,
}

impl KeyFile {
    fn new(path: PathBuf) -> KeyFile {
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        let is_encrypted = text.contains("PRIVATE KEY").then(|| {
            text.contains("ENCRYPTED") || (text.contains("OPENSSH PRIVATE KEY") && !text.contains(UNENCRYPTED_KEY))
        });
        // The file may itself be the public half of a key in the agent.
        let line = std::fs::read_to_string(beside(&path, ".pub")).unwrap_or(text);
        let public = line.split_whitespace().nth(1).filter(|word| word.starts_with("AAAA"));
        KeyFile { path, public: public.and_then(|word| BASE64_STANDARD.decode(word).ok()), is_encrypted }
    }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Answers the first hidden prompt with the password, and any other with nothing.
struct Answer<'a>(Option<&'a str>);

impl KeyboardInteractivePrompt for Answer<'_> {
    fn prompt(&mut self, _user: &str, _instructions: &str, prompts: &[Prompt]) -> Vec<String> {
        prompts.iter().map(|prompt| self.0.take_if(|_| !prompt.echo).unwrap_or_default().to_owned()).collect()
    }
}
