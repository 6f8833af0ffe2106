//! Expressions. An `Err` ends the template, while a marker is a value that `default` can still
//! catch.

use std::rc::Rc;

use super::Env;
use crate::error::Result;
use crate::template::function::{Arguments, FromObject, Kind};
use crate::template::limits::with_stack;
use crate::template::object::{Mapping, Object, Sequence, check_texts};
use crate::template::syntax::tree::{Applied, Argument, Comparison, Expr};
use crate::template::text_mode;
use crate::value::Str;

impl Env {
    pub(super) fn evaluate(&self, expr: &Expr) -> Result<Object> {
        match expr {
            Expr::Constant(value) => Ok(Object::Scalar(value.clone())),
            Expr::Name(name) => self.resolve(name),
            compound => with_stack(|| self.compound(compound)),
        }
    }

    pub(super) fn holds(&self, condition: &Expr) -> Result<bool> {
        self.evaluate(condition)?.is_truthy()
    }

    fn compound(&self, expr: &Expr) -> Result<Object> {
        match expr {
            Expr::Constant(_) | Expr::Name(_) => self.evaluate(expr),
            Expr::Embedded(literal) => Ok(self.embedded(literal, false)),
            Expr::PartOfTerm(literal) => {
                Ok(self.embedded(literal, self.scope().manner().is_some()))
            }
            Expr::List(items) => Ok(Sequence::from_iter(self.all(items)?).into_literal().into()),
            Expr::Tuple(items) => self.all(items).map(Object::tuple),
            Expr::Dict(entries) => self.dict(entries),
            Expr::Attribute(subject, name) => self.attribute(self.evaluate(subject)?, name),
            Expr::Item(subject, key) => self.item(self.evaluate(subject)?, self.evaluate(key)?),
            Expr::Slice(subject, bounds) => {
                let [start, stop, step] = &**bounds;
                self.evaluate(subject)?.slice(&[
                    self.evaluate(start)?,
                    self.evaluate(stop)?,
                    self.evaluate(step)?,
                ])
            }
            Expr::Not(operand) => Ok((!self.holds(operand)?).into()),
            Expr::Negate(operand) => self.evaluate(operand)?.negate(),
            Expr::And(left, right) => self.short_circuit(left, false, right),
            Expr::Or(left, right) => self.short_circuit(left, true, right),
            Expr::Arithmetic(operator, left, right) => self
                .evaluate(left)?
                .apply(*operator, &self.evaluate(right)?),
            Expr::Concat(parts) => self.concat(parts),
            Expr::Compare(first, links) => self.compare(first, links),
            Expr::If {
                condition, then, ..
            } if self.holds(condition)? => self.evaluate(then),
            Expr::If { otherwise, .. } => otherwise
                .as_ref()
                .map_or(Ok(Object::Blank), |expr| self.evaluate(expr)),
            Expr::Filter(subject, filter) => {
                self.apply(Kind::Filter, self.evaluate(subject)?, filter)
            }
            Expr::Test(subject, test) => self.apply(Kind::Test, self.evaluate(subject)?, test),
            Expr::Call(callee, arguments) => {
                self.call(self.evaluate(callee)?, self.arguments(None, arguments)?)
            }
        }
    }

    fn attribute(&self, subject: Object, name: &Str) -> Result<Object> {
        if name.starts_with("__")
            && self.scope().manner().is_some()
            && let Some(special) = text_mode::special_attribute(&subject, name)
        {
            return Ok(special);
        }
        subject.attribute(name)
    }

    fn item(&self, subject: Object, key: Object) -> Result<Object> {
        // Before 2.19 only a dict raised an undefined key.
        if key.is_undefined()
            && self.scope().manner().is_some()
            && !matches!(subject, Object::Dict(_) | Object::Blank)
        {
            return Ok(key);
        }
        subject.item(&key)
    }

    fn all(&self, items: &[Expr]) -> Result<Vec<Object>> {
        items.iter().map(|item| self.evaluate(item)).collect()
    }

    fn embedded(&self, literal: &Str, is_rendered: bool) -> Object {
        self.scope()
            .note_embedded_literal(literal, self.place.text.origin());
        let rendered = (is_rendered || self.unit.context.is_condition)
            .then(|| self.scope().render_if_embedded(literal));
        rendered.flatten().unwrap_or_else(|| literal.into())
    }

    fn dict(&self, entries: &[(Expr, Expr)]) -> Result<Object> {
        let entries = entries
            .iter()
            .map(|(key, value)| Ok((self.evaluate(key)?.key()?, self.evaluate(value)?)));
        Ok(entries.collect::<Result<Mapping>>()?.into_literal().into())
    }

    fn short_circuit(&self, left: &Expr, decides: bool, right: &Expr) -> Result<Object> {
        let left = self.evaluate(left)?;
        if left.is_truthy()? == decides {
            Ok(left)
        } else {
            self.evaluate(right)
        }
    }

    fn concat(&self, parts: &[Expr]) -> Result<Object> {
        let parts = self.all(parts)?;
        let mut text = String::with_capacity(check_texts(&parts)?);
        parts
            .iter()
            .try_for_each(|part| part.write_text(&mut text, None))?;
        Ok(text.into())
    }

    fn compare(&self, first: &Expr, links: &[(Comparison, Expr)]) -> Result<Object> {
        let mut left = self.evaluate(first)?;
        if let [(comparison @ (Comparison::In | Comparison::NotIn), right)] = links {
            let container = self.container(right, &left)?;
            return left.compare(*comparison, &container).map(Object::from);
        }

        for (comparison, right) in links {
            let right = self.evaluate(right)?;
            if !left.compare(*comparison, &right)? {
                return Ok(false.into());
            }
            left = right;
        }
        Ok(true.into())
    }

    /// Evaluates what `wanted` is looked for in. A dict stands for its `keys()`, which would have to
    /// be listed and gone through.
    fn container(&self, expression: &Expr, wanted: &Object) -> Result<Object> {
        if let Expr::Call(callee, arguments) = expression
            && let Expr::Attribute(subject, name) = &**callee
            && name == "keys"
            && arguments.is_empty()
            && wanted.as_scalar().is_some()
        {
            return match self.evaluate(subject)? {
                Object::Dict(dict) if !dict.is_fetched() => Ok(Object::Dict(dict)),
                other => self.call(self.attribute(other, name)?, Arguments::default()),
            };
        }
        self.evaluate(expression)
    }

    pub(super) fn apply(&self, kind: Kind, subject: Object, applied: &Applied) -> Result<Object> {
        let function = kind.find(self.scope().engine(), &applied.name, applied.builtin)?;
        let arguments = self.arguments(Some(subject), &applied.arguments)?;
        let scope = self.scope();
        scope.applying_in(&self.frame, || {
            kind.apply(function, &applied.name, scope, arguments)
        })
    }

    pub(super) fn arguments(
        &self,
        subject: Option<Object>,
        written: &[Argument],
    ) -> Result<Arguments> {
        let mut arguments = Arguments {
            positional: Vec::with_capacity(written.len() + 1),
            named: Vec::new(),
        };
        arguments.positional.extend(subject);
        for argument in written {
            match argument {
                Argument::Positional(value) => arguments.positional.push(self.evaluate(value)?),
                Argument::Named(name, value) => {
                    arguments.named.push((name.clone(), self.evaluate(value)?))
                }
                Argument::Spread(items) => arguments
                    .positional
                    .extend(self.evaluate(items)?.items_with_markers()?),
                Argument::SpreadNamed(entries) => {
                    for (name, value) in Rc::<Mapping>::from_object(self.evaluate(entries)?)?
                        .entries_with_markers()?
                    {
                        arguments
                            .named
                            .push((Str::from_object(name.into())?, value));
                    }
                }
            }
        }
        let mut names = foldhash::HashSet::default();
        if let Some((name, _)) = arguments
            .named
            .iter()
            .find(|(name, _)| arguments.named.len() > 1 && !names.insert(name))
        {
            fail!("keyword argument repeated: {name}");
        }
        Ok(arguments)
    }

    /// What goes wrong in a call becomes a marker, from 2.19 on.
    pub(super) fn call(&self, callee: Object, arguments: Arguments) -> Result<Object> {
        if self.scope().manner().is_some() {
            return callee.call(self.scope(), arguments)?.within_limits();
        }

        let result = match arguments.first_marker() {
            Some(marker) if !matches!(&callee, Object::Dynamic(function) if function.accepts_markers()) => {
                Ok(marker)
            }
            _ => callee
                .call(self.scope(), arguments.copy_literals(self.scope()))
                .and_then(Object::within_limits),
        };
        Ok(result.map_or_else(Object::Marker, |result| result.copy_literals(self.scope())))
    }
}
