//! What a plugin in Python returns that is no plain data, such as an address, a version or a named
//! tuple.
//!
//! The object stays in Python, which is asked for each thing that the template does with it. See
//! `tine_objects.py`.

use std::rc::Rc;

use super::eval::Scope;
use super::function::Arguments;
use super::limits::nested;
use super::object::{Dynamic, Object};
use super::stdlib::duration;
use crate::error::Result;
use crate::value::{Dict, Str, Value};
use crate::{dict, python};

struct Held {
    scope: Scope,
    handle: Str,
}

/// What Python has answered, with an object for each handle in it.
pub fn import(scope: &Scope, value: &Value) -> Object {
    match value {
        _ if !has_handle(value) => value.into(),
        _ if let Some(items) = python::tuple_items(value) => {
            Object::tuple(items.iter().map(|item| import(scope, item)))
        }
        Value::List(items) => items.iter().map(|item| import(scope, item)).collect(),
        Value::Dict(entries) => Object::dict(
            entries
                .iter()
                .map(|(key, value)| (key, import(scope, value))),
        ),
        handle => Object::dynamic(Held {
            scope: scope.clone(),
            handle: handle.to_text(),
        }),
    }
}

fn has_handle(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.is_handle(),
        Value::List(items) => items.iter().any(has_handle),
        Value::Dict(entries) => entries.values().any(has_handle),
        _ => false,
    }
}

/// An argument for Python, with a handle for each thing that is no plain data.
pub fn export(argument: &Object) -> Result<Value> {
    let items = || {
        nested(|| {
            argument
                .items_with_markers()?
                .iter()
                .map(export)
                .collect::<Result<Vec<_>>>()
        })
    };
    match argument {
        Object::List(list) if let Some(list) = list.untouched() => Ok(list.into()),
        Object::Dict(mapping) if let Some(dict) = mapping.untouched() => Ok(dict.into()),
        Object::List(_) => Ok(Value::from_iter(items()?)),
        Object::Tuple(_) => Ok(python::tuple(items()?)),
        Object::Dict(mapping) => nested(|| {
            let entries = mapping.entries_with_markers()?.into_iter();
            entries
                .map(|(key, value)| Ok((key, export(&value)?)))
                .collect::<Result<Dict>>()
                .map(Value::from)
        }),
        Object::Duration(delta) => {
            Ok(Str::handle(format!("{}us", duration::microseconds(*delta))).into())
        }
        _ if let Some(held) = argument.downcast::<Held>() => Ok((&held.handle).into()),
        _ => argument.to_value(),
    }
}

/// Gives a list or a dict the content that a filter has left in Python's copy of it.
pub fn write_back(scope: &Scope, argument: &Object, content: &Value) -> Result<()> {
    match (argument, content) {
        (Object::List(list), Value::List(items)) => {
            list.replace_all(items.iter().map(|it| import(scope, it)).collect())
        }
        (Object::Dict(mapping), Value::Dict(entries)) => {
            mapping.clear();
            entries
                .iter()
                .try_for_each(|(key, value)| mapping.insert(key.clone(), import(scope, value)))?;
        }
        _ => {}
    }
    Ok(())
}

/// The result of one of the `OPERATIONS` in Python, or `None` if Python holds none of the operands.
pub fn operate(operation: &str, operands: &[&Object]) -> Option<Result<Object>> {
    let held = operands
        .iter()
        .find_map(|operand| operand.downcast::<Held>())?;
    let positional = operands.iter().copied().cloned().collect();
    Some(ask(
        &held.scope,
        operation,
        Arguments {
            positional,
            named: Vec::new(),
        },
    ))
}

fn ask(scope: &Scope, operation: &str, arguments: Arguments) -> Result<Object> {
    let positional = arguments
        .positional
        .iter()
        .map(export)
        .collect::<Result<Value>>()?;
    let named = arguments
        .named
        .iter()
        .map(|(name, value)| Ok((name, export(value)?)))
        .collect::<Result<Dict>>()?;
    let call = dict! { "operation" => operation, "positional" => positional, "named" => named };
    let loader = scope.engine().loader();
    let session = python::session(loader, "an object that a filter has returned")?;
    Ok(import(
        scope,
        &session.call(loader, python::Verb::Operate, call, &python::serve_nothing)?,
    ))
}

impl Held {
    fn ask(&self, operation: &str, arguments: Arguments) -> Result<Object> {
        ask(
            &self.scope,
            operation,
            arguments.after((&self.handle).into()),
        )
    }
}

impl Dynamic for Held {
    fn type_name(&self) -> &'static str {
        "object"
    }

    fn attribute(self: Rc<Self>, name: &str) -> Result<Option<Object>> {
        Ok(self
            .ask("attribute", Arguments::default().after(name.into()))?
            .at(0))
    }

    fn call(self: Rc<Self>, _: &Scope, arguments: Arguments) -> Result<Object> {
        self.ask("call", arguments)
    }

    fn text(&self) -> Result<String> {
        Ok(self
            .ask("str", Arguments::default())?
            .to_text()?
            .to_string())
    }
}
