//! The default transport: an SSH session inside the worker, with a channel for each command.

use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::sys::socket::{setsockopt, sockopt};
use ssh2::{ErrorCode, Session};

use super::authentication::Authentication;
use super::channel::{ChannelPipes, KEEPALIVE_SECONDS};
use super::detours::Detour;
use super::identities::{Identities, has_ticket};
use super::known_hosts::KnownHost;
use super::master::Master;
use super::openssh::OpenSsh;
use super::options::Options;
use super::wire::{TIMED_OUT, Wire};
use super::{Client, Failure, Settings, algorithms, connect_failure, key_type, rsa_bits};
use crate::connection::locked;
use crate::connection::process::{Pipes, Process, Transport};
use crate::error::{Cause, Result};

const CHANNEL_REFUSED: ErrorCode = ErrorCode::Session(-21);

/// The connect timeout ends with the handshake. Authentication and a host's login scripts get at
/// least this long.
const LOGIN_TIME: Duration = Duration::from_secs(60);

pub struct Libssh2 {
    /// The channel that was opened with the login. Its lock also has commands start one at a time:
    /// libssh2 fails a request if the answer to another channel's comes first.
    unused: Mutex<Option<ChannelPipes>>,
    wire: Arc<Wire>,
    timeout: Duration,
    /// The patterns of `SendEnv`.
    variables: Vec<String>,
    /// `ServerAliveInterval`, which keeps an idle login in the tables of firewalls.
    alive_interval: Option<Duration>,
    last_keepalive: Mutex<Instant>,
}

impl Libssh2 {
    pub fn connect(
        client: &Client,
        settings: &Settings,
        options: &Options,
    ) -> Result<Libssh2, Failure> {
        let unsupported = |reason: &str| Failure::Unsupported(reason.to_owned());
        if let Some(reason) = options.obstacle() {
            return Err(Failure::Unsupported(reason));
        }
        let known = KnownHost::look_up(options);
        if known.has_authority() {
            return Err(unsupported("known_hosts names a certificate authority"));
        }

        let has_ticket = has_ticket(options);
        if has_ticket == Some(true) && !settings.is_beyond_openssh() {
            return Err(unsupported("there is a Kerberos ticket"));
        }

        let detour = Detour::of(options, &known);
        if let Some(reason) = detour.reason().filter(|_| !settings.is_beyond_openssh()) {
            return Err(Failure::Unsupported(reason));
        }

        let session = Session::new().map_err(|error| unsupported(error.message()))?;
        algorithms::choose(&session, options, &known)?;
        let uses_files = settings.key.is_none() && options.flag("pubkeyauthentication", true);
        let identities = if uses_files {
            Identities::find(&session, options)?
        } else {
            Identities::default()
        };

        let attempt = Attempt {
            client,
            settings,
            options,
            known,
        };
        attempt
            .log_in(session, identities, has_ticket.is_none())
            .inspect_err(|failure| {
                if let Failure::Unsupported(reason) = failure {
                    detour.note(reason);
                }
            })
    }
}

/// A login for which nothing that can be seen on the controller calls for OpenSSH.
struct Attempt<'a> {
    client: &'a Client,
    settings: &'a Settings,
    options: &'a Options,
    known: KnownHost,
}

impl Attempt<'_> {
    fn log_in(
        &self,
        session: Session,
        identities: Identities,
        may_have_ticket: bool,
    ) -> Result<Libssh2, Failure> {
        let Attempt {
            client,
            settings,
            options,
            ..
        } = *self;
        let seconds = |option| {
            options
                .number(option)
                .filter(|it| *it > 0)
                .map(|it| Duration::from_secs(it.into()))
        };
        let timeout = seconds("connecttimeout").unwrap_or(LOGIN_TIME);
        let wire = Arc::new(Wire::new(session, self.dial(timeout)?));
        self.shake_hands(&wire, timeout)?;

        let session = &wire.session;
        let (key, _) = session
            .host_key()
            .ok_or_else(|| connect_failure(Cause::NoLogin, "The host has shown no key."))?;
        let key = key.to_vec();
        let trust = self.known.verify(&key, options, &client.ask)?;

        let patience = timeout.max(LOGIN_TIME);
        session.set_timeout(patience.as_millis().try_into().unwrap_or(u32::MAX));
        session.set_blocking(true);
        let authentication = Authentication {
            session,
            client,
            settings,
            options,
            identities,
            may_have_ticket,
            trust,
        };
        wire.call(|| authentication.log_in()).0?;
        session.set_blocking(false);
        session.set_keepalive(true, KEEPALIVE_SECONDS);

        // The first channel waits for PAM to open the session. By then the host has announced its
        // keys.
        let first = ChannelPipes::open(&wire, patience)
            .map_err(|error| connect_failure(Cause::NoLogin, error.message()))?;
        self.update_host_keys(&key, wire.host_keys())?;

        Ok(Libssh2 {
            unused: Mutex::new(Some(first)),
            wire: wire.clone(),
            timeout,
            variables: options.all("sendenv").to_vec(),
            alive_interval: seconds("serveraliveinterval"),
            last_keepalive: Mutex::new(Instant::now()),
        })
    }

    fn place(&self) -> String {
        format!("{} port {}", self.options.hostname(), self.options.port())
    }

    fn dial(&self, timeout: Duration) -> Result<TcpStream> {
        let hostname = self.options.hostname();
        let is_allowed = |address: &SocketAddr| match self.options.get("addressfamily") {
            Some("inet") => address.is_ipv4(),
            Some("inet6") => address.is_ipv6(),
            _ => true,
        };
        let addresses = (hostname, self.options.port())
            .to_socket_addrs()
            .map_err(|error| {
                connect_failure(
                    Cause::NoLogin,
                    format!("ssh: Could not resolve hostname {hostname}: {error}"),
                )
            })?;
        let addresses: Vec<_> = addresses.filter(is_allowed).collect();

        let mut last_error = io::ErrorKind::AddrNotAvailable.into();
        for attempt in 0..self.options.number("connectionattempts").unwrap_or(1) {
            if attempt > 0 {
                std::thread::sleep(Duration::from_secs(1));
            }
            for address in &addresses {
                match TcpStream::connect_timeout(address, timeout).and_then(tune) {
                    Ok(socket) => return Ok(socket),
                    Err(error) => last_error = error,
                }
            }
        }

        let errno = last_error.raw_os_error().map(nix::Error::from_raw);
        let cause = errno.map_or_else(|| last_error.to_string(), |errno| errno.desc().to_owned());
        Err(connect_failure(
            Cause::NoLogin,
            format!("ssh: connect to host {}: {cause}", self.place()),
        ))
    }

    fn shake_hands(&self, wire: &Wire, timeout: Duration) -> Result<(), Failure> {
        let mut session = wire.session.clone();
        let Err(error) = wire.complete(timeout, || session.handshake()) else {
            return Ok(());
        };

        let place = self.place();
        Err(if error.code() == TIMED_OUT {
            connect_failure(
                Cause::NoLogin,
                format!("Connection to {place} timed out during banner exchange"),
            )
            .into()
        } else if session
            .banner()
            .is_none_or(|banner| !banner.starts_with("SSH-"))
        {
            connect_failure(
                Cause::Crowded,
                format!("kex_exchange_identification: Connection closed by {place}"),
            )
            .into()
        } else {
            Failure::Unsupported(format!("libssh2: {}", error.message()))
        })
    }

    /// `UpdateHostKeys` makes the host prove that it holds each new key. Only `ssh` can ask for
    /// that, so it logs in once to do it.
    fn update_host_keys(&self, shown: &[u8], announced: Vec<Vec<u8>>) -> Result<(), Failure> {
        const REASON: &str = "known_hosts is to be updated";
        if !self.has_keys_to_learn(shown, announced.clone()) {
            return Ok(());
        }

        // It would ask for a passphrase again, here and for each further host.
        if locked(&self.client.passphrases).is_empty() {
            let pipes =
                OpenSsh::new(self.settings, Master::LeftToSsh, REASON)?.spawn("exit", false)?;
            let _judged_by_the_file =
                Process::new(pipes, self.settings.patience).finish(&[], Some(LOGIN_TIME));
        }
        if self.has_keys_to_learn(shown, announced) {
            Err(Failure::Unsupported(REASON.to_owned()))
        } else {
            Ok(())
        }
    }

    fn has_keys_to_learn(&self, shown: &[u8], mut announced: Vec<Vec<u8>>) -> bool {
        let algorithms = algorithms::host_key_algorithms(self.options);
        announced.retain(|key| {
            algorithms::signs_with(&algorithms, key_type(key))
                && rsa_bits(key).is_none_or(|bits| bits >= self.options.required_rsa_size())
        });
        let default = || {
            self.client
                .resolver
                .defaults()
                .ok()?
                .get("updatehostkeys")?
                .first()
                .map(String::as_str)
        };

        // A key that has only just been accepted, with nobody asked, vouches for no others.
        let was_asked = self
            .options
            .get("stricthostkeychecking")
            .is_none_or(|policy| policy == "ask");
        (was_asked || self.known.keys().any(|key| key == shown))
            && self.known.is_outdated(shown, &announced)
            && !self.settings.is_beyond_openssh()
            && self
                .options
                .get("updatehostkeys")
                .or_else(default)
                .is_some_and(|value| !matches!(value, "no" | "false"))
    }
}

/// Small frames leave at once, and a link that drops is noticed even by `raw`, which has no
/// heartbeats.
fn tune(socket: TcpStream) -> io::Result<TcpStream> {
    socket.set_nodelay(true)?;
    setsockopt(&socket, sockopt::KeepAlive, &true)?;
    setsockopt(&socket, sockopt::TcpKeepIdle, &30)?;
    setsockopt(&socket, sockopt::TcpKeepInterval, &15)?;
    Ok(socket)
}

impl Transport for Libssh2 {
    fn spawn(&self, command: &str, terminal: bool) -> Result<Box<dyn Pipes>> {
        let mut unused = locked(&self.unused);
        let opened = unused
            .take()
            .map_or_else(|| ChannelPipes::open(&self.wire, self.timeout), Ok);
        let mut pipes = opened.map_err(|error| {
            let cause = if error.code() == CHANNEL_REFUSED {
                Cause::LoginFull
            } else {
                Cause::LoginEnded
            };
            connect_failure(cause, error.message())
        })?;
        pipes.start(command, terminal, &self.variables)?;
        Ok(Box::new(pipes))
    }

    fn tend(&self) {
        let mut last_keepalive = locked(&self.last_keepalive);
        let is_due = self
            .alive_interval
            .is_some_and(|interval| last_keepalive.elapsed() >= interval);
        // With no channel to read from, the server's own question cannot be answered, but any
        // packet satisfies it.
        if is_due || self.wire.has_unread_bytes() {
            self.wire.call(|| self.wire.session.keepalive_send().ok());
            *last_keepalive = Instant::now();
        }
    }
}
