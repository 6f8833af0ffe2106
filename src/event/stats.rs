//! The counts of the recap, and what `set_stats` adds to it.

use std::collections::BTreeMap;

use crate::value::{Dict, Str, Value};

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub ok: u64,
    pub changed: u64,
    pub unreachable: u64,
    pub failed: u64,
    pub skipped: u64,
    pub rescued: u64,
    pub ignored: u64,
}

#[derive(Debug, Default)]
pub struct Stats {
    pub hosts: BTreeMap<Str, Counts>,
    /// By host; `None` is the run as a whole.
    pub custom: BTreeMap<Option<Str>, Dict>,
}

impl Stats {
    pub fn of(&mut self, host: &Str) -> &mut Counts {
        self.hosts.entry(host.clone()).or_default()
    }

    /// With `aggregate`, a value is added to an earlier one of its type, and dropped if the types
    /// differ.
    pub fn set_custom(&mut self, host: Option<Str>, data: &Dict, aggregate: bool) {
        let custom = self.custom.entry(host).or_default();
        for (name, new) in data {
            let value = match (custom.get_value(name).filter(|_| aggregate), new) {
                (None, _) => new.clone(),
                (Some(Value::Int(old)), Value::Int(new)) => old.saturating_add(*new).into(),
                (Some(Value::Float(old)), Value::Float(new)) => (old + new).into(),
                (Some(Value::Bool(old)), Value::Bool(new)) => {
                    (i64::from(*old) + i64::from(*new)).into()
                }
                (Some(Value::Str(old)), Value::Str(new)) => format!("{old}{new}").into(),
                (Some(Value::List(old)), Value::List(new)) => old.iter().chain(new).collect(),
                (Some(Value::Dict(old)), Value::Dict(new)) => {
                    let mut merged = old.clone();
                    merged.merge(new);
                    merged.into()
                }
                (Some(old), _) => old.clone(),
            };
            custom.insert(name, value);
        }
    }
}
