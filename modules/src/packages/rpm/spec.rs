//! What dnf takes for the name of a package: `name`, `name-1.2`, `name.noarch`, `na*`, `name >= 1`
//! and the like.

use tine_utils::pattern::Glob;

use super::Package;
use super::version::{self, Range};

#[derive(Clone, Copy)]
pub struct Spec<'a>(pub &'a str);

/// One way to split a [`Spec`]. Each part may have wildcards.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reading<'a> {
    pub name: &'a str,
    pub epoch: Option<&'a str>,
    pub version: Option<&'a str>,
    pub release: Option<&'a str>,
    pub arch: Option<&'a str>,
}

pub(super) fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

fn fits(pattern: &str, text: &str) -> bool {
    // Few names begin as the pattern does, and only those are worth compiling it.
    match pattern.split_once(['*', '?', '[']) {
        Some((start, _)) => text.starts_with(start) && Glob::new(pattern).matches(text),
        None => pattern == text,
    }
}

/// The name and the versions in `name` or `name >= 1`.
fn split_range(text: &str) -> (&str, Option<Range<'_>>) {
    match text.split(' ').collect::<Vec<_>>()[..] {
        [name, sign @ ("<" | "<=" | "=" | ">=" | ">"), version] => (name, Some((sign, version))),
        _ => (text, None),
    }
}

impl<'a> Spec<'a> {
    /// Refuses groups, paths, and whatever a program would take for an option.
    pub fn new(text: &'a str) -> Option<Self> {
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || "._+~^:-*?()".contains(it);
        let is_word = |word: &str| {
            word.starts_with(|it| !matches!(it, '-' | '(')) && word.chars().all(is_allowed)
        };
        let is_spec = match split_range(text) {
            (name, Some((_, version))) => is_word(name) && is_word(version) && !has_wildcard(text),
            (name, None) => is_word(name),
        };
        is_spec.then_some(Self(text))
    }

    /// What to ask rpm for, to learn of every package that this may stand for.
    pub fn names(self) -> Vec<&'a str> {
        let mut names = vec![split_range(self.0).0];
        names.extend(self.readings().iter().map(|reading| reading.name));
        names.dedup();
        names
    }

    /// The packages of the first reading that finds any of these.
    pub fn named(self, packages: &[Package]) -> Vec<&Package> {
        let mut found = self.readings().into_iter().map(|it| it.among(packages));
        found.find(|it| !it.is_empty()).unwrap_or_default()
    }

    pub fn has_wildcard(self) -> bool {
        has_wildcard(self.0)
    }

    /// In the order in which dnf tries them. It keeps to the first that finds any package.
    pub fn readings(self) -> Vec<Reading<'a>> {
        let named = Reading::named(self.0);
        let with_arch = named.split_arch();
        let full = |reading: Reading<'a>| reading.split_release()?.split_version();

        let readings = [
            with_arch.and_then(full),
            with_arch,
            Some(named),
            full(named),
            named.split_version(),
        ];
        let readings = readings.into_iter().flatten();
        readings.filter(Reading::is_well_formed).collect()
    }

    pub fn is_provided_by(self, package: &Package) -> bool {
        let (pattern, wanted) = split_range(self.0);
        let mut provides = package.provides.iter().map(|it| split_range(it));
        provides.any(|(name, provided)| {
            let ranges = provided.zip(wanted);
            fits(pattern, name) && ranges.is_none_or(|(one, other)| version::overlap(one, other))
        })
    }
}

impl<'a> Reading<'a> {
    pub fn named(name: &'a str) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    /// In `python3-requests`, the second word is not worth asking dnf whether it is a version.
    pub fn has_number(&self) -> bool {
        self.version
            .is_some_and(|it| it.contains(|it: char| it.is_ascii_digit()))
    }

    pub fn among<'p>(&self, packages: &'p [Package]) -> Vec<&'p Package> {
        packages.iter().filter(|it| self.matches(it)).collect()
    }

    /// The package that this names, if it has an epoch, a version and a release.
    pub fn as_package(&self) -> Option<Package> {
        let version = format!("{}:{}-{}", self.epoch?, self.version?, self.release?);
        Package::installed(self.name, &version, self.arch.unwrap_or_default())
    }

    pub fn matches(&self, package: &Package) -> bool {
        let allows = |pattern: Option<&str>, text: &str| pattern.is_none_or(|it| fits(it, text));
        fits(self.name, &package.name)
            && allows(self.epoch, &package.epoch.to_string())
            && allows(self.version, &package.version)
            && allows(self.release, &package.release)
            && allows(self.arch, &package.arch)
    }

    pub fn split_arch(self) -> Option<Self> {
        let (name, arch) = self.name.rsplit_once('.')?;
        let is_arch = !arch.contains('-') && !arch.starts_with(|it: char| it.is_ascii_digit());
        let arch = Some(arch);
        is_arch.then_some(Self { name, arch, ..self })
    }

    pub fn split_release(mut self) -> Option<Self> {
        let (name, release) = self.name.rsplit_once('-')?;
        (self.name, self.release) = (name, Some(release));
        Some(self)
    }

    pub fn split_version(mut self) -> Option<Self> {
        let (name, version) = self.name.rsplit_once('-')?;
        (self.name, self.version) = (name, Some(version));
        if let Some((epoch, version)) = version.split_once(':') {
            let epoch = Some(epoch.trim_start_matches('0')).filter(|it| !it.is_empty());
            (self.epoch, self.version) = (epoch.or(Some("0")), Some(version));
        }
        Some(self)
    }

    fn is_well_formed(&self) -> bool {
        let parts = [Some(self.name), self.version, self.release, self.arch];
        let is_part = |part: &str| !part.is_empty() && !part.contains([':', '(', ' ', '/']);
        parts.into_iter().flatten().all(is_part)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(spec: &str, package: &Package) -> bool {
        Spec(spec).readings().iter().any(|it| it.matches(package))
    }

    #[test]
    fn a_package_is_found_by_each_of_its_spellings() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut pick = |words: [&'static str; 3]| random.choice(words).unwrap();
            let name = pick(["a", "python3.9-b", "c-1-d"]);
            let (epoch, version) = (pick(["0", "2", "10"]), pick(["1", "1.5", "2~rc"]));
            let (release, arch) = (
                pick(["1", "3.el9", "1.a.2"]),
                pick(["noarch", "x86_64", "i686"]),
            );
            let package =
                &Package::installed(name, &format!("{epoch}:{version}-{release}"), arch).unwrap();

            for spec in [
                name.to_owned(),
                package.to_string(),
                format!("{name}.{arch}"),
                format!("{name}-{epoch}:{version}"),
                format!("{name}-{version}-{release}"),
                format!("{name}-*"),
            ] {
                assert!(finds(&spec, package), "{spec}");
                assert!(!finds(&format!("x{spec}"), package), "{spec}");
            }
            assert!(!finds(&format!("{name}-7:{version}"), package));
        }
    }
}
