//! Paths as text, with the rules of Python's `os.path`.

use std::env;

use nix::unistd::getuid;

use super::accounts::User;

/// Expands `$VARIABLE`, then a leading `~`. What is unknown stays as it is.
pub fn expand(path: &str) -> String {
    expand_user(&expand_variables(path))
}

pub fn expand_variables(text: &str) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        let (name, length) = match after.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
            Some((name, _)) => (name, name.len() + 2),
            None => {
                let end = after.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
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
    let Some(rest) = path.strip_prefix('~') else { return path.to_owned() };
    let (name, tail) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = match name {
        "" => env::var("HOME").ok().or_else(|| Some(User::with_id(getuid().as_raw())?.home)),
        name => User::named(name).map(|user| user.home),
    };
    match home.map(|home| format!("{}{tail}", home.trim_end_matches('/'))) {
        None => path.to_owned(),
        Some(expanded) if expanded.is_empty() => "/".to_owned(),
        Some(expanded) => expanded,
    }
}

/// The paths that match a shell pattern.
pub fn glob(pattern: &str) -> Vec<String> {
    let mut pattern = pattern.to_owned();
    while pattern.contains("**") {
        pattern = pattern.replace("**", "*");
    }
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    match glob::glob_with(&pattern, options) {
        Ok(paths) if pattern.contains(['*', '?', '[']) => {
            paths.flatten().map(|path| path.to_string_lossy().into_owned()).collect()
        }
        _ => std::fs::symlink_metadata(&pattern).map(|_| pattern).into_iter().collect(),
    }
}
