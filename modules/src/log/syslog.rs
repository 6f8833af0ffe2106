//! The C library's way to the log, which journald and every syslog daemon listen on.

use std::io::{self, ErrorKind};

use nix::errno::Errno;
use nix::sys::socket::SockType;
use tine_utils::os::clock::Zone;

use super::{Entry, socket};

const SOCKET: &str = "/dev/log";
const INFO: u8 = 6;
const USER: u8 = 1;

/// What is kept of a line that is too long for a datagram.
const LONGEST: usize = 64 << 10;

/// The facility's number. Ansible takes a name that Python lacks for `LOG_USER`.
pub fn facility(name: &str) -> u8 {
    match name {
        "LOG_MAIL" => 2,
        "LOG_DAEMON" => 3,
        "LOG_AUTH" => 4,
        "LOG_SYSLOG" => 5,
        "LOG_LPR" => 6,
        "LOG_NEWS" => 7,
        "LOG_UUCP" => 8,
        "LOG_CRON" => 9,
        "LOG_AUTHPRIV" => 10,
        _ => match name.strip_prefix("LOG_LOCAL").map(str::as_bytes) {
            Some([digit @ b'0'..=b'7']) => 16 + (digit - b'0'),
            _ => USER,
        },
    }
}

/// It is no error that the host has no log, or none for this user.
pub fn send(entry: &Entry) -> io::Result<()> {
    let priority = entry.facility * 8 + INFO;
    let time = Zone::local().now().format("%b %e %T");
    let line = format!("<{priority}>{time} {}: {}", entry.identifier, entry.message);

    match deliver(&line) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Err(error),
        _ => Ok(()),
    }
}

fn deliver(line: &str) -> io::Result<()> {
    let Err(error) = socket::send(SOCKET, SockType::Datagram, line.as_bytes()) else {
        return Ok(());
    };
    match error.raw_os_error().map(Errno::from_raw) {
        Some(Errno::EPROTOTYPE) => {
            socket::send(SOCKET, SockType::Stream, format!("{line}\0").as_bytes())
        }
        Some(Errno::EMSGSIZE | Errno::ENOBUFS) => socket::send(
            SOCKET,
            SockType::Datagram,
            &line.as_bytes()[..line.len().min(LONGEST)],
        ),
        _ => Err(error),
    }
}
