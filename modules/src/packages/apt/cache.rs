//! Updates apt's lists of packages, patiently.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::thread::sleep;
use std::time::Duration;

use tine_utils::os::clock;
use tine_utils::report::Result;

use super::{policy, tool};
use crate::module::Context;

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

/// Updates lists that are older than `valid_for` seconds, and says whether that made them newer.
pub fn refresh(
    valid_for: i64,
    lock_timeout: i64,
    retries: &Retries,
    context: &Context,
) -> Result<bool> {
    let before = updated_at();
    if before + valid_for as f64 >= clock::now() {
        return Ok(false);
    }
    if !context.check_mode {
        update(lock_timeout, retries, context)?;
    }
    Ok(context.check_mode || updated_at().floor() != before.floor())
}

pub fn update(lock_timeout: i64, retries: &Retries, context: &Context) -> Result<()> {
    let (deadline, mut reason) = (clock::now() + lock_timeout as f64, String::new());
    for attempt in 1..=retries.update_cache_retries {
        let Some(complaint) = update_once(deadline)? else {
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

/// Fetches the lists again if apt cannot read them, and says whether it has. Ansible does so in
/// check mode too.
pub fn repair() -> Result<bool> {
    let Some(damage) = policy::damage()? else {
        return Ok(false);
    };

    let update = tool("apt-get")?.args(["update", "-q"]);
    let mut output = update.run()?;
    if !output.succeeded() {
        output = update.run()?;
    }
    if !output.succeeded() {
        let said = output.stdout + &output.stderr;
        let failure = failure!(
            "Updating the cache to correct corrupt package lists failed:\n{damage}\n{said}"
        );
        return Err(failure.with("rc", output.rc));
    }
    Ok(true)
}

/// What went wrong, if a list could not be fetched. Another apt at work is waited for until the
/// deadline.
fn update_once(deadline: f64) -> Result<Option<String>> {
    loop {
        let output = tool("apt-get")?
            .args(["-q", "update", "-o", "APT::Update::Error-Mode=any"])
            .run()?;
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
