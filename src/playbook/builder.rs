//! Turns lists of YAML into tasks and blocks, opening imports on the way.

use std::sync::Arc;

use super::action::Form;
use super::bare_include;
use super::block::{Block, Item, main_tasks};
use super::faults::Faults;
use super::fields::Fields;
use super::keyword::Owner;
use super::parent::Parent;
use super::play::Contents;
use super::task::{Kind, Task};
use crate::config::{Change, Setting};
use crate::error::{Error, Result};
use crate::event;
use crate::loader::Loader;
use crate::template::Templar;
use crate::value::{Dict, Origin, Str, Value};
use crate::vars::{Layers, Level, VariableManager};

/// Adds to one play: while it is loaded, and later for each dynamic include.
pub struct Builder<'a> {
    pub manager: &'a Arc<VariableManager>,
    pub contents: &'a mut Contents,
    /// For listings, which only warn of a module that is not installed.
    pub tolerate_unknown_actions: bool,
    pub faults: Faults,
}

impl<'a> Builder<'a> {
    pub(super) fn loader(&self) -> &'a Loader {
        self.manager.engine().loader()
    }

    /// Sees the play's variables and `layers`, but those of no host.
    pub fn templar(&self, layers: &Layers) -> Result<Templar> {
        Ok(self
            .contents
            .scope(self.manager, &[layers], None)?
            .templar(self.manager.engine()))
    }

    pub(super) fn render(&self, value: &Value, layers: &Layers) -> Result<Value> {
        if value.is_plain() {
            Ok(value.clone())
        } else {
            self.templar(layers)?.render(value)
        }
    }

    /// A list of tasks from a play or a file. Tasks that stand side by side get a block of their
    /// own.
    pub(super) fn blocks(
        &mut self,
        list: &Value,
        parent: &Arc<Parent>,
        origin: Option<&Origin>,
    ) -> Result<Vec<Item>> {
        let mut blocks = Vec::new();
        let entries = entries(list, origin)?;
        for run in entries.chunk_by(|left, right| !is_block(left) && !is_block(right)) {
            blocks.push(match run {
                [Value::Dict(mapping)] if is_block(&run[0]) => {
                    let block = self.block(mapping, parent);
                    self.faults.sift(block)?.unwrap_or_default().into()
                }
                _ => Block::of(self.items(
                    run.iter().filter(|entry| !entry.is_none()),
                    parent,
                    origin,
                )?)
                .into(),
            });
        }
        Ok(blocks)
    }

    pub(super) fn handlers(
        &mut self,
        list: &Value,
        parent: &Arc<Parent>,
        origin: Option<&Origin>,
    ) -> Result<Vec<Vec<Arc<Task>>>> {
        Ok(self
            .blocks(list, parent, origin)?
            .chunks(1)
            .map(main_tasks)
            .collect())
    }

    fn block(&mut self, mapping: &Dict, outer: &Parent) -> Result<Block> {
        let mut fields = Fields::new(mapping, "Block");
        let [tasks, rescue, always] = ["block", "rescue", "always"].map(|name| fields.take(name));
        let origin = fields.origin.clone();
        let name = mapping.get("name").and_then(Value::as_text);
        let parent = Arc::new(Parent {
            block_name: name.filter(|it| it.may_be_template()).cloned(),
            ..self.block_parent(fields, outer)?
        });
        let mut section = |list: Option<Value>| match list {
            Some(Value::None) => Err(Error::parser(
                "A malformed block was encountered while loading a block",
            )
            .at(origin.as_ref())),
            list => self.items(
                entries(&list.unwrap_or_default(), origin.as_ref())?.iter(),
                &parent,
                origin.as_ref(),
            ),
        };

        let block = Block {
            tasks: section(tasks)?,
            rescue: section(rescue)?,
            always: section(always)?,
        };
        if block.tasks.is_empty() && !block.is_empty() {
            let keyword = if block.rescue.is_empty() {
                "always"
            } else {
                "rescue"
            };
            return Err(Error::parser(format!(
                "'{keyword}' keyword cannot be used without 'block'"
            ))
            .at(origin.as_ref()));
        }
        Ok(block)
    }

    /// What a block, or the `apply` of an include, passes down.
    pub(super) fn block_parent(&self, mut fields: Fields, outer: &Parent) -> Result<Parent> {
        let mut parent = outer.clone();
        fields.take_text("name")?;
        parent.keywords = fields.take_keywords(Owner::Block, &outer.keywords, self.loader())?;
        let vars = fields.take_vars(self.loader())?;
        parent.layers.update(Level::TaskVars, &vars);
        parent.inheritance.vars_in_role.update(&vars);
        fields.finish().map(|()| parent)
    }

    fn items<'v>(
        &mut self,
        entries: impl Iterator<Item = &'v Value>,
        parent: &Arc<Parent>,
        origin: Option<&Origin>,
    ) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        for entry in entries {
            let mapping = entry.as_dict().ok_or_else(|| {
                let message = format!(
                    "A malformed block was encountered: a task must be a mapping, not a {}.",
                    entry.type_name()
                );
                Error::parser(message).at(entry.origin()).at(origin)
            })?;
            if !mapping.contains("block") {
                let tasks = self.task(mapping, parent);
                items.extend(self.faults.sift(tasks)?.unwrap_or_default());
            } else if parent.in_handlers {
                return Err(
                    Error::parser("Using a block as a handler is not supported.")
                        .at(mapping.origin()),
                );
            } else {
                let block = self.block(mapping, parent);
                items.extend(self.faults.sift(block)?.map(Item::from));
            }
        }
        Ok(items)
    }

    /// One task, or what it imports.
    fn task(&mut self, mapping: &Dict, parent: &Arc<Parent>) -> Result<Vec<Item>> {
        let translated = match self.manager.config().has(Change::NoBareInclude) {
            true => None,
            false => bare_include::translate(mapping, parent),
        };
        let mapping = translated.as_ref().unwrap_or(mapping);
        let (mut task, form) = Task::parse(mapping, parent, self.loader())?;
        if translated.is_some() {
            bare_include::pass_arguments_on(&mut task);
        }

        self.check_lookup(&mut task)?;
        let refuse = |message: &str| Err(Error::parser(message).at(mapping.origin()));

        task.vet_keywords(self.manager.config());
        match (task.kind, task.meta()) {
            (Kind::IncludeRole | Kind::ImportRole, _) if parent.in_handlers => {
                return refuse(&format!(
                    "Using '{}' as a handler is not supported.",
                    task.action.written
                ));
            }
            (Kind::ImportTasks | Kind::ImportRole | Kind::IncludeTasks | Kind::IncludeRole, _) => {
                return self.statement(task, mapping);
            }
            (_, Some("end_role")) if parent.in_handlers => {
                return refuse("Cannot execute 'end_role' from a handler");
            }
            (_, Some("end_role")) if !task.in_role => {
                return refuse("Cannot execute 'end_role' from outside of a role");
            }
            _ => {}
        }
        if !task.action.written.may_be_template() {
            match self
                .loader()
                .resolve_action(&task.action.written, &task.keywords.collections)
            {
                Ok(resolved) => task.action.resolved = Some(resolved),
                // Ansible looks at a name under `action:` only when the task runs.
                Err(_) if form != Form::Key => {}
                Err(error) if self.tolerate_unknown_actions => {
                    event::warn_at(error.message(), error.origin())
                }
                Err(error) => return Err(error),
            }
        }
        Ok(vec![task.into()])
    }

    /// `with_x` is a keyword only if there is such a lookup.
    fn check_lookup(&self, task: &mut Task) -> Result<()> {
        let engine = self.manager.engine();
        let lookup = task.looping.as_ref().and_then(|it| it.lookup.clone());
        let Some(lookup) = lookup else { return Ok(()) };
        if engine.may_have_lookup(&lookup)? || self.tolerate_unknown_actions {
            return Ok(());
        } else if engine.config().flag(Setting::InvalidTaskAttributeFailed) {
            let error = Error::parser(format!(
                "'with_{lookup}' is not a valid attribute for a Task"
            ))
            .at(lookup.origin());
            return Err(error.suggesting(&lookup, engine.plugins().lookup_names()));
        }

        event::warn(format!("Ignoring invalid attribute: with_{lookup}"));
        task.looping = None;
        Ok(())
    }

    /// The name of a file or role that is needed while loading.
    pub(super) fn render_name(&self, name: &Value, layers: &Layers) -> Result<Str> {
        let help = "What is loaded before the run can use the play's variables and extra variables, but no fact and nothing from the inventory.";
        self.render(name, layers)
            .map(|name| name.to_text())
            .map_err(|error| error.with_help(help))
    }
}

fn is_block(entry: &Value) -> bool {
    ["block", "rescue", "always"]
        .iter()
        .any(|name| entry.get(name).is_some())
}

fn entries<'v>(list: &'v Value, origin: Option<&Origin>) -> Result<&'v [Value]> {
    match list {
        Value::None | Value::List(_) => Ok(list.as_items()),
        _ => {
            let message = format!(
                "A malformed block was encountered: tasks must be a list, not a {}.",
                list.type_name()
            );
            Err(Error::parser(message).at(list.origin()).at(origin))
        }
    }
}
