//! Every built-in action. A module that has none is simply run.

use super::{
    Context, Outcome, argument_spec, commands, copy, facts, fetch, gathering, include_vars, inventory, managers,
    messages, pause, plugin, script, template, uploads, waiting,
};
use crate::config::Setting;
use crate::connection::{Way, lacks_runner};
use crate::error::{Error, Result};
use crate::loader::{Installation, Loader, PluginKind, Resolved};
use crate::{event, python};

#[derive(Clone, Copy)]
pub struct Action {
    name: &'static str,
    run: fn(&Context) -> Result<Outcome>,
    /// The modules that Ansible's action runs, if this one speaks to a native module in a way of its own instead.
    replaces: &'static [&'static str],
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
    Action::new("assemble", uploads::assemble, Reach::Host).replacing(&["assemble", "copy", "file", "stat"]),
    Action::new("assert", messages::assert, Reach::Controller),
    Action::new("async_status", commands::async_status, Reach::Host),
    Action::new("command", commands::command, Reach::Host).with_async(),
    Action::new("copy", copy::copy, Reach::Host).replacing(&["copy", "file", "stat"]),
    Action::new("debug", messages::debug, Reach::Controller),
    Action::new("dnf", run_plugin, Reach::Host).with_async(),
    Action::new("fail", messages::fail, Reach::Controller),
    Action::new("fetch", fetch::fetch, Reach::Host).replacing(&["slurp", "stat"]),
    Action::new("gather_facts", gathering::gather_facts, Reach::Host),
    Action::new("group_by", inventory::group_by, Reach::Inventory),
    Action::new("include_vars", include_vars::include_vars, Reach::Controller),
    Action::new("package", managers::package, Reach::Host).replacing(&["apt"]).with_async(),
    Action::new("pause", pause::pause, Reach::Play),
    Action::new("raw", commands::raw, Reach::Host),
    Action::new("reboot", waiting::reboot, Reach::Host),
    Action::new("script", script::script, Reach::Host),
    Action::new("service", managers::service, Reach::Host).replacing(&["service", "systemd", "sysvinit"]).with_async(),
    Action::new("set_fact", facts::set_fact, Reach::Controller),
    Action::new("set_stats", facts::set_stats, Reach::Controller),
    Action::new("setup", gathering::setup, Reach::Host).with_async(),
    Action::new("shell", commands::shell, Reach::Host).with_async(),
    Action::new("template", template::template, Reach::Host).replacing(&["copy", "file", "stat"]),
    Action::new("unarchive", uploads::unarchive, Reach::Host).replacing(&["unarchive"]),
    Action::new("uri", uploads::uri, Reach::Host).replacing(&["uri"]).with_async(),
    Action::new("validate_argument_spec", argument_spec::validate_argument_spec, Reach::Controller),
    Action::new("wait_for_connection", waiting::wait_for_connection, Reach::Host),
];

/// In whichever collection. The plugin host knows an action that is built on `reboot` by its class.
const REBOOTING: [&str; 4] = ["reboot", "win_reboot", "nxos_reboot", "ce_reboot"];

const MODULE: Action = Action::new("normal", |context| context.run_own_module(), Reach::Host).with_async();
const PLUGIN: Action = Action::new("plugin", run_plugin, Reach::Host).with_async();

impl Action {
    const fn new(name: &'static str, run: fn(&Context) -> Result<Outcome>, reach: Reach) -> Action {
        Action { name, run, replaces: &[], reach, supports_async: false }
    }

    const fn with_async(self) -> Action {
        Action { supports_async: true, ..self }
    }

    const fn replacing(self, replaces: &'static [&'static str]) -> Action {
        Action { replaces, ..self }
    }

    pub fn find(resolved: &Resolved) -> Action {
        let builtin = ACTIONS.iter().find(|action| resolved.builtin.as_deref() == Some(action.name));
        if resolved.action_file.is_some() { PLUGIN } else { *builtin.unwrap_or(&MODULE) }
    }

    /// Runs it natively, or as ansible-core's own where the result would not be the same otherwise.
    pub fn run(&self, context: &Context) -> Result<Outcome> {
        context.is_logged.set(false);
        if self.reach != Reach::Host && context.action.action_file.is_none() {
            return (self.run)(context);
        }
        if let Way::Plugin(plugin) = context.way()? {
            return plugin::run(context, plugin, false);
        }
        match self.run_on_own_connection(context) {
            Err(obstacle) if lacks_runner(&obstacle) => run_without_runner(context, &obstacle),
            outcome => outcome,
        }
    }

    fn run_on_own_connection(&self, context: &Context) -> Result<Outcome> {
        let is_overridden = |module: &&&str| context.loader().find_plugin(PluginKind::Module, module).is_some();
        let reason = match self.replaces.iter().find(is_overridden) {
            Some(module) => format!("the project has its own {module} module"),
            None if !self.replaces.is_empty() && !context.config().flag(Setting::NativeModules) => {
                "native modules are turned off".into()
            }
            None => match (self.run)(context)? {
                Outcome { unsupported: Some(what), .. } => format!("tine does not support {what}"),
                outcome => return Ok(outcome),
            },
        };
        run_in_python(context, &format!("the action {}, since {reason}", self.name))
    }

    pub fn reboots(resolved: &Resolved) -> bool {
        resolved.name.rsplit('.').next().is_some_and(|name| REBOOTING.contains(&name))
    }

    /// Whether tine has this built-in action or module as its own.
    pub fn is_native(name: &str) -> bool {
        ACTIONS.iter().any(|action| action.name == name && name != "dnf") || tine_utils::native::find(name).is_some()
    }

    /// Fails if the action is sure to need ansible-core, and there is none.
    pub fn check_installed(resolved: &Resolved, loader: &Loader) -> Result<()> {
        match (&resolved.module_file, resolved.builtin.as_deref()) {
            _ if resolved.action_file.is_some() => {
                Installation::require(format_args!("the action plugin '{}'", resolved.name)).map(drop)
            }
            _ if super::stand_in::for_module(resolved).is_some() => Ok(()),
            (Some(file), _) if Installation::find().is_none() => python::code_of(file, loader).map(drop),
            (None, Some(name)) if !Action::is_native(name) => {
                Installation::require(format_args!("the module {name}")).map(drop)
            }
            _ => Ok(()),
        }
    }
}

/// Whether the native module of this name expects what only its own action sends.
pub(super) fn is_shaped_for_own_action(module: &str) -> bool {
    ACTIONS.iter().any(|action| action.name == module && action.replaces.contains(&module))
}

fn run_plugin(context: &Context) -> Result<Outcome> {
    run_in_python(context, &format!("the action plugin '{}'", context.action.name))
}

/// Runs the task's action in Python, and its modules in the runner.
pub(super) fn run_in_python(context: &Context, need: &str) -> Result<Outcome> {
    context.pool.check_runner(&context.target()?)?;
    plugin::run(context, need, true)
}

/// Leaves the action, its modules and the connection to ansible-core, which needs only Python on the host.
fn run_without_runner(context: &Context, obstacle: &Error) -> Result<Outcome> {
    let (host, obstacle) = (context.settings.host(), obstacle.message());
    event::warn(format!("Host '{host}' runs ansible-core's modules through its Python, which is slower. {obstacle}"));
    plugin::run(context, &format!("the host '{host}', which has no runner"), false)
}
