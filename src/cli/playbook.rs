//! `tine playbook`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use tine_utils::paths::absolute;

use super::listing::Listing;
use super::options::{RunningOptions, overlay};
use super::session::{Extras, Session, with_passwords};
use super::{Environment, names};
use crate::callback::{Callbacks, Display, Profile};
use crate::config::{Config, Setting};
use crate::error::{Error, Result};
use crate::executor::{PlaybookExecutor, RunOptions, TaskQueueManager, WorkerOptions};
use crate::loader::Loader;
use crate::playbook::TagFilter;
use crate::value::Str;
use crate::vars::VariableManager;

#[derive(Args)]
pub struct PlaybookCommand {
    /// Files, or playbooks of collections by their qualified names
    #[arg(required = true, value_name = "PLAYBOOK")]
    playbooks: Vec<String>,

    #[command(flatten)]
    options: PlaybookOptions,
}

/// `check` and `apply` take these too.
#[derive(Args)]
pub struct PlaybookOptions {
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

    /// Show the output of command, shell and script as it comes
    #[arg(long)]
    stream: bool,

    /// End with where the time went; with a file, also write a trace for Perfetto
    #[arg(long, value_name = "FILE", require_equals = true)]
    profile: Option<Option<PathBuf>>,

    #[command(flatten)]
    running: RunningOptions,
}

/// All that a run needs besides its workers.
pub struct Opened {
    pub manager: Arc<VariableManager>,
    pub paths: Vec<PathBuf>,
    pub tags: TagFilter,
}

impl PlaybookCommand {
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        self.options.configure(config)
    }

    pub fn run(
        &self,
        Environment {
            config,
            display,
            spawner,
        }: Environment,
    ) -> Result<u8> {
        let Opened {
            manager,
            paths,
            tags,
        } = self
            .options
            .open(config, &self.playbooks, Extras::default(), &display)?;

        let listing = self.options.listing();
        if listing.is_wanted() {
            return listing.show(&paths, &manager, &tags, &display).map(|()| 0);
        }

        let mut callbacks = self.options.callbacks(&manager, &display)?;
        // ansible-runner makes a job event of every line, also of those on standard error.
        callbacks.explains_early_end =
            display.config().text(Setting::StdoutCallback) != "awx_display";
        let queue = TaskQueueManager::new(
            spawner,
            manager,
            self.options.run_options(tags),
            &mut callbacks,
            &*display,
        )?;

        let code = PlaybookExecutor::new(queue).run_files(&paths)?;
        callbacks
            .profile
            .iter()
            .try_for_each(|profile| profile.show(&display))
            .map(|()| code)
    }
}

impl PlaybookOptions {
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        overlay(
            config,
            [
                (Setting::ForceHandlers, self.force_handlers.into()),
                (Setting::StreamOutput, self.stream.into()),
            ],
        )?;
        self.running.configure(config)
    }

    pub fn listing(&self) -> Listing {
        Listing {
            hosts: self.running.list_hosts,
            tasks: self.list_tasks,
            tags: self.list_tags,
            syntax: self.syntax_check,
        }
    }

    /// Whether it runs the playbook from start to end, with no option that `ansible-playbook` lacks.
    pub fn only_runs(&self) -> bool {
        !self.listing().is_wanted() && !self.step && !self.stream && self.profile.is_none()
    }

    pub fn is_limited(&self) -> bool {
        self.running.hosts.limit.is_some()
    }

    pub fn open(
        &self,
        mut config: Arc<Config>,
        playbooks: &[String],
        extras: Extras,
        display: &Display,
    ) -> Result<Opened> {
        if let Some(passwords) = extras.passwords {
            config = passwords.added_to(&config);
        } else if !self.listing().is_wanted() {
            config = with_passwords(&config, display)?;
        }

        let tags = self.tag_filter(&config);
        let session = Session::open_with(config, &self.running.hosts, playbooks, extras, display)?;
        let paths = playbooks
            .iter()
            .map(|name| find_playbook(name, &session.loader))
            .collect::<Result<_>>()?;
        session.check_hosts("all")?;

        Ok(Opened {
            manager: session.into_variable_manager(Some(&tags))?,
            paths,
            tags,
        })
    }

    pub fn callbacks(
        &self,
        manager: &VariableManager,
        display: &Arc<Display>,
    ) -> Result<Callbacks> {
        let name = manager.config().text(Setting::StdoutCallback);
        let mut callbacks = Callbacks::new(name, true, manager, display);
        callbacks.profile = self
            .profile
            .as_ref()
            .map(|trace_file| Profile::new(trace_file.as_deref()))
            .transpose()?;
        // Programs that call Ansible through a terminal expect only its output there.
        if names::called().is_none() {
            callbacks.show_status_area();
        }
        Ok(callbacks)
    }

    pub fn run_options(&self, tags: TagFilter) -> RunOptions {
        let workers = WorkerOptions {
            traces: self.profile.is_some(),
            writes_details: true,
            ..WorkerOptions::default()
        };
        RunOptions {
            tags,
            start_at_task: self.start_at_task.clone(),
            step: self.step,
            workers,
            spectator: None,
        }
    }

    /// The command line adds to the configured tags.
    fn tag_filter(&self, config: &Config) -> TagFilter {
        let tags = |setting, given: &[String]| -> BTreeSet<Str> {
            // An empty setting is one tag, which no task has.
            let configured = config.get(setting).as_items().iter();
            let all = configured
                .filter_map(|tag| tag.as_str())
                .chain(given.iter().flat_map(|tags| tags.split(',')));
            all.map(|tag| tag.trim().into()).collect()
        };
        let mut filter = TagFilter {
            run: tags(Setting::TagsRun, &self.tags),
            skip: tags(Setting::TagsSkip, &self.skip_tags),
        };
        if filter.run.is_empty() {
            filter.run.insert("all".into());
            filter
                .run
                .extend((self.list_tags && filter.skip.is_empty()).then(|| "never".into()));
        }
        filter
    }
}

fn find_playbook(name: &str, loader: &Loader) -> Result<PathBuf> {
    let path = loader
        .find_collection_playbook(name)
        .unwrap_or_else(|| name.into());
    if !path.exists() || path.is_dir() {
        let fault = if path.is_dir() {
            "does not appear to be a file"
        } else {
            "could not be found"
        };
        return Err(Error::general(format!("the playbook: {name} {fault}")));
    }

    let folder = absolute(path.parent().unwrap_or(Path::new("")));
    loader.add_collections_beside(&folder);
    loader.add_plugins_beside(&folder);
    Ok(path)
}
