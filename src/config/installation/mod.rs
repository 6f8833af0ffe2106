//! The installed ansible-core, whose `module_utils` Python modules need, and whose base classes
//! plugins do. Every command looks for it, so a program is started only where reading cannot tell.

mod asking;
mod python;
mod script;

use std::env;
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use nix::unistd::{AccessFlags, access};
use tine_utils::paths::absolute;

use self::asking::Answer;
use self::python::Python;
use super::matched::Reason;
use super::{Change, Release};
use crate::error::{Error, Result};
use crate::process::open_files;
use crate::process::system::own_program;

pub struct Installation {
    pub python: PathBuf,
    /// Those that its `ansible-playbook` gives that Python.
    python_options: Vec<String>,
    /// The folders of packages that this Python does not search by itself.
    added_folders: Vec<PathBuf>,
    /// Such as `3.11`.
    pub python_version: Option<String>,
    pub version: String,
    pub release: Release,
    pub(super) found_by: Reason,
    /// The package `ansible`.
    pub package: PathBuf,
    /// All of this Python's folders of packages, which may hold collections.
    pub site_packages: Vec<PathBuf>,
}

struct Search {
    found: Option<Installation>,
    /// Why `$TINE_PYTHON`, or an `ansible-playbook` that comes before it, was passed over.
    doubts: Vec<String>,
}

static USERS: LazyLock<Search> = LazyLock::new(search);
static BESIDE: LazyLock<Option<Installation>> = LazyLock::new(search_beside);

impl Installation {
    /// The one that the user would otherwise run. It gives the modules and the collections.
    pub fn find() -> Option<&'static Installation> {
        USERS.found.as_ref()
    }

    /// The one that plugins run in: the user's, or a later one if that is too old for them.
    pub fn for_plugins() -> Option<&'static Installation> {
        let users = Installation::find()?;
        match users.runs_plugins() {
            true => Some(users),
            false => BESIDE.as_ref(),
        }
    }

    /// Warnings that [`Installation::find`] may not have found the right one.
    pub fn doubts() -> &'static [String] {
        &USERS.doubts
    }

    /// `need` completes "ansible-core is needed for ...".
    pub fn require(need: impl Display) -> Result<&'static Installation> {
        Installation::find().ok_or_else(|| {
            Error::general(format!(
                "An installed ansible-core is needed for {need}, and none was found."
            ))
            .with_help(
                "Run `pipx install ansible-core`, or set TINE_PYTHON to a Python that has it.",
            )
        })
    }

    pub fn require_for_plugins(need: impl Display) -> Result<&'static Installation> {
        let users = Installation::require(&need)?;
        Installation::for_plugins().ok_or_else(|| {
            let place = match env::var_os("TINE_PLUGIN_PYTHON") {
                Some(python) => format!("TINE_PLUGIN_PYTHON ('{}') has none", python.display()),
                None => "none was found".into(),
            };
            Error::general(format!(
                "A second ansible-core, of {} or later, is needed for {need}, since tine cannot \
                 run plugins in the installed {}, and {place}. Install tine with its extra \
                 `[python]` in an environment of its own, as pipx does, or set \
                 TINE_PLUGIN_PYTHON to a Python that has one.",
                Change::TaggedData.since(),
                users.version,
            ))
        })
    }

    /// `ansible_playbook_python`, which the implicit localhost runs its modules with.
    pub fn controller_python() -> &'static Path {
        Installation::find().map_or(Path::new("/usr/bin/python3"), |installation| {
            &installation.python
        })
    }

    /// Where a built-in module is.
    pub fn module_file(&self, name: &str) -> PathBuf {
        self.package.join(format!("modules/{name}.py"))
    }

    /// What this Python calls its compiled files, such as `cpython-311`.
    pub fn bytecode_tag(&self) -> Option<String> {
        let version = self.python_version.as_ref()?;
        Some(format!("cpython-{}", version.replace('.', "")))
    }

    /// Runs its `ansible-VERB`.
    pub fn cli(&self, verb: &str) -> Command {
        self.command(&format!(
            "sys.argv[0] = 'ansible-{verb}'; from ansible.cli.{verb} import main; main()"
        ))
    }

    /// Runs Python code that can import what this installation's commands can.
    pub fn command(&self, code: &str) -> Command {
        // `-c` looks for imports in the current folder, where a project may have one `ansible`.
        let added = serde_json::to_string(&self.added_folders).unwrap_or_else(|_| "[]".into());
        let code = format!("import sys; sys.path[:] = filter(None, {added} + sys.path)\n{code}");

        let mut command = open_files::command(&self.python);
        command.args(&self.python_options).args(["-c", &code]);
        command
    }

    fn runs_plugins(&self) -> bool {
        self.release.has(Change::TaggedData)
    }

    fn by_reading(python: &Python, found_by: Reason) -> Option<Installation> {
        Installation::at(python, python.package()?, python, found_by)
    }

    /// `started` is the program that leads to `python`, which may be a script.
    fn at(
        python: &Python,
        package: PathBuf,
        started: &Python,
        found_by: Reason,
    ) -> Option<Installation> {
        let version = fs::read_to_string(package.join("release.py"))
            .ok()?
            .lines()
            .find_map(|line| line.strip_prefix("__version__"))?
            .trim_matches([' ', '=', '\'', '"'])
            .to_owned();

        let mut site_packages = python.folders.clone();
        let mut added_folders = started.added_folders.clone();
        let home = package.parent()?.to_owned();
        if !site_packages.contains(&home) {
            site_packages.insert(0, home.clone());
            added_folders.insert(0, home);
        }
        // ansible-core has a collection of its own there.
        site_packages.extend(Some(package.join("_internal")).filter(|it| it.is_dir()));

        Some(Installation {
            python: started.program.clone(),
            python_options: started.options.clone(),
            added_folders,
            python_version: python.version.clone(),
            release: Release::of(&version)?,
            version,
            found_by,
            package,
            site_packages,
        })
    }

    /// For a Python that the user has named.
    fn of_named(program: &Path) -> Option<Installation> {
        let program = Some(absolute(program)).filter(|it| is_program(it))?;
        let named = Python::read(program, Vec::new(), Vec::new());

        Installation::by_reading(&named, Reason::TinePython).or_else(|| {
            let answer = named
                .may_be_python()
                .then(|| asking::python(&named.program));
            let Answer::Core { python, package } = answer? else {
                return None;
            };
            let python = Python::read(python, Vec::new(), Vec::new());
            Installation::at(&python, package, &named, Reason::TinePython)
        })
    }

    /// For the `ansible-playbook` in this folder, unless that is tine.
    fn of_command(folder: &Path, doubts: &mut Vec<String>) -> Option<Installation> {
        let command = folder.join("ansible-playbook");
        if !is_program(&command) {
            return None;
        }
        let command = absolute(command);
        let file = command.canonicalize().ok().filter(|it| !is_tine(it))?;
        let reason = || Reason::Installed(command.clone());

        let read = script::python_of(&file).and_then(|it| Installation::by_reading(&it, reason()));
        read.or_else(|| match asking::command(&command) {
            Answer::Core { python, package } => {
                let python = Python::read(python, Vec::new(), Vec::new());
                Installation::at(&python, package, &python, reason())
            }
            Answer::NoAnsible => None,
            Answer::Unclear(cause) => {
                doubts.push(format!(
                    "tine cannot use the ansible-core of {}, since {cause}. Set TINE_PYTHON to \
                     its Python, or ansible_release to its release.",
                    command.display()
                ));
                None
            }
        })
    }

    /// For the `python3` in this folder. Most have no ansible-core, so none is started.
    fn of_python(folder: &Path) -> Option<Installation> {
        let program = Some(folder.join("python3")).filter(|it| is_program(it))?;
        let python = Python::read(absolute(program), Vec::new(), Vec::new());
        Installation::by_reading(&python, Reason::Installed(python.program.clone()))
    }
}

/// `$TINE_PYTHON` alone if it is set. Else an `ansible-playbook` on `PATH` or beside tine, and then
/// a Python there.
fn search() -> Search {
    let mut doubts = Vec::new();
    let found = match env::var_os("TINE_PYTHON") {
        Some(python) => {
            if !python.is_empty() && !is_program(python.as_ref()) {
                let python = python.display();
                doubts.push(format!(
                    "TINE_PYTHON ('{python}') is not a program, so no ansible-core is used."
                ));
            }
            Installation::of_named(python.as_ref())
        }
        None => {
            let mut commands = search_path().into_iter().chain(own_folder());
            let mut pythons = std::iter::once_with(own_folder)
                .flatten()
                .chain(search_path());
            commands
                .find_map(|folder| Installation::of_command(&folder, &mut doubts))
                .or_else(|| pythons.find_map(|folder| Installation::of_python(&folder)))
        }
    };
    Search { found, doubts }
}

/// `$TINE_PLUGIN_PYTHON` alone if it is set. Else the one beside tine, which the wheel's extra
/// brings, and then those on `PATH`.
fn search_beside() -> Option<Installation> {
    if let Some(python) = env::var_os("TINE_PLUGIN_PYTHON") {
        return Installation::of_named(python.as_ref()).filter(Installation::runs_plugins);
    }

    let mut folders = own_folder().into_iter().chain(search_path());
    folders.find_map(|folder| {
        Installation::of_command(&folder, &mut Vec::new())
            .filter(Installation::runs_plugins)
            .or_else(|| Installation::of_python(&folder).filter(Installation::runs_plugins))
    })
}

fn search_path() -> Vec<PathBuf> {
    Vec::from_iter(env::var_os("PATH").iter().flat_map(env::split_paths))
}

fn own_folder() -> Option<PathBuf> {
    Some(own_program().ok()?.parent()?.into())
}

fn is_program(path: &Path) -> bool {
    access(path, AccessFlags::X_OK).is_ok() && path.is_file()
}

/// A copy under another name is found out when it is asked.
fn is_tine(file: &Path) -> bool {
    file.ends_with("tine") || own_program().is_ok_and(|own| own == file)
}
