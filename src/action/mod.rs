//! Actions: what a task does on the controller's side, which for most is to run one module on the host.
//!
//! An action is a function from a [`Context`] to an [`Outcome`], and a line in `table.rs`. It changes no state of the
//! run by itself: it returns [`Effect`]s.

mod args;
mod argument_spec;
mod commands;
mod context;
mod copy;
#[cfg(test)]
mod coverage;
mod download;
mod facts;
mod fetch;
mod foreign;
mod gathering;
mod host_log;
mod include_vars;
mod interpreter;
mod inventory;
mod managers;
mod messages;
mod modules;
mod options;
mod outcome;
mod pause;
mod plugin;
mod reply;
mod script;
mod settings;
mod source;
mod stand_in;
mod table;
mod template;
mod uploads;
mod waiting;

pub use context::{Answer, Context, Controller, Request};
pub use options::check_literal_options;
pub use outcome::{Effect, Outcome};
pub use reply::read as read_reply;
pub use settings::{ConnectionVariables, Phase, TaskSettings};
pub use table::{Action, Reach};
