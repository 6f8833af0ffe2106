//! The filters, tests and lookups that a parsed template names.

use super::syntax::tree::{Applied, Argument, Body, Expr, Macro, Statement};
use crate::loader::PluginKind;
use crate::value::{Str, Value};

pub struct Use {
    pub kind: PluginKind,
    pub name: Str,
    /// Where its statement starts in the template, counted from 1.
    pub line: u32,
}

pub(super) fn in_body(body: &Body) -> Vec<Use> {
    let mut walk = Walk::default();
    walk.body(body);
    walk.found
}

#[derive(Default)]
struct Walk {
    found: Vec<Use>,
    line: u32,
}

impl Walk {
    fn body(&mut self, body: &Body) {
        let outer_line = self.line;
        for located in body {
            self.line = located.line;
            self.statement(&located.statement);
        }
        self.line = outer_line;
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Text(_) | Statement::Break | Statement::Continue => {}
            Statement::Output(value)
            | Statement::Do(value)
            | Statement::Set(_, value)
            | Statement::Extends(value)
            | Statement::Include { name: value, .. }
            | Statement::Import { name: value, .. } => self.expression(value),
            Statement::If {
                branches,
                otherwise,
            } => {
                for (condition, body) in branches {
                    self.expression(condition);
                    self.body(body);
                }
                self.body(otherwise);
            }
            Statement::For(looping) => {
                self.expression(&looping.items);
                self.expressions(&looping.condition);
                self.body(&looping.body);
                self.body(&looping.otherwise);
            }
            Statement::Capture { filters, body, .. } => {
                for filter in filters {
                    self.applied(PluginKind::Filter, filter);
                }
                self.body(body);
            }
            Statement::With(bindings, body) => {
                self.expressions(bindings.iter().map(|(_, value)| value));
                self.body(body);
            }
            Statement::Macro(definition) => self.definition(definition),
            Statement::CallBlock {
                callee,
                arguments,
                caller,
            } => {
                self.call(callee, arguments);
                self.definition(caller);
            }
            Statement::Block(block) => self.body(&block.body),
        }
    }

    fn definition(&mut self, definition: &Macro) {
        self.expressions(
            definition
                .parameters
                .iter()
                .flat_map(|(_, default)| default),
        );
        self.body(&definition.body);
    }

    fn expressions<'a>(&mut self, expressions: impl IntoIterator<Item = &'a Expr>) {
        for expression in expressions {
            self.expression(expression);
        }
    }

    fn expression(&mut self, expression: &Expr) {
        match expression {
            Expr::Constant(_) | Expr::Embedded(_) | Expr::Name(_) => {}
            Expr::List(items) | Expr::Tuple(items) | Expr::Concat(items) => self.expressions(items),
            Expr::Dict(entries) => {
                self.expressions(entries.iter().flat_map(|(key, value)| [key, value]));
            }
            Expr::Attribute(inner, _) | Expr::Not(inner) | Expr::Negate(inner) => {
                self.expression(inner)
            }
            Expr::Item(left, right)
            | Expr::And(left, right)
            | Expr::Or(left, right)
            | Expr::Arithmetic(_, left, right) => {
                self.expression(left);
                self.expression(right);
            }
            Expr::Slice(subject, bounds) => {
                self.expression(subject);
                self.expressions(bounds.iter());
            }
            Expr::Compare(first, others) => {
                self.expression(first);
                self.expressions(others.iter().map(|(_, other)| other));
            }
            Expr::If {
                condition,
                then,
                otherwise,
            } => {
                self.expression(then);
                self.expression(condition);
                self.expressions(otherwise.as_deref());
            }
            Expr::Filter(subject, filter) => {
                self.expression(subject);
                self.applied(PluginKind::Filter, filter);
            }
            Expr::Test(subject, test) => {
                self.expression(subject);
                self.applied(PluginKind::Test, test);
            }
            Expr::Call(callee, arguments) => self.call(callee, arguments),
        }
    }

    fn applied(&mut self, kind: PluginKind, applied: &Applied) {
        // What `map` needs is the filter that it is given.
        let is_map = kind == PluginKind::Filter && applied.name == "map";
        let mapped = leading_name(&applied.arguments).filter(|_| is_map);
        self.note(kind, mapped.unwrap_or(&applied.name));
        self.arguments(&applied.arguments);
    }

    fn call(&mut self, callee: &Expr, arguments: &[Argument]) {
        if let Expr::Name(function) = callee
            && matches!(function.as_str(), "lookup" | "query" | "q")
            && let Some(name) = leading_name(arguments)
        {
            self.note(PluginKind::Lookup, name);
        }
        self.expression(callee);
        self.arguments(arguments);
    }

    fn arguments(&mut self, arguments: &[Argument]) {
        for argument in arguments {
            let (Argument::Positional(value)
            | Argument::Named(_, value)
            | Argument::Spread(value)
            | Argument::SpreadNamed(value)) = argument;
            self.expression(value);
        }
    }

    fn note(&mut self, kind: PluginKind, name: &Str) {
        self.found.push(Use {
            kind,
            name: name.clone(),
            line: self.line,
        });
    }
}

/// The first argument, if it is a literal string.
fn leading_name(arguments: &[Argument]) -> Option<&Str> {
    match arguments.first()? {
        Argument::Positional(Expr::Constant(Value::Str(name))) => Some(name),
        _ => None,
    }
}
