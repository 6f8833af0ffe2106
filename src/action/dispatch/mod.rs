//! Sends a task along its [`Route`], and falls back to ansible-core where the host calls for that.

pub mod early_checks;
mod host_log;
mod modules;
pub mod reply;
mod route;
mod stand_in;

pub use early_checks::check_literal_options;
pub use reply::read as read_reply;
pub use route::Route;

use super::python::action_plugin;
use super::{Context, Outcome, Reach};
use crate::connection::{Connection, lacks_runner};
use crate::error::{Error, Result};
use crate::event;

/// Runs the task's action once.
pub fn run(context: &Context) -> Result<Outcome> {
    context.is_logged.set(false);
    let route = Route::of(context.action, context.loader());
    if let Route::NativeAction(action) = route
        && action.properties.reach != Reach::Host
    {
        return (action.run)(context);
    }

    if let Connection::Plugin(plugin) = context.connection()? {
        return action_plugin::run(context, plugin, false);
    }
    match run_on_native_connection(route, context) {
        Err(obstacle) if lacks_runner(&obstacle) => run_without_runner(context, &obstacle),
        outcome => outcome,
    }
}

fn run_on_native_connection(route: Route, context: &Context) -> Result<Outcome> {
    match route {
        Route::NativeAction(action) => match (action.run)(context)? {
            Outcome {
                unsupported: Some(what),
                ..
            } => run_in_python(
                context,
                &format!(
                    "the action {}, since tine does not support {what}",
                    action.name
                ),
            ),
            outcome => Ok(outcome),
        },
        Route::PythonAction { need } => run_in_python(context, &need),
        _ => context.run_own_module(),
    }
}

/// Runs the task's action in Python, and its modules in the runner.
pub(super) fn run_in_python(context: &Context, need: &str) -> Result<Outcome> {
    context.connections.check_runner(&context.target()?)?;
    action_plugin::run(context, need, true)
}

/// Leaves the action, its modules and the connection to ansible-core, which needs only Python on
/// the host.
fn run_without_runner(context: &Context, obstacle: &Error) -> Result<Outcome> {
    let host = context.settings.host();
    event::warn(format!(
        "Host '{host}' runs ansible-core's modules through its Python, which is slower. {}",
        obstacle.message()
    ));
    action_plugin::run(
        context,
        &format!("the host '{host}', which has no runner"),
        false,
    )
}
