//! The rules of `docs/architecture.md` that can be read off the source.

use std::fs;
use std::path::{Path, PathBuf};

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn files_below(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| files_below(&entry.unwrap().path()))
            .collect(),
        Err(_) => Vec::from_iter(Some(path.with_extension("rs")).filter(|file| file.exists())),
    }
}

/// In the order of `lib.rs`.
fn subjects() -> Vec<&'static str> {
    include_str!("../src/lib.rs")
        .lines()
        .filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';'))
        .collect()
}

/// Each file's path within `src/` and its code, without comments and unit tests. A part is a
/// folder, or a file without its extension.
fn code_of(parts: &[&str]) -> Vec<(String, String)> {
    let mut found = Vec::new();

    for part in parts {
        let files = files_below(&src().join(part));
        assert!(!files.is_empty(), "src/{part} does not exist");

        for file in files
            .iter()
            .filter(|it| it.extension() == Some("rs".as_ref()))
        {
            let source = fs::read_to_string(file).unwrap();
            let code: Vec<_> = source
                .lines()
                .take_while(|line| *line != "#[cfg(test)]")
                .filter(|line| !line.trim_start().starts_with("//"))
                .collect();

            let name = file.strip_prefix(src()).unwrap().display().to_string();
            found.push((name, code.join("\n")));
        }
    }
    found
}

/// Where the code of these parts has any of the words, as `file: word`.
fn mentions(parts: &[&str], words: &[&str]) -> Vec<String> {
    let mut found = Vec::new();
    for (file, code) in code_of(parts) {
        for word in words.iter().filter(|word| code.contains(**word)) {
            found.push(format!("{file}: {word}"));
        }
    }
    found
}

/// The first word of each path that starts at the crate, also inside `crate::{a, b::c}`.
fn subjects_used(source: &str) -> Vec<&str> {
    let paths = source
        .split("crate::")
        .skip(1)
        .flat_map(|rest| match rest.strip_prefix('{') {
            Some(list) => list.split(';').next().unwrap().split(',').collect(),
            None => vec![rest],
        });
    paths
        .map(|path| {
            path.trim_start()
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
                .unwrap()
        })
        .collect()
}

#[test]
fn no_subject_reaches_into_a_later_one() {
    let src = src();
    let subjects = subjects();

    let mut faults = Vec::new();
    for (rank, subject) in subjects.iter().enumerate() {
        for file in files_below(&src.join(subject)) {
            let source = fs::read_to_string(&file).unwrap();
            let later = subjects_used(&source)
                .into_iter()
                .filter(|used| subjects[rank + 1..].contains(used));
            faults.extend(later.map(|used| format!("{} uses {used}", file.display())));
        }
    }

    assert!(subjects.len() > 10);
    assert_eq!(faults, [""; 0]);
}

#[test]
fn no_subject_knows_what_it_must_not() {
    let forbidden = [
        ("doctor", "connection"),
        ("galaxy", "playbook"),
        ("galaxy", "inventory"),
        ("callback", "executor"),
        ("explain", "connection"),
        ("connection", "vars"),
        ("connection", "playbook"),
    ];

    for (subject, unknown) in forbidden {
        for (file, code) in code_of(&[subject]) {
            assert!(
                !subjects_used(&code).contains(&unknown),
                "{file} uses {unknown}"
            );
        }
    }

    // Lookups use `playbook` only for the syntax `key=value`.
    assert_eq!(mentions(&["lookup"], &["Task"]), [""; 0]);
}

#[test]
fn what_decides_the_next_task_does_no_io() {
    let deciders = [
        "executor/play_hosts",
        "executor/strategy",
        "executor/play_run/rounds",
    ];
    let io = [
        "fs::",
        "io::",
        "net::",
        "process::",
        "thread::",
        "time::",
        "env::",
        "nix::",
        "python::",
        "connection::",
        "event::warn",
        "event::verbose",
        "event::notify",
        "Callback",
        "Terminal",
        "Workers",
        "Loader",
    ];

    assert_eq!(mentions(&deciders, &io), [""; 0]);
}

/// clippy forbids `println!` and its kin everywhere, which leaves the streams themselves.
#[test]
fn only_callbacks_and_commands_print() {
    let mut engine = subjects();
    engine.retain(|subject| !["callback", "cli"].contains(subject));

    // A hook's program is given the stream, and tine writes nothing to it.
    assert_eq!(
        mentions(&engine, &["stdout()", "stderr()"]),
        ["converge/ending.rs: stdout()"]
    );
}

#[test]
fn nothing_is_cast_to_get_round_the_layering() {
    // Templates have objects of their own, which they cast back themselves.
    let mut others = subjects();
    others.retain(|subject| *subject != "template");

    assert_eq!(mentions(&others, &["dyn Any", "downcast"]), [""; 0]);
}

#[test]
fn no_global_steers_loading_or_running() {
    let parts = [
        "config",
        "inventory",
        "vars",
        "playbook",
        "executor",
        "converge",
        "explain",
        "cli",
    ];

    let mut globals = Vec::new();
    for (file, code) in code_of(&parts) {
        let lines = code
            .lines()
            .map(|line| line.trim_start().trim_start_matches("pub "));
        for declaration in lines.filter_map(|line| line.strip_prefix("static ")) {
            let (name, _) = declaration.split_once(':').unwrap();
            globals.push(format!("{file}: {name}"));
        }
    }

    // The installations that were found, two constant sets of words, and the counter that gives
    // tasks their ids.
    assert_eq!(
        globals,
        [
            "config/installation/mod.rs: USERS",
            "config/installation/mod.rs: BESIDE",
            "inventory/export.rs: NAMES",
            "vars/names.rs: NAMES",
            "playbook/task.rs: NEXT"
        ]
    );
}
