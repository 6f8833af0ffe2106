//! Installed collections, and the roles and playbooks in them.

use std::path::{Path, PathBuf};

use super::Loader;
use crate::config::{Installation, Setting};
use crate::value::Str;

/// Cuts `namespace.collection.rest` into `namespace.collection` and `rest`.
pub fn split_qualified(name: &str) -> Option<(&str, &str)> {
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_');
    let (second_dot, _) = name.match_indices('.').nth(1)?;
    let (collection, rest) = (&name[..second_dot], &name[second_dot + 1..]);
    (collection.split('.').all(is_word) && !rest.is_empty() && !rest.contains('/'))
        .then_some((collection, rest))
}

/// A built-in name without its collection.
pub fn short_name(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.")
        .or_else(|| name.strip_prefix("ansible.legacy."))
        .unwrap_or(name)
}

pub(super) fn is_core(collection: &str) -> bool {
    matches!(collection, "ansible.builtin" | "ansible.legacy")
}

/// The collection that a file is part of, by its path.
pub fn collection_of(path: &Path) -> Option<Str> {
    let mut below = path
        .iter()
        .skip_while(|part| *part != "ansible_collections")
        .skip(1);
    Some(format!("{}.{}", below.next()?.display(), below.next()?.display()).into())
}

impl Loader {
    /// Makes the collections beside a playbook known.
    pub fn add_collections_beside(&self, playbook_folder: &Path) {
        let folder = playbook_folder.join("collections");
        if folder.is_dir() && !self.places().collections.contains(&folder) {
            self.change_places(|places| places.collections.push(folder));
        }
    }

    /// The folder of `namespace.collection`.
    pub fn find_collection(&self, collection: &str) -> Option<PathBuf> {
        let places = self.places();
        let roots = places
            .collections
            .iter()
            .map(PathBuf::as_path)
            .chain(self.config.paths(Setting::CollectionsPaths));
        let roots = roots.map(|root| {
            root.parent()
                .filter(|_| root.ends_with("ansible_collections"))
                .unwrap_or(root)
        });
        let is_scanned = self.config.flag(Setting::CollectionsScanSysPath) && !is_core(collection);
        let installed =
            std::iter::once_with(|| is_scanned.then(Installation::find).flatten()).flatten();
        let roots =
            roots.chain(installed.flat_map(|it| it.site_packages.iter().map(PathBuf::as_path)));
        roots
            .map(|root| {
                root.join("ansible_collections")
                    .join(collection.replace('.', "/"))
            })
            .find(|path| path.is_dir())
    }

    /// Finds a role by its qualified name, or by a short one in `collections`: its collection, name
    /// and folder.
    pub fn find_collection_role(
        &self,
        name: &str,
        collections: &[Str],
    ) -> Option<(Str, Str, PathBuf)> {
        let find = |collection: &str, role: &str| {
            let folder = self
                .find_collection(collection)?
                .join("roles")
                .join(role.replace('.', "/"));
            folder.is_dir().then(|| {
                (
                    collection.into(),
                    role.rsplit('.').next().unwrap_or(role).into(),
                    folder,
                )
            })
        };
        match split_qualified(name) {
            Some((collection, role)) => find(collection, role),
            None => collections
                .iter()
                .find_map(|collection| find(collection, name)),
        }
    }

    pub fn find_collection_playbook(&self, name: &str) -> Option<PathBuf> {
        let (collection, rest) = split_qualified(name)?;
        let (stem, extensions) = match rest.rsplit_once('.') {
            Some((stem, extension @ ("yml" | "yaml"))) => (stem, vec![extension]),
            _ => (rest, vec!["yml", "yaml"]),
        };
        let stem = self
            .find_collection(collection)?
            .join("playbooks")
            .join(stem.replace('.', "/"));
        extensions
            .into_iter()
            .map(|extension| stem.with_extension(extension))
            .find(|path| path.is_file())
    }
}
