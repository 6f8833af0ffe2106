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
use crate::loader::short_name;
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

    /// Fail the task after this long
    #[arg(long, value_name = "SECONDS")]
    task_timeout: Option<i64>,

    /// One line for each host
    #[arg(short, long)]
    one_line: bool,

    /// The folder to find roles, variables and files in, as if a playbook were there
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<String>,

    #[command(flatten)]
    running: RunningOptions,
}

impl AdHocCommand {
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        let options = [
            (Setting::ModuleName, self.module_name.as_ref().into()),
            (Setting::ModuleArgs, self.args.as_ref().into()),
            (Setting::PollInterval, self.poll.into()),
            (Setting::TaskTimeout, self.task_timeout.into()),
            (Setting::PlaybookDir, self.playbook_dir.as_ref().into()),
        ];
        overlay(config, options)?;
        self.running.configure(config)
    }

    pub fn run(&self, Environment { config, display, spawner }: Environment) -> Result<u8> {
        config.check_supported()?;
        let config = with_passwords(&config, &display)?;
        let session = Session::open(config.clone(), &self.running.hosts, &[], &display)?;
        match session.check_hosts(&self.pattern) {
            Err(_) if self.running.hosts.limit.is_none() => event::warn("No hosts matched, nothing to do"),
            checked => checked?,
        }
        let manager = session.into_variable_manager(None)?;
        if self.running.list_hosts {
            let hosts = manager.with_inventory(|inventory| inventory.select(&[self.pattern.as_str().into()]))?;
            display.print(&format!("  hosts ({}):", hosts.len()));
            hosts.into_iter().for_each(|host| display.print(&format!("    {}", manager.host_name(host))));
            return Ok(0);
        }
        let playbook = Playbook { path: "__adhoc_playbook__".into(), plays: vec![self.play(&manager)?] };
        let loads_others = config.flag(Setting::LoadCallbackPlugins);
        let mut callback =
            Callbacks::new(self.callback_name(&config), loads_others, manager.engine().loader(), &display);
        let options = RunOptions {
            tags: TagFilter { run: ["all".into()].into(), ..TagFilter::default() },
            ..RunOptions::default()
        };
        PlaybookExecutor::new(TaskQueueManager::new(spawner, manager, options, &mut callback, &*display)?)
            .run(&playbook)
    }

    fn callback_name<'c>(&self, config: &'c Config) -> &'c str {
        match config.text(Setting::StdoutCallback) {
            _ if self.one_line => "oneline",
            name if name != "default" && config.flag(Setting::LoadCallbackPlugins) => name,
            _ => "minimal",
        }
    }

    fn play(&self, manager: &Arc<VariableManager>) -> Result<Play> {
        let loader = manager.engine().loader();
        if let Some(folder) = manager.config().path(Setting::PlaybookDir) {
            manager.set_playbook_folder(folder.into(), true)?;
        }
        let tasks = Value::from_iter([self.task(manager.config())?]);
        let play = dict! { "name" => "Ansible Ad-Hoc", "hosts" => Str::trusted(&*self.pattern, Origin::new("<command line>")), "gather_facts" => false, "tasks" => tasks };
        let around = Surroundings { folder: loader.basedir(), ..Surroundings::default() };
        Ok(Play::load(&play, &around, manager)?.into_ad_hoc())
    }

    fn task(&self, config: &Config) -> Result<Dict> {
        let (module, text) = (config.text(Setting::ModuleName), config.text(Setting::ModuleArgs));
        if is_command(module) && text.is_empty() {
            let hint = if self.pattern.ends_with(".yml") { " (did you mean to run ansible-playbook?)" } else { "" };
            return Err(Error::options(format!("No argument passed to {module} module{hint}")));
        } else if short_name(module) == "import_playbook" {
            return Err(Error::options(format!("'{module}' is not a valid action for ad-hoc commands")));
        }
        let origin = Origin::new(format!("<adhoc '{module}' task>"));
        let args = match json::parse(text) {
            Ok(args @ Value::Dict(_)) => yaml::decode_json_wrappers(&args, &origin, true),
            _ => key_value::parse(&Str::trusted(text, origin.clone()), is_command(module))?.into(),
        };
        let mut task = dict! { Str::trusted("action", origin.clone()) => Str::trusted(module, origin), "args" => args };
        if let Some(seconds) = self.background {
            task.insert("async", seconds);
        }
        Ok(task)
    }
}
