//! Checksums of files, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use sha2::Digest;

use crate::args::Plain;
use crate::report::{AtPath, Result};

choices! {
    pub enum Algorithm {
        Md5 = "md5", Sha1 = "sha1", Sha224 = "sha224", Sha256 = "sha256", Sha384 = "sha384", Sha512 = "sha512",
        Sha512_224 = "sha512_224", Sha512_256 = "sha512_256", Blake2b = "blake2b", Blake2s = "blake2s",
        Sha3_224 = "sha3_224", Sha3_256 = "sha3_256", Sha3_384 = "sha3_384", Sha3_512 = "sha3_512",
    }
}

impl Algorithm {
    pub fn named(name: &str) -> Result<Self> {
        serde_json::from_value(name.into()).map_err(|_| {
            let known = Self::CHOICES.join(", ");
            failure!("Could not hash file with algorithm '{name}'. Available algorithms: {known}")
        })
    }

    pub fn of_file(self, path: impl AsRef<Path>) -> Result<String> {
        File::open(&path).and_then(|file| self.of(file)).at(path)
    }

    pub fn of(self, source: impl Read) -> io::Result<String> {
        let source = &mut BufReader::with_capacity(64 * 1024, source);
        match self {
            Self::Md5 => digest::<md5::Md5>(source),
            Self::Sha1 => digest::<sha1::Sha1>(source),
            Self::Sha224 => digest::<sha2::Sha224>(source),
            Self::Sha256 => digest::<sha2::Sha256>(source),
            Self::Sha384 => digest::<sha2::Sha384>(source),
            Self::Sha512 => digest::<sha2::Sha512>(source),
            Self::Sha512_224 => digest::<sha2::Sha512_224>(source),
            Self::Sha512_256 => digest::<sha2::Sha512_256>(source),
            Self::Blake2b => digest::<blake2::Blake2b512>(source),
            Self::Blake2s => digest::<blake2::Blake2s256>(source),
            Self::Sha3_224 => digest::<sha3::Sha3_224>(source),
            Self::Sha3_256 => digest::<sha3::Sha3_256>(source),
            Self::Sha3_384 => digest::<sha3::Sha3_384>(source),
            Self::Sha3_512 => digest::<sha3::Sha3_512>(source),
        }
    }
}

/// Takes the SHA-1 and the MD5 of what is written, so that a large file need not be read again for
/// them.
pub struct Summing<W>(W, sha1::Sha1, md5::Md5);

impl<W> Summing<W> {
    pub fn new(file: W) -> Self {
        Self(file, sha1::Sha1::new(), md5::Md5::new())
    }

    pub fn finish(self) -> (String, String) {
        (
            hex::encode(self.1.finalize()),
            hex::encode(self.2.finalize()),
        )
    }
}

impl<W: Write> Write for Summing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.0.write(bytes)?;
        self.1.update(&bytes[..length]);
        self.2.update(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn digest<D: Digest>(source: &mut dyn BufRead) -> io::Result<String> {
    let mut state = D::new();
    loop {
        let chunk = source.fill_buf()?;
        if chunk.is_empty() {
            return Ok(hex::encode(state.finalize()));
        }
        state.update(chunk);
        let length = chunk.len();
        source.consume(length);
    }
}
