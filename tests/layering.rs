//! Each subject of `src/` uses only those that `lib.rs` lists before it.

use std::fs;
use std::path::{Path, PathBuf};

fn files_below(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| files_below(&entry.unwrap().path()))
            .collect(),
        Err(_) => Vec::from_iter(Some(path.with_extension("rs")).filter(|file| file.exists())),
    }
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
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let subjects: Vec<_> = include_str!("../src/lib.rs")
        .lines()
        .filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';'))
        .collect();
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
