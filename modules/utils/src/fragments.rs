//! The fragments of `assemble`, which may be on the host or on the controller.

use std::path::PathBuf;

use crate::paths;
use crate::pattern::{Flags, Pattern};

/// The files to join, in order.
pub fn list(
    folder: &str,
    regexp: Option<&str>,
    ignore_hidden: bool,
) -> Result<Vec<PathBuf>, String> {
    if !paths::is_dir(folder) {
        let problem = if paths::exists(folder) {
            "is not a directory"
        } else {
            "does not exist"
        };
        return Err(format!("Source ({folder}) {problem}"));
    }
    let regexp = regexp.unwrap_or_default();
    let pattern = Pattern::new(regexp, Flags::default());
    let pattern = pattern.map_err(|error| format!("Invalid Regexp ({error}) in \"{regexp}\""))?;
    let is_wanted = |name: &String| {
        pattern.is_found(name) == Ok(true) && !(ignore_hidden && name.starts_with('.'))
    };
    let names = paths::list(folder).into_iter().filter(is_wanted);
    Ok(names
        .map(|name| paths::from_text(&paths::join(folder, &name)))
        .filter(|path| path.is_file())
        .collect())
}

/// On the controller, Ansible adds a newline even to a delimiter that ends in one.
pub fn join(contents: &[Vec<u8>], delimiter: Option<&str>, on_controller: bool) -> Vec<u8> {
    let mut delimiter = delimiter.map(unescape).unwrap_or_default();
    if !delimiter.is_empty() && (on_controller || !delimiter.ends_with('\n')) {
        delimiter.push('\n');
    }
    let mut joined = Vec::new();
    for (index, content) in contents.iter().enumerate() {
        joined.extend(content);
        if index + 1 < contents.len() {
            joined.extend((!content.ends_with(b"\n")).then_some(b'\n'));
            joined.extend(delimiter.bytes());
        }
    }
    joined
}

fn unescape(text: &str) -> String {
    const ESCAPES: [(&str, &str); 5] = [
        (r"\n", "\n"),
        (r"\t", "\t"),
        (r"\r", "\r"),
        (r"\'", "'"),
        ("\\\"", "\""),
    ];
    let unescape = |part: &str| {
        ESCAPES
            .iter()
            .fold(part.to_owned(), |part, (from, to)| part.replace(from, to))
    };
    text.split(r"\\")
        .map(unescape)
        .collect::<Vec<_>>()
        .join("\\")
}
