//! Paths as users write them: with `~`, `$NAME` and `..`.

use std::path::{Path, PathBuf};

use tine_utils::paths::{absolute, expand};

/// The absolute form of a path from a setting or an option, which counts from `base` or the current
/// folder.
pub fn resolve_path(path: &str, base: Option<&Path>) -> PathBuf {
    let path = match path.split_once("{{CWD}}") {
        Some((before, after)) => format!("{before}{}{after}", absolute(Path::new("")).display()),
        None => path.into(),
    };
    absolute(base.unwrap_or(Path::new("")).join(expand(&path)))
}

/// Where tine keeps what only saves time, as `~/.cache/tine/NAME`.
pub fn cache_folder(name: &str) -> Option<PathBuf> {
    let cache = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
    Some(cache.join("tine").join(name))
}
