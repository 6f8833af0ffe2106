//! Runs playbooks: play by play, and each play batch by batch.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::task_queue_manager::{Ending, PreparedPlay, TaskQueueManager};
use super::{batches, prompts};
use crate::action::Action;
use crate::config::{Setting, absolute};
use crate::error::{Error, Result};
use crate::event::{self, Event, Terminal};
use crate::playbook::{Kind, Play, Playbook, Task, main_tasks};
use crate::value::{Dict, Value};
use crate::vars::VariableManager;

pub struct PlaybookExecutor<'a> {
    queue: TaskQueueManager<'a>,
}

impl<'a> PlaybookExecutor<'a> {
    pub fn new(queue: TaskQueueManager<'a>) -> PlaybookExecutor<'a> {
        PlaybookExecutor { queue }
    }

    /// Each playbook is loaded when its turn comes, and the first that fails is the last. Gives the exit code.
    pub fn run_files(mut self, paths: &[PathBuf]) -> Result<u8> {
        for path in paths {
            let playbook = Playbook::load(path, &self.queue.manager, false)?;
            if self.run(&playbook)? != 0 {
                break;
            }
        }
        if let Some(name) = &self.queue.options.start_at_task {
            let note = "Note: --start-at-task can only follow static includes.";
            event::error(Error::general(format!("No matching task \"{name}\" found. {note}")));
        }
        Ok(self.queue.exit_code)
    }

    pub fn run(&mut self, playbook: &Playbook) -> Result<u8> {
        playbook.plays.iter().try_for_each(|play| self.check_installed(play))?;
        self.queue.callback.prepare()?;
        self.queue.callback.on(Event::PlaybookStart(&playbook.path));
        event::verbose(2, format_args!("{} plays in {}", playbook.plays.len(), playbook.path.display()));
        for play in &playbook.plays {
            let play = prepare_play(play, &self.queue.manager, Some(self.queue.terminal))?;
            if !self.run_play(&play)? {
                break;
            }
        }
        if self.queue.manager.config().flag(Setting::RetryFilesEnabled) {
            self.write_retry_file(&playbook.path);
        }
        self.queue.callback.on(Event::Recap(&self.queue.stats));
        Ok(self.queue.exit_code)
    }

    /// For the console, where each line has all hosts again.
    pub fn start_afresh(&mut self, forks: usize) {
        self.queue.failed.clear();
        self.queue.unreachable.clear();
        self.queue.forks = forks;
    }

    /// A task that is sure to run, and to fail for want of ansible-core, does so before any host is touched.
    fn check_installed(&self, play: &Play) -> Result<()> {
        let (tags, loader) = (&self.queue.options.tags, self.queue.manager.engine().loader());
        let is_certain = |task: &&Arc<Task>| {
            task.kind == Kind::Action
                && task.keywords.when.is_empty()
                && task.looping.is_none()
                && tags.chooses(&task.keywords.tags.iter().map(Value::to_text).collect())
        };
        for task in main_tasks(&play.compile(false).tasks).iter().filter(is_certain) {
            let checked = task.action.resolved.iter().try_for_each(|action| Action::check_installed(action, loader));
            checked.map_err(|error| error.at(task.origin.as_ref()))?;
        }
        Ok(())
    }

    /// Says whether the playbook goes on.
    fn run_play(&mut self, play: &PreparedPlay) -> Result<bool> {
        let all = self.queue.manager.with_inventory(|inventory| inventory.select(&play.options.hosts))?;
        let mut ordered = all.clone();
        self.queue
            .manager
            .with_inventory(|inventory| batches::sort(&mut ordered, play.options.order.as_ref(), inventory))?;
        if all.is_empty() {
            self.queue.announce(play, true);
            self.queue.callback.on(Event::NoHostsMatched);
        }
        let mut goes_on = true;
        for batch in batches::split(&ordered, &play.options.serial)? {
            let lost_before = self.queue.lost_count();
            let ending = self.queue.run(play, batch, &all)?;
            goes_on &= ending != Ending::TooManyFailures;
            if ending == Ending::EndPlay {
                break;
            } else if self.queue.lost_count() == lost_before + batch.len() {
                return Ok(false);
            }
        }
        Ok(goes_on)
    }

    fn write_retry_file(&self, playbook: &Path) {
        let hosts = self.queue.lost_hosts();
        let (config, playbook) = (self.queue.manager.config(), absolute(playbook));
        let Some(folder) = config.path(Setting::RetryFilesSavePath).or(playbook.parent()).filter(|_| !hosts.is_empty())
        else {
            return;
        };
        let file = folder.join(playbook.with_extension("retry").file_name().unwrap_or_default());
        let lines: String = hosts.iter().map(|host| format!("{host}\n")).collect();
        match fs::create_dir_all(folder).and_then(|()| fs::write(&file, lines)) {
            Ok(()) => self.queue.terminal.say(&format!("\tto retry, use: --limit @{}", file.display())),
            Err(error) => event::warn(format!("Could not create retry file '{}': {error}", file.display())),
        }
    }
}

/// Answers the play's prompts, with their defaults if there is no terminal to use, and renders its own keywords.
pub fn prepare_play<'p>(
    play: &'p Play,
    manager: &Arc<VariableManager>,
    terminal: Option<&dyn Terminal>,
) -> Result<PreparedPlay<'p>> {
    if !play.is_ad_hoc {
        manager.set_playbook_folder(play.folder.clone(), true)?;
    }
    let templar = play.contents.scope(manager, &[], None)?.templar(manager.engine());
    let mut answers = Dict::new();
    for prompt in &play.prompts {
        let prompt = prompt.render(&templar)?;
        if !manager.is_extra_var(&prompt.name) {
            let answer = terminal.map(|terminal| prompts::ask(&prompt, terminal, manager.engine())).transpose()?;
            answers.insert(&prompt.name, answer.or(prompt.default.clone()));
        }
    }
    let contents = play.contents.with(play.contents.name.clone(), &answers);
    let options = play.options.render(&contents.scope(manager, &[], None)?.templar(manager.engine()))?;
    Ok(PreparedPlay { contents: contents.with(options.name.clone(), &answers), play, options })
}
