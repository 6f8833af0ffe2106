//! `group`: adds, renumbers and removes a group.

use std::fs;

use tine_utils::args::{Presence, Rule};
use tine_utils::os::accounts;
use tine_utils::os::process::Program;
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Failure, Result};

use super::{run_tools, tool, uses_busybox};
use crate::files::write;
use crate::module::{Context, Module, Plan};

args! {
    pub struct Group {
        state: Presence = "present",
        name: String,
        force: bool = false,
        gid: Option<i64>,
        system: bool = false,
        local: bool = false,
        non_unique: bool = false,
        gid_min: Option<i64>,
        gid_max: Option<i64>,
    }
}

const GROUP_FILE: &str = "/etc/group";

impl Module for Group {
    const RULES: &[Rule] = &[Rule::RequiredIf("non_unique", "True", &["gid"])];

    fn plan(&self, _: &Context) -> Result<Plan<'_>> {
        self.check_local()?;
        let found = self.find();
        if found.is_some() == (self.state == Presence::Present) {
            return self.plan_from(found);
        }

        // In check mode Ansible says no more of a group that is to come or go.
        Ok(Plan::unforeseen(report!("changed": true), |host| {
            if found.is_some()
                && self.force
                && uses_busybox()
                && host.has(Change::BusyBoxEditsAccounts)
            {
                bail!("The force option is not supported for group deletion on this platform.");
            }
            host.carry_out(self.plan_from(found)?)
        }))
    }
}

impl Group {
    fn plan_from(&self, found: Option<accounts::Group>) -> Result<Plan<'_>> {
        let mut plan =
            Plan::from(report!("name": self.name, "state": self.state, "changed": false));
        if let Some((group, gid)) = found
            .as_ref()
            .zip(self.gid)
            .filter(|_| self.state == Presence::Present)
            && gid != i64::from(group.gid)
            && uses_busybox()
        {
            let text = self.renumbered(group.gid, gid)?;
            plan.change(move |host, _| write::replace(host, GROUP_FILE, text.as_bytes()));
        } else if let Some(command) = self.command(found)? {
            plan.change(move |host, report| {
                match run_tools(host, &[command.arg(&self.name)], report)? {
                    output if output.succeeded() => Ok(()),
                    output => Err(Failure::new(output.stderr).with("name", &self.name)),
                }
            });
        }

        Ok(plan.finally(|report| {
            if let Some(group) = self.find() {
                report.merge(report!("system": self.system, "gid": group.gid));
            }
            Ok(())
        }))
    }

    fn find(&self) -> Option<accounts::Group> {
        (!self.local || accounts::is_local("group", &self.name))
            .then(|| accounts::Group::named(&self.name))?
    }

    fn check_local(&self) -> Result<()> {
        if !self.local {
            return Ok(());
        }
        if self.force {
            bail!(
                "force is not a valid option for local, force=True and local=True are mutually exclusive"
            );
        }

        for (option, limit) in [("gid_min", self.gid_min), ("gid_max", self.gid_max)] {
            if limit.is_some() {
                bail!("'{option}' can not be used with 'local'");
            }
        }

        let gid = self
            .gid
            .filter(|gid| *gid != 0 && self.state == Presence::Present);
        match gid.and_then(|gid| accounts::Group::with_id(gid.try_into().ok()?)) {
            Some(other) if other.name != self.name => {
                bail!(
                    "GID '{}' already exists with group '{}'",
                    other.gid,
                    other.name
                )
            }
            _ => Ok(()),
        }
    }

    /// BusyBox has no tool for this.
    fn renumbered(&self, old: u32, new: i64) -> Result<String> {
        let text = fs::read_to_string(GROUP_FILE).at(GROUP_FILE)?;
        if text.contains(&format!(":{new}:")) {
            bail!("gid '{new}' in use");
        }

        let [old, new] = [old.into(), new].map(|gid| format!("{}:x:{gid}:", self.name));
        let renumber = |line: &str| {
            line.strip_prefix(&old)
                .map_or(line.to_owned(), |members| format!("{new}{members}"))
        };
        Ok(text.split_inclusive('\n').map(renumber).collect())
    }

    fn command(&self, found: Option<accounts::Group>) -> Result<Option<Program>> {
        let numbered = |name| {
            Ok::<_, Failure>(
                tool(name, self.local)?
                    .option("-g", self.gid)
                    .flag("-o", self.non_unique),
            )
        };

        let with_limits = |command: Program| {
            command
                .option("-K", self.gid_min.map(|gid| format!("GID_MIN={gid}")))
                .option("-K", self.gid_max.map(|gid| format!("GID_MAX={gid}")))
        };
        Ok(match (self.state, found) {
            (Presence::Absent, Some(_)) if uses_busybox() => Some(Program::required("delgroup")?),
            (Presence::Present, None) if uses_busybox() => Some(with_limits(
                Program::required("addgroup")?
                    .option("-g", self.gid)
                    .flag("-S", self.system),
            )),
            (Presence::Absent, Some(_)) => {
                Some(tool("groupdel", self.local)?.flag("-f", self.force))
            }
            (Presence::Present, None) => {
                Some(with_limits(numbered("groupadd")?.flag("-r", self.system)))
            }
            (Presence::Present, Some(group))
                if self.gid.is_some_and(|gid| gid != i64::from(group.gid)) =>
            {
                Some(numbered("groupmod")?)
            }
            _ => None,
        })
    }
}
