//! The `script` plugin: a program that prints the inventory as JSON.

use std::path::Path;
use std::process::{Command, Stdio};

use super::{mapping, name_of};
use crate::config::Setting;
use crate::dict;
use crate::error::{Error, Result};
use crate::inventory::graph::{Graph, Set};
use crate::inventory::{HostId, Inventory};
use crate::value::{Origin, Value, json};
use crate::{event, yaml};

pub fn read(inventory: &mut Inventory, path: &Path) -> Result<()> {
    let (listing, complaints) = run(path, &["--list"])?;
    if !complaints.is_empty() && inventory.loader.config().flag(Setting::InventoryScriptStderr) {
        event::error(Error::general(complaints));
    }
    let Value::Dict(groups) = listing else {
        return Err(Error::parser("Inventory script result is not a JSON object."));
    };
    let graph = &mut inventory.graph;
    let mut hosts = Set::default();
    for (name, definition) in groups.iter().filter(|(name, _)| name.as_str() != Some("_meta")) {
        read_group(graph, name_of("group", name)?, definition, &mut hosts)?;
    }
    let hostvars = match groups.get("_meta").map(|meta| meta.get("hostvars")) {
        Some(Some(Value::Dict(hostvars))) => Some(hostvars),
        Some(_) => return Err(Error::parser("'_meta.hostvars' must be a dictionary.")),
        None => {
            event::deprecated("Inventory scripts should always provide 'meta.hostvars'.", "2.23", None);
            None
        }
    };
    for host in hosts {
        let name = graph.host_name(host).clone();
        let variables = match hostvars {
            Some(hostvars) => hostvars.get(&name).cloned().unwrap_or_default(),
            None => run(path, &["--host", &name])?.0,
        };
        for (name, value) in &mapping(&variables, format_args!("The variables of {name}"))? {
            graph.set_host_variable(host, name, value)?;
        }
    }
    Ok(())
}

fn read_group(graph: &mut Graph, name: &str, definition: &Value, hosts: &mut Set<HostId>) -> Result<()> {
    let group = graph.add_group(name)?;
    let definition = match definition {
        Value::Dict(dict) if ["hosts", "vars", "children"].iter().any(|key| dict.contains(key)) => dict.clone(),
        Value::Dict(_) => {
            event::deprecated(
                format!("Treating malformed group '{name}' as the sole host of that group."),
                "2.23",
                None,
            );
            dict! { "hosts" => Value::from_iter([name]), "vars" => definition.map_text(&|text| text.untrusted()) }
        }
        other => {
            event::deprecated(
                format!("Group '{name}' was converted to 'dict' from '{}'.", other.type_name()),
                "2.23",
                None,
            );
            dict! { "hosts" => other }
        }
    };
    if let Some(names) = definition.get("hosts") {
        for name in names.as_list().ok_or_else(|| Error::parser(format!("'{name}.hosts' must be a list.")))? {
            hosts.insert(graph.add_host(name_of("host", name)?, Some(group), None)?);
        }
    }
    for (name, value) in &mapping(definition.get("vars").unwrap_or(&Value::None), format_args!("'{name}.vars'"))? {
        graph.set_group_variable(group, name, value)?;
    }
    let children = match definition.get("children") {
        Some(Value::Dict(children)) => children.keys().collect(),
        other => other.cloned().unwrap_or_default(),
    };
    for child in children.as_items() {
        let child = graph.add_group(name_of("group", child)?)?;
        graph.add_child(group, child)?;
    }
    Ok(())
}

/// Returns what the script has printed as data, and its standard error.
fn run(path: &Path, arguments: &[&str]) -> Result<(Value, String)> {
    let output = Command::new(path).args(arguments).stdin(Stdio::inherit()).output();
    let output = output.map_err(|error| Error::io(path, &error).context("Failed to execute inventory script"))?;
    let complaints = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    let failure = |message: String| match complaints.as_str() {
        "" => Error::parser(message),
        _ => Error::parser(message).with_help(format!("Standard error from inventory script:\n{complaints}")),
    };
    if !output.status.success() {
        return Err(failure(format!("Inventory script failed ({}).", output.status)));
    }
    let text = String::from_utf8(output.stdout).map_err(|_| failure("Inventory script result is not UTF-8.".into()))?;
    let data = if text.trim().is_empty() { Ok(Value::None) } else { json::parse(&text) };
    let data =
        data.map_err(|error| failure(format!("Inventory script result could not be parsed as JSON: {error}")))?;
    let origin = Origin::new(format!("<inventory script output from '{}'>", path.display()));
    Ok((yaml::decode_json_wrappers(&data, &origin, true), complaints))
}
