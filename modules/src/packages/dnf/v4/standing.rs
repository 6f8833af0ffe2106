//! Whether Ansible takes a name for installed, or for older than what is. Its rules have changed
//! with nearly every release.

use tine_utils::release::{Change, Release};
use tine_utils::report::{Failure, Result};

use crate::packages::dnf::lookup::Packages;
use crate::packages::rpm::{Package, Reading, Spec};
use crate::packages::wanted::{Standing, Wanted};

/// The endings that count as an architecture before 2.16, but for those that no dnf runs on.
const ARCHITECTURES: &str =
    "aarch64 armv7hl i386 i486 i586 i686 noarch ppc ppc64 ppc64le s390 s390x x86_64";

pub struct Judge<'a> {
    pub packages: Packages<'a>,
    pub wanted: Wanted,
    pub release: Release,
}

/// Each answer is `None` if it depends on what is offered, and that is not known.
impl Judge<'_> {
    pub fn standing(&self, spec: Spec) -> Result<Option<Standing>> {
        let Some(is_installed) = self.is_installed(spec) else {
            return Ok(None);
        };

        let Wanted {
            latest,
            only_upgrade,
            allow_downgrade,
        } = self.wanted;
        let asks_versions = match self.release.has(Change::DnfPassesWildcards) {
            true => !is_installed && !allow_downgrade,
            // Either answer gives the same where both or neither are set.
            false => {
                if is_installed {
                    latest != allow_downgrade
                } else {
                    !allow_downgrade
                }
            }
        };
        if only_upgrade || !asks_versions {
            return Ok(Some(Standing::installed_if(is_installed)));
        }

        Ok(self
            .is_superseded(spec)?
            .map(|is_superseded| match is_superseded {
                true => Standing::Superseded,
                false => Standing::installed_if(is_installed),
            }))
    }

    /// For a package's file.
    pub fn is_newer_installed(&self, wanted: &Package) -> bool {
        let namesakes = self.packages.namesakes(&wanted.name);
        if self.release.has(Change::DnfComparesEachArch) {
            (namesakes.iter()).any(|it| it.arch == wanted.arch && it.is_newer_than(wanted))
        } else if self.release.has(Change::DnfResolvesNames) {
            namesakes.iter().any(|it| it.order(wanted).is_gt())
        } else {
            namesakes.first().is_some_and(|it| it.is_newer_than(wanted))
        }
    }

    fn is_installed(&self, spec: Spec) -> Option<bool> {
        if !self.release.has(Change::DnfResolvesNames) {
            let reading = literal_reading(spec);
            return Some(
                !spec.has_wildcard() && !reading.among(self.packages.installed).is_empty(),
            );
        }

        let meant = self.packages.meant(spec)?;
        if !spec.has_wildcard() || self.release.has(Change::DnfPassesWildcards) {
            return Some(!meant.is_empty());
        }

        // With `latest`, what matches nothing is to fail as a missing package does.
        let available = self.packages.available(spec)?;
        let has_all = available
            .iter()
            .all(|it| meant.iter().any(|own| own.name == it.name));
        Some(has_all && !(self.wanted.latest && meant.is_empty()))
    }

    fn is_superseded(&self, spec: Spec) -> Result<Option<bool>> {
        if self.release.has(Change::DnfPassesWildcards) {
            return self.is_named_version_older(spec);
        }
        if !self.release.has(Change::DnfResolvesNames) {
            let named = literal_reading(spec).as_package();
            return Ok(Some(named.is_some_and(|it| self.is_newer_installed(&it))));
        }

        let Some(available) = self.packages.available(spec) else {
            return Ok(None);
        };
        let best = |arch: Option<&str>| {
            let fitting = available
                .iter()
                .filter(|it| arch.is_none_or(|arch| it.arch == arch));
            fitting.max_by(|one, other| one.order(other))
        };
        if !self.release.has(Change::DnfComparesEachArch) {
            return Ok(Some(
                best(None).is_some_and(|it| self.is_newer_installed(it)),
            ));
        }

        let is_ahead =
            |own: &&Package| best(Some(&own.arch)).is_some_and(|it| own.is_newer_than(it));
        let verdicts = available
            .iter()
            .map(|it| self.packages.namesakes(&it.name).iter().any(is_ahead));
        unanimous(verdicts.collect()).map(Some)
    }

    /// For a name that stands for nothing installed.
    fn is_named_version_older(&self, spec: Spec) -> Result<Option<bool>> {
        let readings = spec.readings();
        if readings
            .iter()
            .all(|reading| self.rivals(reading).is_empty())
        {
            return Ok(Some(false));
        }
        let (Some(reading), Some(named)) =
            (self.packages.reading(spec), self.packages.available(spec))
        else {
            return Ok(None);
        };

        let rivals = reading.iter().flat_map(|reading| self.rivals(reading));
        let verdicts = rivals.flat_map(|rival| named.iter().map(|it| rival.is_newer_than(it)));
        unanimous(verdicts.collect()).map(Some)
    }

    /// The installed packages whose version Ansible compares with the one that is asked for.
    fn rivals(&self, reading: &Reading) -> Vec<&Package> {
        let by_arch = self.release.has(Change::DnfComparesWithinArch);
        let is_compared =
            reading.has_number() || reading.version.is_none() && reading.arch.is_some() && !by_arch;

        let mut rivals = self.packages.namesakes(reading.name);
        rivals.retain(|it| {
            is_compared && (!by_arch || reading.arch.is_none_or(|arch| arch == it.arch))
        });
        rivals
    }
}

/// Ansible judges by the first package, in an order that only dnf's library knows.
fn unanimous(verdicts: Vec<bool>) -> Result<bool> {
    match (verdicts.contains(&true), verdicts.contains(&false)) {
        (true, true) => Err(Failure::unsupported(
            "a version among several installed or offered",
        )),
        (verdict, _) => Ok(verdict),
    }
}

/// Before 2.16 a name is split without a look at any package, and has a version only if it has a
/// release too.
fn literal_reading(spec: Spec<'_>) -> Reading<'_> {
    let whole = Reading::named(spec.0);
    let is_known = |it: &Reading| ARCHITECTURES.split(' ').any(|arch| it.arch == Some(arch));
    let named = whole.split_arch().filter(is_known).unwrap_or(whole);

    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let full = named.split_release().and_then(Reading::split_version);
    match full.filter(|it| {
        it.version
            .and_then(|it| it.split('.').next())
            .is_some_and(is_number)
    }) {
        Some(full) => Reading {
            epoch: full.epoch.or(Some("0")),
            ..full
        },
        None => named,
    }
}
