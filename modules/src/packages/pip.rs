//! `pip`: Python packages, for the system or in a virtual environment.

use std::env;
use std::mem::take;

use nix::unistd::AccessFlags;
use pep440_rs::{Version, VersionSpecifiers};
use tine_utils::args::{Given, Rule};
use tine_utils::os::process::{Output, Program, ask, which};
use tine_utils::release::Change;
use tine_utils::report::{Failure, Report, Result};
use tine_utils::{paths, repr, shlex};

use crate::facts::platform;

use crate::module::{Context, Module, Plan, RunOn, WritableHost};

choices! {
    enum State { Present = "present", Absent = "absent", Latest = "latest", Reinstall = "forcereinstall" }
}

args! {
    pub struct Pip {
        state: State = "present",
        name: Option<Vec<String>>,
        version: Option<String>,
        requirements: Option<String>,
        #[path] virtualenv: Option<String>,
        virtualenv_site_packages: bool = false,
        #[path] virtualenv_command: String = "virtualenv",
        virtualenv_python: Option<String>,
        extra_args: Option<String>,
        editable: bool = false,
        #[path] chdir: Option<String>,
        #[path] executable: Option<String>,
        umask: Option<String>,
        break_system_packages: bool = false,
    }
}

const OPERATORS: [char; 5] = ['<', '>', '=', '!', '~'];

impl Module for Pip {
    const RULES: &[Rule] = &[
        Rule::Exclusive(&["name", "requirements"]),
        Rule::Exclusive(&["executable", "virtualenv"]),
        Rule::OneOf(&["name", "requirements"]),
    ];

    const USES_PYTHON: bool = true;

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        let is_given = |name| context.given_args().contains_key(name);
        if is_given("editable")
            && is_given("requirements")
            && context.has(Change::PipEditsEachPackage)
        {
            bail!("parameters are mutually exclusive: editable|requirements");
        }
        if let Some(umask) = self.umask.given() {
            context.set_umask(umask)?;
        }
        let packages = self.packages()?;
        Ok(Plan::simulated(move |host| {
            self.manage(host, &packages, context)
        }))
    }
}

impl Pip {
    fn manage(
        &self,
        host: Option<&WritableHost>,
        packages: &[String],
        context: &Context,
    ) -> Result<Report> {
        let missing = self
            .environment(context)
            .filter(|folder| !paths::exists(format!("{folder}/bin/activate")));
        let (creation, output) = match (&missing, host) {
            (None, _) => Default::default(),
            (Some(folder), Some(host)) => self.create(host, folder, context)?,
            (Some(_), None) => return Ok(report!("changed": true)),
        };

        let pip = self.pip(context)?;
        if packages.is_empty() && self.requirements.given().is_none() {
            if missing.is_some() && context.has(Change::EmptyVirtualenvIsChange) {
                return Ok(self.describe(true, creation, output, context));
            }
            context.warn("No valid name or requirements file found.");
            return Ok(report!("changed": false));
        }
        let Some(host) = host else {
            return self.foresee(&pip, packages, context);
        };

        let mut report = self.apply(host, &pip, packages, output, context)?;
        report.note_change(missing.is_some());
        Ok(report)
    }

    fn environment(&self, context: &Context) -> Option<String> {
        let folder = paths::join(
            self.chdir.given().unwrap_or_default(),
            self.virtualenv.given()?,
        );
        Some(if context.has(Change::VirtualenvIsAbsolute) {
            paths::text(paths::absolute(folder))
        } else {
            folder
        })
    }

    /// To go on without the configured Python would put the packages somewhere else.
    fn interpreter(context: &Context) -> Result<Option<String>> {
        match (platform::interpreter(context), context.python()) {
            (None, Some(configured)) => {
                bail!("The module interpreter '{configured}' was not found.")
            }
            (found, _) => Ok(found),
        }
    }

    fn prepared(&self, program: Program) -> Program {
        program.expanding().folder(
            self.chdir
                .clone()
                .unwrap_or_else(|| paths::text(env::temp_dir())),
        )
    }

    /// A comma separates packages, unless it stands between extras or between bounds on a version.
    fn packages(&self) -> Result<Vec<String>> {
        let mut packages = Vec::<String>::new();
        for part in self.name.iter().flatten().flat_map(|name| name.split(',')) {
            match packages.last_mut() {
                Some(last)
                    if part.trim_start().starts_with(OPERATORS)
                        || last.rfind('[') > last.rfind(']') =>
                {
                    last.extend([",", part])
                }
                _ => packages.push(part.trim().to_owned()),
            }
        }

        match (
            self.version.as_deref().map(str::trim_start),
            &mut packages[..],
        ) {
            (Some(_), _) if self.state == State::Latest => {
                bail!("version is incompatible with state=latest")
            }
            (None, _) | (_, []) => {}
            (Some(_), [package]) if package.contains(OPERATORS) && !package.contains("://") => {
                bail!(
                    "The 'version' argument conflicts with any version specifier provided along with a package name. \
                 Please keep the version specifier, but remove the 'version' argument."
                )
            }
            (Some(version), [package]) => package.extend([
                if version.starts_with(char::is_numeric) {
                    "=="
                } else {
                    ""
                },
                version,
            ]),
            _ => bail!(
                "'version' argument is ambiguous when installing multiple package distributions. \
                 Please specify version restrictions next to each package in 'name' argument."
            ),
        }
        Ok(packages)
    }

    /// Gives the command that has made the environment, and what it has printed.
    fn create(
        &self,
        host: &WritableHost,
        folder: &str,
        context: &Context,
    ) -> Result<(Program, Output)> {
        let words = shlex::split(&self.virtualenv_command)?;
        let (first, rest) = words
            .split_first()
            .ok_or_else(|| failure!("virtualenv_command is empty"))?;
        let is_venv = first == "pyvenv" || rest.concat().contains("-mvenv");
        if is_venv && self.virtualenv_python.given().is_some() {
            bail!(
                "virtualenv_python should not be used when using the venv module or pyvenv as virtualenv_command"
            );
        }

        let python = match self.virtualenv_python.given() {
            _ if is_venv => None,
            Some(python) => Some(python.to_owned()),
            None => Self::interpreter(context)?,
        };
        let command = (if first.contains('/') {
            Program::new(first)
        } else {
            Program::required(first)?
        }
        .args(rest))
        .flag("--system-site-packages", self.virtualenv_site_packages)
        .args(python.map(|python| format!("-p{python}")))
        .arg(folder);

        let output = self.prepared(command.clone()).run_on(host)?;
        if output.succeeded() {
            Ok((command, output))
        } else {
            Err(complaint(command, &output))
        }
    }

    fn pip(&self, context: &Context) -> Result<Program> {
        let missing = |name: &str| {
            failure!("Unable to find any of {name} to use.  pip needs to be installed.")
        };
        let has_pip = |python: &String| ask(python, &["-c", "import pip"]).is_some();
        let program = match (self.environment(context), self.executable.as_deref()) {
            (Some(folder), _) => {
                let candidates = ["pip3", "pip"].map(|name| format!("{folder}/bin/{name}"));
                let Some(pip) = candidates
                    .into_iter()
                    .find(|path| paths::permits(path, AccessFlags::X_OK))
                else {
                    bail!(
                        "Unable to find pip in the virtualenv, {folder}, under any of these names: pip3, pip. \
                         Make sure pip is present in the virtualenv."
                    );
                };
                Program::new(pip).env(
                    "PATH",
                    format!("{folder}/bin:{}", env::var("PATH").unwrap_or_default()),
                )
            }
            (None, Some(path)) if path.starts_with('/') => Program::new(path),
            (None, Some(name)) => Program::new(which(name).ok_or_else(|| missing(name))?),
            (None, None) => match Self::interpreter(context)?.filter(has_pip) {
                Some(python) => Program::new(python).args(["-m", "pip"]),
                None => Program::new(which("pip3").ok_or_else(|| missing("pip3"))?),
            },
        };

        Ok(self.prepared(if self.break_system_packages {
            program.env("PIP_BREAK_SYSTEM_PACKAGES", "1")
        } else {
            program
        }))
    }

    fn foresee(&self, pip: &Program, packages: &[String], context: &Context) -> Result<Report> {
        if self.extra_args.given().is_some()
            || self.editable && !context.has(Change::PipEditsEachPackage)
            || packages.is_empty()
            || self.state == State::Latest
        {
            return Ok(report!("changed": true));
        }

        let listing = list(pip)?;
        let packages = match context.has(Change::PipResolvesInCheckMode) {
            true => resolve(pip, packages, &listing.stdout, context)?,
            false => packages.to_vec(),
        };

        let mut changed = false;
        for package in &packages {
            let is_present = is_listed(package, &listing.stdout)?;
            changed |= matches!(
                (self.state, is_present),
                (State::Present, false) | (State::Absent, true)
            );
        }

        let command = pip.clone().args(LIST).into_words().join(" ");
        Ok(
            report!("changed": changed, "cmd": command, "stdout": listing.stdout, "stderr": listing.stderr),
        )
    }

    fn apply(
        &self,
        host: &WritableHost,
        pip: &Program,
        packages: &[String],
        mut output: Output,
        context: &Context,
    ) -> Result<Report> {
        let verb: &[&str] = match self.state {
            State::Present => &["install"],
            State::Absent => &["uninstall", "-y"],
            State::Latest => &["install", "-U"],
            State::Reinstall => &["install", "-U", "--force-reinstall"],
        };

        let extra = shlex::split(self.extra_args.given().unwrap_or_default())?;
        let mut needs_editable = self.editable && !extra.iter().any(|word| word == "-e");
        let mut command = pip.clone().args(verb.iter().copied()).args(extra);
        let edits_each = context.has(Change::PipEditsEachPackage);
        for package in packages {
            command = command
                .flag(
                    "-e",
                    take(&mut needs_editable) || self.editable && edits_each,
                )
                .arg(package);
        }
        command = command.flag("-e", needs_editable);
        let command = command.option("-r", self.requirements.given());

        // pip installs anew from a repository each time, so only the list tells whether anything
        // changed.
        let is_from_repository = |package: &String| {
            ["svn+", "git+", "hg+", "bzr+"]
                .iter()
                .any(|kind| package.starts_with(kind))
        };
        let before = (packages.is_empty() || packages.iter().any(is_from_repository))
            .then(|| list(pip))
            .transpose()?;

        let result = command.run_on(host)?;
        let was_gone = result.rc == 1
            && self.state == State::Absent
            && [&result.stdout, &result.stderr]
                .iter()
                .any(|text| text.contains("not installed"));

        output.append(result.clone());
        let changed = match before {
            _ if !result.succeeded() && !was_gone => return Err(complaint(command, &output)),
            _ if self.state == State::Absent => result.stdout.contains("Successfully uninstalled"),
            Some(before) => before.stdout != list(pip)?.stdout,
            None => result.stdout.contains("Successfully installed"),
        };
        Ok(self.describe(changed, command, output, context))
    }

    fn describe(
        &self,
        changed: bool,
        command: Program,
        output: Output,
        context: &Context,
    ) -> Report {
        report! {
            "changed": changed, "cmd": command.into_words(), "name": self.name, "version": self.version,
            "state": self.state, "requirements": self.requirements, "virtualenv": self.environment(context),
            "stdout": output.stdout, "stderr": output.stderr,
        }
    }
}

const LIST: [&str; 2] = ["list", "--format=freeze"];

fn list(pip: &Program) -> Result<Output> {
    pip.clone().args(LIST).untranslated().query_checked()
}

/// Whether it starts with a package's name, and is no path or URL.
fn is_requirement(package: &str) -> bool {
    let rest = package.trim_start_matches(|letter: char| {
        letter.is_ascii_alphanumeric() || "._-".contains(letter)
    });
    package.starts_with(|letter: char| letter.is_ascii_alphanumeric())
        && (rest.is_empty()
            || rest.starts_with(OPERATORS)
            || rest.starts_with([' ', '[', '(', ';', '@']))
}

/// Replaces paths and URLs by the packages that pip would install for them.
fn resolve(
    pip: &Program,
    packages: &[String],
    listing: &str,
    context: &Context,
) -> Result<Vec<String>> {
    let (mut named, others): (Vec<_>, Vec<_>) = packages
        .iter()
        .cloned()
        .partition(|package| is_requirement(package));
    if others.is_empty() {
        return Ok(named);
    }
    if !is_listed("pip>=24.1", listing)? {
        context.warn(
            "Using check mode with packages from vcs urls, file paths, or archives will not behave as expected \
             when using pip versions <24.1.",
);
        return Ok(packages.to_vec());
    }

    let trial = [
        "install",
        "--dry-run",
        "--ignore-installed",
        "--quiet",
        "--report=-",
    ];
    let answer = pip
        .clone()
        .folder(".")
        .args(trial)
        .args(others)
        .query_checked()?
        .stdout;
    let answer: serde_json::Value = serde_json::from_str(&answer).map_err(Failure::new)?;

    for package in answer["install"].as_array().into_iter().flatten() {
        let field = |name| repr::str(&package["metadata"][name]);
        named.push(format!("{}=={}", field("name"), field("version")));
    }
    Ok(named)
}

fn complaint(command: Program, output: &Output) -> Failure {
    let labelled = |label: &str, text: &str| {
        if text.is_empty() {
            String::new()
        } else {
            format!("{label}{text}")
        }
    };
    Failure::new(labelled("stdout: ", &output.stdout) + &labelled("\n:stderr: ", &output.stderr))
        .with("cmd", command.into_words())
}

/// Whether a requirement such as `name[extra]>=1,<2` is met by a line `name==version`.
fn is_listed(requirement: &str, listing: &str) -> Result<bool> {
    let canonical = |name: &str| name.trim().to_lowercase().replace(['_', '.'], "-");
    let requirement = requirement.split(';').next().unwrap_or_default();
    let (name, bounds) =
        requirement.split_at(requirement.find(OPERATORS).unwrap_or(requirement.len()));
    let name = canonical(name.split('[').next().unwrap_or_default());

    let mut installed = listing.lines().filter_map(|line| line.split_once("=="));
    let Some((_, version)) = installed.find(|(known, _)| canonical(known) == name) else {
        return Ok(false);
    };
    if bounds.trim().is_empty() {
        return Ok(true);
    }

    let bounds: VersionSpecifiers = bounds
        .parse()
        .map_err(|_| failure!("Invalid requirement: '{requirement}'"))?;
    Ok(version
        .parse::<Version>()
        .is_ok_and(|version| bounds.contains(&version)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::module::from_args;

    #[test]
    fn only_some_commas_separate_packages() {
        let pip: Pip = from_args(json!({"name": "a[x,y]>=1,<2,b"}));
        assert_eq!(pip.packages().unwrap(), ["a[x,y]>=1,<2", "b"]);
    }

    #[test]
    fn a_requirement_is_met_under_any_spelling_of_its_name() {
        let is_met = |requirement| is_listed(requirement, "Foo_Bar==1.5\n").unwrap();

        assert!(is_met("foo-bar[extra]>=1,<2"));
        assert!(!is_met("foo.bar>1.5"));
        assert!(!is_met("foo"));
    }
}
