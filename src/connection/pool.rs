//! A worker's connections. They are kept by their settings, never by a host's name, and lent to one task at a time.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak};
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit};

use super::host::Host;
use super::local::Local;
use super::lock::Locks;
use super::process::Transport;
use super::runner::PackedCall;
use super::ssh::Client;
use super::target::Route;
use super::{ModuleCall, Output, Question, Target, lacks_runner};
use crate::error::{Error, ErrorKind, Result};
use crate::event::{self, LiveOutput};

const TENDING_INTERVAL: Duration = Duration::from_secs(2);
const MAX_IDLE_TIME: Duration = Duration::from_secs(600);

/// How often a login is tried again that a busy server has turned away before saying a word (`MaxStartups`).
const CROWDED_RETRIES: u32 = 5;

pub struct Pool {
    idle: Arc<Mutex<Idle>>,
    pub(super) ssh: Arc<Client>,
    tending: Once,
    max_idle: usize,
    /// The hosts on which no runner starts, and why not.
    runnerless: Mutex<HashMap<Route, Error>>,
    /// For `check` and `apply`: hosts are locked, and uploads are tried again.
    pub is_converging: bool,
    pub(super) locks: Locks,
    /// The hosts that are known to be up, while converging.
    pub(super) answered: Mutex<HashSet<Route>>,
}

#[derive(Default)]
struct Idle {
    hosts: HashMap<Route, Vec<Host>>,
    count: usize,
}

impl Pool {
    /// `ask` puts a question to the user, for a key's passphrase or an unknown host key. It gives `None` if nobody is
    /// at a terminal.
    pub fn new(ask: impl Fn(Question) -> Option<String> + Send + Sync + 'static) -> Pool {
        // Two runners behind OpenSSH take six descriptors, and busy hosts need some too.
        let max_idle = getrlimit(Resource::RLIMIT_NOFILE).map_or(128, |(files, _)| files as usize / 8);
        let ssh = Arc::new(Client::new(Box::new(ask)));
        let (idle, runnerless, is_converging, locks, answered) = Default::default();
        Pool { idle, ssh, tending: Once::new(), max_idle, runnerless, is_converging, locks, answered }
    }

    /// Runs a module and returns its result as JSON, which is the host's word and may be anything.
    pub fn run_module(&self, target: &Target, call: ModuleCall) -> Result<Vec<u8>> {
        self.check_runner(target)?;
        let mut call = PackedCall::new(call, target.patience)?;
        let deliver = if self.is_converging { Pool::deliver_patiently } else { Pool::deliver };
        deliver(self, target, &mut call).inspect_err(|error| {
            if lacks_runner(error) {
                lock(&self.runnerless).insert(target.route.clone(), error.clone());
            }
        })
    }

    pub(super) fn deliver(&self, target: &Target, call: &mut PackedCall) -> Result<Vec<u8>> {
        let (mut host, ()) = self.borrow(target, |host| host.prepare(target))?;
        let result = host.run_module(target, call)?;
        self.give_back(target, host);
        Ok(result)
    }

    /// Fails if an earlier task has found that no runner starts there.
    pub fn check_runner(&self, target: &Target) -> Result<()> {
        lock(&self.runnerless).get(&target.route).cloned().map_or(Ok(()), Err)
    }

    /// Gives a command to the host's login shell, or with `become` to `sh`. It needs no runner.
    pub fn exec(&self, target: &Target, command: &str, stdin: &[u8], timeout: Option<Duration>) -> Result<Output> {
        self.exec_live(target, command, stdin, timeout, None)
    }

    pub fn exec_live(
        &self,
        target: &Target,
        command: &str,
        stdin: &[u8],
        timeout: Option<Duration>,
        live: Option<LiveOutput>,
    ) -> Result<Output> {
        let (host, process) = self.borrow(target, |host| host.start_command(target, command, !stdin.is_empty()))?;
        let output = process.finish_live(stdin, timeout, live)?;
        self.give_back(target, host);
        Ok(output)
    }

    /// Closes the target's connections, so that its next task logs in anew.
    pub fn reset(&self, target: &Target) {
        lock(&self.runnerless).retain(|route, _| !route.is_same_login(&target.route));
        lock(&self.answered).retain(|route| !route.is_same_login(&target.route));
        let mut idle = lock(&self.idle);
        idle.hosts.retain(|route, _| !route.is_same_login(&target.route));
        idle.recount();
    }

    /// Closes every connection that no task is using, and lets go of the hosts' locks.
    pub fn close(&self) {
        *lock(&self.idle) = Idle::default();
        self.locks.release();
    }

    /// Takes a connection and calls `start`, with the retries that the target allows.
    /// A connection is closed by not giving it back, which is what any error leads to.
    pub(super) fn borrow<T>(&self, target: &Target, start: impl Fn(&mut Host) -> Result<T>) -> Result<(Host, T)> {
        if self.is_converging {
            self.locks.check(target)?;
        }
        let mut attempt = 0;
        loop {
            let started = self.take_or_open(target).and_then(|mut host| start(&mut host).map(|it| (host, it)));
            let pause = match &started {
                Err(error) if error.kind() != ErrorKind::Unreachable => return started,
                Err(error) if !super::ssh::failed_to_connect(error) => return started,
                Err(_) if attempt < target.retries => Duration::from_secs(((1 << attempt.min(5)) - 1).min(30)),
                Err(error) if attempt < CROWDED_RETRIES && super::ssh::is_crowded(error) => {
                    Duration::from_millis(fastrand::u64(50..150) << attempt)
                }
                _ => return started,
            };
            event::verbose(2, format_args!("<{}> cannot connect; trying again in {pause:.1?}", target.name));
            std::thread::sleep(pause);
            attempt += 1;
        }
    }

    fn take_or_open(&self, target: &Target) -> Result<Host> {
        let idle = lock(&self.idle).take(&target.route);
        idle.map_or_else(|| event::connecting(|| open(&self.ssh, target)), Ok)
    }

    fn give_back(&self, target: &Target, mut host: Host) {
        host.last_used = Instant::now();
        let mut idle = lock(&self.idle);
        // Hosts take their turns in a circle, so closing the oldest instead would always close the next one needed.
        if idle.count < self.max_idle {
            idle.count += 1;
            idle.hosts.entry(target.route.clone()).or_default().push(host);
        }
        self.tending.call_once(|| {
            let idle = Arc::downgrade(&self.idle);
            // Without this thread, a connection that the server has dropped is only opened again.
            std::thread::Builder::new().spawn(move || tend(&idle)).ok();
        });
    }
}

impl Idle {
    fn recount(&mut self) {
        self.count = self.hosts.values().map(Vec::len).sum();
    }

    fn take(&mut self, route: &Route) -> Option<Host> {
        let host = self.hosts.get_mut(route)?.pop()?;
        self.count -= 1;
        Some(host)
    }
}

pub(super) fn open(ssh: &Arc<Client>, target: &Target) -> Result<Host> {
    let transport: Box<dyn Transport> = match &target.route {
        Route::Ssh(settings) => ssh.connect(&target.name, settings)?,
        Route::Local { folder } => {
            event::verbose(3, format_args!("<{}> transport: local", target.name));
            Box::new(Local { shell: target.shell.clone(), folder: folder.clone() })
        }
    };
    Ok(Host::new(transport))
}

/// Keeps idle connections alive and closes old ones, until the pool is gone.
fn tend(idle: &Weak<Mutex<Idle>>) {
    loop {
        std::thread::sleep(TENDING_INTERVAL);
        let Some(idle) = idle.upgrade() else { return };
        let mut idle = lock(&idle);
        for hosts in idle.hosts.values_mut() {
            hosts.retain(|host| host.last_used.elapsed() < MAX_IDLE_TIME);
            hosts.iter_mut().for_each(Host::tend);
        }
        idle.recount();
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
