//! The filters, tests and lookups that a parsed template names.

use super::function::Kind;
use super::syntax::tree::Body;
use super::syntax::walk::{Node, leading_name, walk, walk_outside_conditions};
use super::{Engine, foreign};
use crate::config::Installation;
use crate::error::Result;
use crate::loader::PluginKind;
use crate::value::{Origin, Str};

pub struct Use {
    pub kind: PluginKind,
    pub name: Str,
    /// Where its statement starts in the template, counted from 1.
    pub line: u32,
}

pub(super) fn in_body(body: &Body) -> Vec<Use> {
    let mut found = Vec::new();
    walk(body, &mut |node, line| {
        let (kind, name) = match node {
            // What `map` needs is the filter that it is given.
            Node::Filter(_, filter) => {
                let mapped = leading_name(&filter.arguments).filter(|_| filter.name == "map");
                (PluginKind::Filter, mapped.unwrap_or(&filter.name))
            }
            Node::Test(test) => (PluginKind::Test, &test.name),
            Node::Lookup(name, _) => (PluginKind::Lookup, name),
            Node::Name(_) => return,
        };

        let name = name.clone();
        found.push(Use { kind, name, line });
    });
    found
}

/// Fails for a filter or a test outside any `if` that does not exist. Without an ansible-core to ask,
/// one that may exist fails only when it is reached.
pub(super) fn check_names(
    engine: &Engine,
    body: &Body,
    origin_of_line: impl Fn(u32) -> Option<Origin>,
) -> Result<()> {
    let mut others = Vec::new();
    walk_outside_conditions(body, &mut |node, line| {
        let (kind, applied) = match node {
            Node::Filter(_, filter) => (Kind::Filter, filter),
            Node::Test(test) => (Kind::Test, test),
            _ => return,
        };
        if applied.builtin.is_none() {
            others.push((kind, applied.name.clone(), line));
        }
    });

    for (kind, name, line) in others {
        if Installation::for_plugins().is_some()
            || !foreign::may_exist(engine.loader(), kind.of_plugin(), &name)?
        {
            let found = kind.find(engine, &name, None);
            found.map_err(|error| error.at(origin_of_line(line).as_ref()))?;
        }
    }
    Ok(())
}
