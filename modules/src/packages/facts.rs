//! `package_facts`: what is installed, as each package manager tells it.

use std::collections::{BTreeMap, HashMap};

use tine_utils::os::process::Program;
use tine_utils::release::Change;
use tine_utils::report::{Failure, Report, Result};
use tine_utils::repr;

use super::apt::origins;
use super::dpkg::{self, Database, Paragraph};
use crate::facts::setting;
use crate::module::{Context, Module, Plan};

choices! {
    enum Strategy { First = "first", All = "all" }
}

args! {
    pub struct PackageFacts {
        manager: Vec<String> = ["auto"],
        strategy: Strategy = "first",
    }
}

type Lister = fn(Program, &Context) -> Result<Vec<Report>>;

/// In the order in which `auto` tries them: the name, the program that shows it to be there, and
/// how to ask that.
const MANAGERS: [(&str, &str, Lister); 7] = [
    ("apk", "apk", list_apk),
    // Ansible reads apt's database whatever `PATH` says.
    ("apt", "/usr/bin/apt-cache", list_apt),
    ("pacman", "pacman", list_pacman),
    ("pkg", "pkg", list_on_bsd),
    ("pkg_info", "pkg_info", list_on_bsd),
    ("portage", "qlist", list_portage),
    ("rpm", "rpm", list_rpm),
];

fn proper_name(manager: &str) -> &str {
    match manager {
        "dnf" | "dnf5" | "yum" | "zypper" => "rpm",
        "pkg5" | "pkgng" => "pkg",
        "openbsd_pkg" => "pkg_info",
        other => other,
    }
}

impl Module for PackageFacts {
    fn plan(&self, context: &Context) -> Result<Plan<'_>> {
        let asked: Vec<String> = self
            .manager
            .iter()
            .map(|name| name.to_lowercase())
            .collect();
        let (automatic, mut names): (Vec<_>, Vec<_>) = asked
            .iter()
            .map(|it| proper_name(it))
            .partition(|it| *it == "auto");

        let unknown: Vec<_> = names
            .iter()
            .copied()
            .filter(|name| !MANAGERS.iter().any(|it| it.0 == *name))
            .collect();

        match (&unknown[..], automatic.is_empty()) {
            ([], true) => {}
            ([], false) => names.extend(MANAGERS.map(|(name, ..)| name)),
            (_, true) => bail!(
                "Unsupported package managers requested: {}",
                unknown.join(", ")
            ),
            (_, false) => {
                bail!("Could not auto detect a usable package manager, check warnings for details.")
            }
        }

        let mut managers = MANAGERS.to_vec();
        managers.retain(|(name, ..)| names.contains(name));
        managers.sort_by_key(|(name, ..)| names.iter().position(|asked| asked == name));

        let mut packages = BTreeMap::<String, Vec<Report>>::new();
        for (name, program, list) in managers {
            if self.strategy == Strategy::First && !packages.is_empty() {
                break;
            }

            match Program::required(program).map(|program| list(program.untranslated(), context)) {
                Ok(Ok(found)) if found.is_empty() => {
                    context.warn(format!("Found \"{name}\" but no associated packages"))
                }
                Ok(Ok(found)) => found.into_iter().for_each(|package| {
                    let key = package.get("name").map(repr::str).unwrap_or_default();
                    packages
                        .entry(key)
                        .or_default()
                        .push(package.with("source", name));
                }),
                Ok(Err(cause)) => {
                    context.warn(format!("Failed to retrieve packages with {name}: {cause}"))
                }
                Err(cause) if self.manager.iter().any(|asked| asked == name) => {
                    context.warn(format!(
                        "Requested package manager {name} was not usable by this module: {cause}"
                    ))
                }
                Err(_) => {}
            }
        }

        if packages.is_empty() {
            bail!(
                "Could not detect a supported package manager from the following list: {}, or the required Python \
                 library is not installed. Check warnings for details.",
                repr::repr(&names.into())
            );
        }
        Ok(report!("ansible_facts": {"packages": packages}).into())
    }
}

fn list_on_bsd(_: Program, _: &Context) -> Result<Vec<Report>> {
    Err(Failure::new("it is no package manager of Linux"))
}

fn listed_by(manager: Program) -> Result<String> {
    match manager.query()? {
        output if output.succeeded() => Ok(output.stdout),
        output => bail!(
            "Unable to list packages rc={} : {}",
            output.rc,
            output.stderr
        ),
    }
}

/// Gives the words of each line these names.
fn table(listing: &str, columns: &[&str]) -> Vec<Report> {
    listing
        .lines()
        .map(|line| columns.iter().zip(line.split_whitespace()).collect())
        .collect()
}

fn list_rpm(rpm: Program, context: &Context) -> Result<Vec<Report>> {
    let format = "%{NAME} %{VERSION} %{RELEASE} %{EPOCH} %{ARCH}\\n";
    let listing = listed_by(rpm.args(["-qa", "--queryformat", format]))?;
    let mut packages = table(
        &listing.replace("(none)", "None"),
        &["name", "version", "release", "epoch", "arch"],
    );

    if !context.has(Change::RpmEpochIsText) {
        for package in &mut packages {
            let epoch = package
                .get("epoch")
                .and_then(|text| text.as_str()?.parse::<u64>().ok());
            package.set("epoch", epoch);
        }
    }
    Ok(packages)
}

fn list_portage(qlist: Program, _: &Context) -> Result<Vec<Report>> {
    let atoms = listed_by(qlist.arg("-Iv"))?;
    let listing = Program::required("qatom")?
        .args(atoms.split_whitespace())
        .query_checked()?
        .stdout;
    Ok(table(
        &listing,
        &[
            "category",
            "name",
            "version",
            "ebuild_revision",
            "slots",
            "prefixes",
            "sufixes",
        ],
    ))
}

fn query_apk(apk: Program) -> Result<Vec<Report>> {
    let query = [
        "query",
        "--installed",
        "--fields",
        "name,version",
        "--format",
        "json",
        "*",
    ];
    let packages: Vec<serde_json::Value> =
        serde_json::from_str(&listed_by(apk.args(query))?).map_err(Failure::new)?;

    let describe = |package: &serde_json::Value| {
        let parts = package["version"]
            .as_str()
            .and_then(|version| version.rsplit_once('-'));
        let (version, release) =
            parts.ok_or_else(|| failure!("{} has no release", package["name"]))?;
        Ok(report!("name": package["name"], "version": version, "release": release))
    };
    packages.iter().map(describe).collect()
}

fn list_apk(apk: Program, context: &Context) -> Result<Vec<Report>> {
    if context.has(Change::ApkIsQueried) {
        return query_apk(apk);
    }

    let describe = |line: &str| match line.rsplitn(3, '-').collect::<Vec<_>>()[..] {
        [release, version, name] => report!("name": name, "version": version, "release": release),
        _ => report!("name": line, "version": "", "release": ""),
    };
    Ok(listed_by(apk.args(["info", "-v"]))?
        .lines()
        .map(describe)
        .collect())
}

fn list_pacman(pacman: Program, _: &Context) -> Result<Vec<Report>> {
    let describe = |paragraph: &str| {
        // A value goes on in lines that are indented.
        let paragraph = paragraph.replace("\n ", " ");
        let field = |name| setting(&paragraph, ':', name);
        let provided = field("Provides")
            .filter(|names| *names != "None")
            .map(str::split_whitespace);
        let provided = provided.map(|names| {
            names
                .filter_map(|name| name.split('=').next())
                .collect::<Vec<_>>()
        });
        report!("name": field("Name"), "version": field("Version"), "arch": field("Architecture"), "provides": provided)
    };

    Ok(listed_by(pacman.arg("-Qi"))?
        .split_terminator("\n\n")
        .map(describe)
        .collect())
}

fn list_apt(apt_cache: Program, _: &Context) -> Result<Vec<Report>> {
    let status = dpkg::read_status()?;
    let database = Database::new(&status);
    let unpacked = database.all().filter(|package| package.is_unpacked());
    let installed: BTreeMap<_, _> = unpacked
        .map(|package| (database.name_of(package), package))
        .collect();

    let (origins, sections) = std::thread::scope(|scope| {
        let showing = apt_cache.clone();
        let sections = scope.spawn(|| listed_sections(showing, &database, &installed));
        (origins::of(apt_cache, installed.keys()), sections.join())
    });
    let origins = origins?;
    let sections = sections.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;

    let describe = |(name, package): (&String, &Paragraph)| {
        report! {
            "name": name, "version": package.version(), "arch": package.field("Architecture"),
            "category": sections.get(name).map_or(package.field("Section"), String::as_str),
            "origin": origins.get(name).map_or("", String::as_str),
        }
    };
    Ok(installed.iter().map(describe).collect())
}

/// A repository may list a package under another section than its own, such as `universe/net`.
fn listed_sections(
    apt_cache: Program,
    database: &Database,
    installed: &BTreeMap<String, Paragraph>,
) -> Result<HashMap<String, String>> {
    // Lists are in the order of the source packages, and going back in a compressed one is slow.
    let mut packages = Vec::from_iter(installed);
    packages.sort_by_cached_key(|(name, package)| {
        let source = package.field("Source").split_whitespace().next();
        source.unwrap_or(name)
    });
    let versions = packages
        .iter()
        .map(|(name, package)| format!("{name}={}", package.version()));
    let listing = apt_cache
        .args(["show", "--"])
        .args(versions)
        .query()?
        .stdout;

    let mut sections = HashMap::new();
    for record in Paragraph::all(&listing) {
        // Of two builds with one version, the installed one is shown from dpkg's own file.
        let name = database.name_of(record);
        if !sections.contains_key(&name) || !record.field("Status").is_empty() {
            sections.insert(name, record.field("Section").to_owned());
        }
    }
    Ok(sections)
}
