//! From what a task names to what `apt-get` must be told. apt is only asked about what dpkg cannot
//! settle.

use tine_utils::args::Given;
use tine_utils::call::Reason;
use tine_utils::pattern::Glob;
use tine_utils::report::Result;

use super::policy::{self, Offer};
use super::{Apt, State};
use crate::packages::dpkg::Database;
use crate::packages::version;
use crate::packages::wanted::{Need, Standing, Wanted};

const WILDCARDS: [char; 5] = ['*', '?', '[', ']', '!'];

/// `name`, `name=version` with wildcards, or `name>=version`.
struct Request<'a> {
    name: &'a str,
    bound: Bound<'a>,
}

#[derive(Clone, Copy)]
enum Bound<'a> {
    Any,
    Matching(&'a str),
    AtLeast(&'a str),
}

impl<'a> Request<'a> {
    fn parse(spec: &'a str) -> Self {
        match spec.split_once('=') {
            None => Self {
                name: spec,
                bound: Bound::Any,
            },
            Some((name, version)) => match name.strip_suffix('>') {
                Some(name) => Self {
                    name,
                    bound: Bound::AtLeast(version),
                },
                None => Self {
                    name,
                    bound: Bound::Matching(version),
                },
            },
        }
    }

    fn accepts(&self, version: &str) -> bool {
        match self.bound {
            Bound::Any => true,
            Bound::Matching(pattern) if pattern.contains(WILDCARDS) => {
                Glob::new(pattern).matches(version)
            }
            Bound::Matching(wanted) => wanted == version,
            Bound::AtLeast(least) => version::compare(version, least).is_ge(),
        }
    }

    fn best<'o>(&self, offer: &'o Offer) -> Option<&'o String> {
        match self.bound {
            Bound::Matching(_) => offer.versions.iter().find(|version| self.accepts(version)),
            _ => offer.candidate.as_ref(),
        }
    }
}

pub struct Resolver<'a> {
    pub options: &'a Apt,
    pub database: Database<'a>,
    /// Whether a version that is too old for `name>=version` is no candidate.
    pub heeds_least: bool,
}

impl Resolver<'_> {
    /// The names of the packages, and the arguments for those that need installing.
    pub fn installation(&self, specs: &[&str]) -> Result<(Vec<String>, Vec<String>)> {
        let specs = expand(specs)?;
        if self.options.state == State::BuildDep {
            return Ok((Vec::new(), specs));
        }

        let requests: Vec<Request> = specs.iter().map(|spec| Request::parse(spec)).collect();
        let open: Vec<_> = specs
            .iter()
            .zip(&requests)
            .filter(|(_, request)| !self.is_settled(request))
            .collect();
        let names: Vec<&str> = open.iter().map(|(_, request)| request.name).collect();
        let offers = policy::offers(&names, self.options.default_release.given())?;

        let mut arguments = Vec::new();
        for (spec, request) in open {
            let offer = offers
                .get(self.database.short_name(request.name))
                .filter(|offer| !offer.versions.is_empty());
            arguments.extend(match offer {
                Some(offer) => self.argument(spec, request, request.name, offer)?,
                None => self.argument_for_virtual(spec, request)?,
            });
        }

        Ok((
            requests
                .iter()
                .map(|request| request.name.to_owned())
                .collect(),
            arguments,
        ))
    }

    fn need(&self, request: &Request, package: &str) -> Need {
        let wanted = Wanted {
            latest: self.options.state == State::Latest,
            only_upgrade: self.options.only_upgrade,
            allow_downgrade: self.options.allow_downgrade,
        };
        // It is left to apt-get to refuse a downgrade.
        wanted.need(match self.database.installed(package) {
            None => Standing::Missing,
            Some(package) if request.accepts(package.version()) => Standing::Installed,
            Some(_) => Standing::Unfit,
        })
    }

    fn is_settled(&self, request: &Request) -> bool {
        let wants_newest =
            matches!(request.bound, Bound::Matching(version) if version.contains(WILDCARDS));
        !wants_newest && self.need(request, request.name) == Need::Nothing
    }

    fn argument(
        &self,
        spec: &str,
        request: &Request,
        package: &str,
        offer: &Offer,
    ) -> Result<Option<String>> {
        let current = self
            .database
            .installed(package)
            .map(|package| package.version());

        let is_step = |best: &&String| match current {
            Some(current) => current != *best && request.accepts(best),
            None => request.accepts(best) || !self.heeds_least,
        };
        let name = request.name;
        let best = request.best(offer).filter(is_step);
        Ok(match (self.need(request, package), best, request.bound) {
            (Need::Install, None, _) => bail!("no available installation candidate for {spec}"),
            (Need::Install | Need::Upgrade, Some(best), _) => Some(format!("{name}={best}")),
            (Need::Nothing, Some(_), Bound::Matching(pattern)) => Some(format!("{name}={pattern}")),
            _ => None,
        })
    }

    /// A virtual package counts as installed only if it has just one provider, and that is.
    fn argument_for_virtual(&self, spec: &str, request: &Request) -> Result<Option<String>> {
        let providers = Vec::from_iter(policy::providers(request.name)?);
        match (&providers[..], request.bound) {
            ([], _) => {
                let failure = failure!("No package matching '{}' is available", request.name);
                Err(failure.for_reason(Reason::NotFound))
            }
            ([only], _) if self.database.installed(only).is_some() => {
                let offer =
                    policy::offers(&[only], self.options.default_release.given())?.remove(only);
                self.argument(spec, request, only, &offer.unwrap_or_default())
            }
            _ if self.options.only_upgrade => Ok(None),
            (_, Bound::Any) => Ok(Some(request.name.to_owned())),
            (_, Bound::Matching(version) | Bound::AtLeast(version)) => {
                Ok(Some(format!("{}={version}", request.name)))
            }
        }
    }

    pub fn removal(&self, specs: &[&str]) -> Result<Vec<String>> {
        let must_go = |spec: &String| {
            let request = Request::parse(spec);
            self.database.get(request.name).is_some_and(|package| {
                package.is_installed() && request.accepts(package.version())
                    || self.options.purge && package.has_files()
            })
        };
        Ok(expand(specs)?.into_iter().filter(must_go).collect())
    }
}

/// Replaces each name that has wildcards by the packages that it matches.
fn expand(specs: &[&str]) -> Result<Vec<String>> {
    let is_pattern = |spec: &str| Request::parse(spec).name.contains(WILDCARDS);
    let known = specs
        .iter()
        .any(|spec| is_pattern(spec))
        .then(policy::all_names)
        .transpose()?
        .unwrap_or_default();

    let mut expanded = Vec::new();
    for spec in specs {
        if !is_pattern(spec) {
            expanded.push((*spec).to_owned());
            continue;
        }

        let pattern = Request::parse(spec).name;
        let (bare, architecture) = pattern.split_at(pattern.find(':').unwrap_or(pattern.len()));
        let glob = Glob::new(bare);
        let before = expanded.len();
        expanded.extend(
            known
                .iter()
                .filter(|name| glob.matches(name))
                .map(|name| format!("{name}{architecture}")),
        );

        if expanded.len() == before {
            let failure = failure!("No package(s) matching '{pattern}' available");
            return Err(failure.for_reason(Reason::NotFound));
        }
    }
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::module::from_args;

    const STATUS: &str = "\
    Package: dpkg\nStatus: install ok installed\nArchitecture: amd64\nVersion: 1.21\n\n\
    Package: curl\nStatus: install ok installed\nArchitecture: amd64\nVersion: 7.88\n\n\
    Package: gone\nStatus: deinstall ok config-files\nArchitecture: all\nVersion: 1\n";

    fn resolver(options: &Apt) -> Resolver<'_> {
        Resolver {
            options,
            database: Database::new(STATUS),
            heeds_least: true,
        }
    }

    #[test]
    fn what_dpkg_has_in_a_fitting_version_is_settled() {
        let apt: Apt = from_args(json!({}));
        let resolver = resolver(&apt);
        let is_settled = |spec| resolver.is_settled(&Request::parse(spec));

        for spec in ["curl", "curl:amd64", "curl=7.88", "curl>=7"] {
            assert!(is_settled(spec), "{spec}");
        }
        for spec in ["gone", "curl:i386", "curl=8", "curl=7.*"] {
            assert!(!is_settled(spec), "{spec}");
        }
    }

    #[test]
    fn configuration_that_is_left_goes_only_with_purge() {
        let removal = |purge| {
            let apt: Apt = from_args(json!({"state": "absent", "purge": purge}));
            resolver(&apt)
                .removal(&["curl", "gone", "unknown"])
                .unwrap()
        };

        assert_eq!(removal(false), ["curl"]);
        assert_eq!(removal(true), ["curl", "gone"]);
    }
}
