//! Encryption for the frames that pass through sudo, which can be set to record all input and
//! output.
//!
//! Each side makes a key pair for this one runner, and only the public halves travel. So the record
//! is of no use to anyone, then or later.

use std::borrow::Cow;
use std::io::{self, Read};

use bincode::Decode;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::agreement::{EphemeralPrivateKey, UnparsedPublicKey, X25519, agree_ephemeral};
use ring::error::Unspecified;
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::rand::SystemRandom;

use crate::protocol::{self, HEADER};

/// One side's part in agreeing on a [`Seal`].
pub struct KeyPair {
    private: EphemeralPrivateKey,
    /// In hexadecimal.
    pub public: String,
}

impl KeyPair {
    pub fn new() -> io::Result<KeyPair> {
        let private =
            EphemeralPrivateKey::generate(&X25519, &SystemRandom::new()).map_err(no_key)?;
        let public = hex::encode(private.compute_public_key().map_err(no_key)?);
        Ok(KeyPair { private, public })
    }

    pub fn agree_with(self, other_public: &str) -> io::Result<Seal> {
        let other = UnparsedPublicKey::new(
            &X25519,
            hex::decode(other_public).map_err(io::Error::other)?,
        );
        let secret = agree_ephemeral(self.private, &other, |secret| {
            Salt::new(HKDF_SHA256, &[]).extract(secret)
        });
        let secret = secret.map_err(no_key)?;

        let direction = |from: &str, to: &str| {
            let context = [from.as_bytes(), to.as_bytes()];
            let key = UnboundKey::from(
                secret
                    .expand(&context, &CHACHA20_POLY1305)
                    .map_err(no_key)?,
            );
            io::Result::Ok(Some(Direction {
                key: LessSafeKey::new(key),
                frames: 0,
            }))
        };

        Ok(Seal {
            outgoing: direction(&self.public, other_public)?,
            incoming: direction(other_public, &self.public)?,
        })
    }
}

fn no_key(_: Unspecified) -> io::Error {
    io::Error::other("cannot agree on a key")
}

/// Encrypts the frames that leave, and decrypts those that arrive. The default one leaves them as
/// they are.
#[derive(Default)]
pub struct Seal {
    outgoing: Option<Direction>,
    incoming: Option<Direction>,
}

struct Direction {
    key: LessSafeKey,
    frames: u64,
}

impl Direction {
    fn next_nonce(&mut self) -> Nonce {
        let mut nonce = [0; NONCE_LEN];
        nonce[..size_of::<u64>()].copy_from_slice(&self.frames.to_le_bytes());
        self.frames += 1;
        Nonce::assume_unique_for_key(nonce)
    }
}

impl Seal {
    /// The bytes to send for a frame. Frames must be sent in the order in which they were wrapped.
    pub fn wrap<'a>(&mut self, frame: impl Into<Cow<'a, [u8]>>) -> io::Result<Cow<'a, [u8]>> {
        let Some(outgoing) = &mut self.outgoing else {
            return Ok(frame.into());
        };

        let mut frame = frame.into().into_owned();
        let nonce = outgoing.next_nonce();
        let tag =
            outgoing
                .key
                .seal_in_place_separate_tag(nonce, Aad::empty(), &mut frame[HEADER..]);
        frame.extend(
            tag.map_err(|_| io::Error::other("cannot encrypt a frame"))?
                .as_ref(),
        );
        protocol::set_length(&mut frame)?;
        Ok(frame.into())
    }

    /// As [`protocol::read`].
    pub fn read<T: Decode<()>>(&mut self, stream: &mut impl Read) -> io::Result<T> {
        self.open(&mut protocol::read_body(stream)?)
    }

    /// As [`protocol::take`].
    pub fn take<T: Decode<()>>(&mut self, arrived: &mut Vec<u8>) -> io::Result<Option<T>> {
        protocol::take_frame(arrived)?
            .map(|mut frame| self.open(&mut frame[HEADER..]))
            .transpose()
    }

    fn open<T: Decode<()>>(&mut self, body: &mut [u8]) -> io::Result<T> {
        let Some(incoming) = &mut self.incoming else {
            return protocol::decode(body);
        };
        let nonce = incoming.next_nonce();
        let plain = incoming.key.open_in_place(nonce, Aad::empty(), body);
        protocol::decode(plain.map_err(|_| io::Error::other("a frame was changed on its way"))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Reply;

    #[test]
    fn only_the_other_side_reads_a_frame_and_only_once() {
        let [worker, runner] = [(); 2].map(|()| KeyPair::new().unwrap());
        let workers_key = worker.public.clone();
        let mut worker = worker.agree_with(&runner.public).unwrap();
        let mut runner = runner.agree_with(&workers_key).unwrap();
        let reply = Reply::Chunk(b"tangerine".to_vec());

        let sent = runner
            .wrap(protocol::encode(&reply).unwrap())
            .unwrap()
            .into_owned();

        assert!(!String::from_utf8_lossy(&sent).contains("tangerine"));
        assert!(runner.read::<Reply>(&mut &sent[..]).is_err());
        assert_eq!(worker.take(&mut sent.clone()).unwrap(), Some(reply));
        assert!(worker.read::<Reply>(&mut &sent[..]).is_err());
    }
}
