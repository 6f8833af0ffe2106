//! Runs a parsed template.
//!
//! A [`Scope`] is one set of variables, a `Context` is one template string with its memo, a `Unit`
//! is one file within that, and an `Env` adds the names that statements have set.

mod composition;
mod expression;
mod loops;
mod macros;
mod scope;
mod statement;
mod unreached;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use composition::{Inheritance, Module};
pub use scope::Scope;

use super::limits::nested;
use super::object::{Mapping, Object, Role, Slot, check_texts, has_identity};
use super::syntax::tree::{Located, Statement, Template};
use super::text_mode::Manner;
use super::{Variable, chance, globals};
use crate::config::Change;
use crate::error::{Error, ErrorKind, Result};
use crate::value::{Origin, Str};

/// What a template is run for.
#[derive(Clone, Copy, PartialEq)]
pub enum Usage<'a> {
    Value,
    /// Templates inside its string literals are rendered.
    Condition,
    /// Errors name a line within it. Trailing newlines that were lost are made up for with
    /// `newline`.
    File {
        newline: &'a str,
    },
}

#[derive(Default)]
struct Memo {
    opened: RefCell<HashMap<Str, Opened>>,
    /// The names that have been looked up, and have left nothing worth keeping.
    met: RefCell<HashSet<Str>>,
}

struct Opened {
    variable: Object,
    is_by_chance: bool,
}

struct Context {
    scope: Scope,
    template: Arc<Template>,
    is_condition: bool,
    /// Each variable is rendered once for a template string, and changes to it last as long.
    memo: Memo,
    /// Frames that a macro holds on to. They hold the macro in turn, so they are emptied at the
    /// end.
    captured: RefCell<Vec<Rc<Frame>>>,
    /// The files imported without context, by their text. Each is run once, so all who import it
    /// share what it has set.
    modules: RefCell<HashMap<Str, Rc<Module>>>,
}

struct Unit {
    context: Rc<Context>,
    /// False in a file that is imported without context.
    sees_variables: bool,
    /// Before 2.19 each file rendered its variables for itself, and the context's memo is unused.
    memo: Option<Memo>,
    inheritance: RefCell<Inheritance>,
}

#[derive(Default)]
struct Frame {
    names: RefCell<Vec<(Str, Slot)>>,
    /// Undefined while `names` lacks them, whatever is further out.
    hidden: RefCell<Vec<Str>>,
    parent: Option<Rc<Frame>>,
    /// It is that of a whole file.
    is_top: bool,
}

#[derive(Clone)]
struct Env {
    unit: Rc<Unit>,
    frame: Rc<Frame>,
    place: Place,
}

/// Where the running statements were written.
#[derive(Clone)]
struct Place {
    /// Only its mark is used.
    text: Str,
    is_file: bool,
}

impl Place {
    fn origin(&self, line: u32) -> Option<Origin> {
        self.text.origin().map(|origin| {
            if self.is_file {
                origin.at(line, 0)
            } else {
                origin.clone()
            }
        })
    }
}

/// What a template has put out so far. It becomes text only at the end, and only if there is more
/// than one piece.
type Output = Vec<Object>;

impl Scope {
    pub fn run(&self, template: &Arc<Template>, text: &Str, usage: Usage) -> Result<Object> {
        let context = Rc::new(Context {
            scope: self.clone(),
            template: template.clone(),
            is_condition: usage == Usage::Condition,
            memo: Memo::default(),
            captured: RefCell::default(),
            modules: RefCell::default(),
        });
        let place = Place {
            text: text.clone(),
            is_file: matches!(usage, Usage::File { .. }),
        };
        let env = Env::new(&context, true, None, place);
        let result = nested(|| env.result(template));
        context.modules.take();
        for frame in context.captured.take() {
            frame.names.take();
        }
        let newline = if let Usage::File { newline } = usage {
            newline
        } else {
            "\n"
        };
        match result {
            Ok(result) => Ok(with_trailing_newlines(
                env.locate(result, 1),
                text,
                template,
                newline,
            )),
            Err(error) => Err(error.at(text.origin())),
        }
    }

    /// One piece keeps its type, and several are joined as text.
    fn join(&self, mut output: Output) -> Object {
        if let Some(manner) = self.manner() {
            return manner.join(output).unwrap_or_else(Object::Marker);
        }
        if output.len() < 2 {
            return output.pop().unwrap_or(Object::NONE);
        }
        let joined = check_texts(&output).and_then(|length| {
            let mut text = String::with_capacity(length);
            output
                .iter()
                .try_for_each(|piece| piece.write_text(&mut text, Some(self)))
                .map(|()| text)
        });
        joined.map_or_else(Object::Marker, Object::from)
    }
}

/// Jinja drops newlines at the end of a template, and Ansible puts them back.
fn with_trailing_newlines(
    result: Object,
    source: &str,
    template: &Template,
    newline: &str,
) -> Object {
    let count = |text: &str| text.len() - text.trim_end_matches('\n').len();
    match result.as_text() {
        Some(text) if count(source) > count(text) && !template.is_expression => text
            .derive(format!(
                "{text}{}",
                newline.repeat(count(source) - count(text))
            ))
            .into(),
        _ => result,
    }
}

impl Env {
    fn new(
        context: &Rc<Context>,
        sees_variables: bool,
        parent: Option<Rc<Frame>>,
        place: Place,
    ) -> Env {
        let unit = Unit {
            context: context.clone(),
            sees_variables,
            memo: context.scope.manner().map(|_| Memo::default()),
            inheritance: RefCell::default(),
        };
        Env {
            unit: Rc::new(unit),
            frame: Rc::new(Frame {
                parent,
                is_top: true,
                ..Frame::default()
            }),
            place,
        }
    }

    fn scope(&self) -> &Scope {
        &self.unit.context.scope
    }

    /// A failure part of the way keeps the output before it, for those who render what they can.
    fn result(&self, template: &Arc<Template>) -> Result<Object> {
        if let (
            [
                Located {
                    statement: Statement::Output(expr),
                    ..
                },
            ],
            true,
        ) = (&template.body[..], template.is_expression)
        {
            let value = self.looking_up(&template.looked_up, || self.evaluate(expr));
            return value.map_err(|error| self.raised(error, 1));
        }
        let mut output = Output::new();
        if let Err(error) = self.template(template, &mut output) {
            if self.scope().manner().is_some() {
                return Err(error);
            }
            let cut = Error::new(ErrorKind::Undefined, "template potentially truncated")
                .at(error.origin());
            output.extend([Object::Marker(error), Object::Marker(cut)]);
        }
        Ok(self.scope().join(output))
    }

    fn inner(&self) -> Env {
        self.over(self.frame.clone())
    }

    fn over(&self, parent: Rc<Frame>) -> Env {
        let frame = Rc::new(Frame {
            parent: Some(parent),
            ..Frame::default()
        });
        Env {
            unit: self.unit.clone(),
            frame,
            place: self.place.clone(),
        }
    }

    /// All names as they are now, for another file or a `scoped` block. It does not see what is set
    /// later.
    fn snapshot(&self) -> Rc<Frame> {
        let mut names: Vec<_> = self
            .frame
            .outwards()
            .flat_map(|frame| frame.names.borrow().clone())
            .collect();

        let scope = self.scope();
        if scope.engine().config().has(Change::IncludesGetCopies) {
            names.iter_mut().for_each(|(_, slot)| slot.lend(scope));
        }

        Rc::new(Frame {
            names: names.into(),
            ..Frame::default()
        })
    }

    /// A copy for a macro to keep.
    fn captured(&self) -> Env {
        self.unit
            .context
            .captured
            .borrow_mut()
            .push(self.frame.clone());
        self.clone()
    }

    fn set(&self, name: &Str, value: Object) {
        let mut names = self.frame.names.borrow_mut();
        match names.iter_mut().find(|(known, _)| known == name) {
            Some((_, slot)) => *slot = Slot::Ready(value),
            None => names.push((name.clone(), Slot::Ready(value))),
        }
    }

    fn own(&self, hidden: &[Str], looked_up: &[Str], changed: &[Str]) {
        self.frame.hidden.replace(hidden.to_vec());
        if let Some(memo) = &self.unit.memo {
            memo.opened.borrow_mut().retain(|name, opened| {
                let might_differ = opened.is_by_chance || changed.contains(name);
                !(might_differ && looked_up.contains(name))
            });
        }
    }

    fn resolve(&self, name: &Str) -> Result<Object> {
        let undefined = || Object::undefined(format!("'{name}' is undefined"));
        for frame in self.frame.outwards() {
            match frame.get(name) {
                Some(local) => return Ok(local),
                None if frame.hidden.borrow().contains(name) => return Ok(undefined()),
                None => {}
            }
        }

        let variable = if self.unit.sees_variables {
            self.unit.variable(name, self.place.text.origin())?
        } else {
            None
        };
        let found = variable
            .or_else(|| globals::find(self.scope().engine(), name))
            .or_else(|| (*name == "self").then(|| self.blocks()));
        Ok(found.unwrap_or_else(undefined))
    }

    /// Places an error that ends the template, unless it comes from another.
    fn raised(&self, error: Error, line: u32) -> Error {
        if error.origin().is_some() {
            return error;
        }
        let kind = if self.unit.context.template.is_expression {
            "expression"
        } else {
            "template"
        };
        let is_undefined = error.kind() == ErrorKind::Undefined;
        let error = if is_undefined {
            error
        } else {
            error.context(format_args!("Error rendering {kind}"))
        };
        error.at(self.place.origin(line).as_ref())
    }

    /// Gives a marker the place of the statement that is running, unless it has one.
    fn locate(&self, object: Object, line: u32) -> Object {
        match object {
            Object::Marker(error) => Object::Marker(error.at(self.place.origin(line).as_ref())),
            other => other,
        }
    }
}

impl Frame {
    fn get(&self, name: &str) -> Option<Object> {
        self.names
            .borrow_mut()
            .iter_mut()
            .find(|(known, _)| *known == name)
            .map(|(_, slot)| slot.get())
    }

    fn has(&self, name: &Str) -> bool {
        self.names.borrow().iter().any(|(known, _)| known == name)
    }

    fn outwards(&self) -> impl Iterator<Item = &Frame> {
        std::iter::successors(Some(self), |frame| frame.parent.as_deref())
    }
}

impl Unit {
    fn memo(&self) -> &Memo {
        self.memo.as_ref().unwrap_or(&self.context.memo)
    }

    fn has_met(&self, name: &Str) -> bool {
        let Memo { opened, met } = self.memo();
        met.borrow().contains(name) || opened.borrow().contains_key(name)
    }

    fn note_met(&self, name: &Str) {
        let Memo { opened, met } = self.memo();
        if !opened.borrow().contains_key(name) {
            met.borrow_mut().insert(name.clone());
        }
    }

    /// Before 2.19 a failure was no value, unless it was the lack of one.
    fn failure_in<'o>(&self, opened: &'o Object) -> Option<&'o Error> {
        let (Object::Marker(error), Some(_)) = (opened, self.context.scope.manner()) else {
            return None;
        };
        let is_lack = matches!(
            error.kind(),
            ErrorKind::Undefined | ErrorKind::Undecryptable
        );
        (!is_lack).then_some(error)
    }

    fn variable(&self, name: &Str, place: Option<&Origin>) -> Result<Option<Object>> {
        let scope = &self.context.scope;
        let memo = &self.memo().opened;
        if let Some(known) = memo.borrow().get(name) {
            return Ok(Some(known.variable.clone()));
        }

        let engine = scope.engine();
        let variables = scope.templar().variables();
        let found = variables.get(name)?;
        if let Some(Variable::Stored(value)) = &found {
            engine
                .deprecations
                .note_variable(&**variables, (name, value), place);
        }

        let (opened, is_by_chance) = match found {
            Some(Variable::Stored(value)) if !has_identity(&value) && !engine.reports_untrusted => {
                self.note_met(name);
                return Ok(Some(Object::Scalar(value)));
            }
            Some(variable) => chance::watch(|| scope.open_named(name, variable)),
            None if *name == "vars" => {
                engine.deprecations.note_vars(place);
                let scope = scope.outermost(Manner::as_written);
                let entries = variables.before_task().unwrap_or_else(|| variables.clone());
                (Mapping::fetched(Role::Dict, entries, scope).into(), false)
            }
            None => {
                self.note_met(name);
                return Ok(None);
            }
        };

        if let Some(error) = self.failure_in(&opened) {
            self.note_met(name);
            return Err(error.clone());
        }
        let variable = opened.clone();
        memo.borrow_mut().insert(
            name.clone(),
            Opened {
                variable,
                is_by_chance,
            },
        );
        Ok(Some(opened))
    }
}
