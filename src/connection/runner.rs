//! The worker's side of the conversation with a runner. Nothing that the runner says is trusted.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use tine_payload::protocol::{self, CHUNK, Envelope, Reply, Request};
use tine_payload::seal::Seal;
use tine_payload::{Job, Payload};

use super::escalation::Become;
use super::process::Process;
use super::{Attachment, ModuleCall, Target, timed_out, unreachable};
use crate::error::{Error, Result};
use crate::event::LiveOutput;

/// An attachment up to this size travels in the payload. A larger one costs a round trip, but only
/// if it is needed.
const INLINE_LIMIT: u64 = 64 << 10;

/// A frame up to this size is on its way before anything can go wrong.
const SMALL_FRAME: usize = 16 << 10;

/// After this long without a word, a runner must answer a ping before it is given a task: once a
/// task is sent, a dead connection can no longer be told from a task that has started.
const TRUSTED_SILENCE: Duration = Duration::from_secs(5);

/// A [`ModuleCall`] that is ready to send.
pub struct PackedCall<'a> {
    frame: Vec<u8>,
    streamed: HashMap<String, Attachment>,
    download: Option<&'a mut dyn Write>,
    timeout: Option<Duration>,
    live: Option<LiveOutput>,
    /// The last byte of a large frame is sent by itself, so that a failure before it is known to
    /// have started nothing.
    pub holds_back_its_end: bool,
    pub may_have_started: bool,
}

impl<'a> PackedCall<'a> {
    pub fn new(call: ModuleCall<'a>, target: &Target) -> Result<PackedCall<'a>> {
        let ModuleCall {
            task,
            environment,
            attachments,
            download,
            timeout,
            background,
            foreign,
            open_files,
            live,
        } = call;

        // An async task cannot ask for anything later.
        let limit = if background.is_some() {
            u64::MAX
        } else {
            INLINE_LIMIT
        };

        let mut files = Vec::new();
        let mut streamed = HashMap::new();
        let mut room = limit.saturating_mul(4);
        for (name, attachment) in attachments {
            match attachment.size().filter(|size| *size <= limit.min(room)) {
                Some(size) => {
                    room -= size;
                    files.push((name, attachment.into_bytes()?));
                }
                None => {
                    streamed.insert(name, attachment);
                }
            }
        }

        let heartbeat = (target.patience / 6).max(Duration::from_millis(100));
        // Any other module runs to its end, so that it leaves nothing half done.
        let runs_users_command =
            foreign.is_none() && (task.module == "command" || task.args.contains_key("validate"));
        let hangs_up = target.hangs_up && runs_users_command;

        let job = Job {
            task,
            environment,
            background,
            foreign,
            open_files,
            is_watched: live.is_some(),
        };
        let frame = (Payload { job, files }.pack())
            .and_then(|payload| {
                protocol::encode(&Request::Run {
                    payload,
                    timeout,
                    heartbeat,
                    hangs_up,
                })
            })
            .map_err(unsendable)?;

        Ok(PackedCall {
            frame,
            streamed,
            download,
            timeout,
            live,
            holds_back_its_end: false,
            may_have_started: false,
        })
    }
}

impl Attachment {
    /// How much it counts against the limit for the payload.
    fn size(&self) -> Option<u64> {
        match self {
            Attachment::Bytes(bytes) => Some(bytes.len() as u64),
            Attachment::Kept(bytes) => Some(INLINE_LIMIT + bytes.len() as u64),
            Attachment::File(path) => path
                .metadata()
                .ok()
                .filter(|status| status.is_file())
                .map(|status| status.len()),
        }
    }

    fn into_bytes(self) -> Result<Vec<u8>> {
        match self {
            Attachment::Bytes(bytes) => Ok(bytes),
            Attachment::Kept(bytes) => Ok(bytes.to_vec()),
            Attachment::File(path) => {
                std::fs::read(&path).map_err(|error| Error::io(&path, &error))
            }
        }
    }

    fn open(&self) -> Result<Box<dyn Read + '_>, String> {
        match self {
            Attachment::Bytes(bytes) => Ok(Box::new(&bytes[..])),
            Attachment::Kept(bytes) => Ok(Box::new(&bytes[..])),
            Attachment::File(path) => match File::open(path) {
                Ok(file) => Ok(Box::new(file)),
                Err(error) => Err(Error::io(path, &error).to_string()),
            },
        }
    }
}

pub struct Runner {
    process: Process,
    seal: Seal,
    escalation: Option<Become>,
    shell: String,
    started: Instant,
    last_heard: Instant,
}

pub struct Done {
    pub result: Envelope,
    /// The task has changed the host, or may have.
    pub has_changed: bool,
}

impl Runner {
    pub fn new(process: Process, seal: Seal, target: &Target) -> Runner {
        let now = Instant::now();
        let Target {
            escalation, shell, ..
        } = target;
        Runner {
            process,
            seal,
            escalation: escalation.clone(),
            shell: shell.clone(),
            started: now,
            last_heard: now,
        }
    }

    /// Whether it was started as one for this target would be.
    pub fn serves(&self, target: &Target) -> bool {
        self.escalation == target.escalation && self.shell == target.shell
    }

    pub fn is_unprivileged(&self) -> bool {
        self.escalation
            .as_ref()
            .is_some_and(Become::is_unprivileged)
    }

    pub fn age(&self) -> Duration {
        self.started.elapsed()
    }

    /// Returns the module's result, or nothing if this runner is stale and has not begun the task.
    pub fn run(&mut self, call: &mut PackedCall) -> Result<Option<Done>> {
        let start = Instant::now();
        let is_late =
            |timeout: Option<Duration>| timeout.filter(|timeout| start.elapsed() > *timeout);
        self.send_frame(call)?;

        let mut has_begun = false;
        let mut has_changed = false;
        loop {
            match self.next_reply()? {
                Reply::Done(result) => {
                    return Ok(Some(Done {
                        result,
                        has_changed,
                    }));
                }
                Reply::Changed => has_changed = true,
                Reply::Stale if !has_begun => {
                    call.may_have_started = false;
                    return Ok(None);
                }
                Reply::Stale => return Err(malformed("it disowns a task that it has begun")),
                Reply::TimedOut => return Err(timed_out(call.timeout.unwrap_or_default())),
                Reply::Identify { .. } | Reply::Reusable => {
                    return Err(malformed("it passes on what is meant for itself"));
                }
                Reply::Heartbeat => {}
                Reply::Output { is_stderr, bytes } => call
                    .live
                    .iter_mut()
                    .for_each(|it| it.add(is_stderr, &bytes)),
                Reply::Want(names) => {
                    let mut unsent = Vec::new();
                    for name in names {
                        let source = call.streamed.get(&name).map_or(
                            Err("the task has no such file".to_owned()),
                            Attachment::open,
                        );
                        self.stream(source, &mut unsent, &|| is_late(call.timeout).is_some())?;
                    }
                    self.process.send(&unsent)?;
                }
                Reply::Chunk(bytes) => {
                    let download = call
                        .download
                        .as_mut()
                        .ok_or_else(|| malformed("it sends a file unasked"))?;
                    download.write_all(&bytes).map_err(|error| {
                        Error::general(format!("Cannot save the file: {error}"))
                    })?;
                }
            }

            has_begun = true;
            if let Some(timeout) = is_late(call.timeout) {
                return Err(timed_out(timeout));
            }
        }
    }

    fn send_frame(&mut self, call: &mut PackedCall) -> Result<()> {
        let frame = self.seal.wrap(&call.frame).map_err(unsendable)?;
        let is_split = call.holds_back_its_end && frame.len() > SMALL_FRAME;
        let (start, end) = frame.split_at(if is_split { frame.len() - 1 } else { 0 });
        self.process.send(start)?;
        call.may_have_started = !self.process.inbox.ended;
        self.process.send(end)
    }

    /// Frames gather in `unsent`, so that many small files share a packet.
    fn stream(
        &mut self,
        mut source: Result<Box<dyn Read + '_>, String>,
        unsent: &mut Vec<u8>,
        is_late: &dyn Fn() -> bool,
    ) -> Result<()> {
        let outcome = loop {
            let mut chunk = Vec::with_capacity(CHUNK);
            let read = source
                .as_mut()
                .map(|file| file.take(CHUNK as u64).read_to_end(&mut chunk));
            match read {
                Ok(Ok(0)) => break Ok(()),
                Ok(Ok(_)) if is_late() || self.process.inbox.ended => {
                    break Err("the transfer was cut short".to_owned());
                }
                Ok(Ok(_)) => self.gather(&Request::Chunk(chunk), unsent)?,
                Ok(Err(error)) => break Err(error.to_string()),
                Err(reason) => break Err(reason.clone()),
            }
        };
        self.gather(&Request::End(outcome), unsent)
    }

    fn gather(&mut self, request: &Request, unsent: &mut Vec<u8>) -> Result<()> {
        unsent.extend_from_slice(&self.frame(request)?);
        if unsent.len() >= CHUNK {
            self.process.send(unsent)?;
            unsent.clear();
        }
        Ok(())
    }

    /// Fails unless a task may be sent. `wait` is how long a ping may take.
    pub fn check(&mut self, wait: Duration) -> Result<()> {
        if !self.is_alive() {
            return Err(unreachable("The runner has ended."));
        }
        if self.last_heard.elapsed() < TRUSTED_SILENCE {
            return Ok(());
        }

        let ping = self.frame(&Request::Ping)?;
        let patience = std::mem::replace(&mut self.process.patience, wait);
        let answer = self.process.send(&ping).and_then(|()| self.next_reply());
        self.process.patience = patience;
        if answer? == Reply::Heartbeat {
            Ok(())
        } else {
            Err(malformed("it answers a ping with something else"))
        }
    }

    pub fn is_alive(&mut self) -> bool {
        self.process.is_alive() && self.process.inbox.stdout.is_empty()
    }

    /// Ends the runner and waits until it is gone.
    pub fn retire(self, wait: Duration) {
        self.process.finish(&[], Some(wait)).ok();
    }

    fn frame(&mut self, request: &Request) -> Result<Cow<'static, [u8]>> {
        protocol::encode(request)
            .and_then(|frame| self.seal.wrap(frame))
            .map_err(unsendable)
    }

    fn next_reply(&mut self) -> Result<Reply> {
        loop {
            if let Some(reply) = self
                .seal
                .take(&mut self.process.inbox.stdout)
                .map_err(malformed)?
            {
                self.last_heard = Instant::now();
                return Ok(reply);
            }
            if self.process.inbox.ended {
                self.process.inbox.stdout.clear();
                let (status, words) = self.process.status_and_words()?;
                return Err(unreachable(
                    format!("The runner ended during the task (exit status {status}). {words}")
                        .trim(),
                ));
            }
            self.process.receive()?;
        }
    }
}

fn unsendable(cause: io::Error) -> Error {
    Error::general(format!("Cannot pack the task: {cause}"))
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::general(format!(
        "The reply of the host's runner is malformed: {cause}"
    ))
}
