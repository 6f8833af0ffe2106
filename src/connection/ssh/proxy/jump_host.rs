//! Getting a tunnel through a jump host, from whichever worker holds its login.

use std::hash::{Hash, Hasher};
use std::io;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::forwarder::Forwarder;
use super::{Route, master};
use crate::connection::relay::{self, Link};
use crate::connection::ssh::attempt::Attempt;
use crate::connection::ssh::message::Message;
use crate::connection::ssh::options::Options;
use crate::connection::ssh::socket::Socket;
use crate::connection::ssh::wire::{Ssh2Result, Wire};
use crate::connection::ssh::{Client, Failure, Settings, connect_failure, packets};
use crate::connection::unreachable;
use crate::error::{Cause, Error};
use crate::event;
use crate::process::system;

/// How often the worker that has the address may fail to answer, as it does while it is only just
/// taking it or giving it up.
const MAX_MISSES: u64 = 100;

pub struct JumpHost {
    pub settings: Settings,
    pub options: Options,
    pub route: Route,
}

/// What a jump host is to connect to. It resolves the name itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Destination {
    pub host: String,
    pub port: u16,
}

/// What a guest says to the worker that has the login.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// With how long the jump host may take.
    Open(Destination, Duration),
    Retire,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    /// From here on, the connection is the tunnel.
    Open,
    Failed(Error),
    /// The login takes no more requests. A new one may do better.
    Outdated(Error),
    NeedsOpenSsh(String),
}

/// Jump hosts that hash alike share a login.
impl Hash for JumpHost {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let has_password = self.settings.password.is_some();
        (&self.options.alias, &self.options.table, has_password).hash(hasher);
        match &self.route {
            Route::Jump(earlier, _) => earlier.hash(hasher),
            Route::Direct | Route::Command(_) | Route::Unclear => {}
        }
    }
}

impl JumpHost {
    /// Logs in, unless a worker has done so or is doing it.
    pub fn open_tunnel(
        &self,
        client: &Client,
        destination: &Destination,
        timeout: Duration,
    ) -> Result<Socket, Failure> {
        if master::is_running(client, self) {
            return Err(Failure::Unsupported("its master is running".to_owned()));
        }

        let address = self.address(client).map_err(lost)?;
        let request = Request::Open(destination.clone(), timeout);
        let mut may_try_anew = true;
        let mut misses = 0;
        loop {
            // Asking before the login is made keeps it from seeming idle.
            let listener = system::listen(&address);
            let link = UnixStream::connect_addr(&address).and_then(Link::unbuffered);
            let asked = link.and_then(|mut link| link.send(&request).map(|()| link));
            if let Ok(listener) = listener {
                may_try_anew = false;
                self.serve(client, listener)?;
            }

            event::round_trip();
            match asked.and_then(|mut link| Ok((link.receive()?, link))) {
                Ok((Answer::Open, link)) => return Ok(Socket::Proxied(link.into_stream(), None)),
                Ok((Answer::NeedsOpenSsh(reason), _)) => return Err(Failure::Unsupported(reason)),
                Ok((Answer::Outdated(_), _)) if std::mem::take(&mut may_try_anew) => {}
                Ok((Answer::Outdated(error) | Answer::Failed(error), _)) => {
                    return Err(error.into());
                }
                Err(error) if misses == MAX_MISSES => {
                    return Err(Failure::Unsupported(format!(
                        "no worker shares it: {error}"
                    )));
                }
                Err(_) => {
                    misses += 1;
                    std::thread::sleep(Duration::from_millis(misses));
                }
            }
        }
    }

    /// Logs in, and has a thread answer the requests. If that fails, those who wait are told so:
    /// taking turns would add up the timeouts, and the server would count each failure.
    fn serve(&self, client: &Client, listener: UnixListener) -> Result<(), Failure> {
        let attempt = Attempt {
            client,
            settings: &self.settings,
            options: &self.options,
            route: &self.route,
        };
        let (answer, failure) = match attempt.log_in(|wire, limit| ping(wire, limit)) {
            Ok((wire, ())) => {
                let name = &self.settings.address;
                event::verbose(3, format_args!("<{name}> jump host: libssh2"));
                let alive_interval = self.options.seconds("serveraliveinterval");
                return Forwarder::start(wire, listener, alive_interval, &client.guests)
                    .map_err(|error| lost(error).into());
            }
            Err(Failure::Unsupported(reason)) => (
                Answer::NeedsOpenSsh(reason.clone()),
                Failure::Unsupported(reason),
            ),
            Err(Failure::Final(error)) => {
                let error = cut_off(&error);
                (Answer::Failed(error.clone()), Failure::Final(error))
            }
        };
        relay::turn_away(listener, &answer);
        Err(failure)
    }

    pub fn retire(&self, client: &Client) {
        let retired = self
            .address(client)
            .and_then(|address| Link::connect(&address)?.ask::<Answer>(&Request::Retire));
        let _nobody_may_have_it = retired;
    }

    fn address(&self, client: &Client) -> io::Result<SocketAddr> {
        relay::address(client.run, &("tunnels", self))
    }
}

/// Waits for the server's answer to a request that does nothing.
fn ping(wire: &Wire, timeout: Duration) -> Ssh2Result<()> {
    wire.send(&Message::keepalive(), timeout)?;
    event::round_trip();
    wire.complete(timeout, || {
        loop {
            let (outcome, answers) = packets::diverting(|| packets::receive(&wire.session));
            if !answers.is_empty() {
                return Ok(());
            }
            outcome?;
        }
    })
}

/// Adds what the `ssh` for the host behind would say. Playbooks look for these words.
pub fn cut_off(error: &Error) -> Error {
    let place = Route::PLACE;
    let message = error.message();
    let cause = error.cause().cloned().unwrap_or(Cause::NoLogin);
    unreachable(format!("{message}\nConnection closed by {place}")).because(cause)
}

pub fn lost(cause: impl std::fmt::Display) -> Error {
    connect_failure(
        Cause::NoLogin,
        format!("The connection to the jump host was lost: {cause}"),
    )
}
