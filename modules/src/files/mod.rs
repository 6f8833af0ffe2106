//! Modules that look at files or change them, and the cores they share: `attributes` for ownership
//! and modes, and `write` for replacing a file whole.

mod assemble;
pub mod attributes;
mod copy;
pub mod copy_tree;
mod delivery;
mod delivery_log;
pub mod edit;
mod file;
mod find;
mod links;
pub mod mode;
pub mod selinux;
mod slurp;
mod stat;
mod temporary;
mod times;
pub mod write;

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use tine_utils::os::accounts;
use tine_utils::report::Report;

pub use assemble::Assemble;
pub use copy::Copy;
pub use file::File;
pub use find::Find;
pub use slurp::{Fetch, Slurp};
pub use stat::Stat;
pub use temporary::Tempfile;

choices! {
    /// What is at a path, or should be.
    pub enum State {
        Absent = "absent", Directory = "directory", File = "file", Hard = "hard", Link = "link", Touch = "touch",
    }
}

impl State {
    fn at(path: impl AsRef<Path>) -> Self {
        fs::symlink_metadata(path).map_or(Self::Absent, |found| Self::of(&found))
    }

    fn of(found: &Metadata) -> Self {
        match found.file_type() {
            kind if kind.is_symlink() => Self::Link,
            kind if kind.is_dir() => Self::Directory,
            _ if found.nlink() > 1 => Self::Hard,
            _ => Self::File,
        }
    }
}

/// Ansible describes whatever a result names as its `path` or `dest`, whichever module gave it.
pub fn describe_path(report: &mut Report) {
    let Some(path) = report
        .get("path")
        .or(report.get("dest"))
        .and_then(|path| path.as_str())
    else {
        return;
    };
    let (Ok(_), Ok(found)) = (fs::metadata(path), fs::symlink_metadata(path)) else {
        return;
    };
    let context = selinux::context(path.as_ref());
    report.merge(report! {
        "uid": found.uid(),
        "gid": found.gid(),
        "owner": accounts::user_name(found.uid()).unwrap_or_else(|| found.uid().to_string()),
        "group": accounts::group_name(found.gid()).unwrap_or_else(|| found.gid().to_string()),
        "mode": mode::octal(found.mode()),
        "state": State::of(&found),
        "size": found.len(),
    });
    if let Some(context) = context {
        report.set("secontext", context.join(":"));
    }
}
