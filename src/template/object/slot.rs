//! One item of a list or dict, which is rendered when it is first read.

use super::Object;
use crate::template::Variable;
use crate::template::eval::Scope;
use crate::value::Value;

/// As in Ansible, the copies of a container share the items that had been read, and each opens the others for itself.
#[derive(Clone)]
pub enum Slot {
    Ready(Object),
    Pending(Variable, Scope),
}

impl Slot {
    /// With no scope, the value is taken as it is.
    pub fn stored(value: &Value, scope: Option<&Scope>) -> Slot {
        match scope {
            Some(scope) if has_identity(value) => Slot::Pending(Variable::Stored(value.clone()), scope.clone()),
            _ => Slot::Ready(value.into()),
        }
    }

    pub fn get(&mut self) -> Object {
        match self {
            Slot::Ready(object) => object.clone(),
            Slot::Pending(variable, scope) => {
                let opened = scope.open_variable(variable.clone());
                *self = Slot::Ready(opened.clone());
                opened
            }
        }
    }
}

pub fn open(value: &Value, scope: Option<&Scope>) -> Object {
    scope.map_or_else(|| value.into(), |scope| scope.open(value))
}

/// Whether opening the value twice would give two different things, so that the first must be remembered.
pub fn has_identity(value: &Value) -> bool {
    matches!(value, Value::List(_) | Value::Dict(_)) || !value.is_plain()
}
