//! `copy` with `remote_src` of a whole folder: adds what is missing and rewrites what differs.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use tine_utils::os::accounts;
use tine_utils::os::digest::Algorithm;
use tine_utils::paths::{self, Listing};
use tine_utils::report::{AtPath, Result};

use super::attributes::Attributes;
use super::write::copy_metadata;
use crate::module::Context;

/// Names that Ansible's comparison of two folders passes over.
const IGNORED: &[&str] = &[
    "RCS",
    "CVS",
    "tags",
    ".git",
    ".hg",
    ".bzr",
    "_darcs",
    "__pycache__",
];

pub struct TreeCopy<'a, 'link> {
    pub ownership: Attributes,
    /// The option `local_follow`. Left out, links are kept in new folders and passed over in old
    /// ones.
    pub follow: Option<bool>,
    pub context: &'a Context<'link>,
}

impl TreeCopy<'_, '_> {
    pub fn run(&self, source: &Path, dest: &Path) -> Result<bool> {
        let mut changed = !dest.exists();
        if !changed {
            changed = self.merge(source, dest)?;
        } else if self.context.check_mode {
            return Ok(true);
        } else {
            self.duplicate_folder(source, dest)?;
        }

        let _owners = accounts::Memory::on();
        for path in [dest]
            .into_iter()
            .chain(Listing::of_tree(dest).paths().map(AsRef::as_ref))
        {
            changed |= self.ownership.ensure(path, self.context)?;
        }
        Ok(changed)
    }

    fn merge(&self, source: &Path, dest: &Path) -> Result<bool> {
        let mut changed = false;
        for from in Listing::of(source).at(source)?.paths() {
            let name = from.file_name().unwrap_or_default();
            let to = dest.join(name);
            if IGNORED.contains(&paths::text(name).as_str()) {
                continue;
            } else if from.is_dir() && to.is_dir() {
                changed |= self.merge(from, &to)?;
            } else if to.symlink_metadata().is_err()
                || from.is_file() && to.is_file() && differ(from, &to)?
            {
                changed = true;
                let is_passed_over = from.is_symlink() && self.follow.is_none() && !to.exists();
                if !self.context.check_mode && !is_passed_over {
                    self.duplicate(from, &to, false)?;
                }
            }
        }
        Ok(changed)
    }

    fn duplicate(&self, from: &Path, to: &Path, keep_times: bool) -> Result<()> {
        if from.is_symlink() && self.follow != Some(true) && !to.exists() {
            return symlink(fs::read_link(from).at(from)?, to).at(to);
        }
        if from.is_dir() {
            return self.duplicate_folder(from, to);
        }
        fs::copy(from, to).at(from)?;
        if keep_times {
            copy_metadata(from, to).at(to)
        } else {
            Ok(())
        }
    }

    pub fn duplicate_folder(&self, source: &Path, dest: &Path) -> Result<()> {
        let listing = Listing::of(source).at(source)?;
        fs::create_dir_all(dest).at(dest)?;
        for from in listing.paths() {
            self.duplicate(from, &dest.join(from.file_name().unwrap_or_default()), true)?;
        }
        copy_metadata(source, dest).at(dest)
    }
}

/// Files of the same size and time count as equal without being read.
fn differ(one: &Path, other: &Path) -> Result<bool> {
    let signature = |path: &Path| {
        fs::metadata(path)
            .and_then(|found| Ok((found.len(), found.modified()?)))
            .at(path)
    };
    Ok(signature(one)? != signature(other)?
        && Algorithm::Sha1.of_file(one)? != Algorithm::Sha1.of_file(other)?)
}
