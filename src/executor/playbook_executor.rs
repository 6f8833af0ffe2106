//! Runs playbooks: play by play, and each play batch by batch.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tine_utils::paths::absolute;

use super::expected_hosts::ExpectedHosts;
use super::play_run::Roster;
use super::task_queue_manager::{Ending, PreparedPlay, TaskQueueManager};
use super::{batches, prompts};
use crate::action::Route;
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::event::{self, Callback, Event, Terminal};
use crate::inventory::HostId;
use crate::loader::Loader;
use crate::playbook::{Kind, Play, Playbook, TagFilter, Task, main_tasks};
use crate::value::Dict;
use crate::vars::VariableManager;

pub struct PlaybookExecutor<'a> {
    pub queue: TaskQueueManager<'a>,
}

impl<'a> PlaybookExecutor<'a> {
    pub fn new(queue: TaskQueueManager<'a>) -> PlaybookExecutor<'a> {
        PlaybookExecutor { queue }
    }

    /// Each playbook is loaded when its turn comes, and the first that fails is the last. Gives the
    /// exit code.
    pub fn run_files(mut self, paths: &[PathBuf]) -> Result<u8> {
        for path in paths {
            let playbook = Playbook::load(path, &self.queue.manager, false)?;
            if self.run(&playbook)? != 0 {
                break;
            }
        }
        self.unfound_start().into_iter().for_each(event::error);
        Ok(self.queue.exit_code)
    }

    pub fn unfound_start(&self) -> Option<Error> {
        let note = "Note: --start-at-task can only follow static includes.";
        let name = self.queue.options.start_at_task.as_ref()?;
        Some(Error::general(format!(
            "No matching task \"{name}\" found. {note}"
        )))
    }

    pub fn run(&mut self, playbook: &Playbook) -> Result<u8> {
        let (tags, loader) = (
            &self.queue.options.tags,
            self.queue.manager.engine().loader(),
        );
        playbook
            .plays
            .iter()
            .flat_map(|play| missing_installations(play, tags, loader))
            .try_for_each(Err)?;
        self.run_supervised(playbook, None, |_, _, _| Ok::<_, Error>(()))
            .map(|_| self.queue.exit_code)
    }

    /// Says whether the playbook has run to its end. With `only`, the other hosts run nothing but
    /// stay in their plays' variables. `before_play` gets each play with its batches.
    pub fn run_supervised<E: From<Error>>(
        &mut self,
        playbook: &Playbook,
        only: Option<&HashSet<HostId>>,
        mut before_play: impl FnMut(
            &mut TaskQueueManager,
            &PreparedPlay,
            &[Vec<HostId>],
        ) -> Result<(), E>,
    ) -> Result<bool, E> {
        self.queue.callback.prepare()?;
        self.queue.callback.on(Event::PlaybookStart(&playbook.path));
        event::verbose(
            2,
            format_args!(
                "{} plays in {}",
                playbook.plays.len(),
                playbook.path.display()
            ),
        );
        let mut goes_on = true;
        for play in &playbook.plays {
            let play = prepare_play(
                play,
                &self.queue.manager,
                Some((self.queue.terminal, self.queue.callback)),
            )?;
            let all = self
                .queue
                .manager
                .with_inventory(|inventory| inventory.select(&play.options.hosts))?;
            let batches = self.batches(&play, &all, only)?;
            before_play(&mut self.queue, &play, &batches)?;
            goes_on = self.run_play(&play, &batches, &all)?;
            if !goes_on {
                break;
            }
        }
        if self.queue.manager.config().flag(Setting::RetryFilesEnabled) {
            self.write_retry_file(&playbook.path);
        }
        self.queue.callback.on(Event::Recap(&self.queue.stats));
        let end = std::mem::take(&mut self.queue.early_end);
        if end.reason.is_some() || !end.handlers.is_empty() {
            self.queue.callback.on(Event::EndedEarly(&end));
        }
        Ok(goes_on)
    }

    /// For the console, where each line has all hosts again.
    pub fn start_afresh(&mut self, forks: usize) {
        self.queue.failed.clear();
        self.queue.unreachable.clear();
        self.queue.forks = forks;
    }

    fn batches(
        &self,
        play: &PreparedPlay,
        all: &[HostId],
        only: Option<&HashSet<HostId>>,
    ) -> Result<Vec<Vec<HostId>>> {
        let mut ordered = all.to_vec();
        self.queue.manager.with_inventory(|inventory| {
            batches::sort(&mut ordered, play.options.order.as_ref(), inventory)
        })?;
        let chosen = |batch: &[HostId]| -> Vec<_> {
            batch
                .iter()
                .copied()
                .filter(|host| only.is_none_or(|only| only.contains(host)))
                .collect()
        };
        Ok(batches::split(&ordered, &play.options.serial)?
            .into_iter()
            .map(chosen)
            .filter(|it| !it.is_empty())
            .collect())
    }

    /// Says whether the playbook goes on.
    fn run_play(
        &mut self,
        play: &PreparedPlay,
        batches: &[Vec<HostId>],
        all: &[HostId],
    ) -> Result<bool> {
        if all.is_empty() {
            self.queue.announce(play, &Roster::new(all, &[]), true);
            self.queue.callback.on(Event::NoHostsMatched);
        }
        self.queue.task_names.clear();
        let mut goes_on = true;
        for batch in batches {
            let lost_before = self.queue.lost_count();
            let ending = self.queue.run(play, batch, all)?;
            goes_on &= ending != Ending::TooManyFailures;
            if ending == Ending::EndPlay {
                break;
            } else if self.queue.lost_count() == lost_before + batch.len() {
                let place = if batch.len() < all.len() {
                    "a batch of the play"
                } else {
                    "the play"
                };
                let reason = || format!("no hosts were left in {place} '{}'", play.options.name);
                self.queue.early_end.reason.get_or_insert_with(reason);
                return Ok(false);
            }
        }
        Ok(goes_on)
    }

    fn write_retry_file(&self, playbook: &Path) {
        let hosts = self.queue.lost_hosts();
        let (config, playbook) = (self.queue.manager.config(), absolute(playbook));
        let Some(folder) = config
            .path(Setting::RetryFilesSavePath)
            .or(playbook.parent())
            .filter(|_| !hosts.is_empty())
        else {
            return;
        };
        let file = folder.join(
            playbook
                .with_extension("retry")
                .file_name()
                .unwrap_or_default(),
        );
        let lines: String = hosts.iter().map(|host| format!("{host}\n")).collect();
        match fs::create_dir_all(folder).and_then(|()| fs::write(&file, lines)) {
            Ok(()) => self
                .queue
                .terminal
                .say(&format!("\tto retry, use: --limit @{}", file.display())),
            Err(error) => event::file_not_written("Could not create retry file", &file, &error),
        }
    }
}

/// The tasks that are sure to run, and to fail for want of ansible-core. They do so before any host
/// is touched.
pub fn missing_installations(play: &Play, tags: &TagFilter, loader: &Loader) -> Vec<Error> {
    let is_certain = |task: &Arc<Task>| {
        task.kind == Kind::Action
            && task.keywords.when.is_empty()
            && task.looping.is_none()
            && tags.chooses(&task.keywords.tags)
    };
    let check = |task: Arc<Task>| {
        let error = Route::to_the_host(task.action.resolved.as_ref()?, loader)
            .check_installed(loader)
            .err()?;
        Some(error.at(task.origin.as_ref()))
    };
    main_tasks(&play.compile(false).tasks)
        .into_iter()
        .filter(is_certain)
        .filter_map(check)
        .collect()
}

/// Answers the play's prompts, with their defaults if there is no terminal to use, and renders its
/// own keywords.
pub fn prepare_play<'p>(
    play: &'p Play,
    manager: &Arc<VariableManager>,
    mut user: Option<(&dyn Terminal, &mut dyn Callback)>,
) -> Result<PreparedPlay<'p>> {
    if !play.is_ad_hoc {
        manager.set_playbook_folder(play.folder.clone(), true)?;
    }
    let templar = play
        .contents
        .scope(manager, &[], None)?
        .templar(manager.engine());
    let mut answers = Dict::new();
    for prompt in &play.prompts {
        let prompt = prompt.render(&templar)?;
        if !manager.extra_vars().contains(&prompt.name) {
            let answer = user.as_mut().map(|(terminal, callback)| {
                callback.on(Event::Prompt(&prompts::describe(&prompt)));
                prompts::ask(&prompt, *terminal, manager.engine())
            });
            let answer = answer.transpose()?;
            answers.insert(&prompt.name, answer.or(prompt.default.clone()));
        }
    }
    let contents = play.contents.with(play.contents.name.clone(), &answers);
    let mut scope = contents.scope(manager, &[], None)?;
    scope.fallback = Some(Arc::new(ExpectedHosts {
        manager: manager.clone(),
        patterns: play.options.known_hosts(),
    }));
    let options = play.options.render(&scope.templar(manager.engine()))?;
    Ok(PreparedPlay {
        contents: contents.with(options.name.clone(), &answers),
        play,
        options,
    })
}
