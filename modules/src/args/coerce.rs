//! Converts what the user wrote to an option's type, as leniently as Ansible does.

use serde_json::{Map, Value};

use super::Type;
use crate::host::paths;
use crate::python;

const TRUE_WORDS: [&str; 6] = ["y", "yes", "on", "1", "true", "t"];
const FALSE_WORDS: [&str; 6] = ["n", "no", "off", "0", "false", "f"];

/// The value as a `kind`, or the reason why it is none.
pub fn coerce(value: &Value, kind: Type) -> Result<Value, String> {
    let refuse = |what: &str| format!("<class '{}'> cannot be converted to a {what}", python::type_name(value));
    Ok(match (kind, value) {
        (Type::Raw, _) | (Type::List, Value::Array(_)) | (Type::Dict, Value::Object(_)) => value.clone(),
        (Type::Str | Type::Path, Value::Null) => "".into(),
        (Type::Str, _) => python::str(value).into(),
        (Type::Path, _) => paths::expand(&python::str(value)).into(),
        (Type::Bool, Value::Null | Value::Array(_) | Value::Object(_)) => return Err(refuse("bool")),
        (Type::Bool, _) => boolean(value).ok_or_else(|| not_a_boolean(value))?.into(),
        (Type::Int, _) => {
            integer(value).ok_or_else(|| format!("\"{}\" cannot be converted to an int", python::repr(value)))?.into()
        }
        (Type::Float, _) => number(value).ok_or_else(|| refuse("float"))?.into(),
        (Type::List, Value::String(text)) => text.split(',').collect(),
        (Type::List, Value::Number(_) | Value::Bool(_)) => vec![python::str(value)].into(),
        (Type::List, _) => return Err(refuse("list")),
        (Type::Dict, Value::String(text)) => dictionary(text)?.into(),
        (Type::Dict, _) => return Err(refuse("dict")),
    })
}

/// What a word such as `yes`, or the number 0 or 1, means.
pub fn boolean(value: &Value) -> Option<bool> {
    if let Value::String(text) = value {
        let word = text.trim().to_lowercase();
        let is_true = TRUE_WORDS.contains(&word.as_str());
        return (is_true || FALSE_WORDS.contains(&word.as_str())).then_some(is_true);
    }
    number(value).filter(|number| [0.0, 1.0].contains(number)).map(|number| number == 1.0)
}

fn not_a_boolean(value: &Value) -> String {
    let words = [TRUE_WORDS, FALSE_WORDS].concat().join("', '");
    format!("The value '{}' is not a valid boolean. Valid booleans include: 0, 1, '{words}'", python::str(value))
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Bool(flag) => Some(f64::from(*flag)),
        Value::String(text) => text.trim().replace('_', "").parse().ok(),
        _ => value.as_f64(),
    }
}

fn integer(value: &Value) -> Option<i64> {
    let exact = value.as_i64().or_else(|| value.as_str()?.trim().parse().ok());
    exact.or_else(|| number(value).filter(|number| number.fract() == 0.0).map(|number| number as i64))
}

fn dictionary(text: &str) -> Result<Map<String, Value>, &'static str> {
    if text.starts_with('{') {
        let parsed = serde_json::from_str(text).or_else(|_| serde_json::from_str(&literal_as_json(text)));
        return parsed.map_err(|_| "unable to evaluate string as dictionary");
    }
    if !text.contains('=') {
        return Err("dictionary requested, could not parse JSON or key=value");
    }
    let pair = |field: &String| field.split_once('=').map(|(key, value)| (key.to_owned(), value.into()));
    let pairs: Option<_> = fields(text.trim()).iter().filter(|field| !field.is_empty()).map(pair).collect();
    pairs.ok_or("unable to evaluate string in the \"key=value\" format as dictionary")
}

/// Splits at commas and spaces that are neither quoted nor escaped.
fn fields(text: &str) -> Vec<String> {
    let (mut fields, mut field, mut quote) = (Vec::new(), String::new(), None);
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            ('\\', _) => field.extend(letters.next()),
            ('\'' | '"', None) => quote = Some(letter),
            (',' | ' ', None) => fields.push(std::mem::take(&mut field)),
            _ if quote == Some(letter) => quote = None,
            _ => field.push(letter),
        }
    }
    fields.push(field);
    fields
}

/// Respells a dictionary as Python prints it, which is how one arrives after a trip through text.
fn literal_as_json(mut text: &str) -> String {
    let mut json = String::new();
    loop {
        let (bare, rest) = text.split_at(text.find(['\'', '"']).unwrap_or(text.len()));
        json += &bare.replace("True", "true").replace("False", "false").replace("None", "null");
        let mut letters = rest.chars();
        let Some(quote) = letters.next() else { return json };
        json.push('"');
        while let Some(letter) = letters.next().filter(|&letter| letter != quote) {
            match letter {
                '"' => json += "\\\"",
                '\\' => match letters.next() {
                    Some('\'') => json.push('\''),
                    escaped => json.extend(['\\'].into_iter().chain(escaped)),
                },
                _ => json.push(letter),
            }
        }
        json.push('"');
        text = letters.as_str();
    }
}
