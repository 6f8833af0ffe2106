//! `tempfile`: makes a private file or folder with a name of its own.

use std::env;
use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use tine_utils::paths;
use tine_utils::report::{AtPath, Result};
use tine_utils::value::str_repr;

use crate::module::{Context, Module, Plan};

choices! {
    enum Kind { File = "file", Directory = "directory" }
}

args! {
    pub struct Tempfile {
        state: Kind = "file",
        #[path] path: Option<String>,
        prefix: String = "ansible.",
        suffix: String = "",
    }
}

impl Module for Tempfile {
    const SUPPORTS_CHECK_MODE: bool = false;

    fn plan(&self, _: &Context) -> Result<Plan<'_>> {
        for (option, text) in [("prefix", &self.prefix), ("suffix", &self.suffix)] {
            if text.contains('/') {
                bail!(
                    "{option} must be a valid file name component, got {}",
                    str_repr(text)
                );
            }
        }
        let folder = self.path.as_ref().map_or_else(env::temp_dir, PathBuf::from);
        // In lower case, as Python's names are: playbooks name accounts and containers after them.
        let make = |random: &Path| {
            let name = paths::text(random.file_name().unwrap_or_default()).to_lowercase();
            let path = random.with_file_name(format!("{}{name}{}", self.prefix, self.suffix));
            match self.state {
                Kind::File => OpenOptions::new()
                    .write(true)
                    .create_new(true)
                    .mode(0o600)
                    .open(&path)
                    .map(|_| path),
                Kind::Directory => DirBuilder::new().mode(0o700).create(&path).map(|()| path),
            }
        };
        let mut plan = Plan::default();
        plan.change(move |report| {
            let made = tempfile::Builder::new()
                .prefix("")
                .rand_bytes(8)
                .disable_cleanup(true)
                .make_in(&folder, make);
            report.set("path", paths::text(made.at(&folder)?.as_file()));
            Ok(())
        });
        Ok(plan)
    }
}
