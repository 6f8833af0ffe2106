//! Checksums of files, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use sha2::Digest;

use crate::report::{AtPath, Failure, Result};

choices! {
    pub enum Algorithm {
        Md5 = "md5", Sha1 = "sha1", Sha224 = "sha224", Sha256 = "sha256", Sha384 = "sha384", Sha512 = "sha512",
    }
}

impl Algorithm {
    pub(crate) fn named(name: &str) -> Result<Self> {
        serde_json::from_value(name.into()).map_err(|_| Failure::unsupported(format!("the checksum algorithm {name}")))
    }

    pub(crate) fn of_file(self, path: impl AsRef<Path>) -> Result<String> {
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
        }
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
