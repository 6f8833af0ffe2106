//! Filters for numbers and sizes.

use num_traits::{Signed, ToPrimitive};
use tine_utils::sizes::{UNITS, human_to_bytes};

use crate::error::{Error, Result};
use crate::template::function::{FromObject, Function, Text};
use crate::template::held;
use crate::template::object::Object;
use crate::template::stdlib::number;
use crate::template::syntax::tree::Operator;
use crate::value::{Str, Value};

pub const FILTERS: &[Function] = functions! {
    "int"(value: Object, default: Object = 0, base: Object = 10) => to_int(&value, base.as_int())?.unwrap_or(default);
    "float"(value: Object, default: Object = 0.0) => to_float(&value)?.map_or(default, Object::from);
    "abs"(x: Object) => match (&x, x.as_bigint()) {
        (Object::Duration(delta), _) => Object::from(delta.abs()),
        (_, Some(integer)) => integer.abs().into(),
        _ => f64::from_object(x)?.abs().into(),
    };
    "round"(value: Object, precision: Object = 0, method: Str = "common") => match precision.is_none() {
        true => to_int(&round(value, 0, &method)?.into(), None)?.into(),
        false => Object::from(round(value, i64::from_object(precision)?, &method)?),
    };
    "log"(x: Number, base: Number = std::f64::consts::E) => logarithm(x.0, base.0)?;
    "pow"(x: Number, y: Number) => number::power(x.0, y.0)?;
    "root"(x: Number, base: Object = 2) => root(x.0, &base)?;
    "filesizeformat"(value: Object, binary: bool = false) => file_size(required_float(&value)?, binary);
    "human_readable"(size: Object, isbits: bool = false, unit: Option<Str>) => {
        let size = f64::from_object(size).map_err(|error| error.context("it failed on bad input"))?;
        human_readable(size, isbits, unit.as_deref())
    };
    "human_to_bytes"(size: Text, default_unit: Option<Str>, isbits: bool = false) =>
        number::truncate(human_to_bytes(&size, default_unit.as_deref(), isbits).map_err(Error::general)?.round_ties_even())?;
};

struct Number(f64);

impl FromObject for Number {
    fn from_object(object: Object) -> Result<Number> {
        object.as_f64().map(Number).ok_or_else(|| {
            object.refuse(|name| format!("it can only be used on numbers, not '{name}'"))
        })
    }
}

fn to_int(value: &Object, base: Option<i64>) -> Result<Option<Object>> {
    if let Some(integer) = held::operate("int", &[value]) {
        return Ok(integer?.at(0));
    }
    let exact = value
        .as_bigint()
        .or_else(|| number::parse_int(value.as_str()?, base?));
    match (
        exact,
        value
            .as_f64()
            .or_else(|| number::parse_float(value.as_str()?)),
    ) {
        (Some(integer), _) => number::check_bits(integer.bits()).map(|()| Some(integer.into())),
        (None, Some(float))
            if float.is_finite() || (float.is_infinite() && value.as_str().is_none()) =>
        {
            Ok(Some(number::truncate(float)?.into()))
        }
        _ => Ok(None),
    }
}

/// Python's `int`, for a count.
pub fn to_i64(value: &Object) -> Result<i64> {
    let integer = to_int(value, Some(10))?.and_then(|integer| integer.as_bigint()?.to_i64());
    integer.ok_or_else(|| value.refuse(|name| format!("expected an integer, not '{name}'")))
}

fn to_float(value: &Object) -> Result<Option<f64>> {
    match value.as_scalar().filter(|scalar| scalar.to_f64().is_some()) {
        Some(scalar) => number::to_float(scalar).map(Some),
        None if let Some(float) = held::operate("float", &[value]) => {
            Ok(float?.at(0).and_then(|it| it.as_f64()))
        }
        None => Ok(value.as_str().and_then(number::parse_float)),
    }
}

fn required_float(value: &Object) -> Result<f64> {
    to_float(value)?
        .ok_or_else(|| value.refuse(|name| format!("could not convert the {name} to float")))
}

fn round(value: Object, precision: i64, method: &str) -> Result<Value> {
    let Some(value) = value.as_scalar().filter(|scalar| scalar.to_f64().is_some()) else {
        fail!("type {} doesn't define __round__ method", value.type_name())
    };
    let direction = match method {
        "common" => return number::round(value, precision),
        "ceil" => f64::ceil,
        "floor" => f64::floor,
        _ => fail!("method must be common, ceil or floor"),
    };
    let scale = number::apply(Operator::Power, &10.into(), &precision.into())?;
    let whole = match number::apply(Operator::Multiply, value, &scale)? {
        Value::Float(scaled) => number::truncate(direction(scaled))?.into(),
        integer => integer,
    };
    number::apply(Operator::Divide, &whole, &scale)
}

fn logarithm(x: f64, base: f64) -> Result<f64> {
    if x <= 0.0 || base <= 0.0 || base == 1.0 {
        fail!("math domain error");
    }
    Ok(if base == 10.0 {
        x.log10()
    } else {
        x.ln() / base.ln()
    })
}

fn root(x: f64, degree: &Object) -> Result<f64> {
    match required_float(degree)? {
        0.0 => fail!("division by zero"),
        2.0 if x >= 0.0 => Ok(x.sqrt()),
        degree => number::power(x, 1.0 / degree),
    }
}

/// The initials of the units, each a thousand or 1024 times the one before.
fn file_size(bytes: f64, binary: bool) -> String {
    let base: f64 = if binary { 1024.0 } else { 1000.0 };
    if bytes < base {
        return if bytes == 1.0 {
            "1 Byte".into()
        } else {
            format!("{} Bytes", bytes as i128)
        };
    }
    let power = (1..8)
        .find(|power| bytes < base.powi(*power as i32 + 1))
        .unwrap_or(8);
    let initial = if binary || power > 1 {
        &UNITS[power..=power]
    } else {
        "k"
    };
    format!(
        "{:.1} {initial}{}B",
        base * bytes / base.powi(power as i32 + 1),
        if binary { "i" } else { "" }
    )
}

fn human_readable(size: f64, is_bits: bool, unit: Option<&str>) -> String {
    let fits = |power: &usize| match unit {
        Some(unit) => unit.eq_ignore_ascii_case(&UNITS[*power..=*power]),
        None => size >= 1024_f64.powi(*power as i32),
    };
    let base = if is_bits { "bits" } else { "Bytes" };
    match (1..UNITS.len()).rev().find(fits) {
        Some(power) => format!(
            "{:.2} {}{}",
            size / 1024_f64.powi(power as i32),
            &UNITS[power..=power],
            &base[..1]
        ),
        None => format!("{size:.2} {base}"),
    }
}
