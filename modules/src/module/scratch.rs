//! Room for the files that a module needs in order to look, such as an archive to compare with.

#![expect(clippy::disallowed_methods)]

use std::fs::File;
use std::path::{Path, PathBuf};
use std::{env, io};

use tempfile::{Builder, NamedTempFile, TempDir};
use tine_utils::paths;
use tine_utils::report::Result;

use super::WritableHost;

/// A private folder that vanishes when dropped. Writing into it is no change to the host.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Result<Self> {
        paths::private_folder(&env::temp_dir()).map(Self)
    }

    /// In a folder of the user's, where it can be noticed.
    pub fn within(_: &WritableHost, parent: &Path) -> Result<Self> {
        paths::private_folder(parent).map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.path().join(paths::basename(name))
    }

    pub fn create(&self, name: &str) -> io::Result<File> {
        File::create(self.path_of(name))
    }

    /// A file that only its owner may open.
    pub fn create_private(&self, name: &str) -> io::Result<NamedTempFile> {
        Builder::new()
            .prefix(paths::basename(name))
            .rand_bytes(0)
            .tempfile_in(self.path())
    }
}
