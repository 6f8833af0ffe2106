//! Values on their way to and from Python: JSON, with one-key objects for what JSON lacks. See
//! `tine_wire.py`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::dict;
use crate::error::{Error, Result};
use crate::value::{DateTime, Origin, Str, Value};
use crate::yaml::scalar::{self, ScalarType};

fn is_tag(key: &Value) -> bool {
    key.as_str().is_none_or(|key| key.starts_with('$'))
}

/// The arguments of `origin_at`.
pub fn place(origin: &Origin) -> Value {
    Value::from_iter([
        Value::from(&*origin.file),
        origin.line.into(),
        origin.column.into(),
    ])
}

/// What only a template has. On its way, such a thing is a list that starts with a handle of its
/// tag.
#[derive(Clone, Copy)]
pub enum Shape {
    Tuple,
    /// Its one part is its text.
    Markup,
    /// Its start, stop and step.
    Range,
    /// A list or a dict that occurs more than once in a call: a number that each occurrence has,
    /// and the content.
    Shared,
}

impl Shape {
    fn tag(self) -> &'static str {
        match self {
            Shape::Tuple => "$tuple",
            Shape::Markup => "$markup",
            Shape::Range => "$range",
            Shape::Shared => "$shared",
        }
    }

    fn tagged(tag: &str) -> Option<Shape> {
        let all = [Shape::Tuple, Shape::Markup, Shape::Range, Shape::Shared];
        all.into_iter().find(|shape| shape.tag() == tag)
    }

    pub fn with(self, parts: impl IntoIterator<Item = Value>) -> Value {
        let tag = Value::from(Str::handle(self.tag()));
        std::iter::once(tag).chain(parts).collect()
    }

    pub fn of(value: &Value) -> Option<(Shape, &[Value])> {
        let Value::List(list) = value else {
            return None;
        };
        let (first, parts) = list.split_first()?;
        let tag = first.as_text().filter(|text| text.is_handle())?;
        Some((Shape::tagged(tag)?, parts))
    }
}

pub fn encode(value: &Value) -> Value {
    let (tag, content) = match value {
        Value::Str(text) if let Some(at) = text.source() => {
            let tag = if text.is_trusted() {
                "$trusted"
            } else {
                "$read"
            };
            (
                tag,
                Value::from_iter([
                    text.into(),
                    Value::from(&*at.file),
                    at.line.into(),
                    at.column.into(),
                ]),
            )
        }
        Value::Str(text) if let Some(ciphertext) = text.ciphertext() => {
            ("$decrypted", Value::from_iter([text, ciphertext]))
        }
        Value::Str(text) if text.is_handle() => ("$handle", text.into()),
        _ if let Some((shape, parts)) = Shape::of(value) => {
            (shape.tag(), parts.iter().map(encode).collect())
        }
        Value::List(items) => return items.iter().map(encode).collect(),
        Value::Dict(dict) if dict.keys().any(is_tag) => (
            "$pairs",
            dict.iter()
                .map(|(key, value)| Value::from_iter([encode(key), encode(value)]))
                .collect(),
        ),
        Value::Dict(dict) => {
            return Value::Dict(
                dict.iter()
                    .map(|(key, value)| (key, encode(value)))
                    .collect(),
            );
        }
        Value::Vaulted(ciphertext) => ("$vault", ciphertext.into()),
        Value::Bytes(bytes) => ("$bytes", STANDARD.encode(bytes).into()),
        Value::DateTime(time) if let Some(zone) = time.zone => (
            "$zoned",
            Value::from_iter([value.clone(), String::from(zone).into()]),
        ),
        Value::Date(_) | Value::DateTime(_) => ("$time", value.clone()),
        Value::Time(_) => ("$clock", value.clone()),
        Value::Omit => ("$omit", Value::None),
        plain => return plain.clone(),
    };
    dict! { tag => content }.into()
}

pub fn decode(value: &Value) -> Result<Value> {
    match value {
        Value::List(items) => items.iter().map(decode).collect(),
        Value::Dict(dict) => match dict.get_index(0).filter(|(key, _)| is_tag(key)) {
            Some((tag, content)) => untag(&tag.to_text(), content),
            None => {
                let entries = dict.iter().map(|(key, value)| Ok((key, decode(value)?)));
                entries.collect::<Result<_>>().map(Value::Dict)
            }
        },
        plain => Ok(plain.clone()),
    }
}

fn untag(tag: &str, content: &Value) -> Result<Value> {
    // The content may be a secret, so it is not shown.
    let unreadable = || Error::general(format!("a value with the tag '{tag}' cannot be read"));
    let pair = |pair: &Value| match pair.as_items() {
        [key, value] => Ok((decode(key)?, decode(value)?)),
        _ => Err(unreadable()),
    };

    let items = content.as_items().iter();
    match tag {
        _ if let Some(shape) = Shape::tagged(tag) => {
            Ok(shape.with(items.map(decode).collect::<Result<Vec<_>>>()?))
        }
        "$pairs" => items.map(pair).collect::<Result<_>>().map(Value::Dict),
        _ => untag_scalar(tag, content).ok_or_else(unreadable),
    }
}

fn untag_scalar(tag: &str, content: &Value) -> Option<Value> {
    let number = |value: &Value| {
        value
            .as_int()
            .and_then(|it| it.try_into().ok())
            .unwrap_or(0)
    };

    Some(match (tag, content.as_items()) {
        ("$trusted", [text, file, line, column]) => {
            let origin = Origin::new(file.as_str()?).at(number(line), number(column));
            Str::trusted(text.as_str()?, origin).into()
        }
        ("$decrypted", [text, ciphertext]) => {
            Str::decrypted(text.as_str()?, ciphertext.to_text()).into()
        }
        ("$handle", _) => Str::handle(content.as_str()?).into(),
        ("$clock", _) => Value::Time(content.as_str()?.parse().ok()?),
        ("$vault", _) => Value::Vaulted(content.to_text().with_origin(Origin::new("<plugin>"))),
        ("$bytes", _) => Value::Bytes(STANDARD.decode(content.as_str()?).ok()?.into()),
        ("$time", _) => scalar::construct(content.as_str()?, ScalarType::Timestamp)?,
        ("$zoned", [time, zone]) => match untag_scalar("$time", time)? {
            Value::DateTime(time) => Value::DateTime(DateTime {
                zone: Some(zone.to_string().into()),
                ..time
            }),
            _ => return None,
        },
        ("$omit", _) => Value::Omit,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_or_malformed_tag_is_an_error() {
        assert!(matches!(decode(&encode(&Value::Omit)), Ok(Value::Omit)));

        for tagged in [
            dict! { "$new" => 1 },
            dict! { "$trusted" => 1 },
            dict! { "$bytes" => "?" },
        ] {
            assert!(decode(&Value::from_iter([tagged])).is_err());
        }
    }
}
