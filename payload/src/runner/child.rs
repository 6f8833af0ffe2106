//! The process of a task. It has its own session, environment and folder, and ends with a task that
//! may have changed them.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::panic::{self, AssertUnwindSafe};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{AccessFlags, access, setsid};
use serde_json::json;
use tine_utils::call::Link;

use super::foreign::{self, Store};
use super::{background, file_clock, system};
use crate::protocol::{self, CHUNK, Reply, Request};
use crate::{Foreign, Job, Payload};

/// These change nothing about the process that they run in, and leave no program running.
const FILE_MODULES: [&str; 10] = [
    "blockinfile",
    "copy",
    "fetch",
    "file",
    "find",
    "lineinfile",
    "ping",
    "replace",
    "slurp",
    "stat",
];

pub fn run(stream: UnixStream, store: &Store) -> ! {
    let mut link = Uplink {
        stream: Some(stream),
        ..Uplink::default()
    };
    // If anything fails here, the task has been abandoned, and nobody is left to tell.
    if setsid().is_ok() {
        while serve_task(&mut link, store).unwrap_or(false) {}
    }
    system::exit()
}

/// Says whether this process can take another. A fresh one costs several times as much as a small
/// task.
fn serve_task(link: &mut Uplink, store: &Store) -> io::Result<bool> {
    let Request::Run { payload, .. } = protocol::read(link.stream()?)? else {
        return Ok(false);
    };
    let payload = Payload::unpack(&payload);
    let job = payload
        .as_ref()
        .ok()
        .map(|payload| &payload.job)
        .filter(|job| asks_nothing_of_its_process(job));
    let (is_harmless, last_before) = (
        job.is_some_and(leaves_no_trace),
        job.filter(|job| is_plain_command(job))
            .and_then(|_| last_process()),
    );
    let result = payload
        .and_then(|payload| perform(payload, link, store))
        .unwrap_or_else(|error| failed(&error.to_string()));
    // If the command is the only process that has started since, it has left none in this session.
    let is_reusable =
        is_harmless || last_before.is_some_and(|before| last_process() == Some(before + 1));
    (link.files, link.fetched) = Default::default();
    let mut frames = if is_reusable {
        protocol::encode(&Reply::Reusable)?
    } else {
        Vec::new()
    };
    if std::mem::take(&mut link.has_changed) {
        protocol::write(&mut frames, &Reply::Changed)?;
    }
    protocol::write(&mut frames, &Reply::Done(result)).or_else(|error| {
        protocol::write(
            &mut frames,
            &failure(&format!("The module's result is too large: {error}")),
        )
    })?;
    link.stream()?.write_all(&frames).map(|()| is_reusable)
}

fn leaves_no_trace(job: &Job) -> bool {
    // `validate` starts any program, and the name of a backup is told from the last one's by the id
    // of the process.
    let is_plain = |option| job.task.args.get(option).is_none();
    match job.foreign {
        Some(Foreign::Python { .. }) => true,
        Some(Foreign::Program { .. }) => false,
        None => {
            FILE_MODULES.contains(&job.task.module.as_str())
                && ["backup", "validate"].into_iter().all(is_plain)
        }
    }
}

fn asks_nothing_of_its_process(job: &Job) -> bool {
    job.environment.is_empty() && job.open_files.is_none() && job.background.is_none()
}

fn is_plain_command(job: &Job) -> bool {
    job.foreign.is_none() && job.task.module == "command" && job.task.args.get("chdir").is_none()
}

/// The id that the kernel has given out last.
fn last_process() -> Option<u64> {
    std::fs::read_to_string("/proc/loadavg")
        .ok()?
        .split_whitespace()
        .next_back()?
        .parse()
        .ok()
}

pub fn failure(message: &str) -> Reply {
    Reply::Done(failed(message))
}

fn failed(message: &str) -> Vec<u8> {
    json!({"failed": true, "msg": message}).to_string().into()
}

fn perform(
    Payload { job, files }: Payload,
    link: &mut Uplink,
    store: &Store,
) -> io::Result<Vec<u8>> {
    (link.files, link.is_watched) = (files.into_iter().collect(), job.is_watched);
    for (name, value) in &job.environment {
        system::set_variable(name, value)?;
    }
    if let (Some(wanted), Ok((_, most))) = (job.open_files, getrlimit(Resource::RLIMIT_NOFILE)) {
        setrlimit(Resource::RLIMIT_NOFILE, wanted.min(most), most)?;
    }
    leave_unreadable_folder();
    match &job.background {
        // Once the job has started, it is too late to hand it over.
        Some(_)
            if job.foreign.is_none()
                && let Some(refusal) = tine_modules::refusal(&job.task, link) =>
        {
            Ok(refusal.to_string().into())
        }
        Some(options) => {
            link.has_changed = true;
            background::start(&job, options, link).map(|result| result.to_string().into())
        }
        None => run_module(&job, link, store),
    }
}

/// The result as JSON.
pub fn run_module(job: &Job, link: &mut Uplink, store: &Store) -> io::Result<Vec<u8>> {
    // Only a native module that has done its work can vouch that the host is as it was.
    link.has_changed = true;
    let run = || match &job.foreign {
        Some(module) => foreign::run(job, module, store, link),
        None => {
            let result = tine_modules::run(&job.task, link);
            link.has_changed = result["changed"] == true || result["failed"] == true;
            Ok(result.to_string().into())
        }
    };
    let result = panic::catch_unwind(AssertUnwindSafe(run));
    if link.has_changed {
        file_clock::wait_for_tick();
    }

    result.unwrap_or_else(|cause| {
        let text = cause
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(cause.downcast_ref::<&str>().copied());
        Ok(failed(&format!(
            "The module crashed, which is a fault in tine: {}",
            text.unwrap_or("no reason given")
        )))
    })
}

/// After `become`, the working folder may be a home that this user cannot enter.
fn leave_unreadable_folder() {
    if std::env::current_dir().is_ok_and(|folder| access(&folder, AccessFlags::R_OK).is_ok()) {
        return;
    }
    let home = std::env::var_os("HOME").unwrap_or_default();
    std::env::set_current_dir(home)
        .or_else(|_| std::env::set_current_dir(std::env::temp_dir()))
        .ok();
}

/// A module's way to the controller's files.
#[derive(Default)]
pub struct Uplink {
    files: HashMap<String, Vec<u8>>,
    /// Those of `files` that did not come with the payload.
    fetched: HashSet<String>,
    stream: Option<UnixStream>,
    is_watched: bool,
    has_changed: bool,
}

impl Uplink {
    /// Leaves only the files that came with the payload.
    pub fn disconnect(&mut self) {
        self.stream = None;
    }

    fn stream(&mut self) -> io::Result<&mut UnixStream> {
        self.stream
            .as_mut()
            .ok_or_else(|| io::Error::other("an async task has no connection to the controller"))
    }
}

/// The worker sends the whole file whatever happens here, so it is read to its end after a failure
/// too. The outer error is the link's, and the inner one the file's.
fn read_attachment(stream: &mut impl Read, into: &mut dyn Write) -> io::Result<io::Result<()>> {
    let mut written = Ok(());
    loop {
        match protocol::read(stream)? {
            Request::Chunk(bytes) => written = written.and_then(|()| into.write_all(&bytes)),
            Request::End(sent) => return Ok(sent.map_err(io::Error::other).and(written)),
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

impl Link for Uplink {
    fn receive(&mut self, attachment: &str, into: &mut dyn Write) -> io::Result<()> {
        if let Some(content) = self.files.get(attachment) {
            return into.write_all(content);
        }
        let stream = self.stream()?;
        protocol::write(stream, &Reply::Want(vec![attachment.to_owned()]))?;
        read_attachment(stream, into)?
    }

    fn fetch_ahead(&mut self, mut attachments: Vec<String>) -> io::Result<()> {
        self.files.retain(|name, _| !self.fetched.contains(name));
        attachments.retain(|name| !self.files.contains_key(name));
        let Some(stream) = self.stream.as_mut().filter(|_| !attachments.is_empty()) else {
            return Ok(());
        };
        protocol::write(stream, &Reply::Want(attachments.clone()))?;
        let mut stream = BufReader::new(stream);
        for name in &attachments {
            let mut content = Vec::new();
            // One that cannot be read is asked for again in its turn, and fails then.
            if read_attachment(&mut stream, &mut content)?.is_ok() {
                self.files.insert(name.clone(), content);
            }
        }
        self.fetched = attachments.into_iter().collect();
        Ok(())
    }

    fn show(&mut self, is_stderr: bool, output: &[u8]) {
        if let Some(stream) = self
            .stream
            .as_mut()
            .filter(|_| self.is_watched && !output.is_empty())
        {
            // The command goes on, and its result will tell whether anybody still listens.
            protocol::write(
                stream,
                &Reply::Output {
                    is_stderr,
                    bytes: output.into(),
                },
            )
            .ok();
        }
    }

    fn identify(&mut self, program: &str, path: &str) -> Option<String> {
        let stream = self.stream.as_mut()?;
        protocol::write(
            stream,
            &Reply::Identify {
                program: program.into(),
                path: path.into(),
            },
        )
        .ok()?;
        let Ok(Request::Chunk(answer)) = protocol::read(stream) else {
            return None;
        };
        String::from_utf8(answer).ok()
    }

    fn send(&mut self, from: &mut dyn Read) -> io::Result<()> {
        loop {
            let mut chunk = Vec::with_capacity(CHUNK);
            if from.take(CHUNK as u64).read_to_end(&mut chunk)? == 0 {
                return Ok(());
            }
            protocol::write(self.stream()?, &Reply::Chunk(chunk))?;
        }
    }
}
