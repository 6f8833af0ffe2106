//! A task or a handler, with everything that it inherits.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::action::{Action, Form};
use super::fields::Fields;
use super::key_value::RAW_PARAMS;
use super::keyword::{Keyword, Keywords, Owner, Type};
use super::parent::Parent;
use super::role::Role;
use crate::config::Change;
use crate::error::{Error, ErrorKind, Result};
use crate::loader::{Loader, Resolved, short_name};
use crate::template::Templar;
use crate::value::{Dict, Origin, Str, Value};
use crate::vars::{Layers, Level, check_name};
use crate::{dict, event};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Task {
    pub id: u64,
    pub name: Option<Str>,
    pub block_name: Option<Str>,
    pub origin: Option<Origin>,
    pub kind: Kind,
    pub action: Action,
    pub keywords: Arc<Keywords>,
    pub register: Option<Str>,
    /// Expressions by name, where `register` is a mapping.
    pub projections: Dict,
    pub looping: Option<Loop>,
    pub changed_when: Vec<Value>,
    pub failed_when: Vec<Value>,
    pub until: Vec<Value>,
    /// The topics of a handler; `None` for a task.
    pub listen: Option<Vec<Str>>,
    /// The folders of its role and of those that led to it, the innermost first, and then its own.
    pub search_path: Vec<PathBuf>,
    pub in_role: bool,
    /// The `files` of its role.
    pub role_files: Dict,
    pub vars: Dict,
    /// The rest stays in the controller.
    #[serde(skip)]
    pub layers: Layers,
    #[serde(skip)]
    pub parent: Arc<Parent>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Action,
    Meta,
    /// A `meta` task that the playbook did not write, and that is never shown.
    Implicit,
    IncludeTasks,
    IncludeRole,
    ImportTasks,
    ImportRole,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Loop {
    /// The lookup of `with_*`.
    pub lookup: Option<Str>,
    pub items: Value,
    pub loop_var: Option<Value>,
    pub index_var: Option<Value>,
    pub label: Option<Value>,
    pub pause: Option<Value>,
    pub extended: Option<Value>,
    pub extended_allitems: Option<Value>,
    pub break_when: Vec<Value>,
}

impl Task {
    /// A task that tine adds by itself.
    pub(super) fn builtin(name: &str, args: Dict, parent: &Arc<Parent>) -> Task {
        Task {
            action: Action::builtin(name, args),
            ..Task::under(parent, None)
        }
    }

    /// An unconditional `meta` task. Its tag is `always`, so `--skip-tags always` runs no handlers,
    /// as in Ansible.
    pub(super) fn implicit(meta: &str, parent: &Arc<Parent>) -> Task {
        let task = Task::builtin("meta", dict! { RAW_PARAMS => meta }, parent);
        let keywords = Keywords {
            tags: vec!["always".into()],
            ..Keywords::default()
        };
        Task {
            kind: Kind::Implicit,
            keywords: keywords.into(),
            ..task
        }
    }

    fn under(parent: &Arc<Parent>, origin: Option<Origin>) -> Task {
        let mut search_path = parent
            .role
            .as_ref()
            .map(|role| role.search_path())
            .unwrap_or_default();
        let folder = origin
            .as_ref()
            .and_then(|origin| Path::new(&*origin.file).parent())
            .filter(|it| it.is_absolute());
        search_path.extend(
            folder
                .map(PathBuf::from)
                .filter(|folder| !search_path.contains(folder)),
        );
        Task {
            id: new_id(),
            block_name: parent.block_name.clone(),
            origin,
            keywords: parent.keywords.clone(),
            search_path,
            in_role: parent.role.is_some(),
            role_files: parent
                .role
                .as_ref()
                .map(|it| it.files.clone())
                .unwrap_or_default(),
            layers: parent.layers.clone(),
            parent: parent.clone(),
            ..Task::default()
        }
    }

    /// Also says how the action was written. Its name is not resolved yet.
    pub(super) fn parse(
        mapping: &Dict,
        parent: &Arc<Parent>,
        loader: &Loader,
    ) -> Result<(Task, Form)> {
        let mut fields = Fields::new(
            mapping,
            if parent.in_handlers {
                "Handler"
            } else {
                "Task"
            },
        );
        let mut task = Task::under(parent, fields.origin.clone());
        task.name = fields.take_text("name")?.filter(|name| !name.is_empty());
        if let Some(seconds) = fields.take("async_val") {
            fields.rest.insert("async", seconds);
        }
        task.keywords = fields.take_keywords(Owner::Task, &parent.keywords, loader)?;
        task.vars = fields.take_vars(loader)?;
        match fields.take_given("register") {
            Some(Value::Dict(projections)) => {
                projections
                    .keys()
                    .try_for_each(|name| check_register(name).map(drop))?;
                task.projections = projections;
            }
            name => task.register = name.as_ref().map(check_register).transpose()?,
        }
        task.looping = Loop::take(&mut fields)?;
        task.changed_when = fields.take_conditions("changed_when");
        task.failed_when = fields.take_conditions("failed_when");
        task.until = fields.take("until").unwrap_or_default().as_items().into();
        let listen = fields.take("listen");
        if parent.in_handlers {
            task.listen = Some(
                topics(&listen.unwrap_or_default())
                    .map_err(|error| error.at(fields.origin.as_ref()))?,
            );
        } else if listen.is_some() {
            return Err(fields.error("'listen' is not a valid attribute for a Task"));
        }
        let form;
        (task.action, form) = Action::take(&mut fields)?;
        if form == Form::LocalAction {
            Arc::make_mut(&mut task.keywords).set(Keyword::DelegateTo, "localhost");
        }
        task.kind = Kind::of(&task.action.written);
        task.fill_layers();
        Ok((task, form))
    }

    /// Lays the task's own variables over its parent's.
    pub(super) fn fill_layers(&mut self) {
        self.layers = self.parent.layers.clone();
        let mut visible = self.vars.clone();
        // Ansible keeps these two from ever being a task's variables.
        if ["tags", "when"]
            .map(|name| visible.remove(name))
            .iter()
            .any(Option::is_some)
        {
            event::warn_at(
                "A task's `vars` cannot hold `tags` or `when`.",
                self.origin.as_ref(),
            );
        }
        self.layers.update(Level::TaskVars, &visible);
        if self.is_include() {
            self.layers.update(Level::IncludeParams, &self.vars);
        }
        if matches!(self.kind, Kind::IncludeRole | Kind::ImportRole) {
            self.add_parent_role_to_layers();
        }
    }

    /// A role that another brings in sees that one's parameters, name and path.
    fn add_parent_role_to_layers(&mut self) {
        let Some(role) = self.role().cloned() else {
            return;
        };
        let params = self.layers.level_mut(Level::IncludeParams);
        params.update(&role.params);
        let entries = [
            ("ansible_parent_role_names", role.full_name().into()),
            ("ansible_parent_role_paths", Value::from(&role.path)),
        ];
        for (name, nearest) in entries {
            let further = params.get(name).map(Value::as_items).unwrap_or_default();
            let all: Value = [&nearest].into_iter().chain(further).collect();
            params.insert(name, all);
        }
    }

    pub fn is_include(&self) -> bool {
        matches!(self.kind, Kind::IncludeTasks | Kind::IncludeRole)
    }

    /// The variables that `register` sets.
    pub fn registered_names(&self) -> impl Iterator<Item = Str> {
        let projected = self.projections.keys().map(Value::to_text);
        self.register.iter().cloned().chain(projected)
    }

    pub fn is_handler(&self) -> bool {
        self.listen.is_some()
    }

    /// What a `meta` task asks for.
    pub fn meta(&self) -> Option<&str> {
        let asked = self
            .action
            .args
            .get(RAW_PARAMS)
            .and_then(Value::as_str)
            .unwrap_or_default();
        matches!(self.kind, Kind::Meta | Kind::Implicit).then_some(asked)
    }

    /// What the action's name stands for, which for a template depends on the host.
    pub fn resolve_action(&self, templar: &Templar) -> Result<Cow<'_, Resolved>> {
        if let Some(resolved) = &self.action.resolved {
            return Ok(Cow::Borrowed(resolved));
        }
        let name = templar
            .render(&self.action.written.clone().into())?
            .to_text();
        templar
            .engine()
            .loader()
            .resolve_action(&name, &self.keywords.collections)
            .map(Cow::Owned)
    }

    /// No output shows a block's name, but Ansible renders it with each task in the block.
    pub fn check_block_name(&self, templar: &Templar) -> Result<()> {
        let Some(name) = &self.block_name else {
            return Ok(());
        };
        let must_be_defined = templar.engine().config().has(Change::BlockNamesMustRender);

        match Type::Text.render("name", &name.into(), templar) {
            Err(error) if must_be_defined || error.kind() != ErrorKind::Undefined => Err(error),
            _ => Ok(()),
        }
    }

    /// Another task that is like this one, and may be changed. Workers know a task by its id.
    pub fn copy(&self) -> Task {
        Task {
            id: new_id(),
            ..self.clone()
        }
    }

    pub fn role(&self) -> Option<&Arc<Role>> {
        self.parent.role.as_ref()
    }
}

fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Kind {
    pub(super) fn of(action: &str) -> Kind {
        match short_name(action) {
            "meta" => Kind::Meta,
            "include_tasks" => Kind::IncludeTasks,
            "include_role" => Kind::IncludeRole,
            "import_tasks" => Kind::ImportTasks,
            "import_role" => Kind::ImportRole,
            _ => Kind::Action,
        }
    }
}

fn topics(listen: &Value) -> Result<Vec<Str>> {
    let topic = |item: &Value| {
        let wrong = || {
            Error::parser(format!(
                "Keyword 'listen' items must be of type 'str', not '{}'.",
                item.type_name()
            ))
        };
        item.as_text().cloned().ok_or_else(wrong)
    };
    listen.as_items().iter().map(topic).collect()
}

fn check_register(name: &Value) -> Result<Str> {
    let invalid = |error: Error| {
        error
            .context("Invalid 'register' specified")
            .with_kind(ErrorKind::Parser)
    };
    check_name(name).map(|()| name.to_text()).map_err(invalid)
}

impl Loop {
    fn take(fields: &mut Fields) -> Result<Option<Loop>> {
        let mut looping = fields.take_given("loop").map(|items| Loop {
            items,
            ..Loop::default()
        });
        for (key, items) in fields.rest.clone() {
            let key = key.to_text();
            let Some(lookup) = key.strip_prefix("with_") else {
                continue;
            };
            if looping.is_some() {
                return Err(
                    Error::general(format!("duplicate loop in task: {lookup}")).at(key.origin())
                );
            } else if items.is_none() {
                return Err(
                    Error::general(format!("you must specify a value when using {key}"))
                        .at(key.origin()),
                );
            }
            fields.rest.remove(&key);
            looping = Some(Loop {
                lookup: Some(key.derive(lookup)),
                items,
                ..Loop::default()
            });
        }
        let Some(control) = fields.take("loop_control") else {
            return Ok(looping);
        };
        let control = control.as_dict().ok_or_else(|| {
            fields.error("the `loop_control` value must be specified as a dictionary and cannot be a variable itself (though it can contain variables)")
        })?;
        let mut control = Fields::new(control, "LoopControl");
        let controlled = Loop {
            loop_var: control.take("loop_var"),
            index_var: control.take_given("index_var"),
            label: control.take_scalar("label")?,
            pause: control.take_given("pause"),
            extended: control.take_given("extended"),
            extended_allitems: control.take_given("extended_allitems"),
            break_when: control
                .take("break_when")
                .unwrap_or_default()
                .as_items()
                .into(),
            ..Loop::default()
        };
        control.finish()?;
        Ok(looping.map(|Loop { lookup, items, .. }| Loop {
            lookup,
            items,
            ..controlled
        }))
    }
}
