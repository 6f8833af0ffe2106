//! Python's answers about plugins, kept in `~/.cache/tine/plugins`.
//!
//! An entry lists what Python read to find its answer, and counts only while all of that is as it
//! was. An entry that is missing, damaged or cannot be written only costs time.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::config::cache_folder;
use crate::error::Result;
use crate::value::Value;
use crate::value::json::{self, Format};

/// Older entries are removed, so that those of projects that are gone do not pile up.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub struct Answer {
    value: Value,
    /// `None` if it depends on something that cannot be checked, such as another program.
    inputs: Option<Inputs>,
}

#[derive(Serialize, Deserialize)]
struct Inputs {
    /// Files and folders, which are compared by their content.
    read: Vec<PathBuf>,
    /// The files of Python and its packages. They are many, so their size and times are compared.
    installed: Vec<PathBuf>,
    /// Paths of which Python has only asked whether they exist, and what they are.
    probed: Vec<PathBuf>,
    /// The names of environment variables.
    variables: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// As JSON.
    answer: String,
    inputs: Inputs,
    fingerprint: String,
}

impl Answer {
    pub fn from_reply(reply: &Value) -> Answer {
        let inputs = reply.get("inputs").map(as_json).unwrap_or_default();
        Answer {
            value: reply.get("answer").cloned().unwrap_or_default(),
            inputs: serde_json::from_str(&inputs).ok(),
        }
    }
}

/// `key` is the question, with all that its answer depends on besides its [`Inputs`].
pub fn kept_or(key: &str, ask: impl FnOnce() -> Result<Answer>) -> Result<Value> {
    let Some(folder) = cache_folder("plugins") else {
        return Ok(ask()?.value);
    };
    let path = folder.join(hex::encode(Sha256::digest(key)));
    if let Some(value) = read(&path) {
        return Ok(value);
    }

    // All workers come with the same question at once. One asks, and the others wait for it.
    let file = lock(&folder, &path);
    if let Some(value) = read(&path) {
        return Ok(value);
    }

    let asked_at = SystemTime::now();
    let Answer { value, inputs } = ask()?;
    if let Some((file, inputs)) = file.zip(inputs) {
        let _only_saves_time = write(file, &value, inputs, asked_at);
        remove_old_entries(&folder);
    }
    Ok(value)
}

fn read(path: &Path) -> Option<Value> {
    let entry: Entry = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    if entry.fingerprint != entry.inputs.fingerprint(&entry.answer) {
        return None;
    }
    json::parse(&entry.answer).ok()
}

fn lock(folder: &Path, path: &Path) -> Option<File> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .ok()?;
    let file = File::options().create(true).append(true).open(path).ok()?;
    // Where the filesystem has no locks, each worker asks for itself.
    let _only_saves_time = file.lock();
    Some(file)
}

fn write(mut file: File, value: &Value, inputs: Inputs, asked_at: SystemTime) -> Option<()> {
    let answer = as_json(value);
    let fingerprint = inputs.fingerprint(&answer);
    // Python may have seen such a file as it was before.
    if inputs.have_changed_since(asked_at) {
        return None;
    }

    let entry = Entry {
        answer,
        inputs,
        fingerprint,
    };
    file.set_len(0).ok()?;
    file.write_all(&serde_json::to_vec(&entry).ok()?).ok()
}

fn remove_old_entries(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let modified = entry.metadata().and_then(|status| status.modified());
        if modified.is_ok_and(|time| time.elapsed().unwrap_or_default() > LIFETIME) {
            let _may_be_gone = fs::remove_file(entry.path());
        }
    }
}

fn as_json(value: &Value) -> String {
    json::to_string(value, &Format::default())
}

impl Inputs {
    /// A hash of how they all are now. The answer is part of it, so that damage to it shows.
    fn fingerprint(&self, answer: &str) -> String {
        let mut hash = Sha256::new_with_prefix(answer);
        for path in &self.read {
            hash.update(format!("{path:?} {:?}\n", content_of(path)));
        }
        for path in &self.installed {
            let status = path.metadata().ok();
            let stamp = status.map(|it| (it.ino(), it.size(), it.mtime(), changed_at(&it)));
            hash.update(format!("{path:?} {stamp:?}\n"));
        }
        for path in &self.probed {
            let mode = path.metadata().ok().map(|status| status.mode());
            hash.update(format!("{path:?} {mode:?} {}\n", path.is_symlink()));
        }
        for name in &self.variables {
            hash.update(format!("{name:?} {:?}\n", env::var_os(name)));
        }
        hex::encode(hash.finalize())
    }

    fn have_changed_since(&self, time: SystemTime) -> bool {
        let start = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let paths = self.read.iter().chain(&self.installed);
        paths
            .flat_map(fs::metadata)
            .any(|status| changed_at(&status) >= start)
    }
}

/// Unlike the time of modification, no program can set this one back.
fn changed_at(status: &fs::Metadata) -> Duration {
    Duration::from_secs(status.ctime().unsigned_abs())
        + Duration::from_nanos(status.ctime_nsec().unsigned_abs())
}

/// The hash of a file, or the names in a folder. Reading anything else, such as a pipe, might hang.
fn content_of(path: &Path) -> Option<Vec<OsString>> {
    if path.is_file() {
        let hash = Sha256::digest(fs::read(path).ok()?);
        return Some(vec![hex::encode(hash).into()]);
    }

    let entries = fs::read_dir(path).ok()?.flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.retain(|name| name != "__pycache__");
    names.sort();
    Some(names)
}
