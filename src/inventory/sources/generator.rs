//! The `generator` plugin: a host, with its groups, for each combination of the values of some
//! layers.

use std::path::Path;
use std::sync::Arc;

use super::{mapping, name_of, plugin_options};
use crate::config::{Change, Setting};
use crate::error::{Error, Result};
use crate::inventory::Inventory;
use crate::inventory::address::MAX_EXPANSION;
use crate::inventory::graph::{Graph, GroupId};
use crate::template::Templar;
use crate::value::{Dict, Value};

pub fn read(inventory: &mut Inventory, path: &Path) -> Result<()> {
    let options = plugin_options(inventory, path, "generator")?;
    let required = |name| {
        options
            .get(name)
            .ok_or_else(|| Error::parser(format!("The option '{name}' is missing.")))
    };
    let pattern = required("hosts")?;
    let layers = mapping(required("layers")?, "layers")?;
    let count = layers.values().fold(1, |count: usize, values| {
        count.saturating_mul(values.as_items().len())
    });
    if count > MAX_EXPANSION {
        return Err(Error::parser(format!(
            "The layers make more than {MAX_EXPANSION} hosts."
        )));
    }

    let config = inventory.loader.config();
    let uses_extra_vars = match options.get("use_extra_vars") {
        Some(given) => given.to_bool() == Some(true),
        None => {
            config.has(Change::GeneratorTakesExtraVars)
                && config.flag(Setting::InventoryUseExtraVars)
        }
    };

    for number in 0..count {
        let mut variables = match uses_extra_vars {
            true => inventory.context.extra_vars.clone(),
            false => Dict::new(),
        };
        variables.update(&combination(&layers, number));
        let templar = Templar::new(&inventory.context.engine, Arc::new(variables));
        let name = rendered_name(pattern, &templar)?;
        let host = inventory
            .graph
            .add_host(name_of("host", &name)?, None, None)?;
        for group in add_parents(&mut inventory.graph, &name, pattern, &templar)? {
            inventory.graph.join(host, group);
        }
    }
    Ok(())
}

/// Counts through the layers as through the digits of a number, so that the last one changes
/// fastest.
fn combination(layers: &Dict, mut number: usize) -> Dict {
    let digit = |(name, values): (&Value, &Value)| {
        let values = values.as_items();
        let value = values[number % values.len()].clone();
        number /= values.len();
        (name.clone(), value)
    };
    layers.iter().rev().map(digit).collect()
}

fn rendered_name(element: &Value, templar: &Templar) -> Result<Value> {
    templar.render(element.get("name").unwrap_or(&Value::None))
}

/// Adds the parents of a host or group, and theirs in turn, and returns the former.
fn add_parents(
    graph: &mut Graph,
    child: &Value,
    element: &Value,
    templar: &Templar,
) -> Result<Vec<GroupId>> {
    let add = |parent: &Value| {
        let group_name = rendered_name(parent, templar)?;
        if !group_name.is_truthy() {
            return Err(
                Error::parser(format!("Element {child} has a parent with no name."))
                    .at(parent.origin()),
            );
        }
        let group = graph.add_group(name_of("group", &group_name)?)?;
        for (name, value) in &mapping(parent.get("vars").unwrap_or(&Value::None), "vars")? {
            let value = if value.as_str().is_some() {
                templar.render(value)?
            } else {
                value.clone()
            };
            graph.set_group_variable(group, name, &value)?;
        }
        for grandparent in add_parents(graph, &group_name, parent, templar)? {
            graph.add_child(grandparent, group)?;
        }
        Ok(group)
    };
    element
        .get("parents")
        .map(Value::as_items)
        .unwrap_or_default()
        .iter()
        .map(add)
        .collect()
}
