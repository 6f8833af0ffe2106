//! `add_host` and `group_by`.

use crate::action::declaration::{Builtin, OtherArguments, Properties};
use crate::action::{Context, Outcome, Reach, Request};
use crate::config::Change;
use crate::dict;
use crate::error::{Error, Result};
use crate::inventory::split_port;
use crate::playbook::key_value::RAW_PARAMS;
use crate::value::{Dict, Str, Value};

arguments! {
    /// Every other argument is a variable of the new host.
    pub struct AddHost {
        _raw_params: Value = Dict::new(),
    }
}

impl Builtin for AddHost {
    const NAME: &str = "add_host";
    const PROPERTIES: Properties = Properties {
        reach: Reach::Play,
        ..Properties::DEFAULT
    };
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Accepted;

    fn run(self, context: &Context) -> Result<Outcome> {
        let Value::Dict(mut variables) = self._raw_params else {
            let found = self._raw_params.type_name();
            return Ok(Outcome::refused(format!(
                "Invalid raw parameters passed, requires a dictionary/mapping got a {found}"
            )));
        };
        variables.update(&context.args);

        let address = first_of(&variables, ["name", "hostname", "host"]);
        if address.is_none() {
            return Ok(Outcome::refused(
                "name, host or hostname needs to be provided",
            ));
        }
        if address.as_text().is_none() {
            return Err(no_name("host", &address));
        }
        let Some(groups) = group_names(&first_of(&variables, ["groupname", "groups", "group"]))
        else {
            return Ok(Outcome::refused("Groups must be specified as a list."));
        };

        variables.retain(|key, _| {
            !matches!(
                key.as_str(),
                Some("name" | "hostname" | "groupname" | "groups" | RAW_PARAMS)
            )
        });
        let address = address.to_text();
        let (name, port) = split_port(&address);
        if let Some(port) = port {
            variables.insert("ansible_ssh_port", port);
        }

        let added = dict! { "host_name" => name, "groups" => Value::from_iter(&groups), "host_vars" => variables.clone() };
        let changed = context.controller.request(Request::AddHost {
            name: name.into(),
            groups,
            variables,
        })?;
        Ok(Outcome::from(dict! { "changed" => changed, "add_host" => added }).of_inventory())
    }
}

fn no_name(kind: &str, value: &Value) -> Error {
    Error::general(format!(
        "The name of a {kind} must be a string, not '{}'.",
        value.type_name()
    ))
}

fn first_of(variables: &Dict, names: [&str; 3]) -> Value {
    names
        .into_iter()
        .find_map(|name| variables.get(name))
        .cloned()
        .unwrap_or_default()
}

fn group_names(groups: &Value) -> Option<Vec<Str>> {
    match groups {
        _ if !groups.is_truthy() => Some(Vec::new()),
        Value::Str(names) => Some(names.split(',').map(|name| name.trim().into()).collect()),
        Value::List(names) => Some(
            names
                .iter()
                .map(|name| name.to_text().trim().into())
                .collect(),
        ),
        _ => None,
    }
}

arguments! {
    pub struct GroupBy {
        key: Option<Value>,
        parents: Option<Value>,
    }
}

impl Builtin for GroupBy {
    const NAME: &str = "group_by";
    const REQUIRED: &[&[&str]] = &[&["key"]];
    const PROPERTIES: Properties = Properties {
        reach: Reach::Inventory,
        ..Properties::DEFAULT
    };
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Unsupported;

    fn run(self, context: &Context) -> Result<Outcome> {
        if let Some(key) = self.key.as_ref().filter(|key| key.as_text().is_none()) {
            return Err(no_name("group", key));
        }
        let group_name = |value: &Value| Str::from(value.to_text().replace(' ', "-"));
        let Some(group) = self.key.as_ref().map(group_name) else {
            return Ok(Outcome::failed(
                "the 'key' param is required when using group_by",
            ));
        };
        let parents: Vec<_> = self
            .parents
            .unwrap_or("all".into())
            .as_items()
            .iter()
            .map(group_name)
            .collect();

        let data = dict! { "add_group" => &group, "parent_groups" => Value::from_iter(&parents) };
        let group = match self.key {
            Some(key) if context.config().has(Change::GroupByKeepsSpaces) => {
                key.to_text().untrusted()
            }
            _ => group,
        };
        let changed = context.controller.request(Request::AddToGroup {
            host: context.host.clone(),
            group,
            parents,
        })?;
        Ok(Outcome::from(data).with("changed", changed).of_inventory())
    }
}
