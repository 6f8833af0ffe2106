//! Answers plugins that ask for variables, the play or the inventory. See `tine_run_state.py`.

use std::sync::Arc;

use super::announced::AnnouncedTasks;
use crate::event::Enquiries;
use crate::playbook::Contents;
use crate::template::{serve_variables, stored_variables};
use crate::value::{Dict, Value};
use crate::vars::{Layers, VariableManager};

pub fn about(
    manager: Arc<VariableManager>,
    play: Contents,
    of_batch: Layers,
    description: Dict,
    tasks: AnnouncedTasks,
) -> Enquiries {
    Arc::new(move |verb, args, task| match verb {
        "variables_of" => {
            let task = task.and_then(|id| tasks.get(id));
            let of_task = task.as_ref().map(|task| &task.layers);
            let layers = Vec::from_iter([&of_batch].into_iter().chain(of_task));
            let host = args
                .get("host")
                .filter(|host| !host.is_none())
                .map(Value::to_text);
            stored_variables(&play.scope(&manager, &layers, host.as_ref())?).map(Value::from)
        }
        "play" => Ok(description.clone().into()),
        "extra_vars" => Ok(manager.extra_vars().into()),
        "inventory" => Ok(manager.with_inventory(|inventory| {
            Value::from_iter([
                Value::from_iter(inventory.sources()),
                inventory.for_plugins().into(),
            ])
        })),
        _ => serve_variables(&play.scope(&manager, &[], None)?, verb, args),
    })
}
