//! Which filters, tests and lookups there are, and which of them a template names, for those who
//! ask without rendering.

use super::function::{Found, Kind};
use super::syntax::Source;
use super::uses::{self, Use};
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

/// Fails if the text is not well formed, with the usual delimiters or those that its header gives.
pub fn uses_in(engine: &Engine, text: &Str, source: Source) -> Result<Vec<Use>> {
    let template = engine.parse(text, source, &Syntax::default())?;
    Ok(uses::in_body(&template.body))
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
