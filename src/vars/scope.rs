//! What a template sees: layers, an overlay for the task's own variables, and `hostvars`.

use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::{HashBehaviour, Layers, Level, Witness};
use crate::error::Result;
use crate::rehearsal;
use crate::template::{Engine, Templar, Variable, Variables};
use crate::value::{Dict, Str, Value};

/// One thing that a template reads of another host. Workers fetch no more than that.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HostPath {
    Variable(Str),
    /// An entry of `ansible_facts`.
    Fact(Str),
}

impl HostPath {
    pub fn read(&self, layers: &Layers, behaviour: HashBehaviour) -> Option<Value> {
        match self {
            HostPath::Variable(name) => layers.get(name, behaviour),
            HostPath::Fact(name) => layers.get("ansible_facts", behaviour)?.get(name).cloned(),
        }
    }
}

/// The variables of every host: the controller has them, and a worker asks for them.
pub trait OtherHosts: Send + Sync {
    /// Without the implicit localhost.
    fn names(&self) -> Result<Vec<Str>>;

    fn contains(&self, host: &str) -> Result<bool>;

    /// The host's own levels. A name that the inventory lacks gets what every host has.
    fn layers(&self, host: &Str) -> Result<Layers>;

    /// Not rendered.
    fn read(&self, host: &Str, path: &HostPath) -> Result<Option<Value>>;
}

#[derive(Clone)]
pub struct Scope {
    layers: Arc<Layers>,
    /// Beats every layer: the loop's variables, and what the task has registered or set so far.
    pub overlay: Dict,
    /// Ranks below the overlay: what the running task knows of its own results.
    pub of_task: Option<Arc<dyn Variables>>,
    /// Asked for names that no layer has.
    pub fallback: Option<Arc<dyn Variables>>,
    /// The variables that tasks will set before the turn comes that is being rehearsed.
    pub unknown: Vec<Str>,
    pub witness: Option<Witness>,
    others: Arc<dyn OtherHosts>,
    behaviour: HashBehaviour,
}

impl Scope {
    pub fn new(layers: Layers, others: Arc<dyn OtherHosts>, behaviour: HashBehaviour) -> Scope {
        Scope {
            layers: Arc::new(layers),
            overlay: Dict::new(),
            of_task: None,
            fallback: None,
            unknown: Vec::new(),
            witness: None,
            others,
            behaviour,
        }
    }

    pub fn layers(&self) -> &Layers {
        &self.layers
    }

    /// The same host and `hostvars`, with these layers alone.
    pub fn with_layers(&self, layers: Layers) -> Scope {
        Scope {
            witness: self.witness.clone(),
            ..Scope::new(layers, self.others.clone(), self.behaviour)
        }
    }

    pub fn templar(&self, engine: &Arc<Engine>) -> Templar {
        Templar::new(engine, Arc::new(self.clone()))
    }

    /// A variable as it was given, without the fallback.
    pub fn stored(&self, name: &str) -> Option<Value> {
        self.overlay
            .get(name)
            .cloned()
            .or_else(|| self.layers.get(name, self.behaviour))
    }

    /// The same play and task, as another host sees them, with the levels of `instead` in place of
    /// ours.
    pub fn for_host(&self, host: &Str, instead: &Layers) -> Result<Scope> {
        let mut layers = Layers::clone(&self.layers);
        layers.adopt_host(&self.others.layers(host)?);
        layers.adopt(instead);
        Ok(self.with_layers(layers))
    }
}

impl Variables for Scope {
    fn get(&self, name: &str) -> Result<Option<Variable>> {
        if self.unknown.iter().any(|unknown| unknown == name) {
            rehearsal::refuse_unknown()?;
        }
        if name == "hostvars" {
            return Ok(Some(Variable::Mapping(Arc::new(HostVars(self.clone())))));
        }
        if let Some(of_task) = &self.of_task
            && let Some(found) = of_task.get(name)?
            && !self.overlay.contains(name)
        {
            return Ok(Some(found));
        }

        if let Some(witness) = &self.witness
            && !self.overlay.contains(name)
        {
            witness.note(None, name);
        }

        match (self.stored(name), &self.fallback) {
            (None, Some(fallback)) => fallback.get(name),
            (value, _) => Ok(value.map(Variable::Stored)),
        }
    }

    fn names(&self) -> Result<Vec<Str>> {
        Ok(names_in(
            self.layers
                .iter()
                .map(|(_, variables)| variables)
                .chain([&self.overlay]),
            Some("hostvars"),
        ))
    }

    fn unlisted_names(&self) -> Vec<Str> {
        let fallback = self.fallback.iter();
        fallback.flat_map(|it| it.unlisted_names()).collect()
    }

    fn before_task(&self) -> Option<Arc<dyn Variables>> {
        let mut scope = Scope {
            of_task: None,
            fallback: None,
            ..self.clone()
        };
        scope
            .overlay
            .retain(|name, _| name.as_str() == Some("environment"));
        Some(Arc::new(scope))
    }

    fn is_top_level_fact(&self, name: &str) -> bool {
        self.layers.is_decided_by(Level::Facts, name)
            && !matches!(name, "ansible_facts" | "ansible_local")
            && !self.overlay.contains(name)
    }
}

fn names_in<'a>(dicts: impl Iterator<Item = &'a Dict>, extra: Option<&str>) -> Vec<Str> {
    let names = dicts
        .flat_map(Dict::keys)
        .map(Value::to_text)
        .chain(extra.map(Str::from));
    names
        .collect::<IndexSet<_, RandomState>>()
        .into_iter()
        .collect()
}

/// `hostvars`
struct HostVars(Scope);

impl Variables for HostVars {
    fn get(&self, host: &str) -> Result<Option<Variable>> {
        let host = OtherHost {
            asker: self.0.clone(),
            name: host.into(),
            layers: OnceLock::new(),
        };
        Ok(self
            .0
            .others
            .contains(&host.name)?
            .then(|| Variable::Scope(Arc::new(host))))
    }

    fn names(&self) -> Result<Vec<Str>> {
        self.0.others.names()
    }
}

/// `hostvars[name]`
#[derive(Clone)]
struct OtherHost {
    asker: Scope,
    name: Str,
    /// Who has asked for all names will read many, and these need no further question.
    layers: OnceLock<Box<Layers>>,
}

impl OtherHost {
    fn layers(&self) -> Result<&Layers> {
        if let Some(layers) = self.layers.get() {
            return Ok(layers);
        }
        let scope = self.asker.for_host(&self.name, &Layers::default())?;
        Ok(self
            .layers
            .get_or_init(|| scope.layers.without_play().into()))
    }

    fn read(&self, path: &HostPath) -> Result<Option<Variable>> {
        let value = match self.layers.get() {
            Some(layers) => path.read(layers, self.asker.behaviour),
            None => self.asker.others.read(&self.name, path)?,
        };
        Ok(value.map(Variable::Stored))
    }
}

impl Variables for OtherHost {
    fn get(&self, name: &str) -> Result<Option<Variable>> {
        if let Some(witness) = &self.asker.witness {
            witness.note(Some(&self.name), name);
        }
        if name == "ansible_facts" {
            return Ok(Some(Variable::Mapping(Arc::new(OtherFacts(self.clone())))));
        }
        // What is the same for every host is here already; `groups` is too large to fetch for each.
        if let Some(magic) = self.asker.layers.magic_of_run(name) {
            return Ok(Some(Variable::Stored(magic.clone())));
        }
        self.read(&HostPath::Variable(name.into()))
    }

    fn names(&self) -> Result<Vec<Str>> {
        Ok(names_in(
            self.layers()?.iter().map(|(_, variables)| variables),
            None,
        ))
    }
}

/// `hostvars[name].ansible_facts`
struct OtherFacts(OtherHost);

impl Variables for OtherFacts {
    fn get(&self, name: &str) -> Result<Option<Variable>> {
        self.0.read(&HostPath::Fact(name.into()))
    }

    fn names(&self) -> Result<Vec<Str>> {
        let facts = self
            .0
            .layers()?
            .get("ansible_facts", self.0.asker.behaviour)
            .unwrap_or_default();
        Ok(names_in(facts.as_dict().into_iter(), None))
    }
}
