//! What becomes of a list or dict that is written out in a template, when the template passes it
//! on.
//!
//! Ansible wraps such a literal on its way into or out of a call, to the output and to another
//! file, and the wrapper is a copy. So a macro cannot append to its caller's `[]`, and a dict that
//! is appended twice is in the list as two. Before 2.19 nothing was copied.

use std::rc::Rc;

use super::{Object, Role};
use crate::template::eval::Scope;

impl Object {
    /// A literal is copied, and the literals within it are when they are first read. Anything else
    /// stays itself.
    pub fn copy_literals(self, scope: &Scope) -> Object {
        match self {
            Object::Scalar(_) => self,
            _ if scope.manner().is_some() => self,
            Object::List(list) if list.is_literal() => {
                Rc::unwrap_or_clone(list).copy_literals(scope).into()
            }
            Object::Dict(dict) if dict.role() == Role::Literal => {
                Rc::unwrap_or_clone(dict).copy_literals(scope).into()
            }
            Object::Tuple(tuple) if tuple.items.iter().any(Object::is_literal) => {
                let copy = |item: &Object| {
                    if item.is_literal() {
                        item.clone().copy_literals(scope)
                    } else {
                        item.clone()
                    }
                };
                Object::named_tuple(tuple.fields, tuple.items.iter().map(copy))
            }
            other => other,
        }
    }

    fn is_literal(&self) -> bool {
        match self {
            Object::List(list) => list.is_literal(),
            Object::Dict(dict) => dict.role() == Role::Literal,
            _ => false,
        }
    }
}
