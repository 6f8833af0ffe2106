//! A variable is rendered whole, before a template sees any of it.

use std::sync::Arc;

use super::Manner;
use crate::config::{Change, Config};
use crate::error::{Error, ErrorKind, Result};
use crate::template::eval::{Scope, Usage};
use crate::template::limits::nested;
use crate::template::object::{Mapping, Object, Role, Sequence};
use crate::template::{Variable, Variables};
use crate::value::{Str, Value};

/// `None` for a value that holds no template, which every release opens alike.
pub fn open(scope: &Scope, manner: Manner, value: &Value) -> Option<Result<Object>> {
    Some(match value {
        _ if !has_template(value) => return None,
        _ if !manner.renders => Ok(value.into()),
        Value::Str(text) => forgiven(manner, text, render(scope.usual(), text)),

        // The container remembers each item that has been read.
        Value::List(items) => {
            let list = Sequence::stored(items.clone(), Some(scope.clone()));
            let templated = (0..items.len()).filter(|index| has_template(&items[*index]));
            first_failure(templated.map(|index| Ok(list.get(index)))).map(|()| list.into())
        }
        Value::Dict(entries) => {
            let dict = Mapping::stored(entries.clone(), Some(scope.clone()));
            let templated = entries.iter().filter(|(_, value)| has_template(value));
            first_failure(templated.map(|(key, _)| dict.get(key))).map(|()| dict.into())
        }
        _ => return None,
    })
}

/// A vault value is not decrypted until it is used.
pub fn has_template(value: &Value) -> bool {
    match value {
        _ if value.is_plain() => false,
        Value::Str(text) => text.may_be_template(),
        Value::List(items) => items.iter().any(has_template),
        Value::Dict(entries) => entries.values().any(has_template),
        _ => false,
    }
}

fn first_failure(mut opened: impl Iterator<Item = Result<Option<Object>>>) -> Result<()> {
    nested(|| opened.try_for_each(|item| Object::from(item?).defined().map(drop)))
}

fn render(scope: &Scope, text: &Str) -> Result<Object> {
    if let Some(value) = lone_variable(scope, text)? {
        return Ok(value.into());
    }

    let template = scope.engine().parse_string(text)?;

    // A header alone did not make a template.
    if let Some((_, body)) = text
        .strip_prefix("#jinja2:")
        .and_then(|it| it.split_once('\n'))
        && !template.syntax.is_used_in(body)
    {
        return Ok(text.untrusted().into());
    }
    let result = scope.run(&template, text, Usage::Value);
    result.and_then(Object::defined).map_err(as_lack)
}

/// Ansible went by the words: a type error that named the class of undefined values counted as one.
fn as_lack(error: Error) -> Error {
    match error.message().ends_with("not UndefinedMarker") {
        true => error.with_kind(ErrorKind::Undefined),
        false => error,
    }
}

/// What another file or a lookup is given was rendered once more, which copies it.
pub fn copied(scope: &Scope, object: &Object) -> Result<Object> {
    nested(|| match object {
        Object::List(list) if let Some(list) = list.untouched() => Ok(scope.open(&list.into())),
        Object::List(_) | Object::Tuple(_) => {
            let items = object.items_with_markers()?;
            items.iter().map(|item| copied(scope, item)).collect()
        }
        Object::Dict(dict) if dict.role() != Role::Hosts => {
            let entries = dict.entries_with_markers()?.into_iter();
            let copies = entries.map(|(key, value)| Ok((key, copied(scope, &value)?)));
            copies.collect::<Result<Mapping>>().map(Object::from)
        }
        Object::Scalar(value) if has_template(value) => scope.open(value).defined(),
        other => Ok(other.clone()),
    })
}

/// The terms of a lookup that rearranges them. Where each must be a list, anything else was taken
/// for its only item.
pub fn terms(scope: &Scope, lookup: &str, given: &[Object]) -> Result<Vec<Object>> {
    let listified = |term: Object| match term.as_text() {
        _ if !matches!(lookup, "nested" | "together") => term,
        Some(text) => vec![text.derive(text.trim())].into(),
        None if term.is_iterable() => term,
        None => vec![term].into(),
    };
    given
        .iter()
        .map(|term| copied(scope, term).map(listified))
        .collect()
}

/// The entries of `hostvars`.
pub fn hosts(config: &Config, inventory: Arc<dyn Variables>) -> Arc<dyn Variables> {
    if config.has(Change::HostvarsListsLocalhost) && !config.has(Change::HostvarsHidesLocalhost) {
        Arc::new(WithLocalhost(inventory))
    } else {
        inventory
    }
}

/// Printed whole, `hostvars` had only the inventory's hosts.
pub fn as_printed(scope: &Scope, piece: Object) -> Result<Object> {
    if matches!(&piece, Object::Dict(dict) if dict.role() == Role::Hosts)
        && let Some(Variable::Mapping(hosts)) = scope.templar().variables().get("hostvars")?
    {
        return Ok(Mapping::fetched(Role::Hosts, hosts, scope.clone()).into());
    }
    Ok(piece)
}

struct WithLocalhost(Arc<dyn Variables>);

impl Variables for WithLocalhost {
    fn get(&self, host: &str) -> Result<Option<Variable>> {
        self.0.get(host)
    }

    fn names(&self) -> Result<Vec<Str>> {
        let mut names = self.0.names()?;
        if !names.iter().any(|name| name == "localhost") {
            names.push("localhost".into());
        }
        Ok(names)
    }
}

/// Where the manner allows it, the template itself is the result of one that lacks something.
pub fn forgiven(manner: Manner, text: &Str, result: Result<Object>) -> Result<Object> {
    match result {
        Err(error) if manner.forgives_undefined && error.kind() == ErrorKind::Undefined => {
            Ok(text.into())
        }
        result => result,
    }
}

/// A template that is only a name gives the variable as it is, if that is a number, a boolean or
/// None as it is stored. One that another template gives does not count.
pub fn lone_variable(scope: &Scope, template: &str) -> Result<Option<Value>> {
    let name = template
        .strip_suffix('\n')
        .unwrap_or(template)
        .strip_prefix("{{")
        .and_then(|rest| rest.strip_suffix("}}"))
        .map(str::trim)
        .filter(|name| name.chars().all(|it| it.is_alphanumeric() || it == '_'));
    let Some(name) = name else {
        return Ok(None);
    };

    Ok(match scope.templar().variables().get(name)? {
        Some(Variable::Stored(Value::None)) => {
            scope.engine().text_mode().map(|mode| mode.null.clone())
        }
        Some(Variable::Stored(
            value @ (Value::Bool(_) | Value::Int(_) | Value::BigInt(_) | Value::Float(_)),
        )) => Some(value),
        _ => None,
    })
}
