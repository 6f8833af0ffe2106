//! `hostname`: sets the host's name, now and for the next boot.

use std::fs;

use crate::facts::{distribution, managers, platform};
use crate::host::paths;
use crate::host::process::{Output, Program};
use crate::module::{Context, Module, Plan};
use crate::report::{AtPath, Failure, Result};

args! {
    pub struct Hostname {
        name: String,
        #[choices(
            "alpine", "debian", "freebsd", "generic", "macos", "macosx", "darwin", "openbsd", "openrc", "redhat",
            "sles", "solaris", "systemd"
        )]
        r#use: Option<String>,
    }
}

const FILE: &str = "/etc/hostname";

impl Module for Hostname {
    fn plan(&self, _: &Context) -> Result<Plan<'_>> {
        let name = &self.name;
        let mut plan = Plan::from(report!("changed": false, "name": name));
        let before = match self.r#use.as_deref() {
            Some("systemd" | "debian") => self.plan_with_systemd(&mut plan)?,
            None if managers::runs_systemd() => self.plan_with_systemd(&mut plan)?,
            None if distribution::fact("os_family") == "Debian" => self.plan_in_file(&mut plan),
            other => {
                return Err(Failure::unsupported(format!(
                    "hostname's strategy {}",
                    other.unwrap_or("for this system")
                )));
            }
        };
        if let Some(before) = before {
            plan.report.set(
                "diff",
                report!("after": format!("hostname = {name}\n"), "before": format!("hostname = {before}\n")),
            );
        }
        Ok(plan.finally(move |report| {
            let full_name = platform::full_name();
            let facts = report! {
                "ansible_hostname": name.split('.').next(), "ansible_nodename": name,
                "ansible_fqdn": full_name, "ansible_domain": platform::domain(&full_name),
            };
            report.set("ansible_facts", facts);
            Ok(())
        }))
    }
}

impl Hostname {
    /// Returns the name that is replaced, if any.
    fn plan_with_systemd<'a>(&'a self, plan: &mut Plan<'a>) -> Result<Option<String>> {
        let mut before = None;
        for (kind, flags) in [("--static", &["--pretty", "--static"][..]), ("--transient", &["--transient"])] {
            let current = hostnamectl(&[kind, "status"])?;
            if current == self.name {
                continue;
            }
            if self.name.len() > 64 {
                bail!("name cannot be longer than 64 characters on systemd servers, try a shorter name");
            }
            before = Some(current);
            plan.change(move |_| hostnamectl(&[flags, &["set-hostname", "--", &self.name]].concat()).map(drop));
        }
        Ok(before)
    }

    fn plan_in_file<'a>(&'a self, plan: &mut Plan<'a>) -> Option<String> {
        let current = paths::read(FILE).unwrap_or_default().trim().to_owned();
        (current != self.name).then(|| {
            plan.change(|_| fs::write(FILE, format!("{}\n", self.name)).at(FILE));
            current
        })
    }
}

fn hostnamectl(args: &[&str]) -> Result<String> {
    match Program::required("hostnamectl")?.args(args.iter().copied()).run()? {
        Output { rc: 0, stdout, .. } => Ok(stdout.trim().to_owned()),
        Output { rc, stdout, stderr } => bail!("Command failed rc={rc}, out={stdout}, err={stderr}"),
    }
}
