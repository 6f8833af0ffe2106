//! The objects of one call to Python, on their way there and back. See `tine_objects.py`.

use std::cell::RefCell;

use foldhash::HashSet;

use super::eval::Scope;
use super::function::Arguments;
use super::held::Held;
use super::limits::nested;
use super::object::{Object, Range};
use super::stdlib::duration;
use crate::error::Result;
use crate::python::{self, Query, Shape};
use crate::value::{Dict, Str, Value};

pub struct Exchange<'a> {
    scope: &'a Scope,
    /// Macros and the like, by their handles. They stay here, and Python may use them until the
    /// call ends.
    lent: RefCell<Vec<(Str, Object)>>,
    /// The addresses of the lists and dicts that the arguments have more than once. Python gets one
    /// object for each, so that a change shows everywhere, and YAML has an anchor.
    shared: HashSet<*const ()>,
}

impl<'a> Exchange<'a> {
    pub fn new(scope: &'a Scope) -> Exchange<'a> {
        Exchange {
            scope,
            lent: RefCell::default(),
            shared: HashSet::default(),
        }
    }

    pub fn of_call(scope: &'a Scope, arguments: &Arguments) -> Exchange<'a> {
        let named = arguments.named.iter().map(|(_, value)| value);
        let mut unvisited = Vec::from_iter(arguments.positional.iter().chain(named).cloned());

        let (mut exchange, mut seen) = (Exchange::new(scope), HashSet::default());
        while let Some(object) = unvisited.pop() {
            match object.address() {
                Some(address) if !seen.insert(address) => _ = exchange.shared.insert(address),
                _ => unvisited.extend(object.opened_parts()),
            }
        }
        exchange
    }

    /// What Python has answered, with an object for each handle in it.
    pub fn import(&self, value: &Value) -> Object {
        match value {
            _ if !has_handle(value) => value.into(),
            _ if let Some((shape, parts)) = Shape::of(value) => self.import_shape(shape, parts),
            Value::List(items) => items.iter().map(|item| self.import(item)).collect(),
            Value::Dict(entries) => {
                Object::dict(entries.iter().map(|(key, value)| (key, self.import(value))))
            }
            handle => self
                .find_lent(handle)
                .unwrap_or_else(|| Held::object(self.scope, handle.clone())),
        }
    }

    fn import_shape(&self, shape: Shape, parts: &[Value]) -> Object {
        let part = |index| parts.get(index).unwrap_or(&Value::None);
        match shape {
            Shape::Tuple => Object::tuple(parts.iter().map(|item| self.import(item))),
            Shape::Shared => self.import(part(1)),
            Shape::Markup => Object::Markup(part(0).to_text()),
            Shape::Range => {
                let [start, stop, step] = [0, 1, 2].map(|index| part(index).as_int().unwrap_or(1));
                Object::Range(Range { start, stop, step })
            }
        }
    }

    /// An argument for Python, with a handle for each thing that is no plain data.
    pub fn export(&self, argument: &Object) -> Result<Value> {
        let content = self.export_content(argument)?;
        Ok(
            match argument.address().filter(|it| self.shared.contains(it)) {
                Some(address) => Shape::Shared.with([address.addr().into(), content]),
                None => content,
            },
        )
    }

    fn export_content(&self, argument: &Object) -> Result<Value> {
        let items = || {
            let items = argument.items_with_markers()?;
            nested(|| {
                items
                    .iter()
                    .map(|it| self.export(it))
                    .collect::<Result<Vec<_>>>()
            })
        };

        match argument {
            Object::List(list) if let Some(list) = list.untouched() => Ok(list.into()),
            Object::Dict(mapping) if let Some(dict) = mapping.untouched() => Ok(dict.into()),
            Object::List(_) => Ok(Value::from_iter(items()?)),
            Object::Tuple(_) => Ok(Shape::Tuple.with(items()?)),
            Object::Markup(text) => Ok(Shape::Markup.with([text.into()])),
            Object::Range(it) => {
                Ok(Shape::Range.with([it.start, it.stop, it.step].map(Value::from)))
            }
            Object::Dict(mapping) => nested(|| {
                let entries = mapping.entries_with_markers()?.into_iter();
                entries
                    .map(|(key, value)| Ok((key, self.export(&value)?)))
                    .collect::<Result<Dict>>()
                    .map(Value::from)
            }),
            Object::Duration(delta) => {
                Ok(Str::handle(format!("{}us", duration::microseconds(*delta))).into())
            }
            _ if let Some(held) = argument.downcast::<Held>() => Ok(held.handle().clone()),
            Object::Dynamic(_) => Ok(self.lend(argument).into()),
            _ => argument.to_value(),
        }
    }

    /// Gives a list or a dict the content that a plugin has left in Python's copy of it.
    pub fn write_back(&self, argument: &Object, content: &Value) -> Result<()> {
        match (argument, content) {
            (Object::List(list), Value::List(items)) => {
                list.replace_all(items.iter().map(|it| self.import(it)).collect())
            }
            (Object::Dict(mapping), Value::Dict(entries)) => {
                mapping.clear();
                for (key, value) in entries {
                    mapping.insert(key.clone(), self.import(value))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Answers what Python asks of the template itself, and leaves all else to `otherwise`.
    pub fn serve(&self, query: Query, otherwise: python::Serve) -> Result<Value> {
        match query {
            Query::UseLent {
                operation,
                positional,
                named,
            } if let Some(subject) = positional.first().and_then(|it| self.find_lent(it)) => {
                let named = named
                    .iter()
                    .map(|(name, it)| (name.to_text(), self.import(it)));
                let arguments = Arguments {
                    positional: positional[1..].iter().map(|it| self.import(it)).collect(),
                    named: named.collect(),
                };
                self.export(&self.use_lent(&subject, &operation, arguments)?)
            }
            Query::TemplateNames => {
                let names = self.scope.names_of_template().into_iter();
                let defined = names.filter_map(|(name, it)| Some((name, self.export(&it).ok()?)));
                Ok(Dict::from_iter(defined).into())
            }
            Query::UseLent { .. } => python::serve_nothing(Query::TemplateNames),
            other => otherwise(other),
        }
    }

    fn use_lent(&self, subject: &Object, operation: &str, arguments: Arguments) -> Result<Object> {
        match (operation, &arguments.positional[..]) {
            ("attribute", [name]) => Ok(subject
                .own_attribute(&name.to_text()?)?
                .into_iter()
                .collect()),
            ("str", _) => subject.to_text().map(Object::from),
            _ => subject.call(self.scope, arguments),
        }
    }

    fn lend(&self, object: &Object) -> Str {
        let handle = Str::handle(format!("lent{}", fastrand::u64(..)));
        self.lent
            .borrow_mut()
            .push((handle.clone(), object.clone()));
        handle
    }

    fn find_lent(&self, handle: &Value) -> Option<Object> {
        let lent = self.lent.borrow();
        let (_, object) = lent.iter().find(|it| Some(&it.0) == handle.as_text())?;
        Some(object.clone())
    }
}

fn has_handle(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.is_handle(),
        Value::DateTime(time) => time.zone.is_some(),
        Value::List(items) => items.iter().any(has_handle),
        Value::Dict(entries) => entries.values().any(has_handle),
        _ => false,
    }
}
