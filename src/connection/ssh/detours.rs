//! A note for each host that libssh2 has had to leave to OpenSSH after connecting.
//!
//! Servers shut out an address whose connections keep breaking off, so for a day such a host goes
//! to OpenSSH at once. A note that is out of date costs time and nothing else.

use std::path::PathBuf;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::known_hosts::KnownHost;
use super::options::Options;
use crate::config::cache_folder;

const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Detour(Option<PathBuf>);

impl Detour {
    /// A change to the host's options, or to its keys on file, makes it another host.
    pub fn of(options: &Options, known: &KnownHost) -> Detour {
        let keys: Vec<_> = known.keys().collect();
        let name = hex::encode(Sha256::digest(format!(
            "{} {:?} {keys:?}",
            options.hostname(),
            options.table
        )));
        Detour(cache_folder("openssh").map(|folder| folder.join(name)))
    }

    pub fn reason(&self) -> Option<String> {
        let path = self.0.as_ref()?;
        is_fresh(&path.metadata().ok()?).then(|| std::fs::read_to_string(path).ok())?
    }

    /// Without the note, the next run only makes the same attempt again.
    pub fn note(&self, reason: &str) -> Option<()> {
        let path = self.0.as_ref()?;
        let folder = path.parent()?;
        std::fs::create_dir_all(folder).ok()?;
        std::fs::write(path, reason).ok()?;

        // Looking at a few at each turn clears the old ones away in time.
        for entry in std::fs::read_dir(folder).ok()?.flatten().take(16) {
            if entry.metadata().is_ok_and(|status| !is_fresh(&status)) {
                std::fs::remove_file(entry.path()).ok()?;
            }
        }
        Some(())
    }
}

fn is_fresh(status: &std::fs::Metadata) -> bool {
    status
        .modified()
        .is_ok_and(|time| time.elapsed().unwrap_or_default() < LIFETIME)
}
