//! `tine config dump`

use super::written;
use crate::callback::{Display, Stream};
use crate::cli::{names, pager};
use crate::config::{Change, Config, Definition, ServerOption, Setting, Source};
use crate::dict;
use crate::error::Result;
use crate::value::{Dict, Value};

/// The built-in plugins with options, by type, and what the names of those start with in the table
/// of settings.
const PLUGINS: [(&str, &[(&str, &str)]); 6] = [
    ("BECOME", &[("su", "su."), ("sudo", "sudo.")]),
    ("CALLBACK", &[("default", "callback."), ("tree", "tree.")]),
    ("CONNECTION", &[("ssh", "ssh.")]),
    (
        "INVENTORY",
        &[("constructed", "constructed."), ("script", "script.")],
    ),
    ("LOOKUP", &[("url", "url.")]),
    ("SHELL", &[("sh", "shell.")]),
];

pub struct Dump<'a> {
    pub config: &'a Config,
    pub format: &'a str,
    pub only_changed: bool,
}

/// The entries of a Galaxy server or of a plugin, under its name.
type Group = (String, Vec<Dict>);

/// Its keys are in the order in which they are written.
fn entry(name: &str, value: &Value, origin: &str) -> Dict {
    dict! { "name" => name, "origin" => origin, "value" => value }
}

fn definitions() -> impl Iterator<Item = &'static Definition> {
    Setting::ALL.iter().map(|setting| setting.definition())
}

impl Dump<'_> {
    pub fn show(&self, with_plugins: bool, display: &Display) -> Result<()> {
        let base = self.base()?;
        let servers = self.servers()?;
        let types = PLUGINS
            .iter()
            .filter(|_| with_plugins)
            .map(|(kind, plugins)| Ok((*kind, self.plugins(plugins)?)));
        let types: Vec<_> = types.collect::<Result<_>>()?;
        if self.format != "display" {
            pager::show(
                &written(&as_data(base, servers, types), self.format),
                display,
            );
            return Ok(());
        }

        show_entries(base, display);
        display.print(if servers.is_empty() {
            "\nGALAXY_SERVERS:"
        } else {
            "\nGALAXY_SERVERS:\n\n"
        });
        show_groups(servers, "=", display);

        for (kind, plugins) in types.into_iter().filter(|(_, plugins)| !plugins.is_empty()) {
            display.print(&format!("\n{kind}:\n{}", "=".repeat(kind.len())));
            show_groups(plugins, "_", display);
        }
        Ok(())
    }

    /// `None` for a default, unless that is to be shown.
    fn resolved(
        &self,
        name: &str,
        definition: &Definition,
        shows_default: bool,
    ) -> Result<Option<Dict>> {
        let (value, source) = self.config.resolve(definition)?;
        Ok((shows_default || source != Source::Default)
            .then(|| entry(name, &value, &self.config.origin(&source))))
    }

    /// tine's own settings would surprise those who parse this, so they show only under tine's name,
    /// and once they are set.
    fn base(&self) -> Result<Vec<Dict>> {
        let mut entries = vec![entry("CONFIG_FILE", &self.config.file().into(), "")];
        let is_ansible = names::called().is_some();
        let release = self.config.release();
        for setting in Setting::ALL {
            let it = setting.definition_in(release);
            if it.name.contains('.') || (is_ansible && !it.is_of_ansible_core()) {
                continue;
            }
            let is_listed = it.is_of_ansible_core() && setting.is_listed_in(release);
            let shows_default = !self.only_changed && is_listed;
            entries.extend(self.resolved(it.name, &it.without_plugin_names(), shows_default)?);
        }
        Ok(sorted(entries))
    }

    fn servers(&self) -> Result<Vec<Group>> {
        let is_shown = |(definition, _, source): &&ServerOption| {
            let is_gone =
                definition.name == "api_version" && self.config.has(Change::NoParamikoSettings);
            let shows_default = self.format != "display" || !self.only_changed;
            *source != Source::Default || (shows_default && !is_gone)
        };
        let servers = self
            .config
            .galaxy_servers()?
            .into_iter()
            .map(|(name, options)| {
                let shown = options.iter().filter(is_shown);
                (
                    name,
                    shown
                        .map(|(it, value, source)| {
                            entry(it.name, value, &self.config.origin(source))
                        })
                        .collect(),
                )
            });
        Ok(servers.collect())
    }

    fn plugins(&self, plugins: &[(&str, &str)]) -> Result<Vec<Group>> {
        let mut groups = Vec::new();
        for (plugin, start) in plugins {
            let shared = |it: &Definition| {
                it.ini
                    .split_once(" ssh_connection.")
                    .filter(|_| *plugin == "ssh" && !it.name.contains('.'))
            };
            let options = definitions().filter_map(|it| {
                Some((
                    it.name.strip_prefix(start).or(shared(it).map(|it| it.1))?,
                    it,
                ))
            });
            let entries: Result<Vec<_>> = options
                .filter_map(|(name, it)| self.resolved(name, it, !self.only_changed).transpose())
                .collect();
            groups.extend(
                Some(entries?)
                    .filter(|entries| !entries.is_empty())
                    .map(|it| ((*plugin).into(), sorted(it))),
            );
        }
        Ok(groups)
    }
}

fn sorted(mut entries: Vec<Dict>) -> Vec<Dict> {
    entries.sort_by_key(|entry| entry.get("name").map(Value::to_text));
    entries
}

fn as_data(mut all: Vec<Dict>, mut servers: Vec<Group>, types: Vec<(&str, Vec<Group>)>) -> Value {
    servers
        .iter_mut()
        .flat_map(|(_, entries)| entries)
        .for_each(|entry| entry.set_default("type", Value::None));
    let listed = |(name, entries): Group| (name, Value::from_iter(entries));
    all.push(dict! { "GALAXY_SERVERS" => Dict::from_iter(servers.into_iter().map(listed)) });
    for (kind, plugins) in types {
        let plugins = plugins
            .into_iter()
            .map(|plugin| Dict::from_iter([listed(plugin)]));
        all.push(dict! { format!("{kind}_PLUGINS") => Value::from_iter(plugins) });
    }
    Value::from_iter(all)
}

/// A plugin's name, which is underlined with `_`, has a colon too.
fn show_groups(groups: Vec<Group>, underline: &str, display: &Display) {
    for (name, entries) in groups {
        let colon = if underline == "_" { ":" } else { "" };
        display.print(&format!(
            "\n{name}{colon}\n{}",
            underline.repeat(name.len())
        ));
        show_entries(sorted(entries), display);
    }
}

fn show_entries(entries: Vec<Dict>, display: &Display) {
    for entry in entries {
        let [name, origin, value] = ["name", "origin", "value"]
            .map(|key| entry.get(key).map(Value::to_string).unwrap_or_default());
        let colour = if origin == "default" {
            Setting::ColorOk
        } else {
            Setting::ColorChanged
        };
        display.print_in(colour, Stream::Out, &format!("{name}({origin}) = {value}"));
    }
}
