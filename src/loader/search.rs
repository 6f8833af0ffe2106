//! Where Ansible looks for a file that is named by a relative path.

use std::fs;
use std::path::{Path, PathBuf};

use tine_utils::paths::absolute;

use super::{Loader, closes_loop};
use crate::config::{Change, Setting, resolve_path, unquote};
use crate::error::{Error, ErrorKind, Result};

impl Loader {
    /// The absolute form of a path that counts from the playbook's folder.
    pub fn resolve(&self, path: &str) -> PathBuf {
        resolve_path(unquote(path), Some(&self.basedir()))
    }

    /// Finds a task's file: in each folder of `search_path` and then the playbook's, first under
    /// `subfolder` (`files`, `templates` or `vars`) and then directly.
    pub fn find(&self, search_path: &[PathBuf], subfolder: &str, name: &str) -> Result<PathBuf> {
        self.find_for_lookup(search_path, subfolder, name, false)
    }

    /// Like [`Loader::find`], but in a role, tasks in a subfolder of `tasks` also find what lies in
    /// `tasks` itself.
    pub fn find_for_lookup(
        &self,
        search_path: &[PathBuf],
        subfolder: &str,
        name: &str,
        in_role: bool,
    ) -> Result<PathBuf> {
        let is_absolute = name.starts_with(['/', '~']);
        let is_named = name.split('/').next() == Some(subfolder);
        let subfolder = match is_named && self.config().has(Change::SubfolderNotDoubled) {
            true => "",
            false => subfolder,
        };

        let candidates = match is_absolute {
            true => vec![resolve_path(name, None)],
            false if name.is_empty() => Vec::new(),
            false => self
                .folders_to_search(search_path, subfolder, in_role)
                .iter()
                .map(|folder| folder.join(name))
                .collect(),
        };
        candidates.iter().find(|path| path.exists()).cloned().ok_or_else(|| {
            let searched = (!is_absolute).then_some(&candidates[..]);
            Error::new(ErrorKind::FileNotFound, not_found_in(Path::new(name), searched)).with_help(
                "If you are using a module and expect the file to exist on the remote, see the remote_src option.",
            )
        })
    }

    fn folders_to_search(
        &self,
        search_path: &[PathBuf],
        subfolder: &str,
        in_role: bool,
    ) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for folder in search_path {
            if let Some(tasks) = folder
                .parent()
                .filter(|parent| in_role && parent.ends_with("tasks"))
            {
                folders.extend([tasks.with_file_name(subfolder), tasks.into()]);
            }
            folders.extend([folder.join(subfolder), folder.clone()]);
        }
        let basedir = self.basedir();
        folders.extend([basedir.join(subfolder), basedir]);
        folders
    }

    /// Finds a file of tasks that is included from `folder`. If there is none, gives the last place
    /// that was tried.
    pub fn find_included(
        &self,
        folder: &Path,
        subfolder: &Path,
        name: &str,
        in_role: bool,
    ) -> PathBuf {
        let name = unquote(name);
        if name.starts_with(['/', '~']) {
            return resolve_path(name, None);
        }
        let in_role = in_role || is_role(folder);
        let root = if in_role && folder.ends_with("tasks") {
            folder.parent().unwrap_or(folder)
        } else {
            folder
        };
        let basedir = self.basedir();
        let mut folders = vec![root.join(subfolder)];
        if in_role && !Path::new(name).ends_with(subfolder) {
            folders.push(root.join("tasks"));
        }
        folders.extend([subfolder.into(), root.into(), basedir.join(subfolder)]);
        // Ansible leaves `..` in the first path, and shows it so.
        let others = folders.iter().map(|folder| absolute(folder.join(name)));
        let found = [folder.join(subfolder).join(name)]
            .into_iter()
            .chain(others)
            .find(|path| path.exists());
        found.unwrap_or_else(|| absolute(basedir.join(name)))
    }

    /// The files that hold the variables called `name` in `folder`: one file, or every file below a
    /// folder of that name.
    pub fn find_vars_files(&self, folder: &Path, name: &str) -> Vec<PathBuf> {
        let extensions: Vec<_> = [""]
            .into_iter()
            .chain(self.config.words(Setting::YamlFilenameExtensions))
            .collect();
        let mut files = Vec::new();
        match extensions
            .iter()
            .map(|extension| folder.join(format!("{name}{extension}")))
            .find(|path| path.exists())
        {
            Some(path) if path.is_dir() => collect_vars_files(&path, &extensions, &mut files),
            found => files.extend(found),
        }
        files
    }
}

pub fn not_found(path: &Path) -> String {
    not_found_in(path, None)
}

fn not_found_in(name: &Path, searched: Option<&[PathBuf]>) -> String {
    let list = |paths: &[PathBuf]| {
        paths
            .iter()
            .map(|path| format!("\n\t{}", path.display()))
            .collect::<String>()
    };
    let searched = searched
        .map(|paths| format!("\nSearched in:{}", list(paths)))
        .unwrap_or_default();
    format!(
        "Could not find or access '{}'{searched} on the Ansible Controller.",
        name.display()
    )
}

fn is_role(folder: &Path) -> bool {
    let marks = [
        "tasks/main.yml",
        "tasks/main.yaml",
        "tasks/main",
        "meta/main.yml",
        "meta/main.yaml",
        "meta/main",
    ];
    folder
        .ancestors()
        .take(2)
        .any(|root| marks.iter().any(|mark| root.join(mark).exists()))
}

/// In the order of their names, leaving out hidden files and backups.
pub fn collect_vars_files(folder: &Path, extensions: &[&str], files: &mut Vec<PathBuf>) {
    collect_below(folder, folder, extensions, files);
}

fn collect_below(top: &Path, folder: &Path, extensions: &[&str], files: &mut Vec<PathBuf>) {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let extension = name.rfind('.').map_or("", |dot| &name[dot..]);
        if name.starts_with('.') || name.ends_with('~') {
            continue;
        }
        if path.is_dir() && extension.is_empty() && !closes_loop(&path, top) {
            collect_below(top, &path, extensions, files);
        } else if path.is_file() && (extension.is_empty() || extensions.contains(&extension)) {
            files.push(path);
        }
    }
}
