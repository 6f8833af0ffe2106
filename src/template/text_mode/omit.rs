//! `omit` as a string, which passes through filters and loops, and counts only at the very end.

use sha1::{Digest, Sha1};

use super::TextMode;
use crate::process::shared_memory;
use crate::value::{Dict, Str, Value};

/// A host must not be able to guess it, and workers must agree on it.
pub(super) fn placeholder() -> Str {
    let seed = shared_memory::random_bytes();
    format!("__omit_place_holder__{}", hex::encode(Sha1::digest(seed))).into()
}

impl TextMode {
    /// The placeholder becomes [`Value::Omit`], and a dict loses the entries that hold it. A list
    /// stays whole, since it may be a loop's.
    pub fn with_omissions(&self, value: Value) -> Value {
        match &value {
            _ if self.is_omit(&value) => Value::Omit,
            Value::Dict(dict) => self.without_omitted(dict).into(),
            _ => value,
        }
    }

    /// Dicts within dicts, and within their lists, lose such entries too.
    pub fn without_omitted(&self, dict: &Dict) -> Dict {
        if !dict.values().any(|value| self.holds_omit(value)) {
            return dict.clone();
        }

        let pruned = |value: &Value| match value {
            Value::Dict(inner) => self.without_omitted(inner).into(),
            other => other.clone(),
        };
        dict.iter()
            .filter(|(_, value)| !self.is_omit(value))
            .map(|(key, value)| match value {
                Value::List(items) => (key, items.iter().map(pruned).collect()),
                other => (key, pruned(other)),
            })
            .collect()
    }

    pub fn is_omit(&self, value: &Value) -> bool {
        value.as_text() == Some(&self.omit)
    }

    fn holds_omit(&self, value: &Value) -> bool {
        match value {
            Value::List(items) => items.iter().any(|item| self.holds_omit(item)),
            Value::Dict(dict) => dict.values().any(|item| self.holds_omit(item)),
            other => self.is_omit(other),
        }
    }
}
