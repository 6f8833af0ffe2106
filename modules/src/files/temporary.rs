//! `tempfile`: makes a private file or folder with a name of its own.

use std::env;
use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::host::paths;
use crate::module::{Context, Module, Plan};
use crate::python;
use crate::report::{AtPath, Result};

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
                bail!("{option} must be a valid file name component, got {}", python::quoted(text));
            }
        }
        let folder = self.path.as_ref().map_or_else(env::temp_dir, PathBuf::from);
        let make = |path: &Path| match self.state {
            Kind::File => OpenOptions::new().write(true).create_new(true).mode(0o600).open(path).map(drop),
            Kind::Directory => DirBuilder::new().mode(0o700).create(path),
        };
        let mut plan = Plan::default();
        plan.change(move |report| {
            let mut builder = tempfile::Builder::new();
            builder.prefix(&self.prefix).suffix(&self.suffix).rand_bytes(8).disable_cleanup(true);
            report.set("path", paths::text(builder.make_in(&folder, make).at(&folder)?.path()));
            Ok(())
        });
        Ok(plan)
    }
}
