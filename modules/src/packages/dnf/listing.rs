//! The option `list`.

use serde_json::{Value, json};
use tine_utils::report::{Failure, Result};

use super::config::Config;
use super::lookup::{Packages, Repositories};
use super::options::Options;
use crate::packages::rpm::{INSTALLED, Package, Spec};

/// `spelling` gives a package's `envra` and `nevra`, in which the two modules differ.
pub fn results(
    what: &str,
    task: &Options,
    config: &Config,
    dnf: &impl Repositories,
    spelling: fn(&Package) -> String,
) -> Result<Vec<Value>> {
    let (installed, mut offered) = match what {
        "repos" | "repositories" => {
            let describe = |id| json!({"repoid": id, "state": "enabled"});
            return Ok(dnf.enabled()?.into_iter().map(describe).collect());
        }
        "installed" => (task.database()?.installed()?, Vec::new()),
        "updates" | "upgrades" => (Vec::new(), dnf.query(&["--upgrades"])?),
        "available" => (Vec::new(), dnf.query(&["--available"])?),
        _ => named(what, task, dnf)?,
    };
    installed
        .iter()
        .try_for_each(|it| config.check_visible(it))?;
    offered.sort_by(Package::order);

    let describe = |package: &Package| {
        let state = if package.repository == INSTALLED {
            "installed"
        } else {
            "available"
        };
        json!({
            "name": package.name, "arch": package.arch, "epoch": package.epoch.to_string(),
            "release": package.release, "version": package.version, "repo": package.repository,
            "envra": spelling(package), "nevra": spelling(package), "yumstate": state,
        })
    };
    Ok(installed.iter().chain(&offered).map(describe).collect())
}

/// The installed packages that a name stands for, and those on offer.
fn named(
    name: &str,
    task: &Options,
    dnf: &impl Repositories,
) -> Result<(Vec<Package>, Vec<Package>)> {
    let odd = || Failure::unsupported(format!("a list of '{name}'"));
    let spec = Spec::new(name).ok_or_else(odd)?;
    let packages = Packages {
        installed: &task.database()?.providers(&spec.names())?,
        offered: Some(&dnf.offers(&[spec])?),
    };

    let owned = |found: Option<Vec<&Package>>| found.into_iter().flatten().cloned().collect();
    Ok((owned(packages.meant(spec)), owned(packages.available(spec))))
}
