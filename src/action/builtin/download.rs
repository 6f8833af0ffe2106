//! Puts a fetched file in its place on the controller.
//!
//! Ansible writes into the old file, which so keeps its mode, owner, extended attributes and other
//! names. The result is the same here, but the old content is not touched until there is room for
//! the new.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{FallocateFlags, fallocate, fgetxattr, flistxattr};
use rustix::io::Errno;
use tempfile::{Builder, NamedTempFile};

use crate::error::{Error, Result};

/// What any new file gets, less the umask.
pub const PLAIN_MODE: u32 = 0o666;

/// As in Linux.
const MAX_LINKS: usize = 40;
const MAX_ATTRIBUTE_SIZE: usize = 64 << 10;

/// `mode` is for a new file, and the umask applies to it.
pub fn store(content: impl Read, length: u64, dest: &Path, mode: u32) -> Result<()> {
    let stored = match File::options().write(true).open(dest) {
        Ok(old) => replace(content, length, old, &behind_links(dest)),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            create(content, &behind_links(dest), mode)
        }
        Err(error) => Err(error),
    };
    stored.map_err(|error| Error::io(dest, &error))
}

/// It need not exist.
fn behind_links(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.into()), follow)
        .take(MAX_LINKS + 1)
        .last()
        .unwrap_or_default()
}

fn create(content: impl Read, dest: &Path, mode: u32) -> io::Result<()> {
    filled(draft_beside(dest, mode)?, content)?.persist(dest)?;
    Ok(())
}

fn replace(mut content: impl Read, length: u64, mut old: File, dest: &Path) -> io::Result<()> {
    if !old.metadata()?.is_file() {
        return io::copy(&mut content, &mut old).map(drop);
    }
    let Some(draft) = twin_of(&old, dest) else {
        return overwrite(old, content, length);
    };

    match filled(draft, content)?.persist(dest) {
        // The old file is a mount point.
        Err(refusal) if refusal.error.kind() == ErrorKind::ResourceBusy => {
            overwrite(old, refusal.file.reopen()?, length)
        }
        persisted => Ok(persisted.map(drop)?),
    }
}

fn overwrite(mut old: File, mut content: impl Read, length: u64) -> io::Result<()> {
    reserve(&old, length)?;
    io::copy(&mut content, &mut old)?;
    old.set_len(length)?;
    old.sync_all()
}

fn draft_beside(dest: &Path, mode: u32) -> io::Result<NamedTempFile> {
    Builder::new()
        .prefix(".tine")
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(dest.parent().unwrap_or(dest))
}

fn filled(mut draft: NamedTempFile, mut content: impl Read) -> io::Result<NamedTempFile> {
    io::copy(&mut content, draft.as_file_mut())?;
    // Some file systems tell only now that they are full.
    draft.as_file().sync_data()?;
    Ok(draft)
}

/// An empty file that can take the old one's place without any other difference, if there can be
/// one.
fn twin_of(old: &File, dest: &Path) -> Option<NamedTempFile> {
    let found = old.metadata().ok().filter(|found| found.nlink() == 1)?;
    let draft = draft_beside(dest, 0o600).ok()?;
    fchown(&draft, Some(found.uid()), Some(found.gid())).ok()?;
    draft.as_file().set_permissions(found.permissions()).ok()?;
    (extended_attributes(draft.as_file()) == extended_attributes(old)).then_some(draft)
}

/// They hold access lists and the SELinux context too.
fn extended_attributes(file: &File) -> BTreeMap<Vec<u8>, Option<Vec<u8>>> {
    let mut names = vec![0; MAX_ATTRIBUTE_SIZE];
    let length = flistxattr(file, &mut names[..]).unwrap_or(0);
    let value_of = |name: &[u8]| {
        let mut value = vec![0; MAX_ATTRIBUTE_SIZE];
        fgetxattr(file, name, &mut value[..])
            .ok()
            .map(|size| value[..size].to_vec())
    };
    names[..length]
        .split(|byte| *byte == 0)
        .map(|name| (name.to_vec(), value_of(name)))
        .collect()
}

/// Makes sure of the blocks for `length` bytes. If they cannot be had, the file is as it was.
fn reserve(file: &File, length: u64) -> io::Result<()> {
    if length == 0 {
        return Ok(());
    }

    let before = file.metadata()?;
    let reserved = match fallocate(file, FallocateFlags::empty(), 0, length) {
        Err(Errno::OPNOTSUPP) => pad(file, before.len(), length),
        reserved => reserved.map_err(io::Error::from),
    };
    if reserved.is_err() {
        file.set_len(before.len())?;
        let _only_its_owner_may = file.set_modified(before.modified()?);
    }
    reserved
}

fn pad(mut file: &File, from: u64, to: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(from))?;
    io::copy(&mut io::repeat(0).take(to.saturating_sub(from)), &mut file)?;
    file.sync_data()?;
    file.rewind()
}
