//! Jinja templates, evaluated as ansible-core does.
//!
//! `syntax` parses, `eval` runs the tree over `object`s, and [`Templar`] is the way in. Variables
//! and lookups are reached through the traits below, so nothing here knows plays, hosts or
//! processes. `text_mode` has the rules of the releases before 2.19.

/// Returns a general error, with a message as `format!` takes it.
macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::error::Error::general(format!($($message)*)))
    };
}
pub(crate) use fail;

#[macro_use]
mod function;

mod chance;
mod changes;
mod collections;
mod deprecations;
mod engine;
mod eval;
mod exchange;
mod file;
mod filters;
mod foreign;
mod globals;
mod held;
mod limits;
mod lookups;
mod methods;
mod object;
mod predicates;
pub(crate) mod stdlib;
mod survey;
mod syntax;
mod templar;
mod text_mode;
mod uses;

use std::sync::Arc;

pub use changes::{Affected, changes_in};
pub use engine::Engine;
pub use file::FileOptions;
pub use foreign::{serve_variables, stored_variables};
pub(crate) use limits::{check_items, max_bytes, too_long};
pub use predicates::compare_loosely;
pub use survey::{Provider, as_glob, builtin_names, depends_only_on_variables, provider, uses_in};
pub use syntax::{Source, Syntax};
pub use templar::Templar;

use crate::error::Result;
use crate::value::{Dict, Str, Value};

/// The variables that a template can read.
pub trait Variables: Send + Sync {
    fn get(&self, name: &str) -> Result<Option<Variable>>;

    fn names(&self) -> Result<Vec<Str>>;

    /// Those that `get` may have even where nobody has set them, such as a connection's.
    fn unlisted_names(&self) -> Vec<Str> {
        Vec::new()
    }

    /// The entries of `vars`, if they are fewer: nothing that a loop, a connection or a template
    /// file adds.
    fn before_task(&self) -> Option<Arc<dyn Variables>> {
        None
    }

    /// Whether the variable exists only because a fact has that name.
    fn is_top_level_fact(&self, _name: &str) -> bool {
        false
    }
}

#[derive(Clone)]
pub enum Variable {
    /// May hold templates, which are rendered on use, in the scope that it was read from.
    Stored(Value),
    /// Evaluated on use, in the scope that it was read from.
    Expression(Str),
    /// A dict whose entries are fetched on demand: `hostvars`, or another host's `ansible_facts`.
    Mapping(Arc<dyn Variables>),
    /// The same, but its entries are rendered against itself, with no memo: `hostvars[host]`.
    Scope(Arc<dyn Variables>),
}

impl Variables for Dict {
    fn get(&self, name: &str) -> Result<Option<Variable>> {
        Ok(Dict::get(self, name).cloned().map(Variable::Stored))
    }

    fn names(&self) -> Result<Vec<Str>> {
        Ok(self.keys().filter_map(Value::as_text).cloned().collect())
    }
}

/// How templates reach lookups.
pub trait Plugins: Send + Sync {
    /// The items that the lookup yields, or `None` if there is none of that name.
    fn lookup(&self, call: &Lookup) -> Option<Result<Vec<Value>>>;

    /// The names that are offered for a misspelt one.
    fn lookup_names(&self) -> Vec<&str>;
}

/// One call of a lookup, with its terms and options rendered.
pub struct Lookup<'a> {
    /// Short for a built-in lookup. For one of a collection, qualified and after all redirects.
    pub name: &'a str,
    pub terms: Vec<Value>,
    pub options: Dict,
    pub templar: &'a Templar,
    /// The task's action, if the lookup is its `with_*` loop.
    pub action: Option<&'a str>,
}

/// Whether the text holds something that starts Jinja syntax, be it trusted or not.
pub fn is_template(text: &str) -> bool {
    Syntax::default().is_used_in(text)
}
