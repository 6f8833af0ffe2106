//! Conversions between values and Rust's types.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::{Dict, List, Str, Value};

macro_rules! value_from {
    ($($source:ty => |$it:ident| $value:expr,)*) => {
        $(impl From<$source> for Value {
            fn from($it: $source) -> Value {
                $value
            }
        })*
    };
}

value_from! {
    bool => |it| Value::Bool(it),
    i32 => |it| Value::Int(it.into()),
    u32 => |it| Value::Int(it.into()),
    i64 => |it| Value::Int(it),
    u64 => |it| i64::try_from(it).map_or_else(|_| BigInt::from(it).into(), Value::Int),
    usize => |it| Value::from(it as u64),
    BigInt => |it| it.to_i64().map_or_else(|| Value::BigInt(Arc::new(it)), Value::Int),
    f64 => |it| Value::Float(it),
    &str => |it| Value::Str(it.into()),
    String => |it| Value::Str(it.into()),
    &String => |it| Value::Str(it.as_str().into()),
    Str => |it| Value::Str(it),
    &Str => |it| Value::Str(it.clone()),
    &Path => |it| Value::from(&*it.to_string_lossy()),
    &PathBuf => |it| Value::from(it.as_path()),
    PathBuf => |it| Value::from(it.as_path()),
    List => |it| Value::List(it),
    Vec<Value> => |it| Value::List(it.into()),
    Dict => |it| Value::Dict(it),
    &Value => |it| it.clone(),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Value {
        option.map_or(Value::None, Into::into)
    }
}

/// Collects into a list.
impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Value {
        Value::List(items.into_iter().collect())
    }
}

pub const TRUE_WORDS: [&str; 6] = ["y", "yes", "on", "1", "true", "t"];
pub const FALSE_WORDS: [&str; 6] = ["n", "no", "off", "0", "false", "f"];

/// The words that Ansible takes for a boolean in keywords, options and settings.
pub fn parse_bool(word: &str) -> Option<bool> {
    let is_among = |words: [&str; 6]| {
        words
            .iter()
            .any(|known| known.eq_ignore_ascii_case(word.trim()))
    };
    if is_among(TRUE_WORDS) {
        Some(true)
    } else {
        is_among(FALSE_WORDS).then_some(false)
    }
}

impl Value {
    /// A bool, or a word or number that Ansible takes for one.
    pub fn to_bool(&self) -> Option<bool> {
        match self {
            Value::Str(word) => parse_bool(word),
            number => [false, true]
                .into_iter()
                .find(|truth| *number == Value::Bool(*truth)),
        }
    }

    /// An integer, or a bool, float or string that stands for exactly one.
    pub fn to_int(&self) -> Option<i64> {
        let whole = |number: f64| (number.fract() == 0.0).then(|| number.to_i64()).flatten();
        match self {
            Value::Int(number) => Some(*number),
            Value::Str(text) => text
                .trim()
                .parse()
                .ok()
                .or_else(|| whole(text.trim().parse().ok()?)),
            other => whole(other.to_f64()?),
        }
    }
}
