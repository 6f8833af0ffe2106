//! One control master for a jump host that needs OpenSSH, or has hosts behind it that do.
//!
//! Its socket has the same name in all workers. It ends by itself once it has carried nothing for
//! a few seconds, so it needs no owner. If it is gone, `ssh` logs in as it would have anyway.

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tine_utils::shlex;

use super::forwarder::LINGER;
use super::jump_host::{cut_off, lost};
use super::{Destination, Helper, JumpHost, Route};
use crate::connection::process::Countdown;
use crate::connection::relay::{self, Link};
use crate::connection::ssh::openssh::{defaults, login_failure};
use crate::connection::ssh::options::Options;
use crate::connection::ssh::{Client, connect_failure, master};
use crate::error::{Cause, Result};
use crate::process::{open_files, system};

/// The command that reaches `destination` through the master, which is started if need be.
pub fn command(
    client: &Client,
    jump_host: &JumpHost,
    destination: &Destination,
    timeout: Duration,
) -> Result<String> {
    let mut words = vec!["ssh".to_owned()];
    let users_socket = jump_host.options.get("controlpath").map(Path::new);
    if users_socket.is_some_and(answers) {
        // The user's own options lead to it.
    } else if let Some(socket) = users_socket.filter(|_| keeps_master(&jump_host.options)) {
        provide(client, jump_host, socket, &[], timeout)?;
    } else if let Some(socket) = own_socket(client, jump_host) {
        let path = format!("-S{}", socket.to_string_lossy().replace('%', "%%"));
        let options = [
            path.clone(),
            "-oControlMaster=auto".to_owned(),
            format!("-oControlPersist={}", LINGER.as_secs()),
        ];
        provide(client, jump_host, &socket, &options, timeout)?;
        words.extend([path, "-oControlMaster=no".to_owned()]);
    }

    let Destination { host, port } = destination;
    words.extend(jump_host.settings.arguments()?);
    words.extend([
        format!("-W[{host}]:{port}"),
        jump_host.settings.address.clone(),
    ]);
    Ok(shlex::join(&words))
}

pub fn is_running(client: &Client, jump_host: &JumpHost) -> bool {
    answers(&socket_path(client, jump_host))
}

/// The master takes no more connections, and ends with its last one.
pub fn stop(client: &Client, jump_host: &JumpHost) {
    let _may_not_be_running = master::stop(&socket_path(client, jump_host));
}

/// Whether the user's own options make a master that outlasts its first connection, and the run.
fn keeps_master(options: &Options) -> bool {
    options.get("controlmaster") == Some("auto") && options.flag("controlpersist", false)
}

/// There is none if `control_path_dir` cannot hold it.
fn own_socket(client: &Client, jump_host: &JumpHost) -> Option<PathBuf> {
    master::can_hold_sockets(&jump_host.settings.control_path_dir)
        .then(|| socket_path(client, jump_host))
}

fn socket_path(client: &Client, jump_host: &JumpHost) -> PathBuf {
    let name = relay::name(client.run, &("master", jump_host));
    let folder = &jump_host.settings.control_path_dir;
    folder.join(format!("tine-{}", &name[..16]))
}

fn answers(socket: &Path) -> bool {
    UnixStream::connect(socket).is_ok()
}

/// One thread of all workers starts the master, and the others share its fate.
fn provide(
    client: &Client,
    jump_host: &JumpHost,
    socket: &Path,
    options: &[String],
    timeout: Duration,
) -> Result<()> {
    if answers(socket) {
        return Ok(());
    }

    let address = relay::address(client.run, &("starting", jump_host)).map_err(lost)?;
    let Ok(listener) = system::listen(&address) else {
        let outcome = Link::connect(&address).and_then(|mut link| link.receive());
        // It has only just finished. If it has failed, this host's own `ssh` will tell why.
        return outcome.unwrap_or(Ok(()));
    };

    let outcome = if answers(socket) {
        Ok(())
    } else {
        start(jump_host, options, timeout)
    };
    relay::turn_away(listener, &outcome);
    outcome
}

fn start(jump_host: &JumpHost, options: &[String], timeout: Duration) -> Result<()> {
    let settings = &jump_host.settings;
    let mut ssh = open_files::command("ssh");
    // Like `-W`, these leave out the session and the forwarded ports.
    ssh.args(options)
        .args(["-f", "-N", "-oClearAllForwardings=yes"])
        .args(settings.arguments()?)
        .args(defaults(settings.patience))
        .args(["--", &settings.address])
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    let mut helper = Helper::spawn(ssh, settings)?;

    let mut countdown = Countdown::new(timeout);
    let pause = |_| std::thread::sleep(Duration::from_millis(2));
    loop {
        match helper.outcome() {
            Some(true) => return Ok(()),
            Some(false) => {
                let said = helper.complaints();
                let cause = login_failure(&said, settings.password.is_some());
                let failure = connect_failure(cause.unwrap_or(Cause::NoLogin), said.trim());
                return Err(cut_off(&failure));
            }
            None => countdown
                .wait(pause)
                .ok_or_else(|| Route::timed_out(&helper.complaints()))?,
        }
    }
}
