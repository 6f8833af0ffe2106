//! Who is at the other end of a socket. An abstract one has no permissions, so each side checks.

use std::io;
use std::os::unix::net::UnixStream;

use nix::unistd::Uid;

use super::system;

pub fn of_our_user(stream: UnixStream) -> io::Result<UnixStream> {
    if system::user_at(&stream)? != Uid::effective() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    Ok(stream)
}
