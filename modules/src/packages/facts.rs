//! `package_facts`: what is installed, on hosts that use dpkg.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use super::apt::tool;
use super::dpkg::{self, Database};
use crate::host::process::which;
use crate::module::{Context, Module, Plan};
use crate::report::{Failure, Result};

choices! {
    enum Strategy { First = "first", All = "all" }
}

args! {
    pub struct PackageFacts {
        manager: Vec<String> = ["auto"],
        strategy: Strategy = "first",
    }
}

const OTHER_MANAGERS: [&str; 6] = ["apk", "pacman", "pkg", "pkg_info", "qlist", "rpm"];

impl Module for PackageFacts {
    fn plan(&self, _: &Context) -> Result<Plan<'_>> {
        let has_others = OTHER_MANAGERS.iter().any(|name| which(name).is_some());
        let means_apt = |manager: &String| match manager.to_lowercase().as_str() {
            "auto" => !has_others || self.strategy == Strategy::First && which("apk").is_none(),
            manager => manager == "apt",
        };
        let asked = self.manager.iter().take(if self.strategy == Strategy::First { 1 } else { usize::MAX });
        if which("apt-get").is_none() || !asked.clone().all(means_apt) {
            return Err(Failure::unsupported("package_facts for managers other than apt"));
        }
        let status = dpkg::read_status()?;
        let database = Database::new(&status);
        let installed: BTreeMap<_, _> = database
            .all()
            .filter(|package| package.is_unpacked())
            .map(|package| (database.name_of(package), package))
            .collect();
        let origins = origins(installed.keys())?;
        let describe = |(name, package): (&String, &dpkg::Paragraph)| {
            let facts = json!([{
                "name": name, "version": package.version(), "arch": package.field("Architecture"),
                "category": package.field("Section"), "origin": origins.get(name).map_or("", String::as_str),
                "source": "apt",
            }]);
            (name.clone(), facts)
        };
        Ok(report!("ansible_facts": {"packages": installed.iter().map(describe).collect::<BTreeMap<_, _>>()}).into())
    }
}

/// Who publishes the first source that has each package's installed version.
fn origins<'a>(names: impl Iterator<Item = &'a String>) -> Result<HashMap<String, String>> {
    let sources = tool("apt-cache")?.arg("policy").check()?.stdout;
    let packages = tool("apt-cache")?.args(["policy", "--"]).args(names).check()?.stdout;
    let without_priority = |line: &'_ str| line.trim().split_once(' ').map(|(_, source)| source.to_owned());
    let publisher = |(source, release): (&str, &str)| {
        let origin = release.trim().strip_prefix("release ")?.split(',').find_map(|field| field.strip_prefix("o="))?;
        Some((without_priority(source)?, origin.to_owned()))
    };
    let publishers: HashMap<_, _> = sources.lines().zip(sources.lines().skip(1)).filter_map(publisher).collect();
    let (mut origins, mut name) = (HashMap::new(), "");
    for (line, next) in packages.lines().zip(packages.lines().skip(1)) {
        if !line.starts_with(' ') {
            name = line.trim_end_matches(':');
        } else if line.starts_with(" ***")
            && let Some(origin) = without_priority(next).and_then(|source| publishers.get(&source))
        {
            origins.insert(name.to_owned(), origin.clone());
        }
    }
    Ok(origins)
}
