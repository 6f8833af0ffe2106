//! Lookups that rearrange their terms.

use crate::dict;
use crate::error::Result;
use crate::template::python::random::Random;
use crate::template::{Lookup, check_items, fail};
use crate::value::{Dict, Value};

/// Opens one level of lists.
fn flatten(terms: &[Value]) -> Vec<Value> {
    terms.iter().flat_map(|term| term.as_list().map_or(std::slice::from_ref(term), |list| list)).cloned().collect()
}

/// What Python's `for` yields.
fn iterate(term: &Value) -> Result<Vec<Value>> {
    match term {
        Value::List(list) => Ok(list.to_vec()),
        Value::Dict(dict) => Ok(dict.keys().cloned().collect()),
        Value::Str(text) => Ok(text.chars().map(|c| c.to_string().into()).collect()),
        other => fail!("'{}' object is not iterable", other.type_name()),
    }
}

pub fn list(call: &Lookup) -> Result<Vec<Value>> {
    Ok(call.terms.clone())
}

pub fn items(call: &Lookup) -> Result<Vec<Value>> {
    Ok(flatten(&call.terms))
}

pub fn flattened(call: &Lookup) -> Result<Vec<Value>> {
    Ok(leaves(&call.terms))
}

/// As in the original, the word `None` or `null` ends the list that it is in.
fn leaves(terms: &[Value]) -> Vec<Value> {
    let alone = |term| {
        std::iter::successors(Some(term), |term: &&Value| term.as_list().filter(|list| list.len() == 1)?.first()).last()
    };
    let terms = terms.iter().filter_map(alone).take_while(|term| !matches!(term.as_str(), Some("None" | "null")));
    let opened = terms.map(|term| match term {
        Value::List(list) => leaves(list),
        Value::Str(text) => vec![text.derive(text.trim()).into()],
        other => vec![other.clone()],
    });
    opened.flatten().collect()
}

pub fn indexed_items(call: &Lookup) -> Result<Vec<Value>> {
    Ok(flatten(&call.terms).into_iter().enumerate().map(|(index, item)| vec![index.into(), item].into()).collect())
}

pub fn dict(call: &Lookup) -> Result<Vec<Value>> {
    let mut items = Vec::new();
    for term in &call.terms {
        let Value::Dict(entries) = term else {
            fail!("the 'dict' lookup plugin expects a dictionary, got '{term}' of type <class '{}'>", term.type_name())
        };
        items.extend(entries.iter().map(|(key, value)| Value::from(dict! { "key" => key, "value" => value })));
    }
    Ok(items)
}

pub fn random_choice(call: &Lookup) -> Result<Vec<Value>> {
    let index = if call.terms.is_empty() { 0 } else { Random::System.index(call.terms.len())? };
    Ok(call.terms.get(index).into_iter().cloned().collect())
}

pub fn nested(call: &Lookup) -> Result<Vec<Value>> {
    let Some((first, others)) = call.terms.split_first() else {
        fail!("with_nested requires at least one element in the nested list")
    };
    let mut rows = iterate(first)?;
    for term in others {
        let items = if rows.is_empty() { Vec::new() } else { iterate(term)? };
        check_items(rows.len().saturating_mul(items.len()))?;
        rows =
            rows.iter().flat_map(|row| items.iter().map(|item| flatten(&[row.clone(), item.clone()]).into())).collect();
    }
    rows.iter().map(|row| Ok(flatten(&iterate(row)?).into())).collect()
}

pub fn together(call: &Lookup) -> Result<Vec<Value>> {
    let lists = call.terms.iter().map(iterate).collect::<Result<Vec<_>>>()?;
    let Some(longest) = lists.iter().map(Vec::len).max() else {
        fail!("with_together requires at least one element in each list")
    };
    let row = |index| lists.iter().map(|list| Value::from(list.get(index))).collect::<Vec<_>>();
    Ok((0..longest).map(|index| flatten(&row(index)).into()).collect())
}

pub fn subelements(call: &Lookup) -> Result<Vec<Value>> {
    let is_skipped = |result: &Dict| result.get("skipped").is_some_and(|flag| flag.as_bool() != Some(false));
    let (elements, path): (Vec<&Value>, _) = match &call.terms[..] {
        [Value::Dict(results), Value::Str(_), ..] if is_skipped(results) => return Ok(Vec::new()),
        [Value::Dict(elements), Value::Str(path)] | [Value::Dict(elements), Value::Str(path), Value::Dict(_)] => {
            (elements.values().collect(), path)
        }
        [Value::List(elements), Value::Str(path)] | [Value::List(elements), Value::Str(path), Value::Dict(_)] => {
            (elements.iter().collect(), path)
        }
        _ => fail!(
            "subelements lookup expects a list of two or three items: first a dict or a list, \
             second a string pointing to the subkey, and the optional third item must be a dict of flags"
        ),
    };
    let skip_missing = call.terms.get(2).and_then(|flags| flags.get("skip_missing")?.to_bool()).unwrap_or(false);
    let mut pairs = Vec::new();
    for element in elements {
        let Value::Dict(mut element) = element.clone() else {
            fail!("subelements lookup expects a dictionary, got '{element}'")
        };
        if !is_skipped(&element) {
            let children = take_children(&mut element, path, skip_missing)?;
            pairs.extend(children.into_iter().map(|child| Value::from(vec![element.clone().into(), child])));
        }
    }
    Ok(pairs)
}

/// Unlike the filter, the lookup removes the list from the element that it pairs the items with.
fn take_children(element: &mut Dict, path: &str, skip_missing: bool) -> Result<Vec<Value>> {
    let (key, rest) = path.split_once('.').map_or((path, None), |(key, rest)| (key, Some(rest)));
    match (element.get_mut(key), rest) {
        (Some(Value::Dict(inner)), Some(rest)) => take_children(inner, rest, skip_missing),
        (Some(Value::List(_)), None) => Ok(element.remove(key).unwrap_or_default().as_items().to_vec()),
        (Some(other), None) => fail!("the key {key} should point to a list, got '{other}'"),
        _ if skip_missing => Ok(Vec::new()),
        (Some(other), Some(_)) => fail!("the key {key} should point to a dictionary, got '{other}'"),
        (None, _) => fail!("could not find '{key}' key in iterated item '{element:?}'"),
    }
}
