//! `apt` with `deb`: installs package files with dpkg, after what they depend on.

use serde_json::json;
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::{Report, Result};

use super::{Apt, policy, summary, tool};
use crate::module::{Context, Plan, RunOn, Scratch, WritableHost};
use crate::network::download;
use crate::packages::dpkg::{self, Database, Paragraph};
use crate::packages::version;

impl Apt {
    pub(super) fn plan_files<'a>(&'a self, files: &str, context: &'a Context) -> Result<Plan<'a>> {
        let folder = Scratch::new()?;
        let files = if files.contains("://") {
            vec![download(files, &folder, true)?]
        } else {
            files
                .split(',')
                .map(|file| paths::join(".", file))
                .collect()
        };

        let status = dpkg::read_status()?;
        let database = Database::new(&status);
        let mut pending = Vec::new();
        let mut needed = Vec::new();
        for file in files {
            let control = tool("dpkg-deb")?.args(["--field", &file]).query_checked();
            let control = control
                .map_err(|cause| failure!("Unable to install package: {cause}"))?
                .stdout;
            if let Some(dependencies) = self.missing_for(Paragraph(&control), &database, context)? {
                needed.extend(dependencies);
                pending.push(file);
            }
        }

        if pending.is_empty() {
            return Ok(report!("changed": false, "stdout": "", "stderr": "", "diff": "").into());
        }

        let plan = Plan::simulated(move |host| {
            let before = self.install_dependencies(host, &needed, context)?;
            self.run_dpkg(host, &pending, &before)
        });
        Ok(plan.holding(folder))
    }

    fn install_dependencies(
        &self,
        host: Option<&WritableHost>,
        needed: &[String],
        context: &Context,
    ) -> Result<Report> {
        let options = Self {
            autoremove: false,
            only_upgrade: false,
            ..self.clone()
        };
        let specs: Vec<&str> = needed.iter().map(String::as_str).collect();

        let (names, arguments) = options
            .resolver(&dpkg::read_status()?, context)
            .installation(&specs)?;
        let report = options.install(host, &names, &arguments, context)?;

        if let Some(host) = host
            && !names.is_empty()
            && context.has(Change::DebDependenciesAreAutomatic)
        {
            tool("apt-mark")?.arg("auto").args(names).check_on(host)?;
        }
        Ok(report)
    }

    /// The packages to install first; `None` if this version is installed already.
    fn missing_for(
        &self,
        control: Paragraph,
        database: &Database,
        context: &Context,
    ) -> Result<Option<Vec<String>>> {
        let current = database
            .get(&database.name_of(control))
            .filter(|package| package.is_unpacked());
        match current.map(|current| version::compare(current.version(), control.version())) {
            Some(order) if order.is_eq() => return Ok(None),
            Some(order) if order.is_gt() && !self.force && !self.allow_downgrade => {
                bail!("A later version is already installed")
            }
            Some(order) if order.is_gt() => {}
            _ if self.force => {}
            _ => check_conflicts(control, database)
                .and_then(|()| check_dependents(control, database))?,
        }

        let mut clauses = requirements(control);
        let mut recommends = Vec::new();
        if self.install_recommends == Some(true) && context.has(Change::DebTakesRecommends) {
            recommends = control.list("Recommends");
        }
        if !context.has(Change::DebRecommendsAreOptional) {
            clauses.append(&mut recommends);
        }

        let architecture = database.architecture_of(control);
        let mut missing = Vec::new();
        for clause in clauses {
            let choices: Vec<Relation> = clause.split('|').map(Relation::parse).collect();
            if choices
                .iter()
                .any(|choice| choice.is_met(architecture, database))
            {
                continue;
            }

            match first_available(&choices, architecture, database)? {
                Some(name) => missing.push(name),
                None if self.force => {}
                None => bail!("Dependency is not satisfiable: {clause}\n"),
            }
        }

        for clause in recommends {
            missing.extend(recommended(&clause, database)?);
        }
        Ok(Some(missing))
    }

    fn run_dpkg(
        &self,
        host: Option<&WritableHost>,
        files: &[String],
        before: &Report,
    ) -> Result<Report> {
        let command = (tool("dpkg")?.args(
            self.dpkg_options
                .split(',')
                .map(|option| format!("--{option}")),
        ))
        .flag("--simulate", host.is_none())
        .flag("--force-all", self.force)
        .arg("-i")
        .args(files);

        let output = self.under_policy(host, &command)?;
        let joined = |key, later: &str| {
            [
                before
                    .get(key)
                    .and_then(|text| text.as_str())
                    .unwrap_or_default(),
                later,
            ]
            .concat()
        };

        let report = report!("stdout": joined("stdout", &output.stdout), "stderr": joined("stderr", &output.stderr));
        if !output.succeeded() {
            return Err(report.fail(format!("{} failed", command.line())));
        }

        let diff = match before.get("diff").map(|diff| diff["prepared"].as_str()) {
            None => summary(&output.stdout),
            Some(None) => json!({}),
            Some(Some(earlier)) => json!({"prepared": format!("{earlier}\n\n{}", output.stdout)}),
        };
        Ok(report.with("changed", true).with("diff", diff))
    }
}

fn requirements(package: Paragraph) -> Vec<String> {
    [package.list("Pre-Depends"), package.list("Depends")].concat()
}

/// dpkg would remove a package that merely provides what the new one conflicts with and replaces.
fn check_conflicts(control: Paragraph, database: &Database) -> Result<()> {
    let replaces = control.list("Replaces");
    for conflict in control.list("Conflicts") {
        let conflict = Relation::parse(&conflict);
        let is_rival = |package: &Paragraph| {
            package.field("Package") != control.field("Package")
                && conflict.is_provided_by(*package)
        };

        let mut rivals: Vec<Paragraph> = database.all().filter(is_rival).collect();
        if rivals.is_empty()
            || policy::offers(&[conflict.name], None)?
                .values()
                .any(|it| !it.versions.is_empty())
        {
            rivals = Vec::from_iter(database.installed(&conflict.full_name()));
        }

        for rival in rivals
            .into_iter()
            .filter(|rival| conflict.accepts(Some(rival.version())))
        {
            let name = database.name_of(rival);
            let mut replaced = replaces.iter().map(|text| Relation::parse(text));
            if !replaced.any(|it| it.name == name && it.accepts(Some(rival.version()))) {
                bail!("Conflicts with the installed package '{name}'");
            }
        }
    }
    Ok(())
}

/// dpkg would install a version that other packages cannot work with, and leave apt unable to go
/// on.
fn check_dependents(control: Paragraph, database: &Database) -> Result<()> {
    let name = database.name_of(control);
    let mut installed: Vec<Paragraph> = database
        .all()
        .filter(|package| package.is_installed())
        .collect();
    installed.sort_by_key(|package| package.field("Package"));

    for package in installed {
        let clauses = requirements(package);
        let mut needs = clauses
            .iter()
            .flat_map(|clause| clause.split('|'))
            .map(Relation::parse);
        if let Some((operator, bound)) = needs
            .find(|need| need.name == name && !need.accepts(Some(control.version())))
            .and_then(|need| need.bound)
        {
            bail!(
                "Breaks existing package '{}' dependency {name} ({operator} {bound})",
                database.name_of(package)
            );
        }
    }
    Ok(())
}

/// `name`, or `name:architecture (>= version)`.
struct Relation<'a> {
    name: &'a str,
    architecture: Option<&'a str>,
    bound: Option<(&'a str, &'a str)>,
}

impl<'a> Relation<'a> {
    fn parse(text: &'a str) -> Self {
        let (name, bound) = text.split_once('(').unwrap_or((text, ""));
        let bound = bound.trim_end_matches([')', ' ']).trim_start();
        let version = bound.trim_start_matches(['<', '=', '>']);
        let bound =
            (!bound.is_empty()).then(|| (&bound[..bound.len() - version.len()], version.trim()));

        let (name, architecture) = name
            .trim()
            .split_once(':')
            .map_or((name.trim(), None), |it| (it.0, Some(it.1)));
        Self {
            name,
            architecture,
            bound,
        }
    }

    fn full_name(&self) -> String {
        let architecture = self.architecture.filter(|name| *name != "any");
        architecture.map_or_else(
            || self.name.to_owned(),
            |architecture| format!("{}:{architecture}", self.name),
        )
    }

    fn accepts(&self, version: Option<&str>) -> bool {
        self.bound.is_none_or(|(operator, bound)| {
            version.is_some_and(|version| version::satisfies(version, operator, bound))
        })
    }

    fn is_provided_by(&self, package: Paragraph) -> bool {
        let mut offered = package.field("Provides").split(',').map(Relation::parse);
        package.is_installed()
            && offered.any(|offer| {
                offer.name == self.name && self.accepts(offer.bound.map(|(_, version)| version))
            })
    }

    /// `own` is the architecture of the package that has this dependency.
    fn is_met(&self, own: &str, database: &Database) -> bool {
        let wanted = self.architecture.unwrap_or(own);
        let is_named = |package: Paragraph| {
            package.field("Package") == self.name
                && package.is_installed()
                && self.accepts(Some(package.version()))
        };

        let fits = |package: Paragraph| {
            wanted == "any"
                || wanted == database.architecture_of(package)
                || package.field("Multi-Arch") == "foreign"
        };
        database
            .all()
            .any(|package| (is_named(package) || self.is_provided_by(package)) && fits(package))
    }

    /// The name to ask apt for. A library must be of the same architecture, while a tool is best of
    /// the host's.
    fn package(&self, own: &str, database: &Database) -> Result<String> {
        let full = format!("{}:{}", self.name, self.architecture.unwrap_or(own));
        let is_native = self.architecture == Some("any") || database.short_name(&full) == self.name;
        Ok(
            if is_native || policy::multi_arch(self.name)? == "foreign" {
                self.name.to_owned()
            } else {
                full
            },
        )
    }
}

/// The first choice that is a real package of a fitting version. As in Ansible, one that is
/// installed is named too, unless it is there in a version that the clause asks for.
fn recommended(clause: &str, database: &Database) -> Result<Option<String>> {
    for choice in clause.split('|').map(Relation::parse) {
        let installed = database
            .installed(choice.name)
            .map(|package| package.version());
        if choice.bound.is_some() && choice.accepts(installed) {
            break;
        }

        let offer = policy::offers(&[choice.name], None)?.remove(choice.name);
        if offer
            .and_then(|offer| offer.candidate)
            .is_some_and(|version| choice.accepts(Some(&version)))
        {
            return Ok(Some(choice.name.to_owned()));
        }
    }
    Ok(None)
}

/// What to ask apt for, to meet one of the choices.
fn first_available(choices: &[Relation], own: &str, database: &Database) -> Result<Option<String>> {
    let names = choices
        .iter()
        .map(|choice| choice.package(own, database))
        .collect::<Result<Vec<_>>>()?;
    let offers = policy::offers(&names.iter().map(String::as_str).collect::<Vec<_>>(), None)?;
    for (choice, name) in choices.iter().zip(&names) {
        match offers
            .get(name)
            .and_then(|offer| offer.candidate.as_deref())
        {
            Some(version) if choice.accepts(Some(version)) => {
                return Ok(Some(format!("{name}={version}")));
            }
            None if let [only] = &Vec::from_iter(policy::providers(name)?)[..] => {
                return Ok(Some(only.clone()));
            }
            _ => {}
        }
    }
    Ok(None)
}
