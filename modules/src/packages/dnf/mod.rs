//! `dnf`, `yum` and `dnf5`: install, upgrade and remove packages.
//!
//! Ansible's modules use dnf's libraries, and these its commands. In `v4` and in `v5`, `goal` works
//! out from rpm's database what to ask of dnf, which for a converged task is nothing, and `command`
//! asks it. The rest is common to both.

mod config;
mod listing;
mod lookup;
mod options;
mod repository;
mod v4;
mod v5;

use nix::unistd::geteuid;
use tine_utils::os::process::{Output, Program};
use tine_utils::paths;
use tine_utils::report::{Failure, Report, Result};

use crate::module::{Plan, WritableHost};

pub use repository::YumRepository;
pub use v4::Dnf;
pub use v5::Dnf5;

const NOTHING_TO_DO: &str = "Nothing to do";
const WOULD_CHANGE: &str = "Check mode: No changes made, but would have if not in check mode";
const SOME_FAILED: &str = "Failed to install some of the specified packages";

fn program(path: &str) -> Result<Program> {
    if !paths::is_file(path) {
        return Err(Failure::unsupported(format!("a host without {path}")));
    }
    if !geteuid().is_root() {
        return Err(Failure::unsupported("dnf for another user than root"));
    }
    Ok(Program::new(path).untranslated())
}

fn switches<'a>(
    settings: impl IntoIterator<Item = (&'a str, Option<bool>)>,
) -> impl Iterator<Item = String> {
    let switch =
        |(name, value): (_, Option<bool>)| Some(format!("--setopt={name}={}", u8::from(value?)));
    settings.into_iter().filter_map(switch)
}

/// Each option once for each of its values.
fn repeated<'a>(options: impl IntoIterator<Item = (&'a str, Vec<&'a str>)>) -> Vec<String> {
    let words = options.into_iter().flat_map(|(name, values)| {
        let values = values.into_iter().filter(|value| !value.is_empty());
        values.map(move |value| format!("--{name}={value}"))
    });
    words.collect()
}

/// Adds the step that starts dnf. That may fetch its lists whenever it starts, also in check mode.
fn start_dnf<'a>(
    mut plan: Plan<'a>,
    work: impl FnOnce(Option<&WritableHost>) -> Result<Report> + 'a,
) -> Result<Plan<'a>> {
    plan.act_even_in_check_mode(|_, _| Ok(()));
    plan.attempt(|host, report| {
        *report = work(host)?;
        Ok(())
    });
    Ok(plan)
}

fn answer(message: &str, changed: bool, results: Vec<String>) -> Report {
    report!("msg": message, "changed": changed, "results": results, "rc": 0)
}

fn cache_updated() -> Report {
    answer("Cache updated", false, Vec::new())
}

fn skipped_note(name: &str) -> String {
    format!("Packages providing {name} not installed due to update_only specified")
}

fn unavailable_note(name: &str) -> String {
    format!("No package {name} available.")
}

/// For an end that only Ansible's module can put into its words.
fn unknown(output: &Output) -> Failure {
    Failure::unsupported(format!("this answer of dnf: {}", output.stderr.trim()))
}
