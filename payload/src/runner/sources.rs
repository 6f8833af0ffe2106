//! The files that a kept process has read, so that it is let go when a new one might behave
//! differently.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bincode::{Decode, Encode};

use crate::LONGEST_TICK;

/// What decides which libraries a program gets, and what the C library reads only once.
const SYSTEM_FILES: [&str; 7] = [
    "/etc/ld.so.cache",
    "/etc/ld.so.preload",
    "/etc/localtime",
    "/etc/nsswitch.conf",
    "/etc/passwd",
    "/usr/lib/locale",
    "/usr/lib/locale/locale-archive",
];

#[derive(Encode, Decode)]
pub struct Sources {
    paths: Vec<Vec<u8>>,
    digest: u64,
}

impl Sources {
    /// For a process that was started as `program`, and has since read or looked for `files`.
    ///
    /// `None` if it must not be kept: `program` is a wrapper, which may decide otherwise next time,
    /// or a file has changed under the process, or it would keep a filesystem from being unmounted.
    pub fn of(
        process: u32,
        program: &Path,
        started: SystemTime,
        mut files: Vec<PathBuf>,
    ) -> Option<Sources> {
        let running = fs::read_link(format!("/proc/{process}/exe")).ok()?;
        let mapped = mapped_files(process)?;
        if running != program.canonicalize().ok()? || !stay_mounted(&mapped)? {
            return None;
        }

        files.extend(mapped);
        files.extend(SYSTEM_FILES.map(PathBuf::from));
        files.push(program.to_owned());
        files.sort();
        files.dedup();

        let meanwhile = started - LONGEST_TICK..SystemTime::now();
        let found: Vec<_> = files.iter().map(|file| file.metadata().ok()).collect();
        if found
            .iter()
            .flatten()
            .any(|status| meanwhile.contains(&time_of_change(status)))
        {
            return None;
        }

        let paths = files
            .into_iter()
            .map(|file| file.into_os_string().into_vec())
            .collect();
        Some(Sources {
            paths,
            digest: digest(found),
        })
    }

    pub fn are_unchanged(&self) -> bool {
        let status = |path: &Vec<u8>| fs::metadata(OsStr::from_bytes(path)).ok();
        self.digest == digest(self.paths.iter().map(status))
    }
}

fn digest(files: impl IntoIterator<Item = Option<Metadata>>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for status in files {
        status
            .map(|it| (it.dev(), it.ino(), it.size(), it.ctime(), it.ctime_nsec()))
            .hash(&mut hasher);
    }
    hasher.finish()
}

fn time_of_change(status: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(status.ctime().max(0) as u64, status.ctime_nsec() as u32)
}

/// The program, its libraries and its locale.
fn mapped_files(process: u32) -> Option<Vec<PathBuf>> {
    let maps = fs::read(format!("/proc/{process}/maps")).ok()?;
    let path_in = |line: &[u8]| Some(line[line.iter().position(|byte| *byte == b'/')?..].to_vec());
    let paths = maps.split(|byte| *byte == b'\n').filter_map(path_in);
    let mut files: Vec<PathBuf> = paths.map(|path| OsString::from_vec(path).into()).collect();
    files.dedup();
    // One that has been replaced already is listed with "(deleted)" after its name.
    files.iter().all(|file| file.exists()).then_some(files)
}

/// No play unmounts the root, or the filesystem of the shell.
fn stay_mounted(files: &[PathBuf]) -> Option<bool> {
    let table = fs::read("/proc/self/mounts").ok()?;
    let table = String::from_utf8_lossy(&table).replace("\\040", "\0");
    let mounts = table.lines().filter_map(|line| line.split(' ').nth(1));
    let mounts: Vec<_> = mounts
        .map(|mount| PathBuf::from(mount.replace('\0', " ")))
        .collect();
    let shell = fs::canonicalize("/bin/sh").ok()?;

    let mut removable = mounts.iter().filter(|mount| !shell.starts_with(mount));
    Some(!removable.any(|mount| files.iter().any(|file| file.starts_with(mount))))
}
