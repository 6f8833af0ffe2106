//! What the name of a module or action stands for.

use std::path::PathBuf;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::collections::is_core;
use super::runtime::{Member, Removal};
use super::{Loader, PluginKind, split_qualified};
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

pub fn builtin_modules() -> impl Iterator<Item = &'static str> {
    BUILTIN_MODULES.split(' ')
}

/// What a name is looked up as.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    ActionOrModule,
    Module,
}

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
    /// `collections` are searched for a short name, and `ansible.legacy` if there are none.
    pub fn resolve_action(&self, name: &Str, collections: &[Str]) -> Result<Resolved> {
        self.resolve_name(Wanted::ActionOrModule, name, collections)
    }

    /// Like [`Loader::resolve_action`], for an action plugin that runs a module.
    pub fn resolve_module(&self, name: &Str, collections: &[Str]) -> Result<Resolved> {
        self.resolve_name(Wanted::Module, name, collections)
    }

    fn resolve_name(&self, wanted: Wanted, name: &Str, collections: &[Str]) -> Result<Resolved> {
        let in_collection = |collection: &str, short| self.routed(wanted, collection, short, 0).transpose();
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
    fn routed(&self, wanted: Wanted, collection: &str, name: &str, redirects: usize) -> Result<Option<Resolved>> {
        let found = self.found_in(wanted, collection, name);
        if found.is_some() && is_core(collection) {
            return Ok(found);
        }
        let runtime = self.runtime(collection)?;
        let of_action = runtime.route("action", name).filter(|_| wanted != Wanted::Module);
        let Some(route) = runtime.route("modules", name).or(of_action) else { return Ok(found) };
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
        if redirects == MAX_REDIRECTS {
            return Err(Error::general(format!("The redirects of {collection}.{name} form a loop.")));
        }
        let follow = |target: Option<&String>| {
            let target = target.map(|target| split_qualified(target).unwrap_or((collection, target)));
            target.map(|(collection, name)| self.routed(wanted, collection, name, redirects + 1)).transpose()
        };
        let resolved = follow(route.redirect.as_ref())?.unwrap_or(found);
        // Many modules may share one action plugin.
        let shared = route.action_plugin.as_ref().or(of_action.and_then(|it| it.redirect.as_ref()));
        let shared = follow(shared.filter(|it| wanted != Wanted::Module && Some(*it) != route.redirect.as_ref()))?;
        Ok(match (resolved, shared.flatten()) {
            (Some(module), Some(action)) => Some(Resolved { action_file: action.action_file, ..module }),
            (module, action) => module.or(action),
        })
    }

    fn found_in(&self, wanted: Wanted, collection: &str, name: &str) -> Option<Resolved> {
        let takes_action = |_: &PathBuf| wanted != Wanted::Module;
        match collection {
            "ansible.builtin" if name == "yum" => Some(Resolved::builtin("dnf")),
            "ansible.builtin" => BUILTIN_MODULES.split(' ').find(|known| *known == name).map(Resolved::builtin),
            "ansible.legacy" => {
                let module_file = self.find_plugin(PluginKind::Module, name);
                let action_file = self.find_plugin(PluginKind::Action, name).filter(takes_action);
                let builtin = self.found_in(wanted, "ansible.builtin", name);
                if module_file.is_none() && action_file.is_none() {
                    return builtin;
                }
                let builtin = builtin.and_then(|resolved| resolved.builtin).filter(|_| action_file.is_none());
                Some(Resolved { name: name.into(), builtin, module_file, action_file })
            }
            _ => {
                let plugins = self.find_collection(collection)?.join("plugins");
                let (subfolder, stem) = name.rsplit_once('.').unwrap_or(("", name));
                let folder = |kind| plugins.join(kind).join(subfolder.replace('.', "/"));
                let in_python = |kind| Some(folder(kind).join(format!("{stem}.py"))).filter(|file| file.is_file());
                let module_file = in_python("modules").or_else(|| {
                    let mut files = foldhash::HashMap::default();
                    self.list_plugins(&folder("modules"), 1, &mut files);
                    files.remove(stem)
                });
                let (name, action_file) =
                    (format!("{collection}.{name}").into(), in_python("action").filter(takes_action));
                let exists = module_file.is_some() || action_file.is_some();
                exists.then_some(Resolved { name, builtin: None, module_file, action_file })
            }
        }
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
