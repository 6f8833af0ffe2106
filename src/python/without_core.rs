//! A project's plugins where no ansible-core can run them, so that Python cannot be asked.
//!
//! None of them can run. Their text only decides how loudly tine says so: a plugin that plainly
//! would have run fails the run by name, and any other gets a warning.

use std::collections::HashSet;
use std::fs;

use crate::event;
use crate::loader::{Loader, PluginKind};

/// The names that the project's filter or test plugins spell out as keys of a dict.
pub fn evident_names(loader: &Loader, kind: PluginKind) -> HashSet<String> {
    let word = kind.word();
    event::warn(format!(
        "The project's {word} plugins cannot be loaded without ansible-core 2.19 or later. \
         If one replaces a built-in {word}, the built-in one is used."
    ));

    let text = condensed_sources(loader, kind).concat();
    let keys = text
        .split("':")
        .filter_map(|before| before.rsplit('\'').next());
    keys.map(String::from).collect()
}

pub fn has_evident_callback(loader: &Loader) -> bool {
    const WAITS_TO_BE_ENABLED: [&str; 3] = [
        "CALLBACK_TYPE='stdout",
        "_NEEDS_ENABLED=True",
        "_NEEDS_WHITELIST=True",
    ];

    let runs_unasked =
        |source: &String| !WAITS_TO_BE_ENABLED.iter().any(|mark| source.contains(mark));
    if condensed_sources(loader, PluginKind::Callback)
        .iter()
        .any(runs_unasked)
    {
        return true;
    }

    event::warn(
        "The project's callback plugins cannot be loaded without ansible-core 2.19 or later, \
         so none of them runs.",
    );
    false
}

/// Without spaces, and with one kind of quote.
fn condensed_sources(loader: &Loader, kind: PluginKind) -> Vec<String> {
    let plugins = loader.local_plugins(kind);
    let sources = plugins.files.values().flat_map(fs::read_to_string);
    sources
        .map(|source| source.replace(' ', "").replace('"', "'"))
        .collect()
}
