//! HTTP, with second tries for a busy server.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tine_utils::http::fetch::{Fetch, masked};

use crate::error::{Error, ErrorKind, Result};
use crate::event;

/// With these a server asks to be tried again.
const BUSY: [u16; 5] = [429, 502, 503, 504, 520];
const RETRIES: u32 = 6;
const MAX_REPLY_BYTES: u64 = 64 << 20;
const MAX_DOWNLOAD_BYTES: u64 = 2 << 30;

/// A page that does not exist is an error of the kind `FileNotFound`.
fn open(fetch: &Fetch) -> Result<Box<dyn Read>> {
    event::verbose(4, format_args!("Calling Galaxy at {}", masked(&fetch.url)));
    let mut tries = 0;
    loop {
        match fetch.open() {
            Ok(body) => return Ok(body),
            Err(refusal)
                if tries < RETRIES
                    && refusal.status.is_some_and(|status| BUSY.contains(&status)) =>
            {
                std::thread::sleep(Duration::from_millis(fastrand::u64(250..500) << tries));
                tries += 1;
            }
            Err(refusal) if refusal.status == Some(404) => {
                return Err(Error::new(ErrorKind::FileNotFound, refusal.message));
            }
            Err(refusal) => return Err(Error::general(refusal.message)),
        }
    }
}

pub fn json<T: serde::de::DeserializeOwned>(fetch: &Fetch) -> Result<T> {
    let unfit = |error| {
        Error::general(format!(
            "The reply of {} is not Galaxy's JSON: {error}",
            masked(&fetch.url)
        ))
    };
    serde_json::from_reader(io::BufReader::new(open(fetch)?.take(MAX_REPLY_BYTES))).map_err(unfit)
}

pub fn to_file(fetch: &Fetch, path: &Path) -> Result<()> {
    let mut body = open(fetch)?.take(MAX_DOWNLOAD_BYTES);
    let failure = |cause: String| {
        Error::general(format!(
            "Failed to download {}: {cause}",
            masked(&fetch.url)
        ))
    };
    match File::create(path).and_then(|mut file| io::copy(&mut body, &mut file)) {
        Ok(MAX_DOWNLOAD_BYTES) => Err(failure("it is larger than 2 GiB".into())),
        copied => copied.map(drop).map_err(|error| failure(error.to_string())),
    }
}

pub fn sha256_of(path: &Path) -> Result<String> {
    Ok(hex::encode(Sha256::digest(
        std::fs::read(path).map_err(|error| Error::io(path, &error))?,
    )))
}
