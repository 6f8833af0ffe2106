//! A collection's `meta/runtime.yml`: where its plugins have gone, and its groups of actions.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError};

use pep440_rs::VersionSpecifiers;
use serde::Deserialize;

use super::collections::is_core;
use super::{Installation, Loader};
use crate::config::{ANSIBLE_VERSION, Setting};
use crate::error::{Error, Result};
use crate::value::Origin;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Runtime {
    requires_ansible: Option<serde_yaml::Value>,
    /// By type of plugin.
    plugin_routing: Option<HashMap<String, Option<Routes>>>,
    action_groups: Option<HashMap<String, Vec<Member>>>,
}

type Routes = HashMap<String, Option<Route>>;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Route {
    pub redirect: Option<String>,
    pub deprecation: Option<Removal>,
    pub tombstone: Option<Removal>,
    /// The action plugin that runs this module.
    pub action_plugin: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Removal {
    pub warning_text: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum Member {
    Action(String),
    Metadata {
        metadata: GroupMetadata,
    },
    /// Ansible passes over what it does not understand here.
    Other(serde::de::IgnoredAny),
}

#[derive(Debug, Deserialize)]
pub struct GroupMetadata {
    extend_group: OneOrMany,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl GroupMetadata {
    /// The groups whose actions belong to this one too.
    pub fn extended(&self) -> &[String] {
        match &self.extend_group {
            OneOrMany::One(name) => std::slice::from_ref(name),
            OneOrMany::Many(names) => names,
        }
    }
}

impl Runtime {
    fn suits_this_version(&self) -> bool {
        let range = self.requires_ansible.as_ref().and_then(|it| it.as_str()?.parse::<VersionSpecifiers>().ok());
        range.zip(ANSIBLE_VERSION.parse().ok()).is_none_or(|(range, version)| range.contains(&version))
    }

    /// `kind` is the folder of that type of plugin, such as `modules` or `filter`.
    pub fn route(&self, kind: &str, name: &str) -> Option<&Route> {
        self.plugin_routing.as_ref()?.get(kind)?.as_ref()?.get(name)?.as_ref()
    }

    pub fn action_group(&self, name: &str) -> Option<&[Member]> {
        self.action_groups.as_ref()?.get(name).map(Vec::as_slice)
    }
}

impl Loader {
    /// Empty for a collection that has no such file, or is not installed. That of ansible-core is large, and best left unread.
    pub fn runtime(&self, collection: &str) -> Result<Arc<Runtime>> {
        let file = match is_core(collection) {
            true => Installation::find().map(|it| it.package.join("config/ansible_builtin_runtime.yml")),
            false => self.find_collection(collection).map(|folder| folder.join("meta/runtime.yml")),
        };
        let Some(file) = file.filter(|file| file.is_file()) else { return Ok(Arc::default()) };
        let mut known = self.runtimes.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(&file) {
            let runtime: Option<Runtime> = serde_yaml::from_str(&self.read_text(&file)?).map_err(|error| {
                let (line, column) = error.location().map_or((0, 0), |at| (at.line() as u32, at.column() as u32));
                Error::parser(format!("The collection {collection} has invalid metadata: {error}"))
                    .at(&Origin::of_file(&file).at(line, column))
            })?;
            let runtime = runtime.unwrap_or_default();
            if self.config.text(Setting::CollectionsOnAnsibleVersionMismatch) == "error"
                && !runtime.suits_this_version()
            {
                let message = format!("Collection {collection} does not support Ansible version {ANSIBLE_VERSION}");
                return Err(Error::parser(message).at(&Origin::of_file(&file)));
            }
            known.insert(file.clone(), Arc::new(runtime));
        }
        Ok(known[&file].clone())
    }
}
