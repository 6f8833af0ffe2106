//! `tine explain`: a variable's value for a host, and every definition that had a claim to it.
//!
//! The value and the winning level come from the same `Scope` that a task gets. Since each level is
//! merged before a task sees it, the definitions inside a level are read again from their sources.

mod doubts;
mod files;
mod journey;
mod path;
mod run;
mod secrecy;
mod sources;
mod viewpoint;
mod walk;

use std::collections::HashSet;

pub use doubts::Rival;
pub use files::{Search, Tie};
pub use journey::{Goal, Journey};
pub use path::VariablePath;
pub use run::run;
pub use viewpoint::{Viewpoint, find_host};
pub use walk::walk;

use crate::error::Result;
use crate::template::Variables;
use crate::value::{Dict, Origin, Str, Value};
use crate::vars::{HashBehaviour, Level, Witness};
use crate::{event, rehearsal};

pub struct Explanation {
    /// Rendered. `None` if the variable is not defined.
    pub value: Option<Result<Value>>,
    /// A vault may have had a part in the value.
    pub is_secret: bool,
    /// The winner comes first.
    pub definitions: Vec<Definition>,
    /// How many of them make up the value: more than one where dicts are merged.
    pub winners: usize,
    /// The earlier tasks that may have had a part in the value, in ways that cannot be told.
    pub rivals: Vec<Rival>,
    /// It is made anew each time, as with `random` or `now()`.
    pub is_fleeting: bool,
    pub rests_on_facts: bool,
}

pub struct Definition {
    /// Such as `role defaults`.
    pub kind: String,
    pub origin: Option<Origin>,
    /// As written.
    pub value: Value,
    pub is_secret: bool,
}

pub fn explain(viewpoint: &Viewpoint, path: &VariablePath) -> Explanation {
    let witness = Witness::default();
    let mut scope = viewpoint.scope.clone();
    scope.witness = Some(witness.clone());
    let templar = scope.templar(viewpoint.manager.engine());

    let expression = path.as_expression();
    let render = || match &expression {
        Some(expression) if scope.get(&path.name)?.is_some() => {
            templar.evaluate(expression).map(Some)
        }
        _ => templar.variable(&path.name),
    };
    let (value, _for_a_run) = event::holding_warnings(render);
    let (_, snags, _) = event::rehearsed(|| {
        rehearsal::allow_finding_out();
        render()
    });

    let readings = witness.readings();
    let question = doubts::Question {
        readings: &readings,
        written: expression.as_deref().unwrap_or(&path.name),
        host: &viewpoint.host,
        scope: &scope,
    };
    let is_fact = |name: &str| scope.layers().is_decided_by(Level::Facts, name);
    let definitions = viewpoint.definitions(&path.name);
    Explanation {
        value: value
            .map_err(|error| error.context("It cannot be rendered here"))
            .transpose(),
        is_secret: viewpoint.has_secret_among(&readings),
        winners: viewpoint.count_winners(&definitions),
        definitions,
        rivals: viewpoint.doubts.about(&question),
        is_fleeting: snags.is_by_chance,
        rests_on_facts: readings.iter().any(|it| is_fact(&it.name)),
    }
}

impl Viewpoint {
    pub fn names(&self) -> Result<Vec<Str>> {
        self.scope.names()
    }

    fn count_winners(&self, definitions: &[Definition]) -> usize {
        let merges = self.manager.behaviour() == HashBehaviour::Merge;
        let merged = definitions
            .iter()
            .take_while(|it| merges && it.value.as_dict().is_some())
            .count();
        merged.max(1).min(definitions.len())
    }

    /// The strongest comes first.
    fn definitions(&self, name: &str) -> Vec<Definition> {
        let levels = self
            .scope
            .layers()
            .iter()
            .filter_map(|(level, merged)| self.definitions_in(level, merged, name));
        let mut all: Vec<_> = levels.flatten().collect();
        all.reverse();

        // A role's variables are on two levels, and one folder may be beside both the inventory and
        // the playbook.
        let mut seen = HashSet::new();
        all.retain(|it| {
            it.origin
                .clone()
                .filter(|origin| origin.line > 0)
                .is_none_or(|origin| seen.insert(origin))
        });
        all
    }

    /// The weakest comes first. `merged` has the key of the weakest and the value of the strongest,
    /// which fill in for the sources that are not known one by one.
    fn definitions_in(&self, level: Level, merged: &Dict, name: &str) -> Option<Vec<Definition>> {
        let (key, value) = merged.get_entry(name)?;
        let define = |kind: &str, origin: Option<&Origin>, value: &Value| {
            let is_secret = secrecy::holds_vault(value) || origin.is_some_and(secrecy::is_in_vault);
            Definition {
                kind: kind.into(),
                origin: origin.cloned(),
                value: value.clone(),
                is_secret,
            }
        };

        let known = self.sources.iter().filter(|source| source.level == level);
        let known = known.filter_map(|source| {
            source
                .variables
                .get_entry(name)
                .map(|(key, it)| define(&source.kind, key.origin(), it))
        });
        let mut found = known.collect::<Vec<_>>();
        let kind = sources::kind_of(level);
        if found.is_empty()
            || key
                .origin()
                .is_some_and(|first| found.iter().all(|it| it.origin.as_ref() != Some(first)))
        {
            let written = key
                .origin()
                .and_then(|origin| sources::value_at(origin, name, self.manager.engine().loader()));
            found.insert(
                0,
                define(
                    kind,
                    key.origin().or(value.origin()),
                    written.as_ref().unwrap_or(value),
                ),
            );
        }

        let is_merged =
            self.manager.behaviour() == HashBehaviour::Merge && value.as_dict().is_some();
        if !is_merged && found.last().is_some_and(|last| last.value != *value) {
            // With no place to go by, a value is as secret as any other on its level.
            let is_secret = value.origin().is_none() && found.iter().any(|it| it.is_secret);
            let last = define(kind, value.origin(), value);
            found.push(Definition {
                is_secret: is_secret || last.is_secret,
                ..last
            });
        }
        Some(found)
    }
}
