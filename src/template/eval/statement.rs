//! Statements, apart from those that have a file of their own.

use super::composition::Module;
use super::{Env, Output};
use crate::error::Result;
use crate::template::function::Kind;
use crate::template::globals::Namespace;
use crate::template::limits::{check_items, with_stack};
use crate::template::object::{Object, check_texts};
use crate::template::syntax::tree::{Applied, Body, Expr, Located, Statement, Target};
use crate::template::text_mode::as_printed;

/// How a body ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Done,
    Break,
    Continue,
}

impl Env {
    pub(super) fn body(&self, body: &[Located], output: &mut Output) -> Result<Flow> {
        match body.first().map(|first| &first.statement) {
            Some(Statement::Own { looked_up, .. }) => {
                self.looking_up(looked_up, || self.statements(body, output))
            }
            _ => self.statements(body, output),
        }
    }

    fn statements(&self, body: &[Located], output: &mut Output) -> Result<Flow> {
        with_stack(|| {
            for Located { line, statement } in body {
                let flow = self.statement(statement, *line, output);
                match flow.map_err(|error| self.raised(error, *line))? {
                    Flow::Done => {}
                    jump => return Ok(jump),
                }
            }
            Ok(Flow::Done)
        })
    }

    /// The output of a body, as one value.
    pub(super) fn body_value(&self, body: &[Located]) -> Result<Object> {
        let mut output = Output::new();
        self.body(body, &mut output)?;
        Ok(self.scope().join(output))
    }

    fn statement(&self, statement: &Statement, line: u32, output: &mut Output) -> Result<Flow> {
        match statement {
            Statement::Own {
                hidden,
                looked_up,
                changed,
            } => self.own(hidden, looked_up, changed),
            Statement::Text(text) => {
                output.push(Object::Scalar(text.clone()));
                self.settle(output)?;
            }
            Statement::Output(expr) => self.emit(self.evaluate(expr)?, line, output)?,
            Statement::Do(expr) => drop(self.evaluate(expr)?),
            Statement::If {
                branches,
                otherwise,
            } => {
                return self.body(self.branch(branches)?.unwrap_or(otherwise), output);
            }
            Statement::For(node) => {
                let items = self.evaluate(&node.items)?;
                return self.looking_up(&node.looked_up, || self.for_loop(node, items, 0, output));
            }
            Statement::Break => return Ok(Flow::Break),
            Statement::Continue => return Ok(Flow::Continue),
            Statement::Set(target, value) => {
                self.assign(target, self.locate(self.evaluate(value)?, line))?
            }
            Statement::Capture {
                target: Some(target),
                filters,
                body,
            } => self.assign(target, self.capture(filters, body)?)?,
            Statement::Capture {
                target: None,
                filters,
                body,
            } => self.emit(self.capture(filters, body)?, line, output)?,
            Statement::With(assignments, body) => {
                return self.with(assignments)?.body(body, output);
            }
            Statement::Macro(definition) => self.set(&definition.name, self.closure(definition)),
            Statement::CallBlock {
                callee,
                arguments,
                caller,
            } => {
                let mut arguments = self.arguments(None, arguments)?;
                arguments
                    .named
                    .push(("caller".into(), self.closure(caller)));
                self.emit(self.call(self.evaluate(callee)?, arguments)?, line, output)?;
            }
            Statement::Block(block) => self.block(block, output)?,
            Statement::Extends(name) => self.extend(&self.evaluate(name)?, output)?,
            Statement::Include {
                name,
                ignore_missing,
                with_context,
            } => {
                self.include(
                    &self.evaluate(name)?,
                    *ignore_missing,
                    *with_context,
                    output,
                )?;
            }
            Statement::Import {
                name,
                imported,
                with_context,
            } => self.import(&self.evaluate(name)?, imported, *with_context)?,
        }
        Ok(Flow::Done)
    }

    fn emit(&self, piece: Object, line: u32, output: &mut Output) -> Result<()> {
        match piece.downcast::<Module>() {
            Some(module) => output.extend(module.output.iter().cloned()),
            None if let Some(manner) = self.scope().manner() => {
                output.push(manner.piece(as_printed(self.scope(), piece)?)?)
            }
            None if piece.is_none() => {}
            None => output.push(self.locate(piece.copy_literals(self.scope()), line)),
        }
        self.settle(output)?;

        // Now and then is enough to stop a loop that makes large pieces.
        if output.len().is_power_of_two() {
            check_texts(output)?;
        }
        check_items(output.len()).map(drop)
    }

    fn settle(&self, output: &mut Output) -> Result<()> {
        let manner = self.scope().manner();
        manner.map_or(Ok(()), |manner| manner.settle(output))
    }

    fn branch<'b>(&self, branches: &'b [(Expr, Body)]) -> Result<Option<&'b Body>> {
        for (condition, body) in branches {
            if self.holds(condition)? {
                return Ok(Some(body));
            }
        }
        Ok(None)
    }

    fn capture(&self, filters: &[Applied], body: &Body) -> Result<Object> {
        let inner = self.inner();
        filters
            .iter()
            .try_fold(inner.body_value(body)?, |value, filter| {
                inner.apply(Kind::Filter, value, filter)
            })
    }

    fn with(&self, assignments: &[(Target, Expr)]) -> Result<Env> {
        let inner = self.inner();
        assignments
            .iter()
            .try_for_each(|(target, value)| inner.assign(target, self.evaluate(value)?))?;
        Ok(inner)
    }

    pub(super) fn assign(&self, target: &Target, value: Object) -> Result<()> {
        match target {
            Target::Name(name) => self.set(name, value),
            Target::Attribute(name, attribute) => match self.resolve(name)?.downcast::<Namespace>()
            {
                Some(namespace) => namespace.0.insert(attribute.into(), value)?,
                None => fail!("cannot assign attribute on non-namespace object"),
            },
            Target::Unpack(targets) => {
                for (target, item) in targets.iter().zip(value.unpack(targets.len())?) {
                    self.assign(target, item)?;
                }
            }
        }
        Ok(())
    }
}
