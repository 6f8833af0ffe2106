//! Listens to the engine, and keeps the report up to date, so that it can be given at any moment.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde_json::{Value, json};

use super::observed::Observed;
use super::report::Report;
use super::tally::Tally;
use super::{Events, Hook, Order};
use crate::callback::{Display, Outlet, Running};
use crate::event::{Event, Listener, Notice, Stage, TaskInfo, TaskResult, Topic};

pub struct Journal {
    pub(super) order: Order,
    pub(super) events: Arc<Events>,
    pub(super) display: Arc<Display>,
    pub(super) hooks: Vec<Hook>,
    pub(super) start: Instant,
    /// Some thread has begun to end the run.
    pub(super) is_ending: AtomicBool,
    state: Mutex<State>,
}

pub(super) struct State {
    pub report: Report,
    /// For `--json`.
    pub outlet: Option<Outlet>,
    pub running: Running,
    pub play: String,
    pub tally: Tally,
}

/// Whoever holds the journal's state thereby halts the run.
impl Listener for &Journal {
    fn hear(&mut self, event: Event) {
        self.note(event);
    }

    fn pardons(&mut self, host: &str, task: &TaskInfo, result: &TaskResult) -> bool {
        self.state().tally.pardons(Observed { host, task, result })
    }
}

impl Journal {
    pub fn new(
        order: Order,
        events: Arc<Events>,
        display: Arc<Display>,
        hooks: Vec<Hook>,
        outlet: Option<Outlet>,
    ) -> Journal {
        let state = State {
            report: Report::new(&order, &events.run),
            outlet,
            running: Running::default(),
            play: String::new(),
            tally: Tally::default(),
        };

        Journal {
            order,
            events,
            display,
            hooks,
            start: Instant::now(),
            is_ending: AtomicBool::new(false),
            state: Mutex::new(state),
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin_phase(&self, phase: &str, hosts: &[String]) {
        self.events.send(
            "playbook.op.phase",
            || json!({"phase": phase, "hosts": hosts}),
        );
    }

    fn note(&self, event: Event) {
        let state = &mut *self.state();
        state.running.note(event);

        match event {
            Event::PlayStart(play) => state.play = play.name.trim().into(),
            Event::TaskStart(task) if task.is_meta() => {
                state.tally.enter_meta(task, &mut state.report)
            }
            Event::HostStart { task, .. } | Event::Result { task, .. } if task.is_meta() => {}
            Event::HostStart { host, task } => {
                self.send_step(&state.play, host, task, json!("started"), None)
            }
            Event::Result {
                stage: stage @ (Stage::Item | Stage::Final),
                host,
                task,
                result,
            } => {
                let observed = Observed { host, task, result };
                let ended = state
                    .tally
                    .enter(stage, observed, &mut state.report, &self.display);
                if let Some((verdict, message)) = ended {
                    self.send_step(&state.play, host, task, json!(verdict), message);
                }
            }
            Event::Result {
                stage: Stage::Retry,
                host,
                task,
                ..
            } => {
                self.log(
                    Topic::Retry,
                    host,
                    format!("The task '{}' is tried again.", task.title.trim()),
                );
            }
            Event::Result {
                stage: Stage::AsyncPoll,
                host,
                task,
                ..
            } => {
                self.log(
                    Topic::Wait,
                    host,
                    format!("The task '{}' is still running.", task.title.trim()),
                );
            }
            Event::EndedEarly(end) => {
                state.report.ended_early = state.report.ended_early.take().or(end.reason.clone());
                for (handler, hosts) in &end.handlers {
                    state
                        .report
                        .handlers_not_run
                        .entry(handler.clone())
                        .or_default()
                        .extend(hosts.iter().cloned());
                }
            }
            _ => {}
        }
    }

    /// For what the callback that owns the output shows in its own way.
    fn log(&self, topic: Topic, host: &str, message: String) {
        self.events.log(&Notice::Progress {
            topic,
            host: Some(host.into()),
            message,
        });
    }

    fn send_step(
        &self,
        play: &str,
        host: &str,
        task: &TaskInfo,
        status: Value,
        message: Option<String>,
    ) {
        self.events.send("playbook.op.step", || {
            json!({
                "play": play,
                "task": task.title.trim(),
                "source": task.source(),
                "host": host,
                "status": status,
                "message": message,
            })
        });
    }
}
