//! Filters, tests, methods and globals: typed functions in tables, called with Python's rules for
//! arguments.

use std::ops::Deref;
use std::rc::Rc;
use std::sync::LazyLock;

use foldhash::HashMap;
use num_bigint::BigInt;

use super::eval::Scope;
use super::object::{Dynamic, Mapping, Object, Sequence};
use super::stdlib::time;
use super::{Engine, collections, filters, foreign, held, predicates};
use crate::config::Subject;
use crate::error::{Error, ErrorKind, Result};
use crate::loader::{PluginKind, short_name};
use crate::value::{DateTime, Str, Value};

pub struct Function {
    pub names: &'static [&'static str],
    /// Otherwise an argument that is a marker becomes the result, and the function is not run.
    pub accepts_markers: bool,
    /// ansible-core's own filter is run where this one finds something [`ErrorKind::Unsupported`].
    pub may_fall_back: bool,
    /// It reads too little of a literal to be worth the copy that [`Object::copy_literals`] makes.
    pub only_peeks: bool,
    pub run: fn(&mut Call) -> Result<Object>,
}

/// Builds a table. A line gives the names, the parameters as a template spells them, and the
/// result: `"center"(value: Text, width: i64 = 80) => center(&value, width)?;`. Brackets after the
/// names set a flag.
macro_rules! functions {
    ($(
        $($name:literal)|+ $([$flag:ident])? ($($parameter:ident: $type:ty $(= $default:expr)?),*) => $body:expr;
    )*) => {
        &[$($crate::template::function::Function {
            names: &[$($name),+],
            $($flag: true,)?
            run: |call| {
                $(let $parameter: $type = $crate::template::function::Parameter::take(
                    call,
                    stringify!($parameter),
                    || None $(.or(Some($crate::template::object::Object::from($default))))?,
                )?;)*
                call.finish()?;
                Ok($crate::template::object::Object::from($body))
            },
            ..$crate::template::function::Function::WITHOUT_FLAGS
        }),*]
    };
}

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Object>,
    pub named: Vec<(Str, Object)>,
}

impl Arguments {
    /// Warns of what the matched release lacks in this call.
    pub fn vet(&self, scope: &Scope, subject: Subject, name: &str) {
        let is_given = |option: &str, _: Option<&str>| self.named.iter().any(|it| it.0 == option);
        let release = scope.engine().config().release();
        release
            .objections(subject, name, is_given)
            .into_iter()
            .for_each(crate::event::warn);
    }

    pub fn first_marker(&self) -> Option<Object> {
        self.positional
            .iter()
            .chain(self.named.iter().map(|(_, value)| value))
            .find(|it| it.is_marker())
            .cloned()
    }

    pub fn take_named(&mut self, name: &str) -> Option<Object> {
        let index = self.named.iter().position(|(given, _)| *given == name)?;
        Some(self.named.remove(index).1)
    }

    pub fn copy_literals(mut self, scope: &Scope) -> Arguments {
        for argument in self
            .positional
            .iter_mut()
            .chain(self.named.iter_mut().map(|(_, value)| value))
        {
            *argument = std::mem::replace(argument, Object::NONE).copy_literals(scope);
        }
        self
    }

    /// The same arguments, after the thing that a filter or a method is applied to.
    pub fn after(mut self, subject: Object) -> Arguments {
        self.positional.insert(0, subject);
        self
    }
}

/// The arguments that no parameter has taken yet.
pub struct Call<'a> {
    scope: &'a Scope,
    positional: std::vec::IntoIter<Object>,
    named: Arguments,
}

impl Call<'_> {
    fn next(&mut self, name: &str) -> Result<Option<Object>> {
        match (self.positional.next(), self.named.take_named(name)) {
            (Some(_), Some(_)) => fail!("got multiple values for argument '{name}'"),
            (positional, named) => Ok(positional.or(named)),
        }
    }

    pub fn finish(&self) -> Result<()> {
        match (self.positional.len(), self.named.named.first()) {
            (0, None) => Ok(()),
            (0, Some((name, _))) => fail!("got an unexpected keyword argument '{name}'"),
            (surplus, _) => fail!("got {surplus} more positional argument(s) than it takes"),
        }
    }
}

impl Function {
    pub const WITHOUT_FLAGS: Function = Function {
        names: &[],
        accepts_markers: false,
        may_fall_back: false,
        only_peeks: false,
        run: |_| Ok(Object::NONE),
    };

    pub fn call(&self, scope: &Scope, arguments: Arguments) -> Result<Object> {
        let Arguments { positional, named } = arguments;
        let named = Arguments {
            positional: Vec::new(),
            named,
        };
        (self.run)(&mut Call {
            scope,
            positional: positional.into_iter(),
            named,
        })
    }

    pub fn find(table: &'static [Function], name: &str) -> Option<&'static Function> {
        table.iter().find(|function| function.names.contains(&name))
    }
}

/// A global function, or a method with the thing that it belongs to.
pub struct Bound {
    pub function: &'static Function,
    pub subject: Option<Object>,
}

impl Bound {
    pub fn method(
        table: &'static [Function],
        name: &str,
        subject: impl FnOnce() -> Object,
    ) -> Option<Object> {
        Function::find(table, name).map(|function| {
            Object::dynamic(Bound {
                function,
                subject: Some(subject()),
            })
        })
    }
}

impl Dynamic for Bound {
    fn type_name(&self) -> &'static str {
        if self.subject.is_some() {
            "builtin_function_or_method"
        } else {
            "function"
        }
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn accepts_markers(&self) -> bool {
        self.function.accepts_markers
    }

    fn call(self: Rc<Self>, scope: &Scope, mut arguments: Arguments) -> Result<Object> {
        arguments.positional.splice(0..0, self.subject.clone());
        self.function.call(scope, arguments)
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    Filter,
    Test,
}

type Index = HashMap<&'static str, &'static Function>;

fn index(tables: &[&'static [Function]]) -> Index {
    let functions = tables.iter().flat_map(|table| table.iter());
    functions
        .flat_map(|function| function.names.iter().map(move |name| (*name, function)))
        .collect()
}

impl Kind {
    fn word(self) -> &'static str {
        self.of_plugin().word()
    }

    pub fn index(self) -> &'static Index {
        static FILTERS: LazyLock<Index> = LazyLock::new(|| index(filters::TABLES));
        static TESTS: LazyLock<Index> = LazyLock::new(|| index(predicates::TABLES));
        match self {
            Kind::Filter => &FILTERS,
            Kind::Test => &TESTS,
        }
    }

    pub fn builtin(self, name: &str) -> Option<&'static Function> {
        self.index().get(short_name(name)).copied()
    }

    pub fn of_plugin(self) -> PluginKind {
        match self {
            Kind::Filter => PluginKind::Filter,
            Kind::Test => PluginKind::Test,
        }
    }

    /// Also finds what is native in an installed collection, and plugins. `builtin` is what
    /// [`Kind::builtin`] gives.
    pub fn available(
        self,
        engine: &Engine,
        name: &str,
        builtin: Option<&'static Function>,
    ) -> Result<Option<Found>> {
        let native = match (self, builtin) {
            (Kind::Filter, None) => {
                let native = |name: Str| {
                    collections::FILTERS
                        .iter()
                        .find_map(|table| Function::find(table, &name))
                };
                engine.installed_name(self.word(), name).and_then(native)
            }
            (_, builtin) => builtin,
        };
        let may_be_foreign =
            native.is_none() || foreign::may_override(engine.loader(), self.of_plugin(), name);
        let plugin = if may_be_foreign {
            foreign::find(engine, self.of_plugin(), name)?
        } else {
            None
        };
        Ok(plugin.map(Found::Foreign).or(native.map(Found::Native)))
    }

    pub fn find(
        self,
        engine: &Engine,
        name: &str,
        builtin: Option<&'static Function>,
    ) -> Result<Found> {
        self.available(engine, name, builtin)?.ok_or_else(|| {
            let mut known: Vec<_> = self.index().keys().collect();
            known.sort();
            Error::general(format!("No {} named '{name}'.", self.word()))
                .suggesting(short_name(name), known)
        })
    }

    /// Applies a filter or a test. What goes wrong becomes a marker, from 2.19 on.
    pub fn apply(
        self,
        found: Found,
        name: &str,
        scope: &Scope,
        arguments: Arguments,
    ) -> Result<Object> {
        if matches!(found, Found::Native(_)) {
            let subject = match self {
                Kind::Filter => Subject::Filter,
                Kind::Test => Subject::Test,
            };
            arguments.vet(scope, subject, short_name(name));
        }
        if let Some(mode) = scope.engine().text_mode() {
            return mode.apply(self, found, name, scope, arguments);
        }

        let (Found::Native(&Function {
            accepts_markers, ..
        })
        | Found::Foreign(foreign::Plugin { accepts_markers })) = found;
        if let Some(marker) = (!accepts_markers)
            .then(|| arguments.first_marker())
            .flatten()
        {
            return Ok(marker);
        }
        let only_peeks = matches!(
            (self, found),
            (Kind::Test, _)
                | (
                    _,
                    Found::Native(Function {
                        only_peeks: true,
                        ..
                    })
                )
        );
        let arguments = if only_peeks {
            arguments
        } else {
            arguments.copy_literals(scope)
        };
        let result = self.run(found, name, scope, arguments);
        Ok(result.map_or_else(Object::Marker, |result| result.copy_literals(scope)))
    }

    pub fn run(
        self,
        found: Found,
        name: &str,
        scope: &Scope,
        arguments: Arguments,
    ) -> Result<Object> {
        let disguises_secret = filters::disguises_secret(name, &arguments);
        let result = match found {
            Found::Native(_) if held::is_among(&arguments, scope) => {
                foreign::apply(scope, self.of_plugin(), name, &arguments)
            }
            Found::Native(function) if function.may_fall_back => {
                match function.call(scope, arguments.clone()) {
                    Err(error) if foreign::can_fall_back(&error) => {
                        foreign::apply(scope, self.of_plugin(), name, &arguments)
                    }
                    result => result.map_err(foreign::with_remedy),
                }
            }
            Found::Native(function) => function.call(scope, arguments),
            Found::Foreign(_) => foreign::apply(scope, self.of_plugin(), name, &arguments),
        };
        if disguises_secret && let Some(text) = result.as_ref().ok().and_then(Object::as_str) {
            scope.engine().config().hide_from_reports(text);
        }
        result
            .and_then(Object::within_limits)
            .map_err(|error| blame(error, self.word(), name))
    }
}

#[derive(Clone, Copy)]
pub enum Found {
    Native(&'static Function),
    Foreign(foreign::Plugin),
}

/// Names the plugin that failed, unless the error is another template's, and only passed through
/// it.
pub fn blame(error: Error, kind: &str, name: &str) -> Error {
    if error.kind() == ErrorKind::Undefined || error.origin().is_some() {
        return error;
    }
    let collection = if name.contains('.') || kind == "lookup" {
        ""
    } else {
        "ansible.builtin."
    };
    error.context(format_args!(
        "The {kind} plugin '{collection}{name}' failed"
    ))
}

/// How a parameter gets its value from a call.
pub trait Parameter: Sized {
    fn take(call: &mut Call, name: &str, default: fn() -> Option<Object>) -> Result<Self>;
}

/// A type that one argument can be checked against and turned into.
pub trait FromObject: Sized {
    fn from_object(object: Object) -> Result<Self>;
}

impl<T: FromObject> Parameter for T {
    fn take(call: &mut Call, name: &str, default: fn() -> Option<Object>) -> Result<T> {
        match call.next(name)?.or_else(default) {
            Some(argument) => T::from_object(argument),
            None => fail!("missing the required argument '{name}'"),
        }
    }
}

/// A parameter whose default is `None`.
impl<T: FromObject> Parameter for Option<T> {
    fn take(call: &mut Call, name: &str, _: fn() -> Option<Object>) -> Result<Option<T>> {
        call.next(name)?
            .filter(|argument| !argument.is_none())
            .map(T::from_object)
            .transpose()
    }
}

/// `*args`
pub struct Rest(pub Vec<Object>);

impl Parameter for Rest {
    fn take(call: &mut Call, _: &str, _: fn() -> Option<Object>) -> Result<Rest> {
        Ok(Rest(call.positional.by_ref().collect()))
    }
}

/// `*args, **kwargs`
impl Parameter for Arguments {
    fn take(call: &mut Call, _: &str, _: fn() -> Option<Object>) -> Result<Arguments> {
        Ok(Arguments {
            positional: call.positional.by_ref().collect(),
            ..std::mem::take(&mut call.named)
        })
    }
}

/// No argument, but the scope of the template that calls.
impl Parameter for Scope {
    fn take(call: &mut Call, _: &str, _: fn() -> Option<Object>) -> Result<Scope> {
        Ok(call.scope.clone())
    }
}

/// Any argument, as `str` writes it. A parameter of type [`Str`] takes only strings.
pub struct Text(pub Str);

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

fn expected(wanted: &str, object: &Object) -> Error {
    object.refuse(|name| format!("expected {wanted}, not '{name}'"))
}

/// Python's functions for paths take a `Path` as well as a string.
fn held_path(object: &Object) -> Option<Str> {
    held::operate("path", &[object])?.ok()?.as_text().cloned()
}

macro_rules! from_object {
    ($($type:ty => |$it:ident| $converted:expr,)*) => {
        $(impl FromObject for $type {
            fn from_object($it: Object) -> Result<$type> {
                $converted
            }
        })*
    };
}

from_object! {
    Object => |it| Ok(it),
    Value => |it| it.to_value(),
    Text => |it| it.to_text().map(Text),
    bool => |it| it.is_truthy(),
    Vec<Object> => |it| it.items(),
    Str => |it| it.as_text().cloned().or_else(|| held_path(&it)).ok_or_else(|| expected("a string", &it)),
    i64 => |it| it.as_int().ok_or_else(|| expected("an integer", &it)),
    BigInt => |it| it.as_bigint().ok_or_else(|| expected("an integer", &it)),
    DateTime => |it| time::moment(&it).ok_or_else(|| expected("a date", &it)),
    f64 => |it| it.as_f64().ok_or_else(|| expected("a number", &it)),
    Rc<Sequence> => |it| if let Object::List(list) = it { Ok(list) } else { Err(expected("a list", &it)) },
    Rc<Mapping> => |it| match held::as_data(it)? { Object::Dict(dict) => Ok(dict), other => Err(expected("a dictionary", &other)) },
}

/// A string as UTF-8, bytes as they are, and anything else as `str` writes it.
pub struct Bytes(pub Vec<u8>);

impl FromObject for Bytes {
    fn from_object(object: Object) -> Result<Bytes> {
        Ok(Bytes(if let Object::Scalar(Value::Bytes(bytes)) = object {
            bytes.to_vec()
        } else {
            tine_utils::surrogates::encode(&object.to_text()?)
        }))
    }
}
