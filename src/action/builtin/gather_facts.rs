//! `setup` and `gather_facts`.

use std::time::Duration;

use crate::action::declaration::{Builtin, OtherArguments, Properties};
use crate::action::dispatch::run_in_python;
use crate::action::python::action_plugin;
use crate::action::{Context, Outcome, Step};
use crate::config::Setting;
use crate::connection::AsyncJob;
use crate::dict;
use crate::error::Result;
use crate::event::{self, Detail};
use crate::loader::short_name;
use crate::value::{Dict, Str, Value};
use crate::vars::Change;

/// The options that only `setup` takes, and what a warning calls them.
const SETUP_OPTIONS: [(&str, &str); 3] = [
    ("gather_subset", "subset"),
    ("gather_timeout", "timeout"),
    ("filter", "filter"),
];

arguments! {
    pub struct Setup {}
}

impl Builtin for Setup {
    const NAME: &str = "setup";
    const PROPERTIES: Properties = Properties {
        gathers_facts: true,
        ..Properties::ONE_CALL
    };
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::ForModule("setup");

    fn run(self, context: &Context) -> Result<Step> {
        context
            .begin_own_module()?
            .then(context, |_, outcome| Ok(outcome.with_detail(Detail::Never)))
    }
}

arguments! {
    pub struct GatherFacts {
        parallel: Option<Value>,
        gather_timeout: Value,
    }
}

impl Builtin for GatherFacts {
    const NAME: &str = "gather_facts";
    const PROPERTIES: Properties = Properties {
        gathers_facts: true,
        ..Properties::DEFAULT
    };
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Accepted;

    fn run(self, context: &Context) -> Result<Outcome> {
        // `gathering = smart` looks for this.
        let mark = Change::Facts(dict! { "_ansible_facts_gathered" => true });
        if let Some(system) = context.settings.variables.variable("ansible_network_os")? {
            return Ok(
                run_in_python(context, &format!("the facts of '{system}'"))?.with_change(mark)
            );
        }

        let names = module_names(context)?;
        // Only ansible-core's own action can join the tracebacks of several modules.
        if names.len() > 1 && context.config().shows_tracebacks() {
            let outcome = action_plugin::run(context, "the tracebacks of gathering facts", false)?;
            return Ok(outcome.with_change(mark));
        }
        let is_parallel = self
            .parallel
            .as_ref()
            .map_or(names.len() > 1, |value| value.to_bool() == Some(true));
        let started = names
            .iter()
            .map(|name| self.start(context, name, is_parallel))
            .collect::<Result<Vec<_>>>()?;

        let mut gathered = Gathered::default();
        for (name, outcome) in names.iter().zip(started) {
            let outcome = if is_parallel {
                await_job(context, outcome)?
            } else {
                outcome
            };
            gathered.add(name, outcome);
        }

        let outcome = gathered.into_outcome(names.len());
        Ok(if outcome.has_failed() {
            outcome
        } else {
            outcome.with_change(mark).with_detail(Detail::Never)
        })
    }
}

/// The results of the modules, by how each has gone.
#[derive(Default)]
struct Gathered {
    succeeded: Outcome,
    failed: Dict,
    skipped: Dict,
}

impl Gathered {
    fn add(
        &mut self,
        module: &Str,
        Outcome {
            mut data,
            effects,
            error,
            ..
        }: Outcome,
    ) {
        if data.flag("failed") {
            self.succeeded.error = self.succeeded.error.take().or(error);
            self.failed.insert(module, data);
        } else if data.flag("skipped") {
            self.skipped.insert(module, data);
        } else {
            data.retain(|key, _| {
                matches!(
                    key.as_str(),
                    Some("ansible_facts" | "warnings" | "deprecations")
                )
            });
            merge(&mut self.succeeded.data, &data);
            self.succeeded.effects.extend(effects);
        }
    }

    fn into_outcome(self, module_count: usize) -> Outcome {
        let Gathered {
            succeeded,
            failed,
            skipped,
        } = self;
        let mut data = dict! { "ansible_facts" => Dict::new() };
        data.update(&succeeded.data);
        let mut all = Outcome { data, ..succeeded };
        if module_count > 1
            && let Some(Value::Dict(merged)) = all.data.get("ansible_facts").cloned()
        {
            all = all.with_change(Change::Facts(merged));
        }

        let listed = |modules: &Dict| {
            modules
                .keys()
                .map(Value::to_string)
                .collect::<Vec<_>>()
                .join(", ")
        };
        if !skipped.is_empty() {
            if skipped.len() == module_count {
                all.data.insert("skipped", true);
            }
            let message = format!("The following modules were skipped: {}.", listed(&skipped));
            all = all.with("msg", message).with("skipped_modules", skipped);
        }
        if !failed.is_empty() {
            let message = format!(
                "The following modules failed to execute: {}.",
                listed(&failed)
            );
            all = all
                .with("failed", true)
                .with("msg", message)
                .with("failed_modules", failed);
        }
        all
    }
}

fn module_names(context: &Context) -> Result<Vec<Str>> {
    let configured = context.setting(Setting::FactsModules)?;
    let (smart, mut names): (Vec<Str>, Vec<Str>) = configured
        .as_items()
        .iter()
        .map(Value::to_text)
        .partition(|name| name.as_str() == "smart");
    if !smart.is_empty() && !names.iter().any(|name| short_name(name) == "setup") {
        names.push("ansible.legacy.setup".into());
    }
    Ok(names)
}

impl GatherFacts {
    /// Runs a module, or with `is_parallel` starts it as a job.
    fn start(&self, context: &Context, name: &Str, is_parallel: bool) -> Result<Outcome> {
        let module = context
            .loader()
            .resolve_module(name, &context.task.keywords.collections)?;
        let mut args = context.defaults_of(&module.name)?;
        let mut given = context.args.clone();
        given.retain(|name, value| !value.is_none() && name.as_str() != Some("parallel"));

        let mut limit = None;
        if short_name(name) != "setup" {
            limit = self
                .gather_timeout
                .to_int()
                .filter(|seconds| *seconds > 0)
                .map(i64::unsigned_abs);
            for (option, word) in SETUP_OPTIONS {
                if let Some(value) = given
                    .remove(option)
                    .filter(|it| it.as_items() != [Value::from("all")])
                {
                    event::warn(format!("Not passing {word}({value}) to {name}"));
                }
            }
        }
        args.update(&given);

        let folder = context.setting(Setting::AsyncDir)?.to_string();
        let seconds = limit
            .or(context.timeout.map(|timeout| timeout.as_secs()))
            .unwrap_or(u64::MAX);
        context.run_resolved(name, &module, &args, &|call| {
            call.background = is_parallel.then(|| AsyncJob {
                seconds,
                folder: folder.clone(),
            });
        })
    }
}

fn await_job(context: &Context, started: Outcome) -> Result<Outcome> {
    let Some(job) = started.data.get("ansible_job_id") else {
        return Ok(started);
    };
    loop {
        let status = context.ask_about_job(job, "status")?;
        if status.data.flag("finished") || status.has_failed() {
            return context.ask_about_job(job, "cleanup").and(Ok(status));
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// Dicts are merged, and a list gets the new items at its end, even those that it had.
fn merge(into: &mut Dict, new: &Dict) {
    for (key, new) in new.iter() {
        match (into.get_mut(&key.to_text()), new) {
            (Some(Value::Dict(old)), Value::Dict(new)) => merge(old, new),
            (Some(old @ Value::List(_)), Value::List(new)) => {
                *old = old
                    .as_items()
                    .iter()
                    .filter(|item| !new.contains(item))
                    .chain(new.iter())
                    .cloned()
                    .collect();
            }
            _ => {
                into.insert(key, new);
            }
        }
    }
}
