//! How Python prints the JSON values that modules work with.

use serde_json::Value as Json;

use crate::value::{Value, json};

pub fn type_name(value: &Json) -> &'static str {
    Value::from_json(value).type_name()
}

/// `str(value)`
pub fn str(value: &Json) -> String {
    value.as_str().map_or_else(|| repr(value), str::to_owned)
}

/// `repr(value)`
pub fn repr(value: &Json) -> String {
    Value::from_json(value).repr()
}

/// `json.dumps(value)`
pub fn json(value: &Json) -> String {
    json::to_string(&Value::from_json(value), &json::Format::default())
}
