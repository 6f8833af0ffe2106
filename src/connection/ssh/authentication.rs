//! Logging in through libssh2, with the keys and the password that OpenSSH would try.
//!
//! A refusal is final if OpenSSH would get the same, so that a server counts one failed login and
//! not two.

use ssh2::{ErrorCode, KeyboardInteractivePrompt, Prompt, Session};

use super::identities::{Identities, Identity, KeyFile};
use super::known_hosts::Trust;
use super::options::Options;
use super::{Client, Failure, Password, PrivateKey, Settings, connect_failure};
use crate::connection::{Question, locked, unreachable};
use crate::error::Cause;

/// libssh2's code for a key or a password that the server does not accept.
const REFUSED: ErrorCode = ErrorCode::Session(-18);

const DEFAULT_METHODS: &str = "gssapi-with-mic,publickey,keyboard-interactive,password";

type Attempt = Result<(), ssh2::Error>;

pub struct Authentication<'a> {
    pub session: &'a Session,
    pub client: &'a Client,
    pub settings: &'a Settings,
    pub options: &'a Options,
    pub identities: Identities,
    /// There may be a Kerberos ticket, which could not be told before connecting.
    pub may_have_ticket: bool,
    pub trust: Trust,
}

/// How the keys have fared, unless one has logged in.
enum Keys {
    Refused,
    /// One is accepted as the first of several steps.
    Accepted,
    /// OpenSSH may get another answer.
    InDoubt,
}

impl Authentication<'_> {
    pub fn log_in(&self) -> Result<(), Failure> {
        let mut untried: Vec<_> = self
            .options
            .get("preferredauthentications")
            .unwrap_or(DEFAULT_METHODS)
            .split(',')
            .collect();
        let mut offered = self.offered();
        let mut has_sent_password = false;
        let has_ended = || Failure::Unsupported("libssh2 could not log in".to_owned());

        while !self.session.authenticated() {
            let Some(index) = untried
                .iter()
                .position(|method| offered.split(',').any(|it| it == *method))
            else {
                return Err(self.refusal(&offered, has_sent_password));
            };
            match untried.remove(index) {
                "gssapi-with-mic" if self.may_have_ticket => return Err(has_ended()),
                "publickey" => match self.try_keys(&offered) {
                    Keys::Refused => {}
                    Keys::Accepted => offered = self.offered(),
                    Keys::InDoubt if self.settings.is_beyond_openssh() => {}
                    Keys::InDoubt => return Err(has_ended()),
                },
                method if let Some(attempt) = self.try_password(method) => {
                    has_sent_password = true;
                    // libssh2 does not tell a refusal from a step that the server has accepted.
                    if attempt.is_err() {
                        offered = self.offered();
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The server counts each question after the first as a failed attempt.
    fn offered(&self) -> String {
        if self.session.authenticated() {
            return String::new();
        }
        self.session
            .auth_methods(self.options.user())
            .unwrap_or_default()
            .to_owned()
    }

    fn refusal(&self, offered: &str, has_sent_password: bool) -> Failure {
        let user = self.options.user();
        let host = self.options.hostname();
        let error = if has_sent_password {
            unreachable("Invalid/incorrect password: Permission denied.").because(Cause::Denied)
        } else if offered.is_empty() {
            connect_failure(
                Cause::NoLogin,
                format!("Connection closed by {host} port {}", self.options.port()),
            )
        } else {
            connect_failure(
                Cause::Denied,
                format!(
                    "{user}@{host}: Permission denied ({}).",
                    offered.escape_debug()
                ),
            )
        };
        error.into()
    }

    fn try_keys(&self, offered: &str) -> Keys {
        if let Some(PrivateKey {
            text, passphrase, ..
        }) = &self.settings.key
        {
            let passphrase = passphrase.as_deref().unwrap_or_default();
            let attempt = self.session.userauth_pubkey_memory(
                self.options.user(),
                None,
                text,
                Some(passphrase),
            );
            return self.judge(attempt, true, offered);
        }

        let mut outcome = Keys::Refused;
        for identity in &self.identities.keys {
            let Some(attempt) = self.try_key(identity) else {
                continue;
            };
            match self.judge(attempt, identity.may_be_rsa(), offered) {
                Keys::Refused => {}
                Keys::Accepted => return Keys::Accepted,
                Keys::InDoubt => outcome = Keys::InDoubt,
            }
        }
        outcome
    }

    fn judge(&self, attempt: Attempt, may_be_rsa: bool, offered: &str) -> Keys {
        match attempt {
            Ok(()) => Keys::Accepted,
            Err(error)
                if error.code() == REFUSED && (!may_be_rsa || self.knows_rsa_with_sha2()) =>
            {
                Keys::Refused
            }
            Err(_) => match self.offered() {
                now if now.is_empty() || now == offered => Keys::InDoubt,
                _ => Keys::Accepted,
            },
        }
    }

    /// Older servers, and those of other makers, may want SHA-1, which libssh2 lacks and OpenSSH
    /// may allow.
    fn knows_rsa_with_sha2(&self) -> bool {
        let release = self
            .session
            .banner()
            .and_then(|banner| banner.strip_prefix("SSH-2.0-OpenSSH_"));
        let major = release.and_then(|release| release.split('.').next()?.parse::<u32>().ok());
        major.is_some_and(|major| major >= 8)
    }

    /// There is no attempt without the passphrase that a key needs.
    fn try_key(&self, identity: &Identity) -> Option<Attempt> {
        match identity {
            Identity::InAgent(key) => Some(
                self.identities
                    .agent
                    .as_ref()?
                    .userauth(self.options.user(), key),
            ),
            Identity::File(file) if file.is_encrypted() => self.try_locked(file),
            Identity::File(file) => Some(self.try_file(file, "")),
        }
    }

    fn try_file(&self, file: &KeyFile, passphrase: &str) -> Attempt {
        self.session.userauth_pubkey_file(
            self.options.user(),
            file.public_path.as_deref(),
            &file.path,
            Some(passphrase),
        )
    }

    /// Asks for a key's passphrase only once, and only if the server may want the key.
    fn try_locked(&self, file: &KeyFile) -> Option<Attempt> {
        // With a password, Ansible's `ssh` has no terminal to ask at.
        if self.options.flag("batchmode", false) || self.settings.password.is_some() {
            return None;
        }
        if !locked(&self.client.passphrases).contains_key(&file.path)
            && let Err(error) = self.try_file(file, "")
            && error.code() == REFUSED
        {
            return Some(Err(error));
        }

        let text = &format!("Enter passphrase for key '{}': ", file.path.display());
        let ask = || {
            (self.client.ask)(Question {
                text,
                is_secret: true,
            })
        };
        let passphrase = locked(&self.client.passphrases)
            .entry(file.path.clone())
            .or_insert_with(ask)
            .clone()?;
        Some(self.try_file(file, &passphrase))
    }

    /// There is no attempt if this method takes no password, or may not be given it.
    fn try_password(&self, method: &str) -> Option<Attempt> {
        let password = &self
            .settings
            .password
            .as_ref()
            .filter(|_| self.trust == Trust::Verified)?
            .text;
        let is_allowed =
            |option| self.options.flag(option, true) && !self.options.flag("batchmode", false);
        let user = self.options.user();
        match method {
            "password" if is_allowed("passwordauthentication") => {
                Some(self.session.userauth_password(user, password))
            }
            "keyboard-interactive" if is_allowed("kbdinteractiveauthentication") => Some(
                self.session
                    .userauth_keyboard_interactive(user, &mut Answer(password)),
            ),
            _ => None,
        }
    }
}

/// Answers a prompt for the password, and any other, such as one for a one-time code, with nothing.
struct Answer<'a>(&'a str);

impl KeyboardInteractivePrompt for Answer<'_> {
    fn prompt(&mut self, _user: &str, _instructions: &str, prompts: &[Prompt]) -> Vec<String> {
        let answer = |prompt: &Prompt| {
            if prompt.text.contains(Password::USUAL_PROMPT) {
                self.0
            } else {
                ""
            }
        };
        prompts.iter().map(answer).map(String::from).collect()
    }
}
