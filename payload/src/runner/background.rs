//! `async` tasks. They outlive the runner and report through the job files that `async_status`
//! reads.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::sys::stat::{Mode, umask};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, setsid};
use serde_json::{Value, json};
use tine_utils::call::junk_warning;
use tine_utils::release::Change;

use super::foreign::{Store, with_entry};
use super::uplink::Uplink;
use super::{child, system};
use crate::protocol::Envelope;
use crate::{AsyncJob, Job};

const WATCH_INTERVAL: Duration = Duration::from_millis(100);

/// Starts the job and returns the result that names it.
pub fn start(task: &Job, options: &AsyncJob, link: &mut Uplink) -> io::Result<Envelope> {
    let folder = expand_home(&options.folder);
    let number = fastrand::u64(..1_000_000_000_000);
    let id = format!("j{number}.{}", std::process::id());
    let file = folder.join(&id);

    let [yes, no] = match task.task.release.has(Change::JobFlagsAreBooleans) {
        true => [json!(true), json!(false)],
        false => [json!(1), json!(0)],
    };
    let running = json!({"started": yes, "finished": no, "ansible_job_id": id});
    if let Err(error) = fs::create_dir_all(&folder).and_then(|()| record(&file, running)) {
        let message = format!("could not create directory: {} - {error}", folder.display());
        return Err(io::Error::other(message));
    }

    if system::fork()?.is_none() {
        link.disconnect();
        if let Err(error) = supervise(task, link, &file, Duration::from_secs(options.seconds)) {
            record(&file, json!({"failed": true, "msg": error.to_string()})).ok();
        }
        system::exit();
    }

    Ok(Envelope::of(json!({
        "failed": no, "started": yes, "finished": no, "ansible_job_id": id,
        "results_file": file.to_string_lossy(),
    })))
}

fn expand_home(folder: &str) -> PathBuf {
    match (Path::new(folder).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => PathBuf::from(folder),
    }
}

/// Runs the module in a process group of its own, and kills the group when its time is up.
fn supervise(task: &Job, link: &mut Uplink, file: &Path, limit: Duration) -> io::Result<()> {
    setsid()?;
    umask(Mode::S_IWGRP | Mode::S_IWOTH);

    // The job outlives the runner, and the code that the runner keeps.
    let mut store = Store::new()?;
    let Some(job) = system::fork()? else {
        setsid()?;
        store.leave_to_parent();
        let finished = child::run_module(task, link, &store);
        return record(file, in_ansibles_format(finished.envelope));
    };

    match wait_at_most(job, limit)? {
        WaitStatus::StillAlive => {
            killpg(job, Signal::SIGKILL)?;
            record(
                file,
                json!({"msg": "Timeout exceeded", "failed": true, "child_pid": job.as_raw()}),
            )
        }
        WaitStatus::Signaled(_, signal, _) => Err(io::Error::other(format!(
            "The module was killed by {signal}."
        ))),
        _ => Ok(()),
    }
}

/// A job file has no room for notes, so those that a user sees go where Ansible has them.
fn in_ansibles_format(envelope: Envelope) -> String {
    let Envelope { result, notes } = envelope;
    let mut text = String::from_utf8_lossy(&result).into_owned();
    if notes.cause.is_none() && notes.junk.is_none() {
        return text;
    }

    let result: Value = serde_json::from_str(&text).unwrap_or_default();
    if let Some(cause) = notes.cause {
        let event = json!({"msg": result["msg"], "chain": {"event": {"msg": cause}}});
        text = with_entry(&text, "exception", json!({"event": event}));
    }
    if let Some(junk) = notes.junk {
        let mut warnings = result["warnings"].as_array().cloned().unwrap_or_default();
        warnings.push(junk_warning(&junk).into());
        text = with_entry(&text, "warnings", warnings.into());
    }
    text
}

fn wait_at_most(job: Pid, limit: Duration) -> io::Result<WaitStatus> {
    let start = Instant::now();
    loop {
        let status = waitpid(job, Some(WaitPidFlag::WNOHANG))?;
        if status != WaitStatus::StillAlive || start.elapsed() >= limit {
            return Ok(status);
        }
        std::thread::sleep(WATCH_INTERVAL);
    }
}

/// Replaces the job file in one step, since it may be read at any moment.
fn record(file: &Path, state: impl ToString) -> io::Result<()> {
    let draft = file.with_added_extension("tmp");
    fs::write(&draft, state.to_string())?;
    fs::rename(draft, file)
}
