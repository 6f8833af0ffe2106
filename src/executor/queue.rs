//! The IPC queues: batches of messages, as bincode, in chunks.

use ipc_channel::ipc::{IpcReceiver, IpcSender};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// A larger message needs a second socket, on which its sender would wait for ever if the receiver
/// died.
const CHUNK_SIZE: usize = 128 << 10;

/// bincode trusts the lengths that it reads, unless it is given a limit.
const MAX_BATCH_SIZE: usize = 16 << 30;

#[derive(Serialize, Deserialize)]
pub struct Chunk {
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    is_last: bool,
}

pub type Sender = IpcSender<Chunk>;
pub type Receiver = IpcReceiver<Chunk>;

pub fn broken(cause: impl std::fmt::Display) -> Error {
    Error::general(format!(
        "The queue between the controller and a worker broke: {cause}"
    ))
}

pub fn send<T: Serialize>(sender: &Sender, messages: &[T]) -> Result<()> {
    let bytes =
        bincode::serde::encode_to_vec(messages, bincode::config::standard()).map_err(broken)?;

    let mut chunks = bytes.chunks(CHUNK_SIZE).peekable();
    while let Some(bytes) = chunks.next() {
        let chunk = Chunk {
            bytes: bytes.into(),
            is_last: chunks.peek().is_none(),
        };
        sender.send(chunk).map_err(broken)?;
    }
    Ok(())
}

/// Puts the chunks of one queue together again.
#[derive(Default)]
pub struct Assembler(Vec<u8>);

impl Assembler {
    /// The messages that this chunk completes.
    pub fn add<T: DeserializeOwned>(&mut self, chunk: Chunk) -> Result<Vec<T>> {
        self.0.extend(chunk.bytes);
        if !chunk.is_last {
            return Ok(Vec::new());
        }

        let bytes = std::mem::take(&mut self.0);
        let config = bincode::config::standard().with_limit::<MAX_BATCH_SIZE>();
        let (messages, _length) =
            bincode::serde::decode_from_slice(&bytes, config).map_err(broken)?;
        Ok(messages)
    }
}
