//! Where the controller and each worker ask the run's plugin host for a session. See
//! `tine_sessions.py`.

use std::io::{self, IoSlice, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use indexmap::IndexSet;
use nix::libc::{STDERR_FILENO, STDOUT_FILENO};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};

use super::host::{self, broken};
use super::session::{line_of, places};
use crate::dict;
use crate::error::Result;
use crate::loader::Loader;
use crate::process::{peer, system};
use crate::secrets::Told;
use crate::value::Value;

/// This process's way to a plugin host.
pub struct Lobby {
    address: String,
    /// The host hands these down to its sessions.
    secrets: Told,
    /// The plugins that the host has been told of, as their kind and name. It imports them, so that
    /// later sessions need not.
    used: IndexSet<Value>,
    /// What a plugin prints goes where this process's own output does, or else where the host's does.
    lends_output: bool,
}

type AskForAddress = Box<dyn Fn(&str) -> Result<String> + Send + Sync>;

static CONTROLLER: OnceLock<AskForAddress> = OnceLock::new();

fn of_the_run() -> MutexGuard<'static, Option<Lobby>> {
    static LOBBY: Mutex<Option<Lobby>> = Mutex::new(None);
    LOBBY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a worker, which starts no Python. `ask` has the controller call [`host::address`].
pub fn use_controllers_host(ask: impl Fn(&str) -> Result<String> + Send + Sync + 'static) {
    CONTROLLER.get_or_init(|| Box::new(ask));
}

pub fn is_of_worker() -> bool {
    CONTROLLER.get().is_some()
}

/// Our end of a new session, and the secrets that it has.
pub fn enter(
    loader: &Loader,
    plugin: Option<&Value>,
    need: impl std::fmt::Display,
) -> Result<(UnixStream, Told)> {
    let mut lobby = of_the_run();
    if let Some(Ok(entered)) = lobby.as_mut().map(|it| it.enter(loader, plugin)) {
        return Ok(entered);
    }

    // There is no host yet, or it has died.
    let address = match CONTROLLER.get() {
        Some(ask) => ask(&need.to_string())?,
        None => host::address(loader, &need.to_string())?,
    };
    let lobby = lobby.insert(Lobby::at(address, true));
    lobby.enter(loader, plugin).map_err(broken)
}

/// For a plugin that a session is about to use.
pub fn note_use(plugin: &Value, loader: &Loader) {
    if let Some(lobby) = of_the_run().as_mut()
        && !lobby.used.contains(plugin)
    {
        let _only_saves_time = lobby.greet(loader, Some(plugin), false);
    }
}

impl Lobby {
    /// For a new host, which is to accept on the listener.
    pub fn open() -> io::Result<(UnixListener, String)> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;

        let address = format!("tine-plugins-{}", hex::encode(random));
        let listener = system::listen(&system::address(&address)?)?;
        Ok((listener, address))
    }

    pub fn at(address: String, lends_output: bool) -> Lobby {
        Lobby {
            address,
            secrets: Told::default(),
            used: IndexSet::new(),
            lends_output,
        }
    }

    pub fn enter(
        &mut self,
        loader: &Loader,
        plugin: Option<&Value>,
    ) -> io::Result<(UnixStream, Told)> {
        Ok((self.greet(loader, plugin, true)?, self.secrets))
    }

    fn greet(
        &mut self,
        loader: &Loader,
        plugin: Option<&Value>,
        wants_session: bool,
    ) -> io::Result<UnixStream> {
        let address = system::address(&self.address)?;
        let mut stream = peer::of_our_user(UnixStream::connect_addr(&address)?)?;
        self.used.extend(plugin.cloned());

        let outputs = [STDOUT_FILENO, STDERR_FILENO];
        send_files(&stream, if self.lends_output { &outputs } else { &[] })?;
        let greeting = dict! {
            "places" => places(&loader.places()),
            "secrets" => Value::from_iter(self.secrets.news()),
            "plugin" => plugin,
            "wants_session" => wants_session,
        };
        stream.write_all(line_of(greeting).as_bytes())?;
        Ok(stream)
    }
}

/// They travel with a byte of their own.
pub fn send_files(mut stream: &UnixStream, files: &[RawFd]) -> io::Result<()> {
    let rights = (!files.is_empty()).then_some(ControlMessage::ScmRights(files));
    sendmsg::<()>(
        stream.as_raw_fd(),
        &[IoSlice::new(b"\n")],
        rights.as_slice(),
        MsgFlags::empty(),
        None,
    )?;

    if system::NEEDS_RECEIPTS {
        stream.read_exact(&mut [0])?;
    }
    Ok(())
}
