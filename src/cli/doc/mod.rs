//! `tine doc`. With an installed ansible-core it shows Ansible's manual, and without one tine's own
//! short text.

mod catalogue;
mod page;

use catalogue::{Catalogue, Entry};
use clap::Args;

use super::borrowed::exec_ansible_core;
use super::options::{CONFIGURABLE_PLUGINS, overlay, prepend};
use super::pager;
use crate::callback::Display;
use crate::config::{Config, Installation, Setting};
use crate::error::{Error, Result};
use crate::event;
use crate::value::json::{self, Format};
use crate::value::{Dict, Value};

fn types() -> Vec<&'static str> {
    [
        &CONFIGURABLE_PLUGINS[..],
        &["module", "strategy", "test", "filter", "role", "keyword"],
    ]
    .concat()
}

#[derive(Args)]
pub struct DocCommand {
    /// What to describe; with --list, a collection
    #[arg(value_name = "NAME")]
    names: Vec<String>,

    /// What kind of thing they are
    #[arg(short = 't', long = "type", value_name = "TYPE", default_value = "module", value_parser = types())]
    kind: String,

    /// List all of that type
    #[arg(short, long, group = "form")]
    list: bool,

    /// List them with their files
    #[arg(short = 'F', long = "list_files", group = "form")]
    list_files: bool,

    /// Show a task to start from
    #[arg(short, long, group = "form")]
    snippet: bool,

    /// Of a role, only this entry point
    #[arg(short, long, group = "form", value_name = "NAME")]
    entry_point: Option<String>,

    /// Write everything about everything, as JSON (by ansible-core)
    #[arg(long, group = "form")]
    metadata_dump: bool,

    /// With --metadata-dump, report errors and go on
    #[arg(long)]
    no_fail_on_errors: bool,

    /// Write JSON
    #[arg(short, long)]
    json: bool,

    /// Folders, between colons, to look for modules in first
    #[arg(short = 'M', long, value_name = "PATH")]
    module_path: Vec<String>,

    /// Folders, between colons, to look for roles in first
    #[arg(short, long, value_name = "PATH")]
    roles_path: Vec<String>,

    /// The folder to find plugins, roles and collections in, as if a playbook were there
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<String>,
}

impl DocCommand {
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        prepend(config, Setting::ModulePath, &self.module_path)?;
        prepend(config, Setting::RolesPath, &self.roles_path)?;
        overlay(
            config,
            [(Setting::PlaybookDir, self.playbook_dir.as_ref().into())],
        )
    }

    fn needs_ansible_core(&self) -> bool {
        self.metadata_dump || Installation::find().is_some()
    }

    pub fn run(&self, display: &Display) -> Result<u8> {
        if self.needs_ansible_core() {
            return exec_ansible_core("doc", "--metadata-dump");
        }
        let all = Catalogue::new(display.config()).entries(&self.kind);
        let text = if self.list || self.list_files {
            self.listing(all)
        } else {
            self.pages(&all)?
        };
        pager::show(&text, display);
        Ok(0)
    }

    fn listing(&self, mut entries: Vec<Entry>) -> String {
        entries.retain(|it| {
            self.names.is_empty()
                || self
                    .names
                    .iter()
                    .any(|name| it.name.starts_with(&format!("{name}.")))
        });
        let about = |it: &Entry| match &it.file {
            Some(file) if self.list_files => file.display().to_string(),
            None if self.list_files => "(built into tine)".into(),
            _ => page::summary(&it.documentation()),
        };
        if self.json {
            return as_json(entries.iter().map(|it| (&it.name, about(it))).collect());
        }
        let width = entries
            .iter()
            .map(|it| it.name.len())
            .max()
            .unwrap_or_default();
        entries
            .iter()
            .map(|it| format!("{:width$} {}\n", it.name, about(it)))
            .collect()
    }

    fn pages(&self, all: &[Entry]) -> Result<String> {
        if self.names.is_empty() {
            return Err(Error::options(
                "Missing name(s), incorrect options passed for detailed documentation.",
            ));
        }
        let mut found = Vec::new();
        for name in &self.names {
            let spellings = [
                name.clone(),
                format!("ansible.builtin.{}", crate::loader::short_name(name)),
            ];
            match spellings
                .iter()
                .find_map(|spelling| all.iter().find(|entry| entry.name == *spelling))
            {
                Some(entry) => found.push((name, entry)),
                None => event::warn(format!("{name} was not found")),
            }
        }
        if self.json {
            return Ok(as_json(
                found
                    .iter()
                    .map(|(name, entry)| (*name, entry.as_data(&self.kind)))
                    .collect(),
            ));
        }
        let text = |(name, entry): &(&String, &Entry)| match self.snippet {
            true => page::snippet(name, &entry.documentation()),
            false => page::page(&self.kind, entry, self.entry_point.as_deref()),
        };
        Ok(Vec::from_iter(found.iter().map(text)).join("\n"))
    }
}

fn as_json(data: Dict) -> String {
    json::to_string(&Value::from(data), &Format::readable(Some(4)))
}
