//! A module's file, and for a Python module the zips of everything that it imports.

use std::collections::HashMap;
use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use sha2::{Digest, Sha256};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::finder::{Files, Finder, is_module_utils};
use super::imports::{Import, imports_in};
use crate::config::{Change, Installation};
use crate::error::{Error, Result};
use crate::loader::{Loader, PluginKind, collection_of};

/// What the server on the host imports, whatever the module.
const BASIC: &str = "ansible.module_utils.basic";

/// And what it starts a module with, in the releases that have these.
const LOADER_IMPORTS: [&str; 3] = [
    "ansible.module_utils._internal._ansiballz._loader",
    "ansible.module_utils._internal._json._profiles._module_legacy_c2m",
    "ansible.module_utils._internal._json._profiles._module_legacy_m2c",
];

/// The oldest way to ask for `AnsibleModule`.
const COMMON_MARK: &str = "#<<INCLUDE_ANSIBLE_MODULE_COMMON>>";

pub enum Code {
    /// `core` is the same for nearly all modules; `own` has the module itself and its other
    /// imports.
    Python {
        name: String,
        shebang: String,
        core: Bundle,
        own: Bundle,
    },
    /// Text that does not use `module_utils`, in any language. `shebang` is its first line, without
    /// `#!`.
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

struct Core {
    folders: Vec<PathBuf>,
    files: Files,
    bundle: Bundle,
}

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
    let source = String::from_utf8_lossy(&bytes)
        .replace(COMMON_MARK, "from ansible.module_utils.basic import *");
    let name = import_name(file);
    let imports = imports_in(&source, package_of(&name));
    let shebang = source
        .lines()
        .next()
        .and_then(|line| line.strip_prefix("#!"))
        .map(String::from);
    if bytes
        .iter()
        .take(1024)
        .any(|byte| byte.is_ascii_control() && !b"\x07\x08\t\n\x0c\r\x1b".contains(byte))
    {
        return Ok(Code::Binary(bytes));
    } else if !imports.iter().any(|import| is_module_utils(&import.name)) {
        return Ok(Code::Script { shebang, source });
    }
    let installation = Installation::require(format_args!("the Python module {}", file.display()))?;
    let mut folders = loader.plugin_folders(PluginKind::ModuleUtils);
    folders.push(installation.package.join("module_utils"));
    let core = core_in(&folders, loader)?;
    let mut finder = Finder {
        loader,
        folders: &folders,
        base: &core.files,
        files: Files::new(),
    };
    finder.embed(&source, package_of(&name), &imports)?;
    finder.add(imports, &name)?;
    finder.insert(&name, false, source.into());
    let (own, shebang) = (
        pack(&finder.files, &core.bundle.hash)?,
        shebang.unwrap_or_else(|| "python".into()),
    );
    Ok(Code::Python {
        name,
        shebang,
        core: core.bundle.clone(),
        own,
    })
}

/// `folders` are where `ansible.module_utils` is.
fn core_in(folders: &[PathBuf], loader: &Loader) -> Result<Arc<Core>> {
    static LAST: Mutex<Option<Arc<Core>>> = Mutex::new(None);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(core) = last.as_ref().filter(|core| core.folders == folders) {
        return Ok(core.clone());
    }
    let installation = Installation::require("Python modules")?;
    let version = &installation.version;
    let version = format!("__version__ = '{version}'\n__author__ = 'Ansible, Inc.'\n");
    let mut finder = Finder {
        loader,
        folders,
        base: &Files::new(),
        files: Files::new(),
    };
    finder.insert("ansible", true, version.into());

    let has_loader = installation.release.has(Change::TaggedData);
    let names = LOADER_IMPORTS.into_iter().filter(|_| has_loader);
    let imports = names.chain([BASIC]).map(|name| Import {
        name: name.into(),
        is_optional: false,
    });
    finder.add(imports.collect(), "any module")?;

    let core = Core {
        folders: folders.into(),
        bundle: pack(&finder.files, "")?,
        files: finder.files,
    };
    Ok(last.insert(Arc::new(core)).clone())
}

fn package_of(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(package, _)| package)
}

/// The name that the module has on the host, on which its relative imports depend.
fn import_name(file: &Path) -> String {
    let dotted = |path: &Path| path.with_extension("").to_string_lossy().replace('/', ".");
    let below = |folder| {
        file.iter()
            .skip_while(|part| *part != folder)
            .collect::<PathBuf>()
    };
    let stem = file
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .replace('.', "_");
    match Installation::find() {
        _ if collection_of(file).is_some() && file.iter().any(|part| part == "plugins") => {
            dotted(&below("ansible_collections"))
        }
        Some(installation) if file.starts_with(&installation.package) => {
            format!("ansible.modules.{stem}")
        }
        _ => format!("ansible.legacy.{stem}"),
    }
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
    let zip =
        write().map_err(|error| Error::general(format!("Cannot pack a module's code: {error}")))?;
    Ok(Bundle {
        hash: hex::encode(&Sha256::new_with_prefix(base).chain_update(&zip).finalize()[..16]),
        zip: zip.into(),
    })
}
