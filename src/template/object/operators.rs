//! Python's arithmetic operators, for all types that have them.

use super::Object;
use crate::error::Result;
use crate::template::held;
use crate::template::limits::{check_bytes, check_items};
use crate::template::stdlib::{duration, html, number, percent};
use crate::template::syntax::tree::Operator;
use crate::value::Value;

impl Object {
    pub fn apply(&self, operator: Operator, other: &Object) -> Result<Object> {
        let result = match (operator, self, other) {
            (Operator::Remainder, Object::Scalar(Value::Str(format)), _) => {
                Some(percent::format(format, other)?.into())
            }
            (_, Object::Marker(error), _) | (_, _, Object::Marker(error)) => {
                return Err(error.clone());
            }
            (_, Object::Scalar(left), Object::Scalar(right))
                if left.to_f64().and(right.to_f64()).is_some() =>
            {
                Some(Object::Scalar(number::apply(operator, left, right)?))
            }
            (Operator::Add, ..) if let Some(joined) = self.concatenate(other)? => Some(joined),
            (Operator::Multiply, ..)
                if let Some(repeated) = self.repeat(other)?.or(other.repeat(self)?) =>
            {
                Some(repeated)
            }
            _ if let Some(result) = held::operate(operator.sign(), &[self, other]) => Some(result?),
            _ => duration::apply(operator, self, other)?,
        };
        result.map_or_else(|| self.mismatch(operator, other), Ok)
    }

    fn mismatch(&self, operator: Operator, other: &Object) -> Result<Object> {
        let (left, right) = (self.type_name(), other.type_name());
        if operator == Operator::Add && matches!(left, "str" | "list" | "tuple") {
            fail!("can only concatenate {left} (not \"{right}\") to {left}");
        }
        let sign = if operator == Operator::Power {
            "** or pow()"
        } else {
            operator.sign()
        };
        fail!("unsupported operand type(s) for {sign}: '{left}' and '{right}'")
    }

    pub fn add(&self, other: &Object) -> Result<Object> {
        self.apply(Operator::Add, other)
    }

    pub fn negate(&self) -> Result<Object> {
        match self {
            Object::Scalar(Value::Float(number)) => Ok((-number).into()),
            Object::Duration(delta) => Ok((-*delta).into()),
            _ if self.as_f64().is_some() => Object::from(0).apply(Operator::Subtract, self),
            _ => Err(self.refuse(|name| format!("bad operand type for unary -: '{name}'"))),
        }
    }

    fn concatenate(&self, other: &Object) -> Result<Option<Object>> {
        Ok(Some(match (self, other) {
            (Object::Scalar(Value::Str(left)), Object::Scalar(Value::Str(right))) => {
                check_bytes(left.len() + right.len())?;
                [left.as_str(), right].concat().into()
            }
            (Object::Scalar(Value::Bytes(left)), Object::Scalar(Value::Bytes(right))) => {
                check_bytes(left.len() + right.len())?;
                [&**left, right].concat()[..].into()
            }
            _ if self.as_view().or(other.as_view()).is_some() => return Ok(None),
            (Object::List(left), Object::List(right)) => {
                check_items(left.length() + right.length())?;
                left.followed_by(right).into()
            }
            (Object::Tuple(left), Object::Tuple(right)) => {
                check_items(left.items.len() + right.items.len())?;
                Object::tuple(left.items.iter().chain(&right.items).cloned())
            }
            // Plain text that is added to markup gets escaped.
            _ if self.as_str().and(other.as_str()).is_some() => {
                let (left, right) = (html::escaped(self)?, html::escaped(other)?);
                check_bytes(left.len() + right.len())?;
                Object::Markup([&*left, &right].concat().into())
            }
            _ => return Ok(None),
        }))
    }

    fn repeat(&self, times: &Object) -> Result<Option<Object>> {
        let Some(times) = times.as_int().map(|times| times.max(0) as usize) else {
            return Ok(None);
        };
        let cycle = |length: usize| {
            Ok::<_, crate::error::Error>(
                (0..length)
                    .cycle()
                    .take(check_items(length.saturating_mul(times))?),
            )
        };
        Ok(Some(match self {
            Object::Scalar(Value::Str(text)) | Object::Markup(text) => {
                check_bytes(text.len().saturating_mul(times))?;
                self.like(text.repeat(times))
            }
            Object::List(list) => list.pick(cycle(list.length())?).into(),
            Object::Tuple(tuple) => {
                Object::tuple(cycle(tuple.items.len())?.map(|index| tuple.items[index].clone()))
            }
            _ => return Ok(None),
        }))
    }
}
