//! Which Python an `ansible-playbook` starts, where its text plainly says so.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use tine_utils::paths::absolute;
use tine_utils::shlex;

use super::python::Python;
use super::{is_program, search_path};

/// Nix lists every package that a command needs on its third line.
const MOST_READ: u64 = 16 << 10;

/// `None` for a wrapper, which may do anything.
pub fn python_of(command: &Path) -> Option<Python> {
    // Nix moves the script aside, and puts a program in its place that only sets `PATH`.
    let wrapped = command.with_file_name(".ansible-playbook-wrapped");
    let text = start_of(&wrapped).or_else(|| start_of(command))?;
    if !text.contains("from ansible") && !text.contains("ansible-core==") {
        return None;
    }

    let mut words = interpreter_in(&text)?;
    let program = match words.remove(0) {
        name if name.contains('/') => absolute(name),
        name => on_path(&name)?,
    };
    let are_options = words.iter().all(|word| word.starts_with('-'));
    are_options.then(|| Python::read(program, words, folders_added_by(&text)))
}

/// Of a binary, only its first bytes.
pub fn start_of(file: &Path) -> Option<String> {
    let mut file = File::open(file).ok()?;
    let mut start = vec![0; 2];
    file.read_exact(&mut start).ok()?;
    if start == b"#!" {
        start.reserve(MOST_READ as usize);
        file.take(MOST_READ).read_to_end(&mut start).ok()?;
    }
    Some(String::from_utf8_lossy(&start).into_owned())
}

/// The program, and then its options.
fn interpreter_in(script: &str) -> Option<Vec<String>> {
    let mut lines = script.lines();
    let shebang = lines.next()?.strip_prefix("#!")?;

    // pip writes this where the path has a space, or is too long for the kernel.
    let words = match lines.next().and_then(|it| it.strip_prefix("'''exec' ")) {
        Some(line) => {
            let words = line.trim_end().strip_suffix(r#" "$0" "$@""#)?;
            shlex::split(Some(words).filter(|it| !it.contains(['$', '`']))?).ok()?
        }
        None => shebang.split_whitespace().map(String::from).collect(),
    };

    let is_env = |word: &String| word.ends_with("/env") || word == "-S";
    let words = Vec::from_iter(words.into_iter().skip_while(is_env));
    let name = Path::new(words.first()?).file_name()?.to_str()?;
    name.contains("python").then_some(words)
}

fn folders_added_by(script: &str) -> Vec<PathBuf> {
    let lines = script.lines().filter(|it| it.contains("site.addsitedir("));
    let quoted = lines.flat_map(|line| line.split('\''));
    quoted
        .filter(|text| text.starts_with('/') && text.ends_with("-packages"))
        .map(PathBuf::from)
        .collect()
}

fn on_path(name: &str) -> Option<PathBuf> {
    let mut files = search_path().into_iter().map(|folder| folder.join(name));
    files.find(|file| is_program(file)).map(absolute)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interpreter_is_read_only_where_it_is_plain() {
        let pips = |words| format!("#!/bin/sh\n'''exec' {words} \"$0\" \"$@\"\n' '''\n");
        for (script, expected) in [
            ("#!/usr/bin/python3 -sP\n".into(), "/usr/bin/python3|-sP"),
            ("#! /usr/bin/env python3\n".into(), "python3"),
            ("#!/usr/bin/env -S python3 -E\n".into(), "python3|-E"),
            (pips("\"/my env/bin/python\""), "/my env/bin/python"),
            (pips("\"$(dirname \"$0\")\"/'python'"), ""),
            ("#!/usr/bin/env bash\nexec pyenv exec\n".into(), ""),
            ("#!\n".into(), ""),
        ] {
            let words = interpreter_in(&script).unwrap_or_default();
            assert_eq!(words.join("|"), expected, "{script}");
        }
    }
}
