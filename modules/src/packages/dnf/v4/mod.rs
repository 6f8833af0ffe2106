//! `dnf` and `yum`, with dnf 4.

mod command;
mod goal;
mod group;
mod standing;
mod transaction;

use tine_utils::args::{Given, Rule};
use tine_utils::release::{Change, Release};
use tine_utils::report::{Failure, Report, Result};

use super::config::Config;
use super::options::Options;
use super::{NOTHING_TO_DO, SOME_FAILED, WOULD_CHANGE, answer, cache_updated, listing, start_dnf};
use crate::module::{Context, Module, Plan, WritableHost, no_job};
use crate::packages::rpm::Package;
use command::{Command, Verdict};
use goal::{Goal, Request};
use transaction::Transaction;

args! {
    pub struct Dnf {
        options: Options,
    }
    without_effect {
        #[choices("auto", "dnf", "yum", "yum4", "dnf4", "dnf5")] use_backend: String = "auto",
    }
}

impl Module for Dnf {
    const RULES: &[Rule] = Options::RULES;
    const OPTION_ORDER: &str = Options::ORDER;
    const FALLS_BACK_FOR: &str =
        "modules and environments (`@name`); a user other than root; [more](modules.md#dnf)";

    fn looking_has_effects(&self) -> bool {
        self.options.name.iter().any(|name| name.contains("://"))
    }

    fn check_job(&self, context: &Context) -> Result<()> {
        if self.looking_has_effects() || self.options.list.given().is_some() {
            return Err(no_job());
        }
        let config = Config::of(&self.options, &[])?;
        Command::new(&self.options, &config, context)?;
        let known = Request::new(&self.options, config, context.release())?.goal(None);
        known?.map(drop).ok_or_else(no_job)
    }

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        let task = &self.options;
        task.check(context)?;
        let config = Config::of(task, &[])?;
        let dnf = Command::new(task, &config, context)?;
        let mut request = Request::new(task, config, context.release())?;

        let mut plan = Plan::from(cache_updated());
        if task.update_cache {
            let dnf = dnf.clone();
            plan.act_even_in_check_mode(move |host, _| dnf.update_cache(host));
        }
        if task.only_updates_cache() {
            return Ok(plan);
        }
        if let Some(what) = task.list.given() {
            return start_dnf(plan, move |_| {
                let results = listing::results(what, task, &request.config, &dnf, envra)?;
                Ok(report!("msg": "", "results": results))
            });
        }

        let known = request.goal(None)?;
        if let Some(goal) = known.as_ref().filter(|goal| goal.commands().is_empty()) {
            plan.report = self.report(goal, &Transaction::default(), context);
            return Ok(plan);
        }
        start_dnf(plan, move |host| {
            let goal = match known {
                Some(goal) => goal,
                None => request.goal_with_offers(&dnf)?,
            };
            self.pursue(goal, &dnf, host, context)
        })
    }
}

impl Dnf {
    fn pursue(
        &self,
        mut goal: Goal,
        dnf: &Command,
        mut host: Option<&WritableHost>,
        context: &Context,
    ) -> Result<Report> {
        let results_of = |it: &Transaction| it.results(self.options.download_only);
        let mut failures = Vec::new();
        loop {
            let attempt = dnf.attempt(&goal, host)?;
            let mut results = match attempt.verdict {
                // Ansible goes on to see whether the others could be installed, but installs none.
                Verdict::Unmatched => {
                    goal.give_up(&attempt.unmatched);
                    failures.extend(attempt.unmatched.iter().map(|it| it.failure()));
                    host = None;
                    continue;
                }
                Verdict::Resolved(transaction) if failures.is_empty() => {
                    let skipped = attempt.unmatched.iter().map(|it| it.note());
                    goal.notes.extend(skipped);
                    return Ok(self.report(&goal, &transaction, context));
                }
                Verdict::Resolved(transaction) => results_of(&transaction),
                Verdict::Unsolvable(problem) => {
                    let message = format!("Depsolve Error occurred: {problem}");
                    return Err(failure(&message, failures, goal.notes, context));
                }
                Verdict::Unsigned(package, complaint) => {
                    let failure =
                        failure!("Failed to validate GPG signature for {package}: {complaint}");
                    return Err(match context.has(Change::DnfFailsWithResults) {
                        true => failure.with("results", [(); 0]).with("rc", 1),
                        false => failure,
                    });
                }
                Verdict::Aborted(reason) => {
                    let message = format!("Unknown Error occurred: {reason}");
                    return Err(failure(&message, failures, Vec::new(), context));
                }
                Verdict::ScriptsFailed(transaction, output) => {
                    match context.has(Change::DnfFailsWithResults) {
                        true => failures.extend(output.into_iter().map(Into::into)),
                        false => failures.push(output.into()),
                    }
                    results_of(&transaction)
                }
            };

            goal.notes.append(&mut results);
            return Err(failure(SOME_FAILED, failures, goal.notes, context));
        }
    }

    fn report(&self, goal: &Goal, transaction: &Transaction, context: &Context) -> Report {
        let changes = transaction.results(self.options.download_only);
        let changed = !changes.is_empty();
        let message = match (changed, context.check_mode) {
            (false, _) => NOTHING_TO_DO,
            (true, true) => WOULD_CHANGE,
            (true, false) => "",
        };
        answer(message, changed, [goal.notes.clone(), changes].concat())
    }
}

fn envra(it: &Package) -> String {
    format!(
        "{}:{}-{}-{}.{}",
        it.epoch, it.name, it.version, it.release, it.arch
    )
}

fn failure(
    message: &str,
    failures: Vec<serde_json::Value>,
    results: Vec<String>,
    context: &Context,
) -> Failure {
    let report = match context.has(Change::DnfFailsWithResults) {
        true if failures.is_empty() => report!("results": results),
        true => report!("failures": failures, "results": results),
        false => report!("failures": failures, "results": []),
    };
    report.with("rc", 1).fail(message)
}

/// For a name that is of no use with this host or this state.
fn bad_name(message: &str, release: Release) -> Failure {
    let failure = Failure::new(message).with("results", [(); 0]);
    match release.has(Change::DnfFailsWithResults) {
        true => failure.with("rc", 1),
        false => failure,
    }
}
