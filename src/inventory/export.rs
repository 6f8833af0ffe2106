//! The inventory as `tine inventory` shows it: as data in three layouts, and as a graph.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::graph::{ALL, GroupId, Set, UNGROUPED};
use super::variables::Owner;
use super::{HostId, Inventory};
use crate::config::{Change, Setting};
use crate::dict;
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::value::{Dict, Value};

/// The variables that Ansible works out for itself, and so never shows.
const HIDDEN: &str = "ansible_async_path ansible_collection_name ansible_config_file ansible_dependent_role_names \
    ansible_diff_mode ansible_facts ansible_forks ansible_inventory_sources ansible_limit ansible_play_batch \
    ansible_play_hosts ansible_play_hosts_all ansible_play_role_names ansible_playbook_python ansible_role_name \
    ansible_role_names ansible_run_tags ansible_skip_tags ansible_verbosity ansible_version inventory_dir \
    inventory_file inventory_hostname inventory_hostname_short groups group_names hostvars playbook_dir play_hosts \
    role_name role_names role_path role_uuid";

pub struct Exporter<'a> {
    inventory: &'a mut Inventory,
    playbook_folders: Vec<PathBuf>,
    /// `--export`: a variable stays with the group that sets it.
    by_owner: bool,
    /// The hosts within the limit.
    shown: Set<HostId>,
    seen_hosts: Set<HostId>,
    seen_groups: Set<GroupId>,
}

impl<'a> Exporter<'a> {
    pub fn new(
        inventory: &'a mut Inventory,
        playbook_dir: Option<PathBuf>,
        by_owner: bool,
    ) -> Result<Exporter<'a>> {
        inventory.vars_files.is_listing = true;
        let shown = inventory.select(&["all".into()])?.into_iter().collect();
        Ok(Exporter {
            inventory,
            playbook_folders: Vec::from_iter(playbook_dir),
            by_owner,
            shown,
            seen_hosts: Default::default(),
            seen_groups: Default::default(),
        })
    }

    pub fn host_variables(&mut self, host: HostId) -> Result<Dict> {
        if self.by_owner {
            return self.with_files(
                self.inventory.graph.host(host).variables.clone(),
                Owner::Host(host),
            );
        }

        let layers = self.inventory.variables(host, &self.playbook_folders)?;
        let mut variables = layers.groups;
        self.inventory.graph.combine(&mut variables, &layers.own);
        if self
            .inventory
            .loader
            .config()
            .flag(Setting::InjectFactsAsVars)
        {
            self.inventory
                .graph
                .combine(&mut variables, &self.inventory.cached_facts(host)?);
        }

        self.inventory
            .graph
            .combine(&mut variables, &self.inventory.context.extra_vars);
        Ok(without_hidden(variables))
    }

    fn group_variables(&mut self, id: GroupId) -> Result<Dict> {
        let group = self.inventory.graph.group(id);
        let priority = group.priority;
        let mut variables = self.with_files(group.variables.clone(), Owner::Group(id))?;
        if priority != 1 {
            variables.insert("ansible_group_priority", priority);
        }
        Ok(variables)
    }

    fn with_files(&mut self, mut variables: Dict, owner: Owner) -> Result<Dict> {
        let folders = [
            &self.inventory.vars_files.folders[..],
            &self.playbook_folders,
        ]
        .concat();
        let from_files = self.inventory.file_variables(&folders, &[owner])?;
        self.inventory.graph.combine(&mut variables, &from_files);
        Ok(without_hidden(variables))
    }

    fn name(&self, group: GroupId) -> Value {
        self.inventory.graph.group_name(group).into()
    }

    fn children(&self, group: GroupId) -> Vec<GroupId> {
        self.inventory
            .graph
            .group(group)
            .children
            .iter()
            .copied()
            .collect()
    }

    /// The hosts that are listed under a group. `all` has none, as they are all under `ungrouped`
    /// or elsewhere.
    fn hosts(&self, group: GroupId) -> Vec<HostId> {
        self.inventory
            .graph
            .direct_members(group)
            .filter(|host| group != ALL && self.shown.contains(host))
            .collect()
    }

    /// A group's hosts, each with its variables where it first appears.
    fn hosts_with_variables(&mut self, group: GroupId) -> Result<Value> {
        let mut hosts = Dict::new();
        for host in self.hosts(group) {
            let variables = if self.seen_hosts.insert(host) {
                self.host_variables(host)?
            } else {
                Dict::new()
            };
            hosts.insert(self.inventory.host_name(host), variables);
        }
        Ok(hosts.into())
    }

    /// Adds a group to `groups`, without its empty parts, unless that leaves nothing.
    fn add(
        &mut self,
        groups: &mut Dict,
        group: GroupId,
        children: Value,
        hosts: Value,
    ) -> Result<()> {
        let variables = if self.by_owner {
            self.group_variables(group)?
        } else {
            Dict::new()
        };
        let mut parts = dict! { "children" => children, "hosts" => hosts, "vars" => variables };
        parts.retain(|_, part| part.is_truthy());
        if parts.is_empty() {
            groups.remove_value(&self.name(group));
        } else {
            groups.insert(self.name(group), parts);
        }
        Ok(())
    }

    /// The layout of inventory scripts.
    pub fn for_json(mut self) -> Result<Value> {
        let mut listing = Dict::new();
        for group in self
            .inventory
            .graph
            .groups()
            .map(|(group, _)| group)
            .collect::<Vec<_>>()
        {
            let children = self
                .children(group)
                .into_iter()
                .map(|child| self.name(child))
                .collect();
            let hosts = self
                .hosts(group)
                .into_iter()
                .map(|host| self.inventory.host_name(host))
                .collect();
            self.add(&mut listing, group, children, hosts)?;
            if let Some(Value::Dict(parts)) =
                listing.get_mut(self.inventory.graph.group_name(group))
                && let Some(variables) = parts.get_mut("vars")
            {
                *variables = marking_unsafe(variables);
            }
        }

        let mut hostvars = Dict::new();
        for host in self.shown.clone() {
            let variables = self.host_variables(host)?;
            if !variables.is_empty() {
                hostvars.insert(
                    self.inventory.host_name(host),
                    marking_unsafe(&variables.into()),
                );
            }
        }

        let mut meta = dict! { "hostvars" => hostvars };
        if self
            .inventory
            .loader
            .config()
            .has(Change::InventoryProfiles)
        {
            meta.insert("profile", "inventory_legacy");
        }
        listing.insert("_meta", meta);
        Ok(listing.into())
    }

    pub fn for_yaml(mut self) -> Result<Value> {
        let mut listing = Dict::new();
        self.nest(&mut listing, ALL)?;
        Ok(listing.into())
    }

    fn nest(&mut self, siblings: &mut Dict, group: GroupId) -> Result<()> {
        if !self.seen_groups.insert(group) {
            siblings.insert(self.name(group), Dict::new());
            return Ok(());
        }
        let mut children = Dict::new();
        self.children(group)
            .into_iter()
            .try_for_each(|child| self.nest(&mut children, child))?;
        let hosts = self.hosts_with_variables(group)?;
        self.add(siblings, group, children.into(), hosts)
    }

    pub fn for_toml(mut self) -> Result<Value> {
        let mut listing = Dict::new();
        self.flatten(&mut listing, ALL)?;
        Ok(listing.into())
    }

    fn flatten(&mut self, listing: &mut Dict, group: GroupId) -> Result<()> {
        if !self.seen_groups.insert(group) || (group == UNGROUPED && self.hosts(group).is_empty()) {
            return Ok(());
        }

        // This keeps the group's place before its children.
        listing.insert(self.name(group), Value::None);
        let children = self.children(group);
        children
            .iter()
            .try_for_each(|child| self.flatten(listing, *child))?;
        let names = children
            .into_iter()
            .filter(|_| group != ALL)
            .map(|child| self.name(child))
            .collect();
        let hosts = self.hosts_with_variables(group)?;
        self.add(listing, group, names, hosts)
    }

    pub fn graph(mut self, top: &str, with_variables: bool) -> Result<String> {
        let top = self.inventory.graph.find_group(top);
        let top = top
            .ok_or_else(|| Error::options("Pattern must be valid group name when using --graph"))?;
        self.shown = self.inventory.hosts().into_iter().collect();
        let mut lines = Vec::new();
        self.draw(&mut lines, top, 0, with_variables)?;
        Ok(lines.join("\n"))
    }

    fn draw(
        &mut self,
        lines: &mut Vec<String>,
        group: GroupId,
        depth: usize,
        with_variables: bool,
    ) -> Result<()> {
        lines.push(branch(depth, format_args!("@{}:", self.name(group))));
        for child in self.children(group) {
            self.draw(lines, child, depth + 1, with_variables)?;
        }

        for host in self.hosts(group) {
            lines.push(branch(depth + 1, self.inventory.host_name(host)));
            if with_variables {
                let variables = self.host_variables(host)?;
                lines.extend(variable_branches(
                    depth + 2,
                    &variables,
                    &self.inventory.loader,
                )?);
            }
        }
        if with_variables {
            let variables = self.group_variables(group)?;
            lines.extend(variable_branches(
                depth + 1,
                &variables,
                &self.inventory.loader,
            )?);
        }
        Ok(())
    }
}

/// Whoever reads this JSON as an inventory trusts its strings, unless they are marked.
fn marking_unsafe(value: &Value) -> Value {
    match value {
        Value::Str(text) if !text.is_trusted() => dict! { "__ansible_unsafe" => text }.into(),
        Value::List(items) => items.iter().map(marking_unsafe).collect(),
        Value::Dict(dict) => Value::Dict(
            dict.iter()
                .map(|(key, value)| (key, marking_unsafe(value)))
                .collect(),
        ),
        other => other.clone(),
    }
}

fn without_hidden(mut variables: Dict) -> Dict {
    static NAMES: LazyLock<Set<&str>> = LazyLock::new(|| HIDDEN.split(' ').collect());
    variables.retain(|name, _| !name.as_str().is_some_and(|name| NAMES.contains(name)));
    variables
}

fn branch(depth: usize, label: impl std::fmt::Display) -> String {
    format!(
        "{}{}{label}",
        "  |".repeat(depth),
        if depth > 0 { "--" } else { "" }
    )
}

/// As in Ansible, a vaulted variable is decrypted, but not a vaulted value inside of one.
fn variable_branches(depth: usize, variables: &Dict, loader: &Loader) -> Result<Vec<String>> {
    let mut entries: Vec<_> = variables
        .iter()
        .map(|(name, value)| (name.to_string(), value))
        .collect();
    entries.sort_by(|(one, _), (other, _)| one.cmp(other));
    let shown = |value: &Value| match value {
        Value::Vaulted(ciphertext) => loader
            .decrypt(ciphertext)
            .map_err(|error| error.at(value.origin())),
        value => Ok(value.to_string()),
    };
    entries
        .into_iter()
        .map(|(name, value)| {
            Ok(branch(
                depth,
                format_args!("{{{name} = {}}}", shown(value)?),
            ))
        })
        .collect()
}
