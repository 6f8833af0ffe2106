//! What the name of a module or action stands for.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Loader, PluginKind, Router, split_qualified};
use crate::config::Change;
use crate::error::{Error, Result};
use crate::event;
use crate::value::Str;

/// The modules of ansible-core for which it has an action too, and those for which it has none.
const BUILTIN_ACTIONS: &str = "add_host assemble assert async_status command copy debug dnf fail fetch gather_facts \
    group_by include_vars package pause raw reboot script service set_fact set_stats shell template unarchive uri \
    validate_argument_spec wait_for_connection";
const OTHER_BUILTIN_MODULES: &str = "apt apt_key apt_repository blockinfile cron deb822_repository debconf dnf5 \
    dpkg_selections expect file find get_url getent git group hostname import_playbook import_role import_tasks \
    include_role include_tasks iptables known_hosts lineinfile meta mount_facts package_facts ping pip replace rpm_key \
    service_facts setup slurp stat subversion systemd systemd_service sysvinit tempfile user wait_for yum_repository";

pub fn builtin_modules() -> impl Iterator<Item = &'static str> {
    BTreeSet::from_iter(
        BUILTIN_ACTIONS
            .split(' ')
            .chain(OTHER_BUILTIN_MODULES.split(' ')),
    )
    .into_iter()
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
        Resolved {
            name: format!("ansible.builtin.{name}").into(),
            builtin: Some(name.into()),
            ..Resolved::default()
        }
    }
}

/// A name is looked up twice, as a module and as an action, and the two may lead to different
/// places.
struct Search<'a> {
    loader: &'a Loader,
    /// Searched for a short name. If there are none, `ansible.legacy` is.
    collections: &'a [Str],
    warns: bool,
}

impl Loader {
    pub fn resolve_action(&self, name: &Str, collections: &[Str]) -> Result<Resolved> {
        required(
            name,
            Search {
                loader: self,
                collections,
                warns: true,
            }
            .action(name),
        )
    }

    /// Like [`Loader::resolve_action`], for an action plugin that runs a module.
    pub fn resolve_module(&self, name: &Str, collections: &[Str]) -> Result<Resolved> {
        let found = Search {
            loader: self,
            collections,
            warns: true,
        }
        .find(PluginKind::Module, name);
        required(name, found.map(|found| found.map(|(module, _)| module)))
    }

    /// For a name that the user has not written, and may never use.
    pub(super) fn resolve_quietly(&self, name: &str) -> Option<Resolved> {
        Search {
            loader: self,
            collections: &[],
            warns: false,
        }
        .action(name)
        .ok()?
    }
}

fn required(name: &Str, found: Result<Option<Resolved>>) -> Result<Resolved> {
    found
        .map_err(|error| error.at(name.origin()))?
        .ok_or_else(|| {
            let cause =
                "This often indicates a misspelling, missing collection, or incorrect module path.";
            Error::parser(format!("couldn't resolve module/action '{name}'. {cause}"))
                .at(name.origin())
                .suggesting(
                    name.trim_start_matches("ansible.builtin."),
                    builtin_modules(),
                )
        })
}

impl Search<'_> {
    fn action(&self, name: &str) -> Result<Option<Resolved>> {
        let (module, shared_action) = self.find(PluginKind::Module, name)?.unzip();
        self.warn_of_namesake(name);
        let find_action = |name| {
            Ok::<_, Error>(
                self.find(PluginKind::Action, name)?
                    .map(|(action, _)| action),
            )
        };
        // Many modules may share one action plugin. Each keeps its own name, and so its own
        // defaults.
        let (action, is_shared) = match &shared_action.flatten() {
            Some(shared) => (find_action(shared)?, true),
            None => (find_action(name)?, false),
        };
        Ok(match (module, action) {
            (Some(module), Some(action)) => {
                let name = if is_shared { module.name } else { action.name };
                Some(Resolved {
                    name,
                    module_file: module.module_file,
                    ..action
                })
            }
            (module, action) => module.or(action),
        })
    }

    fn warn_of_namesake(&self, name: &str) {
        if let Some(short) = name.strip_prefix("ansible.builtin.")
            && self.warns
            && !self.loader.config().has(Change::BuiltinNamesAreKeptApart)
            && self.loader.find_plugin(PluginKind::Module, short).is_some()
        {
            event::warn(format!(
                "'{name}' is the built-in module, and '{short}' is the project's. Before 2.19, \
                 ansible-core runs whichever comes first in a run under both names."
            ));
        }
    }

    /// Also gives the action plugin that a collection names for its module.
    fn find(&self, kind: PluginKind, name: &str) -> Result<Option<(Resolved, Option<String>)>> {
        if self
            .loader
            .rejected_modules()?
            .iter()
            .any(|rejected| rejected == name)
        {
            return Ok(None);
        }
        let is_at_home = |collection: &str, name: &str| {
            [PluginKind::Module, PluginKind::Action]
                .iter()
                .any(|kind| self.found_in(*kind, collection, name).is_some())
        };
        let folder = if kind == PluginKind::Module {
            "modules"
        } else {
            "action"
        };
        let router = Router {
            loader: self.loader,
            kind: folder,
            warns: self.warns,
            is_at_home: &is_at_home,
        };
        let candidates = match split_qualified(name) {
            Some(qualified) => vec![qualified],
            None if self.collections.is_empty() => vec![("ansible.legacy", name)],
            None => self
                .collections
                .iter()
                .map(|collection| (collection.as_str(), name))
                .collect(),
        };
        for (collection, name) in candidates {
            let end = router.follow(collection, name)?;
            if let Some(found) = self.found_in(kind, &end.collection, &end.name) {
                return Ok(Some((found, end.action_plugin)));
            }
        }
        Ok(None)
    }

    fn found_in(&self, kind: PluginKind, collection: &str, name: &str) -> Option<Resolved> {
        let is_module = kind == PluginKind::Module;
        let builtin = || {
            let name = if name == "yum" { "dnf" } else { name };
            let others = if is_module { OTHER_BUILTIN_MODULES } else { "" };
            BUILTIN_ACTIONS
                .split(' ')
                .chain(others.split_whitespace())
                .find(|it| *it == name)
                .map(Resolved::builtin)
        };
        let (name, file, builtin) = match collection {
            "ansible.builtin" => return builtin(),
            "ansible.legacy" => match self.loader.find_plugin(kind, name) {
                Some(file) => (
                    name.into(),
                    file,
                    builtin().and_then(|it| it.builtin).filter(|_| is_module),
                ),
                None => return builtin(),
            },
            _ => (
                format!("{collection}.{name}").into(),
                self.file_in(kind, collection, name)?,
                None,
            ),
        };
        let (module_file, action_file) = if is_module {
            (Some(file), None)
        } else {
            (None, Some(file))
        };
        Some(Resolved {
            name,
            builtin,
            module_file,
            action_file,
        })
    }

    fn file_in(&self, kind: PluginKind, collection: &str, name: &str) -> Option<PathBuf> {
        let (subfolder, stem) = name.rsplit_once('.').unwrap_or(("", name));
        let plugins = if kind == PluginKind::Module {
            "plugins/modules"
        } else {
            "plugins/action"
        };
        let folder = self
            .loader
            .find_collection(collection)?
            .join(plugins)
            .join(subfolder.replace('.', "/"));
        let in_python = folder.join(format!("{stem}.py"));
        if in_python.is_file() {
            return Some(in_python);
        }
        // A module may be in any language.
        let mut files = foldhash::HashMap::default();
        if kind == PluginKind::Module {
            self.loader.list_plugins(&folder, 1, &mut files);
        }
        files.remove(stem)
    }
}
