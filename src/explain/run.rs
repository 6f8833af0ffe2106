//! `--run`: follows a host through a real check.

use std::cell::RefCell;
use std::rc::Rc;

use super::doubts::{Rival, Subject};
use super::journey::{Journey, Place};
use super::secrecy::Derivation;
use crate::converge::{Foresight, Observed};
use crate::error::{Error, Result};
use crate::event::{
    Callback, Event, Listener, Overheard, Stage, Status, TaskInfo, TaskResult, Terminal,
};
use crate::executor::{
    PlaybookExecutor, RunOptions, Spawner, Spectator, TaskQueueManager, View, WorkerOptions,
};
use crate::playbook::{Playbook, TagFilter};
use crate::value::{Dict, Value};
use crate::vars::Level;

struct Follower {
    journey: Rc<RefCell<Journey>>,
    foresight: Foresight,
    /// Why the host's run has ended, if it has.
    failure: Option<String>,
}

/// The configuration must be that of a check.
pub fn run(
    playbook: &Rc<Playbook>,
    journey: Journey,
    spawner: Spawner,
    callbacks: &mut dyn Callback,
    terminal: &dyn Terminal,
) -> Result<Journey> {
    let (manager, host) = (journey.manager.clone(), journey.host.clone());
    let journey = Rc::new(RefCell::new(journey));
    let has_arrived = Rc::new(RefCell::new(false));

    let look = {
        let (journey, playbook, has_arrived) =
            (journey.clone(), playbook.clone(), has_arrived.clone());
        move |view: View| {
            has_arrived.replace(look(&mut journey.borrow_mut(), &playbook, view));
            match *has_arrived.borrow() {
                true => Err(Error::general("The run has come far enough.")),
                false => Ok(()),
            }
        }
    };
    let options = RunOptions {
        tags: TagFilter::all(),
        start_at_task: None,
        step: false,
        workers: WorkerOptions {
            checks: true,
            ..WorkerOptions::default()
        },
        spectator: Some(Spectator {
            host,
            look: Box::new(look),
        }),
    };

    let listener = Follower {
        journey: journey.clone(),
        foresight: Foresight::default(),
        failure: None,
    };
    let mut callbacks = Overheard {
        listener,
        callbacks,
    };
    let queue = TaskQueueManager::new(spawner, manager, options, &mut callbacks, terminal)?;
    let ended = PlaybookExecutor::new(queue).run(playbook);
    let follower = callbacks.listener;
    if !has_arrived.take() {
        ended?;
        if let Some(failure) = follower.failure {
            return Err(Error::general(failure));
        }
    }

    drop(follower.journey);
    let journey = Rc::into_inner(journey).expect("the run has ended");
    Ok(journey.into_inner())
}

/// Says whether the goal has been reached.
fn look(journey: &mut Journey, playbook: &Playbook, view: View) -> bool {
    let place = Place {
        plays: &playbook.plays,
        play: view.play.play,
        name: &view.play.options.name,
    };
    journey.enter_play(place.name);

    match view.task {
        Some(task) => journey.arrive_at(place, task, &view.scope),
        None => journey.leave_play(place, &view.scope),
    }
}

impl Listener for Follower {
    fn hear(&mut self, event: Event) {
        let Event::Result {
            stage: stage @ (Stage::Item | Stage::Final),
            host,
            task,
            result,
        } = event
        else {
            return;
        };

        let observed = Observed { host, task, result };
        self.foresight.follow(stage, observed);
        if host == &*self.journey.borrow().host {
            self.note(stage, observed);
        }
    }

    fn pardons(&mut self, host: &str, task: &TaskInfo, result: &TaskResult) -> bool {
        self.foresight.pardons(Observed { host, task, result })
    }
}

impl Follower {
    fn note(&mut self, stage: Stage, observed: Observed) {
        let Observed { host, task, result } = observed;
        let journey = &mut *self.journey.borrow_mut();
        let rival = Rival {
            title: task.title.clone(),
            origin: task.origin.clone(),
        };

        let is_wanted = journey.is_in_chosen_play();
        if let Some(search) = journey.goal.file.as_mut().filter(|_| is_wanted) {
            let action = task.resolved_action.as_deref().unwrap_or_default();
            let written = task.attributes.get("args").and_then(Value::as_dict);
            search.note(
                &rival,
                action,
                written.unwrap_or(&Dict::new()),
                result,
                true,
            );
        }
        if stage == Stage::Item {
            return;
        }

        let is_fatal = match result.status() {
            Status::Failed => !result.ignore_errors,
            Status::Unreachable => !result.ignore_unreachable,
            Status::Ok | Status::Skipped => false,
        };
        self.failure = is_fatal.then(|| {
            let cause = observed.explanation();
            format!(
                "The check has ended on {host} at the task '{}': {cause}",
                task.title
            )
        });

        let level = match observed.action() {
            "include_vars" => Level::IncludeVars,
            _ => Level::SetFacts,
        };
        let derivation = Derivation::in_run(observed.account(), &journey.manager);
        for name in observed.variables() {
            if level == Level::SetFacts && observed.only_computes() {
                journey
                    .derivations
                    .entry(name.clone())
                    .or_default()
                    .add(&derivation);
            }
            match self.foresight.is_sure_of(host, &name) {
                true => journey.doubts.settle(&name, level),
                false if name == "ansible_facts" => {}
                false => journey.doubts.add(Subject::Variable(name, level), &rival),
            }
        }
        if self.foresight.has_lost_variables(observed) {
            let anything = Subject::Anything(level);
            journey.doubts.add(anything, &rival);
        }
    }
}
