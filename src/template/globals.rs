//! The names that every template knows: Jinja's global functions, and Ansible's.

use std::cell::Cell;
use std::rc::Rc;

use chrono::{Local, Utc};

use super::Engine;
use super::eval::Scope;
use super::function::{Arguments, Bound, Function, Rest};
use super::lookups::lookup;
use super::methods::updated;
use super::object::{Dynamic, Mapping, Object, Range, Tuple};
use super::stdlib::time;
use crate::error::{Error, Result};
use crate::value::{Str, Value};

const GLOBALS: &[Function] = functions! {
    "lookup" [accepts_markers] (scope: Scope, _name: Str, arguments: Arguments) =>
        lookup(&scope, &_name, arguments, false)?;
    "query" | "q" [accepts_markers] (scope: Scope, _name: Str, arguments: Arguments) =>
        lookup(&scope, &_name, arguments, true)?;
    "range"(first: i64, stop: Option<i64>, step: i64 = 1) => range(first, stop, step)?;
    // Before 2.19 it could hold undefined values, as a literal can.
    "dict"(scope: Scope, arguments: Arguments) =>
        if scope.manner().is_some() { new_dict(arguments)?.into_literal() } else { new_dict(arguments)? };
    "namespace"(arguments: Arguments) => Object::dynamic(Namespace(new_dict(arguments)?));
    "undef" [accepts_markers] (hint: Option<Str>) => Object::undefined(
        hint.as_deref().filter(|hint| !hint.is_empty()).unwrap_or("Mandatory variable has not been overridden"),
    );
    // A failure that has been passed on as plain data. See `lookups::deferring`.
    "_fail"(message_in_hex: Str) =>
        Object::Marker(Error::general(String::from_utf8_lossy(&hex::decode(&*message_in_hex).unwrap_or_default())));
    "now"(utc: bool = false, fmt: Option<Str>) => now(utc, fmt.as_deref());
    "cycler"(items: Rest) => cycler(items.0)?;
    "joiner"(sep: Value = ", ") => Object::dynamic(Joiner { separator: sep, used: Cell::new(false) });
    "lipsum"(n: i64 = 5, html: bool = true, min: i64 = 20, max: i64 = 100) => lipsum(n, html, min, max)?;
};

pub fn find(engine: &Engine, name: &str) -> Option<Object> {
    if name == "omit" {
        let placeholder = engine.text_mode().map(|mode| (&mode.omit).into());
        return placeholder.or(Some(Value::Omit.into()));
    }
    Function::find(GLOBALS, name).map(|function| {
        Object::dynamic(Bound {
            function,
            subject: None,
        })
    })
}

fn range(first: i64, stop: Option<i64>, step: i64) -> Result<Object> {
    if step == 0 {
        fail!("range() arg 3 must not be zero");
    }
    let (start, stop) = stop.map_or((0, first), |stop| (first, stop));
    Ok(Object::Range(Range { start, stop, step }))
}

fn new_dict(arguments: Arguments) -> Result<Mapping> {
    let dict = Mapping::default();
    updated(&dict, arguments)?;
    Ok(dict)
}

fn now(utc: bool, format: Option<&str>) -> Object {
    crate::template::chance::note_draw();
    let now = time::naive(if utc {
        Utc::now().naive_utc()
    } else {
        Local::now().naive_local()
    });
    format
        .filter(|format| !format.is_empty())
        .map_or(now.into(), |format| time::strftime(format, &now).into())
}

fn lipsum(paragraphs: i64, html: bool, least: i64, most: i64) -> Result<Object> {
    const WORDS: [&str; 12] = [
        "lorem", "ipsum", "dolor", "sit", "amet", "elit", "sed", "tempor", "magna", "enim",
        "minim", "veniam",
    ];
    if least < 1 || most <= least {
        fail!("min must be positive and less than max");
    }
    super::limits::check_items(paragraphs.max(0).saturating_mul(most) as usize)?;
    let paragraph = |_| {
        let words: String = (1..fastrand::i64(least..most))
            .map(|_| format!(" {}", WORDS[fastrand::usize(..12)]))
            .collect();
        if html {
            format!("<p>Lorem{words}.</p>")
        } else {
            format!("Lorem{words}.")
        }
    };
    Ok((0..paragraphs)
        .map(paragraph)
        .collect::<Vec<_>>()
        .join(if html { "\n" } else { "\n\n" })
        .into())
}

/// The one thing whose attributes `{% set %}` can change, and so carry out of a loop.
pub struct Namespace(pub Mapping);

impl Dynamic for Namespace {
    fn type_name(&self) -> &'static str {
        "Namespace"
    }

    fn attribute(self: Rc<Self>, name: &str) -> Result<Option<Object>> {
        self.0.get(&name.into())
    }

    fn text(&self) -> Result<String> {
        Ok(format!(
            "<Namespace {}>",
            Object::from(self.0.copy()?).repr()?
        ))
    }
}

struct Cycler {
    items: Tuple,
    position: Cell<usize>,
}

fn cycler(items: Vec<Object>) -> Result<Object> {
    if items.is_empty() {
        fail!("at least one item has to be provided");
    }
    Ok(Object::dynamic(Cycler {
        items: Tuple { items, fields: &[] },
        position: Cell::new(0),
    }))
}

impl Cycler {
    /// Returns the current item, and moves to the place that `next` gives.
    fn step(&self, next: fn(usize) -> usize) -> Object {
        let items = &self.items.items;
        items[self
            .position
            .replace(next(self.position.get()) % items.len())]
        .clone()
    }
}

impl Dynamic for Cycler {
    fn type_name(&self) -> &'static str {
        "Cycler"
    }

    fn attribute(self: Rc<Self>, name: &str) -> Result<Option<Object>> {
        const METHODS: &[Function] = functions! {
            "next"(this: Object) => this.downcast::<Cycler>().map(|cycler| cycler.step(|position| position + 1));
            "reset"(this: Object) => this.downcast::<Cycler>().map(|cycler| drop(cycler.step(|_| 0)));
        };
        Ok(match name {
            "current" => Some(self.step(|position| position)),
            _ => Bound::method(METHODS, name, || Object::Dynamic(self)),
        })
    }
}

struct Joiner {
    separator: Value,
    used: Cell<bool>,
}

impl Dynamic for Joiner {
    fn type_name(&self) -> &'static str {
        "Joiner"
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(self: Rc<Self>, _: &Scope, _: Arguments) -> Result<Object> {
        Ok(if self.used.replace(true) {
            (&self.separator).into()
        } else {
            "".into()
        })
    }
}
