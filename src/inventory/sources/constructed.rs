//! The `constructed` plugin: variables and groups that are worked out from the hosts of earlier
//! sources.

use std::path::Path;
use std::sync::Arc;

use super::{mapping, plugin_options};
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::inventory::graph::{ALL, Graph, safe_group_name};
use crate::inventory::variables::Owner;
use crate::inventory::{HostId, Inventory};
use crate::template::Templar;
use crate::value::{Dict, Value};

struct Rules {
    compose: Dict,
    groups: Dict,
    keyed_groups: Vec<Dict>,
    is_strict: bool,
    has_leading_separator: bool,
    uses_vars_files: bool,
    uses_extra_vars: bool,
}

pub fn read(inventory: &mut Inventory, path: &Path) -> Result<()> {
    let options = plugin_options(inventory, path, "constructed")?;
    let part = |name| options.get(name).unwrap_or(&Value::None);
    let flag = |name, default| part(name).to_bool().unwrap_or(default);
    let keyed_groups = part("keyed_groups")
        .as_items()
        .iter()
        .map(|entry| mapping(entry, "A keyed group"));
    let rules = Rules {
        compose: mapping(part("compose"), "compose")?,
        groups: mapping(part("groups"), "groups")?,
        keyed_groups: keyed_groups.collect::<Result<_>>()?,
        is_strict: flag("strict", false),
        has_leading_separator: flag("leading_separator", true),
        uses_vars_files: flag("use_vars_plugins", false),
        uses_extra_vars: flag(
            "use_extra_vars",
            inventory
                .loader
                .config()
                .flag(Setting::InventoryUseExtraVars),
        ),
    };
    for host in inventory.hosts() {
        let name = inventory.host_name(host).clone();
        rules
            .apply(inventory, host)
            .map_err(|error| error.context(format_args!("For the host {name}")))?;
    }
    Ok(())
}

impl Rules {
    fn apply(&self, inventory: &mut Inventory, host: HostId) -> Result<()> {
        let templar = self.templar(inventory, host, self.uses_extra_vars)?;
        for (name, expression) in &self.compose {
            if let Some(value) = self.tolerate(templar.evaluate(&expression.to_text()))? {
                inventory.graph.set_host_variable(host, name, &value)?;
            }
        }
        let for_conditions = self.templar(inventory, host, false)?;
        let for_keys = self.templar(inventory, host, self.uses_extra_vars)?;
        for (name, condition) in &self.groups {
            if self.tolerate(for_conditions.condition(condition))? == Some(true) {
                let group = inventory
                    .graph
                    .add_group(&safe_group_name(&name.to_text()))?;
                inventory.graph.join(host, group);
            }
        }
        self.keyed_groups
            .iter()
            .try_for_each(|entry| self.add_keyed(&mut inventory.graph, host, entry, &for_keys))
    }

    /// Unless the source is strict, what cannot be evaluated for a host is left out for it.
    fn tolerate<T>(&self, outcome: Result<T>) -> Result<Option<T>> {
        if self.is_strict {
            outcome.map(Some)
        } else {
            Ok(outcome.ok())
        }
    }

    /// Sees what is known of the host so far.
    fn templar(
        &self,
        inventory: &mut Inventory,
        host: HostId,
        with_extra_vars: bool,
    ) -> Result<Templar> {
        let groups = inventory.graph.sorted_groups(host);
        let with_all = [&[ALL], &groups[..]].concat();
        let folders = if self.uses_vars_files {
            inventory.vars_files.folders.clone()
        } else {
            Vec::new()
        };
        let layers = [
            inventory.inline_variables(&with_all),
            inventory.file_variables(
                &folders,
                &with_all.into_iter().map(Owner::Group).collect::<Vec<_>>(),
            )?,
            inventory.graph.host(host).variables.clone(),
            inventory.identity(host, &groups),
            inventory.file_variables(&folders, &[Owner::Host(host)])?,
            inventory.cached_facts(host)?,
            if with_extra_vars {
                inventory.context.extra_vars.clone()
            } else {
                Dict::new()
            },
        ];
        let mut variables = Dict::new();
        layers
            .iter()
            .for_each(|layer| inventory.graph.combine(&mut variables, layer));
        Ok(Templar::new(&inventory.context.engine, Arc::new(variables)))
    }

    fn add_keyed(
        &self,
        graph: &mut Graph,
        host: HostId,
        entry: &Dict,
        templar: &Templar,
    ) -> Result<()> {
        let option = |name| entry.get(name).filter(|value| !value.is_none());
        let expression = option("key")
            .map(Value::to_text)
            .unwrap_or_else(|| "".into());
        let Some(key) = self.tolerate(templar.evaluate(&expression))? else {
            return Ok(());
        };
        let prefix = option("prefix").map(Value::to_string).unwrap_or_default();
        let separator = option("separator").map_or_else(|| "_".to_owned(), Value::to_string);
        let names = bare_names(
            &key,
            &separator,
            option("default_value"),
            option("trailing_separator"),
        );
        let names = names.map_err(|error| error.at(expression.origin()))?;
        if names.is_empty() && self.is_strict && !matches!(key, Value::List(_) | Value::Dict(_)) {
            return Err(
                Error::parser(format!("No key or key resulted empty for {expression}"))
                    .at(expression.origin()),
            );
        }
        let parent = option("parent_group")
            .filter(|_| !names.is_empty())
            .unwrap_or(&Value::None);
        let Some(parent) = self.tolerate(templar.render(parent))? else {
            return Ok(());
        };
        let lead = if prefix.is_empty() && !self.has_leading_separator {
            prefix
        } else {
            prefix + &separator
        };
        for name in names {
            let group = graph.add_group(&safe_group_name(&format!("{lead}{name}")))?;
            graph.join(host, group);
            if let Some(parent) = parent.as_str().filter(|parent| !parent.is_empty()) {
                let parent = graph.add_group(&safe_group_name(parent))?;
                graph.add_child(parent, group)?;
            }
        }
        Ok(())
    }
}

/// The names that a key stands for, before their prefix.
fn bare_names(
    key: &Value,
    separator: &str,
    default: Option<&Value>,
    trailing: Option<&Value>,
) -> Result<Vec<String>> {
    if default.is_some() && trailing.is_some() {
        return Err(Error::parser(
            "parameters are mutually exclusive for keyed groups: default_value|trailing_separator",
        ));
    }
    let is_empty = |value: &Value| value.is_none() || value.as_str() == Some("");
    let or_default = |value: &Value| {
        default
            .filter(|_| is_empty(value))
            .unwrap_or(value)
            .to_string()
    };
    let pair = |(name, value): (&Value, &Value)| match trailing {
        Some(Value::Bool(false)) if is_empty(value) => name.to_string(),
        _ => format!("{name}{separator}{}", or_default(value)),
    };
    match key {
        _ if is_empty(key) => Ok(default.iter().map(|name| name.to_string()).collect()),
        _ if !key.is_truthy() => Ok(Vec::new()),
        Value::Str(name) => Ok(vec![name.to_string()]),
        Value::List(names) => Ok(names.iter().map(or_default).collect()),
        Value::Dict(pairs) => Ok(pairs.iter().map(pair).collect()),
        other => Err(Error::parser(format!(
            "Invalid group name format, expected a string or a list of them or dictionary, got: {}",
            other.type_name()
        ))),
    }
}
