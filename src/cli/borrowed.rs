//! For what only ansible-core can do, such as showing its manual, tine executes the installed one.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;

use clap::Args;

use super::names;
use crate::config::Installation;
use crate::error::{Error, Result};
use crate::process::open_files;

/// A command whose options are all ansible-core's to read, `--help` too.
#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct Borrowed {
    /// The options of Ansible's command
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

/// Becomes `ansible-VERB`, with this process's options. Returns only if that cannot be started.
/// What the display still holds back is dropped, since that command says it again.
pub fn exec_ansible_core(verb: &str, need: impl std::fmt::Display) -> Result<u8> {
    let python = &Installation::require(need)?.python;
    let mut args = names::as_given_to_tine();
    args.remove(
        args.iter()
            .skip(1)
            .position(|arg| arg == verb)
            .map_or(0, |at| at + 1),
    );
    // `-c` would look for imports in the current folder.
    let start = format!(
        "import sys; sys.path.remove(''); sys.argv[0] = 'ansible-{verb}'; from ansible.cli.{verb} import main; main()"
    );
    Err(Error::io(
        python,
        &open_files::command(python)
            .args(["-c", &start])
            .args(&args[1..])
            .exec(),
    ))
}
