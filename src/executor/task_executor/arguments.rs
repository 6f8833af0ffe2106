//! Renders a task's arguments and its environment.

use std::collections::BTreeMap;

use super::TaskExecutor;
use crate::action::Properties;
use crate::config::Setting;
use crate::error::{Error, ErrorKind, Result};
use crate::loader::Resolved;
use crate::playbook::key_value::RAW_PARAMS;
use crate::playbook::{is_all_template, takes_raw_params};
use crate::template::Templar;
use crate::value::{Dict, Value};
use crate::{event, python};

const UNSAFE_TEMPLATE: &str = "Using a template for task args is unsafe in some situations \
    (see https://docs.ansible.com/ansible/devel/reference_appendices/faq.html#argsplat-unsafe).";

impl TaskExecutor<'_> {
    pub(super) fn arguments(&self, templar: &Templar, action: &Resolved) -> Result<Dict> {
        let finalizing = |error: Error| {
            error.context(format_args!(
                "Finalization of task args for '{}' failed",
                action.name
            ))
        };
        let sources = self.argument_sources(action)?;
        render_arguments(&sources, action, templar).map_err(finalizing)
    }

    /// Dicts, and templates that yield one. Each beats those before it.
    fn argument_sources(&self, action: &Resolved) -> Result<Vec<Value>> {
        let mut sources: Vec<_> = self
            .task
            .keywords
            .defaults_for(&action.name)
            .cloned()
            .collect();
        let defaults = sources.len();
        sources.extend(self.task.action.templated_args.as_ref().map(Value::from));
        let mut named = self.task.action.args.clone();
        let loader = self.services.engine.loader();
        if named.contains(RAW_PARAMS)
            && !takes_raw_params(action.builtin.as_ref().unwrap_or(&action.name))
            && !python::action_traits(action, loader)?.supports_raw_params
            && let Some(raw) = named.remove(RAW_PARAMS).filter(Value::is_truthy)
        {
            if !raw.as_str().is_some_and(is_all_template) {
                let message = format!("Action '{}' does not support raw params.", action.name);
                return Err(Error::general(message).at(raw.origin()));
            }
            sources.push(raw);
        }
        // A host could then set any argument, by giving a fact the name of the variable.
        for template in sources[defaults..]
            .iter()
            .filter(|_| loader.config().flag(Setting::InjectFactsAsVars))
        {
            event::warn_at(UNSAFE_TEMPLATE, template.origin());
        }
        sources.push(named.into());
        Ok(sources)
    }

    pub(super) fn environment(
        &self,
        templar: &Templar,
        action: &Resolved,
    ) -> Result<Vec<(String, String)>> {
        // A play's environment often builds on the facts that are about to be gathered.
        let gathers_facts = Properties::of(action).gathers_facts;
        let can_wait = |error: &Error, written: &Value| {
            let text = written.to_string();
            error.kind() == ErrorKind::Undefined
                && (error.message().contains("ansible_env")
                    || (gathers_facts && text.contains("ansible_facts")))
        };
        let mut environment = Dict::new();
        for source in &self.task.keywords.environment {
            let in_keyword = |error: Error| {
                error
                    .context("Error processing keyword 'environment'")
                    .at(source.origin())
            };
            let Value::Dict(entries) = source else {
                match templar.render(source).map_err(in_keyword)? {
                    Value::Dict(entries) => environment.update(&entries),
                    Value::Omit => {}
                    _ => event::warn_at(
                        format!("could not parse environment value, skipping: {source}"),
                        source.origin(),
                    ),
                }
                continue;
            };
            for (name, written) in entries {
                match templar.render(written) {
                    Ok(Value::Omit) => {}
                    Ok(value) => {
                        drop(environment.insert(templar.render(name).map_err(in_keyword)?, value))
                    }
                    Err(error) if can_wait(&error, written) => {}
                    Err(error) => return Err(in_keyword(error)),
                }
            }
        }
        Ok(environment
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect())
    }
}

fn open_source(source: &Value, templar: &Templar) -> Result<Dict> {
    match if source.as_dict().is_some() {
        source.clone()
    } else {
        templar.render_outermost(source)?
    } {
        Value::Dict(args) => Ok(args),
        Value::Omit => Ok(Dict::new()),
        other => Err(Error::general(format!(
            "Task args must resolve to a 'dict' not '{}'.",
            other.type_name()
        ))
        .at(source.origin())),
    }
}

/// Only the argument that wins is rendered, even if it is `omit`. They come out sorted, as in
/// Ansible.
fn render_arguments(sources: &[Value], action: &Resolved, templar: &Templar) -> Result<Dict> {
    let sources: Vec<_> = sources
        .iter()
        .map(|source| open_source(source, templar))
        .collect::<Result<_>>()?;
    let winners: BTreeMap<_, _> = sources
        .iter()
        .flatten()
        .map(|(name, written)| (name.to_text(), (name, written)))
        .collect();
    let expressions = Properties::of(action).expressions;
    let mut args = Dict::new();
    for (name, written) in winners.into_values() {
        let holds_expressions = name
            .as_str()
            .is_some_and(|name| expressions.contains(&name));
        let value = if holds_expressions {
            Ok(written.clone())
        } else {
            templar.render(written)
        };
        match value.map_err(|error| {
            error.context(format_args!("Error while resolving value for '{name}'"))
        })? {
            Value::Omit => {}
            value => drop(args.insert(name, value)),
        }
    }
    Ok(args)
}
