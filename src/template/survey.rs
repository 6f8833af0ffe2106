//! Which filters, tests and lookups there are, and which of them a template names, for those who
//! ask without rendering.

use fancy_regex::Regex;

use super::function::{Found, Kind};
use super::syntax::Source;
use super::syntax::walk::{Node, walk};
use super::uses::{self, Use};
use super::{Engine, Syntax, Templar, lookups, predicates};
use crate::error::Result;
use crate::loader::{PluginKind, short_name};
use crate::value::{Str, Value};

pub enum Provider {
    Native,
    Python,
}

fn function_kind(kind: PluginKind) -> Option<Kind> {
    match kind {
        PluginKind::Filter => Some(Kind::Filter),
        PluginKind::Test => Some(Kind::Test),
        _ => None,
    }
}

/// Fails if the text is not well formed, with the usual delimiters or those that its header gives.
pub fn uses_in(engine: &Engine, text: &Str, source: Source) -> Result<Vec<Use>> {
    let template = engine.parse(text, source, &Syntax::default())?;
    Ok(uses::in_body(&template.body))
}

/// Whether a condition comes out the same whenever it is evaluated, given the same variables. Those
/// that are `unknown` count as data. To be asked in a rehearsal, which is told of what the others
/// look up.
pub fn depends_only_on_variables(templar: &Templar, condition: &Value, unknown: &[Str]) -> bool {
    const LOOKING_AROUND: [&str; 5] = ["lookup", "query", "q", "hostvars", "vars"];
    let engine = templar.engine();
    let Some(text) = condition.as_text() else {
        return true;
    };
    let Ok(parsed) = engine.parse_expression(text) else {
        return false;
    };

    let is_pure = |kind, name: &str| {
        !reads_files(short_name(name))
            && matches!(provider(engine, kind, name), Ok(Some(Provider::Native)))
    };
    let mut holds = true;
    walk(&parsed.body, &mut |node, _| {
        holds &= match node {
            Node::Name(name) if LOOKING_AROUND.contains(&name.as_str()) => false,
            Node::Name(name) => unknown.contains(name) || templar.variable(name).is_ok(),
            Node::Filter(_, filter) => is_pure(PluginKind::Filter, &filter.name),
            Node::Test(test) => is_pure(PluginKind::Test, &test.name),
            Node::Lookup(..) => false,
        }
    });
    holds
}

/// For the name of a filter or a test. `map`, `select` and their kin call another by its name.
fn reads_files(name: &str) -> bool {
    const FILTERS: &str = "fileglob realpath map select reject selectattr rejectattr";
    FILTERS.split(' ').any(|filter| filter == name) || predicates::is_of_files(name)
}

/// The names of tine's own filters, tests or lookups.
pub fn builtin_names(engine: &Engine, kind: PluginKind) -> Vec<&str> {
    match function_kind(kind) {
        Some(kind) => kind.index().keys().copied().collect(),
        None => lookups::native_names(engine),
    }
}

/// `None` if there is no such filter, test or lookup. It is an error if only a missing ansible-core
/// could tell.
pub fn provider(engine: &Engine, kind: PluginKind, name: &str) -> Result<Option<Provider>> {
    if let Some(kind) = function_kind(kind) {
        let found = kind.available(engine, name, kind.builtin(name))?;
        return Ok(found.map(|found| {
            if matches!(found, Found::Native(_)) {
                Provider::Native
            } else {
                Provider::Python
            }
        }));
    }
    lookups::provider(engine, name)
}

/// What a template may come to, if nothing is known of its variables.
pub fn as_glob(template: &str) -> String {
    let expressions = Regex::new(r"(?s)(\{\{.*?\}\})+").expect("the pattern is valid");
    expressions.replace_all(template, "*").into()
}
