//! `tine vault`

use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};

use super::options::VaultOptions;
use super::pager;
use super::session::read_password;
use crate::callback::{Display, Stream, sink};
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::event::{self, Terminal};
use crate::value::{Origin, Value};
use crate::vault::files::{self, Access};
use crate::vault::{PasswordSources, Secret, Secrets};

/// As a file's name, it means standard input or output.
const STANDARD_STREAM: &str = "-";

#[derive(Subcommand)]
pub enum VaultCommand {
    /// Write a new encrypted file in the editor
    Create {
        file: PathBuf,
        /// Open the editor even without a terminal
        #[arg(long)]
        skip_tty_check: bool,
        #[command(flatten)]
        keys: Keys,
    },
    /// Change encrypted files in the editor
    Edit(Files),
    /// Show encrypted files
    View(Files),
    /// Encrypt files in place, or standard input
    Encrypt(Conversion),
    /// Decrypt files in place, or standard input
    Decrypt(Conversion),
    /// Encrypt values, to be pasted into YAML
    #[command(name = "encrypt_string")]
    EncryptString(Strings),
    /// Give encrypted files another password
    Rekey(Rekey),
}

#[derive(Args)]
pub struct Keys {
    /// Which of several vault ids to encrypt with
    #[arg(long, value_name = "ID")]
    encrypt_vault_id: Option<String>,

    #[command(flatten)]
    sources: VaultOptions,
}

#[derive(Args)]
pub struct Files {
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    keys: Keys,
}

#[derive(Args)]
pub struct Conversion {
    /// Write to this file instead; - is standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    input: Files,
}

#[derive(Args)]
pub struct Strings {
    /// The values; with none, or with -, standard input is one
    #[arg(value_name = "TEXT")]
    values: Vec<String>,

    /// The name of the variable, once for each value
    #[arg(short, long)]
    name: Vec<String>,

    /// The name of the variable that is read from standard input
    #[arg(long, value_name = "NAME")]
    stdin_name: Option<String>,

    /// Ask for the name and the value
    #[arg(short, long, conflicts_with = "stdin_name")]
    prompt: bool,

    /// Show the value as it is typed
    #[arg(long)]
    show_input: bool,

    /// Write to this file
    #[arg(long, value_name = "FILE", default_value = STANDARD_STREAM)]
    output: PathBuf,

    #[command(flatten)]
    keys: Keys,
}

#[derive(Args)]
pub struct Rekey {
    /// The new password: [ID@]FILE or [ID@]prompt
    #[arg(long, value_name = "VAULT_ID")]
    new_vault_id: Option<String>,

    /// A file that holds the new password
    #[arg(long, value_name = "FILE", conflicts_with = "new_vault_id")]
    new_vault_password_file: Option<String>,

    #[command(flatten)]
    input: Files,
}

impl VaultCommand {
    pub fn run(&self, display: &Display) -> Result<u8> {
        match self {
            VaultCommand::Create {
                file,
                skip_tty_check,
                keys,
            } => create(file, *skip_tty_check, keys, display)?,
            VaultCommand::Edit(input) => input.edit(display)?,
            VaultCommand::View(input) => input.view(display)?,
            VaultCommand::Encrypt(conversion) => {
                let secret = conversion.input.keys.for_encrypting(display)?;
                conversion.apply("Encryption", display, |plaintext| {
                    seal(&secret, plaintext, display)
                })?;
            }
            VaultCommand::Decrypt(conversion) => {
                let secrets = conversion.input.keys.for_decrypting(display)?;
                conversion.apply("Decryption", display, |vaulttext| {
                    secrets.decrypt(vaulttext)
                })?;
            }
            VaultCommand::EncryptString(strings) => strings.encrypt(display)?,
            VaultCommand::Rekey(rekey) => rekey.apply(display)?,
        }
        Ok(0)
    }
}

impl Keys {
    fn for_decrypting(&self, display: &Display) -> Result<Secrets> {
        read_secrets(self.sources.sources(display.config()), display)
    }

    fn for_encrypting(&self, display: &Display) -> Result<Secret> {
        let secrets = read_secrets(
            PasswordSources {
                are_new: true,
                ..self.sources.sources(display.config())
            },
            display,
        )?;
        if secrets.all().len() > 1 && self.chosen_id(display).is_none() {
            let ids: Vec<_> = secrets
                .all()
                .iter()
                .map(|secret| secret.id.as_str())
                .collect();
            let message = format!("The vault-ids {} are available to encrypt.", ids.join(","));
            return Err(Error::options(message).with_help("Choose one with --encrypt-vault-id."));
        }
        self.choose(&secrets, display)
    }

    fn chosen_id<'a>(&'a self, display: &'a Display) -> Option<&'a str> {
        self.encrypt_vault_id
            .as_deref()
            .or(display.config().words(Setting::VaultEncryptIdentity).next())
    }

    fn choose(&self, secrets: &Secrets, display: &Display) -> Result<Secret> {
        let id = self.chosen_id(display);
        match secrets
            .all()
            .iter()
            .find(|secret| id.is_none_or(|id| id == secret.id))
        {
            Some(secret) if secret.id.contains(';') => {
                Err(Error::options("A vault id cannot contain ';'."))
            }
            Some(secret) => Ok(secret.clone()),
            None => {
                let id = id.unwrap_or_default();
                let known = Value::from_iter(secrets.all().iter().map(|it| &it.id));
                Err(Error::general(format!(
                    "Did not find a match for --encrypt-vault-id={id} in the known vault-ids {known}"
                )))
            }
        }
    }
}

/// With no other source, the user is asked.
fn read_secrets(mut sources: PasswordSources, display: &Display) -> Result<Secrets> {
    sources.ask |= sources.vault_ids.is_empty() && sources.files.is_empty();
    sources.read(display.config(), &|prompt| read_password(display, prompt))
}

fn seal(secret: &Secret, plaintext: &[u8], display: &Display) -> Result<Vec<u8>> {
    let salt = display.config().words(Setting::VaultEncryptSalt).next();
    secret
        .encrypt(plaintext, salt.map(str::as_bytes))
        .map(String::into_bytes)
}

fn create(file: &Path, without_terminal: bool, keys: &Keys, display: &Display) -> Result<()> {
    let secret = keys.for_encrypting(display)?;
    if !without_terminal && !io::stdout().is_terminal() {
        return Err(Error::options("not a tty, editor cannot be opened"));
    }
    if file.exists() {
        return Err(Error::general(format!(
            "{} exists, please use 'edit' instead",
            file.display()
        )));
    }
    if let Some(folder) = file
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty() && !folder.exists())
    {
        event::warn(format!("{} does not exist, creating...", folder.display()));
        let created = std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder);
        created.map_err(|error| Error::io(folder, &error))?;
    }
    let plaintext = files::edit(display.config().text(Setting::Editor), file, b"")?;
    files::replace(file, &seal(&secret, &plaintext, display)?, Access::Private)
}

impl Files {
    /// Calls `act` with each file, its plain text, and the secret that it was encrypted with.
    fn each_opened(
        &self,
        secrets: &Secrets,
        act: impl Fn(&Path, Vec<u8>, Secret) -> Result<()>,
    ) -> Result<()> {
        self.files.iter().try_for_each(|file| {
            let (plaintext, secret) = secrets
                .open(&read(file)?)
                .map_err(|error| error.at(&Origin::of_file(file)))?;
            act(file, plaintext, secret)
        })
    }

    fn edit(&self, display: &Display) -> Result<()> {
        self.each_opened(
            &self.keys.for_decrypting(display)?,
            |file, plaintext, secret| {
                let file = file
                    .canonicalize()
                    .map_err(|error| Error::io(file, &error))?;
                let edited =
                    files::edit(display.config().text(Setting::Editor), &file, &plaintext)?;
                if edited == plaintext {
                    return Ok(());
                }
                files::replace(&file, &seal(&secret, &edited, display)?, Access::AsBefore)
            },
        )
    }

    fn view(&self, display: &Display) -> Result<()> {
        self.each_opened(&self.keys.for_decrypting(display)?, |_, plaintext, _| {
            if pager::page(&plaintext, display).is_none() {
                let newline: &[u8] = if plaintext.ends_with(b"\n") {
                    b""
                } else {
                    b"\n"
                };
                write(
                    Path::new(STANDARD_STREAM),
                    &[&plaintext, newline].concat(),
                    Access::Private,
                )?;
            }
            Ok(())
        })
    }
}

impl Conversion {
    fn apply(
        &self,
        what: &str,
        display: &Display,
        convert: impl Fn(&[u8]) -> Result<Vec<u8>>,
    ) -> Result<()> {
        let files = match &self.input.files[..] {
            [] => &[STANDARD_STREAM.into()],
            [_, _, ..] if self.output.is_some() => {
                return Err(Error::options(
                    "At most one input file may be used with the --output option",
                ));
            }
            files => files,
        };

        // All are read first: overwriting one would spoil another that is a hard link to it.
        let contents: Vec<_> = files
            .iter()
            .map(|file| read_announced(file, display))
            .collect();

        for (file, content) in files.iter().zip(contents) {
            let converted = convert(&content?).map_err(|error| error.at(&Origin::of_file(file)))?;
            write(
                self.output.as_ref().unwrap_or(file),
                &converted,
                Access::Private,
            )?;
        }
        report_success(what, display);
        Ok(())
    }
}

impl Strings {
    fn encrypt(&self, display: &Display) -> Result<()> {
        let secret = self.keys.for_encrypting(display)?;
        let mut yaml = String::new();
        for (name, plaintext) in self.named_values(display)? {
            if plaintext.is_empty() {
                return Err(Error::options("The text to encrypt is empty."));
            }
            yaml.extend(name.filter(|name| !name.is_empty()).map(|name| name + ": "));
            yaml.push_str("!vault |\n");
            let vaulttext = seal(&secret, &plaintext, display)?;
            yaml.extend(
                String::from_utf8_lossy(&vaulttext)
                    .lines()
                    .map(|line| format!("{:10}{line}\n", "")),
            );
        }

        write(&self.output, yaml.as_bytes(), Access::Private)?;
        report_success("Encryption", display);
        Ok(())
    }

    fn named_values(&self, display: &Display) -> Result<Vec<(Option<String>, Vec<u8>)>> {
        let given: Vec<_> = self
            .values
            .iter()
            .filter(|value| *value != STANDARD_STREAM)
            .collect();
        let mut values = Vec::new();
        if self.prompt {
            let name = display.read_line("Variable name (enter for no name): ", false)?;
            let question = if self.show_input {
                "String to encrypt: "
            } else {
                "String to encrypt (hidden): "
            };
            values.push((
                name,
                display
                    .read_line(question, !self.show_input)?
                    .unwrap_or_default()
                    .into_bytes(),
            ));
        } else if given.is_empty() || given.len() < self.values.len() || self.stdin_name.is_some() {
            values.push((
                self.stdin_name.clone(),
                read_announced(Path::new(STANDARD_STREAM), display)?,
            ));
        }

        let mut names = self.name.iter().cloned();
        values.extend(
            given
                .into_iter()
                .map(|value| (names.next(), value.clone().into_bytes())),
        );
        Ok(values)
    }
}

impl Rekey {
    fn apply(&self, display: &Display) -> Result<()> {
        let keys = &self.input.keys;
        let config = display.config();
        let old = keys.for_decrypting(display)?;

        // The configured ids can be the new one only when it is asked for by name.
        let configured = config
            .words(Setting::VaultIdentityList)
            .filter(|_| keys.chosen_id(display).is_some());
        let vault_ids = configured
            .map(String::from)
            .chain(self.new_vault_id.clone())
            .collect();
        let files = Vec::from_iter(self.new_vault_password_file.clone());
        let new = keys.choose(
            &read_secrets(
                PasswordSources {
                    vault_ids,
                    files,
                    ask: false,
                    are_new: true,
                },
                display,
            )?,
            display,
        )?;
        self.input.each_opened(&old, |file, plaintext, _| {
            write(file, &seal(&new, &plaintext, display)?, Access::AsBefore)
        })?;
        note("Rekey successful", display);
        Ok(())
    }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    let read = match file.as_os_str() == STANDARD_STREAM {
        true => io::stdin().read_to_end(&mut content).map(|_| content),
        false => std::fs::read(file),
    };
    read.map_err(|error| Error::io(file, &error))
}

/// Tells a user at a terminal why nothing seems to happen.
fn read_announced(file: &Path, display: &Display) -> Result<Vec<u8>> {
    if file.as_os_str() == STANDARD_STREAM && io::stdin().is_terminal() {
        note(
            "Reading from standard input; Ctrl-D on a line of its own ends it.",
            display,
        );
    }
    read(file)
}

fn write(file: &Path, content: &[u8], access: Access) -> Result<()> {
    if file.as_os_str() != STANDARD_STREAM {
        return files::replace(file, content, access);
    }
    sink::stdout()
        .write_all(content)
        .map_err(|error| Error::io(file, &error))
}

fn report_success(what: &str, display: &Display) {
    if io::stdout().is_terminal() {
        note(&format!("{what} successful"), display);
    }
}

fn note(text: &str, display: &Display) {
    display.write(Stream::Err, text, text);
}
