//! Replaces a file whole: the new content is staged, validated, and renamed into place, so that a
//! full disk or a cut connection leaves the old file as it was.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::unistd::getegid;
use rustix::fs::{getxattr, listxattr};
use tempfile::{Builder, NamedTempFile};
use tine_utils::os::clock::Zone;
use tine_utils::os::process::{Output, Program};
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Result};
use tine_utils::{errno, paths};

use super::attributes::Attributes;
use super::selinux;
use crate::host::inode;
use crate::module::{Scratch, WritableHost, current_umask, process_id};

/// New content that is not in its place yet. It vanishes when dropped.
pub struct Staged {
    pub file: NamedTempFile,
    /// The private folder that holds the file, unless it already lies beside its destination.
    folder: Option<Scratch>,
}

/// Where the permissions of a newly placed file come from.
#[derive(Clone, Copy)]
pub enum Inherit<'a> {
    /// From the file that it replaces, also through a link, or else from the umask.
    Destination,
    /// From the umask, whatever it replaces.
    Umask,
    /// From nowhere. It stays private, since its mode is about to be set.
    Nothing,
    /// It takes the times and extended attributes of this file, and its mode too unless the name is
    /// new.
    Source(&'a Path),
}

impl Staged {
    /// In the destination's folder if that can be written, which saves a copy.
    pub fn beside(host: &WritableHost, dest: &str) -> Result<Self> {
        temporary_beside(host, dest)
            .map(|file| Self { file, folder: None })
            .or_else(|_| Self::apart(dest))
    }

    /// Where nothing that watches the destination's folder can see it. Validators may care for the
    /// extension.
    pub fn apart(dest: &str) -> Result<Self> {
        Self::within(Scratch::new()?, dest)
    }

    pub fn within(folder: Scratch, dest: &str) -> Result<Self> {
        let extension = Path::new(dest)
            .extension()
            .map(|extension| format!(".{}", paths::text(extension)));
        let name = format!(".source{}", extension.unwrap_or_default());
        let file = folder.create_private(&name).at(folder.path())?;
        Ok(Self {
            file,
            folder: Some(folder),
        })
    }

    pub fn holding(mut self, content: &[u8]) -> Result<Self> {
        self.file.write_all(content).at(self.file.path())?;
        Ok(self)
    }

    pub fn path(&self) -> String {
        paths::text(self.file.path())
    }

    /// Runs the user's `validate` command on the new content. Like Ansible, which runs it in check
    /// mode for `assemble`, this trusts the command to change nothing.
    pub fn validate(&self, command: &str) -> Result<Output> {
        if !command.contains("%s") {
            bail!("validate must contain %s: {command}");
        }
        let parts: Vec<String> = command
            .split("%%")
            .map(|part| part.replace("%s", &self.path()))
            .collect();
        Program::parse(&parts.join("%"))?.query()
    }

    /// The same, failing unless the command succeeds.
    pub fn require_valid(&self, command: &str) -> Result<Output> {
        let output = self.validate(command)?;
        if !output.succeeded() {
            bail!(
                "failed to validate: rc:{} error:{}",
                output.rc,
                output.stderr
            );
        }
        Ok(output)
    }

    /// Puts the content in place. `unsafe_writes` allows writing into the old file where renaming
    /// is impossible.
    pub fn install(
        self,
        host: &WritableHost,
        dest: &str,
        inherit: Inherit,
        unsafe_writes: bool,
    ) -> Result<()> {
        let source = self.file.path();
        let renamed = match &self.folder {
            None => rename_over(host, source, dest, inherit),
            Some(_) => temporary_beside(host, dest).and_then(|mut near| {
                io::copy(&mut File::open(source)?, &mut near)?;
                rename_over(host, near.path(), dest, inherit)
            }),
        };

        match renamed {
            Err(error) if unsafe_writes && error.kind() != ErrorKind::StorageFull => {
                overwrite(host, source, dest).at(dest)
            }
            renamed => renamed
                .at(dest)
                .map_err(|cause| failure!("Failed to replace '{dest}': {cause}")),
        }
    }
}

/// Gives a file this content, in one step.
pub fn replace(host: &WritableHost, dest: &str, content: &[u8]) -> Result<()> {
    Staged::beside(host, dest)?
        .holding(content)?
        .install(host, dest, Inherit::Destination, false)
}

fn temporary_beside(host: &WritableHost, dest: &str) -> io::Result<NamedTempFile> {
    let folder = Path::new(".").join(paths::dirname(dest));
    host.create_temporary(Builder::new().prefix(".tine_tmp"), folder)
}

fn overwrite(host: &WritableHost, source: &Path, dest: &str) -> io::Result<()> {
    io::copy(&mut File::open(source)?, &mut host.create(dest)?)?;
    Ok(())
}

fn rename_over(host: &WritableHost, new: &Path, dest: &str, inherit: Inherit) -> io::Result<()> {
    let keeps_source = host.has(Change::RemoteCopyKeepsSource);
    let takes_after_old = match inherit {
        Inherit::Destination => true,
        Inherit::Source(_) => !keeps_source && !paths::is_link(dest),
        Inherit::Umask | Inherit::Nothing => false,
    };
    let old = fs::metadata(dest).ok().filter(|_| takes_after_old);

    // Ansible renames from the home folder, so a file gets its new folder's default access list
    // only where that is impossible.
    let device = |path: &Path| fs::metadata(path).ok().map(|found| found.dev());
    if device(new) == device(paths::expand_user("~").as_ref()) {
        host.remove_xattr(new, "system.posix_acl_access").ok();
    }

    if let Inherit::Source(source) = inherit {
        copy_metadata(host, source, new)?;
    }

    match (&old, inherit) {
        (Some(old), _) if !host.has(Change::ReplacedFileKeepsXattrs) => {
            unless_forbidden(host.chown(new, old.uid(), old.gid()))?;
            unless_forbidden(host.chmod(new, old.mode()))?;
            if let Some(context) = selinux::context(dest.as_ref()) {
                selinux::set_context(host, new, &context)?;
            }
        }
        (Some(old), _) => {
            unless_forbidden(host.chown(new, old.uid(), old.gid()))?;
            copy_permissions(host, dest.as_ref(), new)?;
        }
        (None, Inherit::Nothing) => {}
        (None, Inherit::Source(_)) if keeps_source && fs::symlink_metadata(dest).is_ok() => {}
        (None, _) => unless_forbidden(host.chmod(new, 0o666 & !current_umask()))?,
    }
    if old.is_none() && !host.has(Change::SetgidFolderGivesGroup) {
        unless_forbidden(host.lchown(new, None, Some(getegid().as_raw())))?;
    }
    if old.is_none() {
        selinux::set_default_context(host, new, dest.as_ref())?;
    }

    host.rename(new, dest)
}

/// Only root may give a file away, and some file systems keep no modes.
fn unless_forbidden(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| {
        if error.kind() == ErrorKind::PermissionDenied {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// The mode and the extended attributes, which hold access lists and the SELinux context.
fn copy_permissions(host: &WritableHost, from: &Path, to: &Path) -> io::Result<()> {
    let mut names = vec![0; 64 * 1024];
    let mut value = vec![0; 64 * 1024];
    let length = listxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..length]
        .split(|&byte| byte == 0)
        .filter(|name| !name.is_empty())
    {
        // Like `cp -a`, keep those that this user may and this file system can.
        getxattr(from, name, &mut value[..])
            .and_then(|size| host.set_xattr(to, name, &value[..size]))
            .ok();
    }
    unless_forbidden(host.chmod(to, fs::metadata(from)?.mode()))
}

/// Permissions and times, but not the owner.
pub fn copy_metadata(host: &WritableHost, from: &Path, to: &Path) -> io::Result<()> {
    host.copy_times(from, to)?;
    copy_permissions(host, from, to)
}

/// Keeps a dated copy beside a file, and returns its name.
pub fn back_up(host: &WritableHost, path: &str) -> Result<String> {
    let backup = backup_name(path);
    host.note_file_named_after_process();

    let copy = || {
        let found = fs::metadata(path)?;
        host.copy(path, &backup)?;
        unless_forbidden(host.chown(&backup, found.uid(), found.gid()))?;
        copy_metadata(host, path.as_ref(), backup.as_ref())
    };
    copy().map_err(|error| {
        failure!("Could not make backup of '{path}' to '{backup}'.")
            .because(errno::numbered(&error))
    })?;

    let flags = inode::flags(path.as_ref()).unwrap_or_default();
    Attributes::flags(flags).apply(host, &backup)?;
    Ok(backup)
}

pub fn backup_name(path: &str) -> String {
    let time = Zone::local().now().format("%F@%T~");
    format!("{path}.{}.{time}", process_id())
}
