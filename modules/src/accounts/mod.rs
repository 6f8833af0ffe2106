//! Users and groups, changed through the system's own tools.

mod getent;
mod group;
mod home;
mod ssh_key;
mod user;

pub use getent::Getent;
pub use group::Group;
pub use user::User;

use crate::host::paths;
use crate::host::process::{Output, Program};
use crate::report::{Failure, Report, Result};

/// A tool of the shadow suite, or with `local` its counterpart from libuser.
fn tool(name: &str, local: bool) -> Result<Program> {
    if paths::exists("/etc/alpine-release") {
        return Err(Failure::unsupported("changing accounts with BusyBox's tools"));
    }
    Program::required(&[if local { "l" } else { "" }, name].concat())
}

/// Runs tools until one fails, and reports what they printed.
fn run_tools(tools: &[Program], report: &mut Report) -> Result<Output> {
    let mut output = Output::default();
    for tool in tools {
        if output.succeeded() {
            output.append(tool.run()?);
        }
    }
    for (key, text) in [("stdout", &output.stdout), ("stderr", &output.stderr)] {
        if !text.is_empty() {
            report.set(key, text);
        }
    }
    Ok(output)
}
