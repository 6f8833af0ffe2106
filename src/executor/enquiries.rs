//! Answers plugins that ask for variables, the play or the inventory. See `tine_run_state.py`.

use std::sync::Arc;

use crate::event::Enquiries;
use crate::playbook::{Contents, Task};
use crate::template::{serve_variables, stored_variables};
use crate::value::{Dict, Value};
use crate::vars::{Layers, VariableManager};

pub fn about(
    manager: Arc<VariableManager>,
    play: Contents,
    of_batch: Layers,
    description: Dict,
) -> Enquiries {
    Arc::new(move |verb, args, task| match verb {
        "variables_of" => {
            let of_task = task
                .and_then(|task| task.downcast_ref::<Task>())
                .map(|task| &task.layers);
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
