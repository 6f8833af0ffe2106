//! `lookup()`, `query()` and `with_*`: what happens to terms before a lookup, and to its items
//! afterwards.

mod lists;

use super::eval::Scope;
use super::function::{Arguments, blame};
use super::limits::nested;
use super::object::{Object, Slot};
use super::{Engine, Lookup, Provider, Variable, chance, foreign, is_template, text_mode};
use crate::config::{Setting, Subject};
use crate::error::{Cause, Error, ErrorKind, Result};
use crate::event;
use crate::loader::{PluginKind, short_name};
use crate::value::{Origin, Str, Value};

pub fn lookup(
    scope: &Scope,
    name: &str,
    mut arguments: Arguments,
    always_list: bool,
) -> Result<Object> {
    let wants_list = arguments
        .take_named("wantlist")
        .map_or(Ok(false), |flag| flag.is_truthy())?
        || always_list;
    if scope.manner().is_some() {
        refuse_unsafe(scope, arguments.take_named("allow_unsafe"))?;
    }
    let errors = arguments
        .take_named("errors")
        .map(|word| word.to_text())
        .transpose()?;
    for term in &mut arguments.positional {
        *term = render_literals(scope, &Slot::lent(term.clone(), scope).get())?;
    }
    let items = match (run(scope, name, arguments, None)?, errors.as_deref()) {
        (Ok(items), _) if scope.manner().is_some() => Object::from(items).items()?,
        (Ok(items), _) => items,
        (Err(error), Some(mode @ ("warn" | "ignore"))) if !is_from_template(scope, &error) => {
            if mode == "warn" {
                event::warn(format!(
                    "An error occurred while running the lookup plugin '{name}': {error}"
                ));
            }
            Vec::new()
                .into_iter()
                .chain((!wants_list).then_some(Object::NONE))
                .collect()
        }
        (Err(error), _) => return Err(blame(error, "lookup", name)),
    };
    Ok(
        match (
            &items[..],
            items.iter().map(Object::as_str).collect::<Option<Vec<_>>>(),
        ) {
            _ if wants_list => items.into(),
            ([only], _) => only.clone(),
            ([_, ..], Some(texts)) => texts.join(",").into(),
            _ => items.into(),
        },
    )
}

/// Before 2.19 this made templates of what a lookup yields, which may be a host's text.
fn refuse_unsafe(scope: &Scope, argument: Option<Object>) -> Result<()> {
    let setting = || Ok(scope.engine().config().flag(Setting::AllowUnsafeLookups));
    if argument.map_or_else(setting, |flag| flag.is_truthy())? {
        return Err(Error::general(
            "The setting allow_unsafe_lookups and the argument allow_unsafe are not supported.",
        )
        .with_help(
            "What a lookup yields is never a template. Use the lookup `template` for one.",
        ));
    }
    Ok(())
}

/// Ansible passes the failure of a template through a lookup as a value, so `errors` has no say
/// over it. Before 2.19 that held only for something undefined.
fn is_from_template(scope: &Scope, error: &Error) -> bool {
    let has_line = error.origin().is_some_and(|origin| origin.line > 0);
    error.kind() == ErrorKind::Undefined || (has_line && scope.manner().is_none())
}

pub fn loop_items(scope: &Scope, name: &str, terms: &Value, action: &str) -> Result<Vec<Value>> {
    // Before 2.19 a name that lacks something stayed a template, which no file is called.
    let is_first_found = short_name(name) == "first_found";
    let scope = &scope.outermost(|manner| manner.forgiving(is_first_found));

    let terms = match terms {
        Value::Str(text) => scope
            .open(
                &text
                    .derive(text.trim_matches([' ', '\t', '\r', '\n']))
                    .into(),
            )
            .defined()?,
        other => scope.open(other).defined()?,
    };

    if terms.is_omit() {
        fail!("A template was resolved to an Omit scalar.");
    }

    // Nor did anything render a template that was left in the terms.
    let terms = match &terms {
        Object::List(list) if list.untouched().is_some() => terms,
        _ if scope.manner().is_some() => rebuild(&terms, &|leaf| Some(as_text(leaf)))?,
        _ => terms,
    };

    // Before 2.19 a lookup was given a dict as it was, and most of them walked its keys.
    let walks_keys = scope.manner().is_some() && !is_first_found && short_name(name) != "dict";
    let mut positional = match &terms {
        Object::List(list) => list.items(),
        Object::Dict(_) if walks_keys && matches!(short_name(name), "list" | "indexed_items") => {
            fail!("with_{} expects a list", short_name(name))
        }
        Object::Dict(_) if walks_keys => terms.items()?,
        _ => vec![terms],
    };
    if is_first_found {
        positional = without_undefined(&positional.into())?.items_with_markers()?;
    }
    let items = run(
        scope,
        name,
        Arguments {
            positional,
            named: Vec::new(),
        },
        Some(action),
    )?;
    let items = items.map_err(|error| blame(error, "lookup", name))?;
    items
        .iter()
        .filter(|item| !item.is_omit())
        .map(|item| item.finish(scope))
        .collect()
}

/// What tine's own lookup is called, if it has one that this name leads to.
pub fn native_name(engine: &Engine, name: &str) -> Option<Str> {
    let name = match short_name(name) {
        short if short == "flattened" || short.contains('.') => {
            engine.installed_name("lookup", short)?
        }
        short => short.into(),
    };
    native_names(engine)
        .contains(&name.as_str())
        .then_some(name)
}

pub fn native_names(engine: &Engine) -> Vec<&str> {
    let lazy = lists::LOOKUPS.iter().map(|(name, _)| *name).chain(["vars"]);
    engine
        .plugins()
        .lookup_names()
        .into_iter()
        .chain(lazy)
        .collect()
}

/// `None` if there is no such lookup. It is an error if only a missing ansible-core could tell.
pub fn provider(engine: &Engine, name: &str) -> Result<Option<Provider>> {
    let is_native = native_name(engine, name).is_some();
    let may_be_foreign =
        !is_native || foreign::may_override(engine.loader(), PluginKind::Lookup, name);
    let is_foreign = may_be_foreign && foreign::find(engine, PluginKind::Lookup, name)?.is_some();
    Ok(if is_foreign {
        Some(Provider::Python)
    } else {
        is_native.then_some(Provider::Native)
    })
}

/// The outer error is about the call, and the inner one is the lookup's own, which
/// `errors='ignore'` can hide.
type Outcome = Result<Result<Vec<Object>>>;

fn run(scope: &Scope, name: &str, arguments: Arguments, action: Option<&str>) -> Outcome {
    chance::note_plugin();
    if matches!(provider(scope.engine(), name)?, Some(Provider::Python)) {
        return foreign::lookup(scope, name, &arguments);
    }
    let native =
        native_name(scope.engine(), name).ok_or_else(|| not_found(scope.engine(), name))?;
    arguments.vet(scope, Subject::Lookup, &native);
    match run_native(scope, &native, arguments.clone(), action)? {
        Err(error) if foreign::can_fall_back(&error) => foreign::lookup(scope, name, &arguments),
        items => Ok(items.map_err(foreign::with_remedy)),
    }
}

fn not_found(engine: &Engine, name: &str) -> Error {
    let error = match short_name(name) {
        short if short.contains('.') => Error::general(format!(
            "The lookup plugin '{name}' was not found: no installed collection has it."
        )),
        short => Error::general(format!("The lookup plugin '{short}' was not found."))
            .suggesting(short, native_names(engine)),
    };
    error.because(Cause::NotInstalled)
}

fn run_native(
    scope: &Scope,
    name: &str,
    mut arguments: Arguments,
    action: Option<&str>,
) -> Outcome {
    // `default=undef()` makes a missing environment variable undefined. The lookup is given `omit`
    // in its place.
    let default = arguments
        .named
        .iter_mut()
        .find(|(option, value)| name == "env" && *option == "default" && value.is_marker());
    let unset = default.map(|(_, value)| std::mem::replace(value, Value::Omit.into()));
    if let Some(marker) = arguments.first_marker() {
        marker.defined()?;
    }
    if name == "vars" {
        return Ok(variables(scope, arguments));
    }
    if let Some((_, rearrange)) = lists::LOOKUPS.iter().find(|(known, _)| *known == name) {
        let mut terms = arguments.positional;
        if scope.manner().is_some() {
            terms = text_mode::terms(scope, name, &terms)?;
        }
        return Ok(rearrange(terms));
    }
    let terms = arguments
        .positional
        .iter()
        .map(Object::to_value)
        .collect::<Result<_>>()?;
    let options = arguments
        .named
        .iter()
        .map(|(option, value)| Ok((option, option_value(option, value)?)));
    let call = Lookup {
        name,
        terms,
        options: options.collect::<Result<_>>()?,
        templar: scope.templar(),
        action,
    };
    let items = nested(|| Ok(scope.engine().plugins().lookup(&call)))?
        .ok_or_else(|| not_found(scope.engine(), name))?;
    let restore = |item| match (item, &unset) {
        (Value::Omit, Some(marker)) => marker.clone(),
        (item, _) => item.into(),
    };
    Ok(items.map(|items| items.into_iter().map(restore).collect()))
}

/// A file may never read what is within the variables that it is given.
fn option_value(option: &str, value: &Object) -> Result<Value> {
    if option != "template_vars" {
        return value.to_value();
    }
    if has_tuple(value) {
        event::warn(
            "A tuple or a range in `template_vars` has become a list. That shows only if the file \
             prints it whole, or compares it. Ansible keeps it as it is.",
        );
    }
    (value.to_value()).or_else(|_| value.members().and_then(|_| deferring(value)))
}

/// What is stored holds none, so only what the template has built is gone through.
fn has_tuple(object: &Object) -> bool {
    let is_built = match object {
        Object::Tuple(_) | Object::Range(_) => return true,
        Object::List(list) => list.untouched().is_none(),
        Object::Dict(dict) => dict.untouched().is_none() && !dict.is_fetched(),
        _ => false,
    };
    is_built && nested(|| Ok(object.members()?.iter().any(has_tuple))).unwrap_or(false)
}

/// Plugins are given plain data, so a marker travels as a template that fails in the same way when
/// it is read.
pub fn deferring(object: &Object) -> Result<Value> {
    rebuild(object, &|leaf| Some(defer(leaf)))?.to_value()
}

fn defer(leaf: Object) -> Object {
    let Object::Marker(error) = &leaf else {
        return leaf;
    };
    let call = match leaf.is_undefined() {
        true => format!("undef(\"{}\")", error.message().replace(['"', '\\'], "'")),
        false => format!("_fail('{}')", hex::encode(error.message())),
    };
    Str::trusted(
        format!("{{{{ {call} }}}}"),
        error
            .origin()
            .cloned()
            .unwrap_or_else(|| Origin::new("<lookup>")),
    )
    .into()
}

/// The `vars` lookup is here, and not with the others, since what it yields is as lazy as any
/// variable.
fn variables(scope: &Scope, mut arguments: Arguments) -> Result<Vec<Object>> {
    let default = arguments
        .take_named("default")
        .filter(|default| !default.is_none());
    let read = |term: &Object| {
        let name = term.as_str().ok_or_else(|| {
            term.refuse(|kind| format!("Variable name must be 'str' not '{kind}'."))
        })?;
        let found: Option<Variable> = scope.templar().variables().get(name)?;
        let missing = || Object::undefined(format!("No variable named '{name}' was found."));
        let found = found.map(|variable| scope.open_named(name, variable));

        // Before 2.19 the default also stood in for a variable that lacks something.
        let takes_default = scope.manner().is_some() && default.is_some();
        Ok(found
            .filter(|found| !(takes_default && found.is_undefined()))
            .or_else(|| default.clone())
            .unwrap_or_else(missing))
    };
    arguments.positional.iter().map(read).collect()
}

/// `lookup('file', '{{ name }}')` is frowned upon, but works.
fn render_literals(scope: &Scope, term: &Object) -> Result<Object> {
    if !scope.has_embedded_literals() {
        return Ok(term.clone());
    }
    rebuild(term, &|leaf| {
        let rendered = leaf
            .as_text()
            .and_then(|text| scope.render_if_embedded(text));
        if rendered.is_none() && scope.manner().is_some() && leaf.as_str().is_some_and(is_template)
        {
            event::warn(
                "The braces in a lookup's term stay text, since the template has built it. Before \
                 2.19, ansible-core may render them. Write `name` in place of `'{{ name }}'`.",
            );
        }
        Some(rendered.unwrap_or(leaf))
    })
}

fn as_text(leaf: Object) -> Object {
    match leaf.as_text().filter(|text| text.may_be_template()) {
        Some(template) => template.untrusted().into(),
        None => leaf,
    }
}

fn without_undefined(terms: &Object) -> Result<Object> {
    rebuild(terms, &|leaf| {
        Some(leaf).filter(|leaf| !leaf.is_undefined())
    })
}

/// A copy of nested lists and dicts, with everything else in them replaced or dropped.
fn rebuild(object: &Object, change: &impl Fn(Object) -> Option<Object>) -> Result<Object> {
    let child = |item: Object| match item {
        Object::List(_) | Object::Tuple(_) | Object::Dict(_) => {
            Some(nested(|| rebuild(&item, change)))
        }
        leaf => change(leaf).map(Ok),
    };
    match object {
        Object::List(_) | Object::Tuple(_) => object
            .items_with_markers()?
            .into_iter()
            .filter_map(child)
            .collect(),
        Object::Dict(mapping) => {
            let entries = mapping.entries_with_markers()?.into_iter();
            let kept =
                entries.filter_map(|(key, value)| Some(child(value)?.map(|value| (key, value))));
            Ok(Object::dict(kept.collect::<Result<Vec<_>>>()?))
        }
        leaf => Ok(change(leaf.clone()).unwrap_or(Object::NONE)),
    }
}
