//! Errors of the operating system, in the words of Python's `OSError`.

use std::io;
use std::path::Path;

use nix::errno::Errno;

use crate::value::str_repr;

/// An error without its path: `[Errno 2] No such file or directory`.
pub fn numbered(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(code) => format!("[Errno {code}] {}", strerror(error)),
        None => error.to_string(),
    }
}

/// The C library's words for an error.
pub fn strerror(error: &io::Error) -> String {
    error.raw_os_error().map_or_else(
        || error.to_string(),
        |code| Errno::from_raw(code).desc().to_owned(),
    )
}

/// `str(OSError)`
pub fn os_error(error: &io::Error, path: impl AsRef<Path>) -> String {
    format!(
        "{}: {}",
        numbered(error),
        str_repr(&path.as_ref().to_string_lossy())
    )
}
