//! A worker process. Its first thread only receives, so the controller never waits to send; each
//! job gets another.

mod errands;
mod other_hosts;
mod threads;
mod uplink;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use other_hosts::FetchedHosts;
use threads::Threads;

use super::messages::{Conduct, FromWorker, HostJob, HostState, Job, Report, ToWorker, Versions};
use super::queue::{Assembler, Receiver, Sender};
use super::task_executor::{Services, TaskExecutor, crashed};
use crate::action::{Controller, Request};
use crate::config::Config;
use crate::connection::{Agent, Connections, Locks, Pool, RunId};
use crate::error::Error;
use crate::inventory::HostId;
use crate::loader::Loader;
use crate::playbook::Task;
use crate::process::children;
use crate::template::Engine;
use crate::value::{Dict, Str, Value};
use crate::vars::{HashBehaviour, Layers, Scope};
use crate::vault::Secrets;
use crate::{event, lookup, python};

pub use uplink::Uplink;

const BUG: &str = "tine has hit a bug of its own. Please report it.";

struct Worker {
    services: Arc<Services>,
    pool: Arc<Pool>,
    conduct: Conduct,
    threads: Threads,
    tasks: HashMap<u64, Arc<Task>>,
    layers: Vec<Dict>,
    host_states: HashMap<HostId, Layers>,
    other_hosts: Arc<FetchedHosts>,
    versions: Versions,
}

/// Returns when the controller has closed the queue, or has died.
pub fn serve(jobs: &Receiver, reports: Sender, run: RunId) {
    let uplink = Arc::new(Uplink::new(reports));
    let mut assembler = Assembler::default();
    let batches = std::iter::from_fn(|| assembler.add::<ToWorker>(jobs.recv().ok()?).ok());
    let mut messages = batches.flatten();
    let Some(ToWorker::Setup(config, secrets, conduct)) = messages.next() else {
        return;
    };
    Agent::announce(&config);
    let mut worker = Worker::new(*config, secrets, conduct, uplink, run);
    messages.for_each(|message| worker.receive(message));
    children::end_all();
    worker.services.locks.release();
    worker.pool.close_all();
    python::shut_down();
}

impl Worker {
    fn new(
        config: Config,
        secrets: Secrets,
        conduct: Conduct,
        uplink: Arc<Uplink>,
        run: RunId,
    ) -> Worker {
        let (for_notices, for_prompts) = (uplink.clone(), uplink.clone());
        event::set_listener(config.verbosities(), move |notice| {
            for_notices.send(vec![FromWorker::Notice(notice)])
        });
        let pool = Arc::new(Pool::new(run, move |question| {
            let answer = for_prompts.request(Request::Ask {
                prompt: question.text.into(),
                hidden: question.is_secret,
            });
            answer
                .ok()
                .as_ref()
                .and_then(Value::as_str)
                .map(String::from)
        }));
        let locks = Arc::new(Locks::new(pool.clone()));
        let connections = Connections::new(pool.clone(), conduct.converges.then(|| locks.clone()));
        if conduct.catches_stray_output {
            let _best_effort = event::catch_stray_output();
        }
        let config = Arc::new(config);
        let engine = Engine::new(
            config.clone(),
            Arc::new(Loader::new(config, secrets)),
            Arc::new(lookup::Builtin::new()),
        );
        Worker {
            other_hosts: Arc::new(FetchedHosts::new(uplink.clone())),
            services: Arc::new(Services {
                engine,
                connections,
                locks,
                uplink,
                never_reboots: conduct.never_reboots,
            }),
            pool,
            conduct,
            threads: Threads::default(),
            tasks: HashMap::new(),
            layers: Vec::new(),
            host_states: HashMap::new(),
            versions: Versions::default(),
        }
    }

    fn receive(&mut self, message: ToWorker) {
        match message {
            ToWorker::Setup(..) => {}
            ToWorker::Places(places) => self
                .services
                .engine
                .loader()
                .change_places(|ours| *ours = places),
            ToWorker::StartPython => python::start_early(self.services.engine.loader()),
            ToWorker::Forget => (self.tasks, self.layers) = Default::default(),
            ToWorker::Task(task) => drop(self.tasks.insert(task.id, task.into())),
            ToWorker::Layer(variables) => self.layers.push(variables),
            ToWorker::Job(job) => self.start(job),
            ToWorker::Answer(question, answer) => self.services.uplink.deliver(question, answer),
        }
    }

    fn start(&mut self, job: Job) {
        if job.versions != self.versions {
            self.other_hosts = Arc::new(
                self.other_hosts
                    .renewed(job.versions.inventory == self.versions.inventory),
            );
            self.versions = job.versions;
        }
        let (task, services, conduct) = (
            self.tasks[&job.task].clone(),
            self.services.clone(),
            self.conduct,
        );
        let hosts: Vec<_> = job
            .hosts
            .into_iter()
            .map(|host| (host.id, host.name.clone(), self.scope(host)))
            .collect();
        let thread = match self.threads.take() {
            Ok(thread) => thread,
            Err(error) => {
                let refusal = |(id, ..): &(HostId, Str, Scope)| match job.errand {
                    None => FromWorker::Report(*id, Report::Done(crashed(&task, error.clone()))),
                    Some(_) => FromWorker::Found(*id, Err(error.clone())),
                };
                return services.uplink.send(hosts.iter().map(refusal).collect());
            }
        };
        thread.run(move || match job.errand {
            None => run_job(&services, &task, hosts, conduct),
            Some(errand) => hosts.iter().for_each(|(id, host, scope)| {
                let finding = catch_unwind(AssertUnwindSafe(|| {
                    errands::run(&services, &errand, &task, host, scope)
                }));
                let finding = finding.unwrap_or_else(|_| Err(Error::general(BUG)));
                python::end_session();
                services.uplink.send(vec![FromWorker::Found(*id, finding)]);
            }),
        });
    }

    fn scope(&mut self, host: HostJob) -> Scope {
        let config = self.services.engine.config();
        let state = self.host_states.entry(host.id).or_default();
        match host.state {
            HostState::Whole(whole) => *state = *whole,
            HostState::Changes(changes) => changes
                .iter()
                .for_each(|change| change.apply(state, config)),
        }
        let mut layers = state.clone();
        for (level, number) in host.layers {
            layers.set(level, self.layers[number].clone());
        }
        Scope::new(layers, self.other_hosts.clone(), HashBehaviour::of(config))
    }
}

/// A single host's progress is reported as it happens. A batch is quick, and reports everything at
/// its end.
fn run_job(services: &Services, task: &Task, hosts: Vec<(HostId, Str, Scope)>, conduct: Conduct) {
    let is_batch = hosts.len() > 1;
    let mut reports = Vec::new();
    for (id, host, scope) in hosts {
        let mut progress = |stage, result| {
            reports.push(FromWorker::Report(id, Report::Progress(stage, result)));
            if !is_batch {
                services.uplink.send(std::mem::take(&mut reports));
            }
        };
        let executor = TaskExecutor {
            services,
            task,
            host: &host,
            progress: &mut progress,
        };
        let run = || catch_unwind(AssertUnwindSafe(|| executor.run(scope)));
        let finished = if conduct.traces {
            let (finished, trace) = event::traced(run);
            reports.push(FromWorker::Report(id, Report::Trace(Box::new(trace))));
            finished
        } else {
            run()
        };
        let finished = finished.unwrap_or_else(|_| crashed(task, Error::general(BUG)));
        python::end_session();
        reports.push(FromWorker::Report(id, Report::Done(finished)));
    }
    services.uplink.send(reports);
}
