//! Which release of ansible-core tine behaves like, and why.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tine_utils::release::Release;

use super::Installation;
use crate::error::{Error, Result};
use crate::value::Value;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Matched {
    pub release: Release,
    /// In full, for `ansible_version`.
    pub version: String,
    pub reason: Reason,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reason {
    /// Says where `ansible_release` is set.
    Setting(String),
    TinePython,
    /// The `ansible-playbook` or the Python that has led to an installation.
    Installed(PathBuf),
    NoneInstalled,
}

impl Matched {
    /// `setting` is the value of `ansible_release`, and `origin` says where it is set.
    pub(super) fn choose(
        setting: &Value,
        origin: String,
        warnings: &mut Vec<String>,
    ) -> Result<Matched> {
        warnings.extend_from_slice(Installation::doubts());

        let matched = match (setting.as_str(), Installation::find()) {
            (Some(wanted), _) if !wanted.is_empty() => {
                Matched::wanted(wanted, origin).map_err(|error| error.at(setting.origin()))?
            }
            (_, Some(installed)) => Matched {
                release: installed.release,
                version: installed.version.clone(),
                reason: installed.found_by.clone(),
            },
            (_, None) => Matched::default(),
        };

        if matched.release.latest_version().is_none() {
            let nearest = match matched.release.is_too_old() {
                true => Release::OLDEST,
                false => Release::NEWEST,
            };
            warnings.push(format!(
                "tine knows ansible-core {} to {}, but not {}. It behaves like {nearest}, so \
                 results may differ.",
                Release::OLDEST,
                Release::NEWEST,
                matched.release
            ));
        }
        Ok(matched)
    }

    fn wanted(wanted: &str, origin: String) -> Result<Matched> {
        let Some(release) = Release::of(wanted).filter(|release| !release.is_too_old()) else {
            return Err(Error::options(format!(
                "Invalid value '{wanted}' for ansible_release, from '{origin}': it must be a \
                 release of ansible-core, from {} to {}.",
                Release::OLDEST,
                Release::NEWEST
            )));
        };

        let installed = Installation::find().filter(|installed| installed.release == release);
        let version = match (installed, release.latest_version()) {
            _ if wanted != release.to_string() => wanted.into(),
            (Some(installed), _) => installed.version.clone(),
            (None, Some(latest)) => latest.into(),
            (None, None) => format!("{release}.0"),
        };
        Ok(Matched {
            release,
            version,
            reason: Reason::Setting(origin),
        })
    }
}

impl Default for Matched {
    fn default() -> Self {
        Matched {
            release: Release::NEWEST,
            version: Release::NEWEST.latest_version().unwrap_or_default().into(),
            reason: Reason::NoneInstalled,
        }
    }
}

impl fmt::Display for Matched {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}, ", self.release)?;
        match &self.reason {
            Reason::Setting(origin) => write!(out, "as ansible_release says ({origin})"),
            Reason::TinePython => write!(out, "that of $TINE_PYTHON"),
            Reason::Installed(program) => write!(out, "that of {}", program.display()),
            Reason::NoneInstalled => write!(out, "the newest known, since none is installed"),
        }
    }
}
