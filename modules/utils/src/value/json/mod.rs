//! JSON as Python reads and writes it: with `NaN`, integers of any size, and its choice of spaces
//! and escapes.

mod read;
mod write;

pub use read::{SyntaxError, parse};
pub use write::{Format, to_string, to_string_within};

use super::{Dict, Value};

/// Module arguments, as the host receives them.
impl From<&Value> for serde_json::Value {
    fn from(value: &Value) -> serde_json::Value {
        match value {
            Value::None | Value::Omit => serde_json::Value::Null,
            Value::Bool(truth) => (*truth).into(),
            Value::Int(number) => (*number).into(),
            Value::Float(number) if number.is_finite() => (*number).into(),
            Value::BigInt(number) => {
                u64::try_from(&**number).map_or_else(|_| number.to_string().into(), Into::into)
            }
            Value::List(list) => list.iter().map(serde_json::Value::from).collect(),
            Value::Dict(dict) => dict.to_json().into(),
            other => write::key_text(other).into(),
        }
    }
}

impl Dict {
    pub fn to_json(&self) -> serde_json::Map<String, serde_json::Value> {
        self.iter()
            .map(|(key, value)| (write::key_text(key), value.into()))
            .collect()
    }
}

impl Value {
    pub fn from_json(json: &serde_json::Value) -> Value {
        match json {
            serde_json::Value::Null => Value::None,
            serde_json::Value::Bool(truth) => (*truth).into(),
            serde_json::Value::Number(number) => {
                let integer = number
                    .as_i64()
                    .map(Value::from)
                    .or(number.as_u64().map(Value::from));
                integer.unwrap_or_else(|| number.as_f64().into())
            }
            serde_json::Value::String(text) => text.into(),
            serde_json::Value::Array(items) => items.iter().map(Value::from_json).collect(),
            serde_json::Value::Object(fields) => Value::Dict(
                fields
                    .iter()
                    .map(|(key, value)| (key, Value::from_json(value)))
                    .collect(),
            ),
        }
    }
}
