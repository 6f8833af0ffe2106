//! The form that all results have since [`Change::UnifiedResults`]: the keys that mean something to
//! Ansible have fixed types, come first, and are left out where they say nothing.
//!
//! [`Change::UnifiedResults`]: crate::config::Change::UnifiedResults

use crate::event;
use crate::value::{Dict, Value};

/// In their order.
const KNOWN_KEYS: [&str; 28] = [
    "changed",
    "failed",
    "unreachable",
    "skipped",
    "warnings",
    "deprecations",
    "ansible_facts",
    "async_result",
    "ansible_parsed",
    "exception",
    "finished",
    "msg",
    "rc",
    "module_stderr",
    "module_stdout",
    "attempts",
    "retries",
    "diff",
    "ansible_stats",
    "ansible_job_id",
    "skip_reason",
    "skipped_reason",
    "false_condition",
    "changed_when_result",
    "failed_when_result",
    "break_when_result",
    "changed_when_suppressed_exception",
    "failed_when_suppressed_exception",
];

const FLAGS: [&str; 5] = ["changed", "failed", "unreachable", "skipped", "finished"];

/// For what an action has returned.
pub fn convert_types(data: &mut Dict) {
    let warn = |key, value: &Value, kind| {
        let found = value.type_name();
        event::warn(format!(
            "Value for result key '{key}' of type {found} was converted to {kind}."
        ));
    };

    for key in FLAGS {
        if let Some(value) = data
            .get(key)
            .filter(|it| !matches!(it, Value::Bool(_) | Value::None))
        {
            warn(key, value, "bool");
            data.insert(key, value.is_truthy());
        }
    }
    if let Some(value @ (Value::Str(_) | Value::Float(_))) = data.get("rc") {
        warn("rc", value, "int");
        data.insert("rc", value.to_int());
    }

    data.retain(|key, value| match (key.as_str(), value) {
        (Some("unreachable" | "skipped"), Value::Bool(false)) => false,
        (Some(key), Value::None) => !KNOWN_KEYS.contains(&key),
        _ => true,
    });
}

/// For a result that is final. `loop_vars` are those of its item.
pub fn complete(data: &mut Dict, loop_vars: &Dict) {
    data.set_default("changed", false);
    // `failed_when` has the last word, even over an `until` that never held.
    match data.get("failed_when_result").map(Value::is_truthy) {
        Some(verdict) => drop(data.insert("failed", verdict)),
        None => data.set_default("failed", false),
    }

    let name_in = |key| loop_vars.get(key).and_then(Value::as_str);
    let of_loop = [
        Some("ansible_loop_var"),
        Some("ansible_index_var"),
        name_in("ansible_loop_var"),
        name_in("ansible_index_var"),
        Some("ansible_loop"),
    ];
    let of_item = of_loop.into_iter().flatten();
    let of_item = of_item.filter_map(|key| loop_vars.get_entry(key));

    let known = KNOWN_KEYS.iter().filter_map(|key| data.get_entry(key));
    let mut ordered: Dict = known
        .chain(of_item)
        .filter(|(_, value)| !value.is_none())
        .collect();
    for (key, value) in data.iter() {
        if ordered.get_value(key).is_none()
            && !(value.is_none() && loop_vars.get_value(key).is_some())
        {
            ordered.insert(key, value);
        }
    }
    *data = ordered;
}
