//! A role: its variables, its dependencies, its tasks and its handlers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tine_utils::paths::absolute;

use super::argument_spec;
use super::block::{Block, Item};
use super::builder::Builder;
use super::fields::{Fields, search_order};
use super::keyword::{Keywords, Owner};
use super::parent::Parent;
use super::role_entry::{Entrance, RoleEntry};
use super::task::Task;
use crate::config::{Change, Setting};
use crate::dict;
use crate::error::{Cause, Error, Result};
use crate::loader::collect_vars_files;
use crate::value::{Dict, Str, Value};
use crate::vars::{HashBehaviour, Level};

/// One use of a role.
#[derive(Clone, Debug)]
pub struct Role {
    pub name: Str,
    pub collection: Option<Str>,
    pub path: PathBuf,
    /// Equal for uses that count as the same, of which only the first runs.
    pub identity: usize,
    pub allow_duplicates: bool,
    /// Whether the whole play sees `exported_defaults` and `exported_vars`.
    pub public: bool,
    pub params: Dict,
    /// By folder, the files that it and the roles that led to it read in place of `main`.
    pub files: Dict,
    /// Whether it came into the play through the keyword `roles`, directly or not.
    pub is_under_roles: bool,
    /// With those of its dependencies.
    pub exported_defaults: Dict,
    pub exported_vars: Dict,
    /// Direct or not.
    pub dependency_names: Vec<Str>,
    /// The role that depends on this one, or brought it in.
    outer: Option<Arc<Role>>,
    /// What roles inside this one inherit: from it, and from the roles that it is inside.
    lineage_defaults: Dict,
    lineage_vars: Dict,
    lineage_params: Dict,
}

pub struct LoadedRole {
    pub role: Arc<Role>,
    /// Both begin with those of the dependencies.
    pub tasks: Vec<Item>,
    pub handlers: Vec<Vec<Arc<Task>>>,
}

impl Role {
    pub fn full_name(&self) -> Str {
        self.collection.as_ref().map_or_else(
            || self.name.clone(),
            |collection| format!("{collection}.{}", self.name).into(),
        )
    }

    /// Whether it is that use of a role, or has been brought in by it.
    pub(super) fn is_within(&self, other: &Role) -> bool {
        let key = |role: &Role| (role.identity, role.outer.as_ref().map(|it| it.identity));
        let mut lineage = std::iter::successors(Some(self), |role| role.outer.as_deref());
        lineage.any(|role| key(role) == key(other))
    }

    pub(super) fn search_path(&self) -> Vec<PathBuf> {
        std::iter::successors(Some(self), |role| role.outer.as_deref())
            .map(|role| role.path.clone())
            .collect()
    }

    fn add_dependencies(&mut self, dependencies: &[LoadedRole], behaviour: HashBehaviour) {
        let roles = || dependencies.iter().map(|loaded| &*loaded.role);
        self.exported_defaults = behaviour.combined(
            roles()
                .map(|role| &role.exported_defaults)
                .chain([&self.exported_defaults]),
        );
        self.exported_vars = behaviour.combined(
            roles()
                .map(|role| &role.exported_vars)
                .chain([&self.exported_vars]),
        );
        for role in roles() {
            self.dependency_names.extend(
                role.dependency_names
                    .iter()
                    .cloned()
                    .chain([role.full_name()]),
            );
        }
    }

    fn magic_variables(&self) -> Dict {
        dict! {
            "role_name" => &self.name,
            "role_path" => &self.path,
            "role_uuid" => format!("{:032x}", fastrand::u128(..)),
            "ansible_collection_name" => self.collection.as_ref(),
            "ansible_role_name" => self.full_name(),
        }
    }
}

/// `meta/main.yml`
#[derive(Default)]
struct Metadata {
    allow_duplicates: bool,
    dependencies: Vec<Value>,
    collections: Vec<Str>,
    argument_specs: Value,
}

impl Builder<'_> {
    /// `parent` has the entry's keywords already. `beside` is where a dependency may be, next to
    /// its dependent.
    pub(super) fn role(
        &mut self,
        entry: RoleEntry,
        mut parent: Parent,
        collections: &[Str],
        beside: Option<&Path>,
    ) -> Result<LoadedRole> {
        let behaviour = self.manager.behaviour();
        let (mut role, metadata) = self.open_role(&entry, &parent, collections, beside)?;
        let own_collection = role
            .collection
            .clone()
            .or_else(|| self.contents.default_collection.clone());
        let last = if role.collection.is_some() {
            "ansible.builtin"
        } else {
            "ansible.legacy"
        };
        let collections = search_order(
            own_collection
                .into_iter()
                .chain(metadata.collections)
                .collect(),
            last,
        );

        parent.include_folders.clear();
        parent.role = Some(Arc::new(role.clone()));
        let mut dependencies = Vec::new();
        for item in &metadata.dependencies {
            let (dependency, parent) = self.role_entry(item, &parent)?;
            dependencies.push(self.role(dependency, parent, &collections, role.path.parent())?);
        }
        role.add_dependencies(&dependencies, behaviour);

        let defaults = dependencies
            .iter()
            .map(|loaded| &loaded.role.exported_defaults)
            .chain([&role.lineage_defaults]);
        let vars = role
            .outer
            .iter()
            .map(|outer| &outer.lineage_vars)
            .chain([&role.exported_vars]);
        parent
            .layers
            .set(Level::RoleDefaults, behaviour.combined(defaults));
        parent.layers.set(Level::RoleVars, behaviour.combined(vars));
        parent.layers.set(Level::RoleEntryVars, entry.vars.clone());
        parent
            .layers
            .set(Level::RoleParams, role.lineage_params.clone());
        parent.layers.set(Level::RoleMagic, role.magic_variables());
        // A role never searches the play's collections, even if it names none.
        parent.keywords = Arc::new(Keywords {
            collections,
            ..parent.inheritance.for_tasks()
        });
        parent.inheritance.role_start = Some(parent.keywords.clone());
        parent.inheritance.vars_in_role = Dict::new();
        let role = Arc::new(role);
        parent.role = Some(role.clone());

        let mut loaded = LoadedRole {
            role,
            tasks: Vec::new(),
            handlers: Vec::new(),
        };
        for dependency in dependencies {
            loaded.tasks.extend(dependency.tasks);
            loaded.handlers.extend(dependency.handlers);
        }
        self.add_role_tasks(&mut loaded, &entry, &metadata.argument_specs, parent)?;
        Ok(loaded)
    }

    /// Finds the role, and reads all that its dependencies inherit.
    fn open_role(
        &mut self,
        entry: &RoleEntry,
        parent: &Parent,
        collections: &[Str],
        beside: Option<&Path>,
    ) -> Result<(Role, Metadata)> {
        let behaviour = self.manager.behaviour();
        let (collection, name, path) = self.locate_role(entry, collections, beside)?;
        if collection.is_none() {
            self.loader().add_plugins_beside(&path);
        }
        let files = &entry.files;
        let vars = self.role_variables(&path, "vars", files.vars.as_ref())?;
        let defaults = self.role_variables(&path, "defaults", files.defaults.as_ref())?;
        let metadata = self.role_metadata(&path)?;
        let outer = parent.role.clone();
        let lineage = |of_outer: fn(&Role) -> &Dict, own: &[&Dict]| {
            behaviour.combined(
                outer
                    .as_deref()
                    .map(of_outer)
                    .into_iter()
                    .chain(own.iter().copied()),
            )
        };
        let identity = [
            Value::from_iter([collection.as_ref(), Some(&name)]),
            Value::from(&path),
            Value::from_iter([entry.params.clone(), entry.vars.clone()]),
            Value::from_iter(&entry.conditions),
            Value::from_iter(
                [&files.tasks, &files.handlers, &files.vars, &files.defaults].map(Option::as_ref),
            ),
            Value::from(entry.entrance == Entrance::Listed),
        ];
        let role = Role {
            identity: self
                .contents
                .role_identities
                .insert_full(Value::from_iter(identity))
                .0,
            allow_duplicates: entry.allow_duplicates.unwrap_or(metadata.allow_duplicates),
            public: entry
                .public
                .unwrap_or(!self.manager.config().flag(Setting::PrivateRoleVars)),
            lineage_defaults: lineage(|outer| &outer.lineage_defaults, &[&defaults]),
            lineage_vars: lineage(|outer| &outer.lineage_vars, &[&entry.vars, &vars]),
            lineage_params: lineage(|outer| &outer.lineage_params, &[&entry.params]),
            params: entry.params.clone(),
            files: files.added_to(outer.as_deref(), &path),
            is_under_roles: outer
                .as_ref()
                .map_or(entry.entrance == Entrance::Listed, |outer| {
                    outer.is_under_roles
                }),
            exported_defaults: defaults,
            exported_vars: vars,
            dependency_names: Vec::new(),
            outer,
            name,
            collection,
            path,
        };
        Ok((role, metadata))
    }

    fn add_role_tasks(
        &mut self,
        loaded: &mut LoadedRole,
        entry: &RoleEntry,
        specs: &Value,
        parent: Parent,
    ) -> Result<()> {
        let keywords = Keywords {
            collections: parent.keywords.collections.clone(),
            ..parent.inheritance.for_handlers()
        };
        let mut for_handlers = Parent {
            in_handlers: true,
            keywords: keywords.into(),
            ..parent.clone()
        };
        if let Some(vars) = parent.inheritance.handler_vars() {
            for_handlers.layers.set(Level::TaskVars, vars.clone());
        }
        let for_handlers = Arc::new(for_handlers);
        let parent = Arc::new(parent);
        let entry_point = entry.files.tasks.as_deref().unwrap_or("main");
        if let Some(spec) = specs
            .get(entry_point)
            .filter(|spec| entry.validate && spec.is_truthy())
        {
            loaded.tasks.push(
                Block::of(vec![
                    argument_spec::role_task(&loaded.role, entry_point, spec, &parent).into(),
                ])
                .into(),
            );
        }
        let tasks = self.role_file(&loaded.role.path, "tasks", entry.files.tasks.as_ref())?;
        loaded.tasks.extend(self.blocks(&tasks, &parent, None)?);
        loaded
            .tasks
            .push(Block::of(vec![Task::implicit("role_complete", &parent).into()]).into());
        let handlers =
            self.role_file(&loaded.role.path, "handlers", entry.files.handlers.as_ref())?;
        loaded
            .handlers
            .extend(self.handlers(&handlers, &for_handlers, None)?);
        Ok(())
    }

    fn role_metadata(&self, role: &Path) -> Result<Metadata> {
        let mut metadata = Metadata::default();
        match self.role_file(role, "meta", None)? {
            Value::None => {}
            Value::Dict(mapping) => {
                let mut fields = Fields::new(&mapping, "RoleMetadata");
                // Ansible does not convert it, and runs a role once only for False itself.
                metadata.allow_duplicates = fields
                    .take("allow_duplicates")
                    .is_some_and(|allow| allow.as_bool() != Some(false));
                metadata.argument_specs = fields.take("argument_specs").unwrap_or_default();
                metadata.collections = fields.take_collections()?.unwrap_or_default();
                metadata.dependencies = match fields.take("dependencies").filter(Value::is_truthy) {
                    Some(Value::List(items)) => items.to_vec(),
                    Some(_) => return Err(fields.error("Expected role dependencies to be a list.")),
                    None => Vec::new(),
                };
                // Ansible accepts these here, and they have no effect.
                fields.take_keywords(Owner::Play, &Arc::default(), self.loader())?;
                let _unused = ["galaxy_info", "name", "vars"].map(|name| fields.take(name));
                fields.finish()?;
            }
            other => {
                return Err(Error::parser(format!(
                    "the 'meta/main.yml' for role {} is not a dictionary",
                    role.display()
                ))
                .at(other.origin()));
            }
        }
        if let Some(file) = find_role_files(&role.join("meta"), "argument_specs", false).first() {
            metadata.argument_specs = self
                .loader()
                .load(file)?
                .get("argument_specs")
                .cloned()
                .unwrap_or_default();
        }

        let specs = &metadata.argument_specs;
        if specs.is_truthy() && specs.as_dict().is_none() {
            return Err(
                Error::parser("A role's `argument_specs` must be a dictionary.").at(specs.origin()),
            );
        }
        Ok(metadata)
    }

    /// The data of each file that `name`, or else `main`, stands for in one of the role's folders.
    fn role_files(
        &self,
        role: &Path,
        part: &str,
        name: Option<&Str>,
        may_be_folder: bool,
    ) -> Result<Vec<Value>> {
        let folder = role.join(part);
        let files = find_role_files(&folder, name.map_or("main", Str::as_str), may_be_folder);
        let needs_file = folder.is_dir() || self.manager.config().has(Change::RoleFilesFailTheTask);
        if let Some(name) = name.filter(|_| needs_file) {
            let fault = |message: String| {
                Error::parser(message)
                    .at(name.origin())
                    .because(Cause::NoSuchRoleFile)
            };
            if files.is_empty() {
                return Err(fault(format!(
                    "Could not find specified file in role: {part}/{name}"
                )));
            } else if files
                .iter()
                .any(|file| !absolute(file).starts_with(&folder))
            {
                let message = format!(
                    "Failed loading '{name}' as it is not inside the expected role path: '{}'",
                    folder.display()
                );
                return Err(fault(message));
            }
        }
        files
            .iter()
            .map(|file| self.loader().load(file))
            .filter(|data| !data.as_ref().is_ok_and(|it| !it.is_truthy()))
            .collect()
    }

    fn role_file(&self, role: &Path, part: &str, name: Option<&Str>) -> Result<Value> {
        Ok(self
            .role_files(role, part, name, false)?
            .pop()
            .unwrap_or_default())
    }

    fn role_variables(&self, role: &Path, part: &str, name: Option<&Str>) -> Result<Dict> {
        let files = self.role_files(role, part, name, true)?;
        if let Some(data) = files.iter().find(|data| data.as_dict().is_none()) {
            let message = format!(
                "The {part} file of the role {} must contain a dictionary of variables",
                role.display()
            );
            return Err(Error::parser(message).at(data.origin()));
        }
        Ok(self
            .manager
            .behaviour()
            .combined(files.iter().filter_map(Value::as_dict)))
    }
}

fn find_role_files(folder: &Path, name: &str, may_be_folder: bool) -> Vec<PathBuf> {
    let extensions = if name == "main" {
        [".yml", ".yaml", ".json", ""]
    } else {
        ["", ".yml", ".yaml", ".json"]
    };
    let mut candidates = extensions
        .iter()
        .map(|extension| folder.join(format!("{name}{extension}")));
    let mut files = Vec::new();
    match candidates.find(|path| {
        if may_be_folder {
            path.exists()
        } else {
            path.is_file()
        }
    }) {
        Some(path) if path.is_dir() => collect_vars_files(&path, &extensions, &mut files),
        found => files.extend(found),
    }
    files
}
