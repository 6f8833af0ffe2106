//! The side of a worker that uses another's login.

use std::io;
use std::os::unix::net::SocketAddr;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::{Call, Link, Pumped, Purpose};
use crate::connection::process::{Inbox, Pipes, Transport};
use crate::connection::unreachable;
use crate::error::{Cause, Error, Result};

/// What the host has not taken is sent to the owner again, so it gets no more than one packet's
/// worth or two.
const MAX_INPUT: usize = 64 << 10;

pub struct Borrowed {
    address: SocketAddr,
    membership: Link,
}

impl Borrowed {
    pub fn join(address: &SocketAddr) -> io::Result<Borrowed> {
        let mut membership = Link::connect(address)?;
        membership.ask::<bool>(&Purpose::Join)?;
        Ok(Borrowed {
            address: address.clone(),
            membership,
        })
    }
}

impl Transport for Borrowed {
    fn spawn(&self, command: &str, terminal: bool) -> Result<Box<dyn Pipes>> {
        let mut link =
            Link::connect(&self.address).map_err(|error| lost(error).because(Cause::LoginEnded))?;
        let started: Result<bool> = link
            .ask(&Purpose::Spawn {
                command: command.to_owned(),
                terminal,
            })
            .map_err(lost)?;
        Ok(Box::new(RelayedPipes {
            link,
            tells_login_from_command: started?,
            silence: Duration::ZERO,
        }))
    }

    fn is_open(&self) -> bool {
        self.membership.is_open()
    }
}

struct RelayedPipes {
    link: Link,
    tells_login_from_command: bool,
    silence: Duration,
}

impl RelayedPipes {
    fn call<T: DeserializeOwned>(&mut self, call: &Call) -> Result<T> {
        self.link.ask(call).map_err(lost)?
    }
}

impl Pipes for RelayedPipes {
    fn pump(&mut self, input: &[u8], inbox: &mut Inbox, wait: Duration) -> Result<usize> {
        let input = input[..input.len().min(MAX_INPUT)].to_vec();
        let pumped: Pumped = self.call(&Call::Pump { input, wait })?;

        inbox.stdout.extend(pumped.stdout);
        inbox.stderr.extend(pumped.stderr);
        inbox.ended = pumped.ended;
        self.silence = pumped.silence;
        Ok(pumped.written)
    }

    fn close_input(&mut self) -> Result<()> {
        self.call(&Call::CloseInput)
    }

    fn silence(&self) -> Duration {
        self.silence
    }

    fn exit_status(&mut self) -> Result<i32> {
        self.call(&Call::ExitStatus)
    }

    fn tells_login_from_command(&self) -> bool {
        self.tells_login_from_command
    }
}

fn lost(cause: io::Error) -> Error {
    unreachable(format!(
        "The worker that held the connection to the host has gone: {cause}"
    ))
}
