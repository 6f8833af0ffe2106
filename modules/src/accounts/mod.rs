//! Users and groups, changed through the system's own tools.

mod authorized_key;
mod getent;
mod group;
mod home;
mod key_list;
mod ssh_key;
mod user;

pub use authorized_key::AuthorizedKey;
pub use getent::Getent;
pub use group::Group;
pub use user::User;

use tine_utils::os::process::{Output, Program};
use tine_utils::paths;
use tine_utils::report::{Report, Result};

use crate::facts::setting;
use crate::module::{RunOn, WritableHost};

/// Whether accounts are changed with `adduser` and its kin, as on Alpine, and not with the shadow
/// suite.
fn uses_busybox() -> bool {
    let release = paths::read("/etc/os-release").unwrap_or_default();
    matches!(setting(&release, '=', "ID"), Some("alpine" | "buildroot"))
}

/// A tool of the shadow suite, or with `local` its counterpart from libuser.
fn tool(name: &str, local: bool) -> Result<Program> {
    Program::required(&[if local { "l" } else { "" }, name].concat())
}

/// Runs tools until one fails, and reports what they printed.
fn run_tools(host: &WritableHost, tools: &[Program], report: &mut Report) -> Result<Output> {
    let mut output = Output::default();
    for tool in tools {
        if output.succeeded() {
            output.append(tool.run_on(host)?);
        }
    }

    for (key, text) in [("stdout", &output.stdout), ("stderr", &output.stderr)] {
        if !text.is_empty() {
            report.set(key, text);
        }
    }
    Ok(output)
}
