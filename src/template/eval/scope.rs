//! Turns stored variables into objects, rendering the templates in them as they are reached.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{Frame, Usage};
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::event;
use crate::template::held::Held;
use crate::template::object::{Mapping, Object, Role, Sequence};
use crate::template::templar::parse_trusted;
use crate::template::text_mode::{self, Manner};
use crate::template::{Engine, Templar, Variable};
use crate::value::{Origin, Str, Value};

#[derive(Clone)]
pub struct Scope(Rc<Inner>);

struct Inner {
    templar: Templar,
    /// For another host's variables, the scope that began the rendering. Only its notes are used.
    root: Option<Scope>,
    notes: Notes,
    /// `None` from 2.19 on.
    manner: Option<Manner>,
    /// If the manner is only for the outermost templates, the scope for the variables in them.
    usual: Option<Scope>,
}

/// What one rendering remembers, across all the variables that it goes through.
#[derive(Default)]
struct Notes {
    /// Which errors are replaced by text.
    recovers: Option<fn(&Error) -> bool>,
    recovered: RefCell<Vec<Error>>,
    /// String literals that hold templates, marked as trusted. They are known by their address, so
    /// that an equal string from elsewhere is not taken for one.
    embedded: RefCell<foldhash::HashMap<*const u8, Str>>,
    undecryptable: RefCell<Vec<Str>>,
    has_held_objects: Cell<bool>,
    has_other_files: Cell<bool>,
    /// That of the statement whose filter or test is running.
    applying: RefCell<Option<Rc<Frame>>>,
}

impl Inner {
    fn new(templar: Templar) -> Inner {
        Inner {
            manner: templar.engine().text_mode().map(|mode| mode.manner),
            templar,
            root: None,
            notes: Notes::default(),
            usual: None,
        }
    }
}

impl Scope {
    pub fn new(templar: &Templar) -> Scope {
        Scope(Rc::new(Inner::new(templar.clone())))
    }

    pub fn lossy(templar: &Templar, recovers: fn(&Error) -> bool) -> Scope {
        let mut inner = Inner::new(templar.clone());
        inner.notes.recovers = Some(recovers);
        Scope(Rc::new(inner))
    }

    /// Before 2.19, a scope with another manner throughout.
    pub(in crate::template) fn in_manner(
        templar: &Templar,
        change: impl FnOnce(Manner) -> Manner,
    ) -> Scope {
        let mut inner = Inner::new(templar.clone());
        inner.manner = inner.manner.map(change);
        Scope(Rc::new(inner))
    }

    /// Before 2.19, a scope with another manner for its own templates, but not for their variables.
    pub(in crate::template) fn outermost(&self, change: impl FnOnce(Manner) -> Manner) -> Scope {
        let Some(manner) = self.manner() else {
            return self.clone();
        };
        Scope(Rc::new(Inner {
            root: Some(self.root().clone()),
            manner: Some(change(manner)),
            usual: Some(self.usual().clone()),
            ..Inner::new(self.templar().clone())
        }))
    }

    pub(in crate::template) fn manner(&self) -> Option<Manner> {
        self.0.manner
    }

    pub fn usual(&self) -> &Scope {
        self.0.usual.as_ref().unwrap_or(self)
    }

    pub fn templar(&self) -> &Templar {
        &self.0.templar
    }

    pub fn engine(&self) -> &Engine {
        self.templar().engine()
    }

    fn root(&self) -> &Scope {
        self.0.root.as_ref().unwrap_or(self)
    }

    fn notes(&self) -> &Notes {
        &self.root().0.notes
    }

    pub fn note_held_object(&self) {
        self.notes().has_held_objects.set(true);
    }

    /// Whether a plugin has returned anything that stays in Python.
    pub fn has_held_objects(&self) -> bool {
        self.notes().has_held_objects.get()
    }

    pub(super) fn note_other_file(&self) {
        self.notes().has_other_files.set(true);
    }

    /// Whether the template has included, imported or extended another.
    pub fn has_other_files(&self) -> bool {
        self.notes().has_other_files.get()
    }

    pub(super) fn applying_in<T>(&self, frame: &Rc<Frame>, apply: impl FnOnce() -> T) -> T {
        let applying = &self.notes().applying;
        let outer = applying.replace(Some(frame.clone()));
        let result = apply();
        applying.replace(outer);
        result
    }

    /// What Jinja's context has for the running filter: the names that are set at the top level of
    /// its file, and those that the file was included with. Later ones beat earlier ones.
    pub fn names_of_template(&self) -> Vec<(Str, Object)> {
        let innermost = self.notes().applying.borrow().clone();
        let frames = Vec::from_iter(innermost.iter().flat_map(|frame| frame.outwards()));
        let top = frames.iter().position(|frame| frame.is_top);
        let shown = &frames[top.unwrap_or(frames.len().saturating_sub(1))..];

        let names = shown.iter().flat_map(|it| it.names.borrow().clone()).rev();
        names.map(|(name, mut slot)| (name, slot.get())).collect()
    }

    /// Renders a string at once, and the items of a list or dict when they are read.
    pub fn open(&self, value: &Value) -> Object {
        if let Some(manner) = self.manner()
            && let Some(opened) = text_mode::open(self, manner, value)
        {
            return opened.unwrap_or_else(Object::Marker);
        }

        let suspected = self
            .engine()
            .reports_untrusted
            .then(|| value.map_text(&Str::suspected));
        let opened = match suspected.as_ref().unwrap_or(value) {
            Value::Str(text) if text.may_be_template() => self
                .engine()
                .parse_string(text)
                .and_then(|template| self.run(&template, text, Usage::Value)),
            Value::Str(text) if text.is_suspect() => self.report_untrusted(text),
            Value::Vaulted(ciphertext) => self
                .decrypt(ciphertext)
                .map_err(|it| it.with_kind(crate::error::ErrorKind::Undecryptable)),
            Value::DateTime(time) if time.zone.is_some() => Ok(Held::object(self, value.clone())),
            Value::List(list) => Ok(Sequence::stored(list.clone(), Some(self.clone())).into()),
            Value::Dict(dict) => Ok(Mapping::stored(dict.clone(), Some(self.clone())).into()),
            scalar => Ok(Object::Scalar(scalar.clone())),
        };
        opened.unwrap_or_else(Object::Marker)
    }

    fn report_untrusted(&self, text: &Str) -> Result<Object> {
        let message = "Encountered untrusted template or expression.";
        if self
            .engine()
            .config()
            .text(Setting::TemplarUntrustedTemplateBehavior)
            == "error"
        {
            fail!("{message}");
        }
        crate::event::warn(message);
        Ok(text.untrusted().into())
    }

    pub fn open_variable(&self, variable: Variable) -> Object {
        match variable {
            Variable::Stored(value) => self.open(&value),
            Variable::Expression(text) => parse_trusted(self, &text)
                .and_then(|parsed| self.usual().run(&parsed, &text, Usage::Value))
                .unwrap_or_else(Object::Marker),
            Variable::Mapping(entries) => {
                Mapping::fetched(Role::Dict, entries, self.clone()).into()
            }
            Variable::Scope(variables) => {
                let scope = Scope(Rc::new(Inner {
                    root: Some(self.root().clone()),
                    ..Inner::new(self.templar().with_variables(variables.clone()))
                }));
                let scope = scope.outermost(|manner| manner.forgiving(true));
                Mapping::fetched(Role::Host, variables, scope).into()
            }
        }
    }

    /// If the variable fails, its name joins the chain that the error shows.
    pub fn open_named(&self, name: &str, variable: Variable) -> Object {
        let Variable::Stored(value) = variable else {
            return match variable {
                Variable::Mapping(hosts) if name == "hostvars" => {
                    let hosts = text_mode::hosts(self.engine().config(), hosts);
                    Mapping::fetched(Role::Hosts, hosts, self.clone()).into()
                }
                other => self.open_variable(other),
            };
        };
        match self.open(&value) {
            Object::Marker(error) => {
                let place = value
                    .origin()
                    .map(|origin| format!(" ({origin})"))
                    .unwrap_or_default();
                let link = format!("Needed by the variable '{name}'{place}.");
                let is_new = error.help().is_none_or(|chain| !chain.contains(&link));
                Object::Marker(if is_new { error.with_help(link) } else { error })
            }
            opened => opened,
        }
    }

    fn decrypt(&self, ciphertext: &Str) -> Result<Object> {
        let text = self
            .engine()
            .loader()
            .decrypt(ciphertext)
            .map_err(|error| {
                self.notes()
                    .undecryptable
                    .borrow_mut()
                    .push(ciphertext.clone());
                error
                    .context("Attempt to use undecryptable variable")
                    .at(ciphertext.origin())
            })?;
        Ok(Str::decrypted(text, ciphertext.clone()).into())
    }

    /// The ciphertext behind the unchanged value of a `!vault` variable, whether it could be
    /// decrypted or not.
    pub fn ciphertext(&self, object: &Object) -> Option<Str> {
        let Object::Marker(error) = object else {
            return object.as_text()?.ciphertext().cloned();
        };
        self.notes()
            .undecryptable
            .borrow()
            .iter()
            .find(|ciphertext| ciphertext.origin() == error.origin())
            .cloned()
    }

    pub(super) fn note_embedded_literal(&self, literal: &Str, origin: Option<&Origin>) {
        if let Some(origin) =
            origin.filter(|_| self.engine().config().flag(Setting::AllowEmbeddedTemplates))
        {
            self.notes()
                .embedded
                .borrow_mut()
                .insert(literal.as_ptr(), literal.with_origin(origin.clone()));
        }
    }

    pub fn has_embedded_literals(&self) -> bool {
        !self.notes().embedded.borrow().is_empty()
    }

    /// Renders a string if it is a literal that the user wrote inside a template.
    pub fn render_if_embedded(&self, text: &Str) -> Option<Object> {
        let trusted = self.notes().embedded.borrow().get(&text.as_ptr())?.clone();
        let advice = "Jinja constant strings should not contain embedded templates. \
                      This feature will be disabled by default in ansible-core 2.23.";
        if self.manner().is_none() {
            event::warn_at(advice, trusted.origin());
        }
        Some(self.open(&trusted.into()))
    }

    /// The text that stands for an error in a lossy rendering. Any other rendering fails.
    pub fn recover(&self, error: &Error) -> Result<String> {
        let notes = self.notes();
        if !notes.recovers.is_some_and(|recovers| recovers(error)) {
            return Err(error.clone());
        }
        notes.recovered.borrow_mut().push(error.clone());
        Ok(format!(
            "<< error {} - {error} >>",
            notes.recovered.borrow().len()
        ))
    }

    pub fn warn_of_recoveries(&self) {
        let errors: Vec<_> = self.notes().recovered.take().into_iter().zip(1..).collect();
        for group in errors.chunk_by(|(left, _), (right, _)| left.origin() == right.origin()) {
            let list: String = group
                .iter()
                .map(|(error, number)| format!("\nerror {number} - {error}"))
                .collect();
            let plural = if group.len() == 1 { "" } else { "s" };
            event::warn_at(
                format!("Encountered {} template error{plural}.{list}", group.len()),
                group[0].0.origin(),
            );
        }
    }
}
