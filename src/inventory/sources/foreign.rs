//! Inventory plugins in Python.

use std::path::Path;

use super::{mapping, name_of};
use crate::error::Result;
use crate::inventory::Inventory;
use crate::inventory::graph::Graph;
use crate::value::{Dict, Value};
use crate::{dict, python};

/// Says whether the plugin has taken the source for one of its kind.
pub fn read(inventory: &mut Inventory, name: &str, path: &Path) -> Result<bool> {
    let loader = inventory.loader.clone();
    // A plugin may read the `host_vars` and `group_vars` of the sources before it.
    let earlier = inventory
        .sources
        .iter()
        .take_while(|source| Path::new(source) != path);
    let call = dict! {
        "name" => name,
        "path" => path,
        "earlier" => Value::from_iter(earlier),
        "known" => inventory.for_plugins(),
        "use_cache" => inventory.context.use_cache,
        "extra_vars" => inventory.context.extra_vars.clone(),
    };
    let session = python::session(&loader, format_args!("the inventory plugin '{name}'"))?;
    let found = session.call(
        &loader,
        python::Verb::ReadInventory,
        call,
        &python::serve_nothing,
    )?;
    if !found.is_none() {
        refill(&mut inventory.graph, &found)?;
    }
    Ok(!found.is_none())
}

/// The answer has all that the plugin was given, unless it has removed some of that.
fn refill(graph: &mut Graph, found: &Value) -> Result<()> {
    let section = |of: &Value, name| mapping(of.get(name).unwrap_or(&Value::None), name);

    graph.clear();
    for (name, variables) in &section(found, "hosts")? {
        let host = graph.add_host(name_of("host", name)?, None, None)?;
        mapping(variables, "vars")?
            .iter()
            .try_for_each(|(name, value)| graph.set_host_variable(host, name, value))?;
    }
    for (name, content) in &section(found, "groups")? {
        let group = graph.add_group(name_of("group", name)?)?;
        section(content, "vars")?
            .iter()
            .try_for_each(|(name, value)| graph.set_group_variable(group, name, value))?;
        let members = |kind| content.get(kind).map(Value::as_items).unwrap_or_default();
        for host in members("hosts") {
            graph.add_host(name_of("host", host)?, Some(group), None)?;
        }
        for child in members("children") {
            let child = graph.add_group(name_of("group", child)?)?;
            graph.add_child(group, child)?;
        }
    }
    Ok(())
}

impl Inventory {
    /// What the sources have given so far, in the form in which an inventory plugin answers.
    pub fn for_plugins(&self) -> Dict {
        let graph = &self.graph;
        let hosts = graph
            .listed()
            .iter()
            .map(|host| (graph.host_name(*host), graph.host(*host).variables.clone()));
        let groups = graph.groups().map(|(id, name)| {
            let hosts = Value::from_iter(graph.direct_members(id).map(|host| graph.host_name(host)));
            let children = Value::from_iter(graph.group(id).children.iter().map(|child| graph.group_name(*child)));
            let (variables, priority) = (graph.group(id).variables.clone(), graph.group(id).priority);
            (name, dict! { "vars" => variables, "priority" => priority, "hosts" => hosts, "children" => children })
        });
        dict! { "hosts" => Dict::from_iter(hosts), "groups" => Dict::from_iter(groups) }
    }
}
