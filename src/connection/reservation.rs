//! A host's lock on the controller, which holds while the host is down and can keep no lock of its
//! own.
//!
//! It is an abstract socket: any user can ask it who holds it, and it ends with its process.

use std::io::{Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::{Holder, Target};

const ANSWER_TIME: Duration = Duration::from_secs(2);
const MAX_ANSWER_SIZE: u64 = 1000;

/// Gives the other run that has reserved the host, if there is one. `key` tells the host from
/// others.
pub fn reserve(key: &str, target: &Target, holder: &Holder) -> Option<String> {
    if target.is_local() {
        return None;
    }
    let address =
        SocketAddr::from_abstract_name(format!("tine-lock-{}", hex::encode(Sha256::digest(key))))
            .ok()?;
    let Ok(listener) = UnixListener::bind_addr(&address) else {
        return ask(&address, holder);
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

fn ask(address: &SocketAddr, holder: &Holder) -> Option<String> {
    let stream = UnixStream::connect_addr(address).ok()?;
    let mut note = String::new();
    let _may_be_stopped = stream
        .set_read_timeout(Some(ANSWER_TIME))
        .and_then(|()| stream.take(MAX_ANSWER_SIZE).read_to_string(&mut note));

    let (run, description) = note
        .split_once(' ')
        .unwrap_or(("", "another run on this controller holds it"));
    (run != holder.run).then(|| description.into())
}
