//! What lasts from one play to the next: the workers, the recap, and the hosts that are lost.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::announced::AnnouncedTasks;
use super::messages::{Answer, Conduct, Question};
use super::play_run::{PlayRun, Roster};
use super::strategy::Strategy;
use super::workers::Workers;
use super::{Spawner, batches, enquiries};
use crate::action::Request;
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::event::{Callback, EarlyEnd, Enquiries, Event, PlayInfo, Stats, Terminal};
use crate::inventory::HostId;
use crate::playbook::{Contents, Keyword, Play, RenderedOptions, TagFilter};
use crate::value::{Str, Value};
use crate::vars::{OtherHosts, VariableManager};
use crate::{dict, python};

#[derive(Default)]
pub struct RunOptions {
    pub tags: TagFilter,
    /// Until it has been found.
    pub start_at_task: Option<String>,
    /// Ask before each task.
    pub step: bool,
    pub conduct: Conduct,
}

pub struct TaskQueueManager<'a> {
    pub(super) manager: Arc<VariableManager>,
    pub(super) options: RunOptions,
    pub(super) callback: &'a mut dyn Callback,
    pub(super) terminal: &'a dyn Terminal,
    pub(super) workers: Workers,
    pub(super) forks: usize,
    pub(super) stats: Stats,
    pub(super) failed: HashSet<HostId>,
    pub(super) unreachable: HashSet<HostId>,
    /// As of the last batch.
    pub(super) exit_code: u8,
    pub(super) early_end: EarlyEnd,
    /// By task, those of the current play that were templates.
    pub(super) task_names: HashMap<u64, Option<Str>>,
    pub(super) announced: AnnouncedTasks,
    /// About the current play.
    enquiries: Option<Enquiries>,
    /// By their prompts. Each worker asks for a key's passphrase, but the user should type it once.
    passphrases: RefCell<HashMap<String, Value>>,
}

/// A play that is about to run.
pub struct PreparedPlay<'p> {
    pub play: &'p Play,
    pub options: RenderedOptions,
    pub contents: Contents,
}

/// How a batch came to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// `meta: end_play`
    EndPlay,
    /// `max_fail_percentage`
    TooManyFailures,
}

impl PreparedPlay<'_> {
    /// Finds the faults in its own keywords that would end the run when the play starts.
    pub fn check(&self) -> Result<()> {
        Strategy::named(&self.options.strategy, &[])?;
        batches::split(&[HostId(0)], &self.options.serial).map(drop)
    }
}

impl<'a> TaskQueueManager<'a> {
    pub fn new(
        spawner: Spawner,
        manager: Arc<VariableManager>,
        options: RunOptions,
        callback: &'a mut dyn Callback,
        terminal: &'a dyn Terminal,
    ) -> Result<TaskQueueManager<'a>> {
        let forks = usize::try_from(manager.config().integer(Setting::Forks))
            .unwrap_or(1)
            .max(1);
        let workers = Workers::new(spawner, &manager, options.conduct)?;
        let (stats, failed, unreachable, passphrases) = Default::default();
        Ok(TaskQueueManager {
            manager,
            options,
            callback,
            terminal,
            workers,
            forks,
            stats,
            failed,
            unreachable,
            exit_code: 0,
            early_end: EarlyEnd::default(),
            task_names: HashMap::new(),
            announced: AnnouncedTasks::default(),
            enquiries: None,
            passphrases,
        })
    }

    /// Runs a play for one batch. `all` are the hosts of every batch.
    pub(super) fn run(
        &mut self,
        play: &PreparedPlay,
        batch: &[HostId],
        all: &[HostId],
    ) -> Result<Ending> {
        if self
            .manager
            .engine()
            .loader()
            .has_own_plugins(play.contents.collections())
        {
            self.workers.expect_plugins();
        }
        let ending = PlayRun::start(self, play, batch, all)?.run();
        self.workers.forget_play();
        ending
    }

    pub(super) fn announce(&mut self, play: &PreparedPlay, roster: &Roster, lockstep: bool) {
        let check_mode = play
            .play
            .keywords
            .written(Keyword::CheckMode, self.manager.config())
            .is_truthy();
        let (name, options) = (play.options.name.clone(), &play.options);
        let mut attributes = dict! { "name" => &name, "hosts" => Value::from_iter(&options.hosts), "strategy" => &options.strategy };
        attributes.update(&play.play.keywords.as_dict());
        attributes.insert("vars", play.contents.vars.clone());
        let description = dict! { "attributes" => attributes, "origin" => play.play.origin.as_ref().map(python::place) };
        let of_batch = roster.layers(&self.manager, &self.unreachable).clone();
        self.announced = AnnouncedTasks::default();
        let enquiries = enquiries::about(
            self.manager.clone(),
            play.contents.clone(),
            of_batch,
            description,
            self.announced.clone(),
        );
        self.enquiries = Some(enquiries.clone());
        self.callback.on(Event::PlayStart(&PlayInfo {
            name,
            check_mode,
            lockstep,
            enquiries,
        }));
    }

    /// For one more run of a playbook, with a recap of its own.
    pub fn begin_pass(&mut self, start_at_task: Option<String>) {
        (self.stats, self.options.start_at_task) = (Stats::default(), start_at_task);
    }

    pub fn is_unreachable(&self, host: HostId) -> bool {
        self.unreachable.contains(&host)
    }

    pub fn is_lost(&self, host: HostId) -> bool {
        self.failed.contains(&host) || self.is_unreachable(host)
    }

    /// How many of the host's own failures in this pass were neither rescued nor cleared.
    pub fn standing_failures(&self, host: HostId) -> usize {
        let counts = self
            .stats
            .hosts
            .get(&self.manager.host_name(host))
            .filter(|_| self.is_lost(host));
        counts.map_or(0, |counts| (counts.failed + counts.unreachable) as usize)
    }

    /// A host that is both failed and unreachable counts twice, as in Ansible.
    pub(super) fn lost_count(&self) -> usize {
        self.failed.len() + self.unreachable.len()
    }

    pub(super) fn lost_hosts(&self) -> BTreeSet<Str> {
        self.failed
            .union(&self.unreachable)
            .map(|host| self.manager.host_name(*host))
            .collect()
    }

    pub(super) fn answer(&self, question: Question) -> Result<Answer> {
        let manager = &*self.manager;
        Ok(match question {
            Question::Action(request) => Answer::Value(self.serve(request)?),
            Question::HostNames => Answer::Value(manager.names()?.into_iter().collect()),
            Question::HostExists(name) => Answer::Value(manager.contains(&name)?.into()),
            Question::HostLayers(name) => Answer::Layers(Box::new(manager.layers(&name)?)),
            // Outside a play there are none.
            Question::DelegateLayers { .. } => Answer::Layers(Box::default()),
            Question::Read(path, hosts) => {
                Answer::Values(hosts.iter().map(|host| manager.read(host, &path)).collect())
            }
        })
    }

    fn serve(&self, request: Request) -> Result<Value> {
        match request {
            Request::AddHost {
                name,
                groups,
                variables,
            } => self
                .manager
                .change_inventory(|inventory| inventory.add_host(&name, &groups, &variables))
                .map(Value::from),
            Request::AddToGroup {
                host,
                group,
                parents,
            } => self.manager.change_inventory(|inventory| {
                let host = inventory
                    .find_host(&host)
                    .ok_or_else(|| Error::general(format!("{host} is not in the inventory.")))?;
                inventory
                    .add_to_group(host, &group, &parents)
                    .map(Value::from)
            }),
            Request::Enquire(verb, args) => match &self.enquiries {
                Some(answer) => answer(&verb, &args, None),
                None => python::serve_nothing(&verb, &args),
            },
            Request::Say(text) => {
                self.terminal.say(&text);
                Ok(Value::None)
            }
            Request::Ask { .. } | Request::Pause { .. } if !self.terminal.is_interactive() => {
                Ok(Value::None)
            }
            Request::Ask {
                prompt,
                hidden: true,
            } => match self.passphrases.borrow_mut().entry(prompt) {
                Entry::Occupied(known) => Ok(known.get().clone()),
                Entry::Vacant(new) => {
                    let typed = self.terminal.read_line(new.key(), true)?;
                    Ok(new.insert(typed.into()).clone())
                }
            },
            Request::Ask { prompt, hidden } => {
                self.terminal.read_line(&prompt, hidden).map(Value::from)
            }
            Request::Pause {
                prompt,
                hidden,
                seconds,
            } => self
                .terminal
                .pause(&prompt, hidden, seconds)
                .map(Value::from),
        }
    }
}
