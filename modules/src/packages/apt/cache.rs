//! Updates apt's lists of packages, patiently.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::thread::sleep;
use std::time::Duration;

use tine_utils::os::clock;
use tine_utils::report::Result;
use tine_utils::{paths, shlex};

use super::tool;
use crate::module::{Context, RunOn, WritableHost};

args! {
    pub struct Retries {
        update_cache_retries: i64 = 5,
        update_cache_retry_max_delay: i64 = 12,
    }
}

/// When the lists were last fetched, in seconds since 1970.
pub fn updated_at() -> f64 {
    let found = fs::metadata("/var/lib/apt/periodic/update-success-stamp")
        .or_else(|_| fs::metadata("/var/lib/apt/lists"));
    found.map_or(0.0, |found| {
        found.mtime() as f64 + found.mtime_nsec() as f64 * 1e-9
    })
}

pub fn is_older_than(seconds: i64) -> bool {
    updated_at() + (seconds as f64) < clock::now()
}

/// Updates the lists, and says whether that has made them newer.
pub fn refresh(
    host: &WritableHost,
    lock_timeout: i64,
    retries: &Retries,
    context: &Context,
) -> Result<bool> {
    let before = updated_at();
    update(host, lock_timeout, retries, context)?;
    Ok(updated_at().floor() != before.floor())
}

pub fn update(
    host: &WritableHost,
    lock_timeout: i64,
    retries: &Retries,
    context: &Context,
) -> Result<()> {
    let deadline = clock::now() + lock_timeout as f64;
    let mut reason = String::new();
    for attempt in 1..=retries.update_cache_retries {
        let Some(complaint) = update_once(host, deadline)? else {
            return Ok(());
        };

        context.warn(format!(
            "Failed to update cache after {attempt} retries due to {complaint}, retrying"
        ));
        reason = complaint;
        if attempt < retries.update_cache_retries {
            let delay = (1 << (attempt - 1).min(20))
                .min(retries.update_cache_retry_max_delay.max(0))
                .unsigned_abs();
            sleep(Duration::from_secs(delay));
            context.warn(format!(
                "Sleeping for {delay} seconds, before attempting to refresh the cache again"
            ));
        }
    }

    bail!(
        "Failed to update apt cache after {} retries: {reason}",
        retries.update_cache_retries
    )
}

/// Whether the folder for the lists is gone, as in some container images.
pub fn is_missing() -> Result<bool> {
    if paths::is_dir("/var/lib/apt/lists") {
        return Ok(false);
    }

    let assignment = tool("apt-config")?
        .args(["shell", "LISTS", "Dir::State::Lists/d"])
        .query_checked()?
        .stdout;
    let folder = shlex::split(&assignment)?.concat();
    Ok(!paths::is_dir(folder.trim_start_matches("LISTS=")))
}

/// Fetches the lists again. A failure's message starts with `complaint`.
pub fn repair(host: &WritableHost, complaint: &str) -> Result<()> {
    let update = tool("apt-get")?.args(["update", "-q"]);
    let mut output = update.run_on(host)?;
    if !output.succeeded() {
        output = update.run_on(host)?;
    }
    if !output.succeeded() {
        return Err(failure!("{complaint}{}{}", output.stdout, output.stderr).with("rc", output.rc));
    }
    Ok(())
}

/// What went wrong, if a list could not be fetched. Another apt at work is waited for until the
/// deadline.
fn update_once(host: &WritableHost, deadline: f64) -> Result<Option<String>> {
    loop {
        let output = tool("apt-get")?
            .args(["-q", "update", "-o", "APT::Update::Error-Mode=any"])
            .run_on(host)?;
        let complaint = output.stderr.lines().collect::<Vec<_>>().join(", ");
        if output.succeeded() || !complaint.contains("Unable to lock directory") {
            return Ok((!output.succeeded()).then_some(complaint));
        }
        if !complaint.contains("Could not get lock") || clock::now() >= deadline {
            bail!("Failed to lock apt for exclusive operation: {complaint}");
        }
        sleep(Duration::from_millis(500));
    }
}
