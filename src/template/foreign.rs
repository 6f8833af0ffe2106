//! Filters, tests and lookups in Python, and the variables that they may ask for.

use super::eval::Scope;
use super::exchange::Exchange;
use super::function::Arguments;
use super::lookups::deferring;
use super::object::Object;
use super::{Engine, Variable, Variables};
use crate::config::Installation;
use crate::dict;
use crate::error::{Error, ErrorKind, Result};
use crate::event::Enquiry;
use crate::loader::{Loader, PluginKind, short_name, split_qualified};
use crate::python::{self, Query, Serve, Verb};
use crate::value::{Dict, Str, Value};

/// A filter or a test that Python has.
#[derive(Clone, Copy)]
pub struct Plugin {
    pub accepts_markers: bool,
}

/// Whether a project may have its own plugin in the place of a built-in one.
pub fn may_override(loader: &Loader, kind: PluginKind, name: &str) -> bool {
    let short = name.strip_prefix("ansible.legacy.").unwrap_or(name);
    if kind == PluginKind::Lookup {
        loader.local_plugins(kind).files.contains_key(short)
    } else {
        !short.contains('.') && python::may_provide(loader, kind, short)
    }
}

/// Whether it is worth starting Python to look for a name that is not built in.
pub fn may_exist(loader: &Loader, kind: PluginKind, name: &str) -> Result<bool> {
    let short = short_name(name);
    if let Some((collection, _)) = split_qualified(short) {
        return Ok(loader.find_collection(collection).is_some());
    }

    let local = &loader.local_plugins(kind).files;
    let may_be_local = if kind == PluginKind::Lookup {
        local.contains_key(short)
    } else {
        !local.is_empty()
    };
    Ok(may_be_local
        || loader
            .runtime("ansible.builtin")?
            .route(kind.word(), short)
            .is_some())
}

/// `None` if there is no such plugin, or only the built-in one.
pub fn find(engine: &Engine, kind: PluginKind, name: &str) -> Result<Option<Plugin>> {
    if !may_exist(engine.loader(), kind, name)? {
        return Ok(None);
    }
    engine.foreign_plugin(kind, name, || {
        let found = call(
            engine.loader(),
            Verb::FindPlugin,
            (kind, name),
            Dict::new(),
            &python::serve_nothing,
        )?;
        let flag = |name| found.get(name).is_some_and(Value::is_truthy);
        Ok(found.is_truthy().then(|| {
            (!flag("is_builtin")).then(|| Plugin {
                accepts_markers: flag("accepts_markers"),
            })
        }))
    })
}

/// Whether tine's own filter or lookup has failed where the one of the installed ansible-core may
/// not.
pub fn can_fall_back(error: &Error) -> bool {
    is_own_limit(error) && Installation::find().is_some()
}

fn is_own_limit(error: &Error) -> bool {
    // An error with a place is that of another template, which has had its chance.
    error.kind() == ErrorKind::Unsupported && error.origin().is_none()
}

/// For an error of a filter or a lookup that could not fall back.
pub fn with_remedy(error: Error) -> Error {
    match is_own_limit(&error) {
        true => {
            error.with_help("With an installed ansible-core, tine would try its plugin for this.")
        }
        false => error,
    }
}

pub fn apply(scope: &Scope, kind: PluginKind, name: &str, arguments: &Arguments) -> Result<Object> {
    call_with(scope, Verb::ApplyPlugin, (kind, name), arguments)?
}

pub fn lookup(scope: &Scope, name: &str, arguments: &Arguments) -> Result<Result<Vec<Object>>> {
    Ok(call_with(
        scope,
        Verb::RunLookup,
        (PluginKind::Lookup, name),
        arguments,
    )?
    .and_then(|items| items.items_with_markers()))
}

/// The outer error is about the arguments, and the inner one is the plugin's own.
fn call_with(
    scope: &Scope,
    verb: Verb,
    plugin: (PluginKind, &str),
    arguments: &Arguments,
) -> Result<Result<Object>> {
    super::chance::note_plugin();
    let exchange = Exchange::of_call(scope, arguments);
    let mut has_markers = false;
    let mut export = |argument: &Object| match exchange.export(argument) {
        Err(_) => {
            has_markers = true;
            deferring(argument)
        }
        exported => exported,
    };
    let positional = arguments
        .positional
        .iter()
        .map(&mut export)
        .collect::<Result<Value>>()?;
    let named = arguments
        .named
        .iter()
        .map(|(name, value)| Ok((name, export(value)?)))
        .collect::<Result<Dict>>()?;

    let args = dict! { "positional" => positional, "named" => named, "has_markers" => has_markers };
    let variables = &**scope.templar().variables();
    let about_variables = |query: Query| match query.into_enquiry()? {
        Enquiry::Names(None) => with_unlisted(variables).map(Value::from_iter),
        other => serve_variables(variables, &other),
    };
    let serve = |query| exchange.serve(query, &about_variables);
    let answer = call(scope.engine().loader(), verb, plugin, args, &serve);

    Ok(answer.and_then(|answer| {
        let all = arguments
            .positional
            .iter()
            .chain(arguments.named.iter().map(|(_, value)| value));
        for (argument, content) in all.zip(
            answer
                .get("changed")
                .map(Value::as_items)
                .unwrap_or_default(),
        ) {
            exchange.write_back(argument, content)?;
        }

        let result = answer.get("result").unwrap_or(&Value::None);
        if has_markers {
            scope.open(result).defined()
        } else {
            Ok(exchange.import(result))
        }
    }))
}

fn call(
    loader: &Loader,
    verb: Verb,
    plugin: (PluginKind, &str),
    mut args: Dict,
    serve: Serve,
) -> Result<Value> {
    let kind = plugin.0.word();
    let name = plugin.1;
    let plugin = Value::from_iter([kind, name]);
    args.insert("plugin", &plugin);

    let need = format_args!("the {kind} plugin '{name}'");
    let session = python::session_for(loader, Some(&plugin), need)?;
    session.call(loader, verb, args, serve)
}

fn with_unlisted(variables: &dyn Variables) -> Result<Vec<Str>> {
    let mut all = names(variables)?;
    for name in variables.unlisted_names() {
        if !all.contains(&name) && matches!(variables.get(&name), Ok(Some(_))) {
            all.push(name);
        }
    }
    Ok(all)
}

/// Answers a plugin that asks for variables.
pub fn serve_variables(variables: &dyn Variables, enquiry: &Enquiry) -> Result<Value> {
    let hosts = match variables.get("hostvars")? {
        Some(Variable::Mapping(hosts)) => hosts,
        _ => std::sync::Arc::new(Dict::new()),
    };

    let about = |host: &Option<Str>, answer: &dyn Fn(&dyn Variables) -> Result<Value>| {
        let Some(host) = host else {
            return answer(variables);
        };
        match hosts.get(host)? {
            Some(Variable::Scope(of_host) | Variable::Mapping(of_host)) => answer(&*of_host),
            _ => Ok(Value::None),
        }
    };

    match enquiry {
        Enquiry::Names(host) => about(host, &|its| names(its).map(Value::from_iter)),
        Enquiry::Values(host, names) => about(host, &|its| values(its, names).map(Value::from)),
        Enquiry::HostNames => hosts.names().map(Value::from_iter),
        _ => Err(enquiry.refusal()),
    }
}

/// All variables but `hostvars`, not rendered.
pub fn stored_variables(variables: &dyn Variables) -> Result<Dict> {
    values(variables, &names(variables)?)
}

fn names(variables: &dyn Variables) -> Result<Vec<Str>> {
    let all = variables.names()?.into_iter();
    let names = all.filter(|name| name != "hostvars");
    Ok(names.map(|name| name.untrusted()).collect())
}

fn values(variables: &dyn Variables, names: &[Str]) -> Result<Dict> {
    let value = |name: &Str| variables.get(name)?.map_or(Ok(Value::None), stored);
    names.iter().map(|name| Ok((name, value(name)?))).collect()
}

fn stored(variable: Variable) -> Result<Value> {
    match variable {
        Variable::Stored(value) => Ok(value),
        Variable::Expression(text) => Ok(text.derive(format!("{{{{ {text} }}}}")).into()),
        Variable::Mapping(entries) | Variable::Scope(entries) => {
            stored_variables(&*entries).map(Value::from)
        }
    }
}
