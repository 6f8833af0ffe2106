//! The parts of `os.path` that only templates use, and `ntpath`. They work on text, and keep
//! trailing slashes where `std::path` does not.

use std::path::{Path, PathBuf};

use tine_utils::paths::{self, absolute};

use crate::error::Result;

/// The folder and the name.
fn split_at_last<'p>(path: &'p str, separators: &[char]) -> (&'p str, &'p str) {
    let (folder, name) = path.split_at(path.rfind(separators).map_or(0, |at| at + 1));
    (
        Some(folder.trim_end_matches(separators))
            .filter(|trimmed| !trimmed.is_empty())
            .unwrap_or(folder),
        name,
    )
}

pub fn split_extension(path: &str) -> [&str; 2] {
    let stem_and_extension = paths::basename(path).trim_start_matches('.');
    let length = stem_and_extension
        .rfind('.')
        .map_or(0, |dot| stem_and_extension.len() - dot);
    path.split_at(path.len() - length).into()
}

fn components(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

pub fn relative(path: &str, start: &str) -> Result<String> {
    if path.is_empty() {
        fail!("no path specified");
    }
    let (path, start) = (absolute(Path::new(path)), absolute(Path::new(start)));
    let shared = path
        .iter()
        .zip(&start)
        .take_while(|(left, right)| left == right)
        .count();
    let steps: PathBuf = start
        .iter()
        .skip(shared)
        .map(|_| "..".as_ref())
        .chain(path.iter().skip(shared))
        .collect();
    Ok(paths::normalize(&steps.to_string_lossy()))
}

pub fn common(paths: &[&str]) -> Result<String> {
    let Some(first) = paths.first() else {
        fail!("commonpath() arg is an empty sequence")
    };
    if paths
        .iter()
        .any(|path| path.starts_with('/') != first.starts_with('/'))
    {
        fail!("Can't mix absolute and relative paths");
    }
    let shared = |path: &&str| {
        components(path)
            .zip(components(first))
            .take_while(|(left, right)| left == right)
            .count()
    };
    let parts: Vec<_> = components(first)
        .take(paths.iter().map(shared).min().unwrap_or(0))
        .collect();
    Ok(format!(
        "{}{}",
        if first.starts_with('/') { "/" } else { "" },
        parts.join("/")
    ))
}

/// The matches that are files.
pub fn glob_files(pattern: &str) -> Vec<String> {
    let mut found = paths::glob(pattern);
    found.retain(|path| paths::from_text(path).is_file());
    found
}

const WINDOWS_SEPARATORS: &[char] = &['/', '\\'];

/// A drive is a letter with a colon, or `\\server\share`.
pub fn windows_split_drive(path: &str) -> [&str; 2] {
    let length = match path.as_bytes() {
        [b'/' | b'\\', b'/' | b'\\', ..] => {
            let is_long_form = path
                .get(..8)
                .is_some_and(|start| start.replace('/', "\\").eq_ignore_ascii_case(r"\\?\UNC\"));
            path.match_indices(WINDOWS_SEPARATORS)
                .nth(if is_long_form { 5 } else { 3 })
                .map_or(path.len(), |(at, _)| at)
        }
        [_, b':', ..] => 2,
        _ => 0,
    };
    path.split_at(length).into()
}

pub fn windows_split(path: &str) -> (String, &str) {
    let [drive, rest] = windows_split_drive(path);
    let (folder, name) = split_at_last(rest, WINDOWS_SEPARATORS);
    ([drive, folder].concat(), name)
}
