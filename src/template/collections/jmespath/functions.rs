//! JMESPath's functions, which are strict about types.

use super::parse::Query;
use super::{is_number, list_items};
use crate::error::{Error, Result};
use crate::template::function::Arguments;
use crate::template::methods::updated;
use crate::template::object::{Mapping, Object, sorted_by_key};
use crate::template::stdlib::{number, text};
use crate::template::syntax::tree::Operator;
use crate::value::json;

fn type_of(value: &Object) -> &'static str {
    match value.type_name() {
        "NoneType" => "null",
        "bool" => "boolean",
        "int" | "float" => "number",
        "str" => "string",
        "list" => "array",
        _ if matches!(value, Object::Dict(_)) => "object",
        other => other,
    }
}

fn all_are(items: &[Object], kind: &str) -> bool {
    items.iter().all(|item| type_of(item) == kind)
}

fn misuse(name: &str) -> Error {
    Error::general(format!(
        "The function {name}() is unknown, or does not take these arguments."
    ))
}

pub fn call(name: &str, arguments: &[Query], current: &Object) -> Result<Object> {
    let items = |list: &Query| list_items(&list.search(current)?)?.ok_or_else(|| misuse(name));
    match (name, arguments) {
        ("map", [Query::Reference(change), list]) => items(list)?
            .iter()
            .map(|item| change.search(item))
            .collect(),
        ("sort" | "min" | "max", [list]) => by_order(name, items(list)?, &Query::Current),
        ("sort_by" | "min_by" | "max_by", [list, Query::Reference(key)]) => {
            by_order(name, items(list)?, key)
        }
        _ => {
            let values = arguments
                .iter()
                .map(|argument| argument.search(current))
                .collect::<Result<Vec<_>>>()?;
            of_values(name, &values)?.ok_or_else(|| misuse(name))
        }
    }
}

fn by_order(name: &str, items: Vec<Object>, key: &Query) -> Result<Object> {
    let (keys, sorted): (Vec<_>, Vec<_>) =
        sorted_by_key(items, name.starts_with("max"), |item| key.search(item))?
            .into_iter()
            .unzip();
    if !all_are(&keys, "number") && !all_are(&keys, "string") {
        return Err(misuse(name));
    }
    Ok(if name.starts_with("sort") {
        sorted.into()
    } else {
        sorted.into_iter().next().into()
    })
}

fn of_values(name: &str, values: &[Object]) -> Result<Option<Object>> {
    let types: Vec<_> = values.iter().map(type_of).collect();
    let Some(first) = values.first() else {
        return Ok(None);
    };
    let text = |index: usize| values[index].as_str().unwrap_or_default();
    let sum = || {
        first
            .items()?
            .iter()
            .try_fold(Object::from(0), |sum, item| sum.add(item))
    };
    Ok(Some(match (name, &types[..]) {
        ("type", [kind]) => (*kind).into(),
        ("not_null", _) => values.iter().find(|value| !value.is_none()).cloned().into(),
        ("length", ["string" | "array" | "object"]) => first.length()?.into(),
        ("contains", ["string" | "array", _]) => first.contains(&values[1])?.into(),
        ("starts_with", ["string", "string"]) => text(0).starts_with(text(1)).into(),
        ("ends_with", ["string", "string"]) => text(0).ends_with(text(1)).into(),
        ("reverse", ["string"]) => text::reversed(text(0)).into(),
        ("reverse", ["array"]) => first.items()?.into_iter().rev().collect(),
        ("join", ["string", "array"]) if all_are(&values[1].items()?, "string") => values[1]
            .items()?
            .iter()
            .filter_map(Object::as_str)
            .collect::<Vec<_>>()
            .join(text(0))
            .into(),
        ("keys", ["object"]) => first.items()?.into(),
        ("values", ["object"]) => first.members()?.into(),
        ("merge", _) if all_are(values, "object") => merge(values)?.into(),
        ("abs", ["number"]) => {
            if first.is_less(&0.into())? {
                first.negate()?
            } else {
                first.clone()
            }
        }
        ("ceil" | "floor", ["number"]) => {
            match first.as_f64().filter(|_| first.as_bigint().is_none()) {
                Some(float) => number::truncate(if name == "ceil" {
                    float.ceil()
                } else {
                    float.floor()
                })?
                .into(),
                None => first.clone(),
            }
        }
        ("sum", ["array"]) if all_are(&first.items()?, "number") => sum()?,
        ("avg", ["array"]) if first.length()? == 0 => Object::NONE,
        ("avg", ["array"]) if all_are(&first.items()?, "number") => {
            sum()?.apply(Operator::Divide, &first.length()?.into())?
        }
        ("to_array", ["array"]) | ("to_string", ["string"]) => first.clone(),
        ("to_array", [_]) => vec![first.clone()].into(),
        ("to_string", [_]) => json::to_string(
            &first.to_value()?,
            &json::Format {
                separators: Some((",".into(), ":".into())),
                ..Default::default()
            },
        )
        .into(),
        ("to_number", [_]) if is_number(first) => first.clone(),
        ("to_number", [_]) => number::parse_int(text(0), 10)
            .map_or_else(|| number::parse_float(text(0)).into(), Object::from),
        _ => return Ok(None),
    }))
}

fn merge(dicts: &[Object]) -> Result<Mapping> {
    let merged = Mapping::default();
    dicts
        .iter()
        .try_for_each(|dict| updated(&merged, Arguments::default().after(dict.clone())))?;
    Ok(merged)
}
