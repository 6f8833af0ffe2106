//! `tine run`: one task, with no playbook.

use std::sync::Arc;

use clap::Args;

use super::Environment;
use super::options::{RunningOptions, overlay};
use super::session::{Session, with_passwords};
use crate::callback::Callbacks;
use crate::config::{Config, Setting};
use crate::error::{Error, Result};
use crate::executor::{PlaybookExecutor, RunOptions, TaskQueueManager};
use crate::loader::{collection_of, short_name};
use crate::playbook::{Play, Playbook, Surroundings, TagFilter, is_command, key_value};
use crate::value::{Dict, Origin, Str, Value, json};
use crate::vars::VariableManager;
use crate::{dict, event, yaml};

#[derive(Args)]
pub struct AdHocCommand {
    /// The hosts to run the task on
    pattern: String,

    /// The module to run [default: command]
    #[arg(short, long, value_name = "MODULE")]
    module_name: Option<String>,

    /// Its arguments: key=value, or JSON
    #[arg(short, long, allow_hyphen_values = true)]
    args: Option<String>,

    /// Run in the background, for at most this long
    #[arg(short = 'B', long, value_name = "SECONDS")]
    background: Option<i64>,

    /// How often to look at a task in the background [default: 15]
    #[arg(short = 'P', long, value_name = "SECONDS")]
    poll: Option<i64>,

    /// One line for each host
    #[arg(short, long)]
    one_line: bool,

    /// Also write each host's result to a file in this folder
    #[arg(short, long, value_name = "FOLDER")]
    tree: Option<String>,

    /// Show the output of command, shell and script as it comes
    #[arg(long)]
    stream: bool,

    #[command(flatten)]
    task: TaskOptions,
}

/// For the commands that run tasks with no playbook.
#[derive(Args)]
pub struct TaskOptions {
    /// Fail a task after this long
    #[arg(long, value_name = "SECONDS")]
    task_timeout: Option<i64>,

    /// The folder to find roles, variables and files in, as if a playbook were there
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<String>,

    #[command(flatten)]
    pub running: RunningOptions,
}

impl TaskOptions {
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        let playbook_dir = self.playbook_dir.as_ref().into();
        overlay(
            config,
            [
                (Setting::TaskTimeout, self.task_timeout.into()),
                (Setting::PlaybookDir, playbook_dir),
            ],
        )?;
        self.running.configure(config)
    }
}

impl AdHocCommand {
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        let options = [
            (Setting::ModuleName, self.module_name.as_ref().into()),
            (Setting::ModuleArgs, self.args.as_ref().into()),
            (Setting::PollInterval, self.poll.into()),
            (Setting::TreeDirectory, self.tree.as_ref().into()),
            (Setting::StreamOutput, self.stream.into()),
        ];
        overlay(config, options)?;
        self.task.configure(config)
    }

    pub fn run(
        &self,
        Environment {
            config,
            display,
            spawner,
        }: Environment,
    ) -> Result<u8> {
        let config = with_passwords(&config, &display)?;
        let session = Session::open(config.clone(), &self.task.running.hosts, &[], &display)?;

        match session.check_hosts(&self.pattern) {
            Err(_) if self.task.running.hosts.limit.is_none() => {
                event::warn("No hosts matched, nothing to do")
            }
            checked => checked?,
        }

        let manager = session.into_variable_manager(None)?;
        if self.task.running.list_hosts {
            // A pattern that fails has had its warning.
            let hosts = manager
                .with_inventory(|inventory| inventory.select(&[self.pattern.as_str().into()]))
                .unwrap_or_default();
            display.print(&format!("  hosts ({}):", hosts.len()));
            hosts
                .into_iter()
                .for_each(|host| display.print(&format!("    {}", manager.host_name(host))));
            return Ok(0);
        }

        let playbook = playbook_of(
            self.task(&config)?,
            "Ansible Ad-Hoc",
            &self.pattern,
            &Dict::new(),
            &manager,
        )?;
        let name = if self.one_line {
            "oneline"
        } else {
            callback_name(&config)
        };

        let loads_others = config.flag(Setting::LoadCallbackPlugins);
        let mut callback = Callbacks::new(name, loads_others, &manager, &display);
        PlaybookExecutor::new(TaskQueueManager::new(
            spawner,
            manager,
            run_options(false),
            &mut callback,
            &*display,
        )?)
        .run(&playbook)
    }

    fn task(&self, config: &Config) -> Result<Dict> {
        let module = config.text(Setting::ModuleName);
        let text = config.text(Setting::ModuleArgs);
        if is_command(module) && text.is_empty() {
            let hint = if self.pattern.ends_with(".yml") {
                " (did you mean to run ansible-playbook?)"
            } else {
                ""
            };
            return Err(Error::options(format!(
                "No argument passed to {module} module{hint}"
            )));
        } else if short_name(module) == "import_playbook" {
            return Err(Error::options(format!(
                "'{module}' is not a valid action for ad-hoc commands"
            )));
        }

        let origin = Origin::new(format!("<adhoc '{module}' task>"));
        let args = match json::parse(text) {
            Ok(args @ Value::Dict(_)) => yaml::decode_json_wrappers(&args, &origin, true)?,
            _ => key_value::parse(&Str::trusted(text, origin.clone()), is_command(module))?.into(),
        };
        let mut task = dict! { Str::trusted("action", origin.clone()) => Str::trusted(module, origin), "args" => args };
        if let Some(seconds) = self.background {
            task.insert("async", seconds);
        }
        Ok(task)
    }
}

pub fn callback_name(config: &Config) -> &str {
    match config.text(Setting::StdoutCallback) {
        name if name != "default" && config.flag(Setting::LoadCallbackPlugins) => name,
        _ => "minimal",
    }
}

pub fn run_options(step: bool) -> RunOptions {
    RunOptions {
        spectator: None,
        tags: TagFilter {
            run: ["all".into()].into(),
            ..TagFilter::default()
        },
        step,
        ..RunOptions::default()
    }
}

/// One play, with this name and these keywords, that has only the task.
pub fn playbook_of(
    task: Dict,
    name: &str,
    pattern: &str,
    keywords: &Dict,
    manager: &Arc<VariableManager>,
) -> Result<Playbook> {
    if let Some(folder) = manager.config().path(Setting::PlaybookDir) {
        manager.set_playbook_folder(folder.into(), true)?;
    }

    let hosts = Str::trusted(pattern, Origin::new("<command line>"));
    let mut play = dict! { "name" => name, "hosts" => hosts, "gather_facts" => false, "tasks" => Value::from_iter([task]) };
    play.update(keywords);
    let folder = manager.engine().loader().basedir();
    let around = Surroundings {
        collection: collection_of(&folder),
        folder,
        ..Surroundings::default()
    };

    Ok(Playbook {
        path: "__adhoc_playbook__".into(),
        plays: vec![Play::load(&play, &around, manager)?.into_ad_hoc()],
    })
}
