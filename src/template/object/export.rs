//! The ways out of a template: as data and as text.

use std::fmt::Write;

use super::Object;
use crate::error::{Error, Result};
use crate::event;
use crate::template::eval::Scope;
use crate::template::held;
use crate::template::limits::{Bulk, append, check_bytes, check_items, nested};
use crate::template::stdlib::duration;
use crate::value::{Dict, Str, Value};

impl Object {
    /// The object as plain data, for a filter that knows no other.
    pub fn to_value(&self) -> Result<Value> {
        self.export(None)
    }

    /// A template's result: `omit` is dropped from containers, and the scope decides what becomes
    /// of markers.
    pub fn finish(&self, scope: &Scope) -> Result<Value> {
        self.export(Some(scope))
    }

    fn export(&self, finishing: Option<&Scope>) -> Result<Value> {
        self.unchanged()
            .map_or_else(|| self.rebuild(finishing, &mut Bulk::default()), Ok)
    }

    /// The value that it was made from, if that still is all there is to it.
    fn unchanged(&self) -> Option<Value> {
        match self {
            Object::Scalar(value) => Some(value.clone()),
            Object::Markup(text) => Some(text.into()),
            Object::List(list) => list.untouched().map(Value::from),
            Object::Dict(mapping) => mapping.untouched().map(Value::from),
            _ => None,
        }
    }

    fn rebuild(&self, finishing: Option<&Scope>, bulk: &mut Bulk) -> Result<Value> {
        let is_kept = |item: &Object| finishing.is_none() || !item.is_omit();
        match self {
            _ if let Some(value) = self.unchanged() => bulk.add_value(&value).map(|()| value),
            Object::Range(_) if finishing.is_some() => Err(self
                .not_data()
                .with_help("Turn a range into a list with `| list`.")),
            Object::List(_) | Object::Tuple(_) | Object::Range(_) => nested(|| {
                let (mut values, rest) = match self {
                    Object::List(list) if finishing.is_some() => {
                        let start = list.untouched_start();
                        let rest = (start.len()..list.length()).filter_map(|at| list.get(at));
                        (start, rest.collect())
                    }
                    _ => (Vec::new(), self.items_with_markers()?),
                };
                bulk.add_items(values.len() + rest.len())?;
                values.iter().try_for_each(|value| bulk.add_value(value))?;

                for item in rest.iter().filter(|item| is_kept(item)) {
                    values.push(item.rebuild(finishing, bulk)?);
                }
                Ok(values.into())
            }),
            Object::Dict(mapping) => {
                nested(|| {
                    let entries = mapping.entries_with_markers()?;
                    bulk.add_items(entries.len() * 2)?;
                    let exported = entries.into_iter().filter(|(_, value)| is_kept(value)).map(
                        |(key, value)| match key {
                            Value::List(_) => fail!("A tuple cannot be a key outside a template."),
                            key => Ok((key, value.rebuild(finishing, bulk)?)),
                        },
                    );
                    Ok(exported.collect::<Result<Dict>>()?.into())
                })
            }
            Object::Marker(error) => Ok(recover(error, finishing)?.into()),
            Object::Dynamic(_) if let Some(data) = held::as_stored(self, finishing) => {
                data?.rebuild(finishing, bulk)
            }
            _ => Err(self.not_data()),
        }
    }

    /// For what a filter or a method has made. A chain of them can double a text or a list at every
    /// step.
    pub fn within_limits(self) -> Result<Object> {
        match &self {
            Object::List(list) => check_items(list.length())?,
            Object::Scalar(Value::Bytes(bytes)) => check_bytes(bytes.len())?,
            other => check_bytes(other.as_str().map_or(0, str::len))?,
        };
        event::warn_of_private_characters(self.as_str().unwrap_or_default());
        Ok(self)
    }

    fn not_data(&self) -> Error {
        Error::general(format!(
            "Type '{}' is unsupported for variable storage.",
            self.type_name()
        ))
    }

    /// Python's `str`. A string keeps its mark.
    pub fn to_text(&self) -> Result<Str> {
        if let Some(text) = self.as_text() {
            return Ok(text.clone());
        }
        let mut text = String::new();
        self.write_text(&mut text, None)?;
        Ok(text.into())
    }

    /// What `{{ }}` puts out. For a subclass of `str`, that is its own text and not its `str`.
    pub fn to_output(&self) -> Result<Str> {
        held::operate("output", &[self]).map_or_else(|| self.to_text(), |text| text?.to_text())
    }

    pub fn repr(&self) -> Result<String> {
        let mut text = String::new();
        self.write_repr(&mut text, None)?;
        Ok(text)
    }

    /// Given the scope that is `finishing` a template's output, tuples are written as lists and
    /// `omit` is left out.
    pub fn write_text(&self, text: &mut String, finishing: Option<&Scope>) -> Result<()> {
        match self {
            Object::Scalar(Value::Str(part)) | Object::Markup(part) => append(text, part)?,
            Object::Scalar(Value::Omit) if finishing.is_some() => {}
            Object::Scalar(Value::Bytes(bytes)) if finishing.is_some() => {
                *text += &tine_utils::surrogates::decode(bytes)
            }
            Object::Scalar(value) => _ = write!(text, "{value}"),
            Object::Duration(delta) => *text += &duration::text(*delta),
            Object::Marker(error) => *text += &recover(error, finishing)?,
            Object::Blank => {}
            Object::Dynamic(_) if finishing.is_some() => append(text, &self.to_output()?)?,
            Object::Dynamic(thing) => *text += &nested(|| thing.text())?,
            _ => self.write_repr(text, finishing)?,
        }
        check_bytes(text.len()).map(drop)
    }

    fn write_repr(&self, text: &mut String, finishing: Option<&Scope>) -> Result<()> {
        let unkeyed = |items: Vec<Object>| items.into_iter().map(|item| (None, item));
        let _infallible = match self {
            Object::Scalar(value) => write!(text, "{value:?}"),
            Object::Tuple(tuple) if finishing.is_none() => {
                let close = if tuple.items.len() == 1 { ",)" } else { ")" };
                return write_items(text, ["(", close], unkeyed(tuple.items.clone()), None);
            }
            _ if let Some(view) = self.as_view() => {
                let open = format!("{}([", view.type_name);
                return write_items(
                    text,
                    [&open, "])"],
                    unkeyed(self.items_with_markers()?),
                    None,
                );
            }
            Object::List(_) | Object::Tuple(_) => {
                return write_items(
                    text,
                    ["[", "]"],
                    unkeyed(self.items_with_markers()?),
                    finishing,
                );
            }
            Object::Dict(mapping) => {
                let entries = mapping
                    .entries_with_markers()?
                    .into_iter()
                    .map(|(key, value)| (Some(key), value));
                return write_items(text, ["{", "}"], entries, finishing);
            }
            Object::Range(range) if range.step == 1 => {
                write!(text, "range({}, {})", range.start, range.stop)
            }
            Object::Range(range) => write!(
                text,
                "range({}, {}, {})",
                range.start, range.stop, range.step
            ),
            Object::Markup(markup) => write!(text, "Markup({:?})", Value::from(markup)),
            Object::Duration(delta) => text.write_str(&duration::repr(*delta)),
            Object::Marker(error) => write!(text, "{:?}", Value::from(recover(error, finishing)?)),
            Object::Blank => text.write_str("Undefined"),
            _ if let Some(shown) = held::operate("repr", &[self]) => {
                text.write_str(&shown?.to_text()?)
            }
            Object::Dynamic(thing) => text.write_str(&nested(|| thing.text())?),
        };
        Ok(())
    }
}

/// The length of those that are texts, if they can be joined.
pub fn check_texts(parts: &[Object]) -> Result<usize> {
    check_bytes(parts.iter().filter_map(Object::as_str).map(str::len).sum())
}

fn recover(error: &Error, finishing: Option<&Scope>) -> Result<String> {
    finishing.map_or_else(|| Err(error.clone()), |scope| scope.recover(error))
}

fn write_items(
    text: &mut String,
    [open, close]: [&str; 2],
    items: impl Iterator<Item = (Option<Value>, Object)>,
    finishing: Option<&Scope>,
) -> Result<()> {
    *text += open;
    for (index, (key, item)) in items
        .filter(|(_, item)| finishing.is_none() || !item.is_omit())
        .enumerate()
    {
        *text += if index == 0 { "" } else { ", " };
        if let Some(key) = key {
            Object::from_key(key).write_repr(text, None)?;
            *text += ": ";
        }
        nested(|| item.write_repr(text, finishing))?;
        check_bytes(text.len())?;
    }
    *text += close;
    Ok(())
}
