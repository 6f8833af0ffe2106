//! Renders a task's arguments and its environment.

use std::collections::BTreeMap;

use super::TaskExecutor;
use crate::action::Properties;
use crate::config::{Change, Setting};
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
        let sources = self.argument_sources(action)?;

        let templar = &templar.for_action(&self.task.action.written);
        let verbatim = match self.task.is_include() && !self.has(Change::IncludesRenderKeywords) {
            true => &["apply"],
            false => Properties::of(action).expressions,
        };
        render_arguments(&sources, action, verbatim, templar).map_err(|error| {
            let name = &action.name;
            error.context(format_args!(
                "Finalization of task args for '{name}' failed"
            ))
        })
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

        // Text without `name=` is an argument of its own to some actions. To the others it can only
        // be a template that yields all arguments.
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
        if loader.config().flag(Setting::InjectFactsAsVars) {
            for template in &sources[defaults..] {
                event::warn_at(UNSAFE_TEMPLATE, template.origin());
            }
        }

        sources.push(named.into());
        Ok(sources)
    }

    pub(super) fn environment(
        &self,
        templar: &Templar,
        action: &Resolved,
    ) -> Result<Vec<(String, String)>> {
        let gathers_facts = Properties::of(action).gathers_facts;

        let mut environment = Dict::new();
        for source in &self.task.keywords.environment {
            add_to_environment(&mut environment, source, templar, gathers_facts).map_err(
                |error| {
                    error
                        .context("Error processing keyword 'environment'")
                        .at(source.origin())
                },
            )?;
        }

        let as_text = |(name, value): (&Value, &Value)| (name.to_string(), value.to_string());
        Ok(environment.iter().map(as_text).collect())
    }
}

/// `source` is one value of the keyword `environment`: a dict, or a template that yields one.
fn add_to_environment(
    environment: &mut Dict,
    source: &Value,
    templar: &Templar,
    gathers_facts: bool,
) -> Result<()> {
    let Value::Dict(entries) = source else {
        match templar.render_setting(source)? {
            Value::Dict(entries) => environment.update(&entries),
            Value::Omit => {}
            _ => {
                let warning = format!("could not parse environment value, skipping: {source}");
                event::warn_at(warning, source.origin());
            }
        }
        return Ok(());
    };

    for (name, written) in entries {
        match templar.render_setting(written) {
            Ok(Value::Omit) => {}
            Ok(value) => {
                environment.insert(name, value);
            }
            Err(error) if awaits_facts(&error, written, gathers_facts) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// A play's environment often builds on facts that are yet to be gathered, and such an entry is
/// left out.
///
/// Ansible's rule is that `ansible_env` stands anywhere in the error's text, which may come from a
/// plugin or from the hint of `undef`. So the text itself is the only exact test.
fn awaits_facts(error: &Error, written: &Value, gathers_facts: bool) -> bool {
    error.kind() == ErrorKind::Undefined
        && (error.message().contains("ansible_env")
            || (gathers_facts && written.to_string().contains("ansible_facts")))
}

/// The arguments that a source holds, not yet rendered.
fn open_source(source: &Value, templar: &Templar) -> Result<Dict> {
    if let Value::Dict(args) = source {
        return Ok(args.clone());
    }

    match templar.render_outermost(source)? {
        Value::Dict(args) => Ok(args),
        Value::Omit => Ok(Dict::new()),
        other => {
            let message = format!(
                "Task args must resolve to a 'dict' not '{}'.",
                other.type_name()
            );
            Err(Error::general(message).at(source.origin()))
        }
    }
}

/// Only the argument that wins is rendered, even if it is `omit`. They come out sorted, as in
/// Ansible. Those that are `verbatim` stay as they are written.
fn render_arguments(
    sources: &[Value],
    action: &Resolved,
    verbatim: &[&str],
    templar: &Templar,
) -> Result<Dict> {
    let sources: Vec<_> = sources
        .iter()
        .map(|source| open_source(source, templar))
        .collect::<Result<_>>()?;
    let winners: BTreeMap<_, _> = sources
        .iter()
        .flatten()
        .map(|(name, written)| (name.to_text(), (name, written)))
        .collect();

    let mut winners = Vec::from_iter(winners.into_values());
    if !templar.engine().config().has(Change::ArgumentsAreSorted) {
        winners.sort_by_cached_key(|(name, _)| {
            sources
                .iter()
                .flatten()
                .position(|(other, _)| other == *name)
        });
    }

    let traits = python::action_traits(action, templar.engine().loader());
    if templar.engine().config().has(Change::TaggedData)
        && traits.is_ok_and(|it| it.renders_arguments)
    {
        return Ok(winners.into_iter().collect());
    }

    let render = match Properties::of(action).sets_variables {
        true => Templar::render_to_keep,
        false => Templar::render,
    };

    let mut args = Dict::new();
    for (name, written) in winners {
        let value = if name.as_str().is_some_and(|name| verbatim.contains(&name)) {
            written.clone()
        } else {
            render(templar, written).map_err(|error| {
                error.context(format_args!("Error while resolving value for '{name}'"))
            })?
        };

        if !matches!(value, Value::Omit) {
            args.insert(name, value);
        }
    }
    Ok(templar.without_omitted(args))
}
