//! Runs the `dnf` command as Ansible's module sets up dnf's library, and reads how it has ended.

use std::cell::RefCell;

use serde_json::Value;
use tine_utils::args::Given;
use tine_utils::os::process::{Output, Program};
use tine_utils::release::Change;
use tine_utils::report::{Failure, Result};
use tine_utils::shlex;

use super::goal::Goal;
use super::group::PACKAGE_TYPES;
use super::transaction::Transaction;
use crate::module::{Context, RunOn, WritableHost};
use crate::packages::dnf::config::Config;
use crate::packages::dnf::lookup::Repositories;
use crate::packages::dnf::options::{Name, Options, State, items};
use crate::packages::dnf::{program, repeated, switches, unavailable_note, unknown};
use crate::packages::rpm::{self, Database, Package};

/// dnf 4 has this name also where `dnf` is dnf5 or microdnf.
const PROGRAM: &str = "/usr/bin/dnf-3";

#[derive(Clone)]
pub struct Command<'a> {
    program: Program,
    task: &'a Options,
    database: Database<'a>,
    /// Those of `enablerepo` that dnf has not yet refused.
    enabled: RefCell<Vec<&'a str>>,
    /// dnf may pass over a name that it cannot find, where Ansible fails.
    is_too_lenient: bool,
}

pub struct Attempt {
    pub verdict: Verdict,
    pub unmatched: Vec<Unmatched>,
}

pub enum Verdict {
    /// It has been carried out, if there was a host to write to.
    Resolved(Transaction),
    /// dnf has stopped at names that it cannot find.
    Unmatched,
    Unsolvable(String),
    /// With what the packages' scripts have printed.
    ScriptsFailed(Transaction, Vec<String>),
    /// With dnf's line about it.
    Unsigned(Package, String),
    Aborted(String),
}

/// A name for which there is nothing to install.
pub struct Unmatched {
    pub name: String,
    /// dnf's line about it.
    complaint: String,
}

impl Unmatched {
    pub fn note(&self) -> String {
        unavailable_note(&self.name)
    }

    pub fn failure(&self) -> Value {
        match self.complaint.starts_with("All matches") {
            true => format!("{} {}", self.name, self.complaint).into(),
            false => self.note().into(),
        }
    }
}

impl<'a> Command<'a> {
    pub fn new(task: &'a Options, config: &Config, context: &Context) -> Result<Self> {
        let checks_keys = !task.disable_gpg_check;
        let settings = switches([
            ("gpgcheck", Some(checks_keys)),
            ("*.gpgcheck", (!checks_keys).then_some(false)),
            ("localpkg_gpgcheck", Some(checks_keys)),
            ("sslverify", Some(task.sslverify)),
            ("strict", task.skip_broken.then_some(false)),
            ("best", best(task, context)?),
            ("clean_requirements_on_remove", Some(task.autoremove)),
            ("install_weak_deps", Some(task.install_weak_deps)),
        ]);
        let options = repeated([
            ("config", Vec::from_iter(task.conf_file.given())),
            (
                "disableexcludes",
                Vec::from_iter(task.disable_excludes.given()),
            ),
            ("releasever", Vec::from_iter(task.releasever.given())),
            ("exclude", items(&task.exclude)),
            ("disablerepo", items(&task.disablerepo)),
            ("disableplugin", items(&task.disable_plugin)),
            ("enableplugin", items(&task.enable_plugin)),
        ]);

        let program = program(PROGRAM)?
            .env("DNF_DISABLE_ALIASES", "1")
            .args(["--color=never", "--debuglevel=2"])
            .arg(format!("--setopt=group_package_types={PACKAGE_TYPES}"))
            .args(settings)
            .args(options)
            .args(root_options(task, config, context)?)
            .flag(
                "--nogpgcheck",
                !checks_keys && context.has(Change::DnfTrustsLists),
            )
            .flag("--cacheonly", task.cacheonly)
            .flag("--allowerasing", task.allowerasing || task.autoremove);
        Ok(Self {
            program,
            task,
            database: task.database()?,
            enabled: items(&task.enablerepo).into(),
            is_too_lenient: (task.skip_broken || config.sets_strict)
                && !context.has(Change::DnfSkipsUnmatched),
        })
    }

    /// Runs what `finish` makes of the command. An unknown repository stops dnf at its start, and
    /// means nothing to Ansible.
    fn run(&self, finish: impl Fn(Program) -> Result<Output>) -> Result<Output> {
        let mut enabled = self.enabled.borrow_mut();
        loop {
            let options = repeated([("enablerepo", enabled.clone())]);
            let output = finish(self.program.clone().args(options))?;

            let is_refused =
                |name: &&str| error(&output) == Some(&format!("Unknown repo: '{name}'"));
            match enabled.iter().position(is_refused) {
                Some(refused) => enabled.remove(refused),
                None => return Ok(output),
            };
        }
    }

    /// What dnf prints.
    pub fn ask(&self, words: &[&str]) -> Result<String> {
        let output = self.run(|dnf| dnf.arg("--assumeyes").args(words.to_vec()).query())?;
        match output.succeeded() {
            true => Ok(format!("\n{}", output.stdout)),
            false => Err(fault(&output)),
        }
    }

    /// Fetches the lists that have expired.
    pub fn update_cache(&self, host: &WritableHost) -> Result<()> {
        let output = self.run(|dnf| dnf.args(["--assumeyes", "makecache"]).run_on(host))?;
        output
            .succeeded()
            .then_some(())
            .ok_or_else(|| fault(&output))
    }

    /// Without a host to write to, dnf only says what it would do.
    pub fn attempt(&self, goal: &Goal, host: Option<&WritableHost>) -> Result<Attempt> {
        if goal.commands().is_empty() {
            let verdict = Verdict::Resolved(Transaction::default());
            return Ok(Attempt {
                verdict,
                unmatched: Vec::new(),
            });
        }

        if let Some(host) = host.filter(|_| self.needs_preview(goal)) {
            let preview = self.attempt(goal, None)?;
            if !matches!(&preview.verdict, Verdict::Resolved(it) if !it.is_empty()) {
                return Ok(preview);
            }
            if self.task.download_only {
                return self.download(goal, host).map(|()| preview);
            }
        }

        let before = self.database.installed()?;
        let output = self.run(|dnf| match host {
            Some(host) => pursuing(dnf, goal).arg("--assumeyes").run_on(host),
            None => pursuing(dnf, goal).arg("--assumeno").query(),
        })?;

        let unmatched = unmatched(&output, goal);
        let verdict = if output.stdout.contains("\nRunning transaction\n") {
            self.verdict_after_changes(&output, &before)?
        } else if self.is_too_lenient && !unmatched.is_empty() {
            Verdict::Unmatched
        } else {
            verdict_before_changes(&output, &before, &unmatched, host.is_some())
                .or_else(|| unsigned(&output, goal))
                .ok_or_else(|| fault(&output))?
        };
        Ok(Attempt { verdict, unmatched })
    }

    /// dnf's shell goes on after a command that has failed, and would do the rest. And dnf records
    /// a group even if no package changes.
    fn needs_preview(&self, goal: &Goal) -> bool {
        let goes_on = goal.commands().len() > 1 || self.is_too_lenient;
        goes_on && !goal.install.is_empty() || !goal.groups.is_empty() || self.task.download_only
    }

    fn download(&self, goal: &Goal, host: &WritableHost) -> Result<()> {
        if self.task.state() == State::Absent {
            return Ok(());
        }

        let folder = repeated([(
            "downloaddir",
            Vec::from_iter(self.task.download_dir.given()),
        )]);
        let output = self.run(|dnf| {
            let dnf = pursuing(dnf, goal).args(["--assumeyes", "--downloadonly"]);
            dnf.args(&folder).run_on(host)
        })?;
        match output.succeeded() && error(&output).is_none() {
            true => Ok(()),
            false => Err(fault(&output)),
        }
    }

    /// It is too late to fall back, so every fault here is the task's.
    fn verdict_after_changes(&self, output: &Output, before: &[Package]) -> Result<Verdict> {
        // The shell ends with a transaction of nothing, which is complete whatever came before.
        let own_part = output.stdout.split("\nNothing to do.\n").next();
        if own_part.is_some_and(|part| part.contains("\nComplete!\n")) {
            let after = self.database.installed().map_err(Failure::new)?;
            return Ok(Verdict::Resolved(Transaction::between(before, &after)));
        }

        Ok(match error(output) {
            Some(reason) if reason.starts_with("Transaction failed") => {
                let planned = Transaction::of_table(&output.stdout, before);
                Verdict::ScriptsFailed(planned.unwrap_or_default(), self.output_of_scripts()?)
            }
            reason => Verdict::Aborted(reason.unwrap_or(&output.stderr).to_owned()),
        })
    }

    fn output_of_scripts(&self) -> Result<Vec<String>> {
        let history = self
            .run(|dnf| dnf.args(["history", "info"]).query())?
            .stdout;
        let numbered = history
            .lines()
            .skip_while(|it| *it != "Scriptlet output:")
            .skip(1);
        let lines = numbered.map_while(|line| line.trim_start().split_once(' '));
        Ok(lines.map(|(_, text)| text.to_owned()).collect())
    }
}

impl Repositories for Command<'_> {
    fn query(&self, words: &[&str]) -> Result<Vec<Package>> {
        let format = "--queryformat=%{name}\t%{epoch}\t%{version}\t%{release}\t%{arch}\t%{repoid}";
        let text = self.ask(&[&["repoquery", format], words].concat())?;
        Ok(Package::list(&text))
    }

    fn enabled(&self) -> Result<Vec<String>> {
        // Only this form loads the repositories, and so leaves out one that is unavailable.
        let text = self.ask(&["repoinfo"])?;
        let ids = text
            .lines()
            .filter_map(|line| line.strip_prefix("Repo-id")?.split_once(": "));
        Ok(ids.map(|(_, id)| id.to_owned()).collect())
    }
}

fn best(task: &Options, context: &Context) -> Result<Option<bool>> {
    if context.has(Change::DnfHeedsBest) || task.best.is_some() {
        return Ok(task.best());
    }

    let names_package = task
        .names()?
        .iter()
        .any(|it| matches!(it, Name::Package(_) | Name::Path(_)));
    let upgrades_by_name =
        task.wanted().latest && names_package && !task.upgrades_all() && !task.update_only;
    Ok(match task.nobest {
        Some(true) => Some(false),
        _ => upgrades_by_name.then_some(true),
    })
}

/// With another root, dnf would look there first for its settings and its release. Ansible takes
/// the host's.
fn root_options(task: &Options, config: &Config, context: &Context) -> Result<Vec<String>> {
    let Some(root) = task.other_root() else {
        return Ok(Vec::new());
    };
    if task.releasever.given().is_none() || !context.has(Change::DnfKeepsStateInRoot) {
        return Err(Failure::unsupported(
            "`installroot` without `releasever`, or before 2.18",
        ));
    }

    Ok(vec![
        format!("--installroot={root}"),
        format!("--config={}", config.file),
        format!("--setopt=reposdir={}", config.folders),
    ])
}

/// Only the shell makes one transaction of several commands, and removes with the repositories at
/// hand, from which dnf may then replace what others need.
fn pursuing(dnf: Program, goal: &Goal) -> Program {
    let commands = goal.commands();
    if commands.len() > 1 || goal.removes() {
        let script: String = commands.iter().map(|it| shlex::join(it) + "\n").collect();
        dnf.args(["shell", "/dev/stdin"]).input(script + "run\n")
    } else {
        dnf.args(commands.concat())
    }
}

/// There is none for an end that only Ansible's module can put into its words.
fn verdict_before_changes(
    output: &Output,
    before: &[Package],
    unmatched: &[Unmatched],
    was_to_change: bool,
) -> Option<Verdict> {
    let is_about_names = |reason: &str| reason.starts_with("Unable to find a match");
    if error(output).is_some_and(is_about_names) && !unmatched.is_empty() {
        return Some(Verdict::Unmatched);
    }

    // The shell prints what it cannot solve as if it were no error.
    if let Some(start) = output.stdout.find("\n Problem") {
        let lines = output.stdout[start + 1..]
            .lines()
            .take_while(|it| it.starts_with(' '));
        let problem = lines.flat_map(|line| ["\n", line]).collect();
        return Some(Verdict::Unsolvable(problem));
    }

    let was_declined = !was_to_change && output.stderr.contains(ABORTED);
    match error(output) {
        None if output.succeeded() && output.stdout.contains("Nothing to do.") => {
            let has_table = output.stdout.contains("\nTransaction Summary\n");
            let planned = has_table.then(|| Transaction::of_table(&output.stdout, before));
            let planned = planned.unwrap_or(Some(Transaction::default()))?;
            planned.is_empty().then_some(Verdict::Resolved(planned))
        }
        Some(problem) if problem.starts_with("\n Problem") => {
            Some(Verdict::Unsolvable(problem.into()))
        }
        reason if was_declined && reason.is_none_or(|it| it.starts_with(ABORTED)) => {
            Transaction::of_table(&output.stdout, before).map(Verdict::Resolved)
        }
        _ => None,
    }
}

/// dnf names only the file, so this has to be one of the task's, and the only one that is refused.
fn unsigned(output: &Output, goal: &Goal) -> Option<Verdict> {
    let complaint = output.stderr.strip_suffix("\nError: GPG check FAILED\n")?;
    let name = complaint
        .strip_prefix("Package ")?
        .strip_suffix(" is not signed")?;
    let file = goal
        .install
        .iter()
        .find(|it| it.rsplit('/').next() == Some(name))?;
    Some(Verdict::Unsigned(
        rpm::in_file(file).ok()?,
        complaint.into(),
    ))
}

/// What dnf says when `--assumeno` has answered its question.
const ABORTED: &str = "Operation aborted.";

/// All from dnf's first error on. A repository that may be unavailable is none.
fn error(output: &Output) -> Option<&str> {
    let stderr = output.stderr.trim_end();
    let ignores_some = stderr.contains("Ignoring repositories: ");
    stderr
        .match_indices("Error: ")
        .filter(|(at, _)| *at == 0 || stderr[..*at].ends_with('\n'))
        .map(|(at, mark)| &stderr[at + mark.len()..])
        .find(|text| !(ignores_some && text.starts_with("Failed to download metadata")))
}

fn unmatched(output: &Output, goal: &Goal) -> Vec<Unmatched> {
    let complaint_about = |name: &String| {
        let is_about = |line: &&str| {
            let reason = line.strip_suffix(name.as_str()).unwrap_or_default();
            reason.ends_with(" for argument: ") || reason == "no package matched: "
        };
        let complaint = output.stdout.lines().find(is_about)?.to_owned();
        Some(Unmatched {
            name: name.clone(),
            complaint,
        })
    };
    goal.install.iter().filter_map(complaint_about).collect()
}

fn fault(output: &Output) -> Failure {
    match error(output).filter(|it| it.starts_with("Failed to download metadata")) {
        Some(reason) => report!("results": [], "rc": 1).fail(reason),
        None => unknown(output),
    }
}
