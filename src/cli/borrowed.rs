//! Commands that touch no host and gain nothing from speed. The installed ansible-core runs them.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use clap::Args;

use crate::error::{Error, Result};
use crate::loader::Installation;

#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct BorrowedCommand {
    /// The options of Ansible's command
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

impl BorrowedCommand {
    /// Returns only if it cannot be started.
    pub fn run(&self, verb: &str, verbosity: u8) -> Result<u8> {
        let python = &Installation::require(format_args!("the command {verb}"))?.python;
        // `-c` would look for imports in the current folder.
        let start = format!(
            "import sys; sys.path.remove(''); sys.argv[0] = 'ansible-{verb}'; from ansible.cli.{verb} import main; main()"
        );
        let verbose = std::iter::repeat_n("-v", verbosity.into());
        Err(Error::io(python, &Command::new(python).args(["-c", &start]).args(&self.args).args(verbose).exec()))
    }
}
