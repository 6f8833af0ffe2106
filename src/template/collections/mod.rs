//! Native versions of the few plugins from collections that many playbooks use.
//!
//! One counts only where its collection is installed, so that a playbook which runs here also runs in Ansible.

mod address;
mod ip;
mod jmespath;

use super::function::Function;
use crate::error::Result;
use crate::loader::{Loader, short_name, split_qualified};

const MAX_REDIRECTS: usize = 16;

pub const FILTERS: &[&[Function]] = &[ip::FILTERS, jmespath::FILTERS];

/// The qualified name of an installed plugin, after all redirects. `kind` is `filter`, `test` or `lookup`.
pub fn installed_name(loader: &Loader, kind: &str, name: &str) -> Result<Option<String>> {
    // ansible-core sends the names that it once had to the collections that they moved to.
    let mut name = match (kind, short_name(name)) {
        ("filter", name @ "json_query") | ("lookup", name @ "flattened") => format!("community.general.{name}"),
        ("filter", name) if !name.contains('.') => format!("ansible.netcommon.{name}"),
        (_, name) => name.into(),
    };
    for _ in 0..MAX_REDIRECTS {
        let Some((collection, short)) = split_qualified(&name) else { break };
        match loader.runtime(collection)?.route(kind, short).and_then(|route| route.redirect.clone()) {
            Some(target) => name = target,
            None => {
                let file =
                    loader.find_collection(collection).map(|folder| folder.join(format!("plugins/{kind}/{short}.py")));
                return Ok(file.filter(|file| file.is_file()).map(|_| name));
            }
        }
    }
    Ok(None)
}
