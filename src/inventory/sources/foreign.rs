//! Inventory plugins in Python.

use std::path::Path;

use super::{mapping, name_of};
use crate::error::Result;
use crate::inventory::Inventory;
use crate::value::Value;
use crate::{dict, python};

/// Says whether the plugin has taken the source for one of its kind.
pub fn read(inventory: &mut Inventory, name: &str, path: &Path) -> Result<bool> {
    let loader = inventory.loader.clone();
    let call = dict! { "name" => name, "path" => path, "use_cache" => inventory.context.use_cache, "extra_vars" => inventory.context.extra_vars.clone() };
    let session = python::session(&loader, format_args!("the inventory plugin '{name}'"))?;
    let found = session.call(&loader, "read_inventory", call, &python::serve_nothing)?;
    let section = |of: &Value, name| mapping(of.get(name).unwrap_or(&Value::None), name);
    let graph = &mut inventory.graph;
    for (name, variables) in &section(&found, "hosts")? {
        let host = graph.add_host(name_of("host", name)?, None, None)?;
        mapping(variables, "vars")?.iter().try_for_each(|(name, value)| graph.set_host_variable(host, name, value))?;
    }
    for (name, content) in &section(&found, "groups")? {
        let group = graph.add_group(name_of("group", name)?)?;
        section(content, "vars")?.iter().try_for_each(|(name, value)| graph.set_group_variable(group, name, value))?;
        let members = |kind| content.get(kind).map(Value::as_items).unwrap_or_default();
        for host in members("hosts") {
            graph.add_host(name_of("host", host)?, Some(group), None)?;
        }
        for child in members("children") {
            let child = graph.add_group(name_of("group", child)?)?;
            graph.add_child(group, child)?;
        }
    }
    Ok(!found.is_none())
}
