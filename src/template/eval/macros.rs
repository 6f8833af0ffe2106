//! Macros, and the `caller` of a `{% call %}` block.

use std::rc::Rc;
use std::sync::Arc;

use super::{Env, Scope};
use crate::error::Result;
use crate::template::function::Arguments;
use crate::template::limits::nested;
use crate::template::object::{Dynamic, Object};
use crate::template::syntax::tree::Macro;

struct Closure {
    definition: Arc<Macro>,
    env: Env,
}

impl Env {
    pub(super) fn closure(&self, definition: &Arc<Macro>) -> Object {
        Object::dynamic(Closure {
            definition: definition.clone(),
            env: self.captured(),
        })
    }
}

impl Closure {
    fn bind(&self, mut arguments: Arguments) -> Result<Env> {
        let (
            Macro {
                name: macro_name,
                parameters,
                ..
            },
            env,
        ) = (&*self.definition, self.env.inner());
        let mut positional = std::mem::take(&mut arguments.positional).into_iter();
        let mut defaulted = Vec::new();
        for (name, default) in parameters {
            let given = positional.next().or_else(|| arguments.take_named(name));
            defaulted.extend(
                default
                    .as_ref()
                    .filter(|_| given.is_none())
                    .map(|default| (name, default)),
            );
            env.set(
                name,
                given.unwrap_or_else(|| {
                    Object::undefined(format!("parameter '{name}' was not provided"))
                }),
            );
        }
        if self.definition.takes_caller {
            let caller = arguments
                .take_named("caller")
                .unwrap_or_else(|| Object::undefined("No caller defined"));
            env.set(&"caller".into(), caller);
        }
        if self.definition.takes_kwargs {
            env.set(&"kwargs".into(), Object::dict(arguments.named));
        } else if let Some((name, _)) = arguments.named.first() {
            fail!("macro '{macro_name}' takes no keyword argument '{name}'");
        }
        if self.definition.takes_varargs {
            env.set(&"varargs".into(), Object::tuple(positional));
        } else if positional.len() > 0 {
            fail!(
                "macro '{macro_name}' takes not more than {} argument(s)",
                parameters.len()
            );
        }
        for (name, default) in defaulted {
            env.set(name, env.evaluate(default)?);
        }
        Ok(env)
    }
}

impl Dynamic for Closure {
    fn type_name(&self) -> &'static str {
        "Macro"
    }

    fn attribute(self: Rc<Self>, name: &str) -> Result<Option<Object>> {
        let definition = &self.definition;
        Ok(Some(match name {
            "name" => (&definition.name).into(),
            "arguments" => Object::tuple(definition.parameters.iter().map(|(name, _)| name)),
            "catch_varargs" => definition.takes_varargs.into(),
            "catch_kwargs" => definition.takes_kwargs.into(),
            "caller" => definition.takes_caller.into(),
            _ => return Ok(None),
        }))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn accepts_markers(&self) -> bool {
        true
    }

    fn call(self: Rc<Self>, _: &Scope, arguments: Arguments) -> Result<Object> {
        nested(|| self.bind(arguments)?.body_value(&self.definition.body))
    }

    fn text(&self) -> Result<String> {
        Ok(format!("<Macro '{}'>", self.definition.name))
    }
}
