//! Ansible's built-in lookups.

mod lists;

use crate::error::Result;
use crate::template::{Lookup, Plugins};
use crate::value::Value;

type Run = fn(&Lookup) -> Result<Vec<Value>>;

const LOOKUPS: &[(&str, Run)] = &[
    ("dict", lists::dict),
    ("indexed_items", lists::indexed_items),
    ("items", lists::items),
    ("list", lists::list),
    ("nested", lists::nested),
    ("random_choice", lists::random_choice),
    ("subelements", lists::subelements),
    ("together", lists::together),
];

#[derive(Default)]
pub struct Builtin;

impl Builtin {
    pub fn new() -> Builtin {
        Builtin
    }
}

impl Plugins for Builtin {
    fn lookup(&self, call: &Lookup) -> Option<Result<Vec<Value>>> {
        LOOKUPS.iter().find(|(name, _)| *name == call.name).map(|(_, run)| run(call))
    }

    fn lookup_names(&self) -> Vec<&str> {
        LOOKUPS.iter().map(|(name, _)| *name).collect()
    }
}
