//! Visits the names and plugins in a parsed template.

use super::tree::{Applied, Argument, Body, Expr, Macro, Statement};
use crate::value::{Str, Value};

pub enum Node<'a> {
    Name(&'a Str),
    /// With its subject, unless that is the output of a block.
    Filter(Option<&'a Expr>, &'a Applied),
    Test(&'a Applied),
    /// One whose name is written out, with all arguments of the call.
    Lookup(&'a Str, &'a [Argument]),
}

/// `visit` is also given the line on which the node's statement starts.
pub fn walk(body: &Body, visit: &mut dyn FnMut(Node, u32)) {
    Walk::of_all(visit).body(body);
}

pub fn walk_expression(expression: &Expr, visit: &mut dyn FnMut(Node, u32)) {
    Walk::of_all(visit).expression(expression);
}

pub fn walk_arguments(arguments: &[Argument], visit: &mut dyn FnMut(Node, u32)) {
    Walk::of_all(visit).arguments(arguments);
}

/// As [`walk`], but it leaves out each `if` with all that is in it.
pub fn walk_outside_conditions(body: &Body, visit: &mut dyn FnMut(Node, u32)) {
    let mut walk = Walk {
        visit,
        line: 0,
        enters_conditions: false,
    };
    walk.body(body);
}

struct Walk<'v> {
    visit: &'v mut dyn FnMut(Node, u32),
    line: u32,
    enters_conditions: bool,
}

impl<'v> Walk<'v> {
    fn of_all(visit: &'v mut dyn FnMut(Node, u32)) -> Self {
        Walk {
            visit,
            line: 0,
            enters_conditions: true,
        }
    }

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
            Statement::Own { .. } | Statement::Text(_) | Statement::Break | Statement::Continue => {
            }
            Statement::Output(value)
            | Statement::Do(value)
            | Statement::Set(_, value)
            | Statement::Extends(value)
            | Statement::Include { name: value, .. }
            | Statement::Import { name: value, .. } => self.expression(value),
            Statement::If { .. } if !self.enters_conditions => {}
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
                    self.applied(Node::Filter(None, filter), filter);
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
            Expr::Constant(_) | Expr::Embedded(_) | Expr::PartOfTerm(_) => {}
            Expr::Name(name) => self.note(Node::Name(name)),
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
            Expr::If { .. } if !self.enters_conditions => {}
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
                self.applied(Node::Filter(Some(subject), filter), filter);
            }
            Expr::Test(subject, test) => {
                self.expression(subject);
                self.applied(Node::Test(test), test);
            }
            Expr::Call(callee, arguments) => self.call(callee, arguments),
        }
    }

    fn applied(&mut self, node: Node, applied: &Applied) {
        self.note(node);
        self.arguments(&applied.arguments);
    }

    fn call(&mut self, callee: &Expr, arguments: &[Argument]) {
        if let Expr::Name(function) = callee
            && matches!(function.as_str(), "lookup" | "query" | "q")
            && let Some(name) = leading_name(arguments)
        {
            self.note(Node::Lookup(name, arguments));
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

    fn note(&mut self, node: Node) {
        (self.visit)(node, self.line);
    }
}

/// The first argument, if it is a literal string.
pub fn leading_name(arguments: &[Argument]) -> Option<&Str> {
    match arguments.first()? {
        Argument::Positional(Expr::Constant(Value::Str(name))) => Some(name),
        _ => None,
    }
}
