//! The client of `server.py`. There is a server for each interpreter and each environment that it may start in.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, IoSlice, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::sys::resource::{Resource, getrlimit};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use serde_json::json;
use tine_modules::Task;

use super::{Store, Streams};

const SERVER: &str = include_str!("server.py");

/// Variables that start with one of these are read while Python starts, so a running server cannot follow them.
const READ_AT_START: [&str; 7] = ["PYTHON", "LD_", "LANG", "LC_", "PATH", "HOME", "VIRTUAL_ENV"];

fn environment() -> BTreeMap<String, String> {
    std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into())).collect()
}

pub fn request(task: &Task, module: &str, code: &Path) -> io::Result<String> {
    let folder = std::env::current_dir()?;
    let (code, folder) = (code.to_string_lossy(), folder.to_string_lossy());
    let request =
        json!({"module": module, "args": task.args, "code": code, "folder": folder, "environment": environment()});
    Ok(tine_modules::surrogates::spelled_out(&request.to_string()).into_owned())
}

/// Gives the module's exit status.
pub fn run(interpreter: &[String], core: &Path, request: &str, streams: &Streams, store: &Store) -> io::Result<i32> {
    let mut hasher = DefaultHasher::new();
    let at_start =
        environment().into_iter().filter(|(name, _)| READ_AT_START.iter().any(|start| name.starts_with(start)));
    (interpreter, core, at_start.collect::<Vec<_>>(), getrlimit(Resource::RLIMIT_NOFILE)?).hash(&mut hasher);
    let address = core.with_file_name(format!("{:016x}", hasher.finish()));
    if let Ok(server) = UnixStream::connect(&address)
        && let Some(status) = ask(server, request, streams)?
    {
        return Ok(status);
    }
    let server = start(interpreter, core, &address, streams, store)?;
    // If it cannot start, it has said why on the task's standard error.
    Ok(ask(server, request, streams).ok().flatten().unwrap_or(1))
}

fn start(
    interpreter: &[String],
    core: &Path,
    address: &Path,
    streams: &Streams,
    store: &Store,
) -> io::Result<UnixStream> {
    let (program, options) = interpreter.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let _of_a_server_that_has_ended = fs::remove_file(address);
    let listener = UnixListener::bind(address)?;
    let connection = UnixStream::connect(address)?;
    let mut server = Command::new(program);
    server.args(options).args(["-c", SERVER]).arg(core).current_dir("/").process_group(0);
    server.stdin(store.lifeline.try_clone()?).stdout(OwnedFd::from(listener)).stderr(streams.0[1].try_clone()?);
    server.spawn().map(|_outlives_this_task| connection)
}

/// `None` if the server is out of date, and has not begun the task.
fn ask(mut server: UnixStream, request: &str, streams: &Streams) -> io::Result<Option<i32>> {
    let files = streams.0.each_ref().map(AsRawFd::as_raw_fd);
    let rights = [ControlMessage::ScmRights(&files)];
    sendmsg::<()>(server.as_raw_fd(), &[IoSlice::new(b"\n")], &rights, MsgFlags::empty(), None)?;
    server.write_all(format!("{request}\n").as_bytes())?;
    let mut answer = String::new();
    BufReader::new(&server).read_line(&mut answer)?;
    let _unless_it_has_ended = server.write_all(b"\n");
    match answer.trim() {
        "stale" => Ok(None),
        status => status.parse().map(Some).map_err(|_| io::Error::other("The Python that ran the module has died.")),
    }
}
