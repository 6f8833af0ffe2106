//! Tells whether a template has read anything that the user did not write.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::Result;
use crate::template::{Variable, Variables};
use crate::value::{Str, Value};

pub struct Watched {
    variables: Arc<dyn Variables>,
    reads: Arc<Mutex<Reads>>,
}

#[derive(Default)]
struct Reads {
    /// They are gone through only if somebody asks.
    values: Vec<Value>,
    is_any_outside: bool,
    /// `vars` or `hostvars`, which may yield a template as it is written.
    has_unrendered: bool,
}

impl Watched {
    pub fn new(variables: &Arc<dyn Variables>) -> Arc<Watched> {
        Arc::new(Watched {
            variables: variables.clone(),
            reads: Arc::default(),
        })
    }

    pub fn has_read_outside(&self) -> bool {
        let reads = self.reads();
        reads.is_any_outside || !reads.values.iter().all(is_all_trusted)
    }

    pub fn has_read_unrendered(&self) -> bool {
        self.reads().has_unrendered
    }

    fn reads(&self) -> MutexGuard<'_, Reads> {
        self.reads.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Variables for Watched {
    fn get(&self, name: &str) -> Result<Option<Variable>> {
        let found = self.variables.get(name)?;

        let mut reads = self.reads();
        reads.has_unrendered |= matches!(name, "vars" | "hostvars");
        match &found {
            Some(Variable::Stored(value)) => reads.values.push(value.clone()),
            Some(_) => reads.is_any_outside = true,
            // A global function is looked for among the variables first.
            None => reads.is_any_outside |= matches!(name, "lookup" | "query" | "q"),
        }
        Ok(found)
    }

    fn names(&self) -> Result<Vec<Str>> {
        // A host chooses the names of its facts.
        self.reads().is_any_outside = true;
        self.variables.names()
    }

    fn unlisted_names(&self) -> Vec<Str> {
        self.variables.unlisted_names()
    }

    fn before_task(&self) -> Option<Arc<dyn Variables>> {
        Some(Arc::new(Watched {
            variables: self.variables.before_task()?,
            reads: self.reads.clone(),
        }))
    }
}

fn is_all_trusted(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.is_trusted(),
        Value::Bytes(_) => false,
        Value::List(items) => items.iter().all(is_all_trusted),
        Value::Dict(entries) => entries
            .iter()
            .all(|(key, value)| is_all_trusted(key) && is_all_trusted(value)),
        _ => true,
    }
}
