//! The clock from which files get their times. It moves in ticks of up to 10 ms, which is time for
//! several tasks.

use std::fs::File;
use std::time::{Duration, Instant, SystemTime};

use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::stat::futimens;
use nix::sys::time::TimeSpec;

use crate::LONGEST_TICK;

/// Returns when a file written from now on is newer than any written so far, as it is between
/// Ansible's tasks. `make` and `test -nt` depend on that.
///
/// From Linux 6.13 on there is no wait: asking for a file's time makes the clock move at its next
/// change.
pub fn wait_for_tick() {
    let probe = memfd_create("clock", MFdFlags::MFD_CLOEXEC)
        .map(File::from)
        .ok();
    let read = || probe.as_ref().and_then(touch);
    let before = read();

    let start = Instant::now();
    while read() == before && start.elapsed() < LONGEST_TICK {
        std::thread::sleep(Duration::from_micros(100));
    }
}

fn touch(file: &File) -> Option<SystemTime> {
    futimens(file, &TimeSpec::UTIME_NOW, &TimeSpec::UTIME_NOW).ok()?;
    file.metadata().and_then(|found| found.modified()).ok()
}
