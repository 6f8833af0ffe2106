//! `copy` with `remote_src` of a whole folder: adds what is missing and rewrites what differs.

use std::fs;

use std::path::Path;

use tine_utils::os::accounts;
use tine_utils::os::digest::Algorithm;
use tine_utils::paths::{self, Listing};
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Result};

use super::attributes::Attributes;
use super::write::copy_metadata;
use crate::module::{Context, WritableHost};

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
    /// Without one, the folders are only compared.
    pub host: Option<&'a WritableHost>,
    pub ownership: Attributes,
    /// The option `local_follow`. Left out, links are kept in new folders and passed over in old
    /// ones.
    pub follow: Option<bool>,
    pub context: &'a Context<'link>,
}

impl TreeCopy<'_, '_> {
    /// Says whether anything has differed.
    pub fn reconcile(&self, source: &Path, dest: &Path) -> Result<bool> {
        let mut changed = true;
        if dest.exists() {
            changed = self.merge(source, dest)?;
            if changed && !self.context.has(Change::TreeCopyIsWhole) {
                self.context.warn("tine copies the whole tree. ansible-core 2.14 may miss changes in deeper folders.");
            }
        } else if let Some(host) = self.host {
            duplicate_folder(host, source, dest, self.follow)?;
        } else {
            return Ok(true);
        }

        let _owners = accounts::Memory::on();
        for path in [dest]
            .into_iter()
            .chain(Listing::of_tree(dest).paths().map(AsRef::as_ref))
        {
            changed |= self
                .ownership
                .reconcile(self.host, path, self.context)?
                .is_change;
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
                if let Some(host) = self.host
                    && !is_passed_over
                {
                    duplicate(host, from, &to, self.follow, false)?;
                }
            }
        }
        Ok(changed)
    }
}

fn duplicate(
    host: &WritableHost,
    from: &Path,
    to: &Path,
    follow: Option<bool>,
    keep_times: bool,
) -> Result<()> {
    if from.is_symlink() && follow != Some(true) && !to.exists() {
        return host.symlink(fs::read_link(from).at(from)?, to).at(to);
    }
    if from.is_dir() {
        return duplicate_folder(host, from, to, follow);
    }

    host.copy(from, to).at(from)?;
    if keep_times {
        copy_metadata(host, from, to).at(to)?;
    }
    Ok(())
}

/// Links are copied as links, unless `follow` is true.
pub fn duplicate_folder(
    host: &WritableHost,
    source: &Path,
    dest: &Path,
    follow: Option<bool>,
) -> Result<()> {
    let listing = Listing::of(source).at(source)?;
    host.create_dir_all(dest).at(dest)?;

    for from in listing.paths() {
        let to = dest.join(from.file_name().unwrap_or_default());
        duplicate(host, from, &to, follow, true)?;
    }
    copy_metadata(host, source, dest).at(dest)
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
