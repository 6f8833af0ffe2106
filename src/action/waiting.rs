//! `reboot` and `wait_for_connection`: waiting for a host to answer again.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::{Context, Outcome};
use crate::connection::{Output, Target, lacks_runner, quote};
use crate::dict;
use crate::error::{Error, ErrorKind, Result};
use crate::value::{Dict, Value};

pub fn wait_for_connection(context: &Context) -> Result<Outcome> {
    if let Some(refusal) = context.refuse_others("wait_for_connection") {
        return Ok(refusal);
    }
    if context.check_mode {
        return Ok(dict! { "skipped" => true }.into());
    }
    let target = context.target()?.with_connect_timeout(seconds(context, "connect_timeout", 5)?);
    let start = Instant::now();
    sleep(seconds(context, "delay", 0)?);
    let answered = retry(seconds(context, "timeout", 600)?, seconds(context, "sleep", 1)?, || {
        context.pool.reset(&target);
        context.run_on(&target, context.module_call("ping", &Dict::new())?)?.error.map_or(Ok(()), Err)
    });
    context.pool.check_runner(&target)?;
    let failure =
        |error: Error| Outcome::failed(format!("timed out waiting for ping module test: {}", error.message()));
    Ok(answered.err().map(failure).unwrap_or_default().with("elapsed", start.elapsed().as_secs()))
}

pub fn reboot(context: &Context) -> Result<Outcome> {
    if let Some(refusal) = context.refuse_others("reboot") {
        return Ok(refusal);
    }
    let target = context.target()?;
    if target.is_local() {
        let message =
            format!("Running {} with local connection would reboot the control node.", context.task.action.written);
        return Ok(Outcome::failed(message).with("changed", false).with("elapsed", 0).with("rebooted", false));
    }
    if context.check_mode {
        return Ok(dict! { "changed" => true, "elapsed" => 0, "rebooted" => true }.into());
    }
    let (command, last_boot) = (reboot_command(context, &target)?, boot_time(context, &target)?);
    match context.pool.exec(&target, &command, &[], context.timeout) {
        Ok(Output { rc: 1..255, stdout, stderr }) => {
            let message = format!("Reboot command failed. Error was: '{}, {}'", trimmed(&stdout), trimmed(&stderr));
            return Ok(Outcome::failed(message).with("rebooted", false).with("elapsed", 0));
        }
        // A host that goes down at once takes the connection with it.
        Err(error) if error.kind() != ErrorKind::Unreachable => return Err(error),
        _ => {}
    }
    let start = Instant::now();
    sleep(seconds(context, "post_reboot_delay", 0)?);
    let outcome = await_boot(context, target, &last_boot)?;
    Ok(outcome.with("rebooted", true).with("elapsed", start.elapsed().as_secs()))
}

fn await_boot(context: &Context, target: Target, last_boot: &str) -> Result<Outcome> {
    let (timeout, pause) = (seconds(context, "reboot_timeout", 600)?, Duration::from_secs(1));
    let limit = context.arg("connect_timeout").map(|_| seconds(context, "connect_timeout", 0)).transpose()?;
    let target = limit.into_iter().fold(target, Target::with_connect_timeout);
    let timed_out = |what| Ok(Outcome::failed(format!("Timed out waiting for {what} (timeout={})", timeout.as_secs())));
    let has_booted = || {
        context.pool.reset(&target);
        let is_new = |boot: &String| !boot.is_empty() && boot != last_boot;
        Some(boot_time(context, &target)?)
            .filter(is_new)
            .map(drop)
            .ok_or_else(|| Error::general("boot time has not changed"))
    };
    if retry(timeout, pause, has_booted).is_err() {
        return timed_out("last boot time check");
    }
    let test = context.text_arg("test_command").unwrap_or_else(|| "whoami".into());
    if retry(timeout, pause, || output_of(context, &target, &test).map(drop)).is_err() {
        return timed_out("post-reboot test command");
    }
    Ok(dict! { "changed" => true }.into())
}

fn reboot_command(context: &Context, target: &Target) -> Result<String> {
    let line = match context.text_arg("reboot_command") {
        Some(line) => line.to_string(),
        None if output_of(context, target, "test -e /etc/alpine-release").is_ok() => "reboot".into(),
        None => {
            let message = context.text_arg("msg").unwrap_or_else(|| "Reboot initiated by Ansible".into());
            format!("shutdown -r +{} {}", seconds(context, "pre_reboot_delay", 0)?.as_secs() / 60, quote(&message))
        }
    };
    let (program, arguments) = line.split_once(' ').unwrap_or((&line, ""));
    if program.starts_with('/') {
        return Ok(line);
    }
    let usual = Value::from("/sbin,/bin,/usr/sbin,/usr/bin,/usr/local/sbin");
    let folders = context
        .arg("search_paths")
        .unwrap_or(&usual)
        .as_items()
        .iter()
        .map(Value::to_string)
        .collect::<Vec<_>>()
        .join(",");
    let mut paths = folders.split(',').map(|folder| quote(&format!("{folder}/{program}")));
    let path = paths.find(|path| output_of(context, target, &format!("test -e {path}")).is_ok());
    let missing = || Error::general(format!("Unable to find command \"{program}\" in search paths: {folders}"));
    Ok(format!("{} {arguments}", path.ok_or_else(missing)?))
}

fn boot_time(context: &Context, target: &Target) -> Result<String> {
    let command = context.text_arg("boot_time_command").filter(|command| !command.is_empty());
    output_of(context, target, command.as_deref().unwrap_or("cat /proc/sys/kernel/random/boot_id"))
}

fn output_of(context: &Context, target: &Target, command: &str) -> Result<String> {
    match context.pool.exec(target, command, &[], context.timeout)? {
        Output { rc: 0, stdout, .. } => Ok(trimmed(&stdout)),
        Output { rc, stdout, stderr } => Err(Error::general(format!(
            "'{command}' failed, rc: {rc}, stdout: {}, stderr: {}",
            trimmed(&stdout),
            trimmed(&stderr)
        ))),
    }
}

fn trimmed(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim().to_owned()
}

fn seconds(context: &Context, name: &str, default: i64) -> Result<Duration> {
    Ok(Duration::from_secs(context.int_arg(name)?.unwrap_or(default).max(0).unsigned_abs()))
}

/// Gives the last error once the time is up.
fn retry(timeout: Duration, pause: Duration, attempt: impl Fn() -> Result<()>) -> Result<()> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(error) if !lacks_runner(&error) && start.elapsed() + pause < timeout => sleep(pause),
            outcome => return outcome,
        }
    }
}
