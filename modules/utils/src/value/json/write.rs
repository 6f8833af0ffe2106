//! Python's `json.dumps`.

use std::cmp::Ordering;
use std::fmt::Write;

use crate::surrogates;

use crate::value::{Dict, Value, float_repr};

/// The arguments of `json.dumps`, with its defaults.
#[derive(Clone, Debug)]
pub struct Format {
    /// With an indent, each item has a line of its own.
    pub indent: Option<String>,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
    /// What follows an item, and what follows a key.
    pub separators: Option<(String, String)>,
}

impl Default for Format {
    fn default() -> Format {
        Format {
            indent: None,
            sort_keys: false,
            ensure_ascii: true,
            separators: None,
        }
    }
}

impl Format {
    /// How Ansible shows a result: sorted, with any script as it is.
    pub fn readable(indent: Option<usize>) -> Format {
        Format {
            indent: indent.map(|width| " ".repeat(width)),
            sort_keys: true,
            ensure_ascii: false,
            separators: None,
        }
    }
}

pub fn to_string(value: &Value, format: &Format) -> String {
    to_string_within(usize::MAX, value, format).unwrap_or_default()
}

/// Gives up soon after the text has got longer than `limit`.
pub fn to_string_within(limit: usize, value: &Value, format: &Format) -> Option<String> {
    let (after_item, after_key) = match &format.separators {
        Some((item, key)) => (item.as_str(), key.as_str()),
        None => (if format.indent.is_some() { "," } else { ", " }, ": "),
    };
    let mut writer = Writer {
        text: String::new(),
        format,
        after_item,
        after_key,
        depth: 0,
        limit,
    };
    writer.value(value);
    Some(writer.text).filter(|text| text.len() <= limit)
}

/// JSON's keys are strings, so other scalars are spelled out.
pub(super) fn key_text(key: &Value) -> String {
    match key {
        Value::None => "null".into(),
        Value::Bool(truth) => truth.to_string(),
        Value::Float(number) if number.is_nan() => "NaN".into(),
        Value::Float(number) => float_repr(*number).replace("inf", "Infinity"),
        Value::DateTime(time) => time.iso_format('T'),
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        other => other.to_string(),
    }
}

/// Ansible turns keys into text before it sorts them, so 10 comes before 2.
fn key_order(left: &Value, right: &Value) -> Ordering {
    match (left, right) {
        (Value::Str(left), Value::Str(right)) => left.cmp(right),
        _ => key_text(left).cmp(&key_text(right)),
    }
}

struct Writer<'a> {
    text: String,
    format: &'a Format,
    after_item: &'a str,
    after_key: &'a str,
    depth: usize,
    limit: usize,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value) {
        match value {
            Value::Str(text) => self.string(text),
            Value::List(list) => self.sequence('[', list.iter(), ']', Self::value),
            Value::Dict(dict) => self.dict(dict),
            Value::Vaulted(ciphertext) => {
                self.dict(&crate::dict! { "__ansible_vault" => ciphertext })
            }
            Value::None | Value::Bool(_) | Value::Int(_) | Value::BigInt(_) | Value::Float(_) => {
                self.text += &key_text(value);
            }
            Value::Bytes(_)
            | Value::Date(_)
            | Value::DateTime(_)
            | Value::Time(_)
            | Value::Omit => self.string(&key_text(value)),
        }
    }

    fn dict(&mut self, dict: &Dict) {
        let mut entries: Vec<_> = dict.iter().collect();
        if self.format.sort_keys {
            entries.sort_by(|(left, _), (right, _)| key_order(left, right));
        }
        self.sequence('{', entries.into_iter(), '}', |writer, (key, value)| {
            match key {
                Value::Str(text) => writer.string(text),
                other => writer.string(&key_text(other)),
            }
            writer.text += writer.after_key;
            writer.value(value);
        });
    }

    fn sequence<T>(
        &mut self,
        open: char,
        items: impl ExactSizeIterator<Item = T>,
        close: char,
        write: fn(&mut Self, T),
    ) {
        self.text.push(open);
        let is_empty = items.len() == 0;
        self.depth += 1;
        for (index, item) in items.enumerate() {
            if self.text.len() > self.limit {
                return;
            }
            self.text += if index == 0 { "" } else { self.after_item };
            self.new_line();
            write(self, item);
        }
        self.depth -= 1;
        if !is_empty && self.text.len() <= self.limit {
            self.new_line();
        }
        self.text.push(close);
    }

    fn new_line(&mut self) {
        if let Some(indent) = &self.format.indent {
            self.text.push('\n');
            self.text
                .extend(std::iter::repeat_n(indent.as_str(), self.depth));
        }
    }

    fn string(&mut self, text: &str) {
        self.text.push('"');
        for c in text.chars() {
            match c {
                '"' => self.text += "\\\"",
                '\\' => self.text += "\\\\",
                '\n' => self.text += "\\n",
                '\r' => self.text += "\\r",
                '\t' => self.text += "\\t",
                '\u{8}' => self.text += "\\b",
                '\u{c}' => self.text += "\\f",
                '\u{80}'..
                    if self.format.ensure_ascii
                        && let Some(code) = surrogates::behind(c) =>
                {
                    let _infallible = write!(self.text, "\\u{code:04x}");
                }
                _ if c < ' ' || (c > '~' && self.format.ensure_ascii) => {
                    for unit in c.encode_utf16(&mut [0; 2]) {
                        let _infallible = write!(self.text, "\\u{unit:04x}");
                    }
                }
                _ => self.text.push(c),
            }
        }
        self.text.push('"');
    }
}
