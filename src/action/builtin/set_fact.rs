//! `set_fact` and `set_stats`.

use crate::action::declaration::{Builtin, OtherArguments, Properties};
use crate::action::{Context, Effect, Outcome};
use crate::config::{self, Setting};
use crate::dict;
use crate::error::Result;
use crate::value::{Dict, Value};
use crate::vars::{Change, check_name};

arguments! {
    pub struct SetFact {
        cacheable: Option<bool>,
    }
}

impl Builtin for SetFact {
    const NAME: &str = "set_fact";
    const PROPERTIES: Properties = Properties {
        sets_variables: true,
        ..Properties::ON_CONTROLLER
    };
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Accepted;

    fn run(self, context: &Context) -> Result<Outcome> {
        let mut facts = context.args.clone();
        facts.remove("cacheable");
        if facts.is_empty() {
            return Ok(Outcome::refused(
                "No key/value pairs provided, at least one is required for this action to succeed",
            ));
        }
        let mut facts = with_rendered_names(context, &facts)?;

        let config = context.config();
        if !config.has(config::Change::SetFactKeepsText) && !config.flag(Setting::Jinja2Native) {
            facts = facts.iter().map(with_boolean).collect();
        }

        let mut outcome = Outcome::from(dict! { "ansible_facts" => facts.clone() });
        if self.cacheable == Some(true) {
            outcome = outcome.with_change(Change::Facts(facts.clone()));
        }
        Ok(outcome.with_change(Change::SetFacts(facts)))
    }
}

fn with_boolean<'a>((name, value): (&'a Value, &Value)) -> (&'a Value, Value) {
    let is_any = |words: [&str; 2]| {
        let text = value.as_str().unwrap_or_default();
        words.iter().any(|word| text.eq_ignore_ascii_case(word))
    };

    match () {
        () if is_any(["true", "yes"]) => (name, true.into()),
        () if is_any(["false", "no"]) => (name, false.into()),
        () => (name, value.clone()),
    }
}

arguments! {
    pub struct SetStats {
        data: Value = Dict::new(),
        per_host: bool,
        aggregate: Option<Value>,
    }
}

impl Builtin for SetStats {
    const NAME: &str = "set_stats";
    const PROPERTIES: Properties = Properties::ON_CONTROLLER;
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Unsupported;

    fn run(self, context: &Context) -> Result<Outcome> {
        let Value::Dict(data) = self.data else {
            return Ok(Outcome::failed(
                "The 'data' option needs to be a dictionary/hash",
            ));
        };
        let data = with_rendered_names(context, &data)?;
        let per_host = self.per_host;
        let aggregate = self
            .aggregate
            .is_none_or(|value| value.to_bool() == Some(true));

        let stats =
            dict! { "data" => data.clone(), "per_host" => per_host, "aggregate" => aggregate };
        let effects = vec![Effect::Stats {
            data,
            per_host,
            aggregate,
        }];
        Ok(Outcome {
            effects,
            ..dict! { "changed" => false, "ansible_stats" => stats }.into()
        })
    }
}

/// Only for these two actions may the name of an argument be a template.
fn with_rendered_names(context: &Context, variables: &Dict) -> Result<Dict> {
    let entry = |(name, value)| {
        let name = context.templar.render(name)?;
        check_name(&name).map(|()| (name, value))
    };
    variables.iter().map(entry).collect()
}
