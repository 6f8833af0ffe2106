//! What apt could install, as `apt-cache` tells it.

use std::collections::{BTreeSet, HashMap};

use tine_utils::os::process::Program;
use tine_utils::report::Result;

use super::tool;
use crate::packages::dpkg::Paragraph;

/// The versions of one package. A virtual package has none.
#[derive(Clone, Default)]
pub struct Offer {
    /// The one that apt would choose.
    pub candidate: Option<String>,
    /// Newest first.
    pub versions: Vec<String>,
}

/// Without this option, a name that apt does not know is taken for a regular expression.
fn apt_cache() -> Result<Program> {
    Ok(tool("apt-cache")?.args(["-o", "APT::Cmd::Pattern-Only=true"]))
}

/// What apt says if it cannot read its lists.
pub fn damage() -> Result<Option<String>> {
    // An apt that has failed over a list leaves a cache without it, which hides the damage from the
    // next.
    let uncached = apt_cache()?.args([
        "-o",
        "Dir::Cache::pkgcache=",
        "-o",
        "Dir::Cache::srcpkgcache=",
    ]);
    Ok(complaint_of(uncached)?.filter(|complaint| complaint.contains("/var/lib/apt/lists/")))
}

/// Fails for a release that no list has.
pub fn check_release(release: &str) -> Result<()> {
    complaint_of(apt_cache()?.args(["-t", release]))?
        .map_or(Ok(()), |complaint| Err(failure!("{complaint}")))
}

fn complaint_of(apt_cache: Program) -> Result<Option<String>> {
    let output = apt_cache.args(["policy", "dpkg"]).query()?;
    Ok((!output.succeeded()).then(|| output.stderr.trim_end().to_owned()))
}

pub fn offers(names: &[&str], release: Option<&str>) -> Result<HashMap<String, Offer>> {
    let mut offers = Vec::<(String, Offer)>::new();
    if names.is_empty() {
        return Ok(HashMap::new());
    }

    let listing = apt_cache()?
        .option("-t", release)
        .args(["policy", "--"])
        .args(names.iter().copied())
        .query_checked()?
        .stdout;

    for line in listing.lines() {
        if let Some(name) = line.strip_suffix(':').filter(|name| !name.contains(' ')) {
            offers.push((name.to_owned(), Offer::default()));
        } else if let Some((_, offer)) = offers.last_mut() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["Candidate:", version] if version != "(none)" => {
                    offer.candidate = Some(version.to_owned())
                }
                // An update that is being rolled out has `(phased 10%)` after its priority.
                ["***", version, priority, ..] | [version, priority, ..]
                    if priority.parse::<i32>().is_ok() && !version.ends_with(':') =>
                {
                    offer.versions.push(version.to_owned());
                }
                _ => {}
            }
        }
    }
    Ok(offers.into_iter().collect())
}

/// The field `Multi-Arch` of the version that apt would choose.
pub fn multi_arch(name: &str) -> Result<String> {
    let record = apt_cache()?
        .args(["show", "--no-all-versions", "--", name])
        .query()?
        .stdout;
    Ok(Paragraph(&record).field("Multi-Arch").to_owned())
}

/// The packages that provide a virtual one. `name:any` is one too, if the package allows it.
pub fn providers(name: &str) -> Result<BTreeSet<String>> {
    if let Some(bare) = name.strip_suffix(":any") {
        return Ok((multi_arch(bare)? == "allowed")
            .then(|| bare.to_owned())
            .into_iter()
            .collect());
    }

    let listing = apt_cache()?.args(["showpkg", "--", name]).query()?.stdout;
    let providers = listing
        .lines()
        .skip_while(|line| !line.starts_with("Reverse Provides:"))
        .skip(1);
    Ok(providers
        .filter_map(|line| line.split(' ').next())
        .map(str::to_owned)
        .collect())
}

pub fn all_names() -> Result<BTreeSet<String>> {
    Ok(apt_cache()?
        .arg("pkgnames")
        .query_checked()?
        .stdout
        .lines()
        .map(str::to_owned)
        .collect())
}
