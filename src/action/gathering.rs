//! `setup` and `gather_facts`.

use std::time::Duration;

use super::table::run_in_python;
use super::{Context, Outcome};
use crate::config::Setting;
use crate::connection::AsyncJob;
use crate::error::Result;
use crate::event::Detail;
use crate::loader::short_name;
use crate::value::{Dict, Str, Value};
use crate::vars::Change;
use crate::{dict, event};

/// The options that only `setup` takes, and what a warning calls them.
const SETUP_OPTIONS: [(&str, &str); 3] =
    [("gather_subset", "subset"), ("gather_timeout", "timeout"), ("filter", "filter")];

pub fn setup(context: &Context) -> Result<Outcome> {
    Ok(with_python_fact(context, context.run_own_module()?)?.with_detail(Detail::Never))
}

/// In Ansible, gathering facts is what discovers the host's Python, and playbooks count on that.
fn with_python_fact(context: &Context, outcome: Outcome) -> Result<Outcome> {
    let python =
        outcome.data.get("ansible_facts").and_then(|facts| facts.get("ansible_python")?.get("executable").cloned());
    match python {
        Some(python) => context.note_discovery(outcome, &python),
        None => Ok(outcome),
    }
}

pub fn gather_facts(context: &Context) -> Result<Outcome> {
    // `gathering = smart` looks for this.
    let mark = Change::Facts(dict! { "_ansible_facts_gathered" => true });
    if let Some(system) = context.settings.variables.variable("ansible_network_os")? {
        return Ok(run_in_python(context, &format!("the facts of '{system}'"))?.with_change(mark));
    }
    let names = module_names(context)?;
    let is_parallel = context.is_set("parallel", names.len() > 1);
    let (mut all, mut failed, mut skipped) =
        (Outcome::from(dict! { "ansible_facts" => Dict::new() }), Dict::new(), Dict::new());
    let started = names.iter().map(|name| start(context, name, is_parallel)).collect::<Result<Vec<_>>>()?;
    for (name, outcome) in names.iter().zip(started) {
        let outcome = if is_parallel { await_job(context, outcome)? } else { outcome };
        let Outcome { mut data, effects, error, .. } = with_python_fact(context, outcome)?;
        if data.flag("failed") {
            all.error = all.error.or(error);
            failed.insert(name, data);
        } else if data.flag("skipped") {
            skipped.insert(name, data);
        } else {
            data.retain(|key, _| matches!(key.as_str(), Some("ansible_facts" | "warnings" | "deprecations")));
            merge(&mut all.data, &data);
            all.effects.extend(effects);
        }
    }
    if let Some(Value::Dict(merged)) = all.data.get("ansible_facts").filter(|_| names.len() > 1).cloned() {
        all = all.with_change(Change::Facts(merged));
    }
    let listed = |modules: &Dict| modules.keys().map(Value::to_string).collect::<Vec<_>>().join(", ");
    if !skipped.is_empty() {
        all.data.update(&(skipped.len() == names.len()).then_some(("skipped", true)).into_iter().collect());
        let message = format!("The following modules were skipped: {}.", listed(&skipped));
        all = all.with("msg", message).with("skipped_modules", skipped);
    }
    if !failed.is_empty() {
        let message = format!("The following modules failed to execute: {}.", listed(&failed));
        return Ok(all.with("failed", true).with("msg", message).with("failed_modules", failed));
    }
    Ok(all.with_change(mark).with_detail(Detail::Never))
}

fn module_names(context: &Context) -> Result<Vec<Str>> {
    let configured = context.setting(Setting::FactsModules)?;
    let (smart, mut names): (Vec<Str>, Vec<Str>) =
        configured.as_items().iter().map(Value::to_text).partition(|name| name.as_str() == "smart");
    if !smart.is_empty() && !names.iter().any(|name| short_name(name) == "setup") {
        names.push("ansible.legacy.setup".into());
    }
    Ok(names)
}

/// Runs a module, or with `is_parallel` starts it as a job.
fn start(context: &Context, name: &Str, is_parallel: bool) -> Result<Outcome> {
    let module = context.loader().resolve_module(name, &context.task.keywords.collections)?;
    let (mut args, mut given) = (context.defaults_of(&module.name)?, context.args.clone());
    given.retain(|name, value| !value.is_none() && name.as_str() != Some("parallel"));
    let mut limit = None;
    if short_name(name) != "setup" {
        limit = context.int_arg("gather_timeout")?.filter(|seconds| *seconds > 0).map(i64::unsigned_abs);
        for (option, word) in SETUP_OPTIONS {
            if let Some(value) = given.remove(option).filter(|it| it.as_items() != [Value::from("all")]) {
                event::warn(format!("Not passing {word}({value}) to {name}"));
            }
        }
    }
    args.update(&given);
    let folder = context.setting(Setting::AsyncDir)?.to_string();
    let seconds = limit.or(context.timeout.map(|timeout| timeout.as_secs())).unwrap_or(u64::MAX);
    context.run_resolved(name, &module, &args, &|call| {
        call.background = is_parallel.then(|| AsyncJob { seconds, folder: folder.clone() });
    })
}

fn await_job(context: &Context, started: Outcome) -> Result<Outcome> {
    let Some(job) = started.data.get("ansible_job_id") else { return Ok(started) };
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
                *old = old.as_items().iter().filter(|item| !new.contains(item)).chain(new.iter()).cloned().collect();
            }
            _ => drop(into.insert(key, new)),
        }
    }
}
