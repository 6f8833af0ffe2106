//! A module's entry in the table, and the way from a task to its result.

use serde_json::{Map, Value, json};
use tine_utils::args::{self, ArgumentSpec, Param, Rule, Type};
use tine_utils::call::{Link, ModuleNotes, NEW_SECRETS, Task};
use tine_utils::delivery::Delivery;
use tine_utils::native::NativeModule;
use tine_utils::release::Change;
use tine_utils::report::{Failure, Report, Result};
use tine_utils::{paths, repr, surrogates};

use super::plan::Driver;
use super::{Context, Module, WritableHost, by_release};
use crate::files;
use crate::log::{Call, Log};

/// What has come of a task.
#[derive(Debug)]
pub struct Completion {
    /// Ansible's result, whether the task has succeeded or failed.
    pub result: Value,
    pub notes: ModuleNotes,
    /// No step has been given the means to change the host.
    pub has_only_looked: bool,
    /// Nor has looking left a trace, so the host is as if the task had not run.
    pub has_only_compared: bool,
    /// Of an observation: what the host's log is to get if the task's turn comes.
    pub held_log: Vec<u8>,
    /// The process is not fit for another task.
    pub has_altered_process: bool,
}

/// Why a module is called.
#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    Perform,
    /// Ahead of the task's turn, to learn whether there is nothing to do.
    Observe,
    /// Only to learn whether it supports the task.
    Enquire,
}

/// A native module as the rest of tine sees it.
pub struct Spec {
    /// The short name of a built-in module, and the full name of a collection's.
    pub name: &'static str,
    pub falls_back_for: &'static str,
    options: fn() -> Vec<Param>,
    rules: &'static [Rule],
    supports_check_mode: bool,
    uses_python: bool,
    compares: bool,
    asks_rpm: bool,
    work: Work,
}

/// Picks the module that does the work on this host, and leaves in the arguments what that one
/// takes.
type Chooser = fn(&mut Map<String, Value>, &Context) -> Result<&'static Spec>;

enum Work {
    Own(fn(&Call, &Context, Option<&Driver>) -> Result<Report>),
    Delegated(Chooser),
}

impl Spec {
    pub(crate) const fn of<M: Module>(name: &'static str) -> Self {
        Self {
            name,
            falls_back_for: M::FALLS_BACK_FOR,

            options: || args::in_order(args::options::<M>(), M::OPTION_ORDER),
            rules: M::RULES,
            supports_check_mode: M::SUPPORTS_CHECK_MODE,
            uses_python: M::USES_PYTHON,
            compares: false,
            asks_rpm: false,
            work: Work::Own(perform::<M>),
        }
    }

    /// A name, such as `package`, for whichever module suits the host. That module checks the
    /// arguments.
    pub(crate) const fn delegating(
        name: &'static str,
        choose: Chooser,
        falls_back_for: &'static str,
    ) -> Self {
        Self {
            name,
            falls_back_for,

            options: Vec::new,
            rules: &[],
            supports_check_mode: true,
            uses_python: false,
            compares: false,
            asks_rpm: false,
            work: Work::Delegated(choose),
        }
    }

    /// Vouches that the module leaves no trace while it looks: it uses no network or temporary
    /// file, and runs no program of the user's. It may then be observed ahead of its turn.
    pub(crate) const fn comparing(self) -> Self {
        Self {
            compares: true,
            ..self
        }
    }

    /// The module may ask rpm about each `name`, so a loop's items can share one query.
    pub(crate) const fn asking_rpm(self) -> Self {
        Self {
            asks_rpm: true,
            ..self
        }
    }

    /// The native module among `known` that the option `use` names, or else `detect`. Ansible's
    /// action gathers a fact for that, by calling `setup` with `gathering`.
    pub(crate) fn backend(
        args: &mut Map<String, Value>,
        known: &[&str],
        detect: impl FnOnce() -> String,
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
            falls_back_for: self.falls_back_for.into(),

            uses_python: self.uses_python,
            compares: self.compares,
            asks_rpm: self.asks_rpm,
            arguments: self.arguments(),
        }
    }

    pub(crate) fn run(&self, task: &Task, link: &mut dyn Link, aim: Aim) -> Completion {
        let is_run = aim != Aim::Enquire;
        let is_early = aim == Aim::Observe;
        let log = task
            .log
            .as_ref()
            .filter(|_| is_run)
            .map(|settings| Log::new(settings, task, is_early));
        let context = Context::new(task, link, log);
        let host = WritableHost::new(task.release, is_early);
        let driver = is_run.then_some(Driver {
            host: &host,
            check_mode: task.check_mode,
        });

        let mut args = task.args.clone();
        let mut secrets = Vec::new();
        let outcome = self.call(
            task.name(),
            &mut args,
            &mut secrets,
            &context,
            driver.as_ref(),
        );

        let (mut report, mut notes) = match outcome {
            Ok(report) => (report, context.notes.take()),
            Err(failure) => failure.into_parts(),
        };

        // A delivery answers as Ansible's action does, which describes a path only where it has run
        // a module.
        if task.delivery().is_none() {
            files::describe_path(&mut report);
        }

        args.extend(context.filled_in.take());
        report.set("invocation", json!({"module_args": args}));
        let warnings = context.warnings.take();
        if !warnings.is_empty() {
            report.set("warnings", warnings);
        }
        let deprecations = context.deprecations.take();
        if !deprecations.is_empty() {
            report.set("deprecations", deprecations);
        }
        let has_logged = context.log.as_ref().is_some_and(Log::has_written);
        notes.is_logged = notes.unsupported.is_some() && has_logged;

        let mut result = report.into();
        if !context.has(Change::SecretsAreMasked) {
            args::mask(&mut result, &secrets);
            for text in [&mut notes.cause, &mut notes.unsupported] {
                *text = text.take().map(|text| args::mask_text(text, &secrets));
            }
        } else if !secrets.is_empty() {
            result[NEW_SECRETS] = secrets.into();
        }

        Completion {
            result,
            notes,
            has_only_looked: !host.was_lent(),
            has_only_compared: !host.was_lent() && context.only_compares.get(),
            held_log: context.log.as_ref().map(Log::held).unwrap_or_default(),
            has_altered_process: context.has_altered_process.get() || host.has_used_process_id(),
        }
    }

    fn call(
        &self,
        name: &str,
        args: &mut Map<String, Value>,
        secrets: &mut Vec<String>,
        context: &Context,
        driver: Option<&Driver>,
    ) -> Result<Report> {
        let perform = match self.work {
            Work::Own(perform) => perform,
            Work::Delegated(choose) => {
                let backend = choose(args, context)?;
                let name = format!("ansible.legacy.{}", backend.name);
                return backend.call(&name, args, secrets, context, driver);
            }
        };

        let arguments = self.arguments();
        let nulls = by_release::settle_nulls(&arguments, args, context);
        let findings = args::validate(&arguments, args);
        let options = &arguments.options;
        *secrets = args::secrets(options, args);
        nulls.and_then(|()| context.judge(name, &findings))?;
        require_utf8(options, args, context.delivery())?;

        if context.check_mode && !self.supports_check_mode {
            let message = format!("remote module ({name}) does not support check mode");
            return Ok(report!("skipped": true, "msg": message));
        }

        context.only_compares.set(self.compares);
        let outcome = perform(
            &Call {
                name,
                options,
                args,
            },
            context,
            driver,
        );
        for unused in by_release::unused_strangers(name, options, args, context) {
            args.shift_remove(unused);
        }
        outcome
    }
}

/// Without a driver, the module is only asked whether it supports the task.
fn perform<M: Module>(call: &Call, context: &Context, driver: Option<&Driver>) -> Result<Report> {
    let module = M::read("", call.args);
    // A task that falls back is logged by ansible-core's module.
    module.check_support()?;
    let Some(driver) = driver else {
        return module.check_job(context).map(|()| Report::default());
    };

    if module.looking_has_effects() {
        context.only_compares.set(false);
    }
    if !context.only_compares.get() {
        driver.host.require_turn()?;
    }

    module.log(call, context);
    let outcome = module.plan(context).and_then(|plan| driver.carry_out(plan));
    outcome
        .map(|report| report.in_order(M::RESULT_ORDER))
        .map_err(|failure| failure.as_of(context.release()).in_order(M::RESULT_ORDER))
}

fn require_utf8(
    options: &[Param],
    args: &Map<String, Value>,
    delivery: Option<&Delivery>,
) -> Result<()> {
    let mut delivered = delivery.into_iter().flat_map(Delivery::names);
    if args.values().any(has_surrogates) || delivered.any(|name| surrogates::are_in(name)) {
        return Err(Failure::unsupported(
            "an argument with bytes that are not UTF-8",
        ));
    }

    let mut real_paths = options
        .iter()
        .filter(|option| option.kind == Type::Path)
        .filter_map(|option| args.get(&option.name)?.as_str())
        .map(paths::real);
    if real_paths.any(|path| surrogates::are_in(&path)) {
        return Err(Failure::unsupported("a link to a name that is not UTF-8"));
    }
    Ok(())
}

fn has_surrogates(value: &Value) -> bool {
    match value {
        Value::String(text) => surrogates::are_in(text),
        Value::Array(items) => items.iter().any(has_surrogates),
        Value::Object(fields) => fields.values().any(has_surrogates),
        _ => false,
    }
}
