//! A host's variables: those of its groups and its own, from the sources and from `group_vars` and `host_vars`.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::graph::{ALL, Graph, GroupId};
use super::{HostId, Inventory};
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::event;
use crate::loader::Loader;
use crate::value::{Dict, Origin, Str, Value};

#[derive(Clone, Copy)]
pub enum Owner {
    Host(HostId),
    Group(GroupId),
}

/// When the `group_vars` and `host_vars` folders are read.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Never,
    /// Once, into the inventory itself.
    Start,
    Demand,
}

pub struct VarsFiles {
    stage: Stage,
    /// The folders of the inventory's sources.
    pub folders: Vec<PathBuf>,
    /// For each folder that has been asked about: its `host_vars` and its `group_vars`, if it has them.
    seen: HashMap<PathBuf, [Option<VarsFolder>; 2]>,
    /// The variables of a list of groups, given a list of playbook folders.
    merged: HashMap<(Vec<GroupId>, Vec<PathBuf>), Dict>,
}

struct VarsFolder {
    path: PathBuf,
    loaded: HashMap<Str, Dict>,
}

impl VarsFiles {
    pub fn new(loader: &Loader, sources: &[String]) -> Result<VarsFiles> {
        let config = loader.config();
        let mut stage = Stage::Never;
        for name in config.words(Setting::VariablePluginsEnabled) {
            if super::sources::short_name(name) != "host_group_vars" {
                return Err(Error::general(format!("The vars plugin '{name}' is not supported.")));
            }
            stage = if config.text(Setting::RunVarsPlugins) == "start" { Stage::Start } else { Stage::Demand };
        }
        config.paths(Setting::VarsPluginPath).try_for_each(refuse_vars_plugins)?;
        let paths = sources.iter().map(Path::new).filter(|path| path.exists() || !path.to_string_lossy().contains(','));
        let folders = paths.filter_map(|path| if path.is_dir() { Some(path) } else { path.parent() });
        let folders = folders.map(Path::to_owned).collect();
        Ok(VarsFiles { stage, folders, seen: HashMap::default(), merged: HashMap::default() })
    }

    /// A listing reads the files at every stage, whatever `run_vars_plugins` says.
    pub fn read_on_demand_too(&mut self) {
        if self.stage == Stage::Start {
            self.stage = Stage::Demand;
        }
    }

    pub fn forget_merged(&mut self) {
        self.merged.clear();
    }

    /// Lays the files of `owners` over `variables`: all that one folder has, then all that the next has.
    fn overlay(
        &mut self,
        variables: &mut Dict,
        folders: &[PathBuf],
        owners: &[Owner],
        from: (&Graph, &Loader),
    ) -> Result<()> {
        for folder in folders {
            if !self.seen.contains_key(folder) {
                refuse_vars_plugins(&folder.join("vars_plugins"))?;
                self.seen
                    .insert(folder.clone(), ["host_vars", "group_vars"].map(|name| VarsFolder::find(folder, name)));
            }
            let Some([hosts, groups]) = self.seen.get_mut(folder) else { continue };
            for owner in owners {
                let (files, name) = match *owner {
                    Owner::Host(host) => (&mut *hosts, from.0.host_name(host)),
                    Owner::Group(group) => (&mut *groups, from.0.group_name(group)),
                };
                if let Some(files) = files {
                    from.0.combine(variables, &files.load(name, from)?);
                }
            }
        }
        Ok(())
    }
}

/// Ansible runs such a plugin unasked, so passing over it would silently change variables.
fn refuse_vars_plugins(folder: &Path) -> Result<()> {
    let runs_unasked = |path: &PathBuf| {
        let source = || std::fs::read_to_string(path).unwrap_or_default();
        path.extension().is_some_and(|it| it == "py")
            && source().contains("VarsModule")
            && !source().contains("REQUIRES_ENABLED = True")
    };
    match std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).find(runs_unasked) {
        Some(plugin) => Err(Error::general(format!("The vars plugin {} is not supported.", plugin.display()))),
        None => Ok(()),
    }
}

impl VarsFolder {
    fn find(parent: &Path, name: &str) -> Option<VarsFolder> {
        let path = parent.join(name);
        if path.exists() && !path.is_dir() {
            event::warn(format!("Found {name} that is not a directory, skipping: {}", path.display()));
        }
        path.is_dir().then(|| VarsFolder { path, loaded: HashMap::default() })
    }

    fn load(&mut self, name: &Str, (graph, loader): (&Graph, &Loader)) -> Result<Dict> {
        if let Some(known) = self.loaded.get(name) {
            return Ok(known.clone());
        }
        let mut variables = Dict::new();
        // A name such as that of a chroot must not lead out of the folder.
        for file in if name.starts_with('/') { Vec::new() } else { loader.find_vars_files(&self.path, name) } {
            match loader.load(&file)? {
                Value::Dict(more) => graph.combine(&mut variables, &more),
                other if other.is_truthy() => {
                    let message = format!("A variables file must hold a dictionary, not a {}.", other.type_name());
                    return Err(Error::parser(message).at(other.origin()).at(&Origin::of_file(&file)));
                }
                _ => {}
            }
        }
        self.loaded.insert(name.clone(), variables.clone());
        Ok(variables)
    }
}

impl Inventory {
    /// What the `group_vars` and `host_vars` in `folders` say.
    pub(super) fn file_variables(&mut self, folders: &[PathBuf], owners: &[Owner]) -> Result<Dict> {
        let mut variables = Dict::new();
        if self.vars_files.stage != Stage::Never {
            self.vars_files.overlay(&mut variables, folders, owners, (&self.graph, &self.loader))?;
        }
        Ok(variables)
    }

    fn demanded_variables(&mut self, folders: &[PathBuf], owners: &[Owner]) -> Result<Dict> {
        if self.vars_files.stage == Stage::Demand { self.file_variables(folders, owners) } else { Ok(Dict::new()) }
    }

    /// With `run_vars_plugins = start`, the files become part of the inventory.
    pub(super) fn absorb_vars_files(&mut self) -> Result<()> {
        if self.vars_files.stage != Stage::Start {
            return Ok(());
        }
        let folders = self.vars_files.folders.clone();
        for group in self.graph.groups().map(|(group, _)| group).collect::<Vec<_>>() {
            let variables = self.file_variables(&folders, &[Owner::Group(group)])?;
            self.graph.update_group_variables(group, &variables);
        }
        for host in self.hosts() {
            let variables = self.file_variables(&folders, &[Owner::Host(host)])?;
            self.graph.update_variables(host, &variables);
        }
        Ok(())
    }

    /// The variables that the sources give to these groups.
    pub(super) fn inline_variables(&self, groups: &[GroupId]) -> Dict {
        let mut variables = Dict::new();
        groups.iter().for_each(|group| self.graph.combine(&mut variables, &self.graph.group(*group).variables));
        variables
    }

    pub(super) fn group_variables(&mut self, groups: &[GroupId], playbook_folders: &[PathBuf]) -> Result<Dict> {
        let key = (groups.to_vec(), playbook_folders.to_vec());
        if let Some(known) = self.vars_files.merged.get(&key) {
            return Ok(known.clone());
        }
        let (config, source_folders) = (self.loader.config().clone(), self.vars_files.folders.clone());
        let owners: Vec<_> = groups.iter().copied().map(Owner::Group).collect();
        let mut variables = Dict::new();
        for entry in config.words(Setting::VariablePrecedence) {
            let layer = match entry {
                "all_inventory" => self.inline_variables(&[ALL]),
                "groups_inventory" => self.inline_variables(groups),
                "all_plugins_inventory" => self.demanded_variables(&source_folders, &[Owner::Group(ALL)])?,
                "all_plugins_play" => self.demanded_variables(playbook_folders, &[Owner::Group(ALL)])?,
                "groups_plugins_inventory" => self.demanded_variables(&source_folders, &owners)?,
                "groups_plugins_play" => self.demanded_variables(playbook_folders, &owners)?,
                unknown => {
                    event::warn(format!("Ignoring unknown variable precedence entry: {unknown}"));
                    continue;
                }
            };
            self.graph.combine(&mut variables, &layer);
        }
        self.vars_files.merged.insert(key, variables.clone());
        Ok(variables)
    }

    pub(super) fn own_variables(
        &mut self,
        host: HostId,
        groups: &[GroupId],
        playbook_folders: &[PathBuf],
    ) -> Result<Dict> {
        let mut variables = self.graph.host(host).variables.clone();
        let folders = [&self.vars_files.folders, playbook_folders].concat();
        let from_files = self.demanded_variables(&folders, &[Owner::Host(host)])?;
        variables.update(&self.identity(host, groups));
        self.graph.combine(&mut variables, &from_files);
        Ok(variables)
    }

    /// The variables that say who a host is.
    pub(super) fn identity(&self, host: HostId, groups: &[GroupId]) -> Dict {
        let name = self.host_name(host);
        let short = name.split('.').next().filter(|_| name.parse::<IpAddr>().is_err()).unwrap_or(name);
        let mut group_names: Vec<_> = groups.iter().map(|group| self.graph.group_name(*group)).collect();
        group_names.sort();
        crate::dict! {
            "inventory_hostname" => name,
            "inventory_hostname_short" => short,
            "group_names" => Value::from_iter(group_names),
        }
    }
}
