//! The same command once more, for a check that it needs. That is a process of its own, so that no
//! worker, plugin or variable of one run is left in another.

use std::fs;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::process::{Command, Stdio};

use clap::Args;
use tine_utils::os::nameless::pass_on;

use super::session::Passwords;
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::process::{open_files, system};

#[derive(Args)]
pub struct Again {
    /// Another tine has started this one, and gives its passwords through this descriptor
    #[arg(long, hide = true, value_name = "FD")]
    inner_run: Option<u32>,
}

impl Again {
    pub fn is_inner(&self) -> bool {
        self.inner_run.is_some()
    }

    /// The user is not to type them twice.
    pub fn passwords(&self) -> Result<Option<Passwords>> {
        let read = |descriptor| -> io::Result<_> {
            let bytes = fs::read(format!("/dev/fd/{descriptor}"))?;
            Ok(serde_json::from_slice(&bytes)?)
        };
        let passwords = self.inner_run.map(read).transpose();
        passwords.map_err(|error| Error::general(format!("Cannot take the passwords: {error}")))
    }
}

/// Gives its standard output. `verb` is the command's, and `connect` sets its other streams.
pub fn run(
    verb: &str,
    loader: &Loader,
    connect: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<Vec<u8>> {
    let start = || -> io::Result<_> {
        let (reader, mut writer) = io::pipe()?;

        let mut words = Vec::from_iter(std::env::args_os().skip(1));
        let place = words.iter().position(|word| word == verb).unwrap_or(0);
        let option = format!("--inner-run={}", reader.as_raw_fd());
        words.insert(place + 1, option.into());

        let mut command = open_files::command(system::own_program()?);
        pass_on(reader.as_raw_fd(), &mut command);
        let inner = connect(command.args(words).stdout(Stdio::piped())).spawn()?;
        drop(reader);

        let passwords = serde_json::to_vec(&Passwords::of(loader))?;
        let _it_may_have_failed_early = writer.write_all(&passwords);
        drop(writer);
        inner.wait_with_output()
    };

    let ended = start().map_err(|error| Error::cannot_start("the check", error))?;
    Ok(ended.stdout)
}
