//! Whether a vault has had a part in a value.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Viewpoint;
use crate::error::Result;
use crate::template::{Variable, Variables};
use crate::value::{Origin, Str, Value};
use crate::vault::is_encrypted;

/// The ways by which a template may get at a vault without reading one of its own host's variables.
const BACK_DOORS: [&str; 6] = ["hostvars", "lookup", "q", "query", "unvault", "vars"];

/// A viewpoint's variables, which notice when a secret one is read.
pub struct Watched {
    viewpoint: Arc<Viewpoint>,
    has_seen_a_secret: AtomicBool,
}

impl Watched {
    pub fn new(viewpoint: Arc<Viewpoint>) -> Watched {
        Watched {
            viewpoint,
            has_seen_a_secret: AtomicBool::new(false),
        }
    }

    pub fn has_seen_a_secret(&self) -> bool {
        self.has_seen_a_secret.load(Ordering::Relaxed)
    }
}

impl Variables for Watched {
    fn get(&self, name: &str) -> Result<Option<Variable>> {
        let has_passwords = !self
            .viewpoint
            .manager
            .engine()
            .loader()
            .secrets()
            .all()
            .is_empty();
        let definitions = self.viewpoint.definitions(name);
        let counted = &definitions[..self.viewpoint.count_winners(&definitions)];
        if counted
            .iter()
            .any(|it| it.is_secret || (has_passwords && holds(&it.value, &uses_back_door)))
        {
            self.has_seen_a_secret.store(true, Ordering::Relaxed);
        }
        self.viewpoint.scope.get(name)
    }

    fn names(&self) -> Result<Vec<Str>> {
        self.viewpoint.scope.names()
    }
}

pub fn is_in_vault(origin: &Origin) -> bool {
    std::fs::read(&*origin.file).is_ok_and(|bytes| is_encrypted(&bytes))
}

pub fn holds_vault(value: &Value) -> bool {
    holds(value, &|it| {
        matches!(it, Value::Vaulted(_))
            || it.as_text().is_some_and(|text| text.ciphertext().is_some())
    })
}

fn uses_back_door(value: &Value) -> bool {
    let template = value.as_text().filter(|text| text.may_be_template());
    template.is_some_and(|text| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|it| BACK_DOORS.contains(&it))
    })
}

fn holds(value: &Value, is_it: &dyn Fn(&Value) -> bool) -> bool {
    match value {
        Value::List(items) => items.iter().any(|item| holds(item, is_it)),
        Value::Dict(dict) => dict
            .iter()
            .any(|(key, value)| is_it(key) || holds(value, is_it)),
        single => is_it(single),
    }
}
