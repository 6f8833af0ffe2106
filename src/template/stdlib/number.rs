//! Arithmetic on integers of any size and on floats, and their conversion from text.

use std::borrow::Cow;

use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};

use super::text::{is_decimal, is_space};
use crate::error::{Error, Result};
use crate::template::syntax::tree::Operator;
use crate::value::{MAX_INTEGER_DIGITS, Value};

const MAX_BITS: u64 = 1 << 20;

/// Both values must be numbers.
pub fn apply(operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    if let (Value::Int(left), Value::Int(right)) = (left, right)
        && let Some(result) = small_integers(operator, *left, *right)
    {
        return Ok(result.into());
    }
    let divides = matches!(
        operator,
        Operator::Divide | Operator::FloorDivide | Operator::Remainder
    );
    if divides && !right.is_truthy() {
        fail!("division by zero");
    }
    if let Some((left, right)) = left.to_bigint().zip(right.to_bigint())
        && let Some(result) = integers(operator, left, right)?
    {
        return Ok(result.into());
    }
    floats(operator, to_float(left)?, to_float(right)?).map(Value::Float)
}

/// The common cases, without allocation.
fn small_integers(operator: Operator, left: i64, right: i64) -> Option<i64> {
    match operator {
        Operator::Add => left.checked_add(right),
        Operator::Subtract => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::FloorDivide if right > 0 => Some(left.div_euclid(right)),
        Operator::Remainder if right > 0 => Some(left.rem_euclid(right)),
        _ => None,
    }
}

/// `None` where the result is a float.
fn integers(operator: Operator, left: BigInt, right: BigInt) -> Result<Option<BigInt>> {
    Ok(Some(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => check_bits(left.bits() + right.bits()).map(|()| left * right)?,
        Operator::FloorDivide => (&left - floor_remainder(&left, &right)) / right,
        Operator::Remainder => floor_remainder(&left, &right),
        Operator::Power if !right.is_negative() => {
            let exponent = right
                .to_u32()
                .ok_or_else(|| Error::general("The exponent is too large."))?;
            check_bits(left.bits().saturating_sub(1) * u64::from(exponent))?;
            left.pow(exponent)
        }
        Operator::Divide | Operator::Power => return Ok(None),
    }))
}

pub fn check_bits(bits: u64) -> Result<()> {
    if bits > MAX_BITS {
        fail!("An integer in a template cannot have more than {MAX_BITS} bits.");
    }
    Ok(())
}

/// Has the sign of the divisor.
fn floor_remainder(left: &BigInt, right: &BigInt) -> BigInt {
    let remainder = left % right;
    if !remainder.is_zero() && remainder.sign() != right.sign() {
        remainder + right
    } else {
        remainder
    }
}

fn floats(operator: Operator, left: f64, right: f64) -> Result<f64> {
    let wraps = || left % right != 0.0 && (left % right < 0.0) != (right < 0.0);
    Ok(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide => left / right,
        Operator::FloorDivide => {
            (((left - left % right) / right).round() - f64::from(wraps())).copysign(left / right)
        }
        Operator::Remainder if wraps() => left % right + right,
        Operator::Remainder => (left % right).copysign(right),
        Operator::Power => power(left, right)?,
    })
}

pub fn power(base: f64, exponent: f64) -> Result<f64> {
    let result = base.powf(exponent);
    if !result.is_finite() && base.is_finite() && exponent.is_finite() {
        fail!("the power is out of range, or not a real number");
    }
    Ok(result)
}

/// `float(number)`
pub fn to_float(number: &Value) -> Result<f64> {
    match number.to_f64() {
        Some(float) if float.is_finite() || matches!(number, Value::Float(_)) => Ok(float),
        _ => fail!("int too large to convert to float"),
    }
}

/// `int(float)`
pub fn truncate(number: f64) -> Result<BigInt> {
    BigInt::from_f64(number)
        .ok_or_else(|| Error::general(format!("cannot convert float {number} to integer")))
}

/// Underscores may stand only between digits.
fn without_underscores(text: &str, is_digit: impl Fn(char) -> bool + Copy) -> Option<String> {
    let mut underscores = text.match_indices('_');
    underscores
        .all(|(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit))
        .then(|| text.replace('_', ""))
}

/// Python reads the digits of every script.
fn with_ascii_digits(text: &str) -> Cow<'_, str> {
    // Unicode keeps them in unbroken runs of ten, some of which adjoin.
    let value = |digit: char| {
        ('\0'..digit)
            .rev()
            .take_while(|before| is_decimal(*before))
            .count() as u8
            % 10
    };
    let ascii = |letter| {
        if is_decimal(letter) {
            char::from(b'0' + value(letter))
        } else {
            letter
        }
    };
    if text.is_ascii() {
        text.into()
    } else {
        text.chars().map(ascii).collect()
    }
}

/// `int(text, base)`. With base 0 the prefix decides.
pub fn parse_int(text: &str, base: i64) -> Option<BigInt> {
    let text = with_ascii_digits(text)
        .trim_matches(is_space)
        .to_ascii_lowercase();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let prefixed = [("0b", 2), ("0o", 8), ("0x", 16)]
        .into_iter()
        .find_map(|(prefix, radix)| {
            let digits = unsigned
                .strip_prefix(prefix)
                .filter(|_| base == 0 || base == radix)?;
            Some((digits.strip_prefix('_').unwrap_or(digits), radix))
        });
    let (digits, radix) = prefixed.unwrap_or((unsigned, if base == 0 { 10 } else { base }));
    let radix = u32::try_from(radix)
        .ok()
        .filter(|radix| (2..=36).contains(radix))?;
    let digits = without_underscores(digits, |c| c.is_digit(radix))?;
    // Python limits the bases whose conversion takes quadratic time.
    let is_too_long = digits.len() > MAX_INTEGER_DIGITS && !radix.is_power_of_two();
    if is_too_long || !digits.chars().all(|c| c.is_digit(radix)) {
        return None;
    }
    let magnitude = BigInt::parse_bytes(digits.as_bytes(), radix)?;
    Some(if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    })
}

/// `float(text)`
pub fn parse_float(text: &str) -> Option<f64> {
    without_underscores(with_ascii_digits(text).trim_matches(is_space), |c| {
        c.is_ascii_digit()
    })?
    .parse()
    .ok()
}

/// `round(number, digits)`: halves go to the even neighbour, and an integer stays one.
pub fn round(number: &Value, digits: i64) -> Result<Value> {
    let digits = digits.clamp(-400, 400);
    match (number.to_bigint(), to_float(number)) {
        (Some(integer), _) => Ok(round_integer(integer, false, digits).into()),
        (None, Ok(float)) if !float.is_finite() => Ok(float.into()),
        (None, Ok(float)) if digits < 0 => {
            let rounded = round_integer(truncate(float.abs())?, float.fract() != 0.0, digits);
            Ok(to_float(&rounded.into())?.copysign(float).into())
        }
        (None, float) => Ok(parse_float(&format!("{:.*}", digits as usize, float?)).into()),
    }
}

fn round_integer(number: BigInt, has_fraction: bool, digits: i64) -> BigInt {
    let unit = BigInt::from(10).pow((-digits).max(0) as u32);
    let remainder = floor_remainder(&number, &unit);
    let (lower, twice) = (number - &remainder, remainder * 2);
    let goes_up = twice > unit || (twice == unit && (has_fraction || (&lower / &unit).bit(0)));
    if goes_up { lower + unit } else { lower }
}
