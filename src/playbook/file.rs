//! A playbook's file, and the playbooks that it imports.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tine_utils::paths::absolute;

use super::faults::Faults;
use super::fields::{Fields, given_items};
use super::key_value;
use super::keyword::{Owner, Type};
use super::play::{Play, Surroundings};
use crate::config::Change;
use crate::error::{Error, ErrorKind, Result};
use crate::loader::{collection_of, short_name};
use crate::value::{Dict, Origin, Value};
use crate::vars::{Layers, Level, VariableManager};

/// A playbook that imports itself would never end.
const MAX_IMPORT_DEPTH: usize = 100;

pub struct Playbook {
    /// As the user named it.
    pub path: PathBuf,
    /// With those of imported playbooks.
    pub plays: Vec<Play>,
}

impl Playbook {
    pub fn load(
        path: &Path,
        manager: &Arc<VariableManager>,
        tolerate_unknown_actions: bool,
    ) -> Result<Playbook> {
        let around = Surroundings {
            tolerate_unknown_actions,
            ..Surroundings::default()
        };
        Playbook::load_in(path, around, manager)
    }

    /// Leaves out each part that is at fault, and gives those faults too. If there are any, the
    /// playbook is not to be run.
    pub fn load_past_faults(
        path: &Path,
        manager: &Arc<VariableManager>,
    ) -> (Result<Playbook>, Vec<Error>) {
        let faults = Faults::collecting();
        let around = Surroundings {
            faults: faults.clone(),
            ..Surroundings::default()
        };

        let playbook = Playbook::load_in(path, around, manager);
        (playbook, faults.take())
    }

    fn load_in(
        path: &Path,
        around: Surroundings,
        manager: &Arc<VariableManager>,
    ) -> Result<Playbook> {
        let mut playbook = Playbook {
            path: path.into(),
            plays: Vec::new(),
        };
        playbook.add_file(&absolute(path), around, manager, 0)?;
        Ok(playbook)
    }

    fn add_file(
        &mut self,
        path: &Path,
        mut around: Surroundings,
        manager: &Arc<VariableManager>,
        depth: usize,
    ) -> Result<()> {
        let loader = manager.engine().loader();
        around.folder = path.parent().unwrap_or(path).into();
        around.collection = collection_of(path)
            .filter(|name| loader.find_collection(name).is_some())
            .or(around.collection);
        loader.add_collections_beside(&around.folder);
        loader.add_plugins_beside(&around.folder);

        let data = loader.load(path)?;
        let refuse = |message: &str, origin| {
            Error::parser(format!("{message}: {}", path.display()))
                .at(origin)
                .at(&Origin::of_file(path))
        };
        let entries = match &data {
            Value::None => return Err(refuse("Empty playbook, nothing to do", None)),
            Value::List(entries) if entries.is_empty() => {
                return Err(refuse("A playbook must contain at least one play", None));
            }
            Value::List(entries) => entries,
            other => {
                return Err(refuse(
                    &format!(
                        "A playbook must be a list of plays, got a {} instead",
                        other.type_name()
                    ),
                    other.origin(),
                ));
            }
        };

        for entry in entries {
            let message =
                "playbook entries must be either valid plays or 'import_playbook' statements";
            let mapping = entry
                .as_dict()
                .ok_or_else(|| refuse(message, entry.origin()))?;
            manager.set_playbook_folder(around.folder.clone(), true)?;
            match mapping
                .keys()
                .find(|key| short_name(&key.to_text()) == "import_playbook")
            {
                Some(_) if depth == MAX_IMPORT_DEPTH => {
                    return Err(Error::general(format!(
                        "Playbooks are imported more than {MAX_IMPORT_DEPTH} deep."
                    ))
                    .at(mapping.origin()));
                }
                Some(key) => {
                    let Some((path, inner)) = around
                        .faults
                        .sift(read_import(mapping, key, &around, manager))?
                    else {
                        continue;
                    };
                    around.faults.sift(
                        self.add_file(&path, inner, manager, depth + 1)
                            .map_err(|error| error.at(mapping.origin())),
                    )?;
                }
                None => {
                    let play = Play::load(mapping, &around, manager)
                        .map_err(|error| error.at(mapping.origin()));
                    self.plays.extend(around.faults.sift(play)?);
                }
            }
        }
        Ok(())
    }
}

/// The file that an `import_playbook` names, and what its plays take from the statement.
fn read_import(
    mapping: &Dict,
    key: &Value,
    outer: &Surroundings,
    manager: &Arc<VariableManager>,
) -> Result<(PathBuf, Surroundings)> {
    let loader = manager.engine().loader();
    let mut fields = Fields::new(mapping, "PlaybookInclude");
    let name = fields
        .rest
        .remove_value(key)
        .filter(|name| name.as_str().is_some());
    let name = name.ok_or_else(|| fields.error("import_playbook needs the name of a file."))?;
    let name = match name
        .as_text()
        .filter(|_| !loader.config().has(Change::ImportTakesWholeName))
    {
        Some(line) => line
            .derive(key_value::split(line)?.first().map_or("", |it| it.trim()))
            .into(),
        None => name,
    };
    let mut inner = Surroundings {
        vars: fields.take_vars(loader)?,
        is_imported: true,
        ..outer.clone()
    };
    fields.take_text("name")?;
    inner
        .when
        .extend(given_items(&fields.take("when").unwrap_or_default()));
    // Of the other keywords, Ansible passes on only the tags.
    let keywords = fields.take_keywords(Owner::Play, &Arc::default(), loader)?;
    inner.tags.extend(keywords.tags.iter().cloned());
    fields.finish()?;

    let mut layers = Layers::default();
    layers.set(Level::PlayVars, inner.vars.clone());
    let templar = manager
        .scope(&[&layers], None, None)?
        .templar(manager.engine());
    if loader.config().has(Change::IncludesRenderKeywords) {
        let checked = keywords.check(&templar);
        checked.map_err(|error| error.with_kind(ErrorKind::Parser))?;
    }
    let name = Type::Text
        .render("import_playbook", &name, &templar)
        .map_err(|error| error.with_kind(ErrorKind::Parser))?
        .to_text();
    inner.vars.update(&outer.vars);
    Ok((
        loader
            .find_collection_playbook(&name)
            .unwrap_or_else(|| absolute(outer.folder.join(&*name))),
        inner,
    ))
}
