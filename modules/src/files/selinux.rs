//! SELinux contexts: user, role, type and level. They live in an extended attribute, so no library
//! is needed.

use std::io;
use std::path::Path;

use rustix::fs::lgetxattr;
use rustix::io::Errno;
use tine_utils::os::process::{Program, which};
use tine_utils::paths;

use crate::module::WritableHost;

const ATTRIBUTE: &str = "security.selinux";

pub fn is_enabled() -> bool {
    paths::exists("/sys/fs/selinux/enforce") && paths::exists("/etc/selinux/config")
}

pub fn context(path: &Path) -> Option<Vec<String>> {
    let mut label = [0; 4096];
    let length = is_enabled()
        .then(|| lgetxattr(path, ATTRIBUTE, &mut label[..]))?
        .ok()?;
    split(&String::from_utf8_lossy(&label[..length]))
}

/// The context that the policy wants for a path.
pub fn default_context(path: &Path) -> Option<Vec<String>> {
    let program = Program::new(is_enabled().then(|| which("matchpathcon"))??);
    split(
        &program
            .args(["-n", "--", &paths::text(path)])
            .query_checked()
            .ok()?
            .stdout,
    )
}

/// Says whether the file system took the context: NFS, FUSE and their like have one for the whole
/// mount.
pub fn set_context(host: &WritableHost, path: &Path, context: &[String]) -> io::Result<bool> {
    let label = format!("{}\0", context.join(":"));
    match host.lset_xattr(path, ATTRIBUTE, label.as_bytes()) {
        Err(Errno::NOTSUP) => Ok(false),
        outcome => Ok(outcome.map(|()| true)?),
    }
}

/// Gives a file the context that the policy wants for `path`, where it is or is about to be.
pub fn set_default_context(host: &WritableHost, file: &Path, path: &Path) -> io::Result<()> {
    if let Some(context) = default_context(path) {
        set_context(host, file, &context)?;
    }
    Ok(())
}

fn split(label: &str) -> Option<Vec<String>> {
    let parts: Vec<_> = label
        .trim_end_matches(['\0', '\n'])
        .splitn(4, ':')
        .map(str::to_owned)
        .collect();
    (parts.len() >= 3).then_some(parts)
}
