//! The contract that every module keeps, and the driver that runs one.

use std::cell::RefCell;
use std::io::{self, Read, Write};

use serde_json::{Map, Value, json};

use crate::args::{self, Arg, Param, Rule};
use crate::host;
use crate::report::{Failure, Report, Result};
use crate::{Link, Task};

/// A module is its arguments, and a way from them to a [`Plan`].
pub trait Module: Arg {
    /// Which options need or exclude each other.
    const RULES: &[Rule] = &[];

    /// A module that cannot foresee anything is skipped in check mode.
    const SUPPORTS_CHECK_MODE: bool = true;

    /// Observes the host and decides what to change.
    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>>;
}

type Step<'a> = Box<dyn FnOnce(&mut Report) -> Result<()> + 'a>;

/// What a module would report, and the steps that make it true.
#[derive(Default)]
pub struct Plan<'a> {
    pub report: Report,
    changes: Vec<Step<'a>>,
    last_look: Option<Step<'a>>,
}

impl<'a> Plan<'a> {
    /// Adds a step that alters the host. The task counts as changed, and check mode leaves the step out.
    pub fn change(&mut self, step: impl FnOnce(&mut Report) -> Result<()> + 'a) {
        self.report.set("changed", true);
        self.changes.push(Box::new(step));
    }

    /// Completes the report from the state of the host after the changes, or without them in check mode.
    pub fn finally(mut self, step: impl FnOnce(&mut Report) -> Result<()> + 'a) -> Self {
        self.last_look = Some(Box::new(step));
        self
    }

    pub fn carry_out(mut self, context: &Context) -> Result<Report> {
        let changes = if context.check_mode { Vec::new() } else { self.changes };
        for step in changes.into_iter().chain(self.last_look) {
            step(&mut self.report)?;
        }
        Ok(self.report)
    }
}

impl From<Report> for Plan<'_> {
    fn from(report: Report) -> Self {
        Self { report, ..Self::default() }
    }
}

/// What a module may know of its task beside the arguments.
pub struct Context<'a> {
    pub check_mode: bool,
    pub diff: bool,
    warnings: RefCell<Vec<String>>,
    link: RefCell<&'a mut dyn Link>,
}

impl Context<'_> {
    pub fn warn(&self, message: impl Into<String>) {
        let (message, mut warnings) = (message.into(), self.warnings.borrow_mut());
        if !warnings.contains(&message) {
            warnings.push(message);
        }
    }

    pub fn receive(&self, attachment: &str, into: &mut dyn Write) -> io::Result<()> {
        self.link.borrow_mut().receive(attachment, into)
    }

    pub fn send(&self, from: &mut dyn Read) -> io::Result<()> {
        self.link.borrow_mut().send(from)
    }
}

/// A native module as the rest of tine sees it.
pub struct Spec {
    pub name: &'static str,
    options: fn() -> Vec<Param>,
    rules: &'static [Rule],
    supports_check_mode: bool,
    execute: fn(&Map<String, Value>, &Context) -> Result<Report>,
}

impl Spec {
    pub(crate) const fn of<M: Module>(name: &'static str) -> Self {
        Self {
            name,
            options: args::options::<M>,
            rules: M::RULES,
            supports_check_mode: M::SUPPORTS_CHECK_MODE,
            execute: |args, context| M::read("", args).plan(context)?.carry_out(context),
        }
    }

    pub fn options(&self) -> Vec<Param> {
        (self.options)()
    }

    pub(crate) fn run(&self, task: &Task, link: &mut dyn Link) -> Value {
        let context = Context {
            check_mode: task.check_mode,
            diff: task.diff,
            warnings: RefCell::default(),
            link: RefCell::new(link),
        };
        let options = self.options();
        let mut args = task.args.clone();
        let mut report = self.call(&options, &mut args, &context).unwrap_or_else(Failure::into_report);
        host::describe_path(&mut report);

        let secrets = args::secrets(&options, &args);
        // Options that tine's own actions add are no part of the call that the user wrote.
        args.retain(|name, _| !name.starts_with("_tine_"));
        report.set("invocation", json!({"module_args": args}));
        let warnings = context.warnings.into_inner();
        if !warnings.is_empty() {
            report.set("warnings", warnings);
        }
        let mut result = report.into();
        args::mask(&mut result, &secrets);
        result
    }

    pub(crate) fn call(&self, options: &[Param], args: &mut Map<String, Value>, context: &Context) -> Result<Report> {
        args::validate(self.name, options, self.rules, args, context)?;
        if context.check_mode && !self.supports_check_mode {
            let message = format!("remote module ({}) does not support check mode", self.name);
            return Ok(report!("skipped": true, "msg": message));
        }
        (self.execute)(args, context)
    }
}
