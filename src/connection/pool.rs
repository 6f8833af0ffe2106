//! Runs modules and commands on hosts, over the logins that a worker keeps.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::escalation::Become;
use super::lock::Locks;
use super::login::Login;
use super::logins::Logins;
use super::retries::{Retries, is_login_failure};
use super::runner::PackedCall;
use super::shell::start_command;
use super::target::LoginKey;
use super::{ModuleCall, Output, Question, RunId, Target, lacks_runner, locked};
use crate::error::{Cause, Error, ErrorKind, Result};
use crate::event::{self, LiveOutput};

pub struct Pool {
    pub(super) logins: Arc<Logins>,
    /// The hosts and users for which no runner starts, and why not.
    runnerless: Mutex<HashMap<(LoginKey, Option<Become>), Error>>,
    /// For `check` and `apply`: hosts are locked, and uploads are tried again.
    pub is_converging: bool,
    pub(super) locks: Locks,
    /// The hosts that are known to be up, while converging.
    pub(super) answered: Mutex<HashSet<LoginKey>>,
}

impl Pool {
    /// The pools of one `run` share their logins. `ask` puts a question to the user, for a key's passphrase or an
    /// unknown host key. It gives `None` if nobody is at a terminal.
    pub fn new(run: RunId, ask: impl Fn(Question) -> Option<String> + Send + Sync + 'static) -> Pool {
        Pool {
            logins: Arc::new(Logins::new(run, Box::new(ask))),
            runnerless: Mutex::default(),
            is_converging: false,
            locks: Locks::default(),
            answered: Mutex::default(),
        }
    }

    /// Runs a module and returns its result as JSON, which is the host's word and may be anything.
    pub fn run_module(&self, target: &Target, call: ModuleCall) -> Result<Vec<u8>> {
        self.check_runner(target)?;
        let mut call = PackedCall::new(call, target)?;

        let deliver = if self.is_converging { Pool::deliver_patiently } else { Pool::deliver };
        deliver(self, target, &mut call).inspect_err(|error| {
            if lacks_runner(error) {
                locked(&self.runnerless).insert((target.login_key(), target.escalation.clone()), error.clone());
            }
        })
    }

    pub(super) fn deliver(&self, target: &Target, call: &mut PackedCall) -> Result<Vec<u8>> {
        // A new runner is stale at once only if something else is changing accounts at that very moment.
        const ATTEMPTS: usize = 10;

        for _ in 0..ATTEMPTS {
            let is_unreachable = |error: &Error| error.kind() == ErrorKind::Unreachable;
            let (login, mut runner) = self.on_login(target, is_unreachable, |login| login.take_runner(target))?;

            match runner.run(call).inspect_err(|error| self.logins.release_after(&login, error))? {
                Some(done) => {
                    login.give_back(runner);
                    self.logins.release(&login, done.has_changed);
                    return Ok(done.result);
                }
                None => {
                    runner.retire(target.connect_timeout);
                    self.logins.release(&login, true);
                }
            }
        }
        Err(Error::general("The host's accounts or sudo rules keep changing, so no task can start."))
    }

    /// Fails if an earlier task has found that no runner starts there.
    pub fn check_runner(&self, target: &Target) -> Result<()> {
        let runnerless = locked(&self.runnerless);
        if runnerless.is_empty() {
            return Ok(());
        }
        runnerless.get(&(target.login_key(), target.escalation.clone())).cloned().map_or(Ok(()), Err)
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
        mut live: Option<LiveOutput>,
    ) -> Result<Output> {
        let ran = self.on_login(target, is_login_failure, |login| {
            login.retire_bystanders(target);
            let process = start_command(login, target, command, !stdin.is_empty())?;
            // OpenSSH logs in with its first command.
            let is_telling = process.tells_login_from_command();
            match process.finish_live(stdin, timeout, live.as_mut()) {
                Err(error) if is_telling && is_login_failure(&error) => Err(error),
                outcome => Ok(outcome),
            }
        });

        match ran {
            Ok((login, outcome)) => {
                let output = outcome.inspect_err(|error| self.logins.release_after(&login, error))?;
                self.logins.release(&login, true);
                Ok(output)
            }
            // To Ansible, that is the output of a command like any other.
            Err(error) => match error.cause().cloned() {
                Some(Cause::BecomeRefused { rc, stdout, stderr }) => {
                    Ok(Output { rc, stdout: stdout.into(), stderr: stderr.into() })
                }
                _ => Err(error),
            },
        }
    }

    /// Closes the target's login, so that its next task makes a new one.
    pub fn reset(&self, target: &Target) {
        let key = target.login_key();
        locked(&self.runnerless).retain(|(other, _), _| !other.is_same_account(&key));
        locked(&self.answered).retain(|other| !other.is_same_account(&key));
        self.logins.reset(target);
    }

    /// Lets go of the hosts' locks, and closes every login.
    pub fn close(&self) {
        self.locks.release();
        self.logins.close_all();
    }

    /// Calls `start` with the target's login, and again as often as the target allows if it fails as `may_retry` says.
    pub(super) fn on_login<T>(
        &self,
        target: &Target,
        may_retry: impl Fn(&Error) -> bool,
        mut start: impl FnMut(&Arc<Login>) -> Result<T>,
    ) -> Result<(Arc<Login>, T)> {
        if self.is_converging {
            self.locks.check(target)?;
        }
        let mut retries = Retries::default();
        loop {
            let attempt = self.logins.get(target).and_then(|login| {
                let started = start(&login).inspect_err(|error| self.logins.release_after(&login, error))?;
                Ok((login, started))
            });
            let pause = match &attempt {
                Err(error) if may_retry(error) => retries.pause_after(error, target),
                _ => None,
            };
            let Some(pause) = pause else { return attempt };

            event::verbose(2, format_args!("<{}> cannot connect; trying again in {pause:.1?}", target.name));
            std::thread::sleep(pause);
        }
    }
}
