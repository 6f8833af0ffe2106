//! `set_fact` and `set_stats`.

use super::{Context, Effect, Outcome};
use crate::dict;
use crate::error::Result;
use crate::value::{Dict, Value};
use crate::vars::{Change, check_name};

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
