//! Reads one mapping of a playbook, key by key, and refuses the keys that nobody asked for.

use std::sync::Arc;

use super::keyword::{Keyword, Keywords, ModuleDefaults, Owner, Type};
use crate::config::Change;
use crate::error::{Error, Result};
use crate::event;
use crate::loader::Loader;
use crate::value::{Dict, Origin, Str, Value};
use crate::vars::checked_variables;

pub struct Fields {
    /// What has not been taken yet.
    pub rest: Dict,
    pub origin: Option<Origin>,
    /// As errors name the mapping.
    kind: &'static str,
    /// For advice on a misspelt key.
    asked: Vec<&'static str>,
}

impl Fields {
    pub fn new(mapping: &Dict, kind: &'static str) -> Fields {
        Fields {
            rest: mapping.clone(),
            origin: mapping.origin().cloned(),
            kind,
            asked: Vec::new(),
        }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::parser(message).at(self.origin.as_ref())
    }

    pub fn take(&mut self, name: &'static str) -> Option<Value> {
        self.asked.push(name);
        self.rest.remove(name)
    }

    /// A key with nothing after it counts as not given.
    pub fn take_given(&mut self, name: &'static str) -> Option<Value> {
        self.take(name).filter(|value| !value.is_none())
    }

    pub fn take_text(&mut self, name: &'static str) -> Result<Option<Str>> {
        Ok(self.take_scalar(name)?.map(|value| value.to_text()))
    }

    pub fn take_scalar(&mut self, name: &'static str) -> Result<Option<Value>> {
        self.take_given(name)
            .map(|value| self.check_scalar(name, &value).map(|()| value))
            .transpose()
    }

    /// Conditions: one, or a list of them. An empty key is kept, so that it fails where it is
    /// evaluated.
    pub fn take_conditions(&mut self, name: &'static str) -> Vec<Value> {
        self.take(name)
            .map(|value| {
                if value.is_none() {
                    vec![value]
                } else {
                    value.as_items().into()
                }
            })
            .unwrap_or_default()
    }

    pub fn take_vars(&mut self, loader: &Loader) -> Result<Dict> {
        let mut variables = self.take("vars").unwrap_or_default();
        if let Value::List(items) = &variables
            && !loader.config().has(Change::VarsAreMappings)
            && let Some(parts) = items.iter().map(Value::as_dict).collect::<Option<Vec<_>>>()
        {
            variables = Dict::from_iter(parts.into_iter().flatten()).into();
        }
        checked_variables(&variables, self.kind).map_err(|error| error.at(self.origin.as_ref()))
    }

    fn check_scalar(&self, name: &str, value: &Value) -> Result<()> {
        if value.is_hashable() {
            return Ok(());
        }
        let found = value.type_name();
        Err(self.error(format!(
            "The field '{name}' is supposed to be a string type, however the incoming data structure is a {found}"
        )))
    }

    /// Takes the keywords that pass down, and adds them to `outer`'s. If there are none, `outer` is
    /// shared.
    pub fn take_keywords(
        &mut self,
        owner: Owner,
        outer: &Arc<Keywords>,
        loader: &Loader,
    ) -> Result<Arc<Keywords>> {
        let mut keywords = outer.clone();
        self.asked.extend(Keyword::names(owner));
        for (key, value) in &self.rest.clone() {
            let Some(keyword) = key.as_str().and_then(|name| Keyword::named(name, owner)) else {
                continue;
            };
            if keyword.value_type() == Type::Text {
                self.check_scalar(keyword.name(), value)?;
            }
            Arc::make_mut(&mut keywords).set(keyword, value);
            self.rest.remove_value(key);
        }
        if let Some(when) = (owner != Owner::Play)
            .then(|| self.take_given("when"))
            .flatten()
        {
            Arc::make_mut(&mut keywords).when.extend(given_items(&when));
        }
        if let Some(tags) = self.take("tags") {
            let tags = self.tags(&tags)?;
            if loader.config().has(Change::ReservedTagsWarn) {
                warn_of_reserved(&tags);
            }
            Arc::make_mut(&mut keywords).tags.extend(tags);
        }
        if let Some(environment) = self.take_given("environment") {
            Arc::make_mut(&mut keywords)
                .environment
                .extend(given_items(&environment));
        }
        if let Some(names) = self.take_collections()? {
            Arc::make_mut(&mut keywords).collections = search_order(names, "ansible.legacy");
        }

        for defaults in self.take("module_defaults").unwrap_or_default().as_items() {
            self.add_module_defaults(Arc::make_mut(&mut keywords), defaults, loader)?;
        }
        Ok(keywords)
    }

    pub fn take_collections(&mut self) -> Result<Option<Vec<Str>>> {
        let Some(given) = self.take_given("collections") else {
            return Ok(None);
        };
        let names = given.as_items().iter().map(|name| name.as_text().cloned());
        let names = names.collect::<Option<_>>();
        names
            .map(Some)
            .ok_or_else(|| self.error("Keyword 'collections' items must be strings."))
    }

    fn tags(&self, tags: &Value) -> Result<Vec<Value>> {
        match tags {
            Value::List(_) => Ok(given_items(tags).collect()),
            Value::Str(text) => Ok(text
                .split(',')
                .map(|tag| text.derive(tag.trim()).into())
                .collect()),
            _ => Err(Error::general("tags must be specified as a list").at(self.origin.as_ref())),
        }
    }

    fn add_module_defaults(
        &self,
        keywords: &mut Keywords,
        given: &Value,
        loader: &Loader,
    ) -> Result<()> {
        let given = given.as_dict().ok_or_else(|| {
            self.error("The field 'module_defaults' is supposed to be a dictionary or list of dictionaries, the keys of which must be static action, module, or group names.")
        })?;
        let all = &mut keywords.module_defaults;
        let mut by_full_name = Dict::new();

        for (key, args) in given {
            let key = key.to_text();
            let (key, actions) = match key.strip_prefix("group/") {
                Some(group) => (key.clone(), loader.action_group(&key.derive(group))?),
                None => {
                    let unknown = |_| {
                        Error::parser(format!("Could not resolve action {key} in module_defaults"))
                            .at(key.origin())
                    };
                    let action = loader.resolve_action(&key, &[]).map_err(unknown)?;
                    // Defaults for a project's own action also reach the built-in one that it
                    // hides.
                    let builtin = format!(
                        "ansible.builtin.{}",
                        key.trim_start_matches("ansible.legacy.")
                    )
                    .into();
                    let shadowed = (!action.name.contains('.')).then_some(builtin);
                    (
                        action.name.clone(),
                        [action.name].into_iter().chain(shadowed).collect(),
                    )
                }
            };
            by_full_name.insert(&key, args);
            let defaults = ModuleDefaults {
                key,
                actions,
                args: args.clone(),
            };
            match all.iter_mut().find(|earlier| earlier.key == defaults.key) {
                Some(earlier) => *earlier = defaults,
                None => all.push(defaults),
            }
        }
        keywords.written_defaults.push(by_full_name);
        Ok(())
    }

    /// Whether `name` was asked for, or is near to something that was.
    pub fn advise(&self, error: Error, name: &str) -> Error {
        error.suggesting(name, &self.asked)
    }

    pub fn unknown(&self, key: &Value) -> Error {
        let error = Error::parser(format!(
            "'{key}' is not a valid attribute for a {}",
            self.kind
        ));
        self.advise(
            error.at(key.origin()).at(self.origin.as_ref()),
            &key.to_text(),
        )
    }

    pub fn finish(self) -> Result<()> {
        self.rest
            .keys()
            .next()
            .map_or(Ok(()), |key| Err(self.unknown(key)))
    }
}

/// These names choose tasks, and mean something else on one.
fn warn_of_reserved(tags: &[Value]) {
    let is_reserved = |tag: &&Value| matches!(tag.as_str(), Some("all" | "tagged" | "untagged"));
    let found: Value = tags.iter().filter(is_reserved).collect();
    if let Some(first) = found.as_items().first() {
        let warning =
            format!("Found reserved tagnames in tags: {found}, which may give unexpected results.");
        event::warn_at(warning, first.origin());
    }
}

/// In the lists that pass down, a dash with nothing after it counts for nothing.
pub fn given_items(list: &Value) -> impl Iterator<Item = Value> {
    list.as_items()
        .iter()
        .filter(|item| !item.is_none())
        .cloned()
}

/// A list of collections always ends with the built-in plugins.
pub fn search_order(mut collections: Vec<Str>, last: &str) -> Vec<Str> {
    if !collections.is_empty()
        && !collections
            .iter()
            .any(|name| name == "ansible.builtin" || name == "ansible.legacy")
    {
        collections.push(last.into());
    }
    collections
}
