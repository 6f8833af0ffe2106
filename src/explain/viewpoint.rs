//! Where a variable is seen from: a host alone, a play, or a task. The way to a task is followed as
//! far as it can be without a host: through includes, `set_fact` and `include_vars`.

use std::path::PathBuf;
use std::sync::Arc;

use tine_utils::paths::absolute;

use super::sources::{self, Source};
use crate::config::Setting;
use crate::dict;
use crate::error::{Error, Result};
use crate::executor::prepare_play;
use crate::inventory::HostId;
use crate::playbook::key_value::RAW_PARAMS;
use crate::playbook::{
    Block, Builder, Contents, Faults, IncludeRequest, Item, Play, Playbook, Role, Task,
};
use crate::template::Templar;
use crate::value::{Dict, Str, Value};
use crate::vars::{Change, Level, Scope, VariableManager};

/// A file may include itself until something that only a run can tell ends that.
const MAX_UNCERTAIN_NESTING: usize = 8;

pub struct Question<'a> {
    pub host: &'a str,
    pub playbook: Option<&'a PathBuf>,
    pub play: Option<&'a str>,
    pub task: Option<&'a str>,
    /// Each `-e` by itself.
    pub extra_vars: Vec<Dict>,
}

pub struct Viewpoint {
    pub(super) manager: Arc<VariableManager>,
    pub(super) scope: Scope,
    pub(super) sources: Vec<Source>,
    pub(super) uncertain: Vec<Uncertain>,
}

/// An earlier task that may set a variable.
pub(super) struct Uncertain {
    pub task: Arc<Task>,
    /// `None` if that may be any.
    pub name: Option<Str>,
}

/// A host's way through a playbook.
struct Walk<'a> {
    manager: &'a Arc<VariableManager>,
    host: Str,
    goal: Option<&'a str>,
    contents: Contents,
    roles: Vec<Arc<Role>>,
    sources: Vec<Source>,
    uncertain: Vec<Uncertain>,
    /// Of the tasks that have been passed.
    titles: Vec<String>,
}

impl Viewpoint {
    pub fn find(manager: &Arc<VariableManager>, question: Question) -> Result<Viewpoint> {
        let id = manager.with_inventory(|inventory| {
            let known = inventory
                .hosts()
                .into_iter()
                .map(|host| inventory.host_name(host));
            let unknown = || {
                Error::general(format!("The inventory has no host '{}'.", question.host))
                    .suggesting(question.host, known)
            };
            inventory.find_host(question.host).ok_or_else(unknown)
        })?;

        let sources = question
            .extra_vars
            .iter()
            .map(|variables| Source::new(Level::ExtraVars, variables.clone()))
            .collect();
        let mut walk = Walk {
            manager,
            host: manager.host_name(id),
            goal: question.task,
            contents: Contents::default(),
            roles: Vec::new(),
            sources,
            uncertain: Vec::new(),
            titles: Vec::new(),
        };

        let (scope, folder) = match question.playbook {
            Some(path) => {
                walk.through_playbook(&Playbook::load(path, manager, true)?, id, question.play)?
            }
            None => {
                // As for `tine inventory` and `tine run`, where there is no playbook to look
                // beside.
                let folder = manager.config().path(Setting::PlaybookDir).map(absolute);
                folder
                    .iter()
                    .try_for_each(|folder| manager.set_playbook_folder(folder.clone(), true))?;
                (manager.scope(&[], None, Some(&walk.host))?, folder)
            }
        };

        let of_inventory =
            manager.with_inventory(|inventory| inventory.sources_of(id, folder.as_slice()))?;
        for (level, sources) in [Level::GroupVars, Level::HostVars]
            .into_iter()
            .zip(of_inventory)
        {
            walk.sources
                .extend(sources.into_iter().map(|(kind, variables)| Source {
                    level,
                    kind,
                    variables,
                }));
        }

        Ok(Viewpoint {
            manager: manager.clone(),
            scope,
            sources: walk.sources,
            uncertain: walk.uncertain,
        })
    }
}

impl Walk<'_> {
    /// Also gives the folder of the play's own playbook.
    fn through_playbook(
        &mut self,
        playbook: &Playbook,
        id: HostId,
        chosen: Option<&str>,
    ) -> Result<(Scope, Option<PathBuf>)> {
        for play in &playbook.plays {
            // A play whose hosts only a run can tell is passed over.
            let Ok(prepared) = prepare_play(play, self.manager, None) else {
                continue;
            };
            if !self
                .manager
                .with_inventory(|inventory| inventory.select(&prepared.options.hosts))?
                .contains(&id)
            {
                continue;
            }
            let is_chosen = chosen.is_none_or(|name| prepared.options.name == name);
            self.contents = prepared.contents;
            if let Some(scope) = self.through_play(play, is_chosen)? {
                return Ok((scope, Some(play.folder.clone())));
            }
        }

        let play = chosen.map_or("play".into(), |name| format!("play named '{name}'"));
        let host = &self.host;
        Err(match self.goal {
            Some(task) => {
                Error::general(format!("No {play} for {host} has a task named '{task}'."))
                    .suggesting(task, &self.titles)
            }
            None => Error::general(format!(
                "{} has no {play} for {host}.",
                playbook.path.display()
            )),
        })
    }

    fn through_play(&mut self, play: &Play, is_chosen: bool) -> Result<Option<Scope>> {
        let tasks = play.compile(false);
        let handlers = self.contents.handlers_as_block();
        self.roles.clear();
        self.note_roles(&tasks);
        let goal = self.goal.filter(|_| is_chosen);
        let mut task = None;
        if goal.is_some() || !is_chosen {
            task = self.through(&tasks, goal, true)?;
            if task.is_none() {
                let Some(handler) = self.through(&handlers, goal, false)? else {
                    return Ok(None);
                };
                task = Some(handler);
            }
        }

        let scope = self.scope(task.as_deref())?;
        self.sources.extend(sources::of_play(
            play,
            &self.roles,
            &scope.templar(self.manager.engine()),
        )?);
        if let Some(task) = task {
            self.sources.extend(sources::of_task(
                &task,
                &self.roles,
                self.manager.engine().loader(),
            )?);
        }
        Ok(Some(scope))
    }

    /// A role ends with an implicit task, so that its last one comes after those of its
    /// dependencies.
    fn note_roles(&mut self, block: &Block) {
        let last_tasks = block
            .all_tasks()
            .into_iter()
            .filter(|task| task.meta() == Some("role_complete"));
        self.roles
            .extend(last_tasks.filter_map(|task| task.role().cloned()));
    }

    /// Gives the first task that is named `goal`. `is_certain` says whether the block is sure to
    /// run.
    fn through(
        &mut self,
        block: &Block,
        goal: Option<&str>,
        is_certain: bool,
    ) -> Result<Option<Arc<Task>>> {
        for (items, is_certain) in [
            (&block.tasks, is_certain),
            (&block.rescue, false),
            (&block.always, is_certain),
        ] {
            for item in items {
                let found = match item {
                    Item::Block(inner) => self.through(inner, goal, is_certain)?,
                    Item::Task(task) => self.pass(task, goal, is_certain)?,
                };
                if found.is_some() {
                    return Ok(found);
                }
            }
        }
        Ok(None)
    }

    fn pass(
        &mut self,
        task: &Arc<Task>,
        goal: Option<&str>,
        is_certain: bool,
    ) -> Result<Option<Arc<Task>>> {
        let templar = self.scope(Some(task))?.templar(self.manager.engine());
        let name = task
            .name
            .as_ref()
            .map(|name| templar.render_lossy(&name.into()).to_text());
        let title = task.title(name.as_deref());
        if goal.is_some_and(|goal| {
            [Some(title.as_str()), name.as_deref(), task.name.as_deref()].contains(&Some(goal))
        }) {
            return Ok(Some(task.clone()));
        }
        self.titles.push(title);
        self.uncertain
            .extend(task.registered_names().map(|name| Uncertain {
                task: task.clone(),
                name: Some(name),
            }));

        let setter = Setter::of(task);
        if !task.is_include() && setter.is_none() {
            return Ok(None);
        }

        let mut verdicts = task
            .keywords
            .when
            .iter()
            .map(|condition| templar.condition(condition).ok());
        let is_certain = match verdicts.find(|verdict| *verdict != Some(true)) {
            Some(Some(_)) => return Ok(None),
            unknown => is_certain && unknown.is_none() && task.looping.is_none(),
        };

        if let Some(setter) = setter {
            self.set_variables(setter, task, &templar, is_certain)?;
            return Ok(None);
        }

        if !is_certain && task.parent.nesting > MAX_UNCERTAIN_NESTING {
            return Ok(None);
        }
        let Ok(block) = self.open(task, &templar) else {
            return Ok(None);
        };
        self.note_roles(&block);
        self.through(&block, goal, is_certain)
    }

    fn open(&mut self, task: &Task, templar: &Templar) -> Result<Block> {
        let request = IncludeRequest {
            args: templar.render(&task.action.args.clone().into())?,
            loop_vars: Dict::new().into(),
            label: None,
        };
        let mut builder = Builder {
            manager: self.manager,
            contents: &mut self.contents,
            tolerate_unknown_actions: true,
            faults: Faults::default(),
        };
        Ok(builder.include(task, &request)?.1)
    }

    fn set_variables(
        &mut self,
        setter: Setter,
        task: &Arc<Task>,
        templar: &Templar,
        is_certain: bool,
    ) -> Result<()> {
        let is_set_fact = setter == Setter::SetFact;
        let variables = match setter {
            Setter::SetFact => Some(task.action.args.clone()),
            Setter::IncludeVars => included_variables(task, templar),
        };
        let Some(mut variables) = variables else {
            self.uncertain.push(Uncertain {
                task: task.clone(),
                name: None,
            });
            return Ok(());
        };

        // What `set_fact` renders is a matter of the moment, unless it is plain. It may also read
        // what it sets.
        variables.retain(|name, value| {
            let is_known = is_certain && (!is_set_fact || (name.is_plain() && value.is_plain()));
            let name = Some(name.to_text()).filter(|name| !name.may_be_template());
            self.uncertain.retain(|it| !is_known || it.name != name);
            if !is_known {
                self.uncertain.push(Uncertain {
                    task: task.clone(),
                    name,
                });
            }
            is_known
        });

        let (level, change): (_, fn(Dict) -> Change) = if is_set_fact {
            (Level::SetFacts, Change::SetFacts)
        } else {
            (Level::IncludeVars, Change::IncludeVars)
        };
        self.sources.push(Source::new(level, variables.clone()));
        self.manager.stage(&self.host, change(variables));
        self.manager.commit()
    }

    fn scope(&self, task: Option<&Task>) -> Result<Scope> {
        self.contents.scope(
            self.manager,
            task.map(|task| &task.layers).as_slice(),
            Some(&self.host),
        )
    }
}

/// The built-in actions whose variables can be told without running them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Setter {
    SetFact,
    IncludeVars,
}

impl Setter {
    fn of(task: &Task) -> Option<Setter> {
        match task.action.resolved.as_ref()?.builtin.as_deref()? {
            "set_fact" => Some(Setter::SetFact),
            "include_vars" => Some(Setter::IncludeVars),
            _ => None,
        }
    }
}

/// What `include_vars` reads from one file, if that can be told.
fn included_variables(task: &Task, templar: &Templar) -> Option<Dict> {
    let args = &task.action.args;
    let loader = templar.engine().loader();
    let file = templar
        .render(args.get("file").or(args.get(RAW_PARAMS))?)
        .ok()?
        .to_text();
    let variables = loader
        .load(&loader.find(&task.search_path, "vars", file.trim()).ok()?)
        .ok()?;

    match args.get_entry("name") {
        None => variables.as_dict().cloned(),
        // The name takes the file's place, so that a vault's variables stay secret under it.
        Some((_, Value::Str(name))) => {
            Some(dict! { name.with_origin(variables.origin()?.clone()) => &variables })
        }
        Some(_) => None,
    }
}
