//! Where Python servers wait between tasks.
//!
//! Each task runs in a fork of the runner, so they cannot wait in a variable. The shelf is a pair
//! of sockets that all forks share, and each message in its queue carries the only connection to
//! one server. A server has no address that anyone else could reach, and ends when that connection
//! closes, however the runner has ended.

use std::io::{self, IoSlice};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;

use bincode::config::standard;
use bincode::{Decode, Encode};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};

use super::server::Server;
use crate::runner::sources::Sources;
use crate::runner::system;

/// Past this many servers, the one that has waited longest ends.
const CAPACITY: usize = 4;
const LONGEST_LABEL: usize = 1 << 16;

pub struct Shelf {
    back: UnixDatagram,
    front: UnixDatagram,
}

/// What is known of a server that may be kept.
#[derive(Encode, Decode)]
pub struct Label {
    /// A hash of all that it was started with.
    pub start: u64,
    pub sources: Sources,
    /// The names of the bundles that it has.
    pub bundles: Vec<String>,
}

impl Shelf {
    pub fn new() -> io::Result<Shelf> {
        let (back, front) = UnixDatagram::pair()?;
        Ok(Shelf { back, front })
    }

    /// The server that was started like this. If there is none, there is room for one afterwards.
    pub fn take(&self, start: u64) -> Option<(Server, Label)> {
        let mut waiting = self.take_all();
        let found = waiting
            .iter()
            .position(|(_, label)| label.start == start)
            .map(|index| waiting.remove(index));

        let surplus = waiting.len().saturating_sub(CAPACITY - 1);
        for (server, _) in waiting.drain(..surplus) {
            server.dismiss();
        }
        for (server, label) in waiting {
            self.put(server, &label);
        }
        found
    }

    /// A server that cannot be kept ends.
    pub fn put(&self, server: Server, label: &Label) {
        if self.send(&server, label).is_none() {
            server.dismiss();
        }
    }

    fn send(&self, server: &Server, label: &Label) -> Option<usize> {
        let message = bincode::encode_to_vec((server.process, label), standard()).ok()?;
        if message.len() > LONGEST_LABEL {
            return None;
        }

        let connection = [server.connection.as_raw_fd()];
        let rights = [ControlMessage::ScmRights(&connection)];
        sendmsg::<()>(
            self.back.as_raw_fd(),
            &[IoSlice::new(&message)],
            &rights,
            MsgFlags::MSG_DONTWAIT,
            None,
        )
        .ok()
    }

    /// Ends the servers. One that is still running a task cannot be put back, and ends with that.
    pub fn close(&self) {
        self.back.shutdown(Shutdown::Write).ok();
        for (server, _) in self.take_all() {
            server.dismiss();
        }
    }

    fn take_all(&self) -> Vec<(Server, Label)> {
        let mut buffer = vec![0; LONGEST_LABEL];
        let next = || {
            let (length, connection) = system::receive_with_file(&self.front, &mut buffer)?;
            let ((process, label), _) =
                bincode::decode_from_slice(&buffer[..length], standard()).ok()?;
            Some((
                Server {
                    process,
                    connection: connection.into(),
                },
                label,
            ))
        };
        std::iter::from_fn(next).collect()
    }
}
