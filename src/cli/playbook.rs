//! `tine playbook`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::Args;

use super::Environment;
use super::listing::Listing;
use super::options::{RunningOptions, overlay};
use super::session::{Session, with_passwords};
use crate::callback::Callbacks;
use crate::config::{Config, Setting, absolute};
use crate::error::{Error, Result};
use crate::executor::{PlaybookExecutor, RunOptions, TaskQueueManager};
use crate::loader::Loader;
use crate::playbook::TagFilter;
use crate::value::Str;

#[derive(Args)]
pub struct PlaybookCommand {
    /// Files, or playbooks of collections by their qualified names
    #[arg(required = true, value_name = "PLAYBOOK")]
    playbooks: Vec<String>,

    /// Only the tasks with one of these tags, between commas
    #[arg(short, long)]
    tags: Vec<String>,

    /// Leave out the tasks with one of these tags
    #[arg(long, value_name = "TAGS")]
    skip_tags: Vec<String>,

    /// Start at the task whose name matches
    #[arg(long, value_name = "NAME")]
    start_at_task: Option<String>,

    /// Ask before each task
    #[arg(long)]
    step: bool,

    /// Run the handlers of hosts that have failed, too
    #[arg(long)]
    force_handlers: bool,

    /// Load the playbooks, and run nothing
    #[arg(long)]
    syntax_check: bool,

    /// List the tasks, and run nothing
    #[arg(long)]
    list_tasks: bool,

    /// List the tags, and run nothing
    #[arg(long)]
    list_tags: bool,

    #[command(flatten)]
    running: RunningOptions,
}

impl PlaybookCommand {
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        overlay(config, [(Setting::ForceHandlers, self.force_handlers.into())])?;
        self.running.configure(config)
    }

    pub fn run(&self, Environment { mut config, display, spawner }: Environment) -> Result<u8> {
        let listing = Listing {
            hosts: self.running.list_hosts,
            tasks: self.list_tasks,
            tags: self.list_tags,
            syntax: self.syntax_check,
        };
        if !listing.is_wanted() {
            config = with_passwords(&config, &display)?;
        }
        let tags = self.tag_filter(&config);
        let session = Session::open(config.clone(), &self.running.hosts, &self.playbooks, &display)?;
        let paths = self.find_playbooks(&session.loader)?;
        session.check_hosts("all")?;
        let manager = session.into_variable_manager(Some(&tags))?;
        if listing.is_wanted() {
            return listing.show(&paths, &manager, &tags, &display).map(|()| 0);
        }
        config.check_supported()?;
        let mut callback =
            Callbacks::new(config.text(Setting::StdoutCallback), true, manager.engine().loader(), &display);
        let options = RunOptions { tags, start_at_task: self.start_at_task.clone(), step: self.step };
        PlaybookExecutor::new(TaskQueueManager::new(spawner, manager, options, &mut callback, &*display)?)
            .run_files(&paths)
    }

    /// The command line adds to the configured tags.
    fn tag_filter(&self, config: &Config) -> TagFilter {
        let tags = |setting, given: &[String]| -> BTreeSet<Str> {
            let all = config.words(setting).chain(given.iter().flat_map(|tags| tags.split(',')));
            all.map(|tag| tag.trim().into()).collect()
        };
        let mut filter =
            TagFilter { run: tags(Setting::TagsRun, &self.tags), skip: tags(Setting::TagsSkip, &self.skip_tags) };
        if filter.run.is_empty() {
            filter.run.insert("all".into());
            filter.run.extend((self.list_tags && filter.skip.is_empty()).then(|| "never".into()));
        }
        filter
    }

    /// All must exist before the first runs.
    fn find_playbooks(&self, loader: &Loader) -> Result<Vec<PathBuf>> {
        let find = |name: &String| {
            let path = loader.find_collection_playbook(name).unwrap_or_else(|| name.into());
            if !path.exists() || path.is_dir() {
                let fault = if path.is_dir() { "does not appear to be a file" } else { "could not be found" };
                return Err(Error::general(format!("the playbook: {name} {fault}")));
            }
            let folder = absolute(path.parent().unwrap_or(Path::new("")));
            loader.add_collections_beside(&folder);
            loader.add_plugins_beside(&folder);
            Ok(path)
        };
        self.playbooks.iter().map(find).collect()
    }
}
