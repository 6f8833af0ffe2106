//! The filters, tests and lookups that a parsed template names.

use super::syntax::tree::Body;
use super::syntax::walk::{Node, leading_name, walk};
use crate::loader::PluginKind;
use crate::value::Str;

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
