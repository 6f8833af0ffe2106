//! Modules that speak HTTP, over one client that behaves as Python's `urllib` does.

mod auth;
mod body;
mod client;
mod cookies;
mod curl;
pub mod fetch;
mod get_url;
mod message;
mod transport;
mod unix_socket;
mod uri;
mod url;

use std::fs::File;
use std::io;
use std::path::Path;

pub use get_url::GetUrl;
pub use uri::Uri;

use self::client::Client;
use self::message::Request;
use self::url::Url;
use crate::host::paths;
use crate::report::{Failure, Result};

/// Fetches a file into a folder for another module, and returns its path.
pub fn download(address: &str, folder: &Path, validate_certs: bool) -> Result<String> {
    let url = Url::parse(address);
    let explain = |reason: String| Failure::new(format!("Failure downloading {}, {reason}", url.masked()));
    let mut response = Client::plain(validate_certs).send(Request::get(address))?;
    if !response.is_success() {
        return Err(explain(response.message()));
    }
    let path = folder.join(format!("download-{}", paths::basename(url.path)));
    File::create(&path)
        .and_then(|mut file| io::copy(&mut response.body, &mut file))
        .map_err(|error| explain(error.to_string()))?;
    Ok(paths::text(path))
}

/// Fetches a short text for another module.
pub fn read(address: &str, validate_certs: bool) -> Result<String> {
    let response = Client::plain(validate_certs).send(Request::get(address))?;
    if response.code() != Some(200) {
        return Err(Failure::new(response.message()));
    }
    io::read_to_string(response.body).map_err(Failure::new)
}
