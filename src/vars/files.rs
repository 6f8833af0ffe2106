//! `vars_files`, whose names may differ by host and whose contents a task may change.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::HashBehaviour;
use crate::config::Change;
use crate::error::{Error, ErrorKind, Result};
use crate::event;
use crate::loader::Loader;
use crate::rehearsal;
use crate::template::Templar;
use crate::value::{Dict, Str, Value};

/// Tells whether a file is still the one that was read: its inode, size and time of change.
type Stamp = (u64, u64, i64, i64);

pub struct VarsFiles {
    /// Each is a name, or a list of names of which the first that exists counts.
    entries: Vec<Value>,
    folder: PathBuf,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    /// What each name stands for, as of `version`.
    found: HashMap<Str, Option<Dict>>,
    version: u64,
    files: HashMap<PathBuf, (Stamp, Dict)>,
    /// By the identities of the parts, which are kept alive for that, so that hosts share the
    /// result.
    merged: HashMap<(usize, usize), [Dict; 3]>,
    nothing: Dict,
}

impl VarsFiles {
    pub fn new(entries: Vec<Value>, folder: PathBuf) -> VarsFiles {
        VarsFiles {
            entries,
            folder,
            cache: Mutex::default(),
        }
    }

    pub fn may_differ_by_host(&self) -> bool {
        !self.entries.iter().all(Value::is_plain)
    }

    /// `templar_with` gives a templar that sees the files read so far. The disk is looked at once
    /// per `version`. Until the host `has_facts`, a name that needs something undefined is passed
    /// over.
    pub fn load(
        &self,
        loader: &Loader,
        version: u64,
        has_facts: bool,
        templar_with: impl Fn(&Dict) -> Templar,
    ) -> Result<Dict> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(&mut cache.version, version) != version {
            cache.found.clear();
        }
        let mut variables = cache.nothing.clone();
        for entry in &self.entries {
            for name in entry
                .as_list()
                .map_or(std::slice::from_ref(entry), |names| names)
            {
                let Some(rendered) = render_name(name, has_facts, || templar_with(&variables))?
                else {
                    break;
                };
                let Some(name) = as_name(rendered, name, loader)? else {
                    continue;
                };
                if let Some(file) = self.find(&mut cache, loader, name)? {
                    let combine =
                        || HashBehaviour::of(loader.config()).combined([&variables, &file]);
                    let key = (variables.identity(), file.identity());
                    let [.., merged] = cache
                        .merged
                        .entry(key)
                        .or_insert_with(|| [variables.clone(), file.clone(), combine()]);
                    variables = merged.clone();
                    break;
                }
            }
        }
        Ok(variables)
    }

    /// A file that is missing is passed over, as in Ansible.
    fn find(&self, cache: &mut Cache, loader: &Loader, name: Str) -> Result<Option<Dict>> {
        if let Some(found) = cache.found.get(&name) {
            return Ok(found.clone());
        }
        let path = loader
            .find(std::slice::from_ref(&self.folder), "vars", &name)
            .ok();
        // What a file has to say when it is first read would be lost.
        if path
            .as_ref()
            .is_some_and(|it| !cache.files.contains_key(it))
        {
            rehearsal::refuse_unknown()?;
        }
        let variables = path
            .map(|path| read(cache, loader, path).map_err(|error| error.at(name.origin())))
            .transpose()?;
        cache.found.insert(name, variables.clone());
        Ok(variables)
    }
}

/// `None` while the name needs something undefined, such as a fact that is not gathered yet.
fn render_name(
    name: &Value,
    has_facts: bool,
    templar: impl FnOnce() -> Templar,
) -> Result<Option<Value>> {
    match if name.is_plain() {
        Ok(name.clone())
    } else {
        templar().render(name)
    } {
        Ok(rendered) => Ok(Some(rendered)),
        Err(error) if error.kind() == ErrorKind::Undefined && !has_facts => {
            event::warn_at(
                "skipping vars_files item due to an undefined variable",
                name.origin(),
            );
            Ok(None)
        }
        Err(error) => Err(error.context("Error processing keyword 'vars_files'")),
    }
}

/// `None` for what counts as the name of a missing file.
fn as_name(rendered: Value, written: &Value, loader: &Loader) -> Result<Option<Str>> {
    let is_lenient = !loader.config().has(Change::VarsFilesMustBeNames);
    let fault = match rendered {
        Value::Str(name) if !name.is_empty() => return Ok(Some(name)),
        Value::Omit if is_lenient => return Ok(None),
        Value::Omit => {
            return Err(Error::general("An entry of `vars_files` is `omit`.").at(written.origin()));
        }
        Value::List(names) if is_lenient && names.is_empty() => return Ok(None),
        Value::Str(_) => "An entry of `vars_files` is empty.".into(),
        other => format!(
            "Invalid `vars_files` value of type '{}'.",
            other.type_name()
        ),
    };
    let help = "A `vars_files` value should either be a string or list of strings.";
    Err(Error::parser(fault).at(written.origin()).with_help(help))
}

fn read(cache: &mut Cache, loader: &Loader, path: PathBuf) -> Result<Dict> {
    let metadata = path.metadata().map_err(|error| Error::io(&path, &error))?;
    let stamp = (
        metadata.ino(),
        metadata.size(),
        metadata.ctime(),
        metadata.ctime_nsec(),
    );
    if let Some((_, variables)) = cache.files.get(&path).filter(|(known, _)| *known == stamp) {
        return Ok(variables.clone());
    }
    let data = loader.load_afresh(&path)?;
    let parts: Option<Vec<_>> = data.as_items().iter().map(Value::as_dict).collect();
    let parts = parts.ok_or_else(|| {
        Error::parser("Invalid variable file contents.")
            .at(data.origin())
            .with_help("Variable files must contain either a dictionary of variables, or a list of dictionaries.")
    })?;
    let variables = HashBehaviour::of(loader.config()).combined(parts);
    cache.files.insert(path, (stamp, variables.clone()));
    Ok(variables)
}
