//! Template files, as the `template` action and lookup render them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::Local;
use nix::unistd::{Uid, User, gethostname};
use tine_utils::surrogates;

use super::eval::{Scope, Usage};
use super::object::Object;
use super::stdlib::{clock, time};
use super::syntax::Source;
use super::text_mode::{self, Joining};
use super::{Syntax, Templar, Variable, Variables};
use crate::config::{Change, Setting};
use crate::error::{Error, Result};
use crate::value::{Dict, Origin, Str, Value};

#[derive(Clone, Default)]
pub struct FileOptions {
    /// The file's name as the task gave it, which becomes `template_path`.
    pub name: Option<Str>,
    /// Becomes `template_destpath`.
    pub dest: Option<Str>,
    /// Delimiters, `trim_blocks`, `lstrip_blocks` and `newline_sequence`. A header in the file
    /// beats them.
    pub syntax: Syntax,
    /// Variables for this file alone, which beat all others.
    pub variables: Dict,
    /// Before 2.19, the lookup's `convert_data=false`.
    pub keeps_text: bool,
    /// Before 2.19, the lookup's `jinja2_native=true`.
    pub wants_native: bool,
}

/// Who renders a file.
#[derive(Clone, Copy, PartialEq)]
enum Reader {
    Action,
    Lookup,
}

impl Templar {
    /// The text that the `template` action writes.
    pub fn render_file(&self, path: &Path, options: &FileOptions) -> Result<String> {
        let mut folders = self.search_path()?;
        folders.push(self.engine().loader().basedir());
        folders.extend(path.parent().map(PathBuf::from));

        let include_path = with_subfolders(&folders).collect();
        match self.render_file_in(include_path, path, options, Reader::Action)? {
            Value::None => Ok(String::new()),
            Value::Omit => fail!("The template {} yields only `omit`.", path.display()),
            result => Ok(result.to_string()),
        }
    }

    /// What the `template` lookup yields, which need not be text. It looks for includes beside the
    /// file first.
    pub fn look_up_file(&self, path: &Path, options: &FileOptions) -> Result<Value> {
        let folders = self.search_path()?;
        let beside = path.parent().map(PathBuf::from);
        let include_path = beside.into_iter().chain(with_subfolders(&folders));
        let result = self.render_file_in(include_path.collect(), path, options, Reader::Lookup)?;

        let is_verbatim = self.engine().text_mode().is_some_and(|mode| {
            options.keeps_text || (mode.manner.joining == Joining::Native && !options.wants_native)
        });
        if is_verbatim {
            return text_mode::verbatim(&result.into())?.to_value();
        }
        Ok(result)
    }

    fn render_file_in(
        &self,
        include_path: Arc<[PathBuf]>,
        path: &Path,
        options: &FileOptions,
        reader: Reader,
    ) -> Result<Value> {
        let (bytes, origin) = self.engine().loader().read(path)?;
        let text = Str::trusted(surrogates::decode(&bytes), origin);
        crate::event::warn_of_private_characters(&text);

        // Before 2.19 the action changed the newlines of any file.
        let is_always_rendered = reader == Reader::Action && self.engine().text_mode().is_some();
        if !is_always_rendered && !options.syntax.is_used_in(&text) {
            return Ok(text.untrusted().into());
        }

        let template = self
            .engine()
            .parse_file(&text, Source::File, &options.syntax)?;
        let mut templar = self.with_variables(Arc::new(FileVariables {
            templar: self.clone(),
            path: path.into(),
            options: options.clone(),
        }));
        templar.include_path = Some(include_path);

        let scope = file_scope(&templar, options, reader);
        let usage = Usage::File {
            newline: &options.syntax.newline_sequence,
        };
        let run = || scope.run(&template, &text, usage);
        let result = match scope.manner() {
            None => run()?,
            Some(_)
                if reader == Reader::Lookup
                    && let Some(value) = text_mode::lone_variable(&scope, &text)? =>
            {
                value.into()
            }
            Some(manner) => {
                text_mode::forgiven(manner, &text.untrusted(), run().and_then(Object::defined))?
            }
        };
        let result = result.finish(&scope);
        let result = result.map_err(|error| error.at(text.origin()))?;
        if text.origin().is_some_and(|origin| origin.is_secret) {
            self.engine().config().hide_from_reports(&result.to_text());
        }
        Ok(result)
    }
}

/// Before 2.19, `jinja2_native` holds neither for a file nor for the variables that it reads, unless
/// a lookup asks for it.
fn file_scope(templar: &Templar, options: &FileOptions, reader: Reader) -> Scope {
    let scope = Scope::in_manner(templar, |manner| match options.wants_native {
        true => manner,
        false => manner.joining(Joining::Literal),
    });

    let keeps_text = reader == Reader::Action || options.keeps_text;
    scope.outermost(|manner| match manner.joining {
        Joining::Literal if keeps_text => manner.joining(Joining::Text),
        _ => manner,
    })
}

fn with_subfolders(folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    folders
        .iter()
        .flat_map(|folder| [folder.join("templates"), folder.clone()])
}

/// Adds the variables that describe the file. Each is worked out only if the template reads it.
struct FileVariables {
    templar: Templar,
    path: PathBuf,
    options: FileOptions,
}

const FILE_VARIABLES: [&str; 8] = [
    "template_host",
    "template_path",
    "template_mtime",
    "template_uid",
    "template_run_date",
    "template_destpath",
    "template_fullpath",
    "ansible_managed",
];

impl FileVariables {
    fn metadata(&self) -> Result<fs::Metadata> {
        fs::metadata(&self.path).map_err(|error| Error::io(&self.path, &error))
    }

    fn modified(&self) -> Result<chrono::DateTime<Local>> {
        Ok(self
            .metadata()?
            .modified()
            .map_err(|error| Error::io(&self.path, &error))?
            .into())
    }

    fn describe(&self, name: &str) -> Result<Option<Value>> {
        Ok(Some(match name {
            "template_host" => gethostname()
                .unwrap_or_default()
                .to_string_lossy()
                .as_ref()
                .into(),
            "template_path" => self
                .options
                .name
                .as_ref()
                .map_or_else(|| Value::from(&self.path), Value::from),
            "template_mtime" => Value::DateTime(time::naive(self.modified()?.naive_local())),
            "template_uid" => {
                let uid = self.metadata()?.uid();
                User::from_uid(Uid::from_raw(uid))
                    .ok()
                    .flatten()
                    .map_or(uid.into(), |user| user.name.into())
            }
            "template_run_date" => Value::DateTime(time::naive(Local::now().naive_local())),
            "template_destpath" => self.options.dest.clone().into(),
            "template_fullpath" => Value::from(&self.path),
            _ => return Ok(None),
        }))
    }

    /// The setting may name the host, the owner and the file in braces, and the file's time as
    /// `strftime` does.
    fn managed(&self) -> Result<Value> {
        let fields = [("{{", "{"), ("}}", "}")].into_iter().chain([
            ("{host}", "{{ template_host }}"),
            ("{uid}", "{{ template_uid }}"),
            ("{file}", "{{ template_path }}"),
        ]);
        let setting = self.templar.engine().config().text(Setting::ManagedStr);
        let text = fields.fold(String::from(setting), |text, (field, template)| {
            text.replace(field, template)
        });
        let text =
            clock::format_seconds(&text, self.modified()?.timestamp(), false).unwrap_or(text);
        Ok(Str::trusted(text, Origin::new("<setting ansible_managed>")).into())
    }
}

impl Variables for FileVariables {
    fn get(&self, name: &str) -> Result<Option<Variable>> {
        if let Some(value) = self
            .options
            .variables
            .get(name)
            .cloned()
            .map_or_else(|| self.describe(name), |it| Ok(Some(it)))?
        {
            return Ok(Some(Variable::Stored(value)));
        }

        let found = self.templar.variables().get(name)?;
        let config = self.templar.engine().config();
        if name == "ansible_managed" && (found.is_none() || !config.has(Change::ManagedIsAVariable))
        {
            return Ok(Some(Variable::Stored(self.managed()?)));
        }
        Ok(found)
    }

    fn unlisted_names(&self) -> Vec<Str> {
        self.templar.variables().unlisted_names()
    }

    fn before_task(&self) -> Option<Arc<dyn Variables>> {
        let around = self.templar.variables();
        around.before_task().or_else(|| Some(around.clone()))
    }

    fn is_top_level_fact(&self, name: &str) -> bool {
        self.templar.variables().is_top_level_fact(name) && !self.options.variables.contains(name)
    }

    fn names(&self) -> Result<Vec<Str>> {
        let added = FILE_VARIABLES
            .into_iter()
            .map(Str::from)
            .chain(self.options.variables.names()?);
        let names: indexmap::IndexSet<Str> = self
            .templar
            .variables()
            .names()?
            .into_iter()
            .chain(added)
            .collect();
        Ok(names.into_iter().collect())
    }
}
