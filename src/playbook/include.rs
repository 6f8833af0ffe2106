//! `import_tasks` and `import_role`, which are opened while loading, and `include_tasks` and
//! `include_role`, which are opened when a host reaches them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tine_utils::paths::{absolute, basename};

use super::block::{Block, Item};
use super::builder::Builder;
use super::fields::Fields;
use super::key_value::RAW_PARAMS;
use super::parent::Parent;
use super::role_entry::{Entrance, RoleEntry, RoleFiles};
use super::task::{Kind, Task};
use crate::config::{Change, Setting, Source};
use crate::error::{Cause, Error, ErrorKind, Result};
use crate::event;
use crate::loader::{Resolved, short_name};
use crate::value::{Dict, Str, Value};

/// All that a dynamic include may have, beside its action and `with_*`. The rest belongs under
/// `apply`.
const INCLUDE_KEYWORDS: &str = "action args collections debugger ignore_errors listen loop loop_control name no_log register \
    run_once tags timeout vars when";

const TASKS_OPTIONS: &str = "file _raw_params";
const ROLE_OPTIONS: &str = "name role tasks_from vars_from defaults_from handlers_from public allow_duplicates rolespec_validate";

/// What a dynamic include came to for one host and one item. Hosts that ask for the same share the
/// tasks.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IncludeRequest {
    /// A dict of the rendered arguments.
    pub args: Value,
    /// A dict of the loop's variables.
    pub loop_vars: Value,
    pub label: Option<Value>,
}

impl IncludeRequest {
    /// The file or the role that is asked for.
    pub fn name(&self) -> Str {
        target(self.args.as_dict().unwrap_or(&Dict::new()))
            .map(Value::to_text)
            .unwrap_or_default()
    }
}

fn target(args: &Dict) -> Option<&Value> {
    [RAW_PARAMS, "file", "name", "role"]
        .iter()
        .find_map(|name| args.get(name).filter(|value| value.is_truthy()))
}

impl Builder<'_> {
    /// Checks any of the four statements, and opens it if it is an import.
    pub(super) fn statement(&mut self, mut task: Task, mapping: &Dict) -> Result<Vec<Item>> {
        self.check_keywords(&task, mapping)?;
        check_statement(&task).map_err(|error| error.at(mapping.origin()))?;
        if task.is_include() {
            task.action.resolved = Some(Resolved::builtin(short_name(&task.action.written)));
            return Ok(vec![task.into()]);
        }

        let mut parent = task.parent.nested(mapping.origin())?;
        parent.layers = task.layers.clone();
        parent.inheritance.vars_in_role.update(&task.vars);
        parent.keywords = task.keywords.clone();
        Arc::make_mut(&mut parent.keywords)
            .values
            .retain(|(keyword, _)| keyword.is_inherited());
        let name = self.render_name(
            target(&task.action.args).unwrap_or(&Value::None),
            &task.layers,
        );

        let name = name.map_err(|error| {
            error
                .with_kind(ErrorKind::Parser)
                .context("Error when evaluating an import")
        })?;
        if task.kind == Kind::ImportRole {
            if task.block_name.is_some() {
                task.check_block_name(&self.templar(&task.layers)?)
                    .map_err(|error| error.with_kind(ErrorKind::Parser))?;
            }
            let options = self.render(&task.action.args.clone().into(), &task.layers)?;
            return self.role_from_statement(&task, name, &options, parent);
        }

        let file = parent.find_tasks_file(&name, true, self.loader());
        let items = self
            .tasks_file(&file, &name, true, parent)
            .map_err(|error| error.at(mapping.origin()))?;
        event::verbose(2, format_args!("statically imported: {}", file.display()));
        if items.is_empty() {
            event::warn(format!(
                "file {} is empty and had no tasks to include",
                file.display()
            ));
        }
        Ok(items)
    }

    fn check_keywords(&self, task: &Task, mapping: &Dict) -> Result<()> {
        let is_allowed = |name: &str| {
            INCLUDE_KEYWORDS.split(' ').any(|keyword| keyword == name)
                || name.starts_with("with_")
                || task.action.written == name
        };

        for key in mapping
            .keys()
            .filter(|key| task.is_include() && !is_allowed(&key.to_text()))
        {
            if self
                .manager
                .config()
                .flag(Setting::InvalidTaskAttributeFailed)
            {
                let kind = if task.kind == Kind::IncludeRole {
                    "IncludeRole"
                } else {
                    "TaskInclude"
                };
                let error = Error::parser(format!("'{key}' is not a valid attribute for a {kind}"))
                    .at(key.origin());
                return Err(error.with_help("Keywords for the included tasks go under `apply`."));
            }
            event::warn(format!("Ignoring invalid attribute: {key}"));
        }
        Ok(())
    }

    /// Opens a dynamic include. Gives the path of the file or the name of the role, and the tasks.
    pub fn include(&mut self, statement: &Task, request: &IncludeRequest) -> Result<(Str, Block)> {
        let mut statement = statement.clone();
        statement
            .vars
            .update(request.loop_vars.as_dict().unwrap_or(&Dict::new()));
        statement.fill_layers();

        // The statement's own keywords stop at it.
        let mut parent = statement.parent.nested(statement.origin.as_ref())?;
        parent.layers = statement.layers.clone();
        parent.inheritance.role_start = None;
        parent.is_dynamic = true;
        if let Some(apply) = request.args.get("apply").and_then(Value::as_dict) {
            parent = self.block_parent(Fields::new(apply, "Block"), &parent)?;
        }

        let name = request.name();
        let (shown, items) = if statement.kind == Kind::IncludeRole {
            (
                name.clone(),
                self.role_from_statement(&statement, name, &request.args, parent),
            )
        } else {
            let file = parent.find_tasks_file(&name, false, self.loader());
            (
                Value::from(&file).to_text(),
                self.tasks_file(&file, &name, false, parent),
            )
        };
        Ok((
            shown,
            Block::of(items.map_err(|error| error.at(statement.origin.as_ref()))?),
        ))
    }

    fn tasks_file(
        &mut self,
        file: &Path,
        name: &str,
        is_import: bool,
        mut parent: Parent,
    ) -> Result<Vec<Item>> {
        let data = self.loader().load(&absolute(file))?;
        if data.is_truthy() && data.as_list().is_none() {
            let kind = if is_import {
                ErrorKind::Parser
            } else {
                ErrorKind::General
            };
            return Err(
                Error::new(kind, "included task files must contain a list of tasks")
                    .at(data.origin()),
            );
        }

        parent.include_folders.push(
            Path::new(name)
                .parent()
                .map(PathBuf::from)
                .unwrap_or_default(),
        );
        self.blocks(
            &Value::from_iter(data.as_list().into_iter().flatten()),
            &Arc::new(parent),
            None,
        )
    }

    fn role_from_statement(
        &mut self,
        statement: &Task,
        name: Str,
        options: &Value,
        mut parent: Parent,
    ) -> Result<Vec<Item>> {
        parent.inheritance.pass_statement(&parent.keywords);
        let entry = self.entry_of_statement(statement, name, options)?;
        let by_default = self.manager.config().has(Change::RoleFilesFailTheTask);
        let is_rescuable = options.get("rescuable").and_then(Value::to_bool);

        // An error of the parser ends the run, and any other fails the task.
        let loaded = self.role(entry, parent, &statement.keywords.collections, None);
        let loaded = loaded.map_err(|error| match (is_rescuable, error.cause()) {
            (Some(false), _) => error.with_kind(ErrorKind::Parser),
            (Some(true), Some(Cause::NoSuchRoleFile)) => error.with_kind(ErrorKind::General),
            (None, Some(Cause::NoSuchRoleFile)) if by_default => {
                error.with_kind(ErrorKind::General)
            }
            _ => error,
        })?;
        self.contents.add_role(loaded.role);
        self.contents.handlers.extend(loaded.handlers);
        Ok(loaded.tasks)
    }

    fn entry_of_statement(
        &self,
        statement: &Task,
        name: Str,
        options: &Value,
    ) -> Result<RoleEntry> {
        let given = |name: &str| options.get(name).filter(|value| !value.is_none());
        let config = self.manager.config();
        let is_import = statement.kind == Kind::ImportRole;
        let file = |name| {
            let file = given(name)?.to_text();
            Some(match is_import && !config.has(Change::RoleFilesInFolders) {
                true => file.derive(basename(&file)),
                false => file,
            })
        };
        let flag = |name: &str| {
            let invalid = || {
                Error::general(format!("The option '{name}' must be true or false."))
                    .at(statement.origin.as_ref())
            };
            given(name)
                .map(|value| value.to_bool().ok_or_else(invalid))
                .transpose()
        };

        let is_public_by_default = match config.source(Setting::PrivateRoleVars) {
            Source::Default => is_import,
            _ => !config.flag(Setting::PrivateRoleVars),
        };

        Ok(RoleEntry {
            entrance: if is_import {
                Entrance::Import
            } else {
                Entrance::Include
            },
            written_at: statement.origin.clone(),
            vars: statement.vars.clone(),
            public: Some(flag("public")?.unwrap_or(is_public_by_default)),
            allow_duplicates: Some(flag("allow_duplicates")?.unwrap_or(true)),
            validate: flag("rolespec_validate")?.unwrap_or(true),
            files: RoleFiles {
                tasks: file("tasks_from"),
                handlers: file("handlers_from"),
                vars: file("vars_from"),
                defaults: file("defaults_from"),
            },
            ..RoleEntry::named(name)
        })
    }
}

fn check_statement(task: &Task) -> Result<()> {
    let action = &task.action.written;
    let args = &task.action.args;
    let is_role = matches!(task.kind, Kind::IncludeRole | Kind::ImportRole);
    let is_option = |name: &str| {
        if is_role { ROLE_OPTIONS } else { TASKS_OPTIONS }
            .split(' ')
            .any(|option| option == name)
            || (name == "apply" && task.is_include())
            || (name == "rescuable" && task.kind == Kind::IncludeRole)
    };
    let unknown: Vec<_> = args
        .keys()
        .map(Value::to_string)
        .filter(|name| !is_option(name))
        .collect();

    let message = if is_role && !args.contains("name") && !args.contains("role") {
        format!("'name' is a required field for {action}.")
    } else if !unknown.is_empty() {
        format!("Invalid options for {action}: {}", unknown.join(","))
    } else if target(args).is_none() {
        format!("No file specified for {action}")
    } else if let Some(apply) = args.get("apply").filter(|apply| apply.as_dict().is_none()) {
        format!(
            "Expected a dict for apply but got {} instead",
            apply.type_name()
        )
    } else if let Some((key, value)) = args
        .iter()
        .find(|(key, it)| key.to_text().ends_with("_from") && it.as_str().is_none())
    {
        format!(
            "Expected a string for {key} but got {} instead",
            value.type_name()
        )
    } else if task.looping.is_some() && !task.is_include() {
        let short = short_name(action);
        format!(
            "You cannot use loops on '{short}' statements. You should use '{}' instead.",
            short.replace("import", "include")
        )
    } else {
        return Ok(());
    };
    Err(Error::parser(message))
}
