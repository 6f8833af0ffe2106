//! Writing and editing vault files, so that no failure loses a file or leaves plain text behind.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::{Builder, NamedTempFile};
use tine_utils::paths::absolute;
use tine_utils::shlex;

use super::is_encrypted;
use crate::error::{Error, Result};
use crate::process::open_files;

/// Overwrites the files in the folder `$0` and removes it, once its input closes, which happens
/// even if tine is killed.
const JANITOR: &str = r#"read -r _
find "$0" -type f -exec sh -c 'for file; do
  chmod u+rw "$file"; dd if=/dev/zero of="$file" bs=4096 count=$((($(wc -c <"$file") + 4095) / 4096)) conv=notrunc,fsync
done' sh {} + 2>/dev/null
rm -rf -- "$0""#;

/// The mode and owner that a file has after [`replace`].
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Only the user may read it.
    Private,
    /// Those of the old file, if there is one.
    AsBefore,
}

/// Writes a file in one step, and only then overwrites the blocks of an old one in plain text. A
/// link stays a link, and a device is written to as it is.
pub fn replace(path: &Path, content: &[u8], access: Access) -> Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| absolute(path));
    let failed = |error| Error::io(&path, &error);
    let old = fs::metadata(&path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(&path, content).map_err(failed);
    }

    let plain = old
        .as_ref()
        .filter(|old| old.len() > 0 && !is_vault(&path))
        .map(|old| open_to_shred(&path, old));
    let folder = path.parent().unwrap_or(&path);
    let draft = NamedTempFile::new_in(folder).map_err(failed)?;
    let written = fill(
        draft.as_file(),
        content,
        old.as_ref().filter(|_| access == Access::AsBefore),
    );
    if let Err(error) = written {
        let _best_effort = shred(draft.as_file());
        return Err(failed(error));
    }
    draft
        .persist(&path)
        .map_err(|refusal| failed(refusal.error))?;

    let Some(plain) = plain else { return Ok(()) };
    // After a power cut the name must not lead to the old blocks. Not every folder can be opened or
    // synced.
    let _best_effort = File::open(folder).and_then(|folder| folder.sync_all());
    let shredded = plain.and_then(|plain| shred(&plain));
    shredded.map_err(|error| {
        failed(error).context("The file is replaced, but its plain text is not overwritten")
    })
}

fn fill(mut draft: &File, content: &[u8], like: Option<&fs::Metadata>) -> io::Result<()> {
    draft.write_all(content)?;
    if let Some(old) = like {
        fchown(draft, Some(old.uid()), Some(old.gid()))?;
        draft.set_permissions(old.permissions())?;
    }
    draft.sync_all()
}

fn is_vault(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(64).read_to_end(&mut start))
        .is_ok()
        && is_encrypted(&start)
}

/// Keys are often read-only, which need not stop their owner.
fn open_to_shred(path: &Path, found: &fs::Metadata) -> io::Result<File> {
    let open = || File::options().write(true).open(path);
    open().or_else(|refusal| {
        fs::set_permissions(path, Permissions::from_mode(found.mode() | 0o200))
            .map_err(|_| refusal)?;
        let opened = open();
        fs::set_permissions(path, found.permissions()).and(opened)
    })
}

/// Overwrites the content where it lies. With noise, since a file system may store zeros as a hole.
fn shred(mut file: &File) -> io::Result<()> {
    let mut noise = vec![0; 64 << 10];
    let mut left = file.metadata()?.len();
    file.rewind()?;
    while left > 0 {
        let length = left.min(noise.len() as u64);
        fastrand::fill(&mut noise);
        file.write_all(&noise[..length as usize])?;
        left -= length;
    }
    file.sync_data()
}

/// Lets the user edit `content`, in a file named like `path`, and returns what it is afterwards.
pub fn edit(editor: &str, path: &Path, content: &[u8]) -> Result<Vec<u8>> {
    let words = shlex::split(editor).ok().unwrap_or_default();
    let (program, arguments) = words
        .split_first()
        .ok_or_else(|| Error::options(format!("{editor:?} is no editor.")))?;
    let private = |parent: PathBuf| {
        Builder::new()
            .prefix("tine-vault")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)
    };
    let folder = private("/dev/shm".into()).or_else(|_| private(std::env::temp_dir()));
    let folder = folder.map_err(|error| Error::io(&std::env::temp_dir(), &error))?;
    let mut janitor = open_files::command("/bin/sh");
    janitor
        .args(["-c", JANITOR])
        .arg(folder.path())
        .stdin(Stdio::piped())
        .process_group(0);
    let mut janitor = janitor
        .spawn()
        .map_err(|error| Error::io(Path::new("/bin/sh"), &error))?;

    let draft = folder
        .path()
        .join(path.file_name().unwrap_or("vault".as_ref()));
    let edited = replace(&draft, content, Access::Private).and_then(|()| {
        let first = File::options()
            .write(true)
            .open(&draft)
            .map_err(|error| Error::io(&draft, &error))?;
        let edited = match open_files::command(program)
            .args(arguments)
            .arg(&draft)
            .status()
        {
            Ok(status) if status.success() => {
                fs::read(&draft).map_err(|error| Error::io(&draft, &error))
            }
            Ok(status) => Err(Error::general(format!(
                "The editor failed ({status}), so nothing was saved."
            ))),
            Err(error) => {
                Err(Error::io(Path::new(program), &error).context("Unable to run the editor"))
            }
        };
        // An editor that saves to a new file puts the first out of the janitor's reach.
        let _must_not_cost_the_edit = shred(&first);
        edited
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
        let editor = format!(
            r#"sh -c 'printf %s "$0" >{}; cp "$0" "$0.swp"; exit 1'"#,
            note.path().display()
        );
        assert!(edit(&editor, Path::new("secrets.yml"), b"plain").is_err());
        let draft = PathBuf::from(fs::read_to_string(&note).unwrap());
        assert!(draft.ends_with("secrets.yml") && !draft.parent().unwrap().exists());
    }
}
