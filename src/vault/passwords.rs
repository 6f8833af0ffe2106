//! Where vault passwords come from: prompts, files, and scripts that print them.

use std::path::Path;
use std::process::Stdio;

use nix::unistd::{AccessFlags, access};

use super::{Secret, Secrets, is_encrypted};
use crate::config::{Config, Setting, resolve_path};
use crate::error::{Error, ErrorKind, Result};
use crate::event;
use crate::process::open_files;

/// Shows a question, and reads the answer without showing it.
pub type Prompt<'a> = &'a dyn Fn(&str) -> Result<String>;

/// What the command line says about vault passwords.
#[derive(Clone, Default)]
pub struct PasswordSources {
    /// Each is `SOURCE` or `ID@SOURCE`, where the source is a file or the word `prompt`.
    pub vault_ids: Vec<String>,
    pub files: Vec<String>,
    pub ask: bool,
    /// The passwords will encrypt, so a prompt asks twice.
    pub are_new: bool,
}

impl PasswordSources {
    /// Adds the sources that the configuration names.
    pub fn with_configured(mut self, config: &Config) -> PasswordSources {
        self.vault_ids.splice(
            ..0,
            config.words(Setting::VaultIdentityList).map(String::from),
        );
        self.files
            .extend(config.words(Setting::VaultPasswordFile).map(String::from));
        self.ask |= config.flag(Setting::AskVaultPass);
        self
    }

    /// A file that cannot be read is an error only if no other source gives a password.
    pub fn read(&self, config: &Config, prompt: Prompt) -> Result<Secrets> {
        let default_id = config.text(Setting::VaultIdentity);
        let must_match = config.get(Setting::VaultIdMatch).to_bool().unwrap_or(false);
        let mut secrets = Secrets {
            secrets: Vec::new(),
            strict_default_id: must_match.then(|| default_id.to_owned()),
        };
        let named = self
            .vault_ids
            .iter()
            .map(|text| text.split_once('@').unwrap_or(("", text)));
        let mut last_failure = None;
        for (given_id, source) in
            named.chain(self.files.iter().map(|file| (default_id, file.as_str())))
        {
            let id = if given_id.is_empty() {
                default_id
            } else {
                given_id
            }
            .to_owned();
            let password = match source {
                "prompt" => Ok(self.ask_for(&format!("vault password ({id}): "), prompt)?),
                file => read_file(&resolve_path(file, None), given_id, &secrets),
            };
            match password {
                Ok(password) => secrets.secrets.push(Secret { id, password }),
                Err(error) => {
                    let is_missing = error.kind() == ErrorKind::FileNotFound;
                    let fault = if is_missing {
                        "getting vault password file"
                    } else {
                        "in vault password file loading"
                    };
                    event::warn(format!("Error {fault} ({id}): {error}"));
                    last_failure = Some(error);
                }
            }
        }
        if self.ask {
            let password = self.ask_for("Vault password: ", prompt)?;
            secrets.secrets.push(Secret {
                id: default_id.to_owned(),
                password,
            });
        }
        last_failure
            .filter(|_| secrets.secrets.is_empty())
            .map_or(Ok(secrets), Err)
    }

    fn ask_for(&self, what: &str, prompt: Prompt) -> Result<Vec<u8>> {
        let question = if self.are_new {
            format!("New {what}")
        } else {
            what.replacen("vault", "Vault", 1)
        };
        let answer = prompt(&question)?;
        if self.are_new && !answer.is_empty() && prompt(&format!("Confirm {question}"))? != answer {
            return Err(Error::general("Passwords do not match"));
        }
        not_empty(answer.trim_ascii().as_bytes(), "the prompt")
    }
}

/// A password file may itself be encrypted, with one of the `earlier` passwords.
fn read_file(path: &Path, vault_id: &str, earlier: &Secrets) -> Result<Vec<u8>> {
    let content = if path.is_file() && access(path, AccessFlags::X_OK).is_ok() {
        run_script(path, vault_id)?
    } else {
        let content = std::fs::read(path)
            .map_err(|error| Error::io(path, &error).context("Cannot read the vault password"))?;
        let content = content.trim_ascii();
        if is_encrypted(content) {
            earlier.decrypt(content)?
        } else {
            content.to_vec()
        }
    };
    let is_text = |byte: &u8| !b"\r\n".contains(byte);
    let start = content.iter().position(is_text).unwrap_or(0);
    let end = content.iter().rposition(is_text).map_or(0, |last| last + 1);
    not_empty(&content[start..end], path.display())
}

/// A script whose name ends in `-client` serves several vault ids, and is told which one is wanted.
fn run_script(path: &Path, vault_id: &str) -> Result<Vec<u8>> {
    let mut script = open_files::command(path);
    if path
        .file_stem()
        .is_some_and(|stem| stem.to_string_lossy().ends_with("-client"))
        && !vault_id.is_empty()
    {
        script.args(["--vault-id", vault_id]);
    }
    let output = script
        .stdin(Stdio::inherit())
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| {
            Error::io(path, &error)
                .context("Problem running vault password script")
                .with_help("If this is not a script, remove the executable bit from the file.")
        })?;
    if !output.status.success() {
        return Err(Error::general(format!(
            "Vault password script {} failed ({}).",
            path.display(),
            output.status
        )));
    }
    Ok(output.stdout)
}

fn not_empty(password: &[u8], source: impl std::fmt::Display) -> Result<Vec<u8>> {
    if password.is_empty() {
        return Err(Error::general(format!(
            "The vault password from {source} is empty."
        )));
    }
    Ok(password.to_vec())
}
