//! Shares a login between workers, which need the same host when tasks are delegated to it.
//!
//! Each login has a socket. The worker that binds it logs in and is the *owner*. The
//! others connect to it as *guests*, and the owner makes each of their calls for them.

mod guest;
mod link;
mod owner;

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::guest::Borrowed;
pub use self::link::{Link, address, name, turn_away};
use self::owner::Reception;
use super::RunId;
use super::process::Transport;
use super::target::LoginKey;
use crate::error::Result;
use crate::process::system;

/// What a guest says first on a connection.
#[derive(Serialize, Deserialize)]
enum Purpose {
    /// The login lasts while this connection does, and the connection ends with the login.
    Join,
    /// The connection then carries this command's [`Call`]s.
    Spawn {
        command: String,
        terminal: bool,
    },
    Close,
}

/// The methods of [`super::process::Pipes`].
#[derive(Serialize, Deserialize)]
enum Call {
    Pump {
        #[serde(with = "serde_bytes")]
        input: Vec<u8>,
        wait: Duration,
    },
    CloseInput,
    ExitStatus,
}

#[derive(Serialize, Deserialize)]
struct Pumped {
    written: usize,
    #[serde(with = "serde_bytes")]
    stdout: Vec<u8>,
    #[serde(with = "serde_bytes")]
    stderr: Vec<u8>,
    ended: bool,
    silence: Duration,
}

pub struct Relay {
    run: RunId,
    /// There is none if its thread cannot be started. Logins are then not offered to others.
    reception: OnceLock<Option<Arc<Reception>>>,
}

impl Relay {
    pub fn new(run: RunId) -> Relay {
        Relay {
            run,
            reception: OnceLock::new(),
        }
    }

    /// Borrows the login from the worker that has it, or else makes it with `connect` and offers it
    /// to the others.
    pub fn share(
        &self,
        key: &LoginKey,
        connect: impl FnOnce() -> Result<Box<dyn Transport>>,
    ) -> Result<Box<dyn Transport>> {
        let Ok(address) = address(self.run, key) else {
            return connect();
        };
        let mut listener = system::listen(&address);
        if listener.is_err() {
            // This waits while the owner is logging in, and fails if that does.
            if let Ok(borrowed) = Borrowed::join(&address) {
                return Ok(Box::new(borrowed));
            }
            listener = system::listen(&address);
        }

        match (
            listener,
            self.reception.get_or_init(|| Reception::start().ok()),
        ) {
            (Ok(listener), Some(reception)) => Ok(reception.offer(listener, connect()?)),
            _ => connect(),
        }
    }

    pub fn close_elsewhere(&self, key: &LoginKey) {
        let closed = address(self.run, key)
            .and_then(|address| Link::connect(&address)?.ask(&Purpose::Close));
        let _nobody_may_have_it: io::Result<()> = closed;
    }
}
