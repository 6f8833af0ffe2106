//! The hosts and groups themselves, and who belongs to what.

use std::sync::OnceLock;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use super::HostId;
use super::provenance::Provenance;
use super::variables::Owner;
use crate::config::{Change, Config, Setting};
use crate::error::{Error, Result};
use crate::value::{Dict, Origin, Str, Value};
use crate::{dict, event};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupId(usize);

pub const ALL: GroupId = GroupId(0);
pub const UNGROUPED: GroupId = GroupId(1);

/// The names that mean the controller, whether or not the inventory lists them.
const LOCALHOST: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

/// Groups nested deeper than this are refused, so that code may recurse over them.
const MAX_DEPTH: usize = 200;

pub type Set<T> = IndexSet<T, RandomState>;

#[derive(Default)]
pub struct Host {
    pub variables: Dict,
    /// The groups that name this host themselves.
    groups: Vec<GroupId>,
    is_listed: bool,
}

pub struct Group {
    pub variables: Dict,
    pub priority: i64,
    pub children: Set<GroupId>,
    parents: Vec<GroupId>,
    /// It may still hold hosts that have left `ungrouped`, as removing them would take linear time.
    hosts: Set<HostId>,
    /// The longest chain of parents.
    depth: usize,
}

pub struct Graph {
    /// Every name that has had an id, listed or not.
    hosts: IndexMap<Str, Host, RandomState>,
    listed: Vec<HostId>,
    groups: IndexMap<Str, Group, RandomState>,
    /// The first of the [`LOCALHOST`] names to be listed or asked for stands in for the others.
    localhost: OnceLock<HostId>,
    /// `inventory_file` and `inventory_dir` for the hosts that are added now.
    pub source_variables: Dict,
    pub provenance: Provenance,
    merges_dicts: bool,
    tolerates_bad_priority: bool,
    invalid_names: String,
}

impl Graph {
    pub fn new(config: &Config) -> Graph {
        let mut graph = Graph {
            hosts: IndexMap::default(),
            listed: Vec::new(),
            groups: IndexMap::default(),
            localhost: OnceLock::new(),
            source_variables: Dict::new(),
            provenance: Provenance::default(),
            merges_dicts: config.text(Setting::HashBehaviour) == "merge",
            tolerates_bad_priority: config.has(Change::BadPriorityWarns),
            invalid_names: config.text(Setting::TransformInvalidGroupChars).to_owned(),
        };
        graph.clear();
        graph
    }

    /// Forgets all but the ids of hosts.
    pub fn clear(&mut self) {
        self.hosts
            .values_mut()
            .for_each(|host| *host = Host::default());
        let python = Str::trusted(
            "{{ ansible_playbook_python }}",
            Origin::new("<implicit localhost>"),
        );

        for name in LOCALHOST {
            let variables =
                dict! { "ansible_python_interpreter" => &python, "ansible_connection" => "local" };
            self.hosts.insert(
                name.into(),
                Host {
                    variables,
                    ..Host::default()
                },
            );
        }

        self.listed.clear();
        self.localhost.take();
        self.groups = ["all", "ungrouped"]
            .into_iter()
            .map(|name| (name.into(), Group::new()))
            .collect();
        self.link(ALL, UNGROUPED);
        self.groups[UNGROUPED.0].depth = 1;
    }

    pub fn listed(&self) -> &[HostId] {
        &self.listed
    }

    pub fn host(&self, id: HostId) -> &Host {
        &self.hosts[id.0 as usize]
    }

    pub(super) fn group_mut(&mut self, id: GroupId) -> &mut Group {
        &mut self.groups[id.0]
    }

    pub(super) fn host_mut(&mut self, id: HostId) -> &mut Host {
        &mut self.hosts[id.0 as usize]
    }

    pub fn host_name(&self, id: HostId) -> &Str {
        self.hosts
            .get_index(id.0 as usize)
            .expect("ids come from this graph")
            .0
    }

    pub fn group(&self, id: GroupId) -> &Group {
        &self.groups[id.0]
    }

    pub fn group_name(&self, id: GroupId) -> &Str {
        self.groups
            .get_index(id.0)
            .expect("ids come from this graph")
            .0
    }

    pub fn groups(&self) -> impl ExactSizeIterator<Item = (GroupId, &Str)> {
        self.groups
            .keys()
            .enumerate()
            .map(|(index, name)| (GroupId(index), name))
    }

    pub fn find_group(&self, name: &str) -> Option<GroupId> {
        self.groups.get_index_of(name).map(GroupId)
    }

    pub fn find_listed(&self, name: &str) -> Option<HostId> {
        self.hosts
            .get_full(name)
            .filter(|(.., host)| host.is_listed)
            .map(|(index, ..)| HostId(index as u32))
    }

    /// The host that stands for the controller, if `name` is one of its names.
    pub fn localhost(&self, name: &str) -> Option<HostId> {
        let index = LOCALHOST.iter().position(|known| *known == name)?;
        Some(*self.localhost.get_or_init(|| HostId(index as u32)))
    }

    pub fn exists(&self, host: HostId) -> bool {
        self.host(host).is_listed || (host.0 as usize) < LOCALHOST.len()
    }

    /// The hosts that the group names itself.
    pub fn direct_members(&self, group: GroupId) -> impl Iterator<Item = HostId> {
        let hosts = self.group(group).hosts.iter().copied();
        hosts.filter(move |host| group != UNGROUPED || self.host(*host).groups.contains(&UNGROUPED))
    }

    /// The group's own hosts, then those of its children, level by level.
    pub fn members(&self, group: GroupId) -> Set<HostId> {
        let family = self.reach([group], |group| group.children.iter());
        let hosts = family
            .into_iter()
            .flat_map(|member| self.direct_members(member));
        hosts
            .filter(|host| group != ALL || self.host(*host).is_listed)
            .collect()
    }

    /// The host's groups and their ancestors except `all`, ordered so that later variables win.
    pub fn sorted_groups(&self, host: HostId) -> Vec<GroupId> {
        let family = self.reach(self.host(host).groups.iter().copied(), |group| {
            group.parents.iter()
        });
        let mut groups: Vec<_> = family.into_iter().filter(|group| *group != ALL).collect();
        groups.sort_by_key(|id| {
            (
                self.group(*id).depth,
                self.group(*id).priority,
                self.group_name(*id),
            )
        });
        groups
    }

    fn reach<'a, Next: Iterator<Item = &'a GroupId>>(
        &'a self,
        start: impl IntoIterator<Item = GroupId>,
        next: impl Fn(&'a Group) -> Next,
    ) -> Set<GroupId> {
        let mut found = Set::from_iter(start);
        let mut visited = 0;
        while let Some(group) = found.get_index(visited).copied() {
            found.extend(next(self.group(group)).copied());
            visited += 1;
        }
        found
    }

    /// `port` counts only for a host that is new.
    pub fn add_host(
        &mut self,
        name: &str,
        group: Option<GroupId>,
        port: Option<i64>,
    ) -> Result<HostId> {
        if name.is_empty() {
            return Err(Error::parser("Invalid empty host name provided."));
        }
        let id = self
            .find_listed(name)
            .unwrap_or_else(|| self.list_host(name, port));
        if let Some(group) = group {
            self.join(id, group);
        }
        Ok(id)
    }

    fn list_host(&mut self, name: &str, port: Option<i64>) -> HostId {
        let mut variables = self.source_variables.clone();
        if let Some(port) = port.filter(|port| *port != 0) {
            variables.insert("ansible_port", port);
        }

        let (index, _) = self.hosts.insert_full(
            name.into(),
            Host {
                variables,
                groups: Vec::new(),
                is_listed: true,
            },
        );
        let id = HostId(index as u32);
        self.listed.push(id);
        if let Some(first) = self.localhost(name).filter(|first| *first != id) {
            let first = self.host_name(first);
            event::warn(format!(
                "A duplicate localhost-like entry was found ({name}). First found localhost was {first}"
            ));
        }
        id
    }

    /// Says whether the host is new to the group.
    pub fn join(&mut self, host: HostId, group: GroupId) -> bool {
        let is_new = self.groups[group.0].hosts.insert(host);
        if is_new {
            self.host_mut(host).groups.push(group);
        }
        is_new
    }

    pub fn add_group(&mut self, name: &str) -> Result<GroupId> {
        if name.is_empty() {
            return Err(Error::parser("Invalid empty group name provided."));
        }
        Ok(self.find_group(name).unwrap_or_else(|| {
            let entry = self.groups.entry(self.accepted_group_name(name).into());
            let id = GroupId(entry.index());
            entry.or_insert_with(Group::new);
            id
        }))
    }

    /// The name as `force_valid_group_names` leaves it.
    pub fn accepted_group_name(&self, name: &str) -> String {
        let safe = safe_group_name(name);
        let outcome = match self.invalid_names.as_str() {
            _ if safe == name => return safe,
            "ignore" => return name.to_owned(),
            "silently" => return safe,
            "always" => ("and automatically replaced", safe),
            _ => ("but not replaced", name.to_owned()),
        };
        event::verbose(4, format_args!("Invalid characters in group name ({name})"));
        event::warn(format!(
            "Invalid characters were found in group names {}, use -vvvv to see details",
            outcome.0
        ));
        outcome.1
    }

    /// Says whether the child is new to the parent.
    pub fn add_child(&mut self, parent: GroupId, child: GroupId) -> Result<bool> {
        if self.group(parent).children.contains(&child) {
            return Ok(false);
        }
        if child == ALL
            || self
                .reach([parent], |group| group.parents.iter())
                .contains(&child)
        {
            let child = self.group_name(child);
            let parent = self.group_name(parent);
            return Err(Error::parser(format!(
                "Adding group '{child}' as child to '{parent}' creates a recursive dependency loop."
            )));
        }
        if self.deepen(child, self.group(parent).depth + 1) > MAX_DEPTH {
            return Err(Error::parser(format!(
                "Groups are nested more than {MAX_DEPTH} deep."
            )));
        }
        self.link(parent, child);
        Ok(true)
    }

    fn link(&mut self, parent: GroupId, child: GroupId) {
        self.groups[parent.0].children.insert(child);
        self.groups[child.0].parents.push(parent);
    }

    /// Pushes a group and its descendants down, and returns the greatest depth that it gave.
    fn deepen(&mut self, group: GroupId, mut depth: usize) -> usize {
        let mut level = Set::from_iter([group]);
        loop {
            level.retain(|group| self.group(*group).depth < depth);
            if level.is_empty() {
                return depth - 1;
            }
            level
                .iter()
                .for_each(|group| self.groups[group.0].depth = depth);
            level = level
                .iter()
                .flat_map(|group| self.group(*group).children.iter().copied())
                .collect();
            depth += 1;
        }
    }

    /// Gives every group and host its place, once all sources are read.
    pub fn reconcile(&mut self) {
        self.source_variables =
            dict! { "inventory_file" => Value::None, "inventory_dir" => Value::None };
        self.adopt_groups(0);
        for host in self.listed.clone() {
            self.settle(host);
        }
        for name in self
            .groups
            .keys()
            .filter(|name| self.find_listed(name).is_some())
        {
            event::warn(format!("Found both group and host with same name: {name}"));
        }
    }

    /// Puts the groups without a parent under `all`, leaving out the first `known` groups.
    pub fn adopt_groups(&mut self, known: usize) {
        for group in (known.max(1)..self.groups.len()).map(GroupId) {
            if self.group(group).parents.is_empty() {
                self.link(ALL, group);
                self.deepen(group, 1);
            }
        }
    }

    /// A listed host is in `ungrouped` exactly when it has no other group.
    pub fn settle(&mut self, id: HostId) {
        let host = self.host_mut(id);
        if host
            .groups
            .iter()
            .any(|group| ![ALL, UNGROUPED].contains(group))
        {
            host.groups.retain(|group| *group != UNGROUPED);
        } else if host.is_listed {
            self.join(id, UNGROUPED);
        }
    }

    /// As in Ansible, a group that has the host's name gets the variable instead.
    pub fn set_host_variable(&mut self, host: HostId, name: &Value, value: &Value) -> Result<()> {
        if let Some(namesake) = self.find_group(self.host_name(host)) {
            return self.set_group_variable(namesake, name, value);
        }
        self.provenance.note(Owner::Host(host), name, value);
        let merges_dicts = self.merges_dicts;
        set_variable(
            &mut self.host_mut(host).variables,
            name,
            value,
            merges_dicts,
        );
        Ok(())
    }

    pub fn set_group_variable(
        &mut self,
        group: GroupId,
        name: &Value,
        value: &Value,
    ) -> Result<()> {
        self.provenance.note(Owner::Group(group), name, value);
        let group = &mut self.groups[group.0];
        if name.as_str() == Some("ansible_group_priority") {
            let fault = || {
                format!(
                    "Invalid priority value {value:?}: ansible_group_priority must be an integer."
                )
            };
            match value.to_int().or_else(|| Some(value.to_f64()? as i64)) {
                Some(priority) => group.priority = priority,
                None if self.tolerates_bad_priority || value.as_text().is_none() => {
                    event::warn_at(fault(), name.origin())
                }
                None => return Err(Error::parser(fault()).at(name.origin())),
            }
        } else {
            set_variable(&mut group.variables, name, value, self.merges_dicts);
        }
        Ok(())
    }

    /// Says whether that changed any of the host's variables.
    pub fn update_variables(&mut self, host: HostId, variables: &Dict) -> bool {
        let mut combined = self.host(host).variables.clone();
        self.combine(&mut combined, variables);
        std::mem::replace(&mut self.host_mut(host).variables, combined) != self.host(host).variables
    }

    pub fn update_group_variables(&mut self, group: GroupId, variables: &Dict) {
        let mut combined = self.group(group).variables.clone();
        self.combine(&mut combined, variables);
        self.groups[group.0].variables = combined;
    }

    /// Lays `higher` over `lower` as `hash_behaviour` says.
    pub fn combine(&self, lower: &mut Dict, higher: &Dict) {
        if self.merges_dicts {
            lower.merge(higher)
        } else {
            lower.lay_under(higher)
        }
    }
}

impl Group {
    fn new() -> Group {
        Group {
            variables: Dict::new(),
            priority: 1,
            children: Set::default(),
            parents: Vec::new(),
            hosts: Set::default(),
            depth: 0,
        }
    }
}

fn set_variable(variables: &mut Dict, name: &Value, value: &Value, merges_dicts: bool) {
    let is_valid = |text: &str| {
        let is_keyword = matches!(
            text,
            "true" | "false" | "none" | "True" | "False" | "None" | "not"
        );
        !text.is_empty() && text.is_ascii() && is_safe(text) && !is_keyword
    };
    if !name.as_str().is_some_and(is_valid) {
        event::deprecated(
            format!(
                "Accepting inventory variable with invalid name {}.",
                name.repr()
            ),
            "2.23",
            name.origin(),
        );
    }

    let name = name.map_text(&Str::untrusted);
    if merges_dicts {
        variables.merge(&dict! { name => value });
    } else {
        variables.insert(name, value);
    }
}

fn is_safe_at(index: usize, letter: char) -> bool {
    (letter.is_alphanumeric() || letter == '_') && !(index == 0 && letter.is_numeric())
}

fn is_safe(name: &str) -> bool {
    name.char_indices()
        .all(|(index, letter)| is_safe_at(index, letter))
}

/// The name with `_` for each character that the name of a variable cannot have there.
pub fn safe_group_name(name: &str) -> String {
    name.char_indices()
        .map(|(index, letter)| {
            if is_safe_at(index, letter) {
                letter
            } else {
                '_'
            }
        })
        .collect()
}
