//! What dnf's configuration makes of the installed packages.

use std::fs;

use tine_utils::args::Given;
use tine_utils::configparser::{Dialect, Ini};
use tine_utils::paths;
use tine_utils::report::{Failure, Result};
use tine_utils::value::Origin;

use super::options::{Options, items};
use crate::packages::rpm::{Package, Spec};

const DEFAULT_FILE: &str = "/etc/dnf/dnf.conf";
const DEFAULT_FOLDERS: &str = "/etc/yum.repos.d,/etc/yum/repos.d,/etc/distro.repos.d";

pub struct Config {
    pub file: String,
    /// Of the repositories' files, with commas between them.
    pub folders: String,
    /// It may let dnf pass over what cannot be installed.
    pub sets_strict: bool,
    excludes: Vec<String>,
}

impl Config {
    /// `drop_ins` are the patterns of further files.
    pub fn of(task: &Options, drop_ins: &[&str]) -> Result<Config> {
        let mut config = Config {
            file: task.conf_file.given().unwrap_or(DEFAULT_FILE).to_owned(),
            folders: DEFAULT_FOLDERS.into(),
            sets_strict: false,
            excludes: items(&task.exclude).into_iter().map(Into::into).collect(),
        };

        let found = drop_ins.iter().flat_map(|it| paths::glob(it));
        for path in found.chain([config.file.clone()]) {
            let unusual = || Failure::unsupported(format!("what is in {path}"));
            config.read(&path).ok_or_else(unusual)?;
        }
        if matches!(task.disable_excludes.given(), Some("all" | "main")) {
            config.excludes.clear();
        }
        Ok(config)
    }

    fn read(&mut self, path: &str) -> Option<()> {
        let text = fs::read_to_string(path).ok()?;
        let ini = Ini::parse_dialect(&text, &Origin::new(path), Dialect::default()).ok()?;
        let words = |key| {
            let value = ini.get("main", key).map_or("", |value| value.as_str());
            let words = value
                .split([' ', ',', '\t', '\n'])
                .filter(|word| !word.is_empty());
            words.map(str::to_owned).collect::<Vec<_>>()
        };

        self.excludes
            .extend([words("exclude"), words("excludepkgs")].concat());
        self.sets_strict |= !words("strict").is_empty();
        if !words("reposdir").is_empty() {
            self.folders = words("reposdir").join(",");
        }

        let is_odd = self.excludes.iter().any(|it| it.contains(['$', '"', '\'']));
        (!is_odd && words("includepkgs").is_empty() && words("installroot").is_empty())
            .then_some(())
    }

    /// dnf does not see a package that is excluded, even if it is installed.
    pub fn check_visible(&self, package: &Package) -> Result<()> {
        let mut readings = self.excludes.iter().flat_map(|it| Spec(it).readings());
        match readings.any(|reading| reading.matches(package)) {
            true => Err(Failure::unsupported(
                "an installed package that is excluded",
            )),
            false => Ok(()),
        }
    }
}
