//! Which filters, tests and lookups there are, and whether a template is well formed, for those who
//! ask without rendering.

use super::function::{Found, Kind};
use super::syntax::Source;
use super::{Engine, Syntax, lookups};
use crate::error::Result;
use crate::loader::PluginKind;
use crate::value::Str;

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

/// With the usual delimiters, unless the text's header gives others.
pub fn check_syntax(engine: &Engine, text: &Str, source: Source) -> Result<()> {
    engine.parse(text, source, &Syntax::default()).map(drop)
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
