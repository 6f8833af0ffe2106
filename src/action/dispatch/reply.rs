//! The one place where a host's reply becomes a result. A host is not trusted: it may give facts
//! and stats, and nothing else that steers the run.

use tine_utils::call::{CAUSE_KEY, NOTES_KEY, UNSUPPORTED_KEY};

use crate::action::{Effect, Outcome};
use crate::error::{Error, Result};
use crate::template::stdlib;
use crate::value::{Dict, Value, json};
use crate::vars::{Change, is_restricted_fact};
use crate::{dict, event};

/// Also gives the Python that has been discovered for the module, if any.
pub fn read(reply: &[u8]) -> Result<(Outcome, Option<Value>)> {
    let malformed = |cause: &dyn std::fmt::Display| {
        Error::general(format!("Module result deserialization failed: {cause}"))
    };
    let parsed = json::parse(&String::from_utf8_lossy(reply)).map_err(|error| malformed(&error))?;
    let Value::Dict(mut data) = without_internal_keys(&parsed).unwrap_or(parsed) else {
        return Err(malformed(&"the result is no JSON object"));
    };
    let unsupported = data.remove(UNSUPPORTED_KEY).map(|what| what.to_text());
    let notes = data.remove(NOTES_KEY).unwrap_or_default();
    if let Some(junk) = notes.get("junk").and_then(Value::as_str) {
        event::warn(format!(
            "Module invocation had junk after the JSON data: {junk}"
        ));
    }
    // An action plugin may pass a module's result on as its own, in which these would change the
    // inventory.
    data.retain(|key, _| !matches!(key.as_str(), Some("add_host" | "add_group")));
    let exception = data.remove("exception");
    flatten_summaries(&mut data);
    let cause = data.remove(CAUSE_KEY).map(|cause| cause.to_string());
    data.retain(|key, value| {
        value.is_truthy() || !matches!(key.as_str(), Some("warnings" | "deprecations"))
    });
    if data
        .get("results")
        .is_some_and(|results| results.as_list().is_none())
    {
        let results = data.remove("results");
        data.insert("ansible_module_results", results);
    }
    add_lines(&mut data);
    let message = exception
        .as_ref()
        .and_then(message_of)
        .or(data.get("msg").map(Value::to_string));
    let message = message
        .into_iter()
        .chain(cause)
        .reduce(with_cause)
        .unwrap_or_else(|| "Unknown error.".into());
    let error = data
        .flag("failed")
        .then(|| Error::general(format!("Module failed: {message}")));
    if let Some(Value::Dict(facts)) = data.get_mut("ansible_facts") {
        facts.retain(|name, _| {
            !name
                .to_text()
                .trim_start_matches("ansible_")
                .starts_with("discovered_interpreter_")
        });
    }
    let python = notes
        .get("interpreter")
        .filter(|path| path.is_truthy())
        .cloned();
    Ok((
        Outcome {
            effects: effects(&data),
            data,
            error,
            unsupported,
            ..Outcome::default()
        },
        python,
    ))
}

/// The text of an error or a warning as `module_utils` sends it, with its causes.
fn message_of(summary: &Value) -> Option<String> {
    let events = std::iter::successors(summary.get("event"), |event| {
        event.get("chain")?.get("event")
    });
    let messages = events.filter_map(|event| event.get("msg")?.as_str().map(String::from));
    messages.reduce(with_cause)
}

fn with_cause(message: String, cause: String) -> String {
    if message.ends_with(&cause) {
        message
    } else {
        format!("{}: {cause}", message.trim_end_matches(['.', ' ']))
    }
}

/// Gives warnings and deprecations the form that playbooks see.
fn flatten_summaries(data: &mut Dict) {
    if let Some(warnings) = data.get_mut("warnings").filter(|it| it.is_truthy()) {
        *warnings = warnings
            .as_items()
            .iter()
            .map(|it| message_of(it).map_or_else(|| it.clone(), Value::from))
            .collect();
    }
    let flatten = |summary: &Value| {
        let Some(message) = message_of(summary) else {
            return summary.clone();
        };
        let deprecator = summary.get("deprecator").unwrap_or(&Value::None);
        let (name, end) = (
            deprecator.get("resolved_name"),
            if summary.get("date").is_some_and(Value::is_truthy) {
                "date"
            } else {
                "version"
            },
        );
        let deprecator =
            name.map(|name| dict! { "resolved_name" => name, "type" => deprecator.get("type") });
        let collection = name.map(|name| {
            name.to_text()
                .split('.')
                .take(2)
                .collect::<Vec<_>>()
                .join(".")
        });
        dict! { "msg" => message, "collection_name" => collection, end => summary.get(end), "deprecator" => deprecator }
            .into()
    };
    if let Some(deprecations) = data.get_mut("deprecations").filter(|it| it.is_truthy()) {
        *deprecations = deprecations.as_items().iter().map(flatten).collect();
    }
}

/// Also takes values out of the wrappers in which `module_utils` tags them. `None` if there is
/// nothing to do, which saves a copy.
fn without_internal_keys(value: &Value) -> Option<Value> {
    fn is_internal(key: &Value) -> bool {
        key.as_str().is_some_and(|key| key.starts_with("_ansible_"))
    }
    fn is_wrapper(dict: &Dict) -> bool {
        dict.contains("__ansible_type") && dict.contains("value")
    }
    fn holds_one(value: &Value) -> bool {
        match value {
            Value::Dict(dict) => {
                is_wrapper(dict)
                    || dict
                        .iter()
                        .any(|(key, value)| is_internal(key) || holds_one(value))
            }
            Value::List(items) => items.iter().any(holds_one),
            _ => false,
        }
    }
    fn clean(value: &Value) -> Value {
        match value {
            Value::Dict(dict) if is_wrapper(dict) => {
                dict.get("value").map(clean).unwrap_or_default()
            }
            Value::Dict(dict) => Value::Dict(
                dict.iter()
                    .filter(|(key, _)| !is_internal(key))
                    .map(|(key, it)| (key, clean(it)))
                    .collect(),
            ),
            Value::List(items) => items.iter().map(clean).collect(),
            other => other.clone(),
        }
    }
    holds_one(value).then(|| clean(value))
}

/// Gives `stdout` and `stderr` their `_lines`.
pub fn add_lines(data: &mut Dict) {
    for (stream, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
        if let Some(text) = data.get(stream).filter(|_| !data.contains(lines)) {
            let split = Value::from_iter(stdlib::text::lines(
                text.as_str().unwrap_or_default(),
                false,
            ));
            data.insert(lines, split);
        }
    }
}

pub fn effects(data: &Dict) -> Vec<Effect> {
    let mut effects = Vec::new();
    if let Some(Value::Dict(facts)) = data.get("ansible_facts") {
        for name in facts
            .keys()
            .filter(|name| is_restricted_fact(&name.to_text()))
        {
            event::warn(format!("Removed restricted key from module data: {name}"));
        }
        effects.push(Effect::Variables {
            change: Change::Facts(facts.clone()),
            delegate: None,
        });
    }
    if let Some(stats) = data.get("ansible_stats").and_then(Value::as_dict)
        && let Some(Value::Dict(custom)) = stats.get("data")
    {
        let per_host = stats.get("per_host").is_none_or(Value::is_truthy);
        effects.push(Effect::Stats {
            data: custom.clone(),
            per_host,
            aggregate: stats.flag("aggregate"),
        });
    }
    effects
}
