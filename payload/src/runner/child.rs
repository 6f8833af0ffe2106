//! The process of a task. It has its own session, environment and folder.
//!
//! A new one costs several times as much as a small task, so it takes the next task too unless the
//! last has left a trace in it.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::panic::{self, AssertUnwindSafe};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{AccessFlags, access, setsid};
use tine_modules::Completion;
use tine_utils::os::process;

use super::foreign::{self, Store};
use super::uplink::Uplink;
use super::wrapper::{Surroundings, Wrapped};
use super::{background, file_clock, leftovers, system};
use crate::protocol::{self, Conduct, Envelope, Finding, Reply, Request, Turn};
use crate::{Foreign, Job, Payload};

/// What has come of a task.
pub struct Finished {
    pub envelope: Envelope,
    /// It has changed the host, or may have.
    has_changed: bool,
    has_only_compared: bool,
    /// The next task would find this process as it finds a new one.
    is_reusable: bool,
}

impl Finished {
    /// Nothing is known of what the task has done, so the worst is assumed.
    fn unvouched(envelope: Envelope) -> Finished {
        Finished {
            envelope,
            has_changed: true,
            has_only_compared: false,
            is_reusable: false,
        }
    }

    fn conduct(&self) -> Conduct {
        const FACTS: &[u8] = br#""ansible_facts""#;
        let Envelope { result, notes } = &self.envelope;

        // Later items may depend on facts, and a task that falls back has yet to run.
        let has_facts =
            notes.interpreter.is_some() || result.windows(FACTS.len()).any(|part| part == FACTS);
        Conduct {
            has_changed: self.has_changed,
            has_only_compared: self.has_only_compared,
            ends_series: has_facts || notes.unsupported.is_some(),
            ..Conduct::default()
        }
    }
}

impl From<Completion> for Finished {
    fn from(completion: Completion) -> Finished {
        let result = completion.result;
        Finished {
            envelope: Envelope {
                notes: completion.notes,
                ..Envelope::of(&result)
            },
            has_changed: result["changed"] == true || result["failed"] == true,
            has_only_compared: completion.has_only_compared,
            is_reusable: !completion.has_altered_process,
        }
    }
}

pub fn run(stream: UnixStream, store: &Store) -> ! {
    let mut link = Uplink::new(stream);

    // If anything fails here, the task has been abandoned, and nobody is left to tell.
    if setsid().is_ok() {
        while serve_task(&mut link, store).unwrap_or(false) {}
    }
    system::exit()
}

/// Says whether this process can take another.
fn serve_task(link: &mut Uplink, store: &Store) -> io::Result<bool> {
    let Request::Run(run) = protocol::read(link.stream()?)? else {
        return Ok(false);
    };
    let payload = Payload::unpack(&run.payload);
    if run.turn != Turn::Following {
        tine_modules::expect_packages(&run.later_packages);
    }

    let (is_reusable, replies) = if run.turn == Turn::Early {
        let (is_reusable, finding) = payload
            .and_then(|payload| observe(payload.job, link))
            .unwrap_or_default();
        // The runner knows which it is, and how long it has taken.
        let observed = Reply::Observed {
            number: 0,
            took: Default::default(),
            finding,
        };
        (is_reusable, vec![observed])
    } else {
        let finished = payload
            .and_then(|payload| perform(payload, link, store))
            .unwrap_or_else(|error| Finished::unvouched(Envelope::failed(&error.to_string())));
        if !finished.has_only_compared {
            tine_modules::expect_packages(&[]);
        }
        let conduct = Reply::Conduct(finished.conduct());
        (
            finished.is_reusable,
            vec![conduct, Reply::Done(finished.envelope)],
        )
    };
    link.end_task();

    let mut frames = Vec::new();
    if is_reusable {
        protocol::write(&mut frames, &Reply::Reusable)?;
    }
    for reply in replies {
        if let Err(error) = protocol::write(&mut frames, &reply) {
            let reply = failure(&format!("The module's result is too large: {error}"));
            protocol::write(&mut frames, &reply)?;
        }
    }

    link.stream()?.write_all(&frames)?;
    Ok(is_reusable)
}

pub fn failure(message: &str) -> Reply {
    Reply::Done(Envelope::failed(message))
}

fn perform(payload: Payload, link: &mut Uplink, store: &Store) -> io::Result<Finished> {
    let Payload { mut job, files } = payload;
    link.begin_task(files, job.is_watched);

    let discovered = foreign::discover(&mut job);
    let mut finished = run_or_start(&job, link, store)?;
    finished.envelope.notes.interpreter = discovered;
    Ok(finished)
}

fn run_or_start(job: &Job, link: &mut Uplink, store: &Store) -> io::Result<Finished> {
    let is_pristine = set_up_process(job)?;

    let Some(options) = &job.background else {
        if let Some(python) = &job.early_python {
            foreign::start_early(python, store);
        }
        let mut finished = run_module(job, link, store);
        finished.is_reusable &= is_pristine;
        return Ok(finished);
    };

    // Once the job has started, it is too late to fall back to ansible-core's module.
    if job.foreign.is_none()
        && let Some(refusal) = refusal(job, link)
    {
        return Ok(Finished {
            has_changed: false,
            is_reusable: false,
            ..refusal
        });
    }
    background::start(job, options, link).map(Finished::unvouched)
}

/// Why a native module cannot run. It only looks.
fn refusal(job: &Job, link: &mut Uplink) -> Option<Finished> {
    let obstacle = match Surroundings::of(job) {
        Surroundings::Nothing => None,
        Surroundings::Missing(python) => Some(foreign::not_found(&python)),
        Surroundings::Wrapper(wrapper) => Wrapped::start(&wrapper).err().map(|it| *it),
    };
    obstacle
        .map(Finished::unvouched)
        .or_else(|| tine_modules::refusal(&job.task, link).map(Finished::from))
}

/// Whether this process can take another task, and the result if the task has nothing to do.
fn observe(mut job: Job, link: &mut Uplink) -> io::Result<(bool, Option<Finding>)> {
    link.begin_observation();
    let discovered = foreign::discover(&mut job);
    let is_pristine = set_up_process(&job)?;
    if !matches!(Surroundings::of(&job), Surroundings::Nothing) {
        return Ok((is_pristine, None));
    }

    let programs_before = process::started_count();
    let look = || tine_modules::observe(&job.task, link);
    let Ok(Some(mut completion)) = panic::catch_unwind(AssertUnwindSafe(look)) else {
        return Ok((false, None));
    };

    let stands = completion.has_only_compared
        && !link.has_refused
        && completion.notes.unsupported.is_none()
        && (job.task.check_mode || completion.result["changed"] != true);
    let held_log = std::mem::take(&mut completion.held_log);
    completion.notes.interpreter = discovered;
    let finished = Finished::from(completion);

    let is_reusable = is_pristine && finished.is_reusable && has_left_nothing(programs_before);
    let finding = Finding {
        envelope: finished.envelope,
        held_log,
    };
    Ok((
        is_reusable,
        (stands && finding.is_small()).then_some(finding),
    ))
}

/// Says whether the job has left the process as it was.
fn set_up_process(job: &Job) -> io::Result<bool> {
    for (name, value) in &job.environment {
        system::set_variable(name, value)?;
    }
    if let (Some(wanted), Ok((_, most))) = (job.open_files, getrlimit(Resource::RLIMIT_NOFILE)) {
        setrlimit(Resource::RLIMIT_NOFILE, wanted.min(most), most)?;
    }
    leave_unreadable_folder();

    Ok(job.environment.is_empty() && job.open_files.is_none())
}

pub fn run_module(job: &Job, link: &mut Uplink, store: &Store) -> Finished {
    let run = || match &job.foreign {
        Some(module) => run_foreign(job, module, link, store),
        None => match Surroundings::of(job) {
            Surroundings::Nothing => run_native(job, link),
            Surroundings::Missing(python) => Finished::unvouched(foreign::not_found(&python)),
            Surroundings::Wrapper(wrapper) => run_wrapped(job, &wrapper, link),
        },
    };
    let finished = panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|cause| {
        let text = cause.downcast_ref::<String>().map(String::as_str);
        let text = text.or(cause.downcast_ref::<&str>().copied());
        let reason = text.unwrap_or("no reason given");
        let message = format!("The module crashed, which is a fault in tine: {reason}");
        Finished::unvouched(Envelope::failed(&message))
    });

    if finished.has_changed && !finished.has_only_compared {
        file_clock::wait_for_tick();
    }
    finished
}

fn run_native(job: &Job, link: &mut Uplink) -> Finished {
    let programs_before = process::started_count();
    let mut finished = Finished::from(tine_modules::run(&job.task, link));
    finished.is_reusable = finished.is_reusable && has_left_nothing(programs_before);
    finished
}

fn run_wrapped(job: &Job, wrapper: &[String], link: &mut Uplink) -> Finished {
    Finished::unvouched(match Wrapped::start(wrapper) {
        Ok(wrapped) => wrapped
            .run(job, link)
            .unwrap_or_else(|error| Envelope::failed(&error.to_string())),
        Err(refusal) => *refusal,
    })
}

fn has_left_nothing(programs_before: u64) -> bool {
    let has_started_programs = process::started_count() != programs_before;
    leftovers::is_only_thread() && (!has_started_programs || leftovers::is_alone_in_session())
}

fn run_foreign(job: &Job, module: &Foreign, link: &mut Uplink, store: &Store) -> Finished {
    let envelope = foreign::run(job, module, store, link)
        .unwrap_or_else(|error| Envelope::failed(&error.to_string()));

    Finished {
        // Python runs in a process group of its own, which no signal for a later task reaches.
        is_reusable: matches!(module, Foreign::Python { .. }),
        ..Finished::unvouched(envelope)
    }
}

/// After `become`, the working folder may be a home that this user cannot enter.
fn leave_unreadable_folder() {
    if std::env::current_dir().is_ok_and(|folder| access(&folder, AccessFlags::R_OK).is_ok()) {
        return;
    }
    let home = std::env::var_os("HOME").unwrap_or_default();
    std::env::set_current_dir(home)
        .or_else(|_| std::env::set_current_dir(std::env::temp_dir()))
        .ok();
}
