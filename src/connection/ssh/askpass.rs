//! Secrets for OpenSSH's programs. They lie in memory, so no disk, argument or variable ever holds
//! one.

use std::io;
use std::process::Command;

use super::{Password, Settings};
use crate::connection::quote;
use crate::connection::terminal::leave_terminal;
use crate::error::{Error, Result};
use crate::process::system::PassedFile;

/// A program that answers one kind of prompt with a password or a passphrase.
pub struct Askpass {
    script: PassedFile,
    _secret: PassedFile,
}

impl Askpass {
    /// There is none without a password.
    pub fn for_settings(settings: &Settings) -> Result<Option<Askpass>> {
        let Some(password) = &settings.password else {
            return Ok(None);
        };
        let usual = if settings.pkcs11_provider.is_some() {
            "Enter PIN for "
        } else {
            Password::USUAL_PROMPT
        };
        Askpass::new(&password.text, password.prompt.as_deref().unwrap_or(usual))
            .map(Some)
            .map_err(|error| Error::general(format!("Cannot pass the password to ssh: {error}")))
    }

    /// Any prompt without `prompt` in it, such as one for a one-time code or a PIN, gets no answer.
    pub fn new(secret: &str, prompt: &str) -> io::Result<Askpass> {
        let secret = PassedFile::secret(secret.as_bytes())?;
        let prompt = quote(prompt);
        let print = secret.command_to_print();
        let script = format!(
            "#!/bin/sh\ncase $1 in *yes/no*) echo no ;; *{prompt}*) {print} ;; *) exit 1 ;; esac\n"
        );
        Ok(Askpass {
            script: PassedFile::new(script.as_bytes())?,
            _secret: secret,
        })
    }

    pub fn answer_for(&self, program: &mut Command) {
        program
            .env("SSH_ASKPASS", self.script.path())
            .env("SSH_ASKPASS_REQUIRE", "force");

        // OpenSSH before 8.4 asks the program only if there is a display and no terminal.
        if std::env::var_os("DISPLAY").is_none_or(|display| display.is_empty()) {
            program.env("DISPLAY", "-");
        }
        leave_terminal(program);
    }
}
