//! The contract that every module keeps, and the driver that runs one.

use std::cell::RefCell;
use std::io::{self, Read, Write};

use serde_json::{Map, Value, json};
use tine_utils::args::{self, Arg, ArgumentSpec, Findings, Param, Rule, Type};
use tine_utils::call::{LOGGED_KEY, Link, Task, UNSUPPORTED_KEY};
use tine_utils::native::NativeModule;
use tine_utils::report::{Failure, Report, Result};
use tine_utils::{paths, repr};

use crate::files;
use crate::log::{Call, Log};

/// A module is its arguments, and a way from them to a [`Plan`].
pub trait Module: Arg {
    /// Which options need or exclude each other.
    const RULES: &[Rule] = &[];

    /// A module that cannot foresee anything is skipped in check mode.
    const SUPPORTS_CHECK_MODE: bool = true;

    /// The order of Ansible's result, for [`Report::in_order`].
    const RESULT_ORDER: &str = "*";

    /// The order in which Ansible declares the options, unless it is that of `args!`. It shows in
    /// the host's log.
    const OPTION_ORDER: &str = "";

    /// What [`Module::check_support`] refuses, for the manual.
    const HANDS_OVER: &str = "";

    /// Refuses, with [`Failure::unsupported`], what only Ansible's module can do on this host.
    fn check_support(&self) -> Result<()> {
        Ok(())
    }

    /// Writes the call to the host's log. A module that does an action's work writes that action's
    /// calls instead.
    fn log(&self, call: &Call, context: &Context) {
        context.log_call(call);
    }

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
    /// Adds a step that alters the host. The task counts as changed, and check mode leaves the step
    /// out.
    pub fn change(&mut self, step: impl FnOnce(&mut Report) -> Result<()> + 'a) {
        self.report.set("changed", true);
        self.changes.push(Box::new(step));
    }

    /// Completes the report from the state of the host after the changes, or without them in check
    /// mode.
    pub fn finally(mut self, step: impl FnOnce(&mut Report) -> Result<()> + 'a) -> Self {
        self.last_look = Some(Box::new(step));
        self
    }

    /// The one place where check mode keeps changes from being made.
    pub fn carry_out(mut self, context: &Context) -> Result<Report> {
        let changes = if context.check_mode {
            Vec::new()
        } else {
            self.changes
        };
        for step in changes.into_iter().chain(self.last_look) {
            step(&mut self.report)?;
        }
        Ok(self.report)
    }
}

impl From<Report> for Plan<'_> {
    fn from(report: Report) -> Self {
        Self {
            report,
            ..Self::default()
        }
    }
}

/// Why a module is called.
#[derive(Clone, Copy)]
pub enum Aim {
    Perform,
    /// Only to learn whether it supports the task.
    Enquire,
}

/// What a module may know of its task beside the arguments.
pub struct Context<'a> {
    pub check_mode: bool,
    pub diff: bool,
    task: &'a Task,
    aim: Aim,
    log: Option<Log<'a>>,
    warnings: RefCell<Vec<String>>,
    link: RefCell<&'a mut dyn Link>,
}

impl Context<'_> {
    /// Runs another module as part of this one.
    pub fn perform(&self, module: &impl Module) -> Result<Report> {
        module.check_support()?;
        match self.aim {
            Aim::Perform => module.plan(self)?.carry_out(self),
            Aim::Enquire => Ok(Report::default()),
        }
    }

    /// The task's arguments as they were before they were validated.
    pub fn given_args(&self) -> &Map<String, Value> {
        &self.task.args
    }

    pub fn log_call(&self, call: &Call) {
        self.write_log(|log| log.write_call(call));
    }

    /// Logs a call that Ansible's action would make of a built-in module, for work that this module
    /// does itself.
    pub fn log_step(&self, module: &str, args: impl IntoIterator<Item = (String, Value)>) {
        let Some(spec) = self.log.as_ref().and(crate::find(module)) else {
            return;
        };
        let arguments = spec.arguments();
        let mut args = Map::from_iter(args);

        // Ansible, too, logs no call whose arguments are wrong.
        if args::validate(
            &ArgumentSpec {
                constraints: Vec::new(),
                ..arguments.clone()
            },
            &mut args,
        )
        .errors
        .is_empty()
        {
            self.log_call(&Call {
                name: &format!("ansible.legacy.{module}"),
                options: &arguments.options,
                args: &args,
            });
        }
    }

    /// The step by which Ansible's actions look at a path.
    pub fn log_stat(&self, path: &str, follow: bool, get_checksum: bool) {
        let args = report! {
            "path": path, "follow": follow, "get_checksum": get_checksum, "get_size": false, "checksum_algorithm": "sha1",
        };
        self.log_step("stat", args);
    }

    pub fn log_remark(&self, remark: &str) {
        self.write_log(|log| log.write_remark(self.task.name(), remark));
    }

    fn write_log(&self, write: impl FnOnce(&Log) -> io::Result<()>) {
        if self.log.as_ref().is_some_and(|log| write(log).is_err()) {
            self.warn("The host's log is not taking messages, so a task is missing from it.");
        }
    }

    /// Fails with the first fault that the validation of a module's arguments has found.
    pub fn judge(&self, module: &str, findings: &Findings) -> Result<()> {
        findings
            .warnings
            .iter()
            .for_each(|warning| self.warn(warning));
        if let Some(error) = findings.errors.first() {
            bail!("{error}");
        }
        if let Some(unknown) = findings.unsupported() {
            bail!("Unsupported parameters for ({module}) module: {unknown}");
        }
        Ok(())
    }

    pub fn warn(&self, message: impl Into<String>) {
        let (message, mut warnings) = (message.into(), self.warnings.borrow_mut());
        if !warnings.contains(&message) {
            warnings.push(message);
        }
    }

    pub fn receive(&self, attachment: &str, into: &mut dyn Write) -> io::Result<()> {
        self.link.borrow_mut().receive(attachment, into)
    }

    pub fn fetch_ahead(&self, attachments: Vec<String>) -> io::Result<()> {
        self.link.borrow_mut().fetch_ahead(attachments)
    }

    pub fn identify(&self, program: &str, path: &str) -> Option<String> {
        self.link.borrow_mut().identify(program, path)
    }

    pub fn show(&self, is_stderr: bool, output: &[u8]) {
        self.link.borrow_mut().show(is_stderr, output);
    }

    pub fn send(&self, from: &mut dyn Read) -> io::Result<()> {
        self.link.borrow_mut().send(from)
    }
}

/// A native module as the rest of tine sees it.
pub struct Spec {
    /// The short name of a built-in module, and the full name of a collection's.
    pub name: &'static str,
    pub hands_over: &'static str,
    /// The first and the last version of its collection that it has been compared with.
    pub versions: Option<[&'static str; 2]>,
    options: fn() -> Vec<Param>,
    rules: &'static [Rule],
    supports_check_mode: bool,
    work: Work,
}

/// Picks the module that does the work on this host, and leaves in the arguments what that one
/// takes.
type Chooser = fn(&mut Map<String, Value>, &Context) -> Result<&'static Spec>;

enum Work {
    Own(fn(&Call, &Context) -> Result<Report>),
    Delegated(Chooser),
}

impl Spec {
    pub(crate) const fn of<M: Module>(name: &'static str) -> Self {
        Self {
            name,
            hands_over: M::HANDS_OVER,
            versions: None,
            options: || args::in_order(args::options::<M>(), M::OPTION_ORDER),
            rules: M::RULES,
            supports_check_mode: M::SUPPORTS_CHECK_MODE,
            work: Work::Own(|call, context| {
                let module = M::read("", call.args);
                // A task that is handed over is logged by the module that takes it.
                module.check_support()?;
                module.log(call, context);
                context
                    .perform(&module)
                    .map(|report| report.in_order(M::RESULT_ORDER))
                    .map_err(|failure| failure.in_order(M::RESULT_ORDER))
            }),
        }
    }

    /// Stands in for a collection's module, where the installed collection has one of these
    /// versions.
    pub(crate) const fn between(self, first: &'static str, last: &'static str) -> Self {
        Self {
            versions: Some([first, last]),
            ..self
        }
    }

    /// A name, such as `package`, for whichever module suits the host. That module checks the
    /// arguments.
    pub(crate) const fn delegating(
        name: &'static str,
        choose: Chooser,
        hands_over: &'static str,
    ) -> Self {
        Self {
            name,
            hands_over,
            versions: None,
            options: Vec::new,
            rules: &[],
            supports_check_mode: true,
            work: Work::Delegated(choose),
        }
    }

    /// The native module among `known` that the option `use` names, or else `detect`. Ansible's
    /// action gathers a fact for that, by calling `setup` with `gathering`.
    pub(crate) fn backend(
        args: &mut Map<String, Value>,
        known: &[&str],
        detect: fn() -> String,
        gathering: Report,
        context: &Context,
    ) -> Result<&'static Self> {
        let asked = args
            .shift_remove("use")
            .map(|name| repr::str(&name).to_lowercase());
        let asked = asked.filter(|name| name != "auto");
        let name = asked.clone().unwrap_or_else(detect);
        let short = name
            .trim_start_matches("ansible.builtin.")
            .trim_start_matches("ansible.legacy.");
        let backend = crate::find(short).filter(|_| known.contains(&short));
        let backend = backend.ok_or_else(|| Failure::unsupported(format!("the manager {name}")))?;

        if asked.is_none() {
            context.log_step("setup", gathering);
        }
        Ok(backend)
    }

    pub fn arguments(&self) -> ArgumentSpec {
        ArgumentSpec {
            options: (self.options)(),
            constraints: self.rules.iter().map(Into::into).collect(),
        }
    }

    /// Its entry in the controller's table.
    pub fn describe(&self) -> NativeModule {
        NativeModule {
            name: self.name.into(),
            falls_back_for: self.hands_over.into(),
            versions: self.versions.map(|versions| versions.map(String::from)),
            arguments: self.arguments(),
        }
    }

    pub(crate) fn run(&self, task: &Task, link: &mut dyn Link, aim: Aim) -> Value {
        let context = Context {
            check_mode: task.check_mode,
            diff: task.diff,
            task,
            aim,
            log: task
                .log
                .as_ref()
                .filter(|_| matches!(aim, Aim::Perform))
                .map(Log::new),
            warnings: RefCell::default(),
            link: RefCell::new(link),
        };
        let (mut args, mut secrets) = (task.args.clone(), Vec::new());
        let mut report = self
            .call(task.name(), &mut args, &mut secrets, &context)
            .unwrap_or_else(Failure::into_report);
        // A delivery answers as Ansible's action does, which describes a path only where it has run
        // a module.
        if args
            .get(tine_utils::delivery::OPTION)
            .is_none_or(Value::is_null)
        {
            files::describe_path(&mut report);
        }

        if report.get(UNSUPPORTED_KEY).is_some()
            && context.log.as_ref().is_some_and(Log::has_written)
        {
            report.set(LOGGED_KEY, true);
        }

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

    fn call(
        &self,
        name: &str,
        args: &mut Map<String, Value>,
        secrets: &mut Vec<String>,
        context: &Context,
    ) -> Result<Report> {
        let execute = match self.work {
            Work::Own(execute) => execute,
            Work::Delegated(choose) => {
                let backend = choose(args, context)?;
                return backend.call(
                    &format!("ansible.legacy.{}", backend.name),
                    args,
                    secrets,
                    context,
                );
            }
        };
        let arguments = self.arguments();
        let findings = args::validate(&arguments, args);
        let options = arguments.options;
        *secrets = args::secrets(&options, args);
        context.judge(name, &findings)?;

        if args.values().any(has_surrogates) {
            return Err(Failure::unsupported(
                "an argument with bytes that are not UTF-8",
            ));
        }
        let paths = options
            .iter()
            .filter(|it| it.kind == Type::Path)
            .filter_map(|it| args.get(&it.name)?.as_str());
        if paths
            .map(paths::real)
            .any(|path| tine_utils::surrogates::are_in(&path))
        {
            return Err(Failure::unsupported("a link to a name that is not UTF-8"));
        }
        if context.check_mode && !self.supports_check_mode {
            let message = format!("remote module ({name}) does not support check mode");
            return Ok(report!("skipped": true, "msg": message));
        }
        execute(
            &Call {
                name,
                options: &options,
                args,
            },
            context,
        )
    }
}

fn has_surrogates(value: &Value) -> bool {
    match value {
        Value::String(text) => tine_utils::surrogates::are_in(text),
        Value::Array(items) => items.iter().any(has_surrogates),
        Value::Object(fields) => fields.values().any(has_surrogates),
        _ => false,
    }
}
