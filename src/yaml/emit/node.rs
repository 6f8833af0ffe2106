//! What is to be written, with each scalar already spelled out.

use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::writer::is_break;
use crate::value::{Str, Value, float_repr};
use crate::yaml::scalar::{ScalarType, resolve};

/// A collection that is shared is written once, with an anchor.
#[derive(Clone)]
pub enum Node {
    Scalar(Scalar),
    Sequence(Rc<[Node]>),
    Mapping(Rc<[(Node, Node)]>),
}

#[derive(Clone)]
pub struct Scalar {
    pub text: Str,
    pub tag: &'static str,
    pub style: Option<Style>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
    Folded,
}

impl Style {
    pub fn from_indicator(indicator: &str) -> Option<Style> {
        match indicator {
            "'" => Some(Style::SingleQuoted),
            "\"" => Some(Style::DoubleQuoted),
            "|" => Some(Style::Literal),
            ">" => Some(Style::Folded),
            _ => None,
        }
    }
}

impl Scalar {
    /// Whether it would be read back as another type if it had no quotes.
    pub(super) fn needs_quotes(&self) -> bool {
        self.tag == "!!str" && resolve(&self.text) != ScalarType::Str
    }
}

impl Node {
    pub(super) fn address(&self) -> Option<*const ()> {
        match self {
            Node::Scalar(_) => None,
            Node::Sequence(items) => Some(Rc::as_ptr(items).cast()),
            Node::Mapping(entries) => Some(Rc::as_ptr(entries).cast()),
        }
    }

    pub(super) fn children(&self) -> impl Iterator<Item = &Node> {
        let (items, entries): (&[Node], &[(Node, Node)]) = match self {
            Node::Scalar(_) => (&[], &[]),
            Node::Sequence(items) => (items, &[]),
            Node::Mapping(entries) => (&[], entries),
        };
        items
            .iter()
            .chain(entries.iter().flat_map(|(key, value)| [key, value]))
    }

    /// Whether it can be a key with no `?` before it.
    pub(super) fn is_simple_key(&self) -> bool {
        matches!(self, Node::Scalar(scalar) if scalar.text.len() <= 128 && !scalar.text.contains(is_break))
    }
}

/// Keys stay in their order.
impl From<&Value> for Node {
    fn from(value: &Value) -> Node {
        let block = |tag, text: Str| Scalar {
            text,
            tag,
            style: Some(Style::Literal),
        };
        let plain = |tag, text: &str| Scalar {
            text: text.into(),
            tag,
            style: None,
        };
        Node::Scalar(match value {
            Value::List(items) => return Node::Sequence(items.iter().map(Node::from).collect()),
            Value::Dict(dict) => {
                return Node::Mapping(
                    dict.iter()
                        .map(|(key, value)| (key.into(), value.into()))
                        .collect(),
                );
            }
            Value::Str(text) => Scalar {
                text: text.clone(),
                tag: "!!str",
                style: None,
            },
            Value::Vaulted(ciphertext) => block("!vault", ciphertext.clone()),
            Value::Bytes(bytes) => block(
                "!!binary",
                bytes
                    .chunks(57)
                    .map(|line| BASE64_STANDARD.encode(line) + "\n")
                    .collect::<String>()
                    .into(),
            ),
            Value::None | Value::Omit => plain("!!null", "null"),
            Value::Bool(truth) => plain("!!bool", &truth.to_string()),
            Value::Float(number) => plain("!!float", &float(*number)),
            Value::Int(_) | Value::BigInt(_) => plain("!!int", &value.to_string()),
            Value::Time(_) => plain("!!str", &value.to_string()),
            Value::Date(_) | Value::DateTime(_) => plain("!!timestamp", &value.to_string()),
        })
    }
}

/// YAML 1.1 takes nothing for a float that lacks a point.
fn float(number: f64) -> String {
    let text = float_repr(number);
    match text.find(['e', 'i', 'n']).filter(|_| !text.contains('.')) {
        Some(at) => [
            &text[..at],
            if number.is_finite() { ".0" } else { "." },
            &text[at..],
        ]
        .concat(),
        None => text,
    }
}
