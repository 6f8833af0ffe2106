//! What every subject needs from the host: programs, paths and accounts.

pub mod accounts;
pub mod paths;
pub mod process;

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::report::Report;

/// Ansible describes whatever a result names as its `path` or `dest`, whichever module gave it.
pub fn describe_path(report: &mut Report) {
    let Some(path) = report.get("path").or(report.get("dest")).and_then(|path| path.as_str()) else { return };
    let (Ok(_), Ok(found)) = (fs::metadata(path), fs::symlink_metadata(path)) else { return };
    let state = match () {
        () if found.is_symlink() => "link",
        () if found.is_dir() => "directory",
        () if found.nlink() > 1 => "hard",
        () => "file",
    };
    report.merge(report! {
        "uid": found.uid(),
        "gid": found.gid(),
        "owner": accounts::user_name(found.uid()).unwrap_or_else(|| found.uid().to_string()),
        "group": accounts::group_name(found.gid()).unwrap_or_else(|| found.gid().to_string()),
        "mode": octal(found.mode()),
        "state": state,
        "size": found.len(),
    });
}

/// Permission bits as results show them.
pub fn octal(mode: u32) -> String {
    format!("0{:03o}", mode & 0o7777)
}
