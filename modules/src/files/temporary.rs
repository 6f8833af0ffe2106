//! `tempfile`: makes a private file or folder with a name of its own.

use std::path::{Path, PathBuf};
use std::{env, io};

use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Result};
use tine_utils::value::str_repr;

use crate::module::{Context, Module, Plan, WritableHost};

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

    fn plan(&self, context: &Context) -> Result<Plan<'_>> {
        for (option, text) in [("prefix", &self.prefix), ("suffix", &self.suffix)] {
            if text.contains('/') && context.has(Change::TempfileRefusesSlash) {
                bail!(
                    "{option} must be a valid file name component, got {}",
                    str_repr(text)
                );
            }
        }
        let folder = self.path.as_ref().map_or_else(env::temp_dir, PathBuf::from);

        let mut plan = Plan::default();
        plan.change(move |host, report| {
            let mut builder = tempfile::Builder::new();
            builder.prefix("").rand_bytes(8).disable_cleanup(true);

            let made = host.make_temporary(&builder, &folder, |random| self.make(host, random));
            report.set("path", paths::text(made.at(&folder)?.as_file()));
            Ok(())
        });
        Ok(plan)
    }
}

impl Tempfile {
    fn make(&self, host: &WritableHost, random: &Path) -> io::Result<PathBuf> {
        // In lower case, as Python's names are: playbooks name accounts and containers after them.
        let name = paths::text(random.file_name().unwrap_or_default()).to_lowercase();
        let path = random.with_file_name(format!("{}{name}{}", self.prefix, self.suffix));

        match self.state {
            Kind::File => host.create_private(&path).map(|_| path),
            Kind::Directory => host.create_private_dir(&path).map(|()| path),
        }
    }
}
