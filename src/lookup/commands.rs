//! `pipe` and `lines`: the output of a shell command on the controller.

use std::io;
use std::process::{Command, Output, Stdio};

use nix::unistd::Pid;
use tine_utils::surrogates;

use super::{for_each_text, split_lines};
use crate::error::{Error, Result};
use crate::process::{children, open_files};
use crate::template::stdlib::text;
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
    for_each_text(call, |command| {
        Ok(split_lines(&surrogates::decode(&output(call, command)?)))
    })
}

/// The term is a shell command by design. Its standard error goes to ours.
fn output(call: &Lookup, command: &str) -> Result<Vec<u8>> {
    let mut shell = open_files::command("/bin/sh");
    shell
        .args(["-c", command])
        .current_dir(call.templar.engine().loader().basedir());
    let output = run_watched(shell.stdin(Stdio::null()).stdout(Stdio::piped()));
    let output =
        output.map_err(|error| Error::general(format!("Cannot run '{command}': {error}")))?;
    if !output.status.success() {
        fail!(
            "lookup_plugin.{}({command}) returned {}",
            call.name,
            output.status.code().unwrap_or(-1)
        );
    }
    Ok(output.stdout)
}

fn run_watched(shell: &mut Command) -> io::Result<Output> {
    let child = shell.spawn()?;
    children::watching(Pid::from_raw(child.id().cast_signed()), || {
        child.wait_with_output()
    })
}
