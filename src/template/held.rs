//! What a plugin in Python returns that is no plain data, such as an address, a set, a date in a
//! named zone or a subclass of `dict`.
//!
//! The object stays in Python, which is asked for each thing that the template does with it. See
//! `tine_objects.py`.

use std::rc::Rc;

use super::eval::Scope;
use super::exchange::Exchange;
use super::function::Arguments;
use super::limits::nested;
use super::object::{Dynamic, Object};
use crate::error::Result;
use crate::value::{Dict, Value};
use crate::{dict, python};

pub struct Held {
    scope: Scope,
    /// Or a date in a zone, of which Python makes the object anew.
    handle: Value,
}

/// Whether Python holds one of the arguments, or a part of one. Only Python's own filters and
/// tests know what to make of its class.
pub fn is_among(arguments: &Arguments, scope: &Scope) -> bool {
    fn holds_one(object: &Object) -> Result<bool> {
        let parts = object.opened_parts();
        if parts.is_empty() {
            return Ok(object.downcast::<Held>().is_some());
        }
        nested(|| {
            parts
                .iter()
                .try_fold(false, |found, it| Ok(found || holds_one(it)?))
        })
    }

    let named = arguments.named.iter().map(|(_, value)| value);
    let mut all = arguments.positional.iter().chain(named);
    scope.has_held_objects()
        && arguments.first_marker().is_none()
        && all.any(|it| holds_one(it).unwrap_or(false))
}

/// The nearest that data comes to the object, if Python holds it.
pub fn as_data(object: Object) -> Result<Object> {
    operate("data", &[&object]).unwrap_or(Ok(object))
}

/// The same for a value that leaves a template. From 2.19 on, a template's result may hold no
/// object that is neither a collection nor a scalar.
pub fn as_stored(object: &Object, finishing: Option<&Scope>) -> Option<Result<Object>> {
    let is_strict = finishing.is_some_and(|scope| scope.manner().is_none());
    operate(if is_strict { "stored" } else { "data" }, &[object])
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
    let exchange = Exchange::new(scope);
    let positional = arguments
        .positional
        .iter()
        .map(|value| exchange.export(value))
        .collect::<Result<Value>>()?;
    let named = arguments
        .named
        .iter()
        .map(|(name, value)| Ok((name, exchange.export(value)?)))
        .collect::<Result<Dict>>()?;
    let call = dict! { "operation" => operation, "positional" => positional, "named" => named };
    let loader = scope.engine().loader();
    let session = python::session(loader, "an object that a filter has returned")?;
    let serve = |query| exchange.serve(query, &python::serve_nothing);
    let answer = session.call(loader, python::Verb::Operate, call, &serve)?;
    Ok(match operation {
        "data" | "stored" | "key" => answer.into(),
        _ => exchange.import(&answer),
    })
}

impl Held {
    pub fn object(scope: &Scope, handle: Value) -> Object {
        scope.note_held_object();
        Object::dynamic(Held {
            scope: scope.clone(),
            handle,
        })
    }

    pub fn handle(&self) -> &Value {
        &self.handle
    }

    fn ask(&self, operation: &str, arguments: Arguments) -> Result<Object> {
        ask(
            &self.scope,
            operation,
            arguments.after(Object::Scalar(self.handle.clone())),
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
