//! Listens to the engine, and keeps the report up to date, so that it can be given at any moment.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde_json::{Value, json};

use super::report::{Finding, Report};
use super::verdict::{Verdict, explanation};
use super::{Events, Hook, Operation, Order};
use crate::callback::{Display, Outlet, Running, masked};
use crate::error::Result;
use crate::event::{Callback, Event, Notice, Stage, TaskInfo, TaskResult, Topic};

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
    pub hosts: HashMap<String, Progress>,
}

#[derive(Default)]
pub(super) struct Progress {
    /// The weightiest so far among the items of its loop.
    items: Option<Verdict>,
    /// The variables that hold the results of tasks that could not tell.
    unforeseen: HashSet<String>,
    /// By task. Only the end of the pass shows which of them were rescued.
    pub failures: Vec<Vec<Finding>>,
    failed_items: Vec<Finding>,
}

/// The journal hears each event before the other callbacks. Whoever holds its state thereby halts
/// the run.
pub(super) struct Listener<'a> {
    pub journal: &'a Journal,
    pub others: &'a mut dyn Callback,
}

impl Callback for Listener<'_> {
    fn prepare(&mut self) -> Result<()> {
        self.others.prepare()
    }

    fn on(&mut self, event: Event) {
        self.journal.note(event);
        self.others.on(event);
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
            hosts: HashMap::new(),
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
                self.note_result(state, stage, host, task, result);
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

    fn note_result(
        &self,
        state: &mut State,
        stage: Stage,
        host: &str,
        task: &TaskInfo,
        result: &TaskResult,
    ) {
        let report = &mut state.report;
        let progress = state.hosts.entry(host.into()).or_default();

        let unforeseen = (self.order.operation == Operation::Check).then_some(&progress.unforeseen);
        let own = Verdict::of(result, unforeseen);
        let items = progress.items.take();

        // What a loop's own result sums up has been noted item by item.
        let summed_up = items.filter(|_| result.is_loop);
        let verdict = summed_up.unwrap_or(items.map_or(own, |items| items.max(own)));
        let message = || {
            matches!(
                own,
                Verdict::Unknown | Verdict::Failed | Verdict::Unreachable
            )
            .then(|| explanation(result))
        };

        match own {
            _ if summed_up.is_some() => {}
            Verdict::Changed => report.changes.add(self.finding(task, result, None), host),
            Verdict::Unknown => report
                .unknown
                .add(self.finding(task, result, message()), host),
            Verdict::Failed | Verdict::Unreachable => {
                progress
                    .failed_items
                    .push(self.finding(task, result, message()))
            }
            Verdict::Skipped | Verdict::Ok | Verdict::Ignored => {}
        }

        if result.notes.needs_reboot {
            let changed_host = result.delegate.as_ref().map_or(host, |it| &it.name);
            report.host(changed_host).reboot_required = true;
        }

        if stage == Stage::Item {
            progress.items = Some(verdict);
            return;
        }

        let counts = report.host(host);
        *match verdict {
            Verdict::Ok | Verdict::Ignored => &mut counts.ok,
            Verdict::Changed => &mut counts.changed,
            Verdict::Unknown => &mut counts.unknown,
            Verdict::Skipped => &mut counts.skipped,
            Verdict::Failed | Verdict::Unreachable => &mut counts.failed,
        } += 1;

        progress.end_task(task, verdict);
        self.send_step(&state.play, host, task, json!(verdict), message());
    }

    fn finding(&self, task: &TaskInfo, result: &TaskResult, message: Option<String>) -> Finding {
        let diff: String = self
            .display
            .diff(result)
            .into_iter()
            .map(|(line, _)| line)
            .collect();
        let diff = Some(diff.trim_end_matches('\n'))
            .filter(|diff| !diff.is_empty())
            .map(|diff| format!("{diff}\n"));

        let item = result
            .label
            .as_ref()
            .map(|it| masked::value(it).to_string());
        Finding {
            task: task.title.trim().into(),
            source: task.source(),
            item,
            diff,
            message,
        }
    }
}

impl Progress {
    fn end_task(&mut self, task: &TaskInfo, verdict: Verdict) {
        if !self.failed_items.is_empty() {
            self.failures.push(std::mem::take(&mut self.failed_items));
        }

        let names: Vec<_> = match task.attributes.get("register") {
            Some(crate::value::Value::Dict(projections)) => projections.keys().collect(),
            name => name.into_iter().collect(),
        };
        for name in names.into_iter().filter_map(|name| name.as_str()) {
            if verdict == Verdict::Unknown {
                self.unforeseen.insert(name.into());
            } else {
                self.unforeseen.remove(name);
            }
        }
    }
}
