//! A new version is put together beside the old one, so that a failure leaves the old one whole.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{Error, Result};

/// It is removed, with whatever it still holds, when it is dropped.
pub struct Stage(TempDir);

impl Stage {
    /// `folder` is created if need be.
    pub fn within(folder: &Path) -> Result<Stage> {
        let create = || tempfile::Builder::new().prefix(".tine-").tempdir_in(folder);
        fs::create_dir_all(folder)
            .and_then(|()| create())
            .map(Stage)
            .map_err(|error| Error::io(folder, &error))
    }

    /// The folder that is to be installed.
    pub fn content(&self) -> PathBuf {
        self.scratch("content")
    }

    /// A path for a download or a clone.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put_in_place(&self, place: &Path) -> Result<()> {
        let old = self.scratch("old");
        let swap = || {
            fs::create_dir_all(place.parent().unwrap_or(place))?;
            if place.symlink_metadata().is_ok() {
                fs::rename(place, &old)?;
            }
            fs::rename(self.content(), place).inspect_err(|_| drop(fs::rename(&old, place)))
        };
        swap().map_err(|error| Error::io(place, &error))
    }
}

/// Replaces a link that is there, and does not write through it.
pub fn write_file(path: &Path, content: &str) -> Result<()> {
    let _may_be_missing = fs::remove_file(path);
    let written =
        fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, content));
    written.map_err(|error| Error::io(path, &error))
}

/// What a folder holds, sorted; nothing if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

pub fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
