//! `timedelta`, and arithmetic on dates.

use chrono::{Datelike, TimeDelta};

use super::number;
use crate::error::{Error, Result};
use crate::template::object::Object;
use crate::template::syntax::tree::Operator::{
    self, Add, Divide, FloorDivide, Multiply, Remainder, Subtract,
};
use crate::value::{DateTime, Value};

const MICROSECONDS_PER_DAY: i128 = 86_400_000_000;

pub fn microseconds(delta: TimeDelta) -> i128 {
    i128::from(delta.num_seconds()) * 1_000_000 + i128::from(delta.subsec_nanos() / 1000)
}

pub fn total_seconds(delta: TimeDelta) -> f64 {
    microseconds(delta) as f64 / 1e6
}

/// Days, seconds and microseconds. Only the days may be negative.
pub fn parts(delta: TimeDelta) -> [i64; 3] {
    let within_day = microseconds(delta).rem_euclid(MICROSECONDS_PER_DAY) as i64;
    [
        microseconds(delta).div_euclid(MICROSECONDS_PER_DAY) as i64,
        within_day / 1_000_000,
        within_day % 1_000_000,
    ]
}

pub fn text(delta: TimeDelta) -> String {
    let [days, seconds, microseconds] = parts(delta);
    let days = match days {
        0 => String::new(),
        1 | -1 => format!("{days} day, "),
        _ => format!("{days} days, "),
    };
    let fraction = if microseconds == 0 {
        String::new()
    } else {
        format!(".{microseconds:06}")
    };
    format!(
        "{days}{}:{:02}:{:02}{fraction}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60
    )
}

pub fn repr(delta: TimeDelta) -> String {
    let named = ["days", "seconds", "microseconds"]
        .into_iter()
        .zip(parts(delta))
        .filter(|(_, count)| *count != 0);
    let named: Vec<_> = named
        .map(|(name, count)| format!("{name}={count}"))
        .collect();
    format!(
        "datetime.timedelta({})",
        if named.is_empty() {
            "0".into()
        } else {
            named.join(", ")
        }
    )
}

fn out_of_range() -> Error {
    Error::general("date value out of range")
}

/// `None` if the operator does not apply to these types.
pub fn apply(operator: Operator, left: &Object, right: &Object) -> Result<Option<Object>> {
    use Object::{Duration, Scalar};
    let count = |delta: &TimeDelta| {
        delta
            .num_microseconds()
            .map(Value::Int)
            .ok_or_else(out_of_range)
    };
    let duration = |count: Value| {
        let count = if let Value::Float(float) = count {
            Value::Float(float.round_ties_even())
        } else {
            count
        };
        count
            .to_int()
            .map(|count| Duration(TimeDelta::microseconds(count)))
            .ok_or_else(out_of_range)
    };
    Ok(Some(match (operator, left, right) {
        (Add | Subtract | Remainder, Duration(left), Duration(right)) => {
            duration(number::apply(operator, &count(left)?, &count(right)?)?)?
        }
        (Divide | FloorDivide, Duration(left), Duration(right)) => {
            number::apply(operator, &count(left)?, &count(right)?)?.into()
        }
        (Multiply | Divide | FloorDivide, Duration(delta), Scalar(factor))
        | (Multiply, Scalar(factor), Duration(delta))
            if factor.to_f64().is_some() =>
        {
            duration(number::apply(operator, &count(delta)?, factor)?)?
        }
        (Add, Scalar(moment), Duration(delta)) | (Add, Duration(delta), Scalar(moment)) => {
            return shift(moment, *delta, 1);
        }
        (Subtract, Scalar(moment), Duration(delta)) => return shift(moment, *delta, -1),
        (Subtract, Scalar(Value::Date(left)), Scalar(Value::Date(right))) => {
            Duration(*left - *right)
        }
        (Subtract, Scalar(Value::DateTime(left)), Scalar(Value::DateTime(right))) => {
            if left.offset_seconds.is_some() != right.offset_seconds.is_some() {
                fail!("can't subtract offset-naive and offset-aware datetimes");
            }
            let offsets = left.offset_seconds.unwrap_or(0) - right.offset_seconds.unwrap_or(0);
            Duration(left.local - right.local - TimeDelta::seconds(offsets.into()))
        }
        _ => return Ok(None),
    }))
}

fn shift(moment: &Value, delta: TimeDelta, direction: i32) -> Result<Option<Object>> {
    let is_valid = |year| (1..=9999).contains(&year);
    let shifted = match moment {
        Value::Date(date) => {
            let shifted = date.checked_add_signed(TimeDelta::days(parts(delta)[0]) * direction);
            shifted
                .filter(|date| is_valid(date.year()))
                .map(Object::from)
        }
        Value::DateTime(time) => {
            let shifted = time
                .local
                .checked_add_signed(delta * direction)
                .filter(|local| is_valid(local.year()));
            shifted.map(|local| DateTime { local, ..*time }.into())
        }
        _ => return Ok(None),
    };
    shifted.map(Some).ok_or_else(out_of_range)
}
