//! The groups of actions that `module_defaults` can name.

use indexmap::IndexSet;

use super::{Loader, split_qualified};
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::event;
use crate::value::{Dict, Str, Value};

impl Loader {
    /// The qualified names of the actions in a group, and in the groups that it extends.
    pub fn action_group(&self, name: &Str) -> Result<Vec<Str>> {
        let (mut groups, mut actions) = (IndexSet::from([name.to_string()]), Vec::new());
        let mut next = 0;
        while let Some(group) = groups.get_index(next).cloned() {
            next += 1;
            let (collection, short) =
                split_qualified(&group).unwrap_or(("ansible.builtin", &group));
            let runtime = self.runtime(collection)?;
            let members = runtime
                .action_group(&group)
                .or_else(|| runtime.action_group(short));
            if members.is_none() && next == 1 {
                let message = format!(
                    "Error loading module_defaults: could not resolve the module_defaults group {name}"
                );
                return Err(Error::parser(message).at(name.origin()));
            }
            let qualified = |name: &str| {
                split_qualified(name)
                    .map_or_else(|| format!("{collection}.{name}"), |_| name.into())
            };
            let members = members.unwrap_or_default();
            let names = members.iter().filter_map(Value::as_str);
            actions.extend(
                names.filter_map(|action| Some(self.resolve_quietly(&qualified(action))?.name)),
            );
            let extended = self.extended_groups(&group, &members);
            groups.extend(
                extended
                    .as_items()
                    .iter()
                    .filter_map(Value::as_str)
                    .map(qualified),
            );
        }
        Ok(actions)
    }

    /// What the last entry of metadata among the members says.
    fn extended_groups(&self, group: &str, members: &[Value]) -> Value {
        let mut extended = Value::None;
        for (index, entry) in members.iter().filter_map(Value::as_dict).enumerate() {
            if let Some(fault) = fault_in(entry, index)
                .filter(|_| self.config.flag(Setting::ValidateActionGroupMetadata))
            {
                event::warn(format!(
                    "Invalid metadata was found for action_group {group} while loading module_defaults. {fault}"
                ));
            }
            if let Some(Value::Dict(metadata)) = entry.get("metadata") {
                extended = metadata.get("extend_group").cloned().unwrap_or_default();
            }
        }
        extended
    }
}

fn fault_in(entry: &Dict, index: usize) -> Option<String> {
    let keys = |dict: &Dict| {
        dict.keys()
            .map(Value::to_string)
            .collect::<std::collections::BTreeSet<_>>()
    };
    let listed = |keys| Vec::<String>::from_iter(keys).join(", ");
    let Some(metadata) = entry.get("metadata").filter(|_| entry.len() == 1) else {
        return Some(format!(
            "The only expected key is metadata, but got keys: {}",
            listed(keys(entry))
        ));
    };
    let Some(mut unexpected) = metadata.as_dict().map(keys) else {
        return Some(format!("The metadata is not a dictionary. Got {metadata}"));
    };
    unexpected.remove("extend_group");
    match metadata.get("extend_group") {
        _ if index > 0 => Some("The group contains multiple metadata entries.".into()),
        _ if !unexpected.is_empty() => Some(format!(
            "The metadata contains unexpected keys: {}",
            listed(unexpected)
        )),
        None | Some(Value::Str(_) | Value::List(_)) => None,
        Some(other) => Some(format!(
            "The metadata contains unexpected key types: extend_group is {other} (expected type list)"
        )),
    }
}
