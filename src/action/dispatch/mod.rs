//! Sends a task along its [`Route`], and falls back to ansible-core where the host calls for that.

pub mod early_checks;
mod host_log;
mod modules;
pub mod reply;
mod route;
mod stand_in;

use tine_payload::protocol::Envelope;

pub use early_checks::{check_literal_options, missing_source};
pub(super) use modules::Reading;
pub use reply::read as read_reply;
pub use route::Route;

use super::declaration::Action;
use super::python::{action_plugin, windows};
use super::{Context, Outcome, Reach, Sequel, Step};
use crate::config::{Installation, Subject};
use crate::connection::{Connection, lacks_runner};
use crate::error::{Cause, Error, Result};
use crate::{disturbance, event, rehearsal};

/// Runs the task's action once: up to its call if it [makes one](Route::makes_one_call), and
/// otherwise to its end.
pub fn begin(context: &Context) -> Result<Step> {
    context.is_logged.set(false);
    let route = Route::of(context.action, context.loader());

    if let Some(name) = &context.action.builtin {
        let place = context.task.origin.as_ref();
        context
            .config()
            .vet(Subject::Module, name, &context.args, place);
    }

    let reach = match route {
        Route::NativeAction(action) => action.properties.reach,
        _ => Reach::Host,
    };
    let only_renders = reach == Reach::Controller || route.makes_one_call();
    let _running = (!only_renders).then(disturbance::begin).transpose()?;

    if reach == Reach::Host
        && let Connection::Plugin(plugin) = context.connection()?
    {
        rehearsal::refuse_effect()?;
        let run = || action_plugin::run(context, plugin, false);
        return windows::retrying_uploads(context, run).map(Step::Done);
    }

    let begun = match route {
        Route::NativeAction(action) => (action.run)(context),
        Route::PythonAction { need } => run_in_python(context, &need).map(Step::Done),
        _ => context.begin_own_module(),
    };
    match begun {
        Ok(Step::Call(..)) => begun,
        Ok(Step::Done(outcome)) => fall_back(context, Ok(outcome)).map(Step::Done),
        Err(error) => fall_back(context, Err(error)).map(Step::Done),
    }
}

/// Ends an action, given the reply to the call that [`begin`] has left to be made.
pub fn finish(context: &Context, sequel: Sequel, reply: Result<Envelope>) -> Result<Outcome> {
    fall_back(context, sequel.finish(context, reply))
}

fn fall_back(context: &Context, outcome: Result<Outcome>) -> Result<Outcome> {
    let unsupported = outcome.as_ref().ok().and_then(|it| it.unsupported.as_ref());
    let outcome = match unsupported.and_then(|what| Some((what, Action::find(context.action)?))) {
        Some((what, action)) => {
            let name = action.name;
            let need = format!("the action {name}, since tine does not support {what}");
            run_in_python(context, &need)
        }
        None => outcome,
    };

    match outcome {
        Err(obstacle) if lacks_runner(&obstacle) => run_without_runner(context, &obstacle),
        // Whether that is a failure or an unreachable host depends on the plugin and its settings.
        Err(obstacle)
            if obstacle.cause() == Some(&Cause::NoContainer) && Installation::find().is_some() =>
        {
            event::verbose(3, format_args!("{}", obstacle.message()));
            action_plugin::run(context, "a container that cannot be entered", false)
        }
        outcome => outcome,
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
