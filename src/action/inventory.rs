//! `add_host` and `group_by`.

use super::{Context, Outcome, Request};
use crate::dict;
use crate::error::Result;
use crate::inventory::split_port;
use crate::playbook::key_value::RAW_PARAMS;
use crate::value::{Dict, Str, Value};

pub fn add_host(context: &Context) -> Result<Outcome> {
    let mut variables = match context.args.get(RAW_PARAMS) {
        Some(Value::Dict(raw)) => raw.clone(),
        Some(other) => {
            let found = other.type_name();
            return Ok(Outcome::refused(format!(
                "Invalid raw parameters passed, requires a dictionary/mapping got a {found}"
            )));
        }
        None => Dict::new(),
    };
    variables.update(&context.args);
    let first_of =
        |names: [&str; 3]| names.into_iter().find_map(|name| variables.get(name)).cloned().unwrap_or_default();
    let (address, groups) = (first_of(["name", "hostname", "host"]), first_of(["groupname", "groups", "group"]));
    if address.is_none() {
        return Ok(Outcome::refused("name, host or hostname needs to be provided"));
    }
    let groups: Vec<Str> = match &groups {
        Value::Str(names) if !names.is_empty() => names.split(',').map(|name| name.trim().into()).collect(),
        Value::List(names) => names.iter().map(|name| name.to_text().trim().into()).collect(),
        _ if groups.is_truthy() => return Ok(Outcome::refused("Groups must be specified as a list.")),
        _ => Vec::new(),
    };
    variables.retain(|key, _| !matches!(key.as_str(), Some("name" | "hostname" | "groupname" | "groups" | RAW_PARAMS)));
    let address = address.to_text();
    let (name, port) = split_port(&address);
    if let Some(port) = port {
        variables.insert("ansible_ssh_port", port);
    }
    let added = dict! { "host_name" => name, "groups" => Value::from_iter(&groups), "host_vars" => variables.clone() };
    let changed = context.controller.request(Request::AddHost { name: name.into(), groups, variables })?;
    Ok(dict! { "changed" => changed, "add_host" => added }.into())
}

pub fn group_by(context: &Context) -> Result<Outcome> {
    context.allow_options_of("group_by")?;
    let group_name = |value: &Value| Str::from(value.to_text().replace(' ', "-"));
    let Some(group) = context.arg("key").map(group_name) else {
        return Ok(Outcome::failed("the 'key' param is required when using group_by"));
    };
    let parents: Vec<_> = context.arg("parents").unwrap_or(&"all".into()).as_items().iter().map(group_name).collect();
    let data = dict! { "add_group" => &group, "parent_groups" => Value::from_iter(&parents) };
    let changed = context.controller.request(Request::AddToGroup { host: context.host.clone(), group, parents })?;
    Ok(Outcome::from(data).with("changed", changed))
}
