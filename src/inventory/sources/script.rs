//! The `script` plugin: a program that prints the inventory as JSON.

use std::path::Path;
use std::process::Stdio;

use super::name_of;
use crate::config::{Change, Setting};
use crate::error::{Error, Result};
use crate::inventory::graph::{Graph, Set};
use crate::inventory::{HostId, Inventory};
use crate::process::open_files;
use crate::value::{Dict, Origin, Value, json};
use crate::{dict, event, yaml};

const PROFILE: &str = "inventory_legacy";

pub fn read(inventory: &mut Inventory, path: &Path) -> Result<()> {
    let printed = Printed::by(path, &["--list"])?;
    let groups = printed.listing().map_err(|error| printed.explain(error))?;
    if !printed.complaints.is_empty()
        && inventory
            .loader
            .config()
            .flag(Setting::InventoryScriptStderr)
    {
        event::error(Error::general(printed.complaints));
    }
    let is_strict = inventory.loader.config().has(Change::InventoryProfiles);
    let graph = &mut inventory.graph;
    let mut hosts = Set::default();
    for (name, definition) in groups
        .iter()
        .filter(|(name, _)| name.as_str() != Some("_meta"))
    {
        read_group(graph, name_of("group", name)?, definition, &mut hosts)?;
    }
    let hostvars = match groups
        .get("_meta")
        .map(|meta| meta.get("hostvars").unwrap_or(&Value::None))
    {
        Some(Value::Dict(hostvars)) => Some(hostvars),
        Some(Value::None) | None if !is_strict => None,
        Some(other) => return Err(wrong_type("_meta.hostvars", other, "dict")),
        None => {
            event::deprecated(
                "Inventory scripts should always provide 'meta.hostvars'.",
                "2.23",
                None,
            );
            None
        }
    };
    for host in hosts {
        let name = graph.host_name(host).clone();
        let variables = match hostvars {
            Some(hostvars) => hostvars.get(&name).cloned(),
            None => ask_about_host(path, &name)?,
        };
        let variables = variables.unwrap_or_else(|| Dict::new().into());
        let invalid = || {
            Error::parser(format!(
                "Invalid data from file, expected dictionary and got: {variables}"
            ))
        };
        for (name, value) in variables.as_dict().ok_or_else(invalid)? {
            graph.set_host_variable(host, name, value)?;
        }
    }
    Ok(())
}

fn read_group(
    graph: &mut Graph,
    name: &str,
    definition: &Value,
    hosts: &mut Set<HostId>,
) -> Result<()> {
    let group = graph.add_group(name)?;
    let definition = match definition {
        Value::Dict(dict)
            if ["hosts", "vars", "children"]
                .iter()
                .any(|key| dict.contains(key)) =>
        {
            dict.clone()
        }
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
                format!(
                    "Group '{name}' was converted to 'dict' from '{}'.",
                    other.type_name()
                ),
                "2.23",
                None,
            );
            dict! { "hosts" => other }
        }
    };
    if let Some(names) = definition.get("hosts") {
        for name in names
            .as_list()
            .ok_or_else(|| wrong_type(&format!("{name}.hosts"), names, "list"))?
        {
            hosts.insert(graph.add_host(name_of("host", name)?, Some(group), None)?);
        }
    }
    if let Some(variables) = definition.get("vars") {
        for (name, value) in variables
            .as_dict()
            .ok_or_else(|| wrong_type(&format!("{name}.vars"), variables, "dict"))?
        {
            graph.set_group_variable(group, name, value)?;
        }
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

fn wrong_type(place: &str, found: &Value, wanted: &str) -> Error {
    Error::parser(format!(
        "Value contains '{place}' which is '{}' instead of '{wanted}'.",
        found.type_name()
    ))
}

fn ask_about_host(path: &Path, host: &str) -> Result<Option<Value>> {
    let printed = Printed::by(path, &["--host", host])?;
    if printed.text.trim().is_empty() {
        return Ok(None);
    }
    let data = json::parse(&printed.text).map_err(|error| Error::parser(error.to_string()));
    data.and_then(|data| printed.decode(&data))
        .map(Some)
        .map_err(|error| {
            printed.explain(error.context(format_args!(
                "Inventory script result for host '{host}' could not be parsed as JSON"
            )))
        })
}

/// The output of one run.
struct Printed {
    text: String,
    /// Standard error.
    complaints: String,
    origin: Origin,
}

impl Printed {
    fn by(path: &Path, arguments: &[&str]) -> Result<Printed> {
        let output = open_files::command(path)
            .args(arguments)
            .stdin(Stdio::inherit())
            .output();
        let output = output.map_err(|error| {
            Error::io(path, &error).context("Failed to execute inventory script command")
        })?;
        let complaints = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        let origin = Origin::new(format!(
            "<inventory script output from '{}'>",
            path.display()
        ));
        let fault = match (output.status.code(), String::from_utf8(output.stdout)) {
            (Some(0), Ok(text)) => {
                return Ok(Printed {
                    text,
                    complaints,
                    origin,
                });
            }
            (Some(0), Err(_)) => {
                "result contained characters that cannot be interpreted as UTF-8".into()
            }
            (Some(code), _) => format!("returned non-zero exit code {code}"),
            (None, _) => format!("was ended ({})", output.status),
        };
        Err(Printed {
            text: String::new(),
            complaints,
            origin,
        }
        .explain(Error::parser(format!("Inventory script {fault}."))))
    }

    fn explain(&self, error: Error) -> Error {
        match self.complaints.as_str() {
            "" => error,
            complaints => error.with_help(format!(
                "Standard error from inventory script:\n{complaints}"
            )),
        }
    }

    fn listing(&self) -> Result<Dict> {
        let data = json::parse(&self.text)
            .map_err(|error| Error::parser(format!("Value could not be parsed as JSON: {error}")));
        let data = data
            .and_then(|data| check_profile(&data).map(|()| data))
            .map_err(|error| {
                error.context("Unable to get JSON decoder for inventory script result")
            })?;
        let data = self.decode(&data).map_err(|error| {
            error.context("Inventory script result could not be parsed as JSON")
        })?;
        Ok(data.as_dict().cloned().unwrap_or_default())
    }

    fn decode(&self, data: &Value) -> Result<Value> {
        yaml::decode_json_wrappers(data, &self.origin, true)
    }
}

/// A listing may name the dialect of JSON that it is in, of which there is one so far.
fn check_profile(listing: &Value) -> Result<()> {
    let Value::Dict(listing) = listing else {
        return Err(Error::parser(format!(
            "Value is '{}' instead of 'dict'.",
            listing.type_name()
        )));
    };
    let Some(meta) = listing.get("_meta") else {
        return Ok(());
    };
    match meta
        .as_dict()
        .ok_or_else(|| wrong_type("_meta", meta, "dict"))?
        .get("profile")
    {
        None => Ok(()),
        Some(Value::Str(name)) if *name == PROFILE => Ok(()),
        Some(Value::Str(name)) if name.starts_with("inventory_") => {
            Err(Error::parser(format!("Unknown profile name '{name}'.")))
        }
        Some(Value::Str(name)) => Err(Error::parser(format!(
            "Non-inventory profile '{name}' is not allowed."
        ))),
        Some(other) => Err(wrong_type("_meta.profile", other, "str")),
    }
}
