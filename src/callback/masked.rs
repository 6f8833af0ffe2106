//! Data without its secrets. Masking the printed text alone would miss those that printing
//! escapes, folds or splits into lines.

use std::borrow::Cow;

use crate::secrets;
use crate::template::stdlib::text;
use crate::value::{Dict, Value};

const SPLIT_TEXTS: [(&str, &str); 2] = [("stdout", "stdout_lines"), ("stderr", "stderr_lines")];

/// A number that holds a secret becomes text.
pub fn value(value: &Value) -> Value {
    match value {
        _ if !secrets::are_any() => value.clone(),
        Value::Str(_) | Value::Int(_) | Value::BigInt(_) | Value::Float(_) => {
            match secrets::mask(&value.to_text()) {
                Cow::Borrowed(_) => value.clone(),
                Cow::Owned(masked) => masked.into(),
            }
        }
        Value::List(items) => items.iter().map(self::value).collect(),
        Value::Dict(dict) => with_masked_keys(result(dict)).into(),
        _ => value.clone(),
    }
}

/// Its own keys are left to be masked as text, since callbacks go by them.
pub fn result(data: &Dict) -> Dict {
    if !secrets::are_any() {
        return data.clone();
    }

    let mut masked: Dict = data.iter().map(|(key, it)| (key, value(it))).collect();
    let lines_of = |data: &Dict, key| {
        let whole = data.get(key)?.as_str()?;
        Some(Value::from_iter(text::lines(whole, false)))
    };
    for (whole, lines) in SPLIT_TEXTS {
        if data.contains(lines) && data.get(lines) == lines_of(data, whole).as_ref() {
            masked.insert(lines, lines_of(&masked, whole));
        }
    }
    masked
}

fn with_masked_keys(dict: Dict) -> Dict {
    let mut masked = Dict::new();
    for (key, item) in &dict {
        let key = value(key);
        let unique = unique(
            key.clone(),
            |number| format!("{key} ({number})").into(),
            |key| masked.get_value(key).is_some(),
        );
        masked.insert(unique, item);
    }
    masked
}

/// Keys that differ only in their secrets are told apart by a number.
fn unique<K>(key: K, numbered: impl Fn(usize) -> K, is_taken: impl Fn(&K) -> bool) -> K {
    let mut candidates = [key].into_iter().chain((2..).map(numbered));
    candidates
        .find(|key| !is_taken(key))
        .expect("there are numbers enough")
}

/// The shape of a JSON document of tine's own, which must stay valid whatever is a secret.
pub struct Document {
    /// The fields whose texts are tine's own.
    pub fixed_texts: &'static [&'static str],
    /// The objects whose keys are the user's.
    pub keyed_by_name: &'static [&'static str],
}

impl Document {
    pub fn mask(&self, json: &mut serde_json::Value) {
        match json {
            _ if !secrets::are_any() => {}
            serde_json::Value::String(text) => *text = secrets::mask(text).into(),
            serde_json::Value::Array(items) => items.iter_mut().for_each(|item| self.mask(item)),
            serde_json::Value::Object(fields) => {
                for (name, field) in fields {
                    self.mask_field(name, field);
                }
            }
            _ => {}
        }
    }

    fn mask_field(&self, name: &str, field: &mut serde_json::Value) {
        match field {
            _ if self.fixed_texts.contains(&name) => {}
            serde_json::Value::Object(entries) if self.keyed_by_name.contains(&name) => {
                for (key, mut entry) in std::mem::take(entries) {
                    self.mask(&mut entry);
                    let key = secrets::mask(&key);
                    let numbered = |number| format!("{key} ({number})");
                    let key = unique(key.to_string(), numbered, |it| entries.contains_key(it));
                    entries.insert(key, entry);
                }
            }
            _ => self.mask(field),
        }
    }
}
