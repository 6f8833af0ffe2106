//! `sysvinit`: services that have an init script.

use std::thread::sleep;
use std::time::Duration;

use tine_utils::args::{Given, Rule};
use tine_utils::os::process::{Output, Program, ask, which};
use tine_utils::report::{Report, Result};
use tine_utils::{paths, shlex};

use super::State;
use crate::module::{Context, Module, Plan, RunOn, WritableHost};

args! {
    pub struct Sysvinit {
        #[aliases("service")] name: String,
        state: Option<State>,
        enabled: Option<bool>,
        sleep: i64 = 1,
        pattern: Option<String>,
        #[aliases("args")] arguments: Option<String>,
        runlevels: Option<Vec<String>>,
        daemonize: bool = false,
    }
}

fn script(name: &str) -> String {
    paths::join("/etc/init.d", name)
}

pub fn has_script(name: &str) -> bool {
    paths::exists(script(name))
}

/// The runlevel may be `?`, for any.
pub fn is_enabled(name: &str, runlevel: &str) -> bool {
    let folder = if paths::is_dir("/etc/rc0.d") {
        "/etc"
    } else {
        "/etc/init.d"
    };
    !paths::glob(&format!("{folder}/rc{runlevel}.d/S??{name}")).is_empty()
}

impl Module for Sysvinit {
    const RULES: &[Rule] = &[Rule::OneOf(&["state", "enabled"])];

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        if !has_script(&self.name) {
            bail!("Could not find the requested service {}: ", self.name);
        }

        let outcome =
            |changed: bool| report!("changed": changed, "rc": null, "stdout": null, "stderr": null);
        let toggles = self.must_toggle();

        let mut enabling = Plan::from(outcome(toggles));
        if let Some(runlevels) = &self.runlevels {
            enabling.report.set("runlevels", runlevels);
        }
        if toggles {
            enabling.change(|host, report| {
                report.merge(self.toggle(host)?.report());
                Ok(())
            });
        }

        let mut running = Plan::from(outcome(false));
        for verb in self.verbs(context)? {
            running.change(move |host, report| self.act(host, verb, report));
        }

        let state = self
            .state
            .map_or("null".to_owned(), |state| state.to_string());

        let mut plan = Plan::from(report!("name": self.name, "changed": false));
        for (key, part) in [("enabled".to_owned(), enabling), (state, running)] {
            plan.include(
                || Ok(part),
                move |outcome, plan| {
                    add_status(&key, outcome?, &mut plan.report);
                    Ok(())
                },
            );
        }
        Ok(plan)
    }
}

fn add_status(key: &str, part: Report, report: &mut Report) {
    report.note_change(part.changed());

    let status = Report::from(report.get("status").cloned().unwrap_or_default());
    report.set("status", status.with(key, part));
}

impl Sysvinit {
    fn levels(&self) -> &[String] {
        self.runlevels.as_deref().unwrap_or_default()
    }

    fn must_toggle(&self) -> bool {
        let differs = |runlevel: &str| {
            self.enabled
                .is_some_and(|enabled| enabled != is_enabled(&self.name, runlevel))
        };
        if self.levels().is_empty() {
            differs("?")
        } else {
            self.levels().iter().any(|runlevel| differs(runlevel))
        }
    }

    fn toggle(&self, host: &WritableHost) -> Result<Output> {
        let enabled = self.enabled == Some(true);
        let levels = self.levels();
        let program = match which("update-rc.d") {
            Some(tool) if !enabled => Program::new(tool)
                .args([self.name.as_str(), "disable"])
                .args(levels),
            Some(tool) if levels.is_empty() => {
                Program::new(tool).args([self.name.as_str(), "defaults"])
            }
            Some(tool) => Program::new(tool)
                .args([self.name.as_str(), "enable"])
                .args(levels),
            None => Program::required("chkconfig")?
                .option("--level", (!levels.is_empty()).then(|| levels.concat()))
                .args([self.name.as_str(), if enabled { "on" } else { "off" }]),
        };

        let output = program.run_on(host)?;
        if output.stderr.contains("illegal runlevel specified") {
            bail!(
                "Illegal runlevel specified for enable operation on service {}",
                self.name
            );
        }
        Ok(output)
    }

    /// A script is trusted with no `restart` of its own, and is asked to reload even when stopped.
    fn verbs(&self, context: &Context) -> Result<Vec<&'static str>> {
        Ok(match self.state {
            None => Vec::new(),
            Some(State::Restarted) => vec!["stop", "start"],
            Some(State::Reloaded) => vec!["reload"],
            Some(state) => state.verb(self.is_running(context)?).into_iter().collect(),
        })
    }

    fn act(&self, host: &WritableHost, verb: &str, report: &mut Report) -> Result<()> {
        let arguments = shlex::split(self.arguments.as_deref().unwrap_or_default())?;
        let command = Program::new(script(&self.name))
            .arg(verb)
            .args(arguments)
            .expanding();
        let output = if self.daemonize {
            command.detached()
        } else {
            command
        }
        .run_on(host)?;

        let restarts = self.state == Some(State::Restarted);
        if !output.succeeded() {
            let verb = if restarts { "restart" } else { verb };
            return Err(output
                .report()
                .fail(format!("Failed to {verb} service: {}", self.name)));
        }
        if restarts {
            sleep(Duration::from_secs(self.sleep.max(0).unsigned_abs()));
        }

        report.merge(output.report());
        Ok(())
    }

    /// Scripts say it in many ways: a short answer is read first, then the exit status.
    fn is_running(&self, context: &Context) -> Result<bool> {
        if let Some(pattern) = self.pattern.given() {
            return Ok(is_among_processes(pattern));
        }

        let status = which("service").map_or(Program::new(script(&self.name)), |tool| {
            Program::new(tool).arg(&self.name)
        });
        let Output { rc, stdout, .. } = status.arg("status").query()?;
        let is_short = stdout.matches('\n').count() <= 1;
        let answer = if is_short {
            stdout.to_lowercase().replace(&self.name.to_lowercase(), "")
        } else {
            String::new()
        };

        let says = |words: &[&str]| words.iter().any(|word| answer.contains(word));
        Ok(match rc {
            _ if self.name == "iptables" && stdout.contains("ACCEPT") => true,
            _ if says(&[
                "stop",
                "is dead ",
                "dead but ",
                "could not access pid file",
                "inactive",
            ]) =>
            {
                false
            }
            _ if says(&["run", "start", "active"]) && !says(&["not "]) => true,
            0 => true,
            1..=4 | 69 => false,
            _ if is_among_processes(&self.name) => {
                context.warn("Used ps output to match service name and determine it is up, this is very unreliable");
                true
            }
            _ => {
                context.warn("Unable to determine if service is up, assuming it is down");
                false
            }
        })
    }
}

fn is_among_processes(text: &str) -> bool {
    ask("ps", &["auxww"]).is_some_and(|listing| listing.contains(text))
}
