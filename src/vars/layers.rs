//! Ansible's order of precedence, as data.

use serde::{Deserialize, Serialize};

use crate::config::{Config, Setting};
use crate::value::{Dict, Value};

macro_rules! levels {
    ($($(#[$doc:meta])* $level:ident,)*) => {
        /// Where a variable comes from. Each level beats those before it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Level {
            $($(#[$doc])* $level),*
        }

        const LEVELS: &[Level] = &[$(Level::$level),*];
    };
}

levels! {
    PublicRoleDefaults,
    RoleDefaults,
    GroupVars,
    HostVars,
    /// `ansible_facts`, and each fact as a variable of its own.
    Facts,
    PlayVars,
    VarsFiles,
    PublicRoleVars,
    RoleVars,
    /// `vars:` on the role's entry, or on the statement that brought it in.
    RoleEntryVars,
    /// Of the task, and of the blocks and statements around it.
    TaskVars,
    IncludeVars,
    /// `set_fact` and `register`.
    SetFacts,
    RoleParams,
    IncludeParams,
    ExtraVars,
    /// The magic variables of the command line, of the inventory, of the play, of its hosts, and of
    /// the role.
    RunMagic,
    InventoryMagic,
    PlayMagic,
    BatchMagic,
    RoleMagic,
}

impl Level {
    /// Whether tasks change this level as they run, one host at a time.
    pub fn is_host_state(self) -> bool {
        matches!(self, Level::Facts | Level::IncludeVars | Level::SetFacts)
    }
}

/// What happens when two levels have a dict under one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HashBehaviour {
    Replace,
    Merge,
}

impl HashBehaviour {
    pub fn of(config: &Config) -> HashBehaviour {
        if config.text(Setting::HashBehaviour) == "merge" {
            HashBehaviour::Merge
        } else {
            HashBehaviour::Replace
        }
    }

    pub fn combine(self, weaker: &mut Dict, stronger: &Dict) {
        match self {
            HashBehaviour::Merge if !weaker.is_empty() => weaker.merge(stronger),
            _ => weaker.lay_under(stronger),
        }
    }

    pub fn combined<'a>(self, weakest_first: impl IntoIterator<Item = &'a Dict>) -> Dict {
        let mut all = Dict::new();
        weakest_first
            .into_iter()
            .for_each(|dict| self.combine(&mut all, dict));
        all
    }
}

/// A dict for some of the levels. Cloning copies no variables.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Layers([Option<Dict>; LEVELS.len()]);

impl Layers {
    pub fn set(&mut self, level: Level, variables: Dict) {
        self.0[level as usize] = Some(variables).filter(|variables| !variables.is_empty());
    }

    pub fn level(&self, level: Level) -> Option<&Dict> {
        self.0[level as usize].as_ref()
    }

    pub fn level_mut(&mut self, level: Level) -> &mut Dict {
        self.0[level as usize].get_or_insert_default()
    }

    /// Adds variables to a level, where they beat those that it has.
    pub fn update(&mut self, level: Level, variables: &Dict) {
        if !variables.is_empty() {
            self.level_mut(level).update(variables);
        }
    }

    /// Takes every level that the other has.
    pub fn adopt(&mut self, other: &Layers) {
        for (level, variables) in other.iter() {
            self.0[level as usize] = Some(variables.clone());
        }
    }

    /// Takes the levels that tell of one host, in place of ours.
    pub fn adopt_host(&mut self, other: &Layers) {
        for level in LEVELS
            .iter()
            .filter(|it| it.is_host_state() || matches!(it, Level::GroupVars | Level::HostVars))
        {
            self.0[*level as usize] = other.level(*level).cloned();
        }
    }

    /// Takes the levels that a play and its task bring, in place of ours, but for `vars_files`.
    pub fn adopt_task(&mut self, other: &Layers) {
        use Level::*;
        for level in [
            PublicRoleDefaults,
            RoleDefaults,
            PlayVars,
            PublicRoleVars,
            RoleVars,
            RoleEntryVars,
            TaskVars,
            RoleParams,
            IncludeParams,
            PlayMagic,
            RoleMagic,
        ] {
            self.0[level as usize] = other.level(level).cloned();
        }
    }

    /// The levels that `hostvars` shows: those that belong to no play or task.
    pub fn without_play(&self) -> Layers {
        let mut layers = Layers::default();
        layers.adopt_host(self);
        for level in [Level::ExtraVars, Level::RunMagic, Level::InventoryMagic] {
            layers.0[level as usize] = self.level(level).cloned();
        }
        layers
    }

    /// A magic variable that is the same for every host and play.
    pub fn magic_of_run(&self, name: &str) -> Option<&Value> {
        [Level::InventoryMagic, Level::RunMagic]
            .into_iter()
            .find_map(|level| self.level(level)?.get(name))
    }

    /// The weakest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Level, &Dict)> {
        LEVELS
            .iter()
            .zip(&self.0)
            .filter_map(|(level, variables)| Some((*level, variables.as_ref()?)))
    }

    /// Whether the level has the variable, and no stronger one does.
    pub fn is_decided_by(&self, level: Level, name: &str) -> bool {
        let mut stronger = self.0[level as usize + 1..].iter().flatten();
        self.level(level).is_some_and(|it| it.contains(name))
            && !stronger.any(|variables| variables.contains(name))
    }

    /// A variable, not yet rendered.
    pub fn get(&self, name: &str, behaviour: HashBehaviour) -> Option<Value> {
        let mut strongest_first = self
            .0
            .iter()
            .rev()
            .flatten()
            .filter_map(|variables| variables.get(name));
        let strongest = strongest_first.next()?;
        match (strongest, behaviour) {
            (Value::Dict(strongest), HashBehaviour::Merge) => {
                let dicts: Vec<_> = [strongest]
                    .into_iter()
                    .chain(strongest_first.map_while(Value::as_dict))
                    .collect();
                Some(behaviour.combined(dicts.into_iter().rev()).into())
            }
            _ => Some(strongest.clone()),
        }
    }
}
