//! The plugin host: one Python for this process, which imports ansible-core once and forks each
//! session.

use std::io::{self, IoSlice, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexSet;
use nix::sys::signal::{Signal, kill};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use nix::unistd::Pid;

use super::known::{Known, Repeats};
use super::session::{line_of, places};
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::loader::{Installation, Loader};
use crate::process::open_files;
use crate::value::{Dict, Value};
use crate::{dict, event};

const SOURCES: [(&str, &str); 11] = [
    ("tine_output", include_str!("plugin_host/tine_output.py")),
    ("tine_wire", include_str!("plugin_host/tine_wire.py")),
    (
        "tine_variables",
        include_str!("plugin_host/tine_variables.py"),
    ),
    ("tine_objects", include_str!("plugin_host/tine_objects.py")),
    (
        "tine_run_state",
        include_str!("plugin_host/tine_run_state.py"),
    ),
    (
        "tine_playbook",
        include_str!("plugin_host/tine_playbook.py"),
    ),
    (
        "tine_templating",
        include_str!("plugin_host/tine_templating.py"),
    ),
    ("tine_actions", include_str!("plugin_host/tine_actions.py")),
    (
        "tine_callbacks",
        include_str!("plugin_host/tine_callbacks.py"),
    ),
    (
        "tine_inventory",
        include_str!("plugin_host/tine_inventory.py"),
    ),
    ("tine_host", include_str!("plugin_host/tine_host.py")),
];

const BOOTSTRAP: &str = include_str!("plugin_host/bootstrap.py");

/// The options of Ansible's command line that plugins read, and the settings that hold them here.
const OPTIONS: [(&str, Setting); 13] = [
    ("verbosity", Setting::Verbosity),
    ("check", Setting::CheckMode),
    ("diff", Setting::DiffAlways),
    ("forks", Setting::Forks),
    ("connection", Setting::Transport),
    ("remote_user", Setting::RemoteUser),
    ("private_key_file", Setting::PrivateKeyFile),
    ("ssh_common_args", Setting::SshCommonArgs),
    ("ssh_extra_args", Setting::SshExtraArgs),
    ("become", Setting::Become),
    ("become_method", Setting::BecomeMethod),
    ("module_path", Setting::ModulePath),
    ("force_handlers", Setting::ForceHandlers),
];

struct Host {
    /// It ends, with all its sessions, when this closes.
    orders: UnixStream,
    process: Child,
    /// Plugins that sessions have used, as their kind and name. It imports them, so that later
    /// sessions need not.
    used: IndexSet<Value>,
    known: Known,
    repeats: Repeats,
    has_forked: bool,
}

static HOST: Mutex<Option<Host>> = Mutex::new(None);

pub fn broken(cause: impl std::fmt::Display) -> Error {
    Error::general(format!(
        "The Python process that runs plugins has failed: {cause}"
    ))
}

fn running() -> MutexGuard<'static, Option<Host>> {
    HOST.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets Python start while tine does other things. If it cannot, the first plugin says so.
pub fn start_early(loader: &Loader) {
    let mut slot = running();
    if slot.is_none() {
        *slot =
            Installation::find().and_then(|installation| Host::start(installation, loader).ok());
    }
}

/// Our end of a new session, and the variables that it is born with.
pub fn fork(loader: &Loader, need: impl std::fmt::Display) -> Result<(UnixStream, Known)> {
    let mut slot = running();
    let alive = slot
        .take()
        .and_then(|mut host| matches!(host.process.try_wait(), Ok(None)).then_some(host));
    let host = slot.insert(match alive {
        Some(host) => host,
        None => Host::start(Installation::require(need)?, loader).map_err(broken)?,
    });
    Ok((host.fork(loader).map_err(broken)?, host.known.clone()))
}

pub fn note_use(kind: &Value, name: &Value, loader: &Loader) {
    if let Some(host) = running().as_mut()
        && host.used.insert(Value::from_iter([kind, name]))
    {
        // The host imports on its way to a fork, and so does it now, beside the session.
        let _ends_unused = host.fork(loader);
    }
}

pub fn note_sent(news: &Dict) {
    if let Some(host) = running().as_mut() {
        host.repeats.note(news);
    }
}

/// Waits for the plugin host to clear away its temporary files.
pub fn shut_down() {
    if let Some(Host {
        orders,
        mut process,
        has_forked,
        ..
    }) = running().take()
    {
        drop(orders);
        if !has_forked && let Ok(id) = process.id().try_into() {
            let _may_have_ended = kill(Pid::from_raw(id), Signal::SIGTERM);
        }
        let _already_gone = process.wait();
    }
}

impl Host {
    fn start(installation: &Installation, loader: &Loader) -> io::Result<Host> {
        event::verbose(
            3,
            format_args!("starting {} for plugins", installation.python.display()),
        );
        let (mut orders, theirs) = UnixStream::pair()?;
        let mut python = open_files::command(&installation.python);
        python.args(["-c", BOOTSTRAP]).stdin(OwnedFd::from(theirs));
        let process = python.spawn()?;
        // Its end of the socket must not stay open here, or its death would go unnoticed.
        drop(python);
        let config = loader.config();
        let secrets = loader.secrets().all().iter().map(|it| {
            Value::from_iter([Value::from(&it.id), Value::Bytes(it.password[..].into())])
        });
        let mut options =
            Dict::from_iter(OPTIONS.map(|(name, setting)| {
                (name, config.get(setting).map_text(&|text| text.untrusted()))
            }));
        options.update(&config.command_line);
        let setup = dict! {
            "sources" => Dict::from_iter(SOURCES),
            "options" => options,
            "argv" => Value::from_iter(std::env::args_os().map(|word| word.to_string_lossy().into_owned())),
            "logins" => dict! { "conn_pass" => config.get(Setting::SshPassword), "become_pass" => config.get(Setting::SudoPass) },
            "secrets" => Value::from_iter(secrets),
        };
        orders.write_all(line_of(setup).as_bytes())?;
        let (used, known, repeats) = Default::default();
        Ok(Host {
            orders,
            process,
            used,
            known,
            repeats,
            has_forked: false,
        })
    }

    fn fork(&mut self, loader: &Loader) -> io::Result<UnixStream> {
        let (mut ours, theirs) = UnixStream::pair()?;
        let files = [theirs.as_raw_fd()];
        sendmsg::<()>(
            self.orders.as_raw_fd(),
            &[IoSlice::new(b"\n")],
            &[ControlMessage::ScmRights(&files)],
            MsgFlags::empty(),
            None,
        )?;
        self.has_forked = true;
        let greeting = dict! {
            "places" => places(&loader.places()),
            "used" => Value::from_iter(&self.used),
            "variables" => self.known.learn(&self.repeats.take()),
        };
        ours.write_all(line_of(greeting).as_bytes())?;
        Ok(ours)
    }
}
