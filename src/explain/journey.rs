//! A host's way through a playbook, up to the place that is asked about. It is the same whether the
//! way is followed in thought, by `walk`, or in a check, by `run`.

use std::collections::HashMap;
use std::sync::Arc;

use super::doubts::{Doubts, Moment, Rival};
use super::files::Search;
use super::secrecy::Derivation;
use super::sources::Source;
use crate::error::Error;
use crate::event;
use crate::playbook::{Play, Role, Task};
use crate::value::Str;
use crate::vars::{Scope, VariableManager};

pub struct Journey {
    pub manager: Arc<VariableManager>,
    pub host: Str,
    pub goal: Goal,
    pub doubts: Doubts,
    /// What tasks have set.
    pub sources: Vec<Source>,
    pub derivations: HashMap<Str, Derivation>,
    /// The best place so far.
    pub stop: Option<Stop>,
    /// The roles of the current play.
    pub roles: Vec<Arc<Role>>,
    /// Of the tasks that have been passed.
    titles: Vec<String>,
    is_in_chosen_play: bool,
    has_met_chosen_play: bool,
}

#[derive(Default)]
pub struct Goal {
    pub play: Option<String>,
    pub task: Option<String>,
    pub variable: Option<String>,
    /// The tasks that manage a file are looked for instead, to the end of the playbook.
    pub file: Option<Search>,
}

/// A place from which a variable is seen.
pub struct Stop {
    /// Its number in the playbook, and its name.
    pub play: (usize, Str),
    /// `None` at the end of the play.
    pub task: Option<Arc<Task>>,
    pub scope: Scope,
    pub roles: Vec<Arc<Role>>,
    pub moment: Moment,
    /// How many of the journey's sources there were.
    pub sources: usize,
}

/// Where the host is.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub plays: &'a [Play],
    pub play: &'a Play,
    pub name: &'a Str,
}

impl Journey {
    pub fn new(manager: &Arc<VariableManager>, host: Str, goal: Goal) -> Journey {
        Journey {
            manager: manager.clone(),
            host,
            goal,
            doubts: Doubts::default(),
            sources: Vec::new(),
            derivations: HashMap::new(),
            stop: None,
            roles: Vec::new(),
            titles: Vec::new(),
            is_in_chosen_play: true,
            has_met_chosen_play: false,
        }
    }

    pub fn is_in_chosen_play(&self) -> bool {
        self.is_in_chosen_play
    }

    pub fn enter_play(&mut self, name: &str) {
        self.is_in_chosen_play = self.goal.play.as_ref().is_none_or(|it| it == name);
        self.has_met_chosen_play |= self.is_in_chosen_play;
    }

    /// Says whether this is the task that is asked about.
    pub fn arrive_at(&mut self, place: Place, task: &Arc<Task>, scope: &Scope) -> bool {
        if let Some(role) = task.role()
            && self.roles.iter().all(|it| it.path != role.path)
        {
            self.roles.push(role.clone());
        }
        if !self.is_in_chosen_play {
            return false;
        }

        let Some(goal) = self.goal.task.clone() else {
            // What belongs to a role or a block is gone by the end of the play.
            if self.is_defined_in(scope) {
                self.stop_at(place, Some(task), scope);
            }
            return false;
        };
        let name = self.name_of(task, scope);
        let title = task.title(name.as_deref());
        let is_goal =
            [Some(title.as_str()), name.as_deref(), task.name.as_deref()].contains(&Some(&goal));

        if is_goal {
            self.stop_at(place, Some(task), scope);
        }
        self.titles.push(title);
        is_goal
    }

    /// Says whether there is no need to go on. Without a task to go to, that is after the first play
    /// that has the variable.
    pub fn leave_play(&mut self, place: Place, scope: &Scope) -> bool {
        let is_wanted = self.is_in_chosen_play && self.goal.task.is_none();
        let was_seen = self.stop.as_ref().is_some_and(|it| it.task.is_some());
        let is_defined = self.is_defined_in(scope);

        if is_wanted && (is_defined || !was_seen) {
            self.stop_at(place, None, scope);
        }
        self.roles.clear();
        is_wanted && (is_defined || was_seen || self.goal.play.is_some())
    }

    fn is_defined_in(&self, scope: &Scope) -> bool {
        let name = self.goal.variable.as_ref();
        name.is_some_and(|name| scope.stored(name).is_some())
    }

    fn stop_at(&mut self, place: Place, task: Option<&Arc<Task>>, scope: &Scope) {
        let number = place
            .plays
            .iter()
            .position(|it| std::ptr::eq(it, place.play));
        self.stop = Some(Stop {
            play: (number.unwrap_or_default(), place.name.clone()),
            task: task.cloned(),
            scope: scope.clone(),
            roles: self.roles.clone(),
            moment: self.doubts.now(),
            sources: self.sources.len(),
        });
    }

    pub fn rival(&self, task: &Task) -> Rival {
        Rival {
            title: task.title(task.name.as_deref()),
            origin: task.origin.clone(),
        }
    }

    fn name_of(&self, task: &Task, scope: &Scope) -> Option<Str> {
        let name = task.name.as_ref()?;
        let templar = scope.templar(self.manager.engine());
        Some(event::rehearsed(|| templar.render_lossy(&name.into()).to_text()).0)
    }

    /// For a journey that has ended nowhere.
    pub fn not_found(&self) -> Option<Error> {
        let host = &self.host;
        let play = self.goal.play.as_ref();
        let play = play.map_or("play".into(), |name| format!("play named '{name}'"));

        match &self.goal.task {
            _ if !self.has_met_chosen_play => Some(Error::general(format!(
                "The playbook has no {play} for {host}."
            ))),
            Some(task) if self.stop.is_none() => {
                let error = format!("No {play} for {host} comes to a task named '{task}'.");
                Some(Error::general(error).suggesting(task, &self.titles))
            }
            _ => None,
        }
    }
}
