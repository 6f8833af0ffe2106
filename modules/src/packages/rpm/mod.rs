//! rpm's packages and keys, as the `rpm` command tells of them.

mod batch;
mod key;
mod openpgp;
mod spec;
mod version;

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt;

use tine_utils::os::process::{Program, which};
use tine_utils::paths;
use tine_utils::report::{Failure, Result};

pub use batch::expect_packages;
pub use key::RpmKey;
pub use spec::{Reading, Spec};

/// One version of a package, installed or on offer.
#[derive(Clone, Debug, PartialEq)]
pub struct Package {
    pub name: String,
    pub epoch: u64,
    pub version: String,
    pub release: String,
    pub arch: String,
    pub repository: String,
    /// Each as `name` or `name = version`. Empty unless the query has asked for them.
    pub provides: Vec<String>,
}

/// What dnf calls the repository of the installed packages.
pub const INSTALLED: &str = "@System";

const IDENTITY: &str = "%{NAME}\t%{EPOCHNUM}\t%{VERSION}\t%{RELEASE}\t%{ARCH}\t@System";
const FOLDERS: [&str; 2] = ["/var/lib/rpm", "/usr/lib/sysimage/rpm"];
const PROVIDES: &str = "[\t%{PROVIDENEVRS}]";

impl Package {
    /// Reads the lines that have the fields of a package, with tabs between them.
    pub fn list(text: &str) -> Vec<Package> {
        let read = |line: &str| {
            let mut fields = line.split('\t').map(str::to_owned);
            Some(Package {
                name: fields.next()?,
                epoch: fields.next()?.parse().ok()?,
                version: fields.next()?,
                release: fields.next()?,
                arch: fields.next()?,
                repository: fields.next()?,
                provides: fields.collect(),
            })
        };
        // rpm keeps its keys as packages, which dnf does not see.
        let packages = text.lines().filter_map(read);
        packages.filter(|it| it.name != "gpg-pubkey").collect()
    }

    /// `full_version` is `version-release`, perhaps after `epoch:`.
    pub fn installed(name: &str, full_version: &str, arch: &str) -> Option<Package> {
        let (epoch, version, release) = version::split(full_version);
        Package::list(&[name, epoch, version, release?, arch, INSTALLED].join("\t")).pop()
    }

    pub fn providing(mut self, name: &str) -> Self {
        self.provides.push(name.to_owned());
        self
    }

    pub fn is_newer_than(&self, other: &Package) -> bool {
        self.compare_versions(other).is_gt()
    }

    /// The same, if the epoch and the release are taken for parts of the version.
    pub fn reads_newer_than(&self, other: &Package) -> bool {
        version::compare(&self.full_version(), &other.full_version()).is_gt()
    }

    /// How dnf sorts packages.
    pub fn order(&self, other: &Package) -> Ordering {
        (self.name.cmp(&other.name))
            .then_with(|| self.compare_versions(other))
            .then_with(|| self.arch.cmp(&other.arch))
    }

    fn compare_versions(&self, other: &Package) -> Ordering {
        self.epoch
            .cmp(&other.epoch)
            .then_with(|| version::compare(&self.version, &other.version))
            .then_with(|| version::compare(&self.release, &other.release))
    }

    fn full_version(&self) -> String {
        match self.epoch {
            0 => format!("{}-{}", self.version, self.release),
            epoch => format!("{epoch}:{}-{}", self.version, self.release),
        }
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-{}.{}", self.name, self.full_version(), self.arch)
    }
}

/// The packages that are installed on the host, or under another root.
#[derive(Clone, Copy)]
pub struct Database<'a> {
    pub root: Option<&'a str>,
}

impl Database<'_> {
    pub fn installed(self) -> Result<Vec<Package>> {
        self.query(IDENTITY, &["--all"])
    }

    /// The packages that go by one of these names, as their own or as one that they provide. With
    /// a wildcard among the names, that is all of them.
    pub fn providers(self, names: &[&str]) -> Result<Vec<Package>> {
        let format = format!("{IDENTITY}{PROVIDES}");
        let ask = |names: &[&str]| self.query(&format, &[&["--whatprovides"], names].concat());
        match names {
            [] => Ok(Vec::new()),
            _ if names.iter().any(|name| spec::has_wildcard(name)) => {
                self.query(&format, &["--all"])
            }
            _ if self.root.is_some() => ask(names),
            _ => batch::providers(names, ask).map_or_else(|| ask(names), Ok),
        }
    }

    /// The name of the package that has this file. rpm would also follow links, which dnf does not.
    pub fn owner(self, path: &str) -> Result<Option<String>> {
        let format = format!("{IDENTITY}[\t%{{FILENAMES}}]");
        let mut owners = self.query(&format, &["--whatprovides", path])?;
        owners.retain(|it| it.provides.iter().any(|file| file == path));
        owners.dedup_by(|one, other| one.name == other.name);
        match owners.len() {
            0 | 1 => Ok(owners.pop().map(|it| it.name)),
            _ => Err(Failure::unsupported("a path that several packages have")),
        }
    }

    fn query(self, format: &str, what: &[&str]) -> Result<Vec<Package>> {
        // A query would make a database where there is none.
        let has_none = |root| {
            !FOLDERS
                .iter()
                .any(|it| paths::exists(format!("{root}{it}")))
        };
        if self.root.is_some_and(has_none) {
            return Ok(Vec::new());
        }

        let root = self.root.into_iter().flat_map(|root| ["--root", root]);
        let text = query(format, root.chain(what.iter().copied()))?;
        let mut seen = HashSet::new();
        let lines = text.lines().filter(|line| seen.insert(*line));
        Ok(lines.flat_map(Package::list).collect())
    }
}

pub fn in_file(path: &str) -> Result<Package> {
    let text = query(IDENTITY, ["--package", "--nomanifest", path])?;
    match Package::list(&text).as_slice() {
        [package] => Ok(package.clone()),
        _ => Err(Failure::unsupported("a file that is not one package")),
    }
}

fn program() -> Result<Program> {
    let path = which("rpm").ok_or_else(|| Failure::unsupported("a host without rpm"))?;
    Ok(Program::new(path).untranslated())
}

/// rpm's exit code counts what it has not found, so only its words tell of a fault.
fn query<'a>(format: &str, what: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let output = program()?
        .args(["--query", "--nodigest", "--nosignature", "--queryformat"])
        .arg(format!("{format}\n"))
        .args(what)
        .query()?;

    let is_about_path = |line: &str| line.starts_with("error: file ");
    let is_fault = |line: &str| line.contains("error:") && !is_about_path(line);
    let is_silent =
        !output.succeeded() && output.stdout.is_empty() && !is_about_path(&output.stderr);
    if is_silent || output.rc < 0 || output.stderr.lines().any(is_fault) {
        let complaint = output.stderr.trim();
        return Err(Failure::unsupported(format!(
            "this answer of rpm: {complaint}"
        )));
    }
    Ok(output.stdout)
}
