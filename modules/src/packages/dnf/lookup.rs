//! Which packages a name stands for.
//!
//! dnf keeps to the first reading of a name that finds any package, be it only on offer, and looks
//! at what packages provide only if no reading does. So rpm alone cannot always tell.

use tine_utils::report::Result;

use crate::packages::rpm::{Package, Reading, Spec};

/// What dnf tells of its repositories.
pub trait Repositories {
    /// The packages that `repoquery` finds with these words.
    fn query(&self, words: &[&str]) -> Result<Vec<Package>>;

    /// The ids of those that are enabled.
    fn enabled(&self) -> Result<Vec<String>>;

    /// The packages that go by these names, or else provide them.
    fn offers(&self, specs: &[Spec]) -> Result<Vec<Package>> {
        let names = specs.iter().filter(|spec| !spec.readings().is_empty());
        let names: Vec<_> = names.map(|spec| spec.0).collect();
        let mut offered = match names.is_empty() {
            true => Vec::new(),
            false => self.query(&names)?,
        };

        for spec in specs {
            if spec.named(&offered).is_empty() {
                let providers = self.query(&["--whatprovides", spec.0])?;
                offered.extend(providers.into_iter().map(|it| it.providing(spec.0)));
            }
        }
        Ok(offered)
    }
}

pub struct Packages<'a> {
    /// At least those that have to do with the task's names.
    pub installed: &'a [Package],
    /// The same of the repositories, once dnf has been asked.
    pub offered: Option<&'a [Package]>,
}

/// Each answer is `None` if it depends on what is offered, and that is not known.
impl<'a> Packages<'a> {
    /// The installed packages that the name could stand for, by any reading.
    pub fn suspects(&self, spec: Spec) -> Vec<&'a Package> {
        let readings = spec.readings();
        let is_suspect = |package: &&Package| {
            spec.is_provided_by(package) || readings.iter().any(|it| it.matches(package))
        };
        self.installed.iter().filter(is_suspect).collect()
    }

    /// Those that it does stand for.
    pub fn meant(&self, spec: Spec) -> Option<Vec<&'a Package>> {
        let suspects = self.suspects(spec);
        if suspects.is_empty() {
            return Some(suspects);
        }

        for reading in spec.readings() {
            let found = reading.among(self.installed);
            if !found.is_empty() {
                return Some(found);
            }

            // No package has a name that ends in the architecture of another.
            let may_be_offered = reading.arch.is_none() || spec.has_wildcard();
            if may_be_offered && !reading.among(self.offered?).is_empty() {
                return Some(Vec::new());
            }
        }
        Some(suspects)
    }

    /// The packages on offer that the name stands for.
    pub fn available(&self, spec: Spec) -> Option<Vec<&'a Package>> {
        let offered = self.offered?;
        Some(match self.reading(spec)? {
            Some(reading) => reading.among(offered),
            None => offered
                .iter()
                .filter(|it| spec.is_provided_by(it))
                .collect(),
        })
    }

    /// The one that dnf keeps to, if any finds a package.
    pub fn reading<'s>(&self, spec: Spec<'s>) -> Option<Option<Reading<'s>>> {
        let offered = self.offered?;
        let finds = |reading: &Reading| {
            self.installed
                .iter()
                .chain(offered)
                .any(|it| reading.matches(it))
        };
        Some(spec.readings().into_iter().find(finds))
    }

    /// The installed packages of this name.
    pub fn namesakes(&self, name: &str) -> Vec<&'a Package> {
        self.installed.iter().filter(|it| it.name == name).collect()
    }
}
