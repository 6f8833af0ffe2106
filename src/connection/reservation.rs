//! A host's lock on the controller, which holds while the host is down and can keep no lock of its
//! own.
//!
//! It is a socket: any user can ask it who holds it, and it ends with its process.

use std::io::{Read, Write};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::{Holder, Target};
use crate::process::system;

const ANSWER_TIME: Duration = Duration::from_secs(2);
const MAX_ANSWER_SIZE: u64 = 1000;

/// Gives the other run that has reserved the host, if there is one. `key` tells the host from
/// others.
pub fn reserve(key: &str, target: &Target, holder: &Holder) -> Option<String> {
    if target.is_local() {
        return None;
    }
    let name = format!("tine-lock-{}", hex::encode(Sha256::digest(key)));
    let Ok(listener) = system::listen_in_public(&name) else {
        return ask(&name, holder);
    };

    let note = format!("{} {}", holder.run, holder.description);
    let answer = move || {
        listener
            .incoming()
            .flatten()
            .for_each(|mut asker| drop(asker.write_all(note.as_bytes())))
    };
    std::thread::Builder::new().spawn(answer).ok();
    None
}

fn ask(name: &str, holder: &Holder) -> Option<String> {
    let stream = system::connect_in_public(name).ok()?;
    let mut note = String::new();
    let _may_be_stopped = stream
        .set_read_timeout(Some(ANSWER_TIME))
        .and_then(|()| stream.take(MAX_ANSWER_SIZE).read_to_string(&mut note));

    let (run, description) = note
        .split_once(' ')
        .unwrap_or(("", "another run on this controller holds it"));
    (run != holder.run).then(|| description.into())
}
