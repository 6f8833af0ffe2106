//! Ansible's names for the commands: `tine shims` makes them, and `completions` and `manual`
//! describe them.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use clap::{Args, Command};
use clap_complete::Shell;
use tine_utils::paths::absolute;
use tine_utils::shlex;

use crate::callback::Display;
use crate::error::{Error, Result};

/// Each of Ansible's commands, and the verb that it is.
pub const NAMES: [(&str, &str); 9] = [
    ("ansible", "run"),
    ("ansible-config", "config"),
    ("ansible-console", "console"),
    ("ansible-doc", "doc"),
    ("ansible-galaxy", "galaxy"),
    ("ansible-inventory", "inventory"),
    ("ansible-playbook", "playbook"),
    ("ansible-pull", "pull"),
    ("ansible-vault", "vault"),
];

/// The name of Ansible's that this program was started under, and its verb.
pub fn called() -> Option<(&'static str, &'static str)> {
    let program = PathBuf::from(std::env::args_os().next()?);
    NAMES.into_iter().find(|(name, _)| program.ends_with(name))
}

/// The command line, as `tine VERB ...`.
pub fn as_given_to_tine() -> Vec<OsString> {
    let start = ["tine"].into_iter().chain(called().map(|(_, verb)| verb));
    start
        .map(OsString::from)
        .chain(std::env::args_os().skip(1))
        .collect()
}

pub fn own_program() -> Result<PathBuf> {
    crate::process::system::own_program()
        .map_err(|error| Error::general(format!("Cannot find tine's own program: {error}")))
}

#[derive(Args)]
pub struct ShimsCommand {
    /// Where the links go; put it first on PATH
    folder: PathBuf,

    /// Take the links away again
    #[arg(long)]
    remove: bool,
}

impl ShimsCommand {
    pub fn run(&self, display: &Display) -> Result<u8> {
        let folder = absolute(&self.folder);
        let program = own_program()?;
        let is_shim = |path: &Path| {
            fs::read_link(path).is_ok_and(|target| target == program || target.ends_with("tine"))
        };
        let paths = NAMES.map(|(name, _)| folder.join(name));
        if let Some(other) = paths
            .iter()
            .find(|it| !self.remove && it.symlink_metadata().is_ok() && !is_shim(it))
        {
            return Err(Error::general(format!(
                "{} exists and is not a link to tine, so nothing was made.",
                other.display()
            ))
            .with_help("Give the links a folder of their own, such as ~/.local/share/tine/bin."));
        }

        for path in &paths {
            let removed = if is_shim(path) {
                fs::remove_file(path)
            } else {
                Ok(())
            };
            let made = removed.and_then(|()| match self.remove {
                true => Ok(()),
                false => fs::create_dir_all(&folder)
                    .and_then(|()| std::os::unix::fs::symlink(&program, path)),
            });
            made.map_err(|error| Error::io(path, &error))?;
        }
        if !self.remove {
            let folder = folder.to_string_lossy();
            display.print(&format!("export PATH={}:\"$PATH\"", shlex::quote(&folder)));
        }
        Ok(0)
    }
}

#[derive(Args)]
pub struct CompletionsCommand {
    shell: Shell,

    /// For Ansible's names too
    #[arg(long)]
    shims: bool,
}

impl CompletionsCommand {
    pub fn run(&self, tine: Command, display: &Display) -> Result<u8> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut tine.clone(), "tine", &mut script);
        for (name, verb) in NAMES.into_iter().filter(|_| self.shims) {
            if let Some(command) = tine.find_subcommand(verb) {
                clap_complete::generate(
                    self.shell,
                    &mut command.clone().name(name),
                    name,
                    &mut script,
                );
            }
        }
        display.print(&String::from_utf8_lossy(&script));
        Ok(0)
    }
}

#[derive(Args)]
pub struct ManualCommand {
    /// Where the pages go, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl ManualCommand {
    pub fn run(&self, tine: Command) -> Result<u8> {
        let written = fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(tine, &self.folder));
        written
            .map(|()| 0)
            .map_err(|error| Error::io(&self.folder, &error))
    }
}
