//! The one place where a host's reply becomes a result. A host is not trusted: it may give facts and stats, and
//! nothing else that steers the run.

use tine_modules::{CAUSE_KEY, UNSUPPORTED_KEY};

use super::{Effect, Outcome};
use crate::error::{Error, Result};
use crate::event;
use crate::template::python;
use crate::value::{Dict, Value, json};
use crate::vars::{Change, is_restricted_fact};

pub fn read(reply: &[u8]) -> Result<Outcome> {
    let malformed =
        |cause: &dyn std::fmt::Display| Error::general(format!("Module result deserialization failed: {cause}"));
    let parsed = json::parse(&String::from_utf8_lossy(reply)).map_err(|error| malformed(&error))?;
    let Value::Dict(mut data) = without_internal_keys(&parsed).unwrap_or(parsed) else {
        return Err(malformed(&"the result is no JSON object"));
    };
    data.remove(UNSUPPORTED_KEY);
    data.remove("exception");
    let cause = data.remove(CAUSE_KEY).map(|cause| format!(": {cause}")).unwrap_or_default();
    data.retain(|key, value| value.is_truthy() || !matches!(key.as_str(), Some("warnings" | "deprecations")));
    if data.get("results").is_some_and(|results| results.as_list().is_none()) {
        let results = data.remove("results");
        data.insert("ansible_module_results", results);
    }
    add_lines(&mut data);
    let message = data.get("msg").map_or("Unknown error.".into(), Value::to_string);
    let error = data.flag("failed").then(|| Error::general(format!("Module failed: {message}{cause}")));
    Ok(Outcome { effects: effects(&mut data), data, error, ..Outcome::default() })
}

/// `None` if there is no such key, which saves a copy.
fn without_internal_keys(value: &Value) -> Option<Value> {
    fn is_internal(key: &Value) -> bool {
        key.as_str().is_some_and(|key| key.starts_with("_ansible_"))
    }
    fn holds_one(value: &Value) -> bool {
        match value {
            Value::Dict(dict) => dict.iter().any(|(key, value)| is_internal(key) || holds_one(value)),
            Value::List(items) => items.iter().any(holds_one),
            _ => false,
        }
    }
    fn clean(value: &Value) -> Value {
        match value {
            Value::Dict(dict) => Value::Dict(
                dict.iter().filter(|(key, _)| !is_internal(key)).map(|(key, it)| (key, clean(it))).collect(),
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
            let split = Value::from_iter(python::text::lines(text.as_str().unwrap_or_default(), false));
            data.insert(lines, split);
        }
    }
}

fn effects(data: &mut Dict) -> Vec<Effect> {
    let mut effects = Vec::new();
    if let Some(Value::Dict(facts)) = data.get_mut("ansible_facts") {
        facts.retain(|name, _| !name.to_text().trim_start_matches("ansible_").starts_with("discovered_interpreter_"));
        for name in facts.keys().filter(|name| is_restricted_fact(&name.to_text())) {
            event::warn(format!("Removed restricted key from module data: {name}"));
        }
        effects.push(Effect::Variables { change: Change::Facts(facts.clone()), delegate: None });
    }
    if let Some(stats) = data.get("ansible_stats").and_then(Value::as_dict)
        && let Some(Value::Dict(custom)) = stats.get("data")
    {
        let per_host = stats.get("per_host").is_none_or(Value::is_truthy);
        effects.push(Effect::Stats { data: custom.clone(), per_host, aggregate: stats.flag("aggregate") });
    }
    effects
}
