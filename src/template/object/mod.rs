//! What an expression evaluates to: a [`Value`], or one of the things that exist only inside a
//! template.

mod access;
mod compare;
mod export;
mod literal;
mod mapping;
mod operators;
mod sequence;
mod slot;

use std::any::Any;
use std::rc::Rc;

use chrono::{NaiveDate, TimeDelta};
use num_bigint::BigInt;

pub use compare::sorted_by_key;
pub use export::check_texts;
pub use mapping::{Mapping, Role};
pub use sequence::{Range, Sequence, Tuple, View};
pub use slot::{Slot, has_identity};

use super::eval::Scope;
use super::function::Arguments;
use super::held;
use super::limits::check_items;
use crate::error::{Error, ErrorKind, Result};
use crate::value::{DateTime, Dict, Str, Value};

#[derive(Clone)]
pub enum Object {
    /// Never a list or a dict.
    Scalar(Value),
    List(Rc<Sequence>),
    Tuple(Rc<Tuple>),
    Dict(Rc<Mapping>),
    Range(Range),
    /// Text that is escaped for HTML already.
    Markup(Str),
    Duration(TimeDelta),
    /// Something undefined, or a failure. It passes through attributes, filters and calls, and is
    /// raised when used.
    Marker(Error),
    /// What `x if false` yields: it counts as undefined, but is harmlessly empty.
    Blank,
    Dynamic(Rc<dyn Dynamic>),
}

/// A function, a macro, a loop or another thing with behaviour of its own.
pub trait Dynamic: Any {
    fn type_name(&self) -> &'static str;

    fn attribute(self: Rc<Self>, _name: &str) -> Result<Option<Object>> {
        Ok(None)
    }

    fn is_callable(&self) -> bool {
        false
    }

    fn call(self: Rc<Self>, _scope: &Scope, _arguments: Arguments) -> Result<Object> {
        fail!("'{}' object is not callable", self.type_name())
    }

    /// Whether a call is made even though an argument is a marker.
    fn accepts_markers(&self) -> bool {
        false
    }

    fn text(&self) -> Result<String> {
        Ok(format!("<{}>", self.type_name()))
    }
}

impl Object {
    pub const NONE: Object = Object::Scalar(Value::None);

    pub fn undefined(message: impl Into<String>) -> Object {
        Object::Marker(Error::new(ErrorKind::Undefined, message))
    }

    pub fn tuple(items: impl IntoIterator<Item = impl Into<Object>>) -> Object {
        Object::named_tuple(&[], items)
    }

    pub fn named_tuple(
        fields: &'static [&'static str],
        items: impl IntoIterator<Item = impl Into<Object>>,
    ) -> Object {
        Object::Tuple(Rc::new(Tuple {
            items: items.into_iter().map(Into::into).collect(),
            fields,
        }))
    }

    pub fn dict(
        entries: impl IntoIterator<Item = (impl Into<Value>, impl Into<Object>)>,
    ) -> Object {
        Object::Dict(Rc::new(
            entries
                .into_iter()
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
        ))
    }

    pub fn dynamic(thing: impl Dynamic) -> Object {
        Object::Dynamic(Rc::new(thing))
    }

    pub fn downcast<T: Dynamic>(&self) -> Option<&T> {
        let Object::Dynamic(thing) = self else {
            return None;
        };
        (&**thing as &dyn Any).downcast_ref()
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Object::Scalar(value) => value.type_name(),
            Object::List(_) => self.as_view().map_or("list", |view| view.type_name),
            Object::Tuple(_) => "tuple",
            Object::Dict(mapping) => mapping.type_name(),
            Object::Range(_) => "range",
            Object::Markup(_) => "Markup",
            Object::Duration(_) => "timedelta",
            Object::Marker(_) if self.is_undefined() => "UndefinedMarker",
            Object::Marker(error) if error.kind() == ErrorKind::Undecryptable => {
                "VaultExceptionMarker"
            }
            Object::Marker(_) => "CapturedExceptionMarker",
            Object::Blank => "Undefined",
            Object::Dynamic(thing) => thing.type_name(),
        }
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Object::Marker(error) if error.kind() == ErrorKind::Undefined)
    }

    pub fn is_marker(&self) -> bool {
        matches!(self, Object::Marker(_))
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Object::Scalar(Value::None))
    }

    pub fn is_omit(&self) -> bool {
        matches!(self, Object::Scalar(Value::Omit))
    }

    /// A list, a tuple or a range: what Ansible calls a sequence.
    pub fn is_sequence(&self) -> bool {
        matches!(self, Object::List(_) | Object::Tuple(_) | Object::Range(_))
    }

    /// Raises a marker.
    pub fn defined(self) -> Result<Object> {
        if let Object::Marker(error) = self {
            Err(error)
        } else {
            Ok(self)
        }
    }

    /// The error for an operation that the object's type lacks, unless the object is itself an
    /// error.
    pub fn refuse(&self, describe: impl FnOnce(&str) -> String) -> Error {
        if let Object::Marker(error) = self {
            error.clone()
        } else {
            Error::general(describe(self.type_name()))
        }
    }

    pub fn call(&self, scope: &Scope, arguments: Arguments) -> Result<Object> {
        match self {
            Object::Dynamic(function) => function.clone().call(scope, arguments),
            other => Err(other.refuse(|name| format!("'{name}' object is not callable"))),
        }
    }

    pub fn as_scalar(&self) -> Option<&Value> {
        if let Object::Scalar(value) = self {
            Some(value)
        } else {
            None
        }
    }

    pub fn as_text(&self) -> Option<&Str> {
        if let Object::Scalar(Value::Str(text)) | Object::Markup(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(Str::as_str)
    }

    /// Python takes a bool wherever it takes an integer.
    pub fn as_int(&self) -> Option<i64> {
        let value = self.as_scalar()?;
        value.as_int().or_else(|| value.as_bool().map(i64::from))
    }

    pub fn as_bigint(&self) -> Option<BigInt> {
        self.as_scalar()?.to_bigint()
    }

    pub fn as_f64(&self) -> Option<f64> {
        self.as_scalar()?.to_f64()
    }

    pub fn is_truthy(&self) -> Result<bool> {
        Ok(match self {
            Object::Scalar(value) => value.is_truthy(),
            Object::Duration(duration) => !duration.is_zero(),
            Object::Dynamic(_) => {
                held::operate("bool", &[self]).map_or(Ok(true), |truth| truth?.is_truthy())?
            }
            sized => sized.length()? > 0,
        })
    }

    pub fn length(&self) -> Result<usize> {
        Ok(match self {
            Object::Scalar(Value::Str(text)) | Object::Markup(text) => text.chars().count(),
            Object::Scalar(Value::Bytes(bytes)) => bytes.len(),
            Object::List(list) => list.length(),
            Object::Tuple(tuple) => tuple.items.len(),
            Object::Dict(mapping) => mapping.length()?,
            Object::Range(range) => range.length(),
            Object::Blank => 0,
            _ if let Some(length) = held::operate("len", &[self]) => {
                length?.as_int().unwrap_or(0) as usize
            }
            other => {
                return Err(other.refuse(|name| format!("object of type '{name}' has no len()")));
            }
        })
    }

    pub fn is_iterable(&self) -> bool {
        match self {
            Object::Scalar(value) => matches!(value, Value::Str(_) | Value::Bytes(_)),
            Object::Duration(_) | Object::Marker(_) => false,
            Object::Dynamic(_) => {
                matches!(
                    held::operate("is_iterable", &[self]),
                    Some(Ok(Object::Scalar(Value::Bool(true))))
                )
            }
            _ => true,
        }
    }

    /// What a loop over the object yields. Items that are markers stay markers.
    pub fn items_with_markers(&self) -> Result<Vec<Object>> {
        Ok(match self {
            Object::Scalar(Value::Str(text)) | Object::Markup(text) => {
                check_items(text.chars().count())?;
                text.chars().map(Object::from).collect()
            }
            Object::Scalar(Value::Bytes(bytes)) => {
                check_items(bytes.len())?;
                bytes.iter().map(|byte| i64::from(*byte).into()).collect()
            }
            Object::List(list) => list.items(),
            Object::Tuple(tuple) => tuple.items.clone(),
            Object::Dict(mapping) => mapping.keys()?.into_iter().map(Object::from_key).collect(),
            Object::Range(range) => (0..check_items(range.length())?)
                .map(|index| range.at(index).into())
                .collect(),
            Object::Blank => Vec::new(),
            _ if let Some(items) = held::operate("list", &[self]) => items?.items_with_markers()?,
            other => return Err(other.refuse(|name| format!("'{name}' object is not iterable"))),
        })
    }

    /// What a filter sees when it walks the object: the first marker is raised.
    pub fn items(&self) -> Result<Vec<Object>> {
        self.items_with_markers()?
            .into_iter()
            .map(Object::defined)
            .collect()
    }

    /// The values of a dict, or the items of a list. The first marker is raised.
    pub fn members(&self) -> Result<Vec<Object>> {
        match self {
            Object::Dict(dict) => Ok(dict
                .entries()?
                .into_iter()
                .map(|(_, value)| value)
                .collect()),
            _ if self.is_sequence() => self.items(),
            _ => Err(self.refuse(|name| format!("expected a list or a dict, not '{name}'"))),
        }
    }

    /// The items of something that must have exactly `count`.
    pub fn unpack(&self, count: usize) -> Result<Vec<Object>> {
        match self.items_with_markers()? {
            items if items.len() > count => fail!("too many values to unpack (expected {count})"),
            items if items.len() < count => {
                fail!(
                    "not enough values to unpack (expected {count}, got {})",
                    items.len()
                )
            }
            items => Ok(items),
        }
    }

    /// The object as a key of a dict or a member of a set. A list in a key stands for a tuple.
    pub fn key(&self) -> Result<Value> {
        match self {
            Object::Scalar(value) => Ok(value.clone()),
            Object::Markup(text) => Ok(text.into()),
            Object::Tuple(tuple) => {
                super::limits::nested(|| tuple.items.iter().map(Object::key).collect())
            }
            Object::Dynamic(_) if let Some(key) = held::operate("key", &[self]) => key?.key(),
            other => Err(other.refuse(|name| format!("unhashable type: '{name}'"))),
        }
    }

    pub fn from_key(key: Value) -> Object {
        match key {
            Value::List(items) => Object::tuple(items.iter().cloned().map(Object::from_key)),
            scalar => Object::Scalar(scalar),
        }
    }
}

/// Data that holds nothing to render. Variables go through [`Scope::open`].
impl From<Value> for Object {
    fn from(value: Value) -> Object {
        match value {
            Value::List(list) => Object::List(Rc::new(Sequence::stored(list, None))),
            Value::Dict(dict) => Object::Dict(Rc::new(Mapping::stored(dict, None))),
            scalar => Object::Scalar(scalar),
        }
    }
}

macro_rules! object_from {
    ($($source:ty),* ; $($other:ty => |$it:ident| $object:expr,)*) => {
        $(object_from!(; $source => |it| Value::from(it).into(),);)*
        $(impl From<$other> for Object {
            fn from($it: $other) -> Object {
                $object
            }
        })*
    };
}

object_from! {
    bool, i32, u32, i64, usize, BigInt, f64, &str, String, Str, &Str, Dict, &Value;
    char => |it| Object::from(&*it.encode_utf8(&mut [0; 4])),
    &[u8] => |it| Object::Scalar(Value::Bytes(it.into())),
    NaiveDate => |it| Object::Scalar(Value::Date(it)),
    DateTime => |it| Object::Scalar(Value::DateTime(it)),
    TimeDelta => |it| Object::Duration(it),
    Sequence => |it| Object::List(Rc::new(it)),
    Mapping => |it| Object::Dict(Rc::new(it)),
    () => |_nothing| Object::NONE,
}

impl<T: Into<Object>> From<Option<T>> for Object {
    fn from(option: Option<T>) -> Object {
        option.map_or(Object::NONE, Into::into)
    }
}

impl<T: Into<Object>> From<Vec<T>> for Object {
    fn from(items: Vec<T>) -> Object {
        items.into_iter().collect()
    }
}

/// Collects into a list.
impl<T: Into<Object>> FromIterator<T> for Object {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Object {
        items
            .into_iter()
            .map(Into::into)
            .collect::<Sequence>()
            .into()
    }
}
