//! Runs a Python module: in a fork of a server where that is sure to give the same result, or else
//! in a new Python.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::SystemTime;

use nix::sys::resource::{Resource, getrlimit};
use serde_json::json;
use tine_utils::call::Link;

use super::server::Server;
use super::shelf::Label;
use super::{Store, Streams, exit_status, on_path};
use crate::Job;
use crate::runner::sources::Sources;

/// A server holds the code of each module that it has run, and is replaced when it has this many.
const MOST_BUNDLES: usize = 64;

pub struct Call<'a> {
    pub job: &'a Job,
    pub interpreter: &'a [String],
    pub core: &'a str,
    pub bundle: &'a str,
    pub module: &'a str,
    pub streams: &'a Streams,
    pub store: &'a Store,
}

impl Call<'_> {
    /// Gives the module's exit status.
    pub fn run(&self, link: &mut dyn Link) -> io::Result<i32> {
        let program = self.program();
        let start = self.hash_of_start(program.as_deref())?;
        if let Some((server, label)) = self.store.servers.take(start) {
            if !label.sources.are_unchanged() || label.bundles.len() >= MOST_BUNDLES {
                server.dismiss();
            } else if let Some(status) = self.run_in_fork(server, label, link)? {
                return Ok(status);
            }
        }

        let core = self.store.unpack(self.core, link)?;
        let started = SystemTime::now();
        let (mut server, mut process) = Server::spawn(self.command()?, self.streams)?;
        let Ok(files) = server.boot(self.core, &core) else {
            // It has said why on the task's standard error.
            drop(server);
            return process.wait().map(exit_status);
        };

        let program = program.filter(|_| self.job.background.is_none());
        let sources = program
            .zip(files)
            .and_then(|(it, files)| Sources::of(process.id(), &it, started, files));
        let Some(sources) = sources else {
            return self.run_once(server, process, link);
        };

        let label = Label {
            start,
            sources,
            bundles: Vec::new(),
        };
        let status = self.run_in_fork(server, label, link)?;
        status.ok_or_else(|| io::Error::other("The Python that was to run the module has died."))
    }

    /// `None` if the server has died before the module began, as when an earlier task has killed
    /// it.
    fn run_in_fork(
        &self,
        mut server: Server,
        mut label: Label,
        link: &mut dyn Link,
    ) -> io::Result<Option<i32>> {
        let mut status = Ok(None);
        if self.send_bundle(&mut server, &mut label, link)? {
            status = server.run(&self.request(), self.streams);
        }

        match status {
            Ok(Some(_)) => self.store.servers.put(server, &label),
            _ => server.dismiss(),
        }
        status
    }

    /// Says whether the server has it now.
    fn send_bundle(
        &self,
        server: &mut Server,
        label: &mut Label,
        link: &mut dyn Link,
    ) -> io::Result<bool> {
        if label.bundles.iter().any(|name| name == self.bundle) {
            return Ok(true);
        }
        label.bundles.push(self.bundle.to_owned());
        Ok(server
            .load(self.bundle, &self.store.unpack(self.bundle, link)?)
            .is_ok())
    }

    fn run_once(
        &self,
        mut server: Server,
        mut process: Child,
        link: &mut dyn Link,
    ) -> io::Result<i32> {
        let files = self.store.unpack(self.bundle, link)?;
        let _its_status_tells = server
            .load(self.bundle, &files)
            .and_then(|()| server.run_once(&self.request()));
        process.wait().map(exit_status)
    }

    fn command(&self) -> io::Result<Command> {
        let (program, options) = self
            .interpreter
            .split_first()
            .ok_or(io::ErrorKind::InvalidInput)?;

        let mut command = Command::new(program);
        command.args(options);
        // What is sent to the task's group must not reach a module, except the kill that ends an
        // async job.
        if self.job.background.is_none() {
            command.process_group(0);
        }
        Ok(command)
    }

    /// The file that the interpreter's words stand for at this moment.
    fn program(&self) -> Option<PathBuf> {
        let name = match self.interpreter {
            [env, name, ..] if Path::new(env).ends_with("env") => name,
            words => words.first()?,
        };
        if name.contains('/') {
            std::path::absolute(name).ok()
        } else {
            on_path(name)
        }
    }

    /// Covers all that may differ between two tasks' processes. Any variable may be read while
    /// Python starts.
    fn hash_of_start(&self, program: Option<&Path>) -> io::Result<u64> {
        let mut environment: Vec<_> = std::env::vars_os().collect();
        environment.sort();

        let mut hasher = DefaultHasher::new();
        (self.interpreter, program, self.core).hash(&mut hasher);
        environment.hash(&mut hasher);
        std::env::current_dir()?.hash(&mut hasher);
        getrlimit(Resource::RLIMIT_NOFILE)?.hash(&mut hasher);
        Ok(hasher.finish())
    }

    fn request(&self) -> String {
        let parameters = json!({"ANSIBLE_MODULE_ARGS": self.job.task.args}).to_string();
        format!(
            "{}\n{}\n",
            json!([self.bundle, self.module, self.job.task.secrets]),
            tine_utils::surrogates::spelled_out(&parameters)
        )
    }
}
