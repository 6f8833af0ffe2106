//! JSON as Python reads and writes it: with `NaN`, integers of any size, and its choice of spaces and escapes.

mod read;
mod write;

pub use read::{SyntaxError, parse};
pub use write::{Format, to_string, to_string_within};

use super::Value;

/// Module arguments, as the host receives them.
impl From<&Value> for serde_json::Value {
    fn from(value: &Value) -> serde_json::Value {
        match value {
            Value::None | Value::Omit => serde_json::Value::Null,
            Value::Bool(truth) => (*truth).into(),
            Value::Int(number) => (*number).into(),
            Value::Float(number) if number.is_finite() => (*number).into(),
            Value::BigInt(number) => u64::try_from(&**number).map_or_else(|_| number.to_string().into(), Into::into),
            Value::List(list) => list.iter().map(serde_json::Value::from).collect(),
            Value::Dict(dict) => dict.iter().map(|(key, value)| (write::key_text(key), Self::from(value))).collect(),
            other => write::key_text(other).into(),
        }
    }
}
