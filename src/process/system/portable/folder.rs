//! The run's folder, for sockets and passed files. The first process that needs it makes it, and it
//! is removed when the last process of the run has ended, however that does.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, PipeReader, PipeWriter};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::OnceLock;

use nix::unistd::Uid;

use crate::process::open_files;

/// How the folders of all runs start. `TMPDIR` differs between users, and may be too long for the
/// path of a socket.
pub const PREFIX: &str = "/tmp/tine-run-";

const JANITOR: &str = r#"trap '' HUP INT TERM; read -r _; rm -rf "$1""#;

struct Folder {
    path: PathBuf,
    /// The janitor's input, which ends when no process has the other end any more.
    input: PipeReader,
    _lifeline: PipeWriter,
}

fn of_the_run() -> io::Result<&'static Folder> {
    static FOLDER: OnceLock<Folder> = OnceLock::new();
    if let Some(folder) = FOLDER.get() {
        return Ok(folder);
    }

    let random = getrandom::u64().map_err(io::Error::other)?;
    let (input, _lifeline) = io::pipe()?;
    Ok(FOLDER.get_or_init(|| Folder {
        path: format!("{PREFIX}{random:016x}").into(),
        input,
        _lifeline,
    }))
}

pub fn share_with_forks() -> io::Result<()> {
    of_the_run().map(drop)
}

/// Other users can reach what they know the name of.
pub fn public() -> io::Result<&'static Path> {
    let Folder { path, input, .. } = of_the_run()?;
    if make(path)? {
        // In a group of its own, the janitor lives through whatever ends tine's group.
        open_files::command("/bin/sh")
            .args(["-c", JANITOR, "sh"])
            .arg(path)
            .current_dir("/")
            .process_group(0)
            .stdin(input.try_clone()?)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        fs::set_permissions(path, Permissions::from_mode(0o711))?;
    }
    Ok(path)
}

pub fn private() -> io::Result<PathBuf> {
    let path = public()?.join("private");
    make(&path)?;
    Ok(path)
}

/// Says whether it is new. One that is there already must be ours.
fn make(path: &Path) -> io::Result<bool> {
    let is_ours = |found: fs::Metadata| found.is_dir() && found.uid() == Uid::effective().as_raw();
    match DirBuilder::new().mode(0o700).create(path) {
        Ok(()) => Ok(true),
        Err(_) if path.symlink_metadata().is_ok_and(is_ours) => Ok(false),
        Err(error) => Err(error),
    }
}
