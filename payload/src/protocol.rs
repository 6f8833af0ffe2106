//! The frames that a worker and a runner exchange: a length of four bytes, then a message in
//! bincode.
//!
//! A task is one [`Request::Run`] and one [`Reply::Done`]. Files too large for the payload stream
//! in between.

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
    Run {
        payload: Vec<u8>,
        /// When to give the task up.
        timeout: Option<Duration>,
        /// How long the runner may be silent while the task runs.
        heartbeat: Duration,
        /// Whether the programs that the task has started get SIGHUP if the worker goes away.
        hangs_up: bool,
    },
    /// A piece of the attachment that the runner has asked for.
    Chunk(Vec<u8>),
    /// The end of that attachment, or the reason why it cannot be read.
    End(Result<(), String>),
    /// Asks for a heartbeat.
    Ping,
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
    /// The task has changed the host, or may have. This comes before its result.
    Changed,
}

/// What a task answers.
#[derive(Debug, PartialEq, Encode, Decode)]
pub struct Envelope {
    /// The module's result, as JSON.
    pub result: Vec<u8>,
    #[bincode(with_serde)]
    pub notes: ModuleNotes,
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
