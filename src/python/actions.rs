//! What must be known of an action plugin before it runs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use super::{serve_nothing, session};
use crate::dict;
use crate::error::Result;
use crate::loader::{Loader, Resolved};
use crate::value::Value;

#[derive(Clone, Copy, Default)]
pub struct ActionTraits {
    /// `BYPASS_HOST_LOOP`
    pub runs_once: bool,
    pub supports_raw_params: bool,
}

/// The defaults, if the action is no plugin.
pub fn action_traits(action: &Resolved, loader: &Loader) -> Result<ActionTraits> {
    static KNOWN: LazyLock<Mutex<HashMap<PathBuf, ActionTraits>>> = LazyLock::new(Mutex::default);
    let Some(file) = &action.action_file else {
        return Ok(ActionTraits::default());
    };
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(traits) = known().get(file) {
        return Ok(*traits);
    }
    // The lock is free meanwhile, so that other hosts' tasks do not wait for Python.
    let traits = if is_ordinary(file) {
        ActionTraits::default()
    } else {
        ask_python(action, loader)?
    };
    known().insert(file.clone(), traits);
    Ok(traits)
}

fn ask_python(action: &Resolved, loader: &Loader) -> Result<ActionTraits> {
    let session = session(loader, format_args!("the action plugin '{}'", action.name))?;
    let found = session.call(
        loader,
        "describe_action",
        dict! { "name" => &action.name },
        &serve_nothing,
    )?;
    let flag = |name| found.get(name).is_some_and(Value::is_truthy);
    Ok(ActionTraits {
        runs_once: flag("runs_once"),
        supports_raw_params: flag("supports_raw_params"),
    })
}

/// Most plugins plainly have neither trait, and cannot have inherited one, which saves starting
/// Python to ask.
fn is_ordinary(file: &Path) -> bool {
    let source = std::fs::read_to_string(file).unwrap_or_default();
    source.contains("class ActionModule(ActionBase):")
        && !["BYPASS_HOST_LOOP", "supports_raw_params", " as ActionBase"]
            .iter()
            .any(|mark| source.contains(mark))
}
