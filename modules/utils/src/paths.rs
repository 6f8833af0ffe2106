//! Paths as text, with the rules of Python's `os.path`.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::{env, io};

use nix::unistd::{AccessFlags, access, getuid};
use tempfile::{Builder, TempDir};

use crate::os::accounts::User;
use crate::pattern::Glob;
use crate::report::{AtPath, Result};
use crate::surrogates;

/// Expands `$VARIABLE`, then a leading `~`. What is unknown stays as it is.
pub fn expand(path: &str) -> String {
    expand_user(&expand_variables(path))
}

pub fn expand_variables(text: &str) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        let (name, length) = match after
            .strip_prefix('{')
            .and_then(|inside| inside.split_once('}'))
        {
            Some((name, _)) => (name, name.len() + 2),
            None => {
                let end =
                    after.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
                let length = end.unwrap_or(after.len());
                (&after[..length], length)
            }
        };
        expanded += before;
        expanded += &env::var(name).unwrap_or_else(|_| format!("${}", &after[..length]));
        rest = &after[length..];
    }
    expanded + rest
}

pub fn expand_user(path: &str) -> String {
    let Some(rest) = path.strip_prefix('~') else {
        return path.to_owned();
    };
    let (name, tail) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = match name {
        "" => env::var("HOME")
            .ok()
            .or_else(|| Some(User::with_id(getuid().as_raw())?.home)),
        name => User::named(name).map(|user| user.home),
    };
    match home.map(|home| format!("{}{tail}", home.trim_end_matches('/'))) {
        None => path.to_owned(),
        Some(expanded) if expanded.is_empty() => "/".to_owned(),
        Some(expanded) => expanded,
    }
}

/// `glob.glob`: the paths that match a shell pattern, in the system's order. A hidden name matches
/// only where the pattern has its dot.
pub fn glob(pattern: &str) -> Vec<String> {
    let has_wildcards = |text: &str| text.contains(['*', '?', '[']);
    let (folder, name) = (dirname(pattern), basename(pattern));
    let folders = if has_wildcards(folder) {
        glob(folder)
    } else {
        vec![folder.to_owned()]
    };
    if !has_wildcards(name) {
        let paths = folders.iter().map(|folder| join(folder, name));
        return paths
            .filter(|path| from_text(path).symlink_metadata().is_ok())
            .collect();
    }
    let (wanted, mut found) = (Glob::new(name), Vec::new());
    let matches = |entry: &&String| {
        (name.starts_with('.') || !entry.starts_with('.')) && wanted.matches(entry)
    };
    for folder in folders {
        let entries = list_unsorted(Path::new(".").join(from_text(&folder)));
        found.extend(
            entries
                .iter()
                .filter(matches)
                .map(|entry| join(&folder, entry)),
        );
    }
    found
}

/// `os.path.join`
pub fn join(folder: &str, name: &str) -> String {
    Path::new(folder).join(name).to_string_lossy().into_owned()
}

/// Everything after the last slash.
pub fn basename(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Everything before the last slash.
pub fn dirname(path: &str) -> &str {
    let head = &path[..path.len() - basename(path).len()];
    if head.bytes().all(|byte| byte == b'/') {
        head
    } else {
        head.trim_end_matches('/')
    }
}

/// Resolves `.`, `..` and doubled slashes, without looking at the host.
pub fn normal(path: impl AsRef<Path>) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.as_ref().components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() || normal.has_root() => {
                normal.pop();
            }
            _ => normal.push(part),
        }
    }
    if normal.as_os_str().is_empty() {
        ".".into()
    } else {
        normal
    }
}

/// `os.path.normpath`, which keeps exactly two leading slashes as they are.
pub fn normalize(path: &str) -> String {
    let has_two_slashes = path.starts_with("//") && !path.starts_with("///");
    format!(
        "{}{}",
        if has_two_slashes { "/" } else { "" },
        normal(path).display()
    )
}

/// `os.path.abspath`: `..` is resolved by the text alone, so links are not followed.
pub fn absolute(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    if path.is_absolute() {
        normal(path)
    } else {
        normal(env::current_dir().unwrap_or_default().join(path))
    }
}

/// An absolute path with every link resolved, even if what it ends at does not exist.
pub fn real(path: impl AsRef<Path>) -> String {
    fn resolve(path: &Path, links_left: &mut u8) -> PathBuf {
        let mut resolved = PathBuf::new();
        for part in path.components() {
            resolved = normal(resolved.join(part));
            if let (Ok(target), 1..) = (fs::read_link(&resolved), *links_left) {
                *links_left -= 1;
                resolved = resolve(&resolved.with_file_name(target), links_left);
            }
        }
        resolved
    }
    text(resolve(
        &env::current_dir().unwrap_or_default().join(path),
        &mut 40,
    ))
}

pub fn text(path: impl AsRef<Path>) -> String {
    surrogates::decode(path.as_ref().as_os_str().as_encoded_bytes())
}

/// Undoes [`text`], for a name that has come from the host and need not be UTF-8.
pub fn from_text(path: &str) -> PathBuf {
    OsString::from_vec(surrogates::encode(path)).into()
}

pub fn exists(path: impl AsRef<Path>) -> bool {
    path.as_ref().exists()
}

pub fn is_dir(path: impl AsRef<Path>) -> bool {
    path.as_ref().is_dir()
}

pub fn is_file(path: impl AsRef<Path>) -> bool {
    path.as_ref().is_file()
}

pub fn is_link(path: impl AsRef<Path>) -> bool {
    path.as_ref().is_symlink()
}

pub fn permits(path: impl AsRef<Path>, wanted: AccessFlags) -> bool {
    access(path.as_ref(), wanted).is_ok()
}

/// The contents of a text file, if it can be read. Bytes that are not UTF-8 are replaced, so a
/// result may hold it.
pub fn read(path: impl AsRef<Path>) -> Option<String> {
    fs::read(path)
        .ok()
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// The contents of a file that is to be written back: `surrogates::encode` restores every byte.
pub fn read_verbatim(path: impl AsRef<Path>) -> Option<String> {
    fs::read(path).ok().map(|bytes| surrogates::decode(&bytes))
}

/// The names in a folder, sorted; none if it cannot be read.
pub fn list(folder: impl AsRef<Path>) -> Vec<String> {
    let mut names = list_unsorted(folder);
    names.sort();
    names
}

/// The same in the system's order, which Ansible's facts keep and playbooks take the `first` of.
pub fn list_unsorted(folder: impl AsRef<Path>) -> Vec<String> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| text(entry.file_name()))
        .collect()
}

/// What one folder holds, in the order that the system gives. A link to a folder counts as a
/// folder.
#[derive(Default)]
pub struct Listing {
    pub folders: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
}

impl Listing {
    pub fn of(folder: &Path) -> io::Result<Self> {
        let paths = fs::read_dir(folder)?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<Vec<_>>>()?;
        let (folders, files) = paths.into_iter().partition(|path| path.is_dir());
        Ok(Self { folders, files })
    }

    /// Everything below a folder that can be read, without following links.
    pub fn of_tree(root: &Path) -> Self {
        let (mut all, mut pending) = (Self::default(), vec![root.to_owned()]);
        while let Some(folder) = pending.pop() {
            let listing = Self::of(&folder).unwrap_or_default();
            pending.extend(
                listing
                    .folders
                    .iter()
                    .rev()
                    .filter(|folder| !folder.is_symlink())
                    .cloned(),
            );
            all.folders.extend(listing.folders);
            all.files.extend(listing.files);
        }
        all
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter().chain(&self.files)
    }
}

/// `open(path).read()`: the file must be UTF-8, and its lines come to end in `\n`.
pub fn read_text(path: &str) -> Result<String> {
    Ok(with_plain_newlines(&fs::read_to_string(path).at(path)?))
}

pub fn with_plain_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A new folder that only this user can enter. It is removed when the value is dropped.
pub fn private_folder(parent: &Path) -> Result<TempDir> {
    let permissions = Permissions::from_mode(0o700);
    Builder::new()
        .prefix("tine-")
        .permissions(permissions)
        .tempdir_in(parent)
        .at(parent)
}
