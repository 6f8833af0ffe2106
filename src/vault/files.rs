//! Writing and editing vault files, so that no failure loses a file or leaves plain text behind.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::{Builder, NamedTempFile};

use crate::config::{absolute, open_files};
use crate::error::{Error, Result};

/// The mode and owner that a file has after [`replace`].
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Only the user may read it.
    Private,
    /// Those of the old file, if there is one.
    AsBefore,
}

/// Writes a file in one step. A link stays a link, and a device is written to as it is.
pub fn replace(path: &Path, content: &[u8], access: Access) -> Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| absolute(path));
    let old = fs::metadata(&path).ok();
    let write = || -> io::Result<()> {
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return fs::write(&path, content);
        }
        let mut draft = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        draft.write_all(content)?;
        if let Some(old) = old.as_ref().filter(|_| access == Access::AsBefore) {
            fchown(&draft, Some(old.uid()), Some(old.gid()))?;
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.as_file().sync_all()?;
        Ok(draft.persist(&path).map(drop)?)
    };
    write().map_err(|error| Error::io(&path, &error))
}

/// Lets the user edit `content`, in a file named like `path`, and returns what it is afterwards.
pub fn edit(editor: &str, path: &Path, content: &[u8]) -> Result<Vec<u8>> {
    let words = shlex::split(editor).unwrap_or_default();
    let (program, arguments) =
        words.split_first().ok_or_else(|| Error::options(format!("{editor:?} is no editor.")))?;
    let private = |parent: PathBuf| {
        Builder::new().prefix("tine-vault").permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
    };
    let folder = private("/dev/shm".into()).or_else(|_| private(std::env::temp_dir()));
    let folder = folder.map_err(|error| Error::io(&std::env::temp_dir(), &error))?;
    // It removes the folder when its input closes, which happens even if tine is killed.
    let mut janitor = open_files::command("/bin/sh");
    janitor.args(["-c", r#"read -r _; rm -rf -- "$0""#]).arg(folder.path()).stdin(Stdio::piped()).process_group(0);
    let mut janitor = janitor.spawn().map_err(|error| Error::io(Path::new("/bin/sh"), &error))?;

    let draft = folder.path().join(path.file_name().unwrap_or("vault".as_ref()));
    let edited = replace(&draft, content, Access::Private).and_then(|()| {
        match open_files::command(program).args(arguments).arg(&draft).status() {
            Ok(status) if status.success() => fs::read(&draft).map_err(|error| Error::io(&draft, &error)),
            Ok(status) => Err(Error::general(format!("The editor failed ({status}), so nothing was saved."))),
            Err(error) => Err(Error::io(Path::new(program), &error).context("Unable to run the editor")),
        }
    });
    janitor.wait().ok();
    edited
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failing_editor_yields_nothing_and_leaves_nothing() {
        let note = NamedTempFile::new().unwrap();
        let editor = format!(r#"sh -c 'printf %s "$0" >{}; cp "$0" "$0.swp"; exit 1'"#, note.path().display());
        assert!(edit(&editor, Path::new("secrets.yml"), b"plain").is_err());
        let draft = PathBuf::from(fs::read_to_string(&note).unwrap());
        assert!(draft.ends_with("secrets.yml") && !draft.parent().unwrap().exists());
    }
}
