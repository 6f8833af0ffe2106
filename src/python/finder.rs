//! Collects the `module_utils` that a Python module imports, directly or not.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use super::imports::{Import, embeds_in, imports_in};
use crate::config::Installation;
use crate::error::{Error, Result};
use crate::loader::{Loader, split_qualified};

const MODULE_UTILS: &str = "ansible.module_utils";
const EMBED: &str = "ansible.module_utils.embed";

/// Contents by path within the zip.
pub type Files = BTreeMap<String, Vec<u8>>;

pub fn is_module_utils(name: &str) -> bool {
    name.starts_with(MODULE_UTILS)
        || (name.starts_with("ansible_collections.") && name.contains(".plugins.module_utils"))
}

pub struct Finder<'a> {
    pub loader: &'a Loader,
    /// Where `ansible.module_utils` is: a project's own files beat ansible-core's.
    pub folders: &'a [PathBuf],
    /// What the host will have anyway.
    pub base: &'a Files,
    pub files: Files,
}

struct Found {
    source: Vec<u8>,
    is_package: bool,
    file: Option<PathBuf>,
}

impl Finder<'_> {
    /// `module` is the one that needs them.
    pub fn add(&mut self, mut imports: Vec<Import>, module: &str) -> Result<()> {
        let mut seen = HashSet::new();
        while let Some(Import { name, is_optional }) = imports.pop() {
            if !is_module_utils(&name)
                || self.has(&name)
                || !seen.insert((name.clone(), is_optional))
            {
                continue;
            }
            let parent = name.rsplit_once('.').map_or("", |(parent, _)| parent);
            imports.push(Import {
                name: parent.into(),
                is_optional: true,
            });
            if let Some(found) = self.find(&name)? {
                let package = if found.is_package { &name } else { parent };
                let source = String::from_utf8_lossy(&found.source);
                let inner = imports_in(&source, package);
                self.embed(&source, package, &inner)?;
                imports.extend(inner);
                self.insert_found(&name, found);
            } else if !is_optional && !self.may_be_attribute_of(parent)? {
                return Err(self.missing(&name, parent, module));
            }
        }
        Ok(())
    }

    /// Adds the files that this source asks for with `EmbedManager.embed`.
    pub fn embed(&mut self, source: &str, package: &str, imports: &[Import]) -> Result<()> {
        let is_embed = |name: &str| name == EMBED || name == format!("{EMBED}.EmbedManager");
        if !imports.iter().any(|import| is_embed(&import.name)) {
            return Ok(());
        }

        let embeds = embeds_in(source, package);
        if embeds.is_empty() {
            let fault = match source.contains(".embed(") {
                true => {
                    "Invalid EmbedManager request: Embed requires exactly two inline literal strings"
                }
                false => {
                    "Module embedding support was imported, but no EmbedManager.embed calls were found"
                }
            };
            return Err(Error::general(format!(
                "{fault}. Code in {package} must assign the call's result at its top level."
            )));
        }

        for (package, resource) in embeds {
            let content = self.resource(&package, &resource)?;
            let path = format!("{}/{resource}", package.replace('.', "/"));
            self.insert_file(path, content);
        }
        Ok(())
    }

    fn resource(&self, package: &str, name: &str) -> Result<Vec<u8>> {
        let fault = |what: &str| Error::general(format!("Embed {what}: {package}"));
        if !matches!(
            package.split('.').next(),
            Some("ansible" | "ansible_collections")
        ) {
            return Err(fault("must be an ansible/ansible_collections resource"));
        }

        let folder = self.folder_of(package).filter(|it| it.is_dir());
        let folder = folder.ok_or_else(|| fault("package not found while packaging module"))?;
        fs::read(folder.join(name)).map_err(|_| {
            fault(&format!(
                "resource '{name}' not found while packaging module"
            ))
        })
    }

    fn folder_of(&self, package: &str) -> Option<PathBuf> {
        let mut parts = package.split('.');
        let top = match parts.next()? {
            "ansible" => Installation::find()?.package.clone(),
            "ansible_collections" => {
                let collection = format!("{}.{}", parts.next()?, parts.next()?);
                self.loader.find_collection(&collection)?
            }
            _ => return None,
        };
        Some(top.join(PathBuf::from_iter(parts)))
    }

    fn missing(&self, name: &str, parent: &str, module: &str) -> Error {
        let collection = name
            .strip_prefix("ansible_collections.")
            .and_then(split_qualified)
            .map(|(it, _)| it);
        let error = match collection
            .filter(|collection| self.loader.find_collection(collection).is_none())
        {
            Some(collection) => format!("unable to locate collection {collection}"),
            None => format!("Looked for (['{name}', '{parent}'])"),
        };
        Error::general(format!(
            "Could not find imported module support code for {module}. {error}"
        ))
    }

    fn has(&self, name: &str) -> bool {
        let path = name.replace('.', "/");
        let written = |path: &String| {
            self.base
                .get(path)
                .or(self.files.get(path))
                .is_some_and(|it| !it.is_empty())
        };
        name == MODULE_UTILS
            || [format!("{path}.py"), format!("{path}/__init__.py")]
                .iter()
                .any(written)
    }

    /// `six` makes up its submodules as it runs.
    fn may_be_attribute_of(&self, parent: &str) -> Result<bool> {
        Ok(!parent.ends_with("module_utils")
            && (parent.starts_with("ansible.module_utils.six")
                || self.has(parent)
                || self.find(parent)?.is_some()))
    }

    /// Gives the path within the zip.
    pub fn insert(&mut self, name: &str, is_package: bool, source: Vec<u8>) -> String {
        let path = name.replace('.', "/") + if is_package { "/__init__.py" } else { ".py" };
        self.insert_file(path.clone(), source);
        path
    }

    /// Makes a package of each folder above it.
    fn insert_file(&mut self, path: String, content: Vec<u8>) {
        for package in path
            .match_indices('/')
            .map(|(end, _)| format!("{}/__init__.py", &path[..end]))
        {
            if !self.base.contains_key(&package) {
                self.files.entry(package).or_default();
            }
        }
        self.files.insert(path, content);
    }

    fn insert_found(&mut self, name: &str, found: Found) {
        let path = self.insert(name, found.is_package, found.source);
        if let Some((name, bytecode)) = found.file.and_then(|file| compiled(&file)) {
            self.files.insert(
                format!(
                    "{}/__pycache__/{name}",
                    path.rsplit_once('/').unwrap_or_default().0
                ),
                bytecode,
            );
        }
    }

    fn find(&self, name: &str) -> Result<Option<Found>> {
        let (collection, below) = match name
            .strip_prefix("ansible_collections.")
            .and_then(split_qualified)
        {
            Some((collection, rest)) => (collection, rest.strip_prefix("plugins.module_utils")),
            None => ("ansible.builtin", name.strip_prefix(MODULE_UTILS)),
        };
        let Some(below) =
            below.and_then(|below| below.strip_prefix('.').or(below.is_empty().then_some("")))
        else {
            return Ok(None);
        };
        let in_collection = Vec::from_iter(
            self.loader
                .find_collection(collection)
                .map(|it| it.join("plugins/module_utils")),
        );
        let folders = if collection == "ansible.builtin" {
            self.folders
        } else {
            &in_collection
        };
        let paths = folders
            .iter()
            .map(|folder| folder.join(below.replace('.', "/")));
        let mut candidates = paths.flat_map(|path| {
            [
                (path.join("__init__.py"), true),
                (path.with_extension("py"), false),
            ]
        });
        let found = candidates.find_map(|(file, is_package)| {
            Some(Found {
                source: fs::read(&file).ok()?,
                is_package,
                file: Some(file),
            })
        });
        // Names inside a module, such as its functions, come here too; reading ansible-core's
        // routing for each is slow.
        if collection == "ansible.builtin" && (found.is_some() || self.is_in_core(below)) {
            return Ok(found);
        }
        let runtime = self.loader.runtime(collection)?;
        let target = runtime
            .route("module_utils", below)
            .and_then(|route| route.redirect.as_deref());
        Ok(target
            .map(|target| Found {
                source: alias(target).into(),
                is_package: true,
                file: None,
            })
            .or(found))
    }

    fn is_in_core(&self, below: &str) -> bool {
        let Some((parent, _)) = below.rsplit_once('.') else {
            return false;
        };
        let top = parent.split('.').next().unwrap_or_default();
        self.folders.iter().any(|folder| {
            folder.join(top).is_dir() || folder.join(top).with_extension("py").is_file()
        })
    }
}

/// A module that stands for another.
fn alias(target: &str) -> String {
    let target =
        match split_qualified(target).filter(|_| !target.starts_with("ansible_collections.")) {
            Some((collection, name)) => {
                format!("ansible_collections.{collection}.plugins.module_utils.{name}")
            }
            None => target.into(),
        };
    format!("import sys\nimport {target} as target\nsys.modules[__name__] = target\n")
}

/// The bytecode that the controller's Python has made of a file, and its name. A host with the same
/// version of Python starts several times sooner with it, and any other passes over it.
fn compiled(source: &Path) -> Option<(String, Vec<u8>)> {
    let name = format!(
        "{}.{}.pyc",
        source.file_stem()?.display(),
        Installation::find()?.bytecode_tag()?
    );
    let (mut bytecode, metadata) = (
        fs::read(source.with_file_name("__pycache__").join(&name)).ok()?,
        source.metadata().ok()?,
    );
    // PEP 552: after the magic number come flags, and then the time and the size of the source that
    // was compiled.
    let time = metadata
        .modified()
        .ok()?
        .duration_since(UNIX_EPOCH)
        .ok()?
        .as_secs();
    let if_current = [0, time as u32, metadata.len() as u32].map(u32::to_le_bytes);
    let header = bytecode
        .get_mut(4..16)
        .filter(|header| *header == if_current.as_flattened())?;
    // The source will have another time on the host, so this marks the bytecode as not to be
    // checked against it.
    header.fill(0);
    header[0] = 1;
    Some((name, bytecode))
}
