//! Ansible's built-in lookups. `vars` and those that rearrange lists are in `template`, since what
//! they yield stays lazy.

mod commands;
mod files;
mod first_found;
mod options;
mod password;
mod sequence;
mod surroundings;
mod tables;
mod url;

use crate::error::Result;
use crate::template::{Lookup, Plugins, fail};
use crate::value::{Str, Value};

type Run = fn(&Lookup) -> Result<Vec<Value>>;

const LOOKUPS: &[(&str, Run)] = &[
    ("config", surroundings::config),
    ("csvfile", tables::csv_file),
    ("env", surroundings::env),
    ("file", files::file),
    ("fileglob", files::file_glob),
    ("first_found", first_found::first_found),
    ("ini", tables::ini),
    ("inventory_hostnames", surroundings::inventory_hostnames),
    ("lines", commands::lines),
    ("password", password::password),
    ("pipe", commands::pipe),
    ("sequence", sequence::sequence),
    ("template", files::template),
    ("unvault", files::unvault),
    ("url", url::url),
    ("varnames", surroundings::variable_names),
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
        LOOKUPS
            .iter()
            .find(|(name, _)| *name == call.name)
            .map(|(_, run)| run(call))
    }

    fn lookup_names(&self) -> Vec<&str> {
        LOOKUPS.iter().map(|(name, _)| *name).collect()
    }
}

/// Runs a lookup whose terms are strings, each of which yields any number of items.
fn for_each_text<Items: IntoIterator<Item: Into<Value>>>(
    call: &Lookup,
    mut run: impl FnMut(&Str) -> Result<Items>,
) -> Result<Vec<Value>> {
    let mut items = Vec::new();
    for term in &call.terms {
        let Value::Str(term) = term else {
            let fault = if matches!(call.name, "config" | "varnames") {
                "Invalid setting identifier"
            } else {
                "Invalid term"
            };
            fail!("{fault}: it must be a string, not '{}'.", term.type_name())
        };
        items.extend(run(term)?.into_iter().map(Into::into));
    }
    Ok(items)
}

/// Python's `splitlines` for bytes, which knows fewer ends of a line than that for text.
fn split_lines(text: &str) -> Vec<Value> {
    text.replace("\r\n", "\n")
        .split_terminator(['\n', '\r'])
        .map(Value::from)
        .collect()
}
