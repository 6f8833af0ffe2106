//! Lookups that read files on the controller.

use std::path::{Path, PathBuf};

use tine_utils::paths;

use super::for_each_text;
use super::options::Options;
use crate::config::Change;
use crate::error::{Error, Result};
use crate::event;
use crate::template::stdlib::{path, text};
use crate::template::{FileOptions, Lookup, fail};
use crate::value::{Origin, Str, Value};

pub fn find(call: &Lookup, subfolder: &str, name: &str) -> Result<PathBuf> {
    let in_role = call.templar.variables().get("role_path")?.is_some();
    call.templar.engine().loader().find_for_lookup(
        &call.templar.search_path()?,
        subfolder,
        name,
        in_role,
    )
}

/// Decrypted if it is a vault.
pub fn read(call: &Lookup, name: &str) -> Result<(Vec<u8>, Origin)> {
    let missing = |error: Error| error.context("No such file or directory");
    let contents = find(call, "files", name)
        .map_err(missing)
        .and_then(|path| call.templar.engine().loader().read(&path));
    contents.map_err(|error| error.context(format_args!("Unable to access the file '{name}'")))
}

fn contents((bytes, origin): (Vec<u8>, Origin), strip_start: bool, strip_end: bool) -> Value {
    let text = tine_utils::surrogates::decode(&bytes);
    let text = text.trim_start_matches(|c| strip_start && text::is_space(c));
    let text = text.trim_end_matches(|c| strip_end && text::is_space(c));
    // The mark keeps `from_yaml` from quoting it.
    if origin.is_secret {
        Str::read_from(text, origin).into()
    } else {
        text.into()
    }
}

pub fn file(call: &Lookup) -> Result<Vec<Value>> {
    let options = Options::of(call);
    for_each_text(call, |name| {
        Ok([contents(
            read(call, name)?,
            options.flag("lstrip", false),
            options.flag("rstrip", true),
        )])
    })
}

pub fn unvault(call: &Lookup) -> Result<Vec<Value>> {
    for_each_text(call, |name| {
        let plain = contents(read(call, name)?, false, false);
        let config = call.templar.engine().config();
        config.treat_as_secret(&plain.to_text());
        Ok([plain])
    })
}

/// Only the last part of a pattern may have wildcards. The first folder with a match is the only
/// one used.
pub fn file_glob(call: &Lookup) -> Result<Vec<Value>> {
    for_each_text(call, |pattern| {
        let folders: Vec<PathBuf> = match (paths::dirname(pattern), paths::basename(pattern)) {
            ("", _) => call
                .templar
                .search_path()?
                .into_iter()
                .flat_map(|folder| [folder.join("files"), folder])
                .collect(),
            (folder, _) => find(call, "files", folder)
                .inspect_err(|_| {
                    event::warn(format!(
                        "Unable to find '{folder}' in expected paths (use -vvvvv to see paths)"
                    ))
                })
                .into_iter()
                .collect(),
        };
        let matches = |folder: &Path| {
            path::glob_files(&folder.join(paths::basename(pattern)).to_string_lossy())
        };
        Ok(folders
            .iter()
            .map(|folder| matches(folder))
            .find(|files| !files.is_empty())
            .unwrap_or_default())
    })
}

pub fn template(call: &Lookup) -> Result<Vec<Value>> {
    let options = Options::of(call);
    let mut file = FileOptions::default();
    for delimiter in [
        "variable_start_string",
        "variable_end_string",
        "comment_start_string",
        "comment_end_string",
    ] {
        if let Some(Err(cause)) = options
            .get(delimiter)
            .map(|given| file.syntax.set(delimiter, given))
        {
            fail!("{cause}");
        }
    }
    file.syntax.trim_blocks = options.flag("trim_blocks", true);
    file.variables = match options.get("template_vars") {
        Some(Value::Dict(variables)) => variables.clone(),
        Some(other) => fail!(
            "The option 'template_vars' must be a dict, not '{}'.",
            other.type_name()
        ),
        None => file.variables,
    };

    file.keeps_text = !options.flag("convert_data", true);
    file.wants_native = options.flag("jinja2_native", false);
    let are_obsolete = call.templar.engine().config().has(Change::NativeValues);
    for obsolete in ["convert_data", "jinja2_native"]
        .into_iter()
        .filter(|name| are_obsolete && options.get(name).is_some())
    {
        event::deprecated(
            format!("The option '{obsolete}' of the template lookup has no effect any more."),
            "2.23",
            None,
        );
    }
    for_each_text(call, |name| {
        let path = find(call, "templates", name).map_err(|error| {
            error.context(format_args!(
                "the template file {name} could not be found for the lookup"
            ))
        })?;
        Ok([call.templar.look_up_file(
            &path,
            &FileOptions {
                name: Some(name.clone()),
                ..file.clone()
            },
        )?])
    })
}
