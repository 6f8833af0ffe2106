//! How the pieces of a template's output become its result.

use tine_utils::surrogates;

use super::Manner;
use crate::error::Result;
use crate::event;
use crate::template::limits::{Bulk, append, nested};
use crate::template::object::{Object, check_texts};
use crate::value::literal::{self, Dialect};
use crate::value::{Str, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Joining {
    /// Always text, as a template file gives.
    Text,
    /// Text, unless it reads as a list, a dict, `True` or `False`.
    Literal,
    /// Under `jinja2_native`, one piece keeps its type, and text that reads as any literal is that.
    Native,
    /// A tuple of the pieces, for whoever must know where each is from.
    Apart,
}

impl Manner {
    /// What a `{{ }}` puts out.
    pub fn piece(self, value: Object) -> Result<Object> {
        Ok(match value.defined()? {
            Object::Scalar(Value::None) if self.hides_none => "".into(),
            range @ Object::Range(_) => range.items()?.into(),
            Object::Blank => "".into(),
            other => other.unrolled(),
        })
    }

    /// A list or dict becomes text as soon as it cannot be the whole result, so that what the
    /// template does to it afterwards does not show.
    pub fn settle(self, output: &mut [Object]) -> Result<()> {
        if output.len() < 2 && self.joining != Joining::Text {
            return Ok(());
        }

        for piece in output.iter_mut().rev().take(2) {
            if matches!(piece, Object::List(_) | Object::Tuple(_) | Object::Dict(_)) {
                *piece = piece.to_text()?.into();
            }
        }
        Ok(())
    }

    pub fn join(self, output: Vec<Object>) -> Result<Object> {
        let text = match (self.joining, &output[..]) {
            (Joining::Apart, _) => return Ok(Object::tuple(output)),
            (Joining::Text, _) => return joined(&output).map(Object::from),
            (Joining::Native, []) => return Ok(Object::NONE),

            (_, [Object::Scalar(Value::Str(text))]) if text.is_verbatim() => return Ok(text.into()),
            (_, [only]) if let Some(text) = only.as_text() => plain(text),
            (Joining::Native, [only]) => return check_defined(only).map(|()| only.clone()),
            (_, [only @ (Object::List(_) | Object::Dict(_))]) => {
                match read_back(only, &mut Bulk::default())? {
                    Some(data) => return Ok(data),
                    None => return only.to_text().map(Object::from),
                }
            }
            _ => joined(&output)?,
        };

        let data = match self.joining {
            Joining::Native => any_literal(&text),
            _ => container_or_boolean(&text),
        };
        Ok(data.map_or_else(|| text.into(), Object::from))
    }
}

fn joined(pieces: &[Object]) -> Result<Str> {
    let mut text = String::with_capacity(check_texts(pieces)?);
    for piece in pieces {
        match piece {
            Object::Scalar(Value::Bytes(bytes)) => append(&mut text, &surrogates::decode(bytes))?,
            Object::Dynamic(_) => append(&mut text, &piece.to_output()?)?,
            other => other.write_text(&mut text, None)?,
        }
    }
    Ok(text.into())
}

pub fn container_or_boolean(text: &str) -> Option<Value> {
    let may_be_data = text.starts_with(['[', '{']) || matches!(text, "True" | "False");
    may_be_data.then(|| read(Dialect::OutputOrJson, text))?
}

/// A string literal has its escapes read, but gets its quotes back.
fn any_literal(text: &str) -> Option<Value> {
    Some(match read(Dialect::Output, text)? {
        Value::Str(inside) => {
            let quote = text.chars().next()?;
            format!("{quote}{inside}{quote}").into()
        }
        other => other,
    })
}

pub(super) fn read(dialect: Dialect, text: &str) -> Option<Value> {
    let literal = literal::read(dialect, text, unicode_names2::character)?;
    if literal.has_tuple_or_set {
        event::warn(
            "A tuple or a set in a template's text has been read as a list. That shows only if it \
             is printed whole, or compared. Before 2.19, ansible-core keeps it as it is.",
        );
    }
    Some(literal.value)
}

/// Text that has been put out is no longer a vault's, or a filter's. It stays as trusted as it was.
fn plain(text: &Str) -> Str {
    if is_marked(text) {
        text.untrusted()
    } else {
        text.clone()
    }
}

fn is_marked(text: &Str) -> bool {
    text.is_verbatim() || text.ciphertext().is_some()
}

/// What Ansible gets when it prints data and reads the text again: a copy, or `None` if a part,
/// such as a date, is not printed as a literal.
fn read_back(object: &Object, bulk: &mut Bulk) -> Result<Option<Object>> {
    let untouched = match object {
        Object::List(list) => list.untouched().map(Value::from),
        Object::Dict(dict) => dict.untouched().map(Value::from),
        _ => None,
    };
    if let Some(value) = untouched.filter(survives_printing) {
        return Ok(Some(value.into()));
    }

    let mut all = |items: Vec<Object>| {
        bulk.add_items(items.len())?;
        let copies = items.iter().map(|item| read_back(item, bulk));
        nested(|| copies.collect::<Result<Option<Vec<_>>>>())
    };
    Ok(match object {
        Object::Marker(error) => return Err(error.clone()),
        Object::Scalar(Value::Str(text)) => Some(plain(text).into()),
        Object::Scalar(value) => survives_printing(value).then(|| object.clone()),
        _ if object.as_view().is_some() => None,
        Object::List(list) => all(list.items())?.map(Object::from),
        Object::Tuple(tuple) => all(tuple.items.clone())?.map(Object::tuple),
        Object::Dict(dict) => {
            let (keys, values): (Vec<_>, _) = dict.entries_with_markers()?.into_iter().unzip();
            all(values)?
                .filter(|_| keys.iter().all(is_literal))
                .map(|values| Object::dict(keys.into_iter().zip(values)))
        }
        _ => None,
    })
}

fn is_literal(key: &Value) -> bool {
    key.as_text().is_some() || survives_printing(key)
}

fn survives_printing(value: &Value) -> bool {
    match value {
        Value::Str(text) => !is_marked(text),
        Value::Float(number) => number.is_finite(),
        Value::List(items) => items.iter().all(survives_printing),
        Value::Dict(dict) => dict
            .iter()
            .all(|(key, value)| is_literal(key) && survives_printing(value)),
        Value::Date(_) | Value::DateTime(_) | Value::Time(_) => false,
        _ => true,
    }
}

/// Raises the first undefined value within.
fn check_defined(object: &Object) -> Result<()> {
    let members = match object {
        Object::Marker(error) => return Err(error.clone()),
        Object::List(list) if list.untouched().is_none() => list.items(),
        Object::Tuple(tuple) => tuple.items.clone(),
        Object::Dict(dict) if dict.untouched().is_none() => object.members()?,
        _ => return Ok(()),
    };
    nested(|| members.iter().try_for_each(check_defined))
}
