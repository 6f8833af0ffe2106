//! Notices that a fresh login would differ from the one that started this runner.
//!
//! Ansible starts a new shell and a new sudo for each task, so a group or a rule that one task adds holds for the next.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const SYSTEM_FILES: &[&str] = &[
    "/etc/passwd",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/sudoers",
    "/etc/pam.d",
    "/etc/security/limits.conf",
    "/etc/security/pam_env.conf",
    "/etc/login.defs",
    "/etc/environment",
    "/etc/default/locale",
    "/etc/locale.conf",
    "/etc/profile",
    "/etc/bash.bashrc",
    "/etc/bashrc",
];

/// Folders whose files count too, since an edit in place leaves the folder itself unchanged.
const SYSTEM_FOLDERS: &[&str] = &["/etc/sudoers.d", "/etc/security/limits.d", "/etc/profile.d"];

const HOME_FILES: &[&str] = &[".bashrc", ".bash_profile", ".profile", ".zshenv"];

/// The inode, size and time of change of each file that shapes a login.
#[derive(PartialEq)]
pub struct Fingerprint(Vec<Option<(u64, u64, i64, i64)>>);

impl Fingerprint {
    pub fn now() -> Fingerprint {
        let home = PathBuf::from(std::env::var_os("HOME").unwrap_or_default());
        let in_folders = SYSTEM_FOLDERS.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let paths = (SYSTEM_FILES.iter().chain(SYSTEM_FOLDERS).map(PathBuf::from))
            .chain(in_folders)
            .chain(HOME_FILES.iter().map(|name| home.join(name)));
        Fingerprint(paths.map(|path| stamp(&path)).collect())
    }
}

fn stamp(path: &Path) -> Option<(u64, u64, i64, i64)> {
    let status = fs::metadata(path).ok()?;
    Some((status.ino(), status.size(), status.ctime(), status.ctime_nsec()))
}
