//! `list` and `init` in tine's own words, for when no ansible-core is installed.

use std::collections::HashSet;

use indexmap::IndexMap;
use tine_utils::shlex;

use crate::config::{Config, Kind, Setting};
use crate::dict;
use crate::value::{Dict, Value};

/// On each line a setting's name, and what it is for.
const SUMMARIES: &str = include_str!("summaries.txt");

fn summary(setting: Setting) -> String {
    let definition = setting.definition();
    let own = SUMMARIES
        .lines()
        .find_map(|line| line.strip_prefix(definition.name)?.strip_prefix(' '));

    match (own, definition.name.split_once('.')) {
        (Some(text), _) => format!("{text}."),
        _ if !definition.unread.is_empty() => definition.unread.into(),
        (_, Some((plugin, option))) => format!("The option `{option}` of {plugin}."),
        _ if definition.name.starts_with("COLOR_") => {
            format!("The colour for `{}`.", definition.name[6..].to_lowercase())
        }
        _ if definition.name.ends_with("_PLUGIN_PATH") => {
            "Where to look for plugins of this type.".into()
        }
        _ => "As in Ansible.".into(),
    }
}

fn type_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Bool => "boolean",
        Kind::Integer => "integer",
        Kind::Float => "float",
        Kind::Text | Kind::Choice(_) => "string",
        Kind::Path => "path",
        Kind::PathSpec => "pathspec",
        Kind::PathList => "pathlist",
        Kind::List => "list",
    }
}

pub fn list(settings: &[Setting], config: &Config) -> Value {
    let named = |names: &str| {
        Value::from_iter(
            names
                .split_whitespace()
                .map(|name| dict! { "name" => name }),
        )
    };
    let describe = |setting: &Setting| {
        let it = setting.definition();
        let keys = it
            .ini
            .split_whitespace()
            .filter_map(|name| name.split_once('.'));
        let default = it.written_default(config.text(Setting::Home));
        let description = dict! {
            "default" => it.coerce(&default, None).unwrap_or(default),
            "description" => summary(*setting),
            "env" => named(it.env),
            "ini" => Value::from_iter(keys.map(|(section, key)| dict! { "key" => key, "section" => section })),
            "type" => type_name(it.kind),
            "vars" => named(it.vars),
        };
        (it.name, description)
    };

    let mut entries = Vec::from_iter(settings.iter().map(describe));
    entries.sort_by_key(|(name, _)| *name);
    Dict::from_iter(entries).into()
}

/// A setting with no default is always a comment, since an empty value is not the same as none.
pub fn template(settings: &[Setting], format: &str, disabled: bool, config: &Config) -> String {
    let mut sections = IndexMap::<&str, String>::new();
    let mut seen = HashSet::new();
    for setting in settings
        .iter()
        .filter(|it| !it.definition().name.starts_with('_'))
    {
        let it = setting.definition().without_plugin_names();
        let names = match format {
            "ini" => it.ini,
            "env" => it.env,
            _ => it.vars,
        };
        let Some(name) = names
            .split_whitespace()
            .last()
            .filter(|name| seen.insert(*name))
        else {
            continue;
        };
        let default = it.written_default(config.text(Setting::Home));
        let (text, (section, key)) = (
            default.as_str().unwrap_or_default(),
            name.split_once('.').unwrap_or(("", name)),
        );
        let (comment, line) = match format {
            "ini" => (';', format!("{key}={text}")),
            "env" => ('#', format!("{key}={}", shlex::quote(text))),
            _ => ('#', format!("{key}: {}", Value::from(text).repr())),
        };
        let start = String::from_iter((disabled || text.is_empty()).then_some(comment));
        *sections.entry(section).or_default() += &format!(
            "# ({}) {}\n{start}{line}\n\n",
            type_name(it.kind),
            summary(*setting)
        );
    }

    let with_header = |(section, text): (&&str, &String)| {
        if section.is_empty() {
            text.clone()
        } else {
            format!("[{section}]\n{text}")
        }
    };
    sections.iter().map(with_header).collect()
}
