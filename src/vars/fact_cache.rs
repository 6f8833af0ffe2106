//! Where facts are kept from one run to the next.

use std::sync::Arc;

use super::json_cache::JsonCache;
use crate::config::Setting;
use crate::error::Result;
use crate::loader::{Loader, short_name};
use crate::python::Verb;
use crate::value::{Dict, Value};
use crate::{dict, event, python};

pub enum FactCache {
    JsonFile(JsonCache),
    Plugin(Arc<Loader>),
}

impl FactCache {
    /// `None` if facts are kept in memory alone.
    pub fn open(loader: &Arc<Loader>) -> Result<Option<FactCache>> {
        let name = loader.config().text(Setting::CachePlugin);
        Ok(match short_name(name) {
            "memory" => None,
            "jsonfile" => JsonCache::open(loader.config())?.map(FactCache::JsonFile),
            _ => Some(FactCache::Plugin(loader.clone())),
        })
    }

    pub fn read(&self, host: &str) -> Result<Dict> {
        match self {
            FactCache::JsonFile(cache) => cache.read(host),
            FactCache::Plugin(loader) => {
                Ok(call(loader, Verb::ReadFacts, dict! { "host" => host })?
                    .as_dict()
                    .cloned()
                    .unwrap_or_default())
            }
        }
    }

    /// With no facts, the host's entry is deleted. A cache that cannot be written costs time on the
    /// next run, and no more.
    pub fn write(&self, host: &str, facts: Option<&Dict>) {
        match (self, facts) {
            (FactCache::JsonFile(cache), Some(facts)) => cache.write(host, facts),
            (FactCache::JsonFile(cache), None) => cache.delete(host),
            (FactCache::Plugin(loader), _) => {
                if let Err(error) = call(
                    loader,
                    Verb::WriteFacts,
                    dict! { "host" => host, "facts" => facts.cloned() },
                ) {
                    event::warn(error.context("Could not write to the fact cache").message());
                }
            }
        }
    }
}

fn call(loader: &Loader, verb: Verb, args: Dict) -> Result<Value> {
    let need = format!(
        "the fact cache '{}'",
        loader.config().text(Setting::CachePlugin)
    );
    python::session(loader, need)?.call(loader, verb, args, &python::serve_nothing)
}
