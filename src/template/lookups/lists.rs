//! Lookups that rearrange their terms. They read no more of them than they must, so the rest may be
//! undefined.

use crate::error::Result;
use crate::template::limits::{check_items, nested};
use crate::template::object::{Mapping, Object};
use crate::template::stdlib::random::Random;
use crate::value::Value;

type Run = fn(Vec<Object>) -> Result<Vec<Object>>;

pub const LOOKUPS: &[(&str, Run)] = &[
    ("community.general.flattened", leaves),
    ("dict", dict),
    ("indexed_items", indexed_items),
    ("items", flatten),
    ("list", Ok),
    ("nested", product),
    ("random_choice", random_choice),
    ("subelements", subelements),
    ("together", together),
];

/// Opens one level of lists and tuples.
fn flatten(terms: Vec<Object>) -> Result<Vec<Object>> {
    let mut flat = Vec::with_capacity(terms.len());
    for term in terms {
        match term {
            Object::List(_) | Object::Tuple(_) => flat.extend(term.items()?),
            single => flat.push(single),
        }
    }
    Ok(flat)
}

/// As in the original, a tuple stays whole, and the word `None` or `null` ends the list that it is
/// in.
fn leaves(terms: Vec<Object>) -> Result<Vec<Object>> {
    let mut flat = Vec::new();
    for term in terms {
        let term = unwrapped(term)?;
        match (&term, term.as_text()) {
            (_, Some(text)) if matches!(text.as_str(), "None" | "null") => break,
            (_, Some(text)) => flat.push(text.derive(text.trim()).into()),
            (Object::List(_), _) => flat.extend(nested(|| leaves(term.items()?))?),
            (Object::Dict(_), _) => flat.push(term.members().map(|_| term)?),
            _ => flat.push(term),
        }
        check_items(flat.len())?;
    }
    Ok(flat)
}

/// What is inside lists that have one item each.
fn unwrapped(term: Object) -> Result<Object> {
    match &term {
        Object::List(list) if list.length() == 1 => nested(|| unwrapped(list.get(0).into())),
        _ => term.defined(),
    }
}

fn indexed_items(terms: Vec<Object>) -> Result<Vec<Object>> {
    Ok(flatten(terms)?
        .into_iter()
        .enumerate()
        .map(|(index, item)| Object::tuple([index.into(), item]))
        .collect())
}

fn dict(terms: Vec<Object>) -> Result<Vec<Object>> {
    let item = |(key, value)| Object::dict([("key", Object::from_key(key)), ("value", value)]);
    let mut items = Vec::new();
    for term in terms {
        let Object::Dict(entries) = &term else {
            let (shown, kind) = (term.to_text()?, term.type_name());
            fail!(
                "the 'dict' lookup plugin expects a dictionary, got '{shown}' of type <class '{kind}'>"
            )
        };
        items.extend(entries.entries()?.into_iter().map(item));
    }
    Ok(items)
}

fn random_choice(terms: Vec<Object>) -> Result<Vec<Object>> {
    let index = if terms.is_empty() {
        0
    } else {
        Random::System.index(terms.len())?
    };
    Ok(terms.get(index).into_iter().cloned().collect())
}

fn product(terms: Vec<Object>) -> Result<Vec<Object>> {
    let Some((first, others)) = terms.split_first() else {
        fail!("with_nested requires at least one element in the nested list")
    };
    let mut rows = first.items()?;
    for term in others {
        let items = if rows.is_empty() {
            Vec::new()
        } else {
            term.items()?
        };
        check_items(rows.len().saturating_mul(items.len()))?;
        let pairs = rows
            .iter()
            .flat_map(|row| items.iter().map(|item| vec![row.clone(), item.clone()]));
        rows = pairs.map(flat_row).collect::<Result<_>>()?;
    }
    rows.iter().map(|row| flat_row(row.items()?)).collect()
}

fn together(terms: Vec<Object>) -> Result<Vec<Object>> {
    let lists = terms
        .iter()
        .map(Object::items)
        .collect::<Result<Vec<_>>>()?;
    let Some(longest) = lists.iter().map(Vec::len).max() else {
        fail!("with_together requires at least one element in each list")
    };
    (0..longest)
        .map(|index| {
            flat_row(
                lists
                    .iter()
                    .map(|list| list.get(index).cloned().into())
                    .collect(),
            )
        })
        .collect()
}

fn flat_row(items: Vec<Object>) -> Result<Object> {
    flatten(items).map(Object::from)
}

fn subelements(terms: Vec<Object>) -> Result<Vec<Object>> {
    let (elements, path, flags) = match &terms[..] {
        [
            elements @ (Object::List(_) | Object::Dict(_)),
            path,
            flags @ ..,
        ] if let (Some(path), [] | [Object::Dict(_)]) = (path.as_str(), flags) => (
            elements,
            path,
            flags.first().map(Object::to_value).transpose()?,
        ),
        _ => fail!(
            "subelements lookup expects a list of two or three items: first a dict or a list, \
             second a string pointing to the subkey, and the optional third item must be a dict of flags"
        ),
    };
    if matches!(elements, Object::Dict(results) if is_skipped(results)?) {
        return Ok(Vec::new());
    }
    let skip_missing = flags
        .and_then(|flags| flags.get("skip_missing")?.to_bool())
        .unwrap_or(false);
    let mut pairs = Vec::new();
    for element in elements.members()? {
        let Object::Dict(entries) = &element else {
            fail!(
                "subelements lookup expects a dictionary, got '{}'",
                element.to_text()?
            )
        };
        if !is_skipped(entries)? {
            let children = take_children(entries, path, skip_missing)?;
            pairs.extend(
                children
                    .into_iter()
                    .map(|child| Object::tuple([element.clone(), child])),
            );
        }
    }
    Ok(pairs)
}

fn is_skipped(result: &Mapping) -> Result<bool> {
    Ok(result
        .field("skipped")?
        .is_some_and(|flag| flag.as_scalar().and_then(Value::as_bool) != Some(false)))
}

/// Unlike the filter, the lookup removes the list from the element that it pairs the items with.
fn take_children(element: &Mapping, path: &str, skip_missing: bool) -> Result<Vec<Object>> {
    let (key, rest) = path
        .split_once('.')
        .map_or((path, None), |(key, rest)| (key, Some(rest)));
    match (element.field(key)?, rest) {
        (Some(Object::Dict(inner)), Some(rest)) => {
            nested(|| take_children(&inner, rest, skip_missing))
        }
        (Some(children @ Object::List(_)), None) => {
            element.remove(&key.into()).and_then(|_| children.items())
        }
        (Some(other), None) => fail!(
            "the key {key} should point to a list, got '{}'",
            other.to_text()?
        ),
        // Ansible skips only the key that is missing, and looks for the rest of the path where it
        // is.
        (_, Some(rest)) if skip_missing => nested(|| take_children(element, rest, skip_missing)),
        (None, None) if skip_missing => Ok(Vec::new()),
        (Some(other), Some(_)) => fail!(
            "the key {key} should point to a dictionary, got '{}'",
            other.to_text()?
        ),
        (None, _) => fail!(
            "could not find '{key}' key in iterated item '{}'",
            Object::from(element.copy()?).repr()?
        ),
    }
}
