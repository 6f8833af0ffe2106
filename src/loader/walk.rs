//! Going down a tree of folders, through links but not round a loop of them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::event;

/// Whether a walk from `top` has reached a folder that it is inside already. If so, it is warned
/// of.
pub fn closes_loop(folder: &Path, top: &Path) -> bool {
    let identity = |path: &Path| {
        fs::metadata(path)
            .ok()
            .map(|found| (found.dev(), found.ino()))
    };
    let Some(own) = identity(folder) else {
        return false;
    };

    let mut above = folder
        .ancestors()
        .skip(1)
        .take_while(|above| above.starts_with(top));
    let is_loop = above.any(|above| identity(above) == Some(own));
    if is_loop {
        event::warn(format!(
            "Skipping {}, since links lead from there to a folder that holds it.",
            folder.display()
        ));
    }
    is_loop
}

/// In the order of their paths. At a depth of 1, only the folder's own.
pub fn files_below(top: &Path, depth: usize) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut open = vec![(top.to_owned(), depth)];
    while let Some((folder, depth)) = open.pop() {
        for path in fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
        {
            if path.is_file() {
                files.push(path);
            } else if depth > 1 && !closes_loop(&path, top) {
                open.push((path, depth - 1));
            }
        }
    }
    files.sort();
    files
}
