//! `gather_facts`, `setup`, `set_fact` and `set_stats`.

use super::{Context, Effect, Outcome};
use crate::config::Setting;
use crate::dict;
use crate::error::Result;
use crate::event::Detail;
use crate::loader::short_name;
use crate::value::{Dict, Value};
use crate::vars::{Change, check_name};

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
    let modules = context.setting(Setting::FactsModules)?;
    let other = modules.as_items().iter().find(|name| !matches!(short_name(&name.to_text()), "smart" | "setup"));
    if let Some(other) = other.cloned().or(context.settings.variables.variable("ansible_network_os")?) {
        let outcome = super::table::run_in_python(context, &format!("the facts of '{other}'"))?;
        return Ok(outcome.with_change(Change::Facts(dict! { "_ansible_facts_gathered" => true })));
    }
    let mut args = context.module_defaults("setup")?;
    args.update(&context.args);
    args.retain(|name, value| !value.is_none() && name.as_str() != Some("parallel"));
    let mut setup = with_python_fact(context, context.run_module("setup", &args)?)?;
    if setup.has_failed() {
        let failed = Outcome::failed("The following modules failed to execute: ansible.legacy.setup.");
        let failed = failed
            .with("ansible_facts", Dict::new())
            .with("failed_modules", dict! { "ansible.legacy.setup" => setup.data });
        return Ok(Outcome { error: setup.error, ..failed });
    }
    setup.data.retain(|key, _| matches!(key.as_str(), Some("ansible_facts" | "warnings" | "deprecations")));
    // `gathering = smart` looks for this.
    Ok(setup.with_change(Change::Facts(dict! { "_ansible_facts_gathered" => true })).with_detail(Detail::Never))
}

/// Only for these two actions may the name of an argument be a template.
fn with_rendered_names(context: &Context, variables: &Dict) -> Result<Dict> {
    let entry = |(name, value)| {
        let name = context.templar.render(name)?;
        check_name(&name).map(|()| (name, value))
    };
    variables.iter().map(entry).collect()
}

pub fn set_fact(context: &Context) -> Result<Outcome> {
    let cacheable = context.bool_arg("cacheable")? == Some(true);
    let mut facts = context.args.clone();
    facts.remove("cacheable");
    if facts.is_empty() {
        return Ok(Outcome::refused(
            "No key/value pairs provided, at least one is required for this action to succeed",
        ));
    }
    let facts = with_rendered_names(context, &facts)?;
    let outcome = Outcome::from(dict! { "ansible_facts" => facts.clone() });
    let outcome = if cacheable { outcome.with_change(Change::Facts(facts.clone())) } else { outcome };
    Ok(outcome.with_change(Change::SetFacts(facts)))
}

pub fn set_stats(context: &Context) -> Result<Outcome> {
    context.allow_options_of("set_stats")?;
    let Value::Dict(data) = context.args.get("data").cloned().unwrap_or_else(|| Dict::new().into()) else {
        return Ok(Outcome::failed("The 'data' option needs to be a dictionary/hash"));
    };
    let data = with_rendered_names(context, &data)?;
    let flag = |name, default| context.arg(name).map_or(default, |value| value.to_bool() == Some(true));
    let (per_host, aggregate) = (flag("per_host", false), flag("aggregate", true));
    let stats = dict! { "data" => data.clone(), "per_host" => per_host, "aggregate" => aggregate };
    let effects = vec![Effect::Stats { data, per_host, aggregate }];
    Ok(Outcome { effects, ..dict! { "changed" => false, "ansible_stats" => stats }.into() })
}
