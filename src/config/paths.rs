//! Paths as users write them: with `~`, `$NAME` and `..`.

use std::env;
use std::path::{Component, Path, PathBuf};

use nix::unistd::User;

/// Python's `expanduser`.
pub fn expand_user(path: &str) -> String {
    let Some(rest) = path.strip_prefix('~') else { return path.into() };
    let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home =
        if user.is_empty() { env::home_dir() } else { User::from_name(user).ok().flatten().map(|user| user.dir) };
    match home {
        Some(home) if rest.is_empty() => home.to_string_lossy().into_owned(),
        Some(home) => format!("{}{rest}", home.to_string_lossy().trim_end_matches('/')),
        None => path.into(),
    }
}

/// Python's `expandvars`: a name that is not set stays as written.
pub fn expand_variables(text: &str) -> String {
    let mut pieces = text.split('$');
    let mut expanded = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let word =
            || piece.split_at(piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len()));
        let (name, rest) = piece.strip_prefix('{').and_then(|braced| braced.split_once('}')).unwrap_or_else(word);
        match env::var(name) {
            Ok(value) => expanded.extend([&value, rest]),
            Err(_) => expanded.extend(["$", piece]),
        }
    }
    expanded
}

/// Python's `abspath`: `..` is resolved by the text alone, so links are not followed.
pub fn absolute(path: &Path) -> PathBuf {
    let mut normal = if path.is_absolute() { PathBuf::new() } else { env::current_dir().unwrap_or_default() };
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(normal.pop()),
            part => normal.push(part),
        }
    }
    normal
}

/// The absolute form of a path from a setting or an option, which counts from `base` or the current folder.
pub fn resolve_path(path: &str, base: Option<&Path>) -> PathBuf {
    let path = match path.split_once("{{CWD}}") {
        Some((before, after)) => format!("{before}{}{after}", absolute(Path::new("")).display()),
        None => path.into(),
    };
    absolute(&base.unwrap_or(Path::new("")).join(expand_user(&expand_variables(&path))))
}
