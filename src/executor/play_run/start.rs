//! Sets a batch of hosts at the start of a play.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{PlayRun, Roster};
use crate::config::Setting;
use crate::error::Result;
use crate::event::{self, Event};
use crate::executor::handlers::HandlerNames;
use crate::executor::play_iterator::PlayIterator;
use crate::executor::strategy::Strategy;
use crate::executor::task_queue_manager::{Ending, PreparedPlay, TaskQueueManager};
use crate::inventory::HostId;
use crate::playbook::{Block, Item, Kind, Task, render_tags};

impl<'r, 'a> PlayRun<'r, 'a> {
    pub fn start(
        queue: &'r mut TaskQueueManager<'a>,
        play: &'r PreparedPlay<'r>,
        batch: &[HostId],
        all: &[HostId],
    ) -> Result<Self> {
        let strategy = Strategy::named(&play.options.strategy, batch);
        let roster = Roster::new(all, batch);
        queue.announce(
            play,
            &roster,
            strategy.as_ref().is_ok_and(Strategy::is_lockstep),
        );
        let templar = play
            .contents
            .scope(&queue.manager, &[], None)?
            .templar(queue.manager.engine());
        let tasks = queue
            .options
            .tags
            .apply(&play.play.compile(play.options.force_handlers), &templar)?;
        let may_gather = queue.options.tags.chooses(&render_tags(
            &play.play.gather_facts.keywords.tags,
            &templar,
        )?);
        let mut strategy = strategy?;
        if !strategy.is_lockstep() && play.options.max_fail_percentage.is_some() {
            event::warn(
                "max_fail_percentage has no effect with this strategy, where each host runs by itself.",
            );
        }
        // Ansible copies the tasks under `roles` for each batch, so these get their names anew.
        for task in tasks
            .all_tasks()
            .iter()
            .filter(|task| task.role().is_some_and(|role| role.is_under_roles))
        {
            queue.task_names.remove(&task.id);
        }
        strategy.schedule(
            [&play.play.gather_facts]
                .into_iter()
                .chain(tasks.all_tasks()),
        );
        let gathers = may_gather && play.options.gather_facts != Some(false);
        let first = || Vec::from_iter(gathers.then_some(play.play.gather_facts.id));
        queue.callback.on(Event::Batch {
            hosts: batch.len(),
            tasks: &|| [first(), foreseen_tasks(&tasks)].concat(),
        });
        let mut run = PlayRun {
            iterator: PlayIterator::new(tasks, play.contents.handlers.concat(), batch),
            strategy,
            contents: play.contents.clone(),
            roster,
            handler_names: HandlerNames::default(),
            rounds: IndexMap::new(),
            last_round: 0,
            running: HashMap::new(),
            ending: Ending::Finished,
            is_abandoned: false,
            fatal_cause: None,
            queue,
            play,
        };
        // Ansible then gathers facts whatever the play says.
        let starts_at_first = batch
            .first()
            .is_some_and(|host| run.is_at_start_task(*host));
        let has_tasks = run.skip_to_start_task();
        for host in batch.iter().copied() {
            if may_gather && has_tasks && (starts_at_first || run.needs_facts(host)?) {
                run.iterator
                    .gather_facts_first(host, play.play.gather_facts.clone());
            }
        }
        run.leave_out_lost_hosts();
        Ok(run)
    }

    fn needs_facts(&self, host: HostId) -> Result<bool> {
        let asked = self.play.options.gather_facts;
        Ok(match self.queue.manager.config().text(Setting::Gathering) {
            "explicit" => asked == Some(true),
            "smart" => {
                asked != Some(false) && !self.queue.manager.has_gathered_facts(&self.name(host))?
            }
            _ => asked != Some(false),
        })
    }

    fn is_at_start_task(&mut self, host: HostId) -> bool {
        let wanted = self.queue.options.start_at_task.as_deref();
        wanted.is_some_and(|wanted| {
            self.iterator
                .peek(host)
                .is_some_and(|task| is_named(task, wanted))
        })
    }

    /// `--start-at-task`. Says whether anything is left of the play.
    fn skip_to_start_task(&mut self) -> bool {
        let Some(wanted) = self.queue.options.start_at_task.clone() else {
            return true;
        };
        let is_start = |task: &Task| is_named(task, &wanted);
        let mut is_found = is_start(&self.play.play.gather_facts);
        for host in self
            .roster
            .batch()
            .iter()
            .copied()
            .filter(|_| !is_start(&self.play.play.gather_facts))
        {
            while self.iterator.peek(host).is_some_and(|task| !is_start(task)) {
                self.iterator.advance(host);
            }
            is_found = self.iterator.peek(host).is_some();
        }
        if is_found {
            self.queue.options.start_at_task = None;
        }
        is_found
    }

    fn leave_out_lost_hosts(&mut self) {
        for host in self.queue.failed.union(&self.queue.unreachable) {
            self.roster.remove(*host);
        }
        for host in self
            .roster
            .batch()
            .iter()
            .filter(|host| self.queue.failed.contains(host))
        {
            self.iterator.end_host(*host);
        }
        if let Strategy::Free { idle, .. } = &mut self.strategy {
            idle.retain(|host| !self.queue.unreachable.contains(host));
        }
    }
}

/// `wanted` may be a pattern, and may have the task's role before it.
fn is_named(task: &Task, wanted: &str) -> bool {
    let pattern = glob::Pattern::new(wanted).ok();
    let matches = |name: &str| {
        name == wanted
            || pattern
                .as_ref()
                .is_some_and(|pattern| pattern.matches(name))
    };
    task.name.as_deref().is_some_and(matches) || matches(&task.title(task.name.as_deref()))
}

/// The ids of the tasks that a host goes through if none fails.
fn foreseen_tasks(block: &Block) -> Vec<u64> {
    let ids = |item: &Item| match item {
        Item::Task(task) => {
            Vec::from_iter((!matches!(task.kind, Kind::Meta | Kind::Implicit)).then_some(task.id))
        }
        Item::Block(block) => foreseen_tasks(block),
    };
    block
        .tasks
        .iter()
        .chain(&block.always)
        .flat_map(ids)
        .collect()
}
