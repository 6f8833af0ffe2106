//! Modules that are not native: Python modules, and programs that are given their arguments in a
//! file.

mod early;
mod libraries;
mod python;
mod server;
mod shelf;
mod start;
mod store;

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use nix::unistd::{AccessFlags, access};
use serde_json::{Value, json};
use tempfile::TempDir;
use tine_utils::call::{Link, ModuleNotes};
use tine_utils::os::discovery::LAST_RESORT;
use tine_utils::os::nameless::file_in_memory;
use tine_utils::release::Change;

use super::wrapper::is_python;
use crate::protocol::Envelope;
use crate::{Foreign, Interpreter, Job, PROGRAM};

pub use early::start_early;
pub use start::program_of;
pub use store::Store;

/// A module's standard output and error. They are files, so a process that it leaves behind cannot
/// hold up the task.
struct Streams([File; 2]);

/// The result is passed on as the module wrote it.
pub fn run(
    job: &Job,
    foreign: &Foreign,
    store: &Store,
    link: &mut dyn Link,
) -> io::Result<Envelope> {
    let streams = Streams([file_in_memory()?, file_in_memory()?]);
    let (Foreign::Python { interpreter, .. } | Foreign::Program { interpreter, .. }) = foreign;
    let command = command_of(interpreter);
    let status = match foreign {
        Foreign::Python {
            core,
            bundle,
            module,
            ..
        } => python::Call {
            job,
            start: start::Start::now(&command)?,
            core,
            bundle,
            module,
            streams: &streams,
            store,
        }
        .run(link),
        Foreign::Program { arguments, .. } => {
            run_program(&command, arguments.as_deref(), store, &streams, link)
        }
    };

    match (status, command.first()) {
        (Err(error), Some(name)) if error.kind() == io::ErrorKind::NotFound => Ok(not_found(name)),
        (status, _) => result(job, status?, streams),
    }
}

pub fn not_found(interpreter: &str) -> Envelope {
    let message = format!("The module interpreter '{interpreter}' was not found.");
    Envelope::of(json!({
        "failed": true, "msg": message, "rc": 127, "module_stdout": "",
        "module_stderr": format!("{interpreter}: not found\n"),
    }))
}

pub fn has_python() -> bool {
    Path::new(LAST_RESORT).exists() || ["python3", "python"].iter().any(|it| on_path(it).is_some())
}

/// Makes a command of each interpreter that has to be looked for, and gives what was found for the
/// module. The task's `environment` has no say in that, so it must not be set yet.
pub fn discover(job: &mut Job) -> Option<String> {
    if let Some(early) = &mut job.early_python {
        settle(early);
    }
    if let Some(Foreign::Python { interpreter, .. } | Foreign::Program { interpreter, .. }) =
        &mut job.foreign
    {
        return settle(interpreter);
    }

    // A native module runs on a host without Python too.
    let mut python = job.unnamed_python.take()?;
    let found = settle(&mut python);
    if found.as_deref().is_some_and(|it| !Path::new(it).exists()) {
        return None;
    }

    let words = command_of(&python);
    job.task.python = Some(words.join(" "));
    if let Some(log) = &mut job.task.log {
        log.python.clone_from(&job.task.python);
    }
    job.named_python = Some(words);
    found
}

fn settle(interpreter: &mut Interpreter) -> Option<String> {
    let Interpreter::Discovered(discovery) = interpreter else {
        return None;
    };
    let path_of = |name: &str| Some(on_path(name)?.to_string_lossy().into_owned());
    let mut found = discovery.find(path_of);
    if found.as_deref().is_some_and(is_dead_end) {
        found = discovery.find(|name| path_of(name).filter(|it| is_python(Path::new(it))));
    }
    let path = found.unwrap_or_else(|| LAST_RESORT.into());

    *interpreter = Interpreter::Command(vec![path.clone()]);
    Some(path)
}

/// A script that starts no Python, such as pyenv's for a version that is not in use. In Ansible it
/// fails every module.
fn is_dead_end(path: &str) -> bool {
    let answers = || {
        Command::new(path)
            .arg("-V")
            .output()
            .is_ok_and(|it| it.status.success())
    };
    !is_python(Path::new(path)) && !answers()
}

/// The words that start an interpreter which [`discover`] has settled.
fn command_of(interpreter: &Interpreter) -> Vec<String> {
    match interpreter {
        Interpreter::Command(words) => as_meant(words),
        Interpreter::Discovered(_) => vec![LAST_RESORT.into()],
    }
}

/// An interpreter is a command line, unless the whole of it is a path with spaces.
pub fn as_meant(words: &[String]) -> Vec<String> {
    match words {
        [first, _, ..] if first.starts_with('/') && !Path::new(first).is_file() => {
            let path = Some(words.join(" ")).filter(|path| Path::new(path).is_file());
            path.map_or_else(|| words.to_vec(), |path| vec![path])
        }
        _ => words.to_vec(),
    }
}

fn on_path(name: &str) -> Option<PathBuf> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = std::env::split_paths(&search_path).map(|folder| folder.join(name));
    candidates.find(|path| {
        path.is_absolute() && path.is_file() && access(path, AccessFlags::X_OK).is_ok()
    })
}

fn run_program(
    interpreter: &[String],
    arguments: Option<&str>,
    store: &Store,
    streams: &Streams,
    link: &mut dyn Link,
) -> io::Result<i32> {
    let own = private_folder(store)?;
    let program = own.path().join("module");
    let mut file = File::options()
        .write(true)
        .create_new(true)
        .mode(0o700)
        .open(&program)?;
    link.receive(PROGRAM, &mut file)?;

    // A file that is open for writing cannot be run.
    drop(file);

    let mut words = interpreter.iter().map(Path::new).chain([program.as_path()]);
    let mut command = Command::new(words.next().unwrap_or(&program));
    command.args(words);
    if let Some(arguments) = arguments {
        let arguments_file = own.path().join("args");
        fs::write(&arguments_file, arguments)?;
        command.arg(&arguments_file);
    }

    let status = command
        .stdin(Stdio::null())
        .stdout(streams.0[0].try_clone()?)
        .stderr(streams.0[1].try_clone()?)
        .status()?;
    Ok(exit_status(status))
}

/// It lasts for one task.
fn private_folder(store: &Store) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder
        .prefix("tine-module-")
        .permissions(Permissions::from_mode(0o700));

    let places = [
        &store.temporary_folder,
        Path::new("/var/tmp"),
        Path::new("/dev/shm"),
    ];
    let folder = places
        .into_iter()
        .find_map(|place| builder.tempdir_in(place).ok());
    folder.ok_or_else(|| {
        io::Error::other(
            "Cannot make a folder for the module's code in /tmp, /var/tmp or /dev/shm.",
        )
    })
}

fn exit_status(status: ExitStatus) -> i32 {
    status
        .code()
        .or(status.signal().map(|signal| 128 + signal))
        .unwrap_or(1)
}

fn result(job: &Job, status: i32, streams: Streams) -> io::Result<Envelope> {
    let [stdout, stderr] = streams.0;
    let stdout = read_text(stdout)?;
    let stderr = read_text(stderr)?;

    let Some((object, junk)) = find_object(&stdout) else {
        let message = if job.task.release.has(Change::NoModuleFailureText) {
            "Module result deserialization failed: No JSON object was found in the module's output."
        } else {
            "MODULE FAILURE\nSee stdout/stderr for the exact error"
        };
        return Ok(Envelope::of(json!({
            "failed": true, "msg": message,
            "module_stdout": stdout, "module_stderr": stderr, "rc": status,
        })));
    };

    let result = if job.background.is_some() && !stderr.is_empty() {
        with_entry(object, "stderr", stderr.into())
    } else {
        object.to_owned()
    };

    let notes = ModuleNotes {
        junk: (!junk.trim().is_empty()).then(|| junk.to_owned()),
        ..ModuleNotes::default()
    };
    Ok(Envelope {
        result: result.into(),
        notes,
    })
}

fn read_text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Adds an entry to the text of a JSON object, which may hold numbers that only Python can read.
/// It comes last, and so beats one of the same name.
pub fn with_entry(object: &str, name: &str, value: Value) -> String {
    let entries = object.strip_suffix('}').unwrap_or(object).trim_end();
    let comma = if entries == "{" { "" } else { ", " };
    format!("{entries}{comma}{}: {value}}}", Value::from(name))
}

/// The text from the first line that opens an object to the last that closes one, and what follows
/// it.
fn find_object(output: &str) -> Option<(&str, &str)> {
    let lines = || output.split_inclusive('\n');
    let before: usize = lines()
        .take_while(|line| !line.trim_start().starts_with('{'))
        .map(str::len)
        .sum();

    let after: usize = lines()
        .rev()
        .take_while(|line| !line.trim_end().ends_with('}'))
        .map(str::len)
        .sum();
    let object = output.get(before..output.len() - after)?.trim();
    // The second is slower, but knows NaN.
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(object).is_ok()
        || tine_utils::value::json::parse(object).is_ok();
    is_json.then(|| (object, output[output.len() - after..].trim_end()))
}
