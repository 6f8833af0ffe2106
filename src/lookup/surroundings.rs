//! Lookups that ask the controller: its environment, its settings, the inventory and the variables.

use tine_utils::surrogates;

use super::for_each_text;
use super::options::Options;
use crate::config::{Installation, Setting};
use crate::error::{Error, Result};
use crate::process::environment;
use crate::template::stdlib::regex;
use crate::template::{Lookup, fail};
use crate::value::{Origin, Str, Value};
use crate::{event, inventory};

pub fn env(call: &Lookup) -> Result<Vec<Value>> {
    for_each_text(call, |term| {
        let Some(name) = term.split_whitespace().next() else {
            fail!("The name of the environment variable is empty.")
        };
        let origin = Origin::new(format!("<environment variable '{name}'>"));
        let value =
            environment::get(name).map(|value| surrogates::decode(value.as_encoded_bytes()));
        let value = value.map(|text| Str::read_from(text, origin).into());
        Ok([value
            .or_else(|| Options::of(call).get("default").cloned())
            .unwrap_or_else(|| "".into())])
    })
}

pub fn variable_names(call: &Lookup) -> Result<Vec<Value>> {
    let variables = call.templar.variables();
    let mut names = variables.names()?;
    let listed = names.len();
    for name in variables.unlisted_names() {
        if !names.contains(&name) {
            names.push(name);
        }
    }

    for_each_text(call, |term| {
        let pattern = regex::plain(term).map_err(|error| {
            error.context(format_args!(
                "Unable to use \"{term}\" as a search parameter"
            ))
        })?;

        let mut matching = Vec::new();
        for (index, name) in names.iter().enumerate() {
            // To know whether a connection has a variable is to render it, so that comes last.
            if pattern.is_found(name)?
                && (index < listed || matches!(variables.get(name), Ok(Some(_))))
            {
                matching.push(name.untrusted());
            }
        }
        Ok(matching)
    })
}

pub fn inventory_hostnames(call: &Lookup) -> Result<Vec<Value>> {
    let groups = call
        .templar
        .variable("groups")?
        .and_then(|groups| groups.as_dict().cloned())
        .unwrap_or_default();
    let patterns: Vec<Str> = call
        .terms
        .iter()
        .flat_map(Value::as_items)
        .map(Value::to_text)
        .collect();
    // As in Ansible, a pattern that is wrong matches nothing.
    let names = inventory::select_among(&groups, &patterns, call.templar.engine().config())
        .unwrap_or_default();
    Ok(names.into_iter().map(Value::from).collect())
}

pub fn config(call: &Lookup) -> Result<Vec<Value>> {
    // ansible-core knows more: the settings that tine has no use for, and the options of all
    // plugins.
    let is_unknown = |term: &Value| {
        term.as_str()
            .is_some_and(|name| Setting::named(name).is_none())
    };
    if call.terms.iter().any(is_unknown) && Installation::find().is_some() {
        return Err(Error::unsupported("tine has no such setting."));
    }
    let options = Options::of(call);
    let plugin = match (options.get("plugin_type"), options.get("plugin_name")) {
        (Some(_), Some(name)) => Some(name.to_text()),
        (None, None) => None,
        _ => fail!(
            "Both plugin_type and plugin_name are required, cannot use one without the other."
        ),
    };
    let on_missing = options.text("on_missing", "error");
    if !matches!(&*on_missing, "error" | "warn" | "skip") {
        fail!(
            "Invalid value '{on_missing}' for the option 'on_missing': it must be error, warn or skip."
        );
    }
    for_each_text(call, |name| {
        let Some(setting) = plugin.as_ref().map_or_else(
            || Setting::named(name),
            |plugin| plugin_option(plugin, name),
        ) else {
            match &*on_missing {
                "error" => fail!("No config definition exists for '{name}'."),
                "warn" => event::warn(format!(
                    "Skipping {name}: No config definition exists for '{name}'."
                )),
                _ => {}
            }
            return Ok(None);
        };
        let (value, origin) = setting_value(call, setting)?;
        Ok(Some(if options.flag("show_origin", false) {
            vec![value, origin.into()].into()
        } else {
            value
        }))
    })
}

fn plugin_option(plugin: &str, option: &str) -> Option<Setting> {
    let plugin = plugin
        .rsplit('.')
        .next()
        .filter(|name| *name != "sh")
        .unwrap_or("shell");
    let shared = match (plugin, option) {
        ("ssh", "port") => "DEFAULT_REMOTE_PORT",
        ("ssh", "remote_user") => "DEFAULT_REMOTE_USER",
        ("ssh", "private_key_file") => "DEFAULT_PRIVATE_KEY_FILE",
        ("ssh", "timeout") => "DEFAULT_TIMEOUT",
        ("ssh", "host_key_checking") => "HOST_KEY_CHECKING",
        ("ssh" | "local", "pipelining") => "ANSIBLE_PIPELINING",
        _ => &format!("{plugin}.{option}"),
    };
    Setting::named(shared)
}

pub fn setting_value(call: &Lookup, setting: Setting) -> Result<(Value, String)> {
    for name in setting.definition().variables() {
        if let Some(value) = call.templar.variable(name)? {
            return Ok((
                setting.definition().coerce(&value, None)?,
                format!("var: {name}"),
            ));
        }
    }
    let config = call.templar.engine().config();
    Ok((
        config.get(setting).map_text(&Str::untrusted),
        config.origin(config.source(setting)),
    ))
}
