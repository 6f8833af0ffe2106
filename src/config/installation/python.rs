//! Where a Python has its packages, as far as its files tell.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use tine_utils::paths::absolute;

use super::script::start_of;

pub struct Python {
    pub program: PathBuf,
    pub options: Vec<String>,
    /// What a script puts on `sys.path`.
    pub added_folders: Vec<PathBuf>,
    /// Such as `3.11`. A script, such as a shim of pyenv, has none that could be read.
    pub version: Option<String>,
    /// In the order in which it searches them.
    pub folders: Vec<PathBuf>,
}

/// A virtual environment.
struct Venv {
    folder: PathBuf,
    settings: String,
}

impl Python {
    pub fn read(program: PathBuf, options: Vec<String>, added_folders: Vec<PathBuf>) -> Python {
        let venv = Venv::around(&program);
        let file = program.canonicalize().unwrap_or_default();
        let version = version_in_name(&file).or_else(|| venv.as_ref()?.version());

        let mut python = Python {
            program,
            options,
            added_folders,
            version,
            folders: Vec::new(),
        };
        python.folders = python.search_path(&file, venv.as_ref());
        python
    }

    /// The package `ansible`, unless there is none or only Python can tell where it is.
    pub fn package(&self) -> Option<PathBuf> {
        self.version.as_ref()?;
        let has_it = |folder: &PathBuf| folder.join("ansible/release.py").is_file();
        let place = self.folders.iter().position(has_it)?;

        let is_hidden = self.folders[..place].iter().any(|it| has_editable(it));
        (!is_hidden).then(|| self.folders[place].join("ansible"))
    }

    pub fn may_be_python(&self) -> bool {
        let name = self.program.file_name().unwrap_or_default();
        name.to_string_lossy().contains("py")
            || start_of(&self.program).is_some_and(|it| it.starts_with("#!"))
    }

    fn search_path(&self, file: &Path, venv: Option<&Venv>) -> Vec<PathBuf> {
        let given = self.variable("PYTHONPATH");
        let mut folders = Vec::from_iter(given.iter().flat_map(env::split_paths).map(absolute));
        folders.extend(self.added_folders.iter().cloned());

        if let Some(version) = &self.version {
            folders.extend(venv.iter().flat_map(|it| below(&it.folder, version)));
            if venv.is_none_or(Venv::sees_the_system) {
                let home = venv.and_then(|it| it.setting("home")).map(Path::new);
                let prefix = home.or(file.parent()).and_then(Path::parent);
                folders.extend(self.users_base().iter().flat_map(|it| below(it, version)));
                folders.extend(prefix.iter().flat_map(|it| self.of_system(it, version)));
            }
        }
        folders.retain(|folder| folder.is_dir());
        folders
    }

    fn of_system(&self, prefix: &Path, version: &str) -> Vec<PathBuf> {
        let debians = prefix.join("lib/python3/dist-packages");
        if debians.is_dir() {
            let local = prefix.join(format!("local/lib/python{version}/dist-packages"));
            return vec![local, debians];
        }

        // Red Hat's Pythons look in `/usr/local` first, but not for the commands of its packages.
        let local = Some(prefix.join("local")).filter(|_| !self.has_option(['s', 'I']));
        let prefixes = local.into_iter().chain([prefix.into()]);
        prefixes.flat_map(|it| below(&it, version)).collect()
    }

    fn users_base(&self) -> Option<PathBuf> {
        if self.has_option(['s', 'I']) || self.variable("PYTHONNOUSERSITE").is_some() {
            return None;
        }
        let given = env::var_os("PYTHONUSERBASE").filter(|it| !it.is_empty());
        given
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".local")))
    }

    fn variable(&self, name: &str) -> Option<std::ffi::OsString> {
        env::var_os(name).filter(|value| !value.is_empty() && !self.has_option(['E', 'I']))
    }

    fn has_option(&self, letters: [char; 2]) -> bool {
        self.options.iter().any(|word| word.contains(letters))
    }
}

impl Venv {
    fn around(program: &Path) -> Option<Venv> {
        let folder = program.parent()?.parent()?;
        Some(Venv {
            settings: fs::read_to_string(folder.join("pyvenv.cfg")).ok()?,
            folder: folder.into(),
        })
    }

    fn setting(&self, name: &str) -> Option<&str> {
        let mut pairs = self.settings.lines().filter_map(|it| it.split_once('='));
        pairs.find_map(|(key, value)| (key.trim() == name).then(|| value.trim()))
    }

    fn version(&self) -> Option<String> {
        let full = self.setting("version").or(self.setting("version_info"))?;
        let minor = full.strip_prefix("3.")?.split('.').next()?;
        Some(format!("3.{minor}"))
    }

    fn sees_the_system(&self) -> bool {
        self.setting("include-system-site-packages")
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}

/// Of a file such as `python3.11` or `platform-python3.6`.
fn version_in_name(file: &Path) -> Option<String> {
    let (_, minor) = file.file_name()?.to_str()?.split_once("python3.")?;
    let minor: u8 = minor.parse().ok()?;
    let is_script = start_of(file)?.starts_with("#!");
    (!is_script).then(|| format!("3.{minor}"))
}

fn below(prefix: &Path, version: &str) -> Vec<PathBuf> {
    let libraries = ["lib64", "lib"].map(|name| prefix.join(name));
    let is_other_name = |it: &PathBuf| it.ends_with("lib64") && it.is_symlink();
    libraries
        .into_iter()
        .filter(|it| !is_other_name(it))
        .map(|it| it.join(format!("python{version}/site-packages")))
        .collect()
}

/// Whether `pip install -e` has put a checkout of ansible-core there.
fn has_editable(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        name.starts_with("__editable__.ansible_core") || name == "ansible-core.egg-link"
    })
}
