//! How a built-in action is declared: its arguments, its properties and its work, in one place.

use super::arguments::Arguments;
use super::dispatch::early_checks::{self, Fault};
use super::{Context, Outcome, Step, builtin};
use crate::error::{Error, Result};
use crate::loader::Resolved;
use crate::value::{Dict, Value};

/// Implemented by the struct of an action's arguments. `builtin/mod.rs` lists them all.
pub trait Builtin: Arguments {
    const NAME: &str;

    const PROPERTIES: Properties = Properties::DEFAULT;

    const OTHER_ARGUMENTS: OtherArguments;

    /// Two arguments that exclude each other.
    const EXCLUSIVE: Option<[&str; 2]> = None;

    /// For the checks before a run: one argument of each group must be given.
    const REQUIRED: &[&[&str]] = &[];

    /// What is wrong with the arguments as they are written, whatever the variables will be.
    /// `is_complete` tells that there will be no more of them.
    fn check_early(args: Dict, is_complete: bool) -> Vec<Fault> {
        match Self::OTHER_ARGUMENTS {
            OtherArguments::Unsupported | OtherArguments::Invalid | OtherArguments::NotValid => {
                early_checks::unknown(&args, &Self::names())
            }
            OtherArguments::ForModule(module) => {
                early_checks::of_native_module(module, &args, is_complete)
            }
            OtherArguments::Accepted => Vec::new(),
        }
    }

    /// Gives an [`Outcome`], or under [`Properties::makes_one_call`] a [`Step`].
    fn run(self, context: &Context) -> Result<impl Into<Step>>;
}

/// What becomes of the arguments that an action does not declare.
pub enum OtherArguments {
    /// They are refused in the words of a module.
    Unsupported,
    /// They are refused in the words of Ansible's older actions.
    Invalid,
    /// The first is refused, in the words of `include_vars`.
    NotValid,
    /// They go to this module, which checks them.
    ForModule(&'static str),
    Accepted,
}

/// What the rest of tine must know of an action.
#[derive(Clone, Copy)]
pub struct Properties {
    pub reach: Reach,
    pub supports_async: bool,
    /// It only renders, and leaves its one call of a module to the executor.
    pub(super) makes_one_call: bool,
    /// A check holds it back, even under `check_mode: false`.
    pub reboots: bool,
    pub gathers_facts: bool,
    /// The `ansible_facts` of its result are variables that it sets, and not a host's facts.
    pub sets_variables: bool,
    /// These arguments are expressions, so they are not rendered first.
    pub expressions: &'static [&'static str],
    /// The modules that Ansible's action runs, if this one speaks to a native module in a way of
    /// its own instead.
    pub(super) replaces: &'static [&'static str],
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

/// In whichever collection. The plugin host knows an action that is built on `reboot` by its class.
const REBOOTING: [&str; 4] = ["reboot", "win_reboot", "nxos_reboot", "ce_reboot"];

impl Properties {
    pub(super) const DEFAULT: Properties = Properties {
        reach: Reach::Host,
        supports_async: false,
        makes_one_call: false,
        reboots: false,
        gathers_facts: false,
        sets_variables: false,
        expressions: &[],
        replaces: &[],
    };

    pub(super) const ON_CONTROLLER: Properties = Properties {
        reach: Reach::Controller,
        ..Properties::DEFAULT
    };

    pub(super) const WITH_ASYNC: Properties = Properties {
        supports_async: true,
        ..Properties::DEFAULT
    };

    pub(super) const ONE_CALL: Properties = Properties {
        makes_one_call: true,
        ..Properties::WITH_ASYNC
    };

    /// They follow from what the task's action resolves to, however its name is written.
    pub fn of(resolved: &Resolved) -> Properties {
        if let Some(action) = Action::find(resolved) {
            return action.properties;
        }

        // A project's plugin that takes the place of a built-in action has its result read in the
        // same way.
        let last_name = resolved.name.rsplit('.').next().unwrap_or_default();
        let namesake = builtin::find(&resolved.name);
        Properties {
            reboots: REBOOTING.contains(&last_name),
            sets_variables: namesake.is_some_and(|action| action.properties.sets_variables),
            ..Properties::WITH_ASYNC
        }
    }
}

/// A [`Builtin`], as a value.
pub struct Action {
    pub(super) name: &'static str,
    pub(super) properties: Properties,
    pub(super) check_early: fn(Dict, bool) -> Vec<Fault>,
    pub(super) run: fn(&Context) -> Result<Step>,
}

impl Action {
    pub(super) const fn of<A: Builtin>() -> Action {
        Action {
            name: A::NAME,
            properties: A::PROPERTIES,
            check_early: check_early::<A>,
            run: read_and_run::<A>,
        }
    }

    /// There is none for a plugin, or for a module without an action of its own.
    pub(super) fn find(resolved: &Resolved) -> Option<&'static Action> {
        builtin::find(
            resolved
                .builtin
                .as_deref()
                .filter(|_| resolved.action_file.is_none())?,
        )
    }
}

fn read_and_run<A: Builtin>(context: &Context) -> Result<Step> {
    let args = &context.args;
    let written = &context.task.action.written;
    let unknown = || {
        let known = A::names();
        args.keys()
            .map(Value::to_string)
            .filter(|name| !known.contains(&name.as_str()))
            .collect::<Vec<_>>()
    };

    match A::OTHER_ARGUMENTS {
        OtherArguments::Unsupported => refuse_as_module(written, unknown(), &A::names())?,
        OtherArguments::Invalid if !unknown().is_empty() => {
            let message = format!("Invalid options for {written}: {}", unknown().join(","));
            return Ok(Outcome::refused(message).into());
        }
        OtherArguments::NotValid if !unknown().is_empty() => {
            let message = format!("{} is not a valid option in {}", unknown()[0], A::NAME);
            return Err(Error::general(message));
        }
        _ => {}
    }
    if let Some([first, second]) = A::EXCLUSIVE
        && args.contains(first)
        && args.contains(second)
    {
        return Err(Error::general(format!(
            "parameters are mutually exclusive: {first}|{second}"
        )));
    }

    A::read(args)?.run(context).map(Into::into)
}

fn check_early<A: Builtin>(args: Dict, is_complete: bool) -> Vec<Fault> {
    let is_missing = |group: &&&[&str]| is_complete && !group.iter().any(|it| args.contains(it));
    let missing = A::REQUIRED.iter().filter(is_missing);
    let mut faults = Vec::from_iter(missing.map(|group| Fault::missing(&group.join(" or "))));

    faults.extend(A::EXCLUSIVE.and_then(|pair| early_checks::clash(&args, pair)));
    faults.extend(A::check_early(args, is_complete));
    faults
}

fn refuse_as_module(action: &str, mut unknown: Vec<String>, known: &[&str]) -> Result<()> {
    unknown.sort();
    let Some(first) = unknown.first() else {
        return Ok(());
    };

    let message = format!(
        "Unsupported parameters for ({action}) module: {}. Supported parameters include: {}.",
        unknown.join(", "),
        known.join(", ")
    );
    Err(Error::general(message).suggesting(first, known))
}
