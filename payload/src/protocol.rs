//! The frames that a worker and a runner exchange: a length of four bytes, then a message in
//! bincode.
//!
//! A task is one [`Request::Run`] and one [`Reply::Done`]. Files too large for the payload stream
//! in between. A worker need not wait for one task's reply to send the next, and may send calls for
//! the runner to observe while it has no task.

use std::io::{self, Read, Write};
use std::time::Duration;

use bincode::config::Config;
use bincode::{Decode, Encode};
use tine_utils::call::ModuleNotes;

/// The largest frame, and so the largest payload and the largest result of a module.
pub const MAX_FRAME: usize = 512 << 20;

/// Files stream in pieces of this size.
pub const CHUNK: usize = 128 << 10;

pub(crate) const HEADER: usize = size_of::<u32>();

#[derive(Debug, PartialEq, Encode, Decode)]
pub enum Request {
    Run(Run),
    /// A piece of the attachment that the runner has asked for.
    Chunk(Vec<u8>),
    /// The end of that attachment, or the reason why it cannot be read.
    End(Result<(), String>),
    /// Asks for a heartbeat.
    Ping,
    /// Calls that will probably follow, in their order. Each gets a [`Reply::Observed`].
    Observe(Vec<Observation>),
    /// The turn of the observation with this number has come, and the worker waits for it.
    Hurry(u64),
    /// The [`Finding::held_log`] of a task whose turn has come.
    Log(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Run {
    pub payload: Vec<u8>,
    /// When to give the task up.
    pub timeout: Option<Duration>,
    /// How long the runner may be silent while the task runs.
    pub heartbeat: Duration,
    /// Whether the programs that the task has started get SIGHUP if the worker goes away.
    pub hangs_up: bool,
    pub turn: Turn,
    /// If the runner is older than this after the task, its series ends.
    pub longest_age: Option<Duration>,
    /// The packages that the rest of its series names, so that the host can look them up at once.
    pub later_packages: Vec<String>,
}

/// A *series* is tasks that are sent together and run in order, as the items of a loop are.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub enum Turn {
    First,
    /// It is dropped without a reply if its series has ended.
    Following,
    /// It may only compare.
    Early,
}

#[derive(Debug, PartialEq, Encode, Decode)]
pub struct Observation {
    pub number: u64,
    pub run: Run,
}

#[derive(Debug, PartialEq, Encode, Decode)]
pub enum Reply {
    Heartbeat,
    /// Asks for attachments by name. They arrive one after another.
    Want(Vec<String>),
    /// A piece of the file that the module sends to the controller.
    Chunk(Vec<u8>),
    Done(Envelope),
    TimedOut,
    /// From a task to its runner, and no further: asks `file` about a path. The answer is a chunk.
    Identify {
        program: String,
        path: String,
    },
    /// Accounts or sudo rules have changed since this runner started. It has not begun the task,
    /// and ends.
    Stale,
    /// A piece of what the task's command prints.
    Output {
        is_stderr: bool,
        bytes: Vec<u8>,
    },
    /// From a task to its runner, and no further: its process can take the next task too.
    Reusable,
    /// Comes before a task's result.
    Conduct(Conduct),
    Observed {
        number: u64,
        took: Duration,
        /// There is none if the task would do more than compare, or was not looked at.
        finding: Option<Finding>,
    },
    /// Answers [`Request::Log`], with whether the log has taken the lines.
    Logged(bool),
}

/// What a task has done on its host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub struct Conduct {
    pub took: Duration,
    /// It has changed the host, or may have.
    pub has_changed: bool,
    /// The host is as if the task had not run.
    pub has_only_compared: bool,
    /// The worker must see this result before any further task of the series runs.
    pub ends_series: bool,
}

/// The result of a task that has nothing to do.
#[derive(Debug, PartialEq, Encode, Decode)]
pub struct Finding {
    pub envelope: Envelope,
    pub held_log: Vec<u8>,
}

/// What a task answers.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Envelope {
    /// The module's result, as JSON.
    pub result: Vec<u8>,
    #[bincode(with_serde)]
    pub notes: ModuleNotes,
}

impl Finding {
    /// A worker holds hundreds of findings for each host, so a large result waits for its turn.
    pub fn is_small(&self) -> bool {
        self.envelope.result.len() + self.held_log.len() <= 2 << 20
    }
}

impl Envelope {
    /// A result with no notes.
    pub fn of(result: impl ToString) -> Envelope {
        Envelope {
            result: result.to_string().into(),
            notes: ModuleNotes::default(),
        }
    }

    pub fn failed(message: &str) -> Envelope {
        Envelope::of(serde_json::json!({"failed": true, "msg": message}))
    }
}

fn encoding() -> impl Config {
    bincode::config::standard().with_limit::<MAX_FRAME>()
}

pub fn encode(message: &impl Encode) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; HEADER];
    bincode::encode_into_std_write(message, &mut frame, encoding()).map_err(io::Error::other)?;
    set_length(&mut frame)?;
    Ok(frame)
}

pub fn write(stream: &mut impl Write, message: &impl Encode) -> io::Result<()> {
    stream.write_all(&encode(message)?)
}

/// Waits for a whole frame.
pub fn read<T: Decode<()>>(stream: &mut impl Read) -> io::Result<T> {
    decode(&read_body(stream)?)
}

/// Removes the first frame from what has arrived, if all of it is there.
pub fn take<T: Decode<()>>(arrived: &mut Vec<u8>) -> io::Result<Option<T>> {
    take_frame(arrived)?
        .map(|frame| decode(&frame[HEADER..]))
        .transpose()
}

pub(crate) fn set_length(frame: &mut [u8]) -> io::Result<()> {
    let length = within_limit(frame.len() - HEADER)? as u32;
    frame[..HEADER].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

pub(crate) fn read_body(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut header = [0; HEADER];
    stream.read_exact(&mut header)?;
    let mut body = vec![0; within_limit(u32::from_le_bytes(header) as usize)?];
    stream.read_exact(&mut body)?;
    Ok(body)
}

pub(crate) fn take_frame(arrived: &mut Vec<u8>) -> io::Result<Option<Vec<u8>>> {
    let Some(header) = arrived.first_chunk() else {
        return Ok(None);
    };

    let end = HEADER + within_limit(u32::from_le_bytes(*header) as usize)?;
    if arrived.len() < end {
        return Ok(None);
    }
    let rest = arrived.split_off(end);
    Ok(Some(std::mem::replace(arrived, rest)))
}

pub(crate) fn decode<T: Decode<()>>(body: &[u8]) -> io::Result<T> {
    bincode::decode_from_slice(body, encoding())
        .map(|(message, _)| message)
        .map_err(io::Error::other)
}

fn within_limit(length: usize) -> io::Result<usize> {
    if length > MAX_FRAME {
        return Err(io::Error::other(format!(
            "a message of {length} bytes is over the limit of {MAX_FRAME}"
        )));
    }
    Ok(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_survive_any_splitting() {
        let mut random = fastrand::Rng::with_seed(1);
        let sent: Vec<_> = (0..200)
            .map(|_| Reply::Chunk(vec![random.u8(..); random.usize(..600)]))
            .collect();
        let wire: Vec<u8> = sent
            .iter()
            .flat_map(|reply| encode(reply).unwrap())
            .collect();

        let mut rest = &wire[..];
        let mut arrived = Vec::new();
        let mut received = Vec::new();
        while !rest.is_empty() {
            arrived.extend(
                rest.split_off(..random.usize(..=rest.len().min(900)))
                    .unwrap(),
            );
            while let Some(reply) = take::<Reply>(&mut arrived).unwrap() {
                received.push(reply);
            }
        }
        assert_eq!(received, sent);
    }

    #[test]
    fn damaged_frames_never_yield_more_than_arrived() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let mut frame = encode(&Reply::Done(Envelope::of("7".repeat(20)))).unwrap();
            for _ in 0..random.usize(1..4) {
                frame[random.usize(..12)] = random.u8(..);
            }

            if let Ok(Some(Reply::Done(Envelope { result: bytes, .. }) | Reply::Chunk(bytes))) =
                take(&mut frame)
            {
                assert!(bytes.len() <= 20);
            }
        }
    }

    #[test]
    fn a_frame_past_the_limit_is_refused_by_its_header() {
        assert!(take::<Reply>(&mut vec![0xff; HEADER]).is_err());
    }
}
