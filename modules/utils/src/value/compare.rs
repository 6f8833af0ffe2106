//! Python's equality, hashing and ordering.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};

use chrono::{NaiveDateTime, TimeDelta};
use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};

use super::{DateTime, Value};

impl Value {
    /// The number behind a bool, an integer or a float, perhaps rounded.
    pub fn to_f64(&self) -> Option<f64> {
        match self {
            Value::Bool(value) => Some(f64::from(*value)),
            Value::Int(value) => Some(*value as f64),
            Value::BigInt(value) => value.to_f64(),
            Value::Float(value) => Some(*value),
            _ => None,
        }
    }

    /// The number behind a bool or an integer.
    pub fn to_bigint(&self) -> Option<BigInt> {
        match self {
            Value::Bool(value) => Some(BigInt::from(u8::from(*value))),
            Value::Int(value) => Some(BigInt::from(*value)),
            Value::BigInt(value) => Some(BigInt::clone(value)),
            _ => None,
        }
    }

    /// Whether Python accepts the value as a dict key.
    pub fn is_hashable(&self) -> bool {
        !matches!(self, Value::List(_) | Value::Dict(_))
    }
}

fn compare_numbers(left: &Value, right: &Value) -> Option<Ordering> {
    match left.to_f64()?.partial_cmp(&right.to_f64()?)? {
        // Large integers can round to the same float.
        Ordering::Equal => {
            let exact = |number: &Value| {
                number
                    .to_bigint()
                    .or_else(|| BigInt::from_f64(number.to_f64()?))
            };
            Some(
                exact(left)
                    .zip(exact(right))
                    .map_or(Ordering::Equal, |(left, right)| left.cmp(&right)),
            )
        }
        unequal => Some(unequal),
    }
}

impl DateTime {
    fn instant(&self) -> NaiveDateTime {
        let offset = TimeDelta::seconds(self.offset_seconds.unwrap_or(0).into());
        self.local.checked_sub_signed(offset).unwrap_or(self.local)
    }
}

/// `None` where Python raises a `TypeError`, and for NaN.
impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        match (self, other) {
            (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
            (Value::Str(left), Value::Str(right)) => Some(left.cmp(right)),
            (Value::Bytes(left), Value::Bytes(right)) => Some(left.cmp(right)),
            (Value::Date(left), Value::Date(right)) => Some(left.cmp(right)),
            (Value::Time(left), Value::Time(right)) => Some(left.cmp(right)),
            (Value::DateTime(left), Value::DateTime(right)) => {
                let comparable = left.offset_seconds.is_some() == right.offset_seconds.is_some();
                comparable.then(|| left.instant().cmp(&right.instant()))
            }
            (Value::List(left), Value::List(right)) => {
                match left.iter().zip(right).find(|(left, right)| left != right) {
                    Some((left, right)) => left.partial_cmp(right),
                    None => Some(left.len().cmp(&right.len())),
                }
            }
            _ => compare_numbers(self, other),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Str(left), Value::Str(right))
            | (Value::Vaulted(left), Value::Vaulted(right)) => left == right,
            (Value::None, Value::None) | (Value::Omit, Value::Omit) => true,
            (Value::Bool(left), Value::Bool(right)) => left == right,
            (Value::List(left), Value::List(right)) => left == right,
            (Value::Dict(left), Value::Dict(right)) => left == right,
            _ => self.partial_cmp(other) == Some(Ordering::Equal),
        }
    }
}

// NaN is unequal to itself, in Python's dicts as in ours.
impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Value::Str(text) | Value::Vaulted(text) => text.hash(state),
            Value::Bytes(bytes) => bytes.hash(state),
            Value::Time(time) => time.hash(state),
            Value::Date(date) => date.hash(state),
            Value::DateTime(time) => time.instant().hash(state),
            Value::List(list) => list[..].hash(state),
            Value::Dict(dict) => {
                // Equal dicts may differ in order, which a sum does not see.
                let hashes = dict
                    .iter()
                    .map(|entry| foldhash::fast::FixedState::default().hash_one(entry));
                hashes.fold(0, u64::wrapping_add).hash(state);
            }
            // Adding zero makes -0.0 the same as 0.0.
            other => other
                .to_f64()
                .map(|number| (number + 0.0).to_bits())
                .hash(state),
        }
    }
}
