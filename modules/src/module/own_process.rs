//! What a module may do to the process that it runs in. The runner gives a process the next task
//! too, unless it is told that this one has altered it.

#![expect(clippy::disallowed_methods)]

use std::{env, io};

use nix::sys::stat::{Mode, umask};
use tine_utils::report::Result;

use super::Context;
use crate::files::mode;

impl Context<'_> {
    /// For the rest of the task, and the programs that it starts.
    pub fn enter_folder(&self, folder: &str) -> io::Result<()> {
        self.has_altered_process.set(true);
        env::set_current_dir(folder)
    }

    /// For the rest of the task, and the programs that it starts.
    pub fn set_umask(&self, digits: &str) -> Result<()> {
        let Some(bits) = mode::absolute(&digits.into()) else {
            bail!("umask must be an octal integer");
        };

        self.has_altered_process.set(true);
        umask(Mode::from_bits_truncate(bits));
        Ok(())
    }
}

/// The only call that reads the umask also sets it.
pub fn current_umask() -> u32 {
    let mask = umask(Mode::S_IRWXG | Mode::S_IRWXO);
    umask(mask);
    mask.bits()
}

/// Several tasks may share it. Whoever leaves a file with it in its name must call
/// `WritableHost::note_file_named_after_process`.
pub fn process_id() -> u32 {
    std::process::id()
}
