//! The installed ansible-core, whose `module_utils` Python modules need, and whose base classes
//! plugins do. It is found without starting Python.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::Release;
use super::matched::Reason;
use crate::error::{Error, Result};

/// Where a Python under some prefix, or under the user's `~/.local`, has its packages.
const PACKAGE_FOLDERS: [&str; 3] = [
    "local/lib/python3*/dist-packages",
    "lib*/python3*/site-packages",
    "lib/python3/dist-packages",
];

pub struct Installation {
    pub python: PathBuf,
    pub version: String,
    pub release: Release,
    pub(super) found_by: Reason,
    /// The package `ansible`.
    pub package: PathBuf,
    /// All of this Python's folders of packages, which may hold collections.
    pub site_packages: Vec<PathBuf>,
}

static FOUND: LazyLock<Option<Installation>> =
    LazyLock::new(|| candidates().into_iter().find_map(Installation::of));

impl Installation {
    /// Where a built-in module is.
    pub fn module_file(&self, name: &str) -> PathBuf {
        self.package.join(format!("modules/{name}.py"))
    }

    pub fn find() -> Option<&'static Installation> {
        FOUND.as_ref()
    }

    /// `ansible_playbook_python`, which the implicit localhost runs its modules with.
    pub fn controller_python() -> &'static Path {
        Installation::find().map_or(Path::new("/usr/bin/python3"), |installation| {
            &installation.python
        })
    }

    /// `need` completes "ansible-core is needed for ...".
    pub fn require(need: impl std::fmt::Display) -> Result<&'static Installation> {
        Installation::find().ok_or_else(|| {
            Error::general(format!(
                "An installed ansible-core is needed for {need}, and none was found."
            ))
            .with_help(
                "Run `pip install ansible-core`, or set TINE_PYTHON to a Python that has it.",
            )
        })
    }

    /// What this Python calls its compiled files, such as `cpython-311`.
    pub fn bytecode_tag(&self) -> Option<String> {
        let version = self
            .package
            .iter()
            .rev()
            .find_map(|part| part.to_str()?.strip_prefix("python3."));
        let program = || {
            Some(
                self.python
                    .canonicalize()
                    .ok()?
                    .file_name()?
                    .to_str()?
                    .strip_prefix("python3.")?
                    .into(),
            )
        };
        Some(format!(
            "cpython-3{}",
            version.map(String::from).or_else(program)?
        ))
    }

    fn of((python, found_by): (PathBuf, Reason)) -> Option<Installation> {
        let prefix = python.parent()?.parent().filter(|_| python.is_file())?;
        let own_only = prefix.join("pyvenv.cfg").exists();
        let prefixes = env::home_dir()
            .filter(|_| !own_only)
            .map(|home| home.join(".local"))
            .into_iter()
            .chain([prefix.into()]);
        let patterns = prefixes.flat_map(|prefix| {
            PACKAGE_FOLDERS
                .map(|it| format!("{}/{it}", glob::Pattern::escape(&prefix.to_string_lossy())))
        });
        let mut site_packages: Vec<_> = env::var_os("PYTHONPATH")
            .iter()
            .flat_map(env::split_paths)
            .collect();
        site_packages.extend(
            patterns
                .flat_map(|pattern| glob::glob(&pattern))
                .flatten()
                .flatten(),
        );
        let package = site_packages
            .iter()
            .map(|folder| folder.join("ansible"))
            .find(|it| it.join("release.py").is_file())?;
        let version = fs::read_to_string(package.join("release.py"))
            .ok()?
            .lines()
            .find_map(|line| line.strip_prefix("__version__"))?
            .trim_matches([' ', '=', '\'', '"'])
            .to_owned();
        let release = Release::of(&version)?;
        // ansible-core has a collection of its own there.
        site_packages.push(package.join("_internal"));
        Some(Installation {
            python,
            version,
            release,
            found_by,
            package,
            site_packages,
        })
    }
}

/// `$TINE_PYTHON` alone if it is set. Else the Python behind an `ansible-playbook` on `PATH`, then
/// the one beside tine, and then those on `PATH`.
fn candidates() -> Vec<(PathBuf, Reason)> {
    if let Some(python) = env::var_os("TINE_PYTHON") {
        let python = tine_utils::paths::absolute(Path::new(&python));
        return vec![(python, Reason::TinePython)];
    }
    let path = Vec::from_iter(env::var_os("PATH").iter().flat_map(env::split_paths));
    let beside = env::current_exe()
        .ok()
        .and_then(|program| program.parent().map(PathBuf::from));

    let behind_commands = path.iter().chain(&beside).filter_map(|folder| {
        let command = folder.join("ansible-playbook");
        Some((interpreter_of(&command)?, Reason::Installed(command)))
    });
    let pythons = beside.iter().chain(&path).map(|folder| {
        let python = folder.join("python3");
        (python.clone(), Reason::Installed(python))
    });
    behind_commands.chain(pythons).collect()
}

fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let mut start = [0; 256];
    let length = std::io::Read::read(&mut fs::File::open(script).ok()?, &mut start).ok()?;
    String::from_utf8_lossy(start[..length].strip_prefix(b"#!")?)
        .split_whitespace()
        .next()
        .map(PathBuf::from)
}
