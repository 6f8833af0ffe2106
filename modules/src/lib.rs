//! The built-in modules and facts. They run on the managed host, one task to a process, and know
//! nothing of templates, variables or connections: a [`Task`] comes in and Ansible's JSON result
//! goes out.
//!
//! A module is a struct declared with `args!`, an `impl Module` that returns a `Plan`, and a line
//! in `table.rs`.

#[macro_use]
extern crate tine_utils;

mod accounts;
mod archives;
mod commands;
mod facts;
mod files;
mod git;
mod host;
mod log;
mod module;
mod network;
mod packages;
mod services;
mod system;
mod table;

use serde_json::Value;
use tine_utils::call::{Link, Task, UNSUPPORTED_KEY};
use tine_utils::report::Failure;

use module::Aim;
pub use module::Spec;
pub use table::MODULES;

/// Runs a task and returns its result, whether it succeeded or failed.
pub fn run(task: &Task, link: &mut dyn Link) -> Value {
    match find(&task.module) {
        Some(spec) => spec.run(task, link, Aim::Perform),
        None => Failure::unsupported(format!("the module {}", task.module))
            .into_report()
            .into(),
    }
}

/// The result that [`run`] would give, if that is to hand the task over. It only looks.
pub fn refusal(task: &Task, link: &mut dyn Link) -> Option<Value> {
    Some(find(&task.module)?.run(task, link, Aim::Enquire))
        .filter(|result| result.get(UNSUPPORTED_KEY).is_some())
}

/// The native module of this name.
pub fn find(name: &str) -> Option<&'static Spec> {
    MODULES.iter().find(|spec| spec.name == name)
}
