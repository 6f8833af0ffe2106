//! tine's side of `survey.py`. For each line `KIND NAME` it prints what the name comes to, as a
//! line of JSON.

use std::io::{self, Cursor, Write};
use std::sync::Arc;

use tine::config::Config;
use tine::error::{Error, Result};
use tine::loader::Loader;
use tine::python::{self, Code};
use tine::template::{Engine, Templar};
use tine::value::json::{self, Format};
use tine::value::{Dict, Origin, Str, Value};
use tine::{dict, lookup};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let config = Arc::new(Config::load()?);
    let loader = Arc::new(Loader::new(config.clone(), Default::default()));
    let engine = Engine::new(config, loader.clone(), Arc::new(lookup::Builtin::new()));
    for line in io::stdin().lines() {
        let line = line?;
        let found = match line.split_once(' ').ok_or("expected KIND NAME")? {
            ("module", name) => module(name, &loader),
            (kind, name) => plugin(kind, name, &engine),
        };
        let answer = found.unwrap_or_else(|error| dict! { "error" => error.message() });
        writeln!(
            io::stdout(),
            "{}",
            json::to_string(&answer.into(), &Format::default())
        )?;
    }
    python::shut_down();
    Ok(())
}

fn module(name: &str, loader: &Loader) -> Result<Dict> {
    let resolved = loader.resolve_action(&name.into(), &[])?;
    let mut files = Vec::new();
    if let Some(file) = &resolved.module_file
        && let Code::Python { core, own, .. } = &*python::code_of(file, loader)?
    {
        for bundle in [core, own] {
            let zip = zip::ZipArchive::new(Cursor::new(&bundle.zip))
                .map_err(|error| Error::general(error.to_string()))?;
            files.extend(zip.file_names().flatten().map(|name| Value::from(&*name)));
        }
    }
    Ok(
        dict! { "module" => resolved.module_file.as_ref(), "action" => resolved.action_file.as_ref(), "files" => files },
    )
}

fn plugin(kind: &str, name: &str, engine: &Arc<Engine>) -> Result<Dict> {
    let loads = if matches!(kind, "filter" | "test") {
        let question = Str::trusted(format!("'{name}' is {kind}"), Origin::new("<survey>"));
        Templar::new(engine, Arc::new(Dict::new())).evaluate(&question)?
    } else {
        let call = dict! { "plugin" => Value::from_iter([kind, name]) };
        python::session(engine.loader(), name)?.call(
            engine.loader(),
            python::Verb::FindPlugin,
            call,
            &python::serve_nothing,
        )?
    };
    Ok(
        dict! { "loads" => loads.is_truthy() && (kind != "lookup" || engine.may_have_lookup(name)?) },
    )
}
