//! What the name of a module or action stands for.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::runtime::{Member, Removal};
use super::{Loader, split_qualified};
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::event::{self, Notice};
use crate::value::Str;

const MAX_REDIRECTS: usize = 32;

/// Every module of ansible-core, whether or not tine has it natively.
const BUILTIN_MODULES: &str = "add_host apt apt_key apt_repository assemble assert async_status blockinfile command \
    copy cron deb822_repository debconf debug dnf dnf5 dpkg_selections expect fail fetch file find gather_facts \
    get_url getent git group group_by hostname import_playbook import_role import_tasks include_role include_tasks \
    include_vars iptables known_hosts lineinfile meta mount_facts package package_facts pause ping pip raw reboot \
    replace rpm_key script service service_facts set_fact set_stats setup shell slurp stat subversion systemd \
    systemd_service sysvinit tempfile template unarchive uri user validate_argument_spec wait_for \
    wait_for_connection yum_repository";

const PLUGIN_FOLDERS: &str = "library module_utils action_plugins become_plugins cache_plugins callback_plugins \
    connection_plugins filter_plugins inventory_plugins lookup_plugins shell_plugins strategy_plugins test_plugins \
    vars_plugins";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Resolved {
    /// Fully qualified, apart from a project's own module, which has no collection.
    pub name: Str,
    /// The short name of the built-in action or module, unless an action plugin takes its place.
    pub builtin: Option<Str>,
    /// A module of the project or of a collection, which beats a built-in one.
    pub module_file: Option<PathBuf>,
    pub action_file: Option<PathBuf>,
}

impl Resolved {
    pub fn builtin(name: &str) -> Resolved {
        Resolved { name: format!("ansible.builtin.{name}").into(), builtin: Some(name.into()), ..Resolved::default() }
    }
}

impl Loader {
    /// Makes the plugins beside a playbook, or in a role, known.
    pub fn add_plugins_beside(&self, folder: &Path) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| PLUGIN_FOLDERS.split(' ').any(|name| entry.file_name() == name)) {
            if !self.places().plugins.contains(&entry.path()) {
                self.change_places(|places| places.plugins.push(entry.path()));
            }
        }
    }

    /// `collections` are searched for a short name, and `ansible.legacy` if there are none.
    pub fn resolve_action(&self, name: &Str, collections: &[Str]) -> Result<Resolved> {
        let in_collection = |collection: &str, short| self.routed_action(collection, short, 0).transpose();
        let found = match split_qualified(name) {
            Some((collection, short)) => in_collection(collection, short),
            None if collections.is_empty() => in_collection("ansible.legacy", name),
            None => collections.iter().find_map(|collection| in_collection(collection, name)),
        };
        let found = found.transpose().map_err(|error| error.at(name.origin()))?;
        found.ok_or_else(|| {
            let cause = "This often indicates a misspelling, missing collection, or incorrect module path.";
            Error::parser(format!("couldn't resolve module/action '{name}'. {cause}"))
                .at(name.origin())
                .suggesting(name.trim_start_matches("ansible.builtin."), BUILTIN_MODULES.split(' '))
        })
    }

    /// Follows the collection's redirects, and heeds its deprecations and tombstones.
    fn routed_action(&self, collection: &str, name: &str, redirects: usize) -> Result<Option<Resolved>> {
        let runtime = self.runtime(collection)?;
        let Some(route) = runtime.route("action", name).or_else(|| runtime.route("modules", name)) else {
            return Ok(self.action_in(collection, name));
        };
        let advice = |removal: &Removal| removal.warning_text.clone().unwrap_or_default();
        if let Some(tombstone) = &route.tombstone {
            return Err(Error::general(format!(
                "The '{collection}.{name}' module has been removed. {}",
                advice(tombstone)
            )));
        } else if let Some(deprecation) = &route.deprecation {
            let message = format!("{collection}.{name} has been deprecated. {}", advice(deprecation));
            event::notify(Notice::Deprecation { message, version: None, origin: None });
        }
        match route.redirect.as_deref().and_then(split_qualified) {
            Some(_) if redirects == MAX_REDIRECTS => {
                Err(Error::general(format!("The redirects of {collection}.{name} form a loop.")))
            }
            Some((collection, name)) => self.routed_action(collection, name, redirects + 1),
            None => Ok(self.action_in(collection, name)),
        }
    }

    fn action_in(&self, collection: &str, name: &str) -> Option<Resolved> {
        match collection {
            "ansible.builtin" if name == "yum" => Some(Resolved::builtin("dnf")),
            "ansible.builtin" => BUILTIN_MODULES.split(' ').find(|known| *known == name).map(Resolved::builtin),
            "ansible.legacy" => {
                let module_file = self.find_plugin("library", Setting::ModulePath, name);
                let action_file = self.find_plugin("action_plugins", Setting::ActionPluginPath, name);
                let builtin = self.action_in("ansible.builtin", name);
                if module_file.is_none() && action_file.is_none() {
                    return builtin;
                }
                let builtin = builtin.and_then(|resolved| resolved.builtin).filter(|_| action_file.is_none());
                Some(Resolved { name: name.into(), builtin, module_file, action_file })
            }
            _ => {
                let plugins = self.find_collection(collection)?.join("plugins");
                let (subfolder, stem) = name.rsplit_once('.').unwrap_or(("", name));
                let find = |kind| self.plugin_in(&plugins.join(kind).join(subfolder.replace('.', "/")), stem);
                let (module_file, action_file) = (find("modules"), find("action"));
                let name = format!("{collection}.{name}").into();
                let exists = module_file.is_some() || action_file.is_some();
                exists.then_some(Resolved { name, builtin: None, module_file, action_file })
            }
        }
    }

    /// Finds a plugin outside collections, in the folders called `kind` and then in those of `setting`.
    pub fn find_plugin(&self, kind: &str, setting: Setting, name: &str) -> Option<PathBuf> {
        let places = self.places();
        let beside = places.plugins.iter().map(PathBuf::as_path).filter(|folder| folder.ends_with(kind));
        beside.chain(self.config.paths(setting)).find_map(|folder| self.plugin_in(folder, name))
    }

    fn plugin_in(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        let is_ignored = |path: &Path| {
            self.config.words(Setting::ModuleIgnoreExts).any(|ending| path.to_string_lossy().ends_with(ending))
        };
        let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        let named = paths.filter(|path| path.file_stem().is_some_and(|stem| stem == name) && !is_ignored(path));
        named.filter(|path| path.is_file()).min_by_key(|path| path.extension().is_none_or(|ending| ending != "py"))
    }

    /// The qualified names of the actions in a group of `module_defaults`.
    pub fn action_group(&self, name: &Str) -> Result<Vec<Str>> {
        let (mut groups, mut actions) = (IndexSet::from([name.to_string()]), Vec::new());
        let mut next = 0;
        while let Some(group) = groups.get_index(next).cloned() {
            next += 1;
            let (collection, short) = split_qualified(&group).unwrap_or(("ansible.builtin", &group));
            let runtime = self.runtime(collection)?;
            let members = runtime.action_group(&group).or_else(|| runtime.action_group(short));
            if members.is_none() && next == 1 {
                let message =
                    format!("Error loading module_defaults: could not resolve the module_defaults group {name}");
                return Err(Error::parser(message).at(name.origin()));
            }
            let qualified =
                |name: &String| split_qualified(name).map_or_else(|| format!("{collection}.{name}"), |_| name.clone());
            for member in members.unwrap_or_default() {
                match member {
                    Member::Action(action) => {
                        actions.extend(self.resolve_action(&qualified(action).into(), &[]).map(|it| it.name))
                    }
                    Member::Metadata { metadata } => groups.extend(metadata.extended().iter().map(qualified)),
                    Member::Other(_) => {}
                }
            }
        }
        Ok(actions)
    }
}
