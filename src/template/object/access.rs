//! `a.b`, `a[b]` and `a[b:c]`. Each of the first two falls back on the other, as in Jinja.

use std::rc::Rc;

use super::{Object, Range, Role};
use crate::error::{Error, Result};
use crate::template::{held, methods};
use crate::value::{Str, Value};

impl Object {
    /// What Python's `id` is for a list, a tuple or a dict.
    pub fn address(&self) -> Option<*const ()> {
        match self {
            Object::List(list) => Some(Rc::as_ptr(list).cast()),
            Object::Tuple(tuple) if !tuple.items.is_empty() => Some(Rc::as_ptr(tuple).cast()),
            Object::Dict(dict) => Some(Rc::as_ptr(dict).cast()),
            _ => None,
        }
    }

    /// The items or values that the template has read, or has put there.
    pub fn opened_parts(&self) -> Vec<Object> {
        match self {
            Object::List(list) => list.opened(),
            Object::Dict(mapping) => mapping.opened(),
            Object::Tuple(tuple) => tuple.items.clone(),
            _ => Vec::new(),
        }
    }

    pub fn attribute(&self, name: &Str) -> Result<Object> {
        let found = match (self.own_attribute(name)?, self) {
            (None, Object::Dict(mapping)) => mapping.get(&name.into())?,
            (None, Object::Dynamic(_)) => self.own_item(&name.into())?,
            (found, _) => found,
        };
        Ok(found.unwrap_or_else(|| self.lacks(&name.into())))
    }

    pub fn item(&self, key: &Object) -> Result<Object> {
        let found = match (self.own_item(key)?, key.as_str()) {
            (None, Some(name)) => self.own_attribute(name)?,
            (found, _) => found,
        };
        Ok(found.unwrap_or_else(|| self.lacks(key)))
    }

    /// A method or a property.
    pub fn own_attribute(&self, name: &str) -> Result<Option<Object>> {
        match self {
            Object::Marker(_) => Ok(Some(self.clone())),
            Object::Blank => self.use_blank(),
            Object::Dynamic(thing) => thing.clone().attribute(name),
            Object::Tuple(tuple) if tuple.fields.contains(&name) => Ok(tuple
                .fields
                .iter()
                .zip(&tuple.items)
                .find(|(field, _)| **field == name)
                .map(|(_, item)| item.clone())),
            _ => Ok(methods::attribute(self, name)),
        }
    }

    pub fn own_item(&self, key: &Object) -> Result<Option<Object>> {
        match (self, key) {
            (Object::Marker(_), _) => return Ok(Some(self.clone())),
            (Object::Blank, _) => return self.use_blank(),
            (_, Object::Marker(error)) => return Err(error.clone()),
            (Object::Dict(mapping), _) => {
                return key.key().map_or(Ok(None), |key| mapping.get(&key));
            }
            _ if self.as_view().is_some() => return Ok(None),
            (Object::Dynamic(_), _) if let Some(found) = held::operate("item", &[self, key]) => {
                return Ok(found?.at(0));
            }
            _ => {}
        }
        let index = key.as_int().and_then(|index| match usize::try_from(index) {
            Ok(from_start) => Some(from_start),
            Err(_) => self.length().ok()?.checked_add_signed(index as isize),
        });
        Ok(index.and_then(|index| self.at(index)))
    }

    /// The item of a string or sequence at this place.
    pub fn at(&self, index: usize) -> Option<Object> {
        match self {
            Object::Scalar(Value::Str(text)) | Object::Markup(text) => {
                text.chars().nth(index).map(Object::from)
            }
            Object::Scalar(Value::Bytes(bytes)) => {
                bytes.get(index).map(|byte| i64::from(*byte).into())
            }
            Object::List(list) => list.get(index),
            Object::Tuple(tuple) => tuple.items.get(index).cloned(),
            Object::Range(range) => (index < range.length()).then(|| range.at(index).into()),
            _ => None,
        }
    }

    fn use_blank<T>(&self) -> Result<T> {
        Err(Error::general(
            "an inline if-expression evaluated to false and has no else section",
        ))
    }

    /// The marker for a missing attribute or item.
    pub fn lacks(&self, key: &Object) -> Object {
        let (name, shown) = (self.type_name(), key.repr().unwrap_or_default());
        Object::undefined(match self {
            Object::Dict(mapping) if mapping.role() == Role::Hosts => format!("hostvars[{shown}]"),
            _ if key.as_int() == Some(0) => format!("{name} object has no element {shown}"),
            _ => format!("object of type '{name}' has no attribute {shown}"),
        })
    }

    pub fn slice(&self, bounds: &[Object; 3]) -> Result<Object> {
        match self {
            Object::Marker(_) => return Ok(self.clone()),
            Object::Blank => return self.use_blank(),
            _ if !self.is_iterable()
                || matches!(self, Object::Dict(_))
                || self.as_view().is_some() =>
            {
                fail!("'{}' object cannot be sliced", self.type_name())
            }
            _ if let Some(part) =
                held::operate("slice", &[self, &Object::tuple(bounds.clone())]) =>
            {
                return part;
            }
            _ => {}
        }
        let picked = slice_indexes(bounds, self.length()?)?;
        let indexes = (0..picked.length()).map(|index| picked.at(index) as usize);
        Ok(match self {
            Object::List(list) => list.pick(indexes).into(),
            Object::Scalar(Value::Bytes(bytes)) => {
                indexes.map(|index| bytes[index]).collect::<Vec<_>>()[..].into()
            }
            Object::Scalar(Value::Str(text)) | Object::Markup(text) => {
                let characters: Vec<char> = text.chars().collect();
                self.like(indexes.map(|index| characters[index]).collect::<String>())
            }
            Object::Range(range) => Object::Range(Range {
                start: range.at(picked.start as usize),
                stop: range.at(picked.stop as usize),
                step: range.step.saturating_mul(picked.step),
            }),
            _ => Object::tuple(indexes.filter_map(|index| self.at(index))),
        })
    }

    /// Text made from this object, which is markup if the object is.
    pub fn like(&self, text: String) -> Object {
        if matches!(self, Object::Markup(_)) {
            Object::Markup(text.into())
        } else {
            text.into()
        }
    }
}

/// The places that `[start:stop:step]` picks from `length` items.
fn slice_indexes([start, stop, step]: &[Object; 3], length: usize) -> Result<Range> {
    let number = |bound: &Object| match (bound.as_int(), bound.as_bigint()) {
        (Some(number), _) => Ok(Some(number)),
        (_, Some(huge)) => Ok(Some(if huge > 0.into() { i64::MAX } else { -i64::MAX })),
        _ if bound.is_none() => Ok(None),
        _ => Err(Error::general("slice indices must be integers or None")),
    };
    let (step, length) = (
        number(step)?.unwrap_or(1),
        length.min(i64::MAX as usize) as i64,
    );
    if step == 0 {
        fail!("slice step cannot be zero");
    }
    let (lowest, highest) = if step > 0 {
        (0, length)
    } else {
        (-1, length - 1)
    };
    let clamp =
        |index: i64| (if index < 0 { index + length } else { index }).clamp(lowest, highest);
    let (first, past_last) = if step > 0 {
        (lowest, highest)
    } else {
        (highest, lowest)
    };
    Ok(Range {
        start: number(start)?.map_or(first, clamp),
        stop: number(stop)?.map_or(past_last, clamp),
        step,
    })
}
