//! The built-in modules and facts. They run on the managed host, and know nothing of templates,
//! variables or connections: a [`Task`] comes in and Ansible's JSON result goes out.
//!
//! A module is a struct declared with `args!`, an `impl Module` that returns a `Plan`, and a line
//! in `table.rs`.

#[macro_use]
extern crate tine_utils;

mod module;

// These can write to the host only through `module`: see `clippy.toml`.
#[forbid(clippy::disallowed_methods)]
mod accounts;
#[forbid(clippy::disallowed_methods)]
mod archives;
#[forbid(clippy::disallowed_methods)]
mod commands;
#[forbid(clippy::disallowed_methods)]
mod facts;
#[forbid(clippy::disallowed_methods)]
mod files;
#[forbid(clippy::disallowed_methods)]
mod git;
#[forbid(clippy::disallowed_methods)]
mod host;
#[forbid(clippy::disallowed_methods)]
mod log;
#[forbid(clippy::disallowed_methods)]
mod network;
#[forbid(clippy::disallowed_methods)]
mod packages;
#[forbid(clippy::disallowed_methods)]
mod services;
#[forbid(clippy::disallowed_methods)]
mod system;
#[forbid(clippy::disallowed_methods)]
mod table;

use tine_utils::call::{Link, Task};
use tine_utils::report::Failure;

pub use log::write_held_log;
use module::Aim;
pub use module::{Completion, Spec};
pub use packages::expect_packages;
pub use table::MODULES;

pub fn run(task: &Task, link: &mut dyn Link) -> Completion {
    if let Some(spec) = find(&task.module) {
        return spec.run(task, link, Aim::Perform);
    }

    let (report, notes) = Failure::unsupported(format!("the module {}", task.module)).into_parts();
    Completion {
        result: report.into(),
        notes,
        has_only_looked: true,
        has_only_compared: false,
        held_log: Vec::new(),
        has_altered_process: false,
    }
}

/// Runs a task ahead of its turn, for as long as it only compares. The result counts only if it
/// [`Completion::has_only_compared`].
pub fn observe(task: &Task, link: &mut dyn Link) -> Option<Completion> {
    Some(find(&task.module)?.run(task, link, Aim::Observe))
}

/// What [`run`] would give, if that is to fall back to ansible-core's module. It only looks.
pub fn refusal(task: &Task, link: &mut dyn Link) -> Option<Completion> {
    let completion = find(&task.module)?.run(task, link, Aim::Enquire);
    completion.notes.unsupported.is_some().then_some(completion)
}

/// The native module of this name.
pub fn find(name: &str) -> Option<&'static Spec> {
    MODULES.iter().find(|spec| spec.name == name)
}
