//! The contract that every module keeps, and the driver that runs one.
//!
//! Looking cannot change the host. [`Module::plan`] gets a [`Context`], which has no way to write.
//! Writing takes a [`WritableHost`], which only the driver can make, and which it lends to the
//! steps of a [`Plan`].

mod by_release;
mod context;
mod own_process;
mod plan;
mod scratch;
mod spec;
mod writable_host;

use tine_utils::args::{Arg, Rule};
use tine_utils::report::{Failure, Result};

use crate::log::Call;

pub use context::Context;
pub use own_process::{current_umask, process_id};
pub use plan::Plan;
pub use scratch::Scratch;
pub use spec::{Aim, Completion, Spec};
pub use writable_host::{RunOn, WritableHost};

/// A module's options, with their defaults filled in, for a test of its decisions.
#[cfg(test)]
pub fn from_args<M: Module>(args: serde_json::Value) -> M {
    let mut args = serde_json::from_value(args).unwrap();
    let findings = tine_utils::args::validate(&Spec::of::<M>("").arguments(), &mut args);

    assert!(findings.errors.is_empty() && findings.unsupported().is_none());
    M::read("", &args)
}

pub fn no_job() -> Failure {
    Failure::unsupported("this task in the background")
}

/// A module is its arguments, and a way from them to a [`Plan`].
pub trait Module: Arg {
    /// Which options need or exclude each other.
    const RULES: &[Rule] = &[];

    /// A module that cannot foresee anything is skipped in check mode.
    const SUPPORTS_CHECK_MODE: bool = true;

    /// Whether the controller must tell it the host's Python, for [`Context::python`].
    const USES_PYTHON: bool = false;

    /// The order of Ansible's result, for `Report::in_order`.
    const RESULT_ORDER: &str = "*";

    /// The order in which Ansible declares the options, unless it is that of `args!`. It shows in
    /// the host's log.
    const OPTION_ORDER: &str = "";

    /// What [`Module::check_support`] refuses, for the manual.
    const FALLS_BACK_FOR: &str = "";

    /// Refuses, with `Failure::unsupported`, what only Ansible's module can do on this host. The
    /// task then falls back to that module.
    fn check_support(&self) -> Result<()> {
        Ok(())
    }

    /// For a module whose plan may refuse a task too, for as long as nothing has changed. A job in
    /// the background could no longer fall back then, so this refuses it beforehand, if need be
    /// with [`no_job`].
    fn check_job(&self, _: &Context) -> Result<()> {
        Ok(())
    }

    /// For a module that `table.rs` calls `comparing`: whether with these arguments even looking
    /// leaves a trace, as a download does. Such a call is never observed ahead of its turn.
    fn looking_has_effects(&self) -> bool {
        false
    }

    /// Writes the call to the host's log. A module that does an action's work writes that action's
    /// calls instead.
    fn log(&self, call: &Call, context: &Context) {
        context.log_call(call);
    }

    /// Observes the host and decides what to change.
    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>>;
}
