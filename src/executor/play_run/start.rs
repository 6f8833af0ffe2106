//! Sets a batch of hosts at the start of a play.

use std::sync::Arc;

use super::python_ahead::PythonAhead;
use super::{PlayRun, Rounds};
use crate::config::{Change, Setting};
use crate::error::Result;
use crate::event::{self, Event};
use crate::executor::announced::AnnouncedTasks;
use crate::executor::handlers::HandlerNames;
use crate::executor::play_hosts::{PlayHosts, PlayIterator, Roster};
use crate::executor::strategy::Strategy;
use crate::executor::task_queue_manager::{Ending, PreparedPlay, TaskQueueManager};
use crate::inventory::HostId;
use crate::playbook::{Block, Item, Kind, PlaySpec, Task, render_tags};
use crate::vars::VariableManager;

impl<'r, 'a> PlayRun<'r, 'a> {
    pub fn start(
        queue: &'r mut TaskQueueManager<'a>,
        play: &'r PreparedPlay<'r>,
        batch: &[HostId],
        roster: Roster,
        announced: AnnouncedTasks,
    ) -> Result<Self> {
        // Its prompts may have waited for the user.
        crate::disturbance::note();

        let strategy = Strategy::named(&play.options.strategy, batch);
        let is_lockstep = strategy.as_ref().is_ok_and(Strategy::is_lockstep);

        let loader = queue.manager.engine().loader();
        let amended = |task| play.amendments.apply(task, play.play, loader);
        let handlers = play.contents.handlers.iter().flatten().map(amended);
        let handlers = handlers.collect::<Result<_>>()?;
        let gather_facts = &amended(&play.play.gather_facts)?;
        let (tasks, may_gather) = choose_by_tags(queue, play)?;

        let mut strategy = strategy?;
        if !is_lockstep && play.options.max_fail_percentage.is_some() {
            event::warn(
                "max_fail_percentage has no effect with this strategy, where each host runs by \
                 itself.",
            );
        }
        let spec = play.options.argument_spec.as_ref();
        let validation = Arc::new(spec.unwrap_or(&PlaySpec::default()).task(gather_facts));
        strategy.schedule(
            [gather_facts, &validation]
                .into_iter()
                .chain(tasks.all_tasks()),
        );
        strategy.leave_out(|host| queue.is_unreachable(host));

        // Ansible copies the tasks under `roles` for each batch, so these get their names anew.
        for task in tasks.all_tasks() {
            if task.role().is_some_and(|role| role.is_under_roles) {
                queue.task_names.remove(&task.id);
                queue.amended_tasks.remove(&task.id);
            }
        }

        let foresee = || {
            let mut ids = Vec::new();
            if may_gather && play.options.gather_facts != Some(false) {
                ids.push(gather_facts.id);
            }
            add_foreseen_tasks(&tasks, &mut ids);
            ids
        };
        queue.callback.on(Event::Batch {
            hosts: batch.len(),
            tasks: &foresee,
        });

        let mut python_ahead = PythonAhead::default();
        python_ahead.foresee(tasks.all_tasks(), queue.manager.engine().loader());

        let mut iterator = PlayIterator::new(tasks, handlers, batch);
        let mut preliminaries = Vec::new();
        for host in batch.iter().copied().filter(|_| may_gather) {
            if needs_facts(host, play, &queue.manager)? {
                preliminaries.push((host, gather_facts));
            }
            preliminaries.extend(spec.map(|_| (host, &validation)));
        }

        let start_at_task = &mut queue.options.start_at_task;
        let start = skip_to_start(&mut iterator, batch, &preliminaries, start_at_task);
        let has_specs = queue.manager.config().has(Change::PlayArgumentSpecs);
        // Ansible is then still in its block of preliminaries, and runs that as ordinary tasks.
        let repeats = match start {
            Start::Preliminary => true,
            Start::FirstTask if has_specs => spec.is_none(),
            Start::FirstTask => preliminaries.is_empty(),
            Start::Usual | Start::Nowhere => false,
        };
        for host in batch.iter().copied().filter(|_| repeats && may_gather) {
            preliminaries.push((host, gather_facts));
            preliminaries.extend(has_specs.then_some((host, &validation)));
        }
        if start != Start::Nowhere {
            for (host, task) in preliminaries {
                iterator.add_preliminary(host, task.clone());
            }
        }

        Ok(PlayRun {
            manager: &queue.manager,
            options: &mut queue.options,
            callback: &mut *queue.callback,
            terminal: queue.terminal,
            workers: &mut queue.workers,
            responder: &mut queue.responder,
            stats: &mut queue.stats,
            task_names: &mut queue.task_names,
            amended_tasks: &mut queue.amended_tasks,
            later_plays: &mut queue.later_plays,
            postponed: Vec::new(),
            play,
            contents: play.contents.clone(),
            hosts: PlayHosts::new(iterator, roster, &mut queue.lost),
            strategy,
            rounds: Rounds::new(queue.forks),
            announced,
            handler_names: HandlerNames::default(),
            forecast: Default::default(),
            python_ahead,
            ending: Ending::Finished,
            is_abandoned: false,
            fatal_cause: None,
        })
    }
}

/// The tasks that `--tags` and `--skip-tags` leave, and whether they allow facts to be gathered.
fn choose_by_tags(queue: &TaskQueueManager, play: &PreparedPlay) -> Result<(Block, bool)> {
    let filter = &queue.options.tags;
    let scope = play.contents.scope(&queue.manager, &[], None)?;
    let templar = scope.templar(queue.manager.engine());

    let all_tasks = play.play.compile(play.options.force_handlers);
    let loader = queue.manager.engine().loader();
    let all_tasks = play
        .amendments
        .apply_to_block(all_tasks, play.play, loader)?;
    let tasks = filter.apply(&all_tasks, &templar)?;

    let gathering_tags = render_tags(&play.play.gather_facts.keywords.tags, &templar)?;
    Ok((tasks, filter.chooses(&gathering_tags)))
}

fn needs_facts(host: HostId, play: &PreparedPlay, manager: &VariableManager) -> Result<bool> {
    let asked = play.options.gather_facts;

    Ok(match manager.config().text(Setting::Gathering) {
        "explicit" => asked == Some(true),
        "smart" => asked != Some(false) && !manager.has_gathered_facts(&manager.host_name(host))?,
        _ => asked != Some(false),
    })
}

/// Where in a play `--start-at-task` has put the hosts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    /// The option is not given, or names a task other than the play's first.
    Usual,
    /// It names the gathering of facts, or the check of the play's arguments.
    Preliminary,
    /// It names the first task that the play itself has.
    FirstTask,
    /// The task is not in this play, so nothing of the play runs.
    Nowhere,
}

/// Moves the hosts to the task of `--start-at-task`, and clears that option once it is found.
fn skip_to_start(
    iterator: &mut PlayIterator,
    batch: &[HostId],
    preliminaries: &[(HostId, &Arc<Task>)],
    start_at_task: &mut Option<String>,
) -> Start {
    let Some(wanted) = start_at_task.as_deref() else {
        return Start::Usual;
    };
    if preliminaries.iter().any(|(_, task)| is_named(task, wanted)) {
        *start_at_task = None;
        return Start::Preliminary;
    }

    let first_task = batch.first().and_then(|host| iterator.peek(*host));
    let is_first = first_task.is_some_and(|task| is_named(task, wanted));

    let mut is_found = false;
    for host in batch.iter().copied() {
        while iterator
            .peek(host)
            .is_some_and(|task| !is_named(task, wanted))
        {
            iterator.advance(host);
        }
        is_found = iterator.peek(host).is_some();
    }
    if !is_found {
        return Start::Nowhere;
    }

    *start_at_task = None;
    if is_first {
        Start::FirstTask
    } else {
        Start::Usual
    }
}

/// `wanted` may be a pattern, and may have the task's role before it.
fn is_named(task: &Task, wanted: &str) -> bool {
    let pattern = glob::Pattern::new(wanted);
    let matches = |name: &str| name == wanted || pattern.as_ref().is_ok_and(|it| it.matches(name));

    task.name.as_deref().is_some_and(matches) || matches(&task.title(task.name.as_deref()))
}

/// Adds the ids of the tasks that a host goes through if none fails.
fn add_foreseen_tasks(block: &Block, ids: &mut Vec<u64>) {
    for item in block.tasks.iter().chain(&block.always) {
        match item {
            Item::Task(task) if matches!(task.kind, Kind::Meta | Kind::Implicit) => {}
            Item::Task(task) => ids.push(task.id),
            Item::Block(block) => add_foreseen_tasks(block, ids),
        }
    }
}
