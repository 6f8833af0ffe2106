//! From a task's names to what dnf5 is to do.

use tine_utils::report::{Failure, Result};

use super::command::Command;
use super::table::Item;
use crate::packages::dnf::config::Config;
use crate::packages::dnf::lookup::{Packages, Repositories};
use crate::packages::dnf::options::{Name, Options, State};
use crate::packages::dnf::skipped_note;
use crate::packages::rpm::{Package, Spec};
use crate::packages::wanted::{Need, Standing};

/// A task's names, and the installed packages that have to do with them.
pub struct Request<'a> {
    task: &'a Options,
    pub config: Config,
    names: Vec<Name<'a>>,
    /// One that has a path among the names is marked as providing it.
    installed: Vec<Package>,
}

/// What is to happen in one transaction.
#[derive(Default)]
pub struct Goal {
    /// Each name with what is to be done to it, in the task's order.
    pub jobs: Vec<(&'static str, String)>,
    pub upgrades_all: bool,
    autoremoves: bool,
    /// The lines of `results` that are not about the transaction.
    pub notes: Vec<String>,
}

impl Goal {
    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty() && !self.upgrades_all && !self.autoremoves
    }
}

/// What Ansible looks for among the packages. Of a file that is its name.
fn spec_of(name: Name<'_>) -> Option<Spec<'_>> {
    match name {
        Name::Package(spec) | Name::Path(spec) => Some(spec),
        Name::File(path) => Spec::new(path.rsplit_once('/')?.1.strip_suffix(".rpm")?),
        Name::Group(_) => None,
    }
}

impl<'a> Request<'a> {
    pub fn new(task: &'a Options, config: Config) -> Result<Self> {
        let database = task.database()?;
        let names = if task.upgrades_all() {
            Vec::new()
        } else {
            task.names()?
        };
        let specs: Vec<_> = names.iter().copied().filter_map(spec_of).collect();
        let mut installed =
            database.providers(&Vec::from_iter(specs.iter().flat_map(|it| it.names())))?;

        for name in &names {
            match name {
                Name::File(_) if task.state() == State::Absent => {
                    return Err(Failure::unsupported("removing a package's file"));
                }
                Name::Path(path) => {
                    let owner = database.owner(path.0)?;
                    let is_owner = |it: &&mut Package| Some(&it.name) == owner.as_ref();
                    installed
                        .iter_mut()
                        .filter(is_owner)
                        .for_each(|it| it.provides.push(path.0.into()));
                }
                _ => {}
            }
        }

        let packages = Packages {
            installed: &installed,
            offered: None,
        };
        let mut suspects = specs.iter().flat_map(|spec| packages.suspects(*spec));
        suspects.try_for_each(|it| config.check_visible(it))?;
        Ok(Self {
            task,
            config,
            names,
            installed,
        })
    }

    pub fn has_groups(&self) -> bool {
        self.names.iter().any(|name| matches!(name, Name::Group(_)))
    }

    /// There is none if it depends on what the repositories offer, and that is not known.
    pub fn goal(&self, offered: Option<&[Package]>) -> Option<Goal> {
        let task = self.task;
        let packages = Packages {
            installed: &self.installed,
            offered,
        };
        let mut goal = Goal {
            upgrades_all: task.upgrades_all(),
            autoremoves: task.autoremove,
            ..Goal::default()
        };

        for &name in &self.names {
            let text = match name {
                Name::Package(Spec(text)) | Name::Path(Spec(text)) | Name::File(text) => {
                    text.to_owned()
                }
                Name::Group(group) => format!("@{group}"),
            };
            let verbs: &[_] = match (name, task.state()) {
                (Name::Package(spec) | Name::Path(spec), State::Absent) => {
                    // The command would not look at what packages provide.
                    let named = Some(spec.named(&self.installed)).filter(|it| !it.is_empty());
                    let meant = named.unwrap_or_else(|| packages.suspects(spec));
                    goal.jobs
                        .extend(meant.iter().map(|it| ("remove", it.to_string())));
                    &[]
                }
                (_, State::Absent) => &["remove"],
                (Name::Package(spec), state) if spec.has_wildcard() => {
                    match (state, task.update_only) {
                        (State::Latest, false) => &["upgrade", "install"],
                        (State::Latest, true) => &["upgrade"],
                        (_, false) => &["install"],
                        (_, true) => &[],
                    }
                }
                _ => match task.wanted().need(standing(name, &packages)?) {
                    Need::Nothing => &[],
                    Need::Install => &["install"],
                    Need::Upgrade => &["upgrade"],
                    Need::Skip => {
                        goal.notes.push(skipped_note(&text));
                        &[]
                    }
                },
            };
            goal.jobs
                .extend(verbs.iter().map(|verb| (*verb, text.clone())));
        }
        Some(goal)
    }

    /// Adds what only dnf5 knows.
    pub fn complete(&self, known: Option<Goal>, dnf: &Command) -> Result<Goal> {
        let mut goal = match known {
            Some(goal) => goal,
            None => {
                let specs = self.names.iter().copied().filter_map(spec_of);
                let readings = specs.flat_map(Spec::readings).map(|reading| reading.name);
                let offered = dnf.query(&Vec::from_iter(readings))?;
                self.goal(Some(&offered)).expect("nothing is unknown")
            }
        };

        for (_, name) in &mut goal.jobs {
            if let Some(group) = name.strip_prefix('@') {
                *name = format!("@{}", dnf.group_id(group)?);
            }
        }
        if std::mem::take(&mut goal.autoremoves) {
            let unneeded = dnf.query(&["--unneeded"])?;
            goal.jobs
                .extend(unneeded.iter().map(|it| ("remove", it.to_string())));
        }
        Ok(goal)
    }

    /// The command takes a name that it does not know for that of a program, and Ansible does not.
    pub fn check_names(&self, goal: &Goal, items: &[Item], dnf: &Command) -> Result<()> {
        let mut known = self.installed.clone();
        known.extend(items.iter().map(|item| item.package.clone()));

        for name in &self.names {
            let Name::Package(spec) = *name else { continue };
            let is_asked = goal
                .jobs
                .iter()
                .any(|(verb, it)| *verb != "remove" && it == spec.0);
            if !is_asked || !spec.named(&known).is_empty() {
                continue;
            }

            let programs = format!("--file=/usr/bin/{0},/usr/sbin/{0}", spec.0);
            if !dnf.query(&[&programs])?.is_empty() && dnf.offers(&[spec])?.is_empty() {
                return Err(Failure::unsupported(format!(
                    "the program '{}' as a name",
                    spec.0
                )));
            }
        }
        Ok(())
    }
}

/// Only a package's own name and its files count here, and not what it provides.
fn standing(name: Name, packages: &Packages) -> Option<Standing> {
    let is_installed = match name {
        Name::Package(spec) => !spec.named(packages.installed).is_empty(),
        Name::Path(path) => !packages.suspects(path).is_empty(),
        Name::File(_) | Name::Group(_) => false,
    };
    match spec_of(name) {
        Some(spec) if !is_installed && is_superseded(spec, packages)? => Some(Standing::Superseded),
        _ => Some(Standing::installed_if(is_installed)),
    }
}

fn is_superseded(spec: Spec, packages: &Packages) -> Option<bool> {
    let readings = spec.readings();
    if !readings
        .iter()
        .any(|it| it.has_number() && !packages.namesakes(it.name).is_empty())
    {
        return Some(false);
    }
    let Some(mut reading) = packages.reading(spec)?.filter(|it| it.version.is_some()) else {
        return Some(false);
    };

    reading.arch = None;
    let newest = |all: Vec<&Package>| {
        all.into_iter()
            .max_by(|one, other| one.order(other))
            .cloned()
    };
    let installed = newest(packages.namesakes(reading.name));
    let named = newest(
        [
            reading.among(packages.installed),
            reading.among(packages.offered?),
        ]
        .concat(),
    );
    Some(
        installed
            .zip(named)
            .is_some_and(|(installed, named)| installed.reads_newer_than(&named)),
    )
}
