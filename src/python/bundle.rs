//! A module's file, and for a Python module the zips of everything that it imports.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use sha2::{Digest, Sha256};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::imports::imported_names;
use crate::config::ANSIBLE_VERSION;
use crate::error::{Error, Result};
use crate::loader::{Installation, Loader, PluginKind, collection_of, split_qualified};

const MODULE_UTILS: &str = "ansible.module_utils";

/// What the server on the host imports, whatever the module.
const CORE_IMPORTS: [&str; 4] = [
    "ansible.module_utils.basic",
    "ansible.module_utils._internal._ansiballz._loader",
    "ansible.module_utils._internal._json._profiles._module_legacy_c2m",
    "ansible.module_utils._internal._json._profiles._module_legacy_m2c",
];

/// The oldest way to ask for `AnsibleModule`.
const COMMON_MARK: &str = "#<<INCLUDE_ANSIBLE_MODULE_COMMON>>";

pub enum Code {
    /// `core` is the same for nearly all modules; `own` has the module itself and its other imports.
    Python {
        name: String,
        shebang: String,
        core: Bundle,
        own: Bundle,
    },
    /// Text that does not use `module_utils`, in any language. `shebang` is its first line, without `#!`.
    Script {
        shebang: Option<String>,
        source: String,
    },
    Binary(Vec<u8>),
}

#[derive(Clone)]
pub struct Bundle {
    pub hash: String,
    pub zip: Arc<[u8]>,
}

/// Source by path within the zip.
type Files = BTreeMap<String, Vec<u8>>;

/// Read once for each process, as Ansible does for each run.
pub fn code_of(file: &Path, loader: &Loader) -> Result<Arc<Code>> {
    static KNOWN: LazyLock<Mutex<HashMap<PathBuf, Arc<Code>>>> = LazyLock::new(Mutex::default);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if !known.contains_key(file) {
        known.insert(file.into(), Arc::new(read_code(file, loader)?));
    }
    Ok(known[file].clone())
}

fn read_code(file: &Path, loader: &Loader) -> Result<Code> {
    let bytes = fs::read(file).map_err(|error| Error::io(file, &error))?;
    let source = String::from_utf8_lossy(&bytes).replace(COMMON_MARK, "from ansible.module_utils.basic import *");
    let name = import_name(file);
    let imports = imported_names(&source, name.rsplit_once('.').map_or("", |(package, _)| package));
    let shebang = source.lines().next().and_then(|line| line.strip_prefix("#!")).map(String::from);
    if bytes.iter().take(1024).any(|byte| byte.is_ascii_control() && !b"\x07\x08\t\n\x0c\r\x1b".contains(byte)) {
        return Ok(Code::Binary(bytes));
    } else if !imports.iter().any(|name| is_module_utils(name)) {
        return Ok(Code::Script { shebang, source });
    }
    let installation = Installation::require(format_args!("the Python module {}", file.display()))?;
    let mut folders = loader.plugin_folders(PluginKind::ModuleUtils);
    folders.push(installation.package.join("module_utils"));
    let mut finder = Finder { loader, folders, files: Files::new() };
    let version = format!("__version__ = '{ANSIBLE_VERSION}'\n__author__ = 'Ansible, Inc.'\n");
    finder.files.extend([
        ("ansible/__init__.py".into(), version.into()),
        ("ansible/module_utils/__init__.py".into(), Vec::new()),
    ]);
    finder.add(CORE_IMPORTS.map(String::from).into())?;
    let core = finder.files.clone();
    finder.add(imports)?;
    finder.insert(&name, false, source.into());
    finder.files.retain(|path, _| !core.contains_key(path));
    let core = pack(&core, "")?;
    Ok(Code::Python {
        own: pack(&finder.files, &core.hash)?,
        name,
        core,
        shebang: shebang.unwrap_or_else(|| "python".into()),
    })
}

/// The name that the module has on the host, on which its relative imports depend.
fn import_name(file: &Path) -> String {
    let dotted = |path: &Path| path.with_extension("").to_string_lossy().replace('/', ".");
    let below = |folder| file.iter().skip_while(|part| *part != folder).collect::<PathBuf>();
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().replace('.', "_");
    match Installation::find() {
        _ if collection_of(file).is_some() && file.iter().any(|part| part == "plugins") => {
            dotted(&below("ansible_collections"))
        }
        Some(installation) if file.starts_with(&installation.package) => format!("ansible.modules.{stem}"),
        _ => format!("ansible.legacy.{stem}"),
    }
}

fn is_module_utils(name: &str) -> bool {
    name.starts_with(MODULE_UTILS)
        || (name.starts_with("ansible_collections.") && name.contains(".plugins.module_utils"))
}

struct Finder<'a> {
    loader: &'a Loader,
    /// Where `ansible.module_utils` is: a project's own files beat ansible-core's.
    folders: Vec<PathBuf>,
    files: Files,
}

impl Finder<'_> {
    /// What cannot be found is left out. It may be no module at all, and if it is, Python will say so on the host.
    fn add(&mut self, mut names: Vec<String>) -> Result<()> {
        let mut seen = std::collections::HashSet::new();
        while let Some(name) = names.pop() {
            if !is_module_utils(&name) || name == MODULE_UTILS || !seen.insert(name.clone()) {
                continue;
            }
            let parent = name.rsplit_once('.').map_or("", |(parent, _)| parent);
            names.push(parent.into());
            if let Some((source, is_package)) = self.source(&name)? {
                names
                    .extend(imported_names(&String::from_utf8_lossy(&source), if is_package { &name } else { parent }));
                self.insert(&name, is_package, source);
            }
        }
        Ok(())
    }

    fn insert(&mut self, name: &str, is_package: bool, source: Vec<u8>) {
        let path = name.replace('.', "/");
        for (end, _) in path.match_indices('/') {
            self.files.entry(format!("{}/__init__.py", &path[..end])).or_default();
        }
        self.files.insert(path + if is_package { "/__init__.py" } else { ".py" }, source);
    }

    /// The source, and whether it is a package's.
    fn source(&self, name: &str) -> Result<Option<(Vec<u8>, bool)>> {
        let (collection, below) = match name.strip_prefix("ansible_collections.").and_then(split_qualified) {
            Some((collection, rest)) => (collection, rest.strip_prefix("plugins.module_utils")),
            None => ("ansible.builtin", name.strip_prefix(MODULE_UTILS)),
        };
        let Some(below) = below.and_then(|below| below.strip_prefix('.').or(below.is_empty().then_some(""))) else {
            return Ok(None);
        };
        let in_collection =
            Vec::from_iter(self.loader.find_collection(collection).map(|it| it.join("plugins/module_utils")));
        let folders = if collection == "ansible.builtin" { &self.folders } else { &in_collection };
        let paths = folders.iter().map(|folder| folder.join(below.replace('.', "/")));
        let mut candidates =
            paths.flat_map(|path| [(path.join("__init__.py"), true), (path.with_extension("py"), false)]);
        let found = candidates.find_map(|(path, is_package)| Some((fs::read(path).ok()?, is_package)));
        // Names inside a module, such as its functions, come here too; reading ansible-core's routing for each is slow.
        if collection == "ansible.builtin" && (found.is_some() || self.is_in_core(below)) {
            return Ok(found);
        }
        let runtime = self.loader.runtime(collection)?;
        let target = runtime.route("module_utils", below).and_then(|route| route.redirect.as_deref());
        Ok(target.map(|target| (alias(target).into_bytes(), true)).or(found))
    }

    fn is_in_core(&self, below: &str) -> bool {
        let Some((parent, _)) = below.rsplit_once('.') else { return false };
        let top = parent.split('.').next().unwrap_or_default();
        self.folders.iter().any(|folder| folder.join(top).is_dir() || folder.join(top).with_extension("py").is_file())
    }
}

/// A module that stands for another.
fn alias(target: &str) -> String {
    let target = match split_qualified(target).filter(|_| !target.starts_with("ansible_collections.")) {
        Some((collection, name)) => format!("ansible_collections.{collection}.plugins.module_utils.{name}"),
        None => target.into(),
    };
    format!("import sys\nimport {target} as target\nsys.modules[__name__] = target\n")
}

/// The hash covers `base`, the hash of the bundle that this one is laid over.
fn pack(files: &Files, base: &str) -> Result<Bundle> {
    let write = || {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (path, source) in files {
            archive.start_file(path, SimpleFileOptions::DEFAULT.compression_level(Some(1)))?;
            archive.write_all(source)?;
        }
        Ok::<_, std::io::Error>(archive.finish()?.into_inner())
    };
    let zip = write().map_err(|error| Error::general(format!("Cannot pack a module's code: {error}")))?;
    Ok(Bundle {
        hash: hex::encode(&Sha256::new_with_prefix(base).chain_update(&zip).finalize()[..16]),
        zip: zip.into(),
    })
}
