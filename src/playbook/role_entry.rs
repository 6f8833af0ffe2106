//! How a role is asked for, and where it is found.

use std::path::{Path, PathBuf};

use super::builder::Builder;
use super::fields::Fields;
use super::keyword::Owner;
use super::parent::Parent;
use super::role::Role;
use crate::config::{Change, Setting, resolve_path};
use crate::error::{Cause, Error, Result};
use crate::event;
use crate::value::{Dict, List, Origin, Str, Value};
use crate::vars::Layers;

/// How a role comes into a play.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entrance {
    /// Under a play's `roles`, or a role's `dependencies`.
    Listed,
    Import,
    Include,
}

pub struct RoleEntry {
    pub name: Str,
    pub entrance: Entrance,
    pub written_at: Option<Origin>,
    /// The keys that are no keywords.
    pub params: Dict,
    pub vars: Dict,
    /// Its own `when` and `tags`, which make it another role than one with others.
    pub conditions: [Value; 2],
    pub public: Option<bool>,
    /// Beats the role's own.
    pub allow_duplicates: Option<bool>,
    pub validate: bool,
    pub files: RoleFiles,
}

/// The files that are read in place of `main`.
#[derive(Default)]
pub struct RoleFiles {
    pub tasks: Option<Str>,
    pub handlers: Option<Str>,
    pub vars: Option<Str>,
    pub defaults: Option<Str>,
}

impl RoleFiles {
    /// The `files` of the role at `path`.
    pub(super) fn added_to(&self, outer: Option<&Role>, path: &Path) -> Dict {
        let kinds = ["tasks", "handlers", "vars", "defaults"].into_iter();
        let named = kinds.zip([&self.tasks, &self.handlers, &self.vars, &self.defaults]);
        let own: Dict = named
            .filter_map(|(kind, file)| Some((kind, file.as_ref()?)))
            .collect();

        let mut all = outer.map(|role| role.files.clone()).unwrap_or_default();
        all.insert(path, own);
        all
    }
}

/// A role's collection, name and folder.
pub type Location = (Option<Str>, Str, PathBuf);

impl RoleEntry {
    pub fn named(name: Str) -> RoleEntry {
        RoleEntry {
            written_at: name.origin().cloned(),
            name,
            entrance: Entrance::Listed,
            params: Dict::new(),
            vars: Dict::new(),
            conditions: [List::new().into(), List::new().into()],
            public: None,
            allow_duplicates: None,
            validate: true,
            files: RoleFiles::default(),
        }
    }
}

impl Builder<'_> {
    /// Reads an item of `roles` or `dependencies`, and adds its keywords to `outer`'s.
    pub(super) fn role_entry(&self, item: &Value, outer: &Parent) -> Result<(RoleEntry, Parent)> {
        let mut parent = outer.nested(item.origin())?;
        let mapping = match item {
            Value::Dict(mapping) => mapping,
            Value::Str(name) if name.contains(',') => {
                return Err(
                    Error::general(format!("Invalid old style role requirement: {name}"))
                        .at(name.origin()),
                );
            }
            Value::Str(_) => {
                return Ok((
                    RoleEntry::named(self.render_name(item, &Layers::default())?),
                    parent,
                ));
            }
            _ => return Err(Error::parser("Invalid role definition.").at(item.origin())),
        };
        let mut fields = Fields::new(mapping, "RoleInclude");
        let names = [
            fields.take_given("role"),
            fields.take_given("name"),
            mapping.get("src").map(name_from_source),
        ];
        let name = names
            .into_iter()
            .flatten()
            .next()
            .filter(|name| name.as_str().is_some());
        let name = name.ok_or_else(|| {
            Error::general("role definitions must contain a role name").at(mapping.origin())
        })?;
        let conditions = ["when", "tags"].map(|name| {
            mapping
                .get(name)
                .map(Value::as_items)
                .unwrap_or_default()
                .iter()
                .collect()
        });
        if let Some(tags) = mapping.get("tags").filter(|tags| !tags.is_plain())
            && !self.loader().config().has(Change::RoleTagsAreRendered)
        {
            let warning = "tine renders these tags. From 2.15 to 2.18, ansible-core's --tags and --skip-tags see them as they are written.";
            event::warn_at(warning, tags.origin());
        }
        parent.inheritance.entries =
            fields.take_keywords(Owner::Role, &outer.inheritance.entries, self.loader())?;
        let vars = fields.take_vars(self.loader())?;
        let named = RoleEntry::named(self.render_name(&name, &Layers::default())?);
        Ok((
            RoleEntry {
                written_at: fields.origin,
                params: fields.rest,
                vars,
                conditions,
                ..named
            },
            parent,
        ))
    }

    /// `beside` is the folder that holds the role which depends on this one.
    pub(super) fn locate_role(
        &self,
        entry: &RoleEntry,
        collections: &[Str],
        beside: Option<&Path>,
    ) -> Result<Location> {
        if let Some((collection, name, path)) =
            self.loader().find_collection_role(&entry.name, collections)
        {
            return Ok((Some(collection), name, path));
        }
        let basedir = self.loader().basedir();
        let own = basedir.join("roles");
        let configured = self.manager.config().paths(Setting::RolesPath);
        let folders: Vec<_> = [own.as_path()]
            .into_iter()
            .chain(configured)
            .chain(beside)
            .chain([&*basedir])
            .collect();
        let existing =
            |folder: Option<&Path>| resolve_path(&entry.name, folder).canonicalize().ok();
        if let Some(path) = folders.iter().find_map(|folder| existing(Some(folder))) {
            return Ok((None, entry.name.clone(), path));
        }
        let path = existing(None).ok_or_else(|| {
            let searched = collections
                .iter()
                .map(Str::to_string)
                .chain(folders.iter().map(|it| it.display().to_string()));
            let message = format!(
                "The role '{}' was not found in: {}",
                entry.name,
                searched.collect::<Vec<_>>().join(":")
            );
            let known = std::fs::read_dir(&own)
                .into_iter()
                .flatten()
                .flatten()
                .map(|role| role.file_name().display().to_string());
            Error::general(message)
                .because(Cause::NotInstalled)
                .at(entry.name.origin())
                .at(entry.written_at.as_ref())
                .suggesting(&entry.name, known)
        })?;
        Ok((
            None,
            entry.name.rsplit('/').next().unwrap_or_default().into(),
            path,
        ))
    }
}

/// The name under which `ansible-galaxy` installs a dependency that is given by its `src`.
fn name_from_source(source: &Value) -> Value {
    let source = source.to_text();
    let last = source
        .split(',')
        .next()
        .and_then(|address| address.rsplit('/').next())
        .unwrap_or_default();
    last.trim_end_matches(".git")
        .trim_end_matches(".tar.gz")
        .into()
}
