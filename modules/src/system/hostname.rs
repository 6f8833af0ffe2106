//! `hostname`: sets the host's name, now and for the next boot.

use tine_utils::os::names;
use tine_utils::os::process::{Output, Program};
use tine_utils::report::{AtPath, Result};
use tine_utils::{paths, surrogates};

use crate::facts::{distribution, managers, platform};
use crate::module::{Context, Module, Plan, RunOn};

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

/// A file that holds the name, and the text on either side of the name if the file holds more.
#[derive(Clone, Copy)]
struct Record(&'static str, Option<(&'static str, &'static str)>);

const PLAIN: Record = Record("/etc/hostname", None);
const RED_HAT: Record = Record("/etc/sysconfig/network", Some(("HOSTNAME=", "")));

impl Module for Hostname {
    fn plan(&self, context: &Context) -> Result<Plan<'_>> {
        let name = &self.name;
        let mut plan = Plan::from(report!("changed": false, "name": name));
        let strategy = match &self.r#use {
            Some(strategy) => strategy,
            None => usual_strategy(context)?,
        };
        let before = match strategy {
            "systemd" | "debian" => self.plan_with_systemd(&mut plan)?,
            "alpine" | "file" => self.plan_in_file(&mut plan, PLAIN)?,
            "sles" => self.plan_in_file(&mut plan, Record("/etc/HOSTNAME", None))?,
            "redhat" => self.plan_in_file(&mut plan, RED_HAT)?,
            "openrc" => self.plan_in_file(
                &mut plan,
                Record("/etc/conf.d/hostname", Some(("hostname=\"", "\""))),
            )?,
            other => bail!("hostname module cannot be used on platform Linux with use={other}"),
        };

        if strategy == "alpine" && before.is_some() {
            plan.change(|host, _| {
                Program::required("hostname")?
                    .args(["-F", PLAIN.0])
                    .check_on(host)?;
                Ok(())
            });
        }
        if let Some(before) = before {
            plan.report.set(
                "diff",
                report!("after": format!("hostname = {name}\n"), "before": format!("hostname = {before}\n")),
            );
        }

        Ok(plan.finally(move |report| {
            let full_name = names::full_name();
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
        for (kind, flags) in [
            ("--static", &["--pretty", "--static"][..]),
            ("--transient", &["--transient"]),
        ] {
            let hostnamectl = Program::required("hostnamectl")?;
            let current = answer(hostnamectl.clone().args([kind, "status"]).query()?)?;
            if current == self.name {
                continue;
            }
            if self.name.len() > 64 {
                bail!(
                    "name cannot be longer than 64 characters on systemd servers, try a shorter name"
                );
            }
            before = Some(current);
            let command =
                hostnamectl
                    .args(flags.iter().copied())
                    .args(["set-hostname", "--", &self.name]);
            plan.change(move |host, _| {
                answer(command.run_on(host)?)?;
                Ok(())
            });
        }
        Ok(before)
    }

    fn plan_in_file<'a>(
        &'a self,
        plan: &mut Plan<'a>,
        Record(path, frame): Record,
    ) -> Result<Option<String>> {
        let text = paths::read_verbatim(path).unwrap_or_default();
        let (current, new) = match frame {
            None => (text.trim(), format!("{}\n", self.name)),
            Some((start, end)) => {
                let key = start.trim_end_matches('"');
                let current = text.lines().find_map(|line| line.trim().strip_prefix(key));
                let current = current.ok_or_else(|| {
                    failure!("Unable to locate {} entry in {path}", &key[..key.len() - 1])
                })?;
                let own = format!("{start}{}{end}\n", self.name);
                let lines = text.split_inclusive('\n').map(|line| {
                    if line.trim().starts_with(key) {
                        &own
                    } else {
                        line
                    }
                });
                (
                    current.trim().trim_matches(|letter| end.contains(letter)),
                    lines.collect::<String>(),
                )
            }
        };

        Ok((current != self.name).then(|| {
            plan.change(move |host, _| host.write(path, surrogates::encode(&new)).at(path));
            current.to_owned()
        }))
    }
}

fn usual_strategy(context: &Context) -> Result<&'static str> {
    if managers::runs_systemd() {
        return Ok("systemd");
    }

    Ok(match distribution::fact("os_family", context).as_str() {
        "Debian" | "Void" => "file",
        "RedHat" | "Altlinux" => "redhat",
        "Alpine" => "alpine",
        "Gentoo" => "openrc",
        "Suse" if paths::exists("/etc/HOSTNAME") => "sles",
        _ => bail!(
            "hostname module cannot be used on platform Linux ({})",
            distribution::fact("distribution", context)
        ),
    })
}

/// What `hostnamectl` has printed, if it has succeeded.
fn answer(output: Output) -> Result<String> {
    match output {
        Output { rc: 0, stdout, .. } => Ok(stdout.trim().to_owned()),
        Output { rc, stdout, stderr } => {
            bail!("Command failed rc={rc}, out={stdout}, err={stderr}")
        }
    }
}
