//! Runs the `dnf5` command as Ansible's module sets up libdnf5, and reads how it has ended.

use serde::Deserialize;
use tine_utils::args::Given;
use tine_utils::os::process::{Output, Program};
use tine_utils::pattern::Glob;
use tine_utils::release::Change;
use tine_utils::report::{Failure, Result};

use super::goal::Goal;
use super::table::{self, Item};
use crate::module::{Context, RunOn, WritableHost};
use crate::packages::dnf::lookup::Repositories;
use crate::packages::dnf::options::{Options, State, items};
use crate::packages::dnf::{SOME_FAILED, program, repeated, switches, unavailable_note, unknown};
use crate::packages::rpm::{INSTALLED, Package};

/// To remove, dnf5 would not load the repositories, from which it may replace what others need.
/// It does if it is also to upgrade a package, be it one that does not exist.
const NO_PACKAGE: &str = "tine-only-loads-the-repositories";

pub struct Command<'a> {
    program: Program,
    task: &'a Options,
}

#[derive(Deserialize)]
struct Repository {
    id: String,
}

impl<'a> Command<'a> {
    pub fn new(task: &'a Options) -> Result<Self> {
        let plugins = task.enable_plugin.iter().chain(&task.disable_plugin);
        if plugins
            .into_iter()
            .any(|it| it.is_empty() || it.contains(['*', '?', '[', ',']))
        {
            return Err(Failure::unsupported("a pattern of plugins"));
        }

        let settings = switches([
            ("pkg_gpgcheck", Some(!task.disable_gpg_check)),
            ("localpkg_gpgcheck", Some(!task.disable_gpg_check)),
            ("sslverify", Some(task.sslverify)),
            ("skip_broken", Some(task.skip_broken)),
            (
                "skip_unavailable",
                (task.bugfix || task.security).then_some(true),
            ),
            ("best", task.best()),
            ("clean_requirements_on_remove", Some(task.autoremove)),
            ("install_weak_deps", Some(task.install_weak_deps)),
        ]);
        let unhidden = task
            .disable_excludes
            .given()
            .map(|it| if it == "all" { "*" } else { it });
        let options = repeated([
            ("config", Vec::from_iter(task.conf_file.given())),
            ("setopt=disable_excludes", Vec::from_iter(unhidden)),
            (
                "setopt=destdir",
                Vec::from_iter(task.download_dir.given().filter(|_| task.download_only)),
            ),
            (
                "setopt=cacheonly",
                vec![if task.cacheonly { "all" } else { "none" }],
            ),
            ("releasever", Vec::from_iter(task.releasever.given())),
            ("installroot", Vec::from_iter(task.other_root())),
            ("exclude", items(&task.exclude)),
            ("enable-plugin", items(&task.enable_plugin)),
            ("disable-plugin", items(&task.disable_plugin)),
        ]);

        let program = program("/usr/bin/dnf5")?
            .args(settings)
            .args(options)
            .flag("--use-host-config", task.other_root().is_some());
        Ok(Self { program, task })
    }

    /// Chooses the repositories, and refreshes their lists if the task says so.
    pub fn set_up(mut self) -> Result<Self> {
        let task = self.task;
        let choices = [
            &task.disablerepo,
            &task.enablerepo,
            &task.enable_plugin,
            &task.disable_plugin,
        ];
        if choices.iter().any(|it| !it.is_empty()) {
            // With both options, Ansible enables only repositories that it has first disabled.
            let mut ids = self.repositories("--all")?;
            for (option, patterns) in [
                ("disable-repo", &task.disablerepo),
                ("enable-repo", &task.enablerepo),
            ] {
                let globs = items(patterns).into_iter().filter(|_| *patterns != [""]);
                let globs: Vec<_> = globs.map(|it| Glob::new(&it.to_lowercase())).collect();
                if !globs.is_empty() {
                    ids.retain(|id| globs.iter().any(|it| it.matches(&id.to_lowercase())));
                    self.program = self
                        .program
                        .args(ids.iter().map(|id| format!("--{option}={id}")));
                }
            }
        }

        if task.update_cache {
            self.ask(&["--refresh", "makecache"])?;
        }
        Ok(self)
    }

    fn ask(&self, words: &[&str]) -> Result<Output> {
        let output = self
            .program
            .clone()
            .arg("--assumeyes")
            .args(words.to_vec())
            .query()?;
        match output.succeeded() {
            true => Ok(output),
            false => Err(fault(&output)),
        }
    }

    fn repositories(&self, which: &str) -> Result<Vec<String>> {
        let output = self.ask(&["repo", "list", "--json", which])?;
        let complaints = output
            .stderr
            .lines()
            .filter(|it| it.contains("plugin name patterns"));
        let complaints: Vec<_> = complaints
            .map(|it| it.replace("libdnf ", "libdnf5 ") + ".")
            .collect();
        if !complaints.is_empty() {
            bail!("{}", complaints.join(" "));
        }

        let found: Vec<Repository> =
            serde_json::from_str(&output.stdout).map_err(|_| unknown(&output))?;
        Ok(found.into_iter().map(|it| it.id).collect())
    }

    /// The command finds a group only by its id, and Ansible by its name too.
    pub fn group_id(&self, name: &str) -> Result<String> {
        let mut ids = Vec::new();
        for kind in ["group", "environment"] {
            let info = self.ask(&[kind, "info", name])?.stdout;
            let fields = info.lines().filter_map(|line| line.split_once(" : "));
            ids.extend(
                fields
                    .filter(|(key, _)| key.trim_end() == "Id")
                    .map(|(_, id)| id.to_owned()),
            );
        }

        ids.dedup();
        match &ids[..] {
            [id] => Ok(id.clone()),
            _ => Err(Failure::unsupported(format!("what '@{name}' stands for"))),
        }
    }

    fn pursuing(&self, goal: &Goal) -> Program {
        let jobs = goal
            .jobs
            .iter()
            .flat_map(|(verb, name)| [format!("--action={verb}"), name.clone()]);
        let loading = ["--skip-unavailable", "--action=upgrade", NO_PACKAGE];
        (self.program.clone())
            .arg(if goal.upgrades_all { "upgrade" } else { "do" })
            .args(self.task.advisories())
            .flag("--allowerasing", self.task.allowerasing)
            .flag("--downloadonly", self.task.download_only)
            .args(jobs)
            .args(
                loading
                    .into_iter()
                    .filter(|_| self.task.state() == State::Absent),
            )
    }

    pub fn preview(&self, goal: &Goal) -> Result<Vec<Item>> {
        let output = self.pursuing(goal).arg("--assumeno").query()?;
        if let Some((_, problems)) = output
            .stderr
            .split_once("Failed to resolve the transaction:\n")
        {
            return Err(self.unresolved(problems));
        }

        let is_resolved =
            output.succeeded() || output.stderr.contains("Operation aborted by the user.");
        let items = table::read(&output.stdout).filter(|_| is_resolved);
        items.ok_or_else(|| fault(&output))
    }

    fn unresolved(&self, text: &str) -> Failure {
        let text = text
            .split("You can try to add to command line:")
            .next()
            .unwrap_or(text);
        // All that the solver has to say is one entry, and the last.
        let start = text.find("\nProblem").map(|at| at + 1);
        let start = if text.starts_with("Problem") {
            Some(0)
        } else {
            start
        };
        let (of_names, of_solver) = text.split_at(start.unwrap_or(text.len()));

        let reworded = |line: &str| match line.strip_prefix("No match for argument: ") {
            Some(name) if self.task.state() != State::Absent => unavailable_note(name),
            _ => line.to_owned(),
        };
        let mut failures: Vec<_> = of_names
            .lines()
            .filter(|it| !it.contains(NO_PACKAGE))
            .map(reworded)
            .collect();
        failures.extend(start.map(|_| of_solver.trim_end().to_owned()));
        let message = if start.is_some() {
            "Depsolve Error occurred"
        } else {
            SOME_FAILED
        };
        failure(message, failures)
    }

    /// Gives what has been done, if dnf5 has said so clearly.
    pub fn carry_out(
        &self,
        goal: &Goal,
        host: &WritableHost,
        context: &Context,
    ) -> Result<Option<Vec<Item>>> {
        let output = self.pursuing(goal).arg("--assumeyes").run_on(host)?;
        if output.succeeded() {
            return Ok(table::read(&output.stdout));
        }
        if !output.stderr.contains("Running transaction")
            && !output.stdout.contains("Running transaction")
        {
            return Err(unknown(&output));
        }

        // It is too late to fall back, so every fault here is the task's.
        let Some((progress, end)) = output.stderr.rsplit_once("Transaction failed: ") else {
            return Err(failure(output.stderr.trim(), Vec::new()));
        };
        let mut lines = end.lines().map(|line| line.trim_start_matches("  - "));
        let reason = lines.next().unwrap_or_default();
        if reason.starts_with("Signature verification failed") {
            let problems = Vec::from_iter(lines).join(",");
            return Err(failure(
                &format!("Failed to validate GPG signatures: {problems}"),
                Vec::new(),
            ));
        }

        // Ansible has only what rpm has said since the last script began.
        let last_script = progress.rsplit(">>> Running ").next().unwrap_or_default();
        let of_rpm = last_script
            .lines()
            .filter_map(|line| line.strip_prefix(">>> [RPM] "));
        let of_rpm = of_rpm
            .filter(|_| context.has(Change::DnfFailsWithResults))
            .map(str::to_owned);
        let problems = lines.map(|line| format!("{reason}: {line}"));
        Err(failure(SOME_FAILED, of_rpm.chain(problems).collect()))
    }
}

impl Repositories for Command<'_> {
    fn query(&self, words: &[&str]) -> Result<Vec<Package>> {
        let format =
            "--queryformat=%{name}\t%{epoch}\t%{version}\t%{release}\t%{arch}\t%{repoid}\n";
        let output = self.ask(&[&["repoquery", format], words].concat())?;
        Ok(Package::list(&output.stdout))
    }

    fn enabled(&self) -> Result<Vec<String>> {
        let mut ids = self.repositories("--enabled")?;
        ids.push(INSTALLED.into());
        Ok(ids)
    }
}

fn failure(message: &str, failures: Vec<String>) -> Failure {
    report!("failures": failures, "rc": 1).fail(message)
}

fn fault(output: &Output) -> Failure {
    let last = output.stderr.lines().last();
    match last.filter(|line| line.starts_with("Failed to download metadata")) {
        Some(reason) => failure(reason, Vec::new()),
        None => unknown(output),
    }
}
