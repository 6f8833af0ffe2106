//! Groups of packages.

use tine_utils::release::{Change, Release};
use tine_utils::report::{Failure, Result};

use super::bad_name;
use super::command::Command;
use super::goal::Goal;
use crate::packages::dnf::options::{Options, State};

/// The kinds of a group's packages that Ansible installs, whatever dnf's configuration says.
pub const PACKAGE_TYPES: &str = "mandatory,default,conditional";

/// `--verbose` would lose to the level that is set already.
const VERBOSE: &str = "--debuglevel=6";

pub struct Group {
    id: String,
    has_packages: bool,
    is_installed: bool,
}

impl Group {
    pub fn find(name: &str, dnf: &Command, release: Release) -> Result<Self> {
        let odd = || Failure::unsupported(format!("what '@{name}' stands for"));
        if dnf
            .ask(&["module", "list", name])
            .is_ok_and(|it| it.contains("\nHint: "))
        {
            return Err(odd());
        }

        let info = dnf.ask(&[VERBOSE, "group", "info", name])?;
        let ids = info.lines().filter_map(|it| it.strip_prefix(" Group-Id: "));
        let id = match ids.collect::<Vec<_>>()[..] {
            _ if info.contains("\n Environment-Id: ") => return Err(odd()),
            [] if !info.contains("Group: ") => {
                return Err(bad_name(&format!("No group {name} available."), release));
            }
            [id] if !id.starts_with('-') => id,
            _ => return Err(odd()),
        };

        let installed = dnf.ask(&[VERBOSE, "group", "list", "hidden", "installed", id])?;
        let kinds = ["Mandatory", "Default", "Conditional"];
        Ok(Self {
            id: id.to_owned(),
            has_packages: kinds
                .iter()
                .any(|it| info.contains(&format!("\n {it} Packages:\n"))),
            is_installed: installed.contains("\nInstalled Groups:\n")
                || installed.contains("\nInstalled Language Groups:\n"),
        })
    }

    pub fn add_to(self, goal: &mut Goal, task: &Options, release: Release) {
        let id = &self.id;
        let (verb, note) = match (task.state(), self.is_installed) {
            (State::Absent, true) => (Some("remove"), None),
            (State::Absent, false) => {
                let note = format!("{id} Module or Group '{id}' is not installed.");
                (
                    None,
                    release.has(Change::DnfFailsWithResults).then_some(note),
                )
            }
            (State::Latest, true) => (Some("upgrade"), Some(format!("Group {id} upgraded."))),
            (State::Latest, false) if task.update_only => (None, None),
            _ if self.has_packages => (Some("install"), Some(format!("Group {id} installed."))),
            _ => (
                Some("install"),
                Some(format!("Group {id} already installed.")),
            ),
        };
        goal.notes.extend(note);
        goal.groups.extend(verb.map(|verb| (verb, self.id)));
    }
}
