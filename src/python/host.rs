//! The plugin host: one Python for the whole run, which imports ansible-core once and forks each
//! session. The controller starts it.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::lobby::{Lobby, send_files};
use super::session::line_of;
use crate::config::{Change, Installation, Setting};
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::process::system;
use crate::value::{Dict, Value};
use crate::{dict, event};

macro_rules! sources {
    ($($name:literal,)*) => {
        [$(($name, include_str!(concat!("plugin_host/", $name, ".py"))),)*]
    };
}

/// The modules of the plugin host, by name.
pub(super) const SOURCES: [(&str, &str); 35] = sources![
    "tine_output",
    "tine_compat",
    "tine_compat_secrets",
    "tine_compat_actions",
    "tine_compat_callbacks",
    "tine_compat_playbook",
    "tine_shared",
    "tine_compiled",
    "tine_meddling",
    "tine_libraries",
    "tine_environment",
    "tine_sockets",
    "tine_wire",
    "tine_unread",
    "tine_variables",
    "tine_untrusted",
    "tine_objects",
    "tine_watch",
    "tine_steering",
    "tine_run_state",
    "tine_playbook",
    "tine_traces",
    "tine_templating",
    "tine_inspection",
    "tine_holders",
    "tine_keeper",
    "tine_devices",
    "tine_connections",
    "tine_windows",
    "tine_maintenance",
    "tine_actions",
    "tine_callbacks",
    "tine_inventory",
    "tine_sessions",
    "tine_host",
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
    address: String,
    is_in_use: bool,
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

/// Lets Python start while tine does other things. That may be in vain, so it takes a second core.
/// If it cannot start, the first plugin says so.
pub fn start_early(loader: &Loader) {
    let mut slot = running();
    if slot.is_none() && std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1) {
        *slot = Installation::for_plugins()
            .and_then(|installation| Host::start(installation, loader, Stdio::inherit).ok());
    }
}

/// Where the host's [`Lobby`] is. It is started unless it is running; `need` says what for.
pub fn address(loader: &Loader, need: &str) -> Result<String> {
    let mut slot = running();
    let alive = slot
        .take()
        .and_then(|mut host| matches!(host.process.try_wait(), Ok(None)).then_some(host));
    let host = slot.insert(match alive {
        Some(host) => host,
        None => Host::start(
            Installation::require_for_plugins(need)?,
            loader,
            Stdio::inherit,
        )
        .map_err(broken)?,
    });

    host.is_in_use = true;
    Ok(host.address.clone())
}

/// Gives `work` the lobby of a plugin host that is started for it alone, and that shows no output.
pub fn apart<T>(
    installation: &Installation,
    loader: &Loader,
    work: impl FnOnce(Lobby) -> Result<T>,
) -> Result<T> {
    let mut host = Host::start(installation, loader, Stdio::null).map_err(broken)?;
    host.is_in_use = true;
    let result = work(Lobby::at(host.address.clone(), false));
    host.stop();
    result
}

/// What the plugin host is to close. `ORDERS` there.
#[repr(u8)]
pub enum Order {
    /// The logins to network devices, which Ansible ends with each play.
    EndPlay = b'p',
    /// All that plugins hold on hosts.
    EndRun = b'r',
}

/// Returns when it has been done.
pub fn order(order: Order) {
    if let Some(host) = running().as_mut().filter(|host| host.is_in_use) {
        let sent = host.orders.write_all(&[order as u8]);
        let _may_have_died = sent.and_then(|()| host.orders.read_exact(&mut [0]));
    }
}

pub fn shut_down() {
    if let Some(host) = running().take() {
        host.stop();
    }
}

impl Host {
    /// `output` gives its standard output and error.
    fn start(
        installation: &Installation,
        loader: &Loader,
        output: fn() -> Stdio,
    ) -> io::Result<Host> {
        event::verbose(
            3,
            format_args!("starting {} for plugins", installation.python.display()),
        );

        let (mut orders, theirs) = UnixStream::pair()?;
        let mut python = installation.command(BOOTSTRAP);
        python.stdin(OwnedFd::from(theirs));
        let process = python.stdout(output()).stderr(output()).spawn()?;
        // Its end of the socket must not stay open here, or its death would go unnoticed.
        drop(python);

        orders.write_all(line_of(setup(installation, loader)).as_bytes())?;
        let (listener, address) = Lobby::open()?;
        send_files(&orders, &[listener.as_raw_fd()])?;
        Ok(Host {
            orders,
            process,
            address,
            is_in_use: false,
        })
    }

    /// Waits for it to clear away its temporary files.
    fn stop(mut self) {
        drop(self.orders);
        if !self.is_in_use
            && let Ok(id) = self.process.id().try_into()
        {
            let _may_have_ended = kill(Pid::from_raw(id), Signal::SIGTERM);
        }
        let _already_gone = self.process.wait();
    }
}

/// The first message to the plugin host: its own code, and the arguments of `set_up` there.
fn setup(installation: &Installation, loader: &Loader) -> Dict {
    let config = loader.config();
    let mut options = Dict::from_iter(
        OPTIONS
            .map(|(name, setting)| (name, config.get(setting).map_text(&|text| text.untrusted()))),
    );
    options.update(&config.command_line);

    let argv = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let logins = dict! {
        "conn_pass" => config.get(Setting::SshPassword),
        "become_pass" => config.get(Setting::SudoPass),
    };
    let secrets =
        loader.secrets().all().iter().map(|it| {
            Value::from_iter([Value::from(&it.id), Value::Bytes(it.password[..].into())])
        });

    dict! {
        "sources" => Dict::from_iter(SOURCES),
        "cache" => crate::config::cache_folder("plugin-host"),
        "needs_receipts" => system::NEEDS_RECEIPTS,
        "options" => options,
        "argv" => Value::from_iter(argv),
        "logins" => logins,
        "secrets" => Value::from_iter(secrets),
        "surroundings" => surroundings(installation, loader),
    }
}

/// What ansible-core would work out differently, where it is not the release that is being matched
/// or not the user's own. `matched` in the plugin host.
pub(super) fn surroundings(installation: &Installation, loader: &Loader) -> Dict {
    let config = loader.config();
    let users = Installation::find().filter(|users| users.package != installation.package);
    let users = users.map(|users| {
        dict! {
            "folders" => Value::from_iter(&users.site_packages),
            "version" => &users.version,
            "python" => users.python_version.as_ref(),
        }
    });

    dict! {
        "version" => &config.matched().version,
        "collections" => Value::from_iter(config.words(Setting::CollectionsPaths)),
        "finds_secrets" => config.finds_secrets(),
        "needs_trust" => config.has(Change::TaggedData),
        "renders_text" => !config.has(Change::NativeValues) && !config.flag(Setting::Jinja2Native),
        "versions_cache" => config.has(Change::CacheKeysHaveSchema),
        "users" => users,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Those of Python's library, a key of results, and the variables of tine's expressions.
    const OTHER_NAMES: &str = "_abc _clear _data _exit _fields _run_exitfuncs _ansible_item_label \
        _fail _keep _lookup _named _terms _watch";

    fn private_names(source: &str) -> Vec<&str> {
        let mut found = Vec::new();
        // The name of a loader is built as `f"{kind}_loader"`.
        for word in source.split(|c: char| !c.is_alphanumeric() && !"_.}".contains(c)) {
            for name in word.split('.') {
                let name = name.trim_end_matches('}');
                let is_private = name.starts_with('_') && !name.ends_with('_');
                let is_other = OTHER_NAMES.split(' ').any(|other| other == name);
                if (is_private && !is_other) || name == "__new__" {
                    found.push(name);
                }
            }
        }
        found
    }

    #[test]
    fn only_the_compat_files_have_private_names_of_ansible_core() {
        for (module, source) in SOURCES {
            let found = private_names(source);
            if module == "tine_compat" {
                assert!(
                    ["_internal", "_options"]
                        .iter()
                        .all(|it| found.contains(it))
                );
            } else if module == "tine_compat_callbacks" {
                assert!(found.contains(&"__new__"));
            } else if !module.starts_with("tine_compat_") {
                assert_eq!(found, [""; 0], "in {module}");
            }
        }
    }
}
