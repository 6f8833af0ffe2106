//! The variables and secrets that a Python process has already. Decoding thousands of them again
//! would be most of a lookup's time.

use crate::secrets::Told;
use crate::value::{Dict, Value};

#[derive(Clone, Default)]
pub struct Known {
    variables: Dict,
    pub secrets: Told,
}

impl Known {
    /// Gives those that have to be sent.
    pub fn learn(&mut self, variables: &Dict) -> Dict {
        let news: Dict = variables
            .iter()
            .filter(|(name, value)| !self.has(name, value))
            .collect();
        self.variables.update(&news);
        news
    }

    /// Equality would not do: it ignores trust, and takes 1 for true.
    fn has(&self, name: &Value, value: &Value) -> bool {
        match (
            name.as_str().and_then(|name| self.variables.get(name)),
            value,
        ) {
            (Some(Value::Str(known)), Value::Str(text)) => known.is_same(text),
            (Some(Value::Dict(known)), Value::Dict(dict)) => known.identity() == dict.identity(),
            (Some(Value::List(known)), Value::List(list)) => std::ptr::eq(&known[..], &list[..]),
            _ => false,
        }
    }
}

/// Finds the variables that one session after another has to be sent. Those are worth sending to
/// the plugin host.
#[derive(Default)]
pub struct Repeats {
    sent: Known,
    found: Dict,
}

impl Repeats {
    pub fn note(&mut self, news: &Dict) {
        for (name, value) in news {
            let place = if self.sent.has(name, value) {
                &mut self.found
            } else {
                &mut self.sent.variables
            };
            place.insert(name, value);
        }
    }

    pub fn take(&mut self) -> Dict {
        std::mem::take(&mut self.found)
    }
}
