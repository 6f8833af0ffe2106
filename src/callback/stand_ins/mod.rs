//! Native callbacks that stand in for those of collections, where the installed file is a variant
//! that has been compared. Whatever is unusual, such as a bad option, is left to Python.

mod profile_roles;
mod profile_tasks;
mod stopwatch;
mod timer;
mod variants;
pub mod yaml;

use std::fs;
use std::sync::Arc;

use super::Display;
use crate::config::{Change, Config, Definition, Kind};
use crate::error::Result;
use crate::event::{self, Callback};
use crate::loader::{Loader, PluginKind, Router, split_qualified};
use crate::value::Value;
use variants::Quirk;

/// An installed callback that has a stand-in.
pub struct Known<'a> {
    /// As the user has written it.
    asked_for: &'a str,
    collection: &'static str,
    name: &'static str,
    quirks: &'static [Quirk],
}

impl<'a> Known<'a> {
    pub fn find(asked_for: &'a str, loader: &Loader) -> Option<Known<'a>> {
        let (full_name, variants) = entry(asked_for)?;
        let (collection, name) = split_qualified(full_name)?;

        let is_overridden = loader
            .find_plugin(PluginKind::Callback, asked_for)
            .is_some();
        let end = router(loader, false).follow(collection, name).ok()?;
        if is_overridden || end.collection != collection || end.name != name {
            return None;
        }

        let folder = loader.find_collection(collection)?;
        let source = fs::read(folder.join(format!("plugins/callback/{name}.py"))).ok()?;
        let quirks = variants::recognise(variants, &source)?;
        let can_load =
            !quirks.contains(&Quirk::NeedsUntaggedData) || !loader.config().has(Change::TaggedData);
        can_load.then_some(Known {
            asked_for,
            collection,
            name,
            quirks,
        })
    }

    /// The callback `yaml`, if that is what the name stands for.
    pub fn yaml(asked_for: &'a str, loader: &Loader) -> Option<Known<'a>> {
        Known::find(asked_for, loader).filter(|known| known.name == "yaml")
    }

    /// Says what Ansible says of a plugin's name as it loads it, such as that it is deprecated.
    pub fn announce(&self, loader: &Loader) -> Result<()> {
        let Known {
            collection, name, ..
        } = self;
        if self.asked_for == *name {
            let redirect = format!("ansible.builtin.{name} to {collection}.{name}");
            event::verbose(2, format_args!("redirecting (type: callback) {redirect}"));
        }
        router(loader, true).follow(collection, name).map(drop)
    }

    fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    fn start(&self, display: &Arc<Display>) -> Option<Box<dyn Callback>> {
        Some(match self.name {
            "profile_roles" => Box::new(profile_roles::ProfileRoles::new(self, display)),
            "profile_tasks" => Box::new(profile_tasks::ProfileTasks::new(self, display)?),
            "timer" => Box::new(timer::Timer::new(self, display)),
            _ => return None,
        })
    }
}

/// ansible-core has a redirect for the short name of each.
fn entry(asked_for: &str) -> Option<&'static (&'static str, &'static [variants::Variant])> {
    variants::CALLBACKS.iter().find(|(full_name, _)| {
        *full_name == asked_for || full_name.rsplit('.').next() == Some(asked_for)
    })
}

/// For a callback that would need no Python if its collection were installed.
pub fn hint(asked_for: &str, loader: &Loader) -> Option<String> {
    let (collection, _) = split_qualified(entry(asked_for)?.0)?;
    loader.find_collection(collection).is_none().then(|| {
        format!("'{asked_for}' needs the collection {collection}, and then no ansible-core.")
    })
}

/// The stand-ins for these enabled callbacks, in their order. `None` unless each has one.
pub fn for_all<'a>(
    names: impl Iterator<Item = &'a str>,
    loader: &Loader,
    display: &Arc<Display>,
) -> Result<Option<Vec<Box<dyn Callback>>>> {
    let mut found: Vec<Known> = Vec::new();
    let mut callbacks = Vec::new();
    for name in names {
        let Some(known) = Known::find(name, loader) else {
            return Ok(None);
        };
        if found.iter().all(|earlier| earlier.name != known.name) {
            let Some(callback) = known.start(display) else {
                return Ok(None);
            };
            callbacks.push(callback);
        }
        found.push(known);
    }

    found.iter().try_for_each(|known| known.announce(loader))?;
    Ok(Some(callbacks))
}

fn router(loader: &Loader, warns: bool) -> Router<'_> {
    Router {
        loader,
        kind: "callback",
        warns,
        is_at_home: &|_, _| false,
    }
}

/// The value of a callback's option, which is `None` if it is not given. `ini` is `section.key`.
fn option(config: &Config, kind: Kind, env: &'static str, ini: &'static str) -> Option<Value> {
    let definition = Definition {
        name: ini,
        kind,
        default: "",
        env,
        ini,
        vars: "",
        is_secret: false,
        unread: "",
    };
    let (value, _) = config.resolve(&definition).ok()?;
    Some(value).filter(|value| !value.is_none())
}
