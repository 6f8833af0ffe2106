//! `os.path` and `ntpath`. They work on text, and keep trailing slashes where `std::path` does not.

use std::fs;
use std::path::{Path, PathBuf};

use crate::config::absolute;
use crate::error::Result;

/// The folder and the name.
fn split_at_last<'p>(path: &'p str, separators: &[char]) -> (&'p str, &'p str) {
    let (folder, name) = path.split_at(path.rfind(separators).map_or(0, |at| at + 1));
    (Some(folder.trim_end_matches(separators)).filter(|trimmed| !trimmed.is_empty()).unwrap_or(folder), name)
}

pub fn split(path: &str) -> (&str, &str) {
    split_at_last(path, &['/'])
}

pub fn join(folder: &str, name: &str) -> String {
    Path::new(folder).join(name).to_string_lossy().into_owned()
}

pub fn split_extension(path: &str) -> [&str; 2] {
    let stem_and_extension = split(path).1.trim_start_matches('.');
    let length = stem_and_extension.rfind('.').map_or(0, |dot| stem_and_extension.len() - dot);
    path.split_at(path.len() - length).into()
}

fn components(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

pub fn normalize(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut parts = Vec::new();
    for part in components(path) {
        if part != ".." || (parts.pop_if(|last| *last != "..").is_none() && root.is_empty()) {
            parts.push(part);
        }
    }
    if root.is_empty() && parts.is_empty() { ".".into() } else { format!("{root}{}", parts.join("/")) }
}

pub fn relative(path: &str, start: &str) -> Result<String> {
    if path.is_empty() {
        fail!("no path specified");
    }
    let (path, start) = (absolute(Path::new(path)), absolute(Path::new(start)));
    let shared = path.iter().zip(&start).take_while(|(left, right)| left == right).count();
    let steps: PathBuf = start.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect();
    Ok(normalize(&steps.to_string_lossy()))
}

/// Follows links as far as the path exists.
pub fn real(path: &str) -> PathBuf {
    let mut links_left = 40;
    follow(absolute(Path::new("")), Path::new(path), &mut links_left)
}

fn follow(mut resolved: PathBuf, path: &Path, links_left: &mut u32) -> PathBuf {
    for part in path {
        let next = absolute(&resolved.join(part));
        resolved = match fs::read_link(&next) {
            Ok(target) if *links_left > 0 => {
                *links_left -= 1;
                follow(resolved, &target, links_left)
            }
            _ => next,
        };
    }
    resolved
}

pub fn common(paths: &[&str]) -> Result<String> {
    let Some(first) = paths.first() else { fail!("commonpath() arg is an empty sequence") };
    if paths.iter().any(|path| path.starts_with('/') != first.starts_with('/')) {
        fail!("Can't mix absolute and relative paths");
    }
    let shared =
        |path: &&str| components(path).zip(components(first)).take_while(|(left, right)| left == right).count();
    let parts: Vec<_> = components(first).take(paths.iter().map(shared).min().unwrap_or(0)).collect();
    Ok(format!("{}{}", if first.starts_with('/') { "/" } else { "" }, parts.join("/")))
}

/// The files that match, in the order in which their folder lists them, as Python gives them.
pub fn glob_files(pattern: &str) -> Vec<String> {
    let mut found = vec![String::from(if pattern.starts_with('/') { "/" } else { "" })];
    for part in pattern.trim_start_matches('/').split('/') {
        found = found
            .iter()
            .flat_map(|folder| matching_names(folder, part).into_iter().map(|name| join(folder, &name)))
            .collect();
    }
    found.retain(|path| Path::new(path).is_file());
    found
}

fn matching_names(folder: &str, part: &str) -> Vec<String> {
    let pattern = glob::Pattern::new(&part.replace("**", "*")).ok().filter(|_| part.contains(['*', '?', '[']));
    let Some(pattern) = pattern else { return vec![part.into()] };
    let entries = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| pattern.matches(name) && (part.starts_with('.') || !name.starts_with('.'))).collect()
}

const WINDOWS_SEPARATORS: &[char] = &['/', '\\'];

/// A drive is a letter with a colon, or `\\server\share`.
pub fn windows_split_drive(path: &str) -> [&str; 2] {
    let length = match path.as_bytes() {
        [b'/' | b'\\', b'/' | b'\\', ..] => {
            let is_long_form =
                path.get(..8).is_some_and(|start| start.replace('/', "\\").eq_ignore_ascii_case(r"\\?\UNC\"));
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
