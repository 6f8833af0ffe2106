//! `tine config`. The options of plugins, and Ansible's own descriptions, come from the installed
//! ansible-core.

mod describe;
mod dump;

use std::collections::HashSet;

use clap::{Args, Subcommand};

use super::borrowed::exec_ansible_core;
use super::options::CONFIGURABLE_PLUGINS;
use super::{names, pager};
use crate::callback::Display;
use crate::config::{Change, Config, Definition, Installation, Setting, Source, resolve_path};
use crate::error::{Error, Result};
use crate::value::Value;
use crate::value::json::{self, Format};
use crate::{event, yaml};

fn types() -> Vec<&'static str> {
    [&["all", "base"][..], &CONFIGURABLE_PLUGINS].concat()
}

#[derive(Subcommand)]
pub enum ConfigCommand {
    /// Describe every setting
    List {
        /// How to write them
        #[arg(short, long, default_value = "yaml", value_parser = ["json", "yaml"])]
        format: String,
        #[command(flatten)]
        scope: Scope,
    },
    /// Show each setting's value, and where it comes from
    Dump {
        /// Leave out those that have their default
        #[arg(long, visible_alias = "changed-only")]
        only_changed: bool,
        /// How to write them
        #[arg(short, long, default_value = "display", value_parser = ["json", "yaml", "display"])]
        format: String,
        #[command(flatten)]
        scope: Scope,
    },
    /// Show the configuration file
    View {
        #[command(flatten)]
        scope: Scope,
    },
    /// Write a configuration with every default
    Init {
        /// For ansible.cfg, the environment or variables
        #[arg(short, long, default_value = "ini", value_parser = ["ini", "env", "vars"])]
        format: String,
        /// Make each line a comment
        #[arg(long)]
        disabled: bool,
        #[command(flatten)]
        scope: Scope,
    },
    /// Look for settings that do not exist, or that tine refuses
    Validate {
        /// In the configuration file, or in the environment
        #[arg(short, long, default_value = "ini", value_parser = ["ini", "env"])]
        format: String,
        #[command(flatten)]
        scope: Scope,
    },
}

#[derive(Args)]
pub struct Scope {
    /// With --type: only these plugins
    #[arg(value_name = "PLUGIN")]
    plugins: Vec<String>,

    /// Read this file instead of the usual one
    #[arg(short, long, value_name = "FILE")]
    config: Option<String>,

    /// Whose settings: the engine's, a type of plugin's, or all. Defaults to 'all' for
    /// ansible-config from 2.22 on, and otherwise to 'base'
    #[arg(short = 't', long = "type", value_name = "TYPE", value_parser = types())]
    kind: Option<String>,
}

impl ConfigCommand {
    fn scope(&self) -> &Scope {
        use ConfigCommand::*;
        let (List { scope, .. }
        | Dump { scope, .. }
        | View { scope }
        | Init { scope, .. }
        | Validate { scope, .. }) = self;
        scope
    }

    /// ansible-core has the descriptions, and alone knows its plugins.
    fn needs_ansible_core(&self, kind: &str) -> bool {
        let describes = matches!(
            self,
            ConfigCommand::List { .. } | ConfigCommand::Init { .. }
        );
        (describes || kind != "base") && Installation::find().is_some()
    }

    pub fn run(&self, display: &Display) -> Result<u8> {
        let Scope { config, kind, .. } = self.scope();
        let config = &match config.as_ref().map(|file| resolve_path(file, None)) {
            Some(file) if !file.is_file() => {
                let fault = "The provided configuration file is missing or not accessible";
                return Err(Error::options(format!("{fault}: {}", file.display())));
            }
            Some(file) => Config::from_file(Some(file))?,
            None => Config::load()?,
        };
        let covers_plugins = names::called().is_some() && config.has(Change::ConfigCoversPlugins);
        let by_default = if covers_plugins { "all" } else { "base" };
        let kind = kind.as_deref().unwrap_or(by_default);
        let is_chosen = |it: &Definition| kind == "all" || !it.name.contains('.');

        let settings = Vec::from_iter(
            Setting::ALL
                .iter()
                .copied()
                .filter(|it| is_chosen(it.definition())),
        );

        match self {
            ConfigCommand::View { .. } => {
                let file = config
                    .file()
                    .ok_or_else(|| Error::general("Invalid or no config file was supplied"))?;
                let text = std::fs::read(file).map_err(|error| Error::io(file, &error))?;
                pager::show(&String::from_utf8_lossy(&text), display);
            }
            // ansible-core would object to the section `[tine]`.
            ConfigCommand::Validate { format, .. }
                if kind == "all" && faults(&settings, format, config)?.is_empty() =>
            {
                return validate(&settings, format, config, display);
            }
            _ if self.needs_ansible_core(kind) || !["base", "all"].contains(&kind) => {
                return exec_ansible_core("config", format_args!("the settings of {kind} plugins"));
            }
            ConfigCommand::List { format, .. } => pager::show(
                &written(&describe::list(&settings, config), format),
                display,
            ),
            ConfigCommand::Init {
                format, disabled, ..
            } => {
                pager::show(
                    &describe::template(&settings, format, *disabled, config),
                    display,
                );
            }
            ConfigCommand::Dump {
                only_changed,
                format,
                ..
            } => {
                dump::Dump {
                    config,
                    format,
                    only_changed: *only_changed,
                }
                .show(kind == "all", display)?;
            }
            ConfigCommand::Validate { format, .. } => {
                return validate(&settings, format, config, display);
            }
        }
        Ok(0)
    }
}

fn written(data: &Value, format: &str) -> String {
    match format {
        "json" => json::to_string(
            data,
            &Format {
                sort_keys: true,
                indent: Some("    ".into()),
                ..Format::default()
            },
        ),
        _ => yaml::emit::in_blocks(data),
    }
}

fn validate(settings: &[Setting], format: &str, config: &Config, display: &Display) -> Result<u8> {
    let faults = faults(settings, format, config)?;
    if faults.is_empty() {
        display.print("All configurations seem valid!");
    }
    faults.iter().cloned().for_each(event::error);
    Ok((!faults.is_empty()).into())
}

fn faults(settings: &[Setting], format: &str, config: &Config) -> Result<Vec<Error>> {
    let with_plugins = settings.len() == Setting::ALL.len();
    let of_servers = config
        .galaxy_servers()?
        .into_iter()
        .flat_map(|(_, options)| options)
        .map(|(it, ..)| it);
    let own = settings.iter().map(|it| {
        let definition = it.definition_in(config.release());
        if with_plugins {
            definition
        } else {
            definition.without_plugin_names()
        }
    });

    let names = own
        .chain(of_servers)
        .flat_map(|it| if format == "ini" { it.ini } else { it.env }.split_whitespace());
    let known: HashSet<_> = names.collect();
    Ok(if format == "ini" {
        unknown_keys(&known, config)
    } else {
        unknown_variables(&known)
    })
}

fn unknown_keys(known: &HashSet<&str>, config: &Config) -> Vec<Error> {
    let mut faults = Vec::new();
    let file = config.origin(&Source::File);
    for section in config.ini().sections() {
        let keys = Vec::from_iter(
            known
                .iter()
                .filter_map(|name| name.strip_prefix(section)?.strip_prefix('.')),
        );
        if keys.is_empty() {
            faults.push(Error::general(format!(
                "Found unknown section '{section}' in '{file}'."
            )));
        }
        for key in config
            .ini()
            .keys(section)
            .filter(|key| !keys.is_empty() && !keys.contains(key))
        {
            let fault = Error::general(format!(
                "Found unknown key '{key}' in section '{section}' in '{file}'."
            ));
            faults.push(fault.suggesting(key, &keys));
        }
    }
    faults
}

fn unknown_variables(known: &HashSet<&str>) -> Vec<Error> {
    const OF_OTHERS: [&str; 4] = [
        "ANSIBLE_TEST_",
        "ANSIBLE_LINT_",
        "ANSIBLE_CONFIG",
        "ANSIBLE_DEV_HOME",
    ];
    let is_setting = |name: &String| {
        name.starts_with("ANSIBLE_") && !OF_OTHERS.iter().any(|it| name.starts_with(it))
    };
    let names = std::env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .filter(is_setting);

    let fault = |name: String| {
        Error::general(format!("Found unknown environment variable '{name}'."))
            .suggesting(&name, known)
    };
    names
        .filter(|name| !known.contains(name.as_str()))
        .map(fault)
        .collect()
}
