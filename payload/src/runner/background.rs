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

use super::child::{self, Uplink};
use super::foreign::Store;
use super::system;
use crate::{AsyncJob, Job};

const WATCH_INTERVAL: Duration = Duration::from_millis(100);

/// Starts the job and returns the result that names it.
pub fn start(task: &Job, options: &AsyncJob, link: &mut Uplink) -> io::Result<Value> {
    let folder = match (
        Path::new(&options.folder).strip_prefix("~"),
        std::env::home_dir(),
    ) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => PathBuf::from(&options.folder),
    };
    let id = format!(
        "j{}.{}",
        fastrand::u64(..1_000_000_000_000),
        std::process::id()
    );
    let file = folder.join(&id);
    fs::create_dir_all(&folder)
        .and_then(|()| {
            record(
                &file,
                json!({"started": true, "finished": false, "ansible_job_id": id}),
            )
        })
        .map_err(|error| {
            io::Error::other(format!(
                "could not create directory: {} - {error}",
                folder.display()
            ))
        })?;
    if system::fork()?.is_none() {
        link.disconnect();
        let outcome = supervise(task, link, &file, Duration::from_secs(options.seconds));
        outcome
            .or_else(|error| record(&file, json!({"failed": true, "msg": error.to_string()})))
            .ok();
        system::exit();
    }
    let file = file.to_string_lossy();
    Ok(
        json!({"failed": false, "started": true, "finished": false, "ansible_job_id": id, "results_file": file}),
    )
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
        let result = child::run_module(task, link, &store)?;
        return record(file, String::from_utf8_lossy(&result));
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
