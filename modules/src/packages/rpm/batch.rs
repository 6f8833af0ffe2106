//! One query for all items of a loop, since starting rpm takes longer than the rest of a converged
//! item.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tine_utils::report::Result;

use super::{Package, Spec};

/// What the items that follow this one have named, and rpm's answer once it has been asked.
struct Batch {
    names: HashSet<String>,
    providers: Option<Vec<Package>>,
}

static BATCH: Mutex<Option<Batch>> = Mutex::new(None);

fn batch() -> MutexGuard<'static, Option<Batch>> {
    BATCH.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The next tasks will ask for these. What rpm has said so far is forgotten.
pub fn expect_packages(written: &[String]) {
    let specs = written.iter().filter_map(|it| Spec::new(it));
    let names = specs.filter(|it| !it.has_wildcard()).flat_map(Spec::names);
    *batch() = (!written.is_empty()).then(|| Batch {
        names: names.map(str::to_owned).collect(),
        providers: None,
    });
}

/// What `query` would say of these names, if the batch can tell.
pub fn providers(
    names: &[&str],
    query: impl Fn(&[&str]) -> Result<Vec<Package>>,
) -> Option<Vec<Package>> {
    let mut guard = batch();
    let batch = guard.as_mut()?;
    if batch.providers.is_none() {
        batch.names.extend(names.iter().map(|it| it.to_string()));
        let all = Vec::from_iter(batch.names.iter().map(String::as_str));
        batch.providers = Some(query(&all).ok()?);
    }

    let mut found = Vec::new();
    for name in names {
        let all = batch.providers.iter().flatten();
        let providers = Vec::from_iter(all.filter(|it| Spec(name).is_provided_by(it)));

        // rpm looks for a path among the files too, and has its own order for several packages.
        if !batch.names.contains(*name) || name.contains('/') || providers.len() > 1 {
            return None;
        }
        if let Some(package) = providers.first().filter(|it| !found.contains(**it)) {
            found.push(Package::clone(package));
        }
    }
    Some(found)
}
