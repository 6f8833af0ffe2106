//! One item of a list or dict, which is rendered when it is first read.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Object;
use crate::template::Variable;
use crate::template::eval::Scope;
use crate::value::Value;

#[derive(Clone)]
pub enum Slot {
    Ready(Object),
    /// Shared, so that the copies of a container render an item only once.
    Pending(Rc<Pending>),
}

pub struct Pending {
    variable: Variable,
    scope: Scope,
    rendered: OnceCell<Object>,
}

impl Slot {
    pub fn pending(variable: Variable, scope: &Scope) -> Slot {
        Slot::Pending(Rc::new(Pending { variable, scope: scope.clone(), rendered: OnceCell::new() }))
    }

    /// With no scope, the value is taken as it is.
    pub fn stored(value: &Value, scope: Option<&Scope>) -> Slot {
        match scope {
            Some(scope) if needs_rendering(value) => Slot::pending(Variable::Stored(value.clone()), scope),
            _ => Slot::Ready(open(value, scope)),
        }
    }

    pub fn get(&self) -> Object {
        match self {
            Slot::Ready(object) => object.clone(),
            Slot::Pending(item) => {
                item.rendered.get_or_init(|| item.scope.open_variable(item.variable.clone())).clone()
            }
        }
    }
}

pub fn open(value: &Value, scope: Option<&Scope>) -> Object {
    scope.map_or_else(|| value.into(), |scope| scope.open(value))
}

fn needs_rendering(value: &Value) -> bool {
    matches!(value, Value::Str(_) | Value::Vaulted(_)) && !value.is_plain()
}

/// Whether opening the value twice would give two different things, so that the first must be remembered.
pub fn has_identity(value: &Value) -> bool {
    matches!(value, Value::List(_) | Value::Dict(_)) || needs_rendering(value)
}
