//! Every built-in action. A module that has none is simply run.

use super::{
    Context, Outcome, argument_spec, commands, copy, facts, fetch, include_vars, inventory, managers, messages, pause,
    script, template, uploads, waiting,
};
use crate::error::{Error, Result};
use crate::loader::Resolved;

#[derive(Clone, Copy)]
pub struct Action {
    name: &'static str,
    pub run: fn(&Context) -> Result<Outcome>,
    pub reach: Reach,
    pub supports_async: bool,
}

/// Where an action does its work, which decides how its hosts are scheduled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Host,
    /// It connects to nothing and is quick, so a worker takes many hosts at once.
    Controller,
    /// It changes the inventory, so hosts take turns and the order of a group is that of the play.
    Inventory,
    /// It runs for the first host alone.
    Play,
}

const ACTIONS: &[Action] = &[
    Action::new("add_host", inventory::add_host, Reach::Play),
    Action::new("assemble", uploads::assemble, Reach::Host),
    Action::new("assert", messages::assert, Reach::Controller),
    Action::new("async_status", commands::async_status, Reach::Host),
    Action::new("command", commands::command, Reach::Host).with_async(),
    Action::new("copy", copy::copy, Reach::Host),
    Action::new("debug", messages::debug, Reach::Controller),
    Action::new("fail", messages::fail, Reach::Controller),
    Action::new("fetch", fetch::fetch, Reach::Host),
    Action::new("gather_facts", facts::gather_facts, Reach::Host),
    Action::new("group_by", inventory::group_by, Reach::Inventory),
    Action::new("include_vars", include_vars::include_vars, Reach::Controller),
    Action::new("package", managers::package, Reach::Host).with_async(),
    Action::new("pause", pause::pause, Reach::Play),
    Action::new("raw", commands::raw, Reach::Host),
    Action::new("reboot", waiting::reboot, Reach::Host),
    Action::new("script", script::script, Reach::Host),
    Action::new("service", managers::service, Reach::Host).with_async(),
    Action::new("set_fact", facts::set_fact, Reach::Controller),
    Action::new("set_stats", facts::set_stats, Reach::Controller),
    Action::new("setup", facts::setup, Reach::Host).with_async(),
    Action::new("shell", commands::shell, Reach::Host).with_async(),
    Action::new("template", template::template, Reach::Host),
    Action::new("unarchive", uploads::unarchive, Reach::Host),
    Action::new("uri", uploads::uri, Reach::Host).with_async(),
    Action::new("validate_argument_spec", argument_spec::validate_argument_spec, Reach::Controller),
    Action::new("wait_for_connection", waiting::wait_for_connection, Reach::Host),
];

const MODULE: Action = Action::new("normal", run_module, Reach::Host).with_async();

impl Action {
    const fn new(name: &'static str, run: fn(&Context) -> Result<Outcome>, reach: Reach) -> Action {
        Action { name, run, reach, supports_async: false }
    }

    const fn with_async(self) -> Action {
        Action { supports_async: true, ..self }
    }

    pub fn find(resolved: &Resolved) -> Result<Action> {
        if let Some(file) = resolved.action_file.as_ref().or(resolved.module_file.as_ref()) {
            let message =
                format!("tine cannot run '{}' ({}): it runs only built-in modules.", resolved.name, file.display());
            return Err(Error::general(message));
        }
        Ok(*ACTIONS.iter().find(|action| resolved.builtin.as_deref() == Some(action.name)).unwrap_or(&MODULE))
    }
}

fn run_module(context: &Context) -> Result<Outcome> {
    context.run_module(context.action.builtin.as_ref().unwrap_or(&context.action.name), &context.args)
}
