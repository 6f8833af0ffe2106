//! From a task's names to what dnf is to do.

use tine_utils::paths;
use tine_utils::release::{Change, Release};
use tine_utils::report::{Failure, Result};

use super::bad_name;
use super::command::{Command, Unmatched};
use super::group::Group;
use super::standing::Judge;
use crate::module::Scratch;
use crate::network::download_or_refuse;
use crate::packages::dnf::config::Config;
use crate::packages::dnf::lookup::{Packages, Repositories};
use crate::packages::dnf::options::{Name, Options, State};
use crate::packages::dnf::skipped_note;
use crate::packages::rpm::{self, Package, Spec};
use crate::packages::wanted::{Need, Standing, Wanted};

/// dnf takes the system's release from the package that provides one of these, or from a file.
const RELEASE_PACKAGES: [&str; 2] = ["system-release", "redhat-release"];
const RELEASE_FILES: [&str; 2] = ["/etc/dnf/vars/releasever", "/etc/yum/vars/releasever"];

/// A task's names, and the installed packages that have to do with them.
pub struct Request<'a> {
    task: &'a Options,
    release: Release,
    pub config: Config,
    specs: Vec<String>,
    files: Vec<PackageFile>,
    groups: Vec<&'a str>,
    installed: Vec<Package>,
}

struct PackageFile {
    path: String,
    package: Package,
    _download: Option<Scratch>,
}

/// What is to happen in one transaction.
#[derive(Default)]
pub struct Goal {
    pub install: Vec<String>,
    upgrade: Vec<String>,
    upgrades_all: bool,
    remove: Vec<String>,
    autoremoves: bool,
    /// Each with what is to be done to it.
    pub groups: Vec<(&'static str, String)>,
    advisories: Vec<&'static str>,
    /// The lines of `results` that are not about the transaction.
    pub notes: Vec<String>,
}

impl<'a> Request<'a> {
    pub fn new(task: &'a Options, config: Config, release: Release) -> Result<Self> {
        let mut request = Self {
            task,
            release,
            config,
            specs: Vec::new(),
            files: Vec::new(),
            groups: Vec::new(),
            installed: Vec::new(),
        };
        if !task.upgrades_all() {
            task.names()?
                .into_iter()
                .try_for_each(|name| request.add(name))?;
        }

        let mut asked = Vec::from(RELEASE_PACKAGES);
        asked.extend(request.files.iter().map(|file| file.package.name.as_str()));
        asked.extend(request.specs().flat_map(Spec::names));
        request.installed = task.database()?.providers(&asked)?;
        request.check_release()?;
        Ok(request)
    }

    fn add(&mut self, name: Name<'a>) -> Result<()> {
        match name {
            Name::Package(spec) => self.specs.push(spec.0.into()),
            Name::File(_) if self.task.state() == State::Absent => {
                let message = "Cannot remove paths -- please specify package name.";
                return Err(bad_name(message, self.release));
            }
            Name::File(name) => self.files.push(PackageFile::new(name, self.task)?),
            Name::Group(_) if self.task.skip_broken || self.config.sets_strict => {
                return Err(Failure::unsupported(
                    "a group with `skip_broken` or `strict`",
                ));
            }
            Name::Group(name) => self.groups.push(name),
            Name::Path(_) if !self.release.has(Change::DnfResolvesNames) => {
                return Err(Failure::unsupported("a path as a name before 2.16"));
            }
            Name::Path(path) => match self.task.database()?.owner(path.0)? {
                Some(owner) => self.specs.push(owner),
                None if self.task.update_only => {}
                None => self.specs.push(path.0.into()),
            },
        }
        Ok(())
    }

    /// Ansible warns where dnf cannot tell the release.
    fn check_release(&self) -> Result<()> {
        let tells = |package| {
            RELEASE_PACKAGES
                .iter()
                .any(|it| Spec(it).is_provided_by(package))
        };
        let is_named = self.task.releasever.is_some() || RELEASE_FILES.iter().any(paths::is_file);
        match is_named || self.installed.iter().any(tells) {
            true => Ok(()),
            false => Err(Failure::unsupported("dnf on a system without a release")),
        }
    }

    fn specs(&self) -> impl Iterator<Item = Spec<'_>> {
        self.specs.iter().map(|text| Spec(text))
    }

    pub fn goal_with_offers(&mut self, dnf: &Command) -> Result<Goal> {
        let groups = self
            .groups
            .iter()
            .map(|name| Group::find(name, dnf, self.release));
        let groups: Vec<_> = groups.collect::<Result<_>>()?;
        self.groups.clear();

        let mut goal = match self.goal(None)? {
            Some(goal) => goal,
            None => {
                let offered = dnf.offers(&Vec::from_iter(self.specs()))?;
                self.installed = self.task.database()?.providers(&["*"])?;
                self.goal(Some(&offered))?.expect("nothing is unknown")
            }
        };
        for group in groups {
            group.add_to(&mut goal, self.task, self.release);
        }
        Ok(goal)
    }

    /// There is none if it depends on what the repositories offer, and that is not known.
    pub fn goal(&self, offered: Option<&[Package]>) -> Result<Option<Goal>> {
        if !self.groups.is_empty() {
            return Ok(None);
        }

        let task = self.task;
        let mut goal = Goal {
            upgrades_all: task.upgrades_all(),
            autoremoves: task.autoremove,
            advisories: task.advisories(),
            ..Goal::default()
        };
        let judge = Judge {
            packages: Packages {
                installed: &self.installed,
                offered,
            },
            wanted: Wanted {
                latest: task.wanted().latest || task.update_only,
                ..task.wanted()
            },
            release: self.release,
        };

        for file in &self.files {
            self.add_file(file, &judge, &mut goal)?;
        }
        for spec in self.specs() {
            let suspects = judge.packages.suspects(spec);
            self.check_visible(&suspects)?;

            if task.state() == State::Absent {
                let Some(meant) = judge.packages.meant(spec) else {
                    return Ok(None);
                };
                goal.remove.extend(meant.iter().map(ToString::to_string));
                if meant.is_empty() {
                    goal.notes
                        .extend(self.note_of_absence(spec, !suspects.is_empty())?);
                }
            } else {
                let Some(standing) = judge.standing(spec)? else {
                    return Ok(None);
                };
                self.add_wanted(spec, standing, &judge, &mut goal)?;
            }
        }
        Ok(Some(goal))
    }

    fn add_wanted(
        &self,
        spec: Spec,
        standing: Standing,
        judge: &Judge,
        goal: &mut Goal,
    ) -> Result<()> {
        let name = spec.0.to_owned();
        if standing == Standing::Superseded {
            let mut names = spec.names().into_iter();
            names.try_for_each(|name| self.check_visible(&judge.packages.namesakes(name)))?;
        }

        let need = judge.wanted.need(standing);
        if spec.has_wildcard()
            && self.release.has(Change::DnfPassesWildcards)
            && !self.task.update_only
        {
            goal.upgrade
                .extend((need == Need::Upgrade).then(|| name.clone()));
            goal.install.push(name);
            return Ok(());
        }

        match need {
            Need::Nothing => {}
            Need::Install => goal.install.push(name),
            Need::Upgrade => goal.upgrade.push(name),
            Need::Skip if spec.has_wildcard() && !self.release.has(Change::DnfPassesWildcards) => {
                return Err(Failure::unsupported(
                    "a wildcard with `update_only` before 2.19",
                ));
            }
            Need::Skip => goal.notes.push(skipped_note(&name)),
        }
        Ok(())
    }

    fn add_file(&self, file: &PackageFile, judge: &Judge, goal: &mut Goal) -> Result<()> {
        let namesakes = judge.packages.namesakes(&file.package.name);
        self.check_visible(&namesakes)?;

        let is_there = namesakes.iter().any(|it| it.order(&file.package).is_eq());
        let is_held_back = !self.task.allow_downgrade && judge.is_newer_installed(&file.package);
        if !is_there && !is_held_back {
            goal.install.push(file.path.clone());
        }
        goal.notes.push(format!("Installed {}", file.path));
        Ok(())
    }

    /// With suspects, dnf has passed over an installed package, which it takes for excluded.
    fn note_of_absence(&self, spec: Spec, has_suspects: bool) -> Result<Option<String>> {
        let name = spec.0;
        let filtered = "All matches were filtered out by exclude filtering";
        Ok(
            match (self.release.has(Change::DnfNotesAbsence), has_suspects) {
                (true, true) => Some(format!("{filtered} for argument: {name}")),
                (true, false) => Some(format!("No match for argument: {name}")),
                (false, _) if !name.contains('*') => None,
                (false, true) => return Err(Failure::unsupported("this wildcard before 2.18")),
                (false, false) => Some(format!("{name} is not installed")),
            },
        )
    }

    fn check_visible(&self, packages: &[&Package]) -> Result<()> {
        packages
            .iter()
            .try_for_each(|it| self.config.check_visible(it))
    }
}

impl PackageFile {
    fn new(name: &str, task: &Options) -> Result<Self> {
        if task.update_only {
            return Err(Failure::unsupported("a package's file with `update_only`"));
        }

        let (path, folder) = match name.contains("://") {
            true => download_or_refuse(name, task.validate_certs)
                .map(|(path, folder)| (path, Some(folder)))?,
            false => (name.to_owned(), None),
        };
        Ok(Self {
            package: rpm::in_file(&path)?,
            path,
            _download: folder,
        })
    }
}

impl Goal {
    pub fn give_up(&mut self, unmatched: &[Unmatched]) {
        self.install
            .retain(|name| unmatched.iter().all(|it| it.name != *name));
    }

    pub fn removes(&self) -> bool {
        let removes_group = self.groups.iter().any(|(verb, _)| *verb == "remove");
        !self.remove.is_empty() || self.autoremoves || removes_group
    }

    /// dnf's commands, each with its arguments.
    pub fn commands(&self) -> Vec<Vec<&str>> {
        // Ansible takes the version that an advisory names, and not the newest.
        let upgrade = match self.advisories.is_empty() {
            true => "upgrade",
            false => "upgrade-minimal",
        };
        let commands = [
            (upgrade, &self.upgrade[..], self.upgrades_all),
            ("install", &self.install, false),
            ("remove", &self.remove, false),
            ("autoremove", &[], self.autoremoves),
        ];

        let wanted = commands
            .into_iter()
            .filter(|(_, names, always)| *always || !names.is_empty());
        let of_packages = wanted.map(|(verb, names, _)| {
            let words = [verb].into_iter().chain(self.advisories.iter().copied());
            words.chain(names.iter().map(String::as_str)).collect()
        });
        let of_groups = self.groups.iter().map(|(verb, id)| vec!["group", verb, id]);
        of_groups.chain(of_packages).collect()
    }
}
