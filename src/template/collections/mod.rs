//! Native versions of the few plugins from collections that many playbooks use.
//!
//! One counts only where its collection is installed, so that a playbook which runs here also runs
//! in Ansible.

mod address;
mod ip;
mod jmespath;

use super::function::Function;
use crate::loader::{Loader, Router, short_name, split_qualified};

pub const FILTERS: &[&[Function]] = &[ip::FILTERS, jmespath::FILTERS];

/// The qualified name of an installed plugin, after all redirects. `kind` is `filter`, `test` or
/// `lookup`. What is wrong with a name is left for Python to say, which is asked next.
pub fn installed_name(loader: &Loader, kind: &str, name: &str) -> Option<String> {
    // ansible-core sends the names that it once had to the collections that they moved to.
    let (collection, name) = match (kind, short_name(name)) {
        ("filter", name @ "json_query") | ("lookup", name @ "flattened") => {
            ("community.general", name)
        }
        ("filter", name) if !name.contains('.') => ("ansible.netcommon", name),
        (_, name) => split_qualified(name)?,
    };
    let end = Router {
        loader,
        kind,
        warns: false,
        is_at_home: &|_, _| true,
    }
    .follow(collection, name)
    .ok()?;
    let file = loader
        .find_collection(&end.collection)?
        .join(format!("plugins/{kind}/{}.py", end.name));
    file.is_file()
        .then(|| format!("{}.{}", end.collection, end.name))
}
