//! The default transport: an SSH session inside the worker, with a channel for each command.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream, ToSocketAddrs};
use std::os::fd::AsFd;
use std::os::linux::net::TcpStreamExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags};
use nix::sys::socket::{setsockopt, sockopt};
use ssh2::{BlockDirections, Channel, ErrorCode, MethodType, Session};

use super::authentication::Login;
use super::known_hosts::KnownHost;
use super::options::Options;
use super::{Client, Failure, Settings, connect_failure, matches_patterns};
use crate::connection::process::{Inbox, Pipes, Transport, wait_for};
use crate::connection::unreachable;
use crate::error::{Error, Result};

const HOST_KEY_ALGORITHMS: &str =
    "ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521,rsa-sha2-512,rsa-sha2-256";

const ALGORITHM_OPTIONS: [(&str, MethodType); 5] = [
    ("kexalgorithms", MethodType::Kex),
    ("ciphers", MethodType::CryptCs),
    ("ciphers", MethodType::CryptSc),
    ("macs", MethodType::MacCs),
    ("macs", MethodType::MacSc),
];

const TIMED_OUT: ErrorCode = ErrorCode::Session(-9);
const REFUSED: ErrorCode = ErrorCode::Session(-22);
const MUST_WAIT: ErrorCode = ErrorCode::Session(-37);

type Ssh2Result<T> = Result<T, ssh2::Error>;

/// The connect timeout ends with the handshake. Authentication and a host's login scripts get at least this long.
const LOGIN_TIME: Duration = Duration::from_secs(60);

/// A command that is silent for this long makes us ask the server whether it is there. libssh2 allows no less.
const KEEPALIVE_SECONDS: u32 = 2;

pub struct Libssh2 {
    client: Arc<Client>,
    settings: Settings,
    options: Options,
    wire: Arc<Wire>,
}

/// A session and its socket. Once logged in, the session never blocks.
struct Wire {
    session: Session,
    socket: Arc<TcpStream>,
    timeout: Duration,
    /// A channel has been opened before.
    has_opened: AtomicBool,
}

impl Libssh2 {
    pub fn connect(client: &Arc<Client>, settings: &Settings, options: Options) -> Result<Libssh2, Failure> {
        let wire = Arc::new(Wire::open(client, settings, &options)?);
        Ok(Libssh2 { client: client.clone(), settings: settings.clone(), options, wire })
    }

    /// Logs in again if the session has died, or if the server allows it no more channels (`MaxSessions`).
    fn open_channel(&mut self) -> Result<Channel> {
        // The first channel waits for PAM to open the session. A later one is slow only if the host is gone.
        let is_in_use = self.wire.has_opened.swap(true, Ordering::Relaxed);
        let timeout = if is_in_use { self.wire.timeout } else { self.wire.timeout.max(LOGIN_TIME) };
        match self.wire.complete_within(timeout, || self.wire.session.channel_session()) {
            Ok(channel) => Ok(channel),
            Err(error) if !is_in_use => Err(connect_failure(error.message())),
            Err(_) => {
                self.wire = match Wire::open(&self.client, &self.settings, &self.options) {
                    Ok(wire) => Arc::new(wire),
                    Err(Failure::Final(error)) => return Err(error),
                    Err(Failure::Unsupported(reason)) => return Err(connect_failure(reason)),
                };
                self.open_channel()
            }
        }
    }
}

impl Transport for Libssh2 {
    fn spawn(&mut self, command: &str, terminal: bool) -> Result<Box<dyn Pipes>> {
        let mut channel = self.open_channel()?;
        let patterns = || self.options.all("sendenv").iter().map(String::as_str);
        for (name, value) in std::env::vars_os() {
            if let (Some(name), Some(value)) = (name.to_str(), value.to_str())
                && matches_patterns(name, patterns())
            {
                self.wire.offer(|| channel.setenv(name, value))?;
            }
        }
        if terminal {
            self.wire.offer(|| channel.request_pty(&std::env::var("TERM").unwrap_or_default(), None, None))?;
        }
        self.wire.complete(|| channel.exec(command)).map_err(lost)?;
        Ok(Box::new(ChannelPipes { channel, wire: self.wire.clone(), last_heard: Instant::now() }))
    }
}

impl Wire {
    fn open(client: &Client, settings: &Settings, options: &Options) -> Result<Wire, Failure> {
        let known = KnownHost::look_up(options);
        if known.has_authority() {
            return Err(Failure::Unsupported("known_hosts names a certificate authority".to_owned()));
        }
        let unsupported = |error: ssh2::Error| Failure::Unsupported(format!("libssh2: {}", error.message()));
        let mut session = Session::new().map_err(unsupported)?;
        choose_algorithms(&session, options, &known).map_err(unsupported)?;

        let seconds = options.get("connecttimeout").and_then(|seconds| seconds.parse().ok()).filter(|it| *it > 0);
        let timeout = seconds.map_or(LOGIN_TIME, Duration::from_secs);
        let place = format!("{} port {}", options.hostname(), options.port());
        let socket = Arc::new(dial(options, timeout, &place)?);
        session.set_tcp_stream(socket.clone());
        session.set_timeout(milliseconds(timeout));
        session.handshake().map_err(|error| match error.code() {
            TIMED_OUT => connect_failure(format!("Connection to {place} timed out during banner exchange")).into(),
            _ => unsupported(error),
        })?;
        let wire = Wire { session, socket, timeout, has_opened: AtomicBool::new(false) };

        let (key, _) = wire.session.host_key().ok_or_else(|| connect_failure("The host has shown no key."))?;
        let trust = known.verify(key, options, &client.ask)?;
        wire.session.set_timeout(milliseconds(timeout.max(LOGIN_TIME)));
        Login { session: &wire.session, client, settings, options }.authenticate(trust)?;
        wire.session.set_blocking(false);
        wire.session.set_keepalive(true, KEEPALIVE_SECONDS);
        Ok(wire)
    }

    /// Waits until libssh2 can go on with what it has last tried, and tells whether it can.
    fn wait(&self, limit: Duration) -> Result<bool> {
        // sshd holds a small packet back until its last one is acknowledged, which Linux would put off for 40 ms.
        self.socket.set_quickack(true).map_err(lost)?;
        let events = match self.session.block_directions() {
            BlockDirections::Outbound | BlockDirections::Both => PollFlags::POLLIN | PollFlags::POLLOUT,
            BlockDirections::Inbound | BlockDirections::None => PollFlags::POLLIN,
        };
        wait_for(&mut [PollFd::new(self.socket.as_fd(), events)], limit)
    }

    /// Repeats a call until it no longer has to wait.
    fn complete_within<T>(&self, timeout: Duration, mut call: impl FnMut() -> Ssh2Result<T>) -> Ssh2Result<T> {
        let start = Instant::now();
        loop {
            match call() {
                Err(error) if error.code() == MUST_WAIT => {
                    let waited = timeout.checked_sub(start.elapsed()).and_then(|left| self.wait(left).ok());
                    waited.ok_or_else(|| ssh2::Error::new(TIMED_OUT, "the host does not answer"))?;
                }
                outcome => return outcome,
            }
        }
    }

    fn complete<T>(&self, call: impl FnMut() -> Ssh2Result<T>) -> Ssh2Result<T> {
        self.complete_within(self.timeout.max(LOGIN_TIME), call)
    }

    /// Makes a request that the server is free to refuse.
    fn offer(&self, request: impl FnMut() -> Ssh2Result<()>) -> Result<()> {
        self.complete(request).or_else(|error| if error.code() == REFUSED { Ok(()) } else { Err(lost(error)) })
    }
}

impl Drop for Wire {
    /// Says goodbye without waiting. With the socket shut, freeing the session cannot wait for a frozen host either.
    fn drop(&mut self) {
        self.session.set_blocking(false);
        self.session.disconnect(None, "disconnected by user", None).ok();
        self.socket.shutdown(Shutdown::Both).ok();
    }
}

fn milliseconds(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}

/// Prefers the kinds of host key that are on file: any other would look like a changed key.
fn choose_algorithms(session: &Session, options: &Options, known: &KnownHost) -> Ssh2Result<()> {
    let allowed = options.get("hostkeyalgorithms").unwrap_or(HOST_KEY_ALGORITHMS);
    let mut algorithms: Vec<_> = allowed.split(',').filter(|name| !name.contains("-cert-")).collect();
    algorithms.sort_by_key(|algorithm| !known.has_key_for(algorithm));
    session.method_pref(MethodType::HostKey, &algorithms.join(","))?;
    for (option, kind) in ALGORITHM_OPTIONS {
        // A list that starts with `+` or `^` only adds to the defaults.
        let Some(list) = options.get(option).filter(|list| !list.starts_with(['+', '^'])) else { continue };
        match list.strip_prefix('-') {
            Some(banned) => {
                let mut allowed = session.supported_algs(kind)?;
                allowed.retain(|name| !matches_patterns(name, banned.split(',')));
                session.method_pref(kind, &allowed.join(","))?;
            }
            None => session.method_pref(kind, list)?,
        }
    }
    Ok(())
}

fn dial(options: &Options, timeout: Duration, place: &str) -> Result<TcpStream> {
    let is_allowed = |address: &SocketAddr| match options.get("addressfamily") {
        Some("inet") => address.is_ipv4(),
        Some("inet6") => address.is_ipv6(),
        _ => true,
    };
    let addresses = (options.hostname(), options.port())
        .to_socket_addrs()
        .map_err(|error| connect_failure(format!("ssh: Could not resolve hostname {}: {error}", options.hostname())))?;
    let mut last_error = io::ErrorKind::AddrNotAvailable.into();
    for address in addresses.filter(is_allowed) {
        match TcpStream::connect_timeout(&address, timeout).and_then(tune) {
            Ok(socket) => return Ok(socket),
            Err(error) => last_error = error,
        }
    }
    let errno = last_error.raw_os_error().map(nix::Error::from_raw);
    let cause = errno.map_or_else(|| last_error.to_string(), |errno| errno.desc().to_owned());
    Err(connect_failure(format!("ssh: connect to host {place}: {cause}")))
}

/// Small frames leave at once, and a link that drops is noticed even by `raw`, which has no heartbeats.
fn tune(socket: TcpStream) -> io::Result<TcpStream> {
    socket.set_nodelay(true)?;
    setsockopt(&socket, sockopt::KeepAlive, &true)?;
    setsockopt(&socket, sockopt::TcpKeepIdle, &30)?;
    setsockopt(&socket, sockopt::TcpKeepInterval, &15)?;
    Ok(socket)
}

fn lost(cause: impl std::fmt::Display) -> Error {
    unreachable(format!("The connection to the host was lost: {cause}"))
}

struct ChannelPipes {
    channel: Channel,
    wire: Arc<Wire>,
    last_heard: Instant,
}

impl ChannelPipes {
    /// Waits for any bytes from the server, of which the answer to a keep-alive message shows nowhere else.
    fn listen(&mut self, wait: Duration) -> Result<bool> {
        // A packet that is half sent must be finished first.
        let is_free = matches!(self.wire.session.block_directions(), BlockDirections::Inbound | BlockDirections::None);
        if is_free && self.silence().as_secs() >= KEEPALIVE_SECONDS.into() {
            self.wire.session.keepalive_send().map_err(lost)?;
        }
        self.wire.wait(wait)
    }
}

/// How much a call has moved, where having to wait counts as nothing.
fn moved(outcome: io::Result<usize>) -> Result<usize> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::WouldBlock { Ok(0) } else { Err(lost(error)) })
}

impl Pipes for ChannelPipes {
    fn pump(&mut self, input: &[u8], inbox: &mut Inbox, wait: Duration) -> Result<usize> {
        let size = inbox.size();
        let mut buffer = [0; 32 << 10];
        for (stream, arrived) in [(0, &mut inbox.stdout), (ssh2::EXTENDED_DATA_STDERR, &mut inbox.stderr)] {
            let count = moved(self.channel.stream(stream).read(&mut buffer))?;
            arrived.extend_from_slice(&buffer[..count]);
        }
        inbox.ended = self.channel.eof();
        let written = if input.is_empty() || inbox.ended { 0 } else { moved(self.channel.write(input))? };
        // Any of these calls may have taken bytes off the socket for a stream that was read before it.
        let is_pending = self.channel.read_window().available > 0 || self.channel.eof();
        if written > 0 || inbox.size() > size || is_pending || wait.is_zero() || self.listen(wait)? {
            self.last_heard = Instant::now();
        }
        Ok(written)
    }

    fn silence(&self) -> Duration {
        self.last_heard.elapsed()
    }

    fn close_input(&mut self) -> Result<()> {
        self.wire.complete(|| self.channel.send_eof()).map_err(lost)
    }

    fn exit_status(&mut self) -> Result<i32> {
        self.wire.complete(|| self.channel.wait_close()).map_err(lost)?;
        match self.channel.exit_signal().map_err(lost)?.exit_signal {
            Some(signal) => Err(unreachable(format!("The command on the host was killed by SIG{signal}."))),
            None => self.channel.exit_status().map_err(lost),
        }
    }
}
