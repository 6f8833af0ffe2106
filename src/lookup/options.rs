//! A lookup's options, given by name or as `key=value` inside a term.

use crate::error::{Error, Result};
use crate::playbook::key_value::{self, RAW_PARAMS};
use crate::template::{Lookup, fail};
use crate::value::{Dict, Str, Value};

/// As in Ansible, an option that is `None` counts as not given, and one that the lookup does not
/// know is ignored.
#[derive(Clone)]
pub struct Options(pub Dict);

impl Options {
    pub fn of(call: &Lookup) -> Options {
        Options(call.options.clone())
    }

    /// Takes over the pairs in a term, and returns the rest of it.
    pub fn absorb(&mut self, term: &Str, known: &[&str]) -> Result<Option<Str>> {
        let mut pairs = key_value::parse(term, false)?;
        let rest = pairs.remove(RAW_PARAMS).map(|rest| rest.to_text());
        if let Some(unknown) = pairs.keys().find(|name| !known.contains(&&*name.to_text())) {
            fail!(
                "{unknown:?} is not a valid option; there are {}.",
                known.join(", ")
            );
        }
        self.0.update(&pairs);
        Ok(rest)
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_none())
    }

    pub fn text(&self, name: &str, default: &str) -> Str {
        self.get(name).map_or(default.into(), Value::to_text)
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.get(name)
            .map_or(default, |value| value.to_bool().unwrap_or(false))
    }

    pub fn integer(&self, name: &str) -> Result<Option<i64>> {
        let convert = |value: &Value| {
            value.to_int().ok_or_else(|| {
                Error::general(format!(
                    "The option '{name}' has an invalid value {value:?}: it must be an integer."
                ))
            })
        };
        self.get(name).map(convert).transpose()
    }
}
