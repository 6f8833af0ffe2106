//! The packages that come and go in one run of dnf.

use crate::packages::rpm::Package;

#[derive(Default)]
pub struct Transaction {
    installed: Vec<Package>,
    removed: Vec<Package>,
}

/// What a heading in dnf's table means for the packages below it.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Adds,
    /// Each takes the place of the installed package of its name.
    Replaces,
    Removes,
    NoPackages,
}

impl Section {
    fn named(heading: &str) -> Option<Section> {
        Some(match heading {
            "Installing:"
            | "Installing group/module packages:"
            | "Installing dependencies:"
            | "Installing weak dependencies:" => Self::Adds,
            "Upgrading:" | "Downgrading:" => Self::Replaces,
            "Removing:" | "Removing dependent packages:" | "Removing unused dependencies:" => {
                Self::Removes
            }
            "Enabling module streams:"
            | "Installing Groups:"
            | "Upgrading Groups:"
            | "Removing Groups:" => Self::NoPackages,
            _ if heading.starts_with("Skipping packages") || heading.starts_with("(add '") => {
                Self::NoPackages
            }
            _ => return None,
        })
    }
}

impl Transaction {
    pub fn between(before: &[Package], after: &[Package]) -> Self {
        let only_in = |one: &[Package], other: &[Package]| {
            one.iter()
                .filter(|it| !other.contains(it))
                .cloned()
                .collect()
        };
        Self {
            installed: only_in(after, before),
            removed: only_in(before, after),
        }
    }

    /// Reads the table that dnf shows before it asks. There is none if any of it is unclear.
    pub fn of_table(output: &str, before: &[Package]) -> Option<Self> {
        let (table, _) = output.split_once("\nTransaction Summary\n")?;
        let (_, rows) = table.rsplit_once("=====\n")?;

        // A row may be broken into lines, so only the order of its words counts.
        let mut sections: Vec<(Section, Vec<&str>)> = Vec::new();
        for line in rows.lines().filter(|line| !line.is_empty()) {
            match line.starts_with(' ') {
                true => sections.last_mut()?.1.extend(line.split_whitespace()),
                false => sections.push((Section::named(line.trim_end())?, Vec::new())),
            }
        }

        let mut transaction = Self::default();
        for (section, words) in sections.iter().filter(|it| it.0 != Section::NoPackages) {
            transaction.add_rows(*section, words, before)?;
        }
        Some(transaction)
    }

    fn add_rows(&mut self, section: Section, mut words: &[&str], before: &[Package]) -> Option<()> {
        while !words.is_empty() {
            if let ["replacing", old, version, rest @ ..] = words {
                let (name, arch) = old.rsplit_once('.')?;
                self.remove(Package::installed(name, version, arch)?, before)?;
                words = rest;
                continue;
            }

            let [name, arch, version, _repository, size, rest @ ..] = words else {
                return None;
            };
            size.parse::<f64>().ok()?;
            words = match rest {
                ["k" | "M" | "G", rest @ ..] => rest,
                _ => rest,
            };

            let package = Package::installed(name, version, arch)?;
            if section == Section::Removes {
                self.remove(package, before)?;
                continue;
            }
            if section == Section::Replaces {
                self.remove(replaced_by(&package, before)?.clone(), before)?;
            }
            self.installed.push(package);
        }
        Some(())
    }

    fn remove(&mut self, package: Package, before: &[Package]) -> Option<()> {
        before.contains(&package).then_some(())?;
        if !self.removed.contains(&package) {
            self.removed.push(package);
        }
        Some(())
    }

    pub fn is_empty(&self) -> bool {
        self.installed.is_empty() && self.removed.is_empty()
    }

    /// Its lines in `results`.
    pub fn results(&self, only_downloads: bool) -> Vec<String> {
        let lines = |verb: &str, packages: &[Package]| {
            let mut lines: Vec<_> = packages.iter().map(|it| format!("{verb}: {it}")).collect();
            lines.sort();
            lines
        };
        [
            lines(
                if only_downloads {
                    "Downloaded"
                } else {
                    "Installed"
                },
                &self.installed,
            ),
            lines("Removed", &self.removed),
        ]
        .concat()
    }
}

fn replaced_by<'a>(new: &Package, before: &'a [Package]) -> Option<&'a Package> {
    let is_replaced = |old: &&Package| {
        old.name == new.name
            && (old.arch == new.arch || old.arch == "noarch" || new.arch == "noarch")
    };
    let mut replaced = before.iter().filter(is_replaced);
    replaced.next().filter(|_| replaced.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: &str = "Installing:\n new noarch 2:1-1 base 5.9 k\n     replacing  old.noarch 1-1\n\
        Upgrading:\n both x86_64 2-1.el9 base 12 M\nRemoving dependent packages:\n gone noarch 1-1 @base 2  \n\
        Skipping packages with broken dependencies:\n stuck noarch 2-1 base 5.9 k\n";

    fn read(rows: &str) -> Option<Vec<String>> {
        let before = [
            ("old", "noarch"),
            ("both", "x86_64"),
            ("both", "i686"),
            ("gone", "noarch"),
        ];
        let before = before.map(|(name, arch)| Package::installed(name, "1-1", arch).unwrap());
        let output =
            format!("======\n Package Size\n======\n{rows}\nTransaction Summary\n======\n");
        Transaction::of_table(&output, &before).map(|it| it.results(false))
    }

    #[test]
    fn a_table_is_read_wherever_its_rows_are_broken() {
        let expected = [
            "Installed: both-2-1.el9.x86_64",
            "Installed: new-2:1-1.noarch",
            "Removed: both-1-1.x86_64",
            "Removed: gone-1-1.noarch",
            "Removed: old-1-1.noarch",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let word = random
                .choice([" noarch", " x86_64", " base", " 2-1", " 5.9"])
                .unwrap();
            let rows = ROWS.replacen(word, &format!("\n    {word}"), random.usize(..3));
            assert_eq!(read(&rows).unwrap(), expected, "{rows}");
        }
    }

    #[test]
    fn an_unclear_table_is_refused() {
        for (clear, unclear) in [
            ("Upgrading", "Reinstalling"),
            (" base 12", " 12"),
            ("gone", "other"),
        ] {
            assert_eq!(read(&ROWS.replace(clear, unclear)), None);
        }
    }
}
