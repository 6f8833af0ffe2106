//! Control masters, through which the `ssh` processes for one host share a login.
//!
//! As under Ansible, `ControlMaster` and `ControlPersist` decide whether there is one. Unless the
//! user has named a socket for it, it belongs to the worker and ends with it.

use std::fs::DirBuilder;
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use nix::unistd::{AccessFlags, access};

use super::Settings;
use super::options::Options;
use crate::connection::locked;
use crate::connection::process::Persistence;
use crate::error::{Error, Result};
use crate::process::open_files::command;
use crate::process::system::LONGEST_SOCKET_PATH;

/// Ends the masters whose sockets start with `$1` when its input closes, which it does however the
/// worker ends.
const KEEPER: &str = r#"read -r _
for socket in "$1"*; do [ -S "$socket" ] && ssh -F /dev/null -O exit -S "$socket" host; rm -f "$socket"; done"#;

/// The paths of our sockets take up to 24 bytes past the folder, and `ssh` adds 17 for a moment.
const MAX_FOLDER_LENGTH: usize = LONGEST_SOCKET_PATH - 24 - 17;

/// How long to keep runners on a master that somebody else has started.
const BORROWED_TIME: Duration = Duration::from_secs(60);

/// How long Ansible's `ssh` would keep its login.
pub fn persistence(settings: &Settings, options: Option<&Options>) -> Result<Persistence> {
    let value = |name| match options {
        Some(options) => Ok(options.get(name).map(String::from)),
        None => settings
            .values_of(name)
            .map(|values| values.first().map(|value| value.to_ascii_lowercase())),
    };
    let has_socket =
        settings.needs_control_path() || value("controlpath")?.is_some_and(|path| path != "none");
    let is_master = matches!(value("controlmaster")?.as_deref(), Some("auto" | "autoask"));

    Ok(
        match value("controlpersist")?.as_deref().and_then(idle_time) {
            Some(time) if has_socket && is_master => Persistence::Idle(time),
            _ if options.is_some_and(Options::has_running_master) => {
                Persistence::Idle(BORROWED_TIME)
            }
            _ => Persistence::None,
        },
    )
}

/// A value of `ControlPersist`, such as `yes`, `60` or `1h30m`.
fn idle_time(value: &str) -> Option<Duration> {
    if matches!(value, "yes" | "true") {
        return Some(Duration::MAX);
    }
    let seconds = |piece: &str| {
        let units = [
            ('s', 1),
            ('m', 60),
            ('h', 3600),
            ('d', 86_400),
            ('w', 604_800),
        ];
        let unit = units
            .into_iter()
            .find_map(|(letter, size)| Some((piece.strip_suffix(letter)?, size)));
        let (digits, size) = unit.unwrap_or((piece, 1));
        Some(u64::from(digits.parse::<u32>().ok()?) * size)
    };
    let total: u64 = value
        .split_inclusive(char::is_alphabetic)
        .map(seconds)
        .sum::<Option<_>>()?;
    Some(if total == 0 {
        Duration::MAX
    } else {
        Duration::from_secs(total)
    })
}

/// The masters of one worker.
#[derive(Default)]
pub struct Masters(Mutex<Vec<Folder>>);

struct Folder {
    path: PathBuf,
    prefix: String,
    count: u32,
    _keeper: Child,
}

pub enum Master {
    Own(PathBuf),
    /// The setting `control_path`.
    Configured(String),
    /// The user's arguments or files name its socket, if there is a master at all.
    LeftToSsh,
}

impl Masters {
    pub fn provide(&self, settings: &Settings, persistence: Persistence) -> Result<Master> {
        if persistence == Persistence::None || !settings.needs_control_path() {
            return Ok(Master::LeftToSsh);
        }
        let is_usable = can_hold_sockets(&settings.control_path_dir);
        if let Some(path) = settings.configured_control_path() {
            return Ok(Master::Configured(path));
        }

        let path = if is_usable {
            &settings.control_path_dir
        } else {
            Path::new("/tmp")
        };
        let mut folders = locked(&self.0);
        let index = match folders.iter().position(|folder| folder.path == path) {
            Some(index) => index,
            None => {
                let folder = Folder::new(path)
                    .map_err(|error| Error::general(format!("Cannot run sh: {error}")))?;
                folders.push(folder);
                folders.len() - 1
            }
        };

        let folder = &mut folders[index];
        folder.count += 1;
        Ok(Master::Own(
            path.join(format!("{}{:x}", folder.prefix, folder.count)),
        ))
    }
}

/// Makes the folder if it is missing.
pub fn can_hold_sockets(folder: &Path) -> bool {
    let made = DirBuilder::new().mode(0o700).recursive(true).create(folder);
    made.is_ok()
        && access(folder, AccessFlags::W_OK).is_ok()
        && folder.as_os_str().len() <= MAX_FOLDER_LENGTH
}

impl Folder {
    fn new(path: &Path) -> io::Result<Folder> {
        let prefix = format!(
            "tine-{:012x}-",
            getrandom::u64().map_err(io::Error::other)? >> 16
        );
        // In a group of its own, the keeper lives through Ctrl-C.
        let keeper = command("/bin/sh")
            .args(["-c", KEEPER, "sh"])
            .arg(path.join(&prefix))
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Folder {
            path: path.to_owned(),
            prefix,
            count: 0,
            _keeper: keeper,
        })
    }
}

impl Master {
    pub fn arguments(&self) -> Vec<String> {
        let path = match self {
            Master::Own(socket) => socket.to_string_lossy().replace('%', "%%"),
            Master::Configured(path) => path.clone(),
            Master::LeftToSsh => return Vec::new(),
        };
        vec!["-o".to_owned(), format!("ControlPath=\"{path}\"")]
    }

    pub fn own_socket(&self) -> Option<&Path> {
        if let Master::Own(socket) = self {
            Some(socket)
        } else {
            None
        }
    }
}

impl Drop for Master {
    fn drop(&mut self) {
        self.own_socket().and_then(|socket| stop(socket).ok());
    }
}

/// What `ssh -O stop` does, without a process for each host: the master ends with its last session.
pub fn stop(socket: &Path) -> io::Result<()> {
    // Each message of OpenSSH's PROTOCOL.mux is its length, its type and a number.
    const HELLO: [u32; 3] = [8, 1, 4];
    const STOP_LISTENING: [u32; 3] = [8, 0x1000_0009, 0];

    let mut master = UnixStream::connect(socket)?;
    master.set_read_timeout(Some(Duration::from_secs(1)))?;
    master.write_all(
        [HELLO, STOP_LISTENING]
            .map(|words| words.map(u32::to_be_bytes))
            .as_flattened()
            .as_flattened(),
    )?;
    // It drops a request whose sender has gone.
    master.read_exact(&mut [0; size_of_val(&HELLO) * 2])
}

pub fn stop_with_ssh(settings: &Settings) {
    let socket = settings
        .configured_control_path()
        .map_or(Master::LeftToSsh, Master::Configured);
    let mut ssh = command(&settings.executable);
    ssh.args(settings.arguments().unwrap_or_default())
        .args(socket.arguments());
    let _may_not_be_running = ssh
        .args(["-O", "stop", "--", &settings.address])
        .stdin(Stdio::null())
        .output();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_persist_is_read_as_openssh_reads_it() {
        let seconds = |value| idle_time(value).map(|time| time.as_secs());
        assert_eq!(
            ["60", "60s", "1h30m", "no"].map(seconds),
            [Some(60), Some(60), Some(5400), None]
        );
        assert_eq!(["yes", "0"].map(idle_time), [Some(Duration::MAX); 2]);
    }
}
