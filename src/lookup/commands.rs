//! `pipe` and `lines`: the output of a shell command on the controller.

use std::collections::BTreeSet;
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tine_modules::surrogates;

use super::{for_each_text, split_lines};
use crate::config::open_files;
use crate::error::{Error, Result};
use crate::template::python::text;
use crate::template::{Lookup, fail};
use crate::value::Value;

pub fn pipe(call: &Lookup) -> Result<Vec<Value>> {
    let run = |term: &Value| match String::from_utf8(output(call, &term.to_text())?) {
        Ok(output) => Ok(output.trim_end_matches(text::is_space).into()),
        Err(error) => fail!("'utf-8' codec can't decode the output: {error}"),
    };
    call.terms.iter().map(run).collect()
}

pub fn lines(call: &Lookup) -> Result<Vec<Value>> {
    for_each_text(call, |command| Ok(split_lines(&surrogates::decode(&output(call, command)?))))
}

/// The term is a shell command by design. Its standard error goes to ours.
fn output(call: &Lookup, command: &str) -> Result<Vec<u8>> {
    let mut shell = open_files::command("/bin/sh");
    shell.args(["-c", command]).current_dir(call.templar.engine().loader().basedir());
    let output = run_watched(shell.stdin(Stdio::null()).stdout(Stdio::piped()));
    let output = output.map_err(|error| Error::general(format!("Cannot run '{command}': {error}")))?;
    if !output.status.success() {
        fail!("lookup_plugin.{}({command}) returned {}", call.name, output.status.code().unwrap_or(-1));
    }
    Ok(output.stdout)
}

/// The ids of the shells that are running.
fn running() -> MutexGuard<'static, BTreeSet<u32>> {
    static RUNNING: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

fn run_watched(shell: &mut Command) -> io::Result<Output> {
    let child = shell.spawn()?;
    let id = child.id();
    running().insert(id);
    let output = child.wait_with_output();
    running().remove(&id);
    output
}

/// For a process that is about to end, which its lookups' commands must not outlive.
pub fn end_commands() {
    running().iter().copied().for_each(end_with_descendants);
}

/// A process group of its own would be easier to end, but a command in one hangs if it asks for a passphrase.
fn end_with_descendants(id: u32) {
    let threads = fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
    let children: String = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok()).collect();
    let _may_have_ended = kill(Pid::from_raw(id.cast_signed()), Signal::SIGTERM);
    children.split_whitespace().filter_map(|child| child.parse().ok()).for_each(end_with_descendants);
}
