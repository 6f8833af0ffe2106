//! Sockets in the run's folder, which act as abstract ones do: a name is free once nobody listens.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::folder;

pub fn address(name: &str) -> io::Result<SocketAddr> {
    SocketAddr::from_pathname(folder::private()?.join(file_name(name)))
}

/// A listener that is there gets a connection on which nothing is said.
pub fn listen(address: &SocketAddr) -> io::Result<UnixListener> {
    let path = address.as_pathname().ok_or(ErrorKind::InvalidInput)?;
    // Otherwise two could find the same socket dead, and the second remove that of the first.
    let turn = File::open(folder::private()?)?;
    turn.lock()?;

    if UnixStream::connect(path).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused) {
        fs::remove_file(path)?;
    }
    UnixListener::bind(path)
}

/// Each run listens in its own folder before it looks into the others. So of two that start at the
/// same moment, both may fail, but never neither.
pub fn listen_in_public(name: &str) -> io::Result<UnixListener> {
    let own = folder::public()?.join(file_name(name));
    let listener = listen(&SocketAddr::from_pathname(&own)?)?;
    fs::set_permissions(&own, Permissions::from_mode(0o666))?;

    if public_sockets(name).any(|path| path != own && UnixStream::connect(path).is_ok()) {
        return Err(ErrorKind::AddrInUse.into());
    }
    Ok(listener)
}

pub fn connect_in_public(name: &str) -> io::Result<UnixStream> {
    public_sockets(name)
        .find_map(|path| UnixStream::connect(path).ok())
        .ok_or_else(|| ErrorKind::NotFound.into())
}

/// Any user could put a link there, so none is followed.
fn public_sockets(name: &str) -> impl Iterator<Item = PathBuf> {
    let is_socket = |path: &Path| {
        let found = path.symlink_metadata();
        found.is_ok_and(|found| found.file_type().is_socket())
    };
    let found = glob::glob(&format!("{}*/{}", folder::PREFIX, file_name(name)));
    let found = found.into_iter().flatten().flatten();
    found.filter(move |path| is_socket(path))
}

/// It is short enough for a socket, whatever the name.
fn file_name(name: &str) -> String {
    hex::encode(&Sha256::digest(name)[..16])
}
