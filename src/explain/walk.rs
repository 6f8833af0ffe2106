//! Follows a host through a playbook without connecting to it. Each task is tried by the code that
//! would run it, as far as that takes no host. What it sets counts if nothing doubtful went into it.

use std::collections::HashSet;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use super::doubts::{Question, Rival, Subject};
use super::journey::{Journey, Place};
use super::secrecy::Derivation;
use super::sources::Source;
use crate::action::{Properties, Reach};
use crate::error::Result;
use crate::event::{self, Status};
use crate::executor::{Offline, Trial, prepare_play};
use crate::playbook::{
    Block, Builder, Contents, Faults, Item, Keyword, Keywords, Play, Playbook, TagFilter, Task,
};
use crate::value::{Dict, Str, Value};
use crate::vars::{Change, HostPath, Level, OtherHosts, Scope};

/// A file may include itself until something that only a run can tell ends that.
const MAX_UNCERTAIN_NESTING: usize = 8;

/// The built-in modules that add facts, and a word in the names of those.
const FACT_MODULES: [(&str, &str); 5] = [
    ("getent", "getent_"),
    ("mount_facts", "mount"),
    ("package_facts", "packages"),
    ("service_facts", "services"),
    ("setup", "ansible_local"),
];

/// It breaks off at the goal.
type Progress = Result<ControlFlow<()>>;

struct Walk<'a> {
    journey: &'a mut Journey,
    offline: &'a Offline,
    place: Place<'a>,
    contents: Contents,
    is_only_host: bool,
    /// A `meta` task may have ended the play, or the role, for this host.
    may_have_left_play: bool,
    may_have_left_role: bool,
    completed_roles: HashSet<usize>,
}

pub fn walk(playbook: &Playbook, journey: &mut Journey) -> Result<()> {
    let manager = journey.manager.clone();
    let offline = Offline::new(manager.engine())?;

    for play in &playbook.plays {
        let (found, _for_a_run) = event::holding_warnings(|| -> Result<_> {
            let prepared = prepare_play(play, &manager, None)?;
            let hosts = manager.with_inventory(|it| it.select(&prepared.options.hosts))?;
            Ok((
                prepared,
                Vec::from_iter(hosts.into_iter().map(|it| manager.host_name(it))),
            ))
        });
        let Some((prepared, hosts)) = found
            .ok()
            .filter(|(_, hosts)| hosts.contains(&journey.host))
        else {
            pass_over(play, journey);
            continue;
        };

        journey.enter_play(&prepared.options.name);
        if prepared.options.gather_facts != Some(false) {
            let rival = Rival {
                title: "Gathering Facts".into(),
                origin: play.origin.clone(),
            };
            doubt_ungathered_facts(journey, &rival)?;
        }
        let mut walk = Walk {
            journey,
            offline: &offline,
            place: Place {
                plays: &playbook.plays,
                play,
                name: &prepared.options.name,
            },
            contents: prepared.contents.clone(),
            is_only_host: hosts.len() == 1,
            may_have_left_play: false,
            may_have_left_role: false,
            completed_roles: HashSet::new(),
        };
        if walk.through_play()?.is_break() {
            break;
        }
    }
    Ok(())
}

/// Its hosts are others, whose variables this one may read.
fn pass_over(play: &Play, journey: &mut Journey) {
    for task in play.compile(false).all_tasks() {
        let rival = journey.rival(task);
        for name in names_written_in(task) {
            journey.doubts.add_for_others(&name, &rival);
        }
    }
}

fn doubt_ungathered_facts(journey: &mut Journey, rival: &Rival) -> Result<()> {
    let mark = HostPath::Fact("module_setup".into());
    if journey.manager.read(&journey.host, &mark)?.is_none() {
        let facts = Subject::Variable("ansible_facts".into(), Level::Facts);
        journey.doubts.add(facts, rival);
        journey.doubts.add(Subject::Undefined("ansible_"), rival);
    }
    Ok(())
}

impl Walk<'_> {
    fn through_play(&mut self) -> Progress {
        let rival = Rival {
            title: self.place.name.to_string(),
            origin: self.place.play.origin.clone(),
        };
        let doubts = &mut self.journey.doubts;
        doubts.add(Subject::Undefined("ansible_play_"), &rival);
        for prompt in &self.place.play.prompts {
            let templar = self.scope(None)?.templar(self.journey.manager.engine());
            let answer = Subject::Variable(prompt.render(&templar)?.name, Level::PlayVars);
            self.journey.doubts.add(answer, &rival);
        }

        let tasks = self.place.play.compile(false);
        self.note_roles(&tasks);
        if self.through(&tasks, true)?.is_break() {
            return Ok(Break(()));
        }
        if self
            .through(&self.contents.handlers_as_block(), false)?
            .is_break()
        {
            return Ok(Break(()));
        }

        let scope = self.scope(None)?;
        let is_done = self.journey.leave_play(self.place, &scope);
        Ok(if is_done { Break(()) } else { Continue(()) })
    }

    /// A role ends with an implicit task, so that its last one comes after those of its
    /// dependencies.
    fn note_roles(&mut self, block: &Block) {
        let tasks = block.all_tasks().into_iter();
        let last_tasks = tasks.filter(|task| task.meta() == Some("role_complete"));
        let roles = last_tasks.filter_map(|task| task.role().cloned());
        self.journey.roles.extend(roles);
    }

    /// `is_reached` says whether the block is sure to run.
    fn through(&mut self, block: &Block, is_reached: bool) -> Progress {
        let sections = [
            (&block.tasks, is_reached),
            (&block.rescue, false),
            (&block.always, is_reached),
        ];
        for (items, is_reached) in sections {
            for item in items {
                let progress = match item {
                    Item::Block(inner) => self.through(inner, is_reached)?,
                    Item::Task(task) => self.pass(task, is_reached)?,
                };
                if progress.is_break() {
                    return Ok(progress);
                }
            }
        }
        Ok(Continue(()))
    }

    fn pass(&mut self, task: &Arc<Task>, is_reached: bool) -> Progress {
        let scope = self.scope(Some(task))?;
        if task.meta().is_none() && self.journey.arrive_at(self.place, task, &scope) {
            return Ok(Break(()));
        }
        if self.is_left_out(task) {
            return Ok(Continue(()));
        }
        if let Some(meta) = task.meta() {
            self.pass_meta(meta, task, &scope, is_reached);
            return Ok(Continue(()));
        }

        let is_reached = is_reached && !self.may_have_left_play && !self.may_have_left_role;
        let (trial, is_known) = self.try_task(task, &scope);
        if is_known && trial.result.status() == Status::Skipped {
            return self
                .register(task, &trial, &scope, is_reached)
                .map(Continue);
        }
        if is_known {
            return self.take_in(task, &trial, &scope, is_reached);
        }

        // Whether it runs is not known, but what it would do may be.
        let mut unconditional = Task::clone(task);
        unconditional.keywords = Arc::new(Keywords::clone(&task.keywords).without_conditions());
        match self.try_task(&unconditional, &scope) {
            (trial, true) => self.take_in(task, &trial, &scope, false),
            (trial, false) => self.give_up(task, &trial).map(Continue),
        }
    }

    /// By tags, or as a part of a role that has run already.
    fn is_left_out(&self, task: &Task) -> bool {
        let has_run = task.role().is_some_and(|role| {
            !role.allow_duplicates && self.completed_roles.contains(&role.identity)
        });
        (has_run && !task.is_handler()) || !TagFilter::all().chooses(&task.keywords.tags)
    }

    fn pass_meta(&mut self, meta: &str, task: &Task, scope: &Scope, is_reached: bool) {
        let mut stand_in = task.clone();
        stand_in.kind = Default::default();
        let may_run = || {
            let (trial, is_known) = self.try_task(&stand_in, scope);
            !is_known || trial.result.status() != Status::Skipped
        };

        match meta {
            "end_host" | "end_play" | "end_batch" => self.may_have_left_play |= may_run(),
            "end_role" => self.may_have_left_role |= may_run(),
            "role_complete" => {
                self.may_have_left_role = false;
                let is_sure = is_reached && task.keywords.when.is_empty();
                let role = task.role().filter(|_| is_sure);
                self.completed_roles.extend(role.map(|it| it.identity));
            }
            // Those at the end of the play have their own turn.
            "flush_handlers" if task.origin.is_some() => {
                for handler in self.contents.handlers.concat() {
                    self.doubt(&handler, names_written_in(&handler), Level::SetFacts);
                }
            }
            _ => {}
        }
    }

    /// Also says whether a run would come to the same.
    fn try_task(&self, task: &Task, scope: &Scope) -> (Trial, bool) {
        let Journey { host, doubts, .. } = &*self.journey;
        let trial = self.offline.try_task(task, host, scope);

        let config = self.journey.manager.config();
        let is_anothers =
            !self.is_only_host && task.keywords.written(Keyword::RunOnce, config).is_truthy();
        let written = Value::from(task.attributes(None)).to_string();
        let question = Question {
            readings: trial.readings(),
            written: &written,
            host,
            scope,
        };
        let is_known = trial.is_faithful
            && !is_anothers
            && trial.result.status() != Status::Failed
            && !doubts.are_about(&question);
        (trial, is_known)
    }

    /// For a task of which it is known what it does, if it runs.
    fn take_in(
        &mut self,
        task: &Arc<Task>,
        trial: &Trial,
        scope: &Scope,
        is_reached: bool,
    ) -> Progress {
        self.look_for_file(task, trial, is_reached);
        for change in &trial.changes {
            self.change(task, change.clone(), trial, scope, is_reached)?;
        }

        if !only_computes(task) && !task.is_include() {
            self.doubt_results(task)?;
            self.join_groups(task, trial, is_reached)?;
            return Ok(Continue(()));
        }
        self.register(task, trial, scope, is_reached)?;

        if !is_reached && task.parent.nesting > MAX_UNCERTAIN_NESTING {
            return Ok(Continue(()));
        }
        for request in &trial.includes {
            let mut builder = Builder {
                manager: &self.journey.manager,
                contents: &mut self.contents,
                tolerate_unknown_actions: true,
                faults: Faults::default(),
            };
            let Ok((_, block)) = builder.include(task, request) else {
                continue;
            };
            self.note_roles(&block);
            if self.through(&block, is_reached)?.is_break() {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }

    fn give_up(&mut self, task: &Task, trial: &Trial) -> Result<()> {
        self.look_for_file(task, trial, false);
        self.doubt_results(task)?;

        let names = names_written_in(task);
        let has_open_names =
            task.action.templated_args.is_some() || names.iter().any(Str::may_be_template);
        let level = match builtin(task) {
            "group_by" => Some(Level::GroupVars),
            "include_vars" => Some(Level::IncludeVars),
            "set_fact" if has_open_names => Some(Level::SetFacts),
            _ => task.is_include().then_some(Level::SetFacts),
        };

        let rival = self.journey.rival(task);
        if let Some(search) = self
            .journey
            .goal
            .file
            .as_mut()
            .filter(|_| task.is_include())
        {
            search.unopened.push(rival.clone());
        }
        if let Some(level) = level {
            let anything = Subject::Anything(level);
            self.journey.doubts.add(anything, &rival);
        }
        Ok(())
    }

    fn look_for_file(&mut self, task: &Task, trial: &Trial, is_sure: bool) {
        let rival = self.journey.rival(task);
        let is_wanted = self.journey.is_in_chosen_play();
        if let Some(search) = self.journey.goal.file.as_mut().filter(|_| is_wanted) {
            let action = task.action.resolved.as_ref().map_or("", |it| &it.name);
            for result in trial.items.iter().chain([&trial.result]) {
                search.note(&rival, action, &task.action.args, result, is_sure);
            }
        }
    }

    fn register(
        &mut self,
        task: &Task,
        trial: &Trial,
        scope: &Scope,
        is_reached: bool,
    ) -> Result<()> {
        let projected = task.projections.keys().map(Value::to_text);
        self.doubt(task, projected.collect(), Level::SetFacts);

        let Some(name) = &task.register else {
            return Ok(());
        };
        let change = Change::SetFacts(crate::dict! { name => trial.result.registered() });
        self.change(task, change, trial, scope, is_reached)
    }

    fn change(
        &mut self,
        task: &Task,
        change: Change,
        trial: &Trial,
        scope: &Scope,
        is_reached: bool,
    ) -> Result<()> {
        let (level, variables): (_, &Dict) = match &change {
            Change::SetFacts(variables) => (Level::SetFacts, variables),
            Change::IncludeVars(variables) => (Level::IncludeVars, variables),
            _ => return Ok(()),
        };
        let names = Vec::from_iter(variables.keys().map(Value::to_text));
        if !is_reached {
            self.doubt(task, names, level);
            return Ok(());
        }

        let rival = self.journey.rival(task);
        let journey = &mut *self.journey;
        let derivation = Derivation::of(task, &trial.result, level, scope, &journey.manager);
        for name in names {
            journey.doubts.settle(&name, level);
            journey.doubts.add_for_others(&name, &rival);
            journey
                .derivations
                .entry(name)
                .or_default()
                .add(&derivation);
        }
        journey
            .sources
            .push(Source::of_task(task, level, variables));
        journey.manager.stage(&journey.host, change);
        journey.manager.commit()
    }

    /// What a task registers or gathers on a host.
    fn doubt_results(&mut self, task: &Task) -> Result<()> {
        self.doubt(task, names_written_in(task), Level::SetFacts);

        let rival = self.journey.rival(task);
        let action = task.action.resolved.as_ref();
        if matches!(builtin(task), "setup" | "gather_facts") {
            doubt_ungathered_facts(self.journey, &rival)?;
        }
        if let Some((_, word)) = FACT_MODULES.iter().find(|(name, _)| *name == builtin(task)) {
            self.journey.doubts.add(Subject::Facts(word), &rival);
        } else if action.is_none_or(|it| it.name.ends_with("_facts") || is_of_project(it)) {
            self.journey.doubts.add(Subject::Undefined(""), &rival);
        }
        Ok(())
    }

    fn join_groups(&mut self, task: &Task, trial: &Trial, is_reached: bool) -> Result<()> {
        if matches!(builtin(task), "group_by" | "add_host") {
            self.doubt(task, vec!["groups".into()], Level::InventoryMagic);
        }
        if builtin(task) != "group_by" {
            return Ok(());
        }

        let args = trial.result.notes.account.as_ref().map(|it| &it.args);
        let group = args.and_then(|it| it.get("key")).map(Value::to_text);
        let is_plain = is_reached && !task.action.args.contains("parents");
        let Some(group) = group.filter(|name| is_plain && !name.contains(' ')) else {
            return self.give_up(task, trial);
        };

        let Journey { manager, host, .. } = &*self.journey;
        manager.change_inventory(|inventory| match inventory.find_host(host) {
            Some(host) => inventory.add_to_group(host, &group, &["all".into()]),
            None => Ok(false),
        })?;
        manager.commit()
    }

    fn doubt(&mut self, task: &Task, names: Vec<Str>, level: Level) {
        let rival = self.journey.rival(task);
        for name in names {
            let subject = Subject::Variable(name, level);
            self.journey.doubts.add(subject, &rival);
        }
    }

    fn scope(&self, task: Option<&Task>) -> Result<Scope> {
        let Journey { manager, host, .. } = &*self.journey;
        let layers = task.map(|task| &task.layers);
        self.contents.scope(manager, layers.as_slice(), Some(host))
    }
}

fn builtin(task: &Task) -> &str {
    let action = task.action.resolved.as_ref();
    action
        .and_then(|it| it.builtin.as_deref())
        .unwrap_or_default()
}

fn only_computes(task: &Task) -> bool {
    let action = task.action.resolved.as_ref();
    action.is_some_and(|it| Properties::of(it).reach == Reach::Controller)
}

/// A project's own module or action is often there to set facts.
fn is_of_project(action: &crate::loader::Resolved) -> bool {
    action.builtin.is_none() && !action.name.contains('.')
}

/// The variables that a task registers, or sets with `set_fact`.
fn names_written_in(task: &Task) -> Vec<Str> {
    let keys = task.action.args.keys().map(Value::to_text);
    let facts = keys.filter(|name| builtin(task) == "set_fact" && *name != "cacheable");
    task.registered_names().chain(facts).collect()
}
