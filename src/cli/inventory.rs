//! `tine inventory`

use std::path::PathBuf;

use clap::Args;

use super::Environment;
use super::options::{InventoryOptions, overlay};
use super::session::Session;
use crate::config::{Config, Setting};
use crate::error::{Error, Result};
use crate::inventory::Inventory;
use crate::inventory::export::Exporter;
use crate::value::json::{self, Format};
use crate::value::{Dict, Value};
use crate::yaml::emit;

#[derive(Args)]
pub struct InventoryCommand {
    /// The group that --graph draws
    #[arg(default_value = "all")]
    group: String,

    /// Show all groups and hosts, as an inventory script would
    #[arg(long)]
    list: bool,

    /// Show the variables of one host
    #[arg(long)]
    host: Option<String>,

    /// Draw the groups and hosts as a tree
    #[arg(long)]
    graph: bool,

    /// Write YAML instead of JSON
    #[arg(short, long)]
    yaml: bool,

    /// Write TOML instead of JSON
    #[arg(long)]
    toml: bool,

    /// Add the variables to --graph
    #[arg(long)]
    vars: bool,

    /// Leave each variable with the group that sets it
    #[arg(long)]
    export: bool,

    /// Write to this file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Read group_vars and host_vars from this folder too, as if a playbook were there
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<String>,

    #[command(flatten)]
    hosts: InventoryOptions,
}

impl InventoryCommand {
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        let playbook_dir = self.playbook_dir.as_ref().into();
        overlay(
            config,
            [
                (Setting::InventoryExport, self.export.into()),
                (Setting::PlaybookDir, playbook_dir),
            ],
        )
    }

    pub fn run(
        &self,
        Environment {
            config, display, ..
        }: Environment,
    ) -> Result<u8> {
        match [self.list, self.host.is_some(), self.graph]
            .iter()
            .filter(|is_given| **is_given)
            .count()
        {
            0 => {
                return Err(Error::options(
                    "No action selected, at least one of --host, --graph or --list needs to be specified.",
                ));
            }
            1 => {}
            _ => {
                return Err(Error::options(
                    "Conflicting options used, only one of --host, --graph or --list can be used.",
                ));
            }
        }
        let text = self.report(
            &mut Session::open(config.clone(), &self.hosts, &[], &display)?.inventory,
            &config,
        )?;
        match &self.output {
            Some(file) => std::fs::write(file, text).map_err(|error| Error::io(file, &error))?,
            None => display.print(&text),
        }
        Ok(0)
    }

    fn report(&self, inventory: &mut Inventory, config: &Config) -> Result<String> {
        if !self.list {
            inventory.set_limit("")?;
        }
        let hosts = self
            .host
            .as_ref()
            .map(|pattern| inventory.select(&[pattern.as_str().into()]))
            .transpose()?;
        let playbook_dir = config.path(Setting::PlaybookDir).map(PathBuf::from);
        let mut exporter = Exporter::new(
            inventory,
            playbook_dir,
            config.flag(Setting::InventoryExport),
        )?;
        self.format(&match hosts.as_deref() {
            Some([host]) => exporter.host_variables(*host)?.into(),
            Some(_) => {
                return Err(Error::options(
                    "You must pass a single valid host to --host parameter",
                ));
            }
            None if self.graph => return exporter.graph(&self.group, self.vars),
            None if self.yaml => exporter.for_yaml()?,
            None if self.toml => exporter.for_toml()?,
            None => exporter.for_json()?,
        })
    }

    fn format(&self, data: &Value) -> Result<String> {
        if self.yaml {
            Ok(emit::document(
                &(&sorted(data)).into(),
                &emit::Options {
                    flow: Some(false),
                    ..emit::Options::default()
                },
            ))
        } else if self.toml {
            let failure = |error| {
                Error::general(format!(
                    "The inventory holds a value that TOML lacks, such as null: {error}"
                ))
            };
            toml::to_string(&serde_json::Value::from(data)).map_err(failure)
        } else {
            Ok(json::to_string(data, &Format::readable(Some(4))))
        }
    }
}

fn sorted(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(sorted).collect(),
        Value::Dict(dict) => {
            let mut entries: Vec<_> = dict
                .iter()
                .map(|(key, value)| (key, sorted(value)))
                .collect();
            entries.sort_by_key(|(key, _)| (key.as_int(), key.to_text()));
            Dict::from_iter(entries).into()
        }
        other => other.clone(),
    }
}
