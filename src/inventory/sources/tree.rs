//! The `yaml` and `toml` plugins: groups that have `hosts`, `vars` and `children`.

use std::path::Path;

use super::{add_hosts, mapping, name_of};
use crate::dict;
use crate::error::{Error, Result};
use crate::event;
use crate::inventory::Inventory;
use crate::inventory::graph::{Graph, GroupId};
use crate::value::{Dict, Origin, Value};
use crate::yaml;

pub fn read_yaml(inventory: &mut Inventory, path: &Path) -> Result<()> {
    let (text, file) = inventory.loader.read_text(path)?;
    read_groups(
        &mut inventory.graph,
        &inventory.loader.parse(&text, &file)?,
        "YAML",
    )
    .map_err(|error| error.at(&file))
}

pub fn read_toml(inventory: &mut Inventory, path: &Path) -> Result<()> {
    let (text, file) = inventory.loader.read_text(path)?;
    let table = text.parse::<toml::Table>().map_err(|error| {
        let line = error
            .span()
            .and_then(|span| text.get(..span.start))
            .map_or(0, |before| before.split('\n').count());
        Error::parser(format!("The TOML file is invalid: {}", error.message()))
            .at(&file.at(line as u32, 1))
    })?;
    let mut groups = mapping(&from_toml(&table.into()).trusted(&file), "A TOML inventory")?;
    // TOML has no null, so it lists children by name.
    for (name, definition) in groups.clone() {
        if let (Some(Value::List(children)), Value::Dict(mut definition)) =
            (definition.get("children").cloned(), definition)
        {
            definition.insert(
                "children",
                children
                    .iter()
                    .map(|child| (child, Value::None))
                    .collect::<Dict>(),
            );
            groups.insert(name, definition);
        }
    }
    read_groups(&mut inventory.graph, &groups.into(), "TOML").map_err(|error| error.at(&file))
}

fn from_toml(value: &toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => (*number).into(),
        toml::Value::Float(number) => (*number).into(),
        toml::Value::Boolean(truth) => (*truth).into(),
        toml::Value::Array(items) => items.iter().map(from_toml).collect(),
        toml::Value::Table(table) => Value::Dict(
            table
                .iter()
                .map(|(key, value)| (key, from_toml(value)))
                .collect(),
        ),
        toml::Value::Datetime(moment) => {
            let text = moment.to_string();
            let as_yaml =
                || yaml::load(&text, &Origin::new("<TOML>"), yaml::Options::default()).ok();
            moment
                .date
                .map_or_else(|| text.parse().ok().map(Value::Time), |_| as_yaml())
                .unwrap_or_else(|| Value::from(&text))
        }
    }
}

fn shown(key: &Value) -> String {
    key.origin()
        .map_or_else(|| key.to_string(), |origin| origin.quote(key))
}

fn read_groups(graph: &mut Graph, data: &Value, format: &str) -> Result<()> {
    if !data.is_truthy() {
        return Err(Error::parser(format!("Parsed empty {format} file")));
    }
    if data.get("plugin").is_some_and(Value::is_truthy) {
        return Err(Error::parser(format!(
            "Plugin configuration {format} file, not {format} inventory"
        )));
    }
    let groups = mapping(data, format_args!("A {format} inventory"))?;
    groups
        .iter()
        .try_for_each(|(name, definition)| read_group(graph, name, definition).map(drop))
}

/// There is no group if the definition is invalid and the name unknown.
fn read_group(graph: &mut Graph, name: &Value, definition: &Value) -> Result<Option<GroupId>> {
    let Ok(definition) = mapping(definition, "A group") else {
        event::warn_at(
            format!(
                "Skipping '{}' as this is not a valid group definition",
                shown(name)
            ),
            name.origin(),
        );
        return Ok(name.as_str().and_then(|name| graph.find_group(name)));
    };
    let group = graph.add_group(name_of("group", name)?)?;

    // All are checked before any is read, so that hosts do not come without their variables.
    let mut sections = Vec::new();
    for (key, content) in &definition {
        let Some(section @ ("vars" | "children" | "hosts")) = key.as_str() else {
            if !content.is_none() {
                let valid = r#"only "vars", "children" and "hosts" are valid"#;
                event::warn_at(
                    format!(
                        "Skipping unexpected key ({}) in group ({name}), {valid}",
                        shown(key)
                    ),
                    key.origin(),
                );
            }
            continue;
        };
        let entries = match content {
            Value::Str(only) => dict! { only => Value::None },
            _ => mapping(
                content,
                format_args!(r#"The "{section}" entry of the group "{name}""#),
            )
            .map_err(|it| it.at(key.origin()))?,
        };
        sections.push((key, section, entries));
    }

    for (key, section, entries) in sections {
        for (name, value) in &entries {
            read_entry(graph, group, section, name, value)
                .map_err(|error| error.at(name.origin()).at(key.origin()))?;
        }
    }
    Ok(Some(group))
}

fn read_entry(
    graph: &mut Graph,
    group: GroupId,
    section: &str,
    name: &Value,
    value: &Value,
) -> Result<()> {
    match section {
        "vars" => graph.set_group_variable(group, name, value),
        "hosts" => {
            let variables = mapping(
                if value.is_truthy() {
                    value
                } else {
                    &Value::None
                },
                "A host's variables",
            )?;
            add_hosts(graph, name_of("host", name)?, group, &variables)
        }
        _ => {
            let child = read_group(graph, name, value)?;
            graph
                .add_child(
                    group,
                    child.ok_or_else(|| Error::parser(format!("{name} is not a known group")))?,
                )
                .map(drop)
        }
    }
}
