//! Runs a native module inside the wrapper that is named as the host's Python.
//!
//! Such a script may set variables, the umask or the user for every module. So it is started for
//! each task, as in Ansible, and the Python at its end replaces itself with a further runner.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tine_utils::call::Link;
use tine_utils::os::nameless::file_in_memory;
use tine_utils::paths;
use tine_utils::report::Failure;

use super::foreign::{self, Store};
use super::uplink::Uplink;
use super::{child, system};
use crate::protocol::{self, CHUNK, Envelope, Reply, Request};
use crate::{Job, Payload};

/// The argument that starts the runner for one wrapped task.
pub const WRAPPED: &str = "--wrapped";

/// Ends whatever the wrapper itself has printed.
const GREETING: &[u8] = b"\0tine is wrapped\0";

/// What the Python that a task names means for a native module.
pub enum Surroundings {
    Nothing,
    /// The host has a Python, but not this one.
    Missing(String),
    Wrapper(Vec<String>),
}

impl Surroundings {
    /// To be asked in the task's environment.
    pub fn of(job: &Job) -> Surroundings {
        let Some(words) = &job.named_python else {
            return Surroundings::Nothing;
        };
        let mut words = foreign::as_meant(words);
        match words.first_mut() {
            Some(first) if first.contains('=') && !first.starts_with('/') => {
                words.insert(0, "env".into())
            }
            Some(first) => *first = paths::expand(first),
            None => return Surroundings::Nothing,
        }

        let is_env = Path::new(&words[0]).ends_with("env");
        let has_settings = |word: &String| word.starts_with('-') || word.contains('=');
        if is_env && words.get(1).is_none_or(has_settings) {
            return Surroundings::Wrapper(words);
        }
        match foreign::program_of(&words).filter(|it| it.exists()) {
            Some(program) if is_python(&program) => Surroundings::Nothing,
            Some(_) => Surroundings::Wrapper(words),
            None if foreign::has_python() => Surroundings::Missing(words.remove(is_env.into())),
            None => Surroundings::Nothing,
        }
    }
}

/// Whether it is Python itself, and no script or other program in its place.
pub fn is_python(program: &Path) -> bool {
    let Ok(program) = program.canonicalize() else {
        return false;
    };
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let mut magic = [0; 4];
    ["python", "platform-python", "pypy"]
        .iter()
        .any(|start| name.starts_with(start))
        && File::open(&program).is_ok_and(|mut file| file.read_exact(&mut magic).is_ok())
        && magic == *b"\x7fELF"
}

pub struct Wrapped {
    process: Child,
    stream: UnixStream,
}

impl Wrapped {
    /// The error makes the task fall back to ansible-core's module. That is so where the runner
    /// cannot be reached from inside, as in a container.
    pub fn start(wrapper: &[String]) -> Result<Wrapped, Box<Envelope>> {
        Wrapped::try_start(wrapper).map_err(|_| {
            let what = format!("running inside the interpreter '{}'", wrapper.join(" "));
            let (report, notes) = Failure::unsupported(what).into_parts();
            Box::new(Envelope {
                notes,
                ..Envelope::of(serde_json::Value::from(report))
            })
        })
    }

    /// The script goes to standard input, as under pipelining, and the frames pass through standard
    /// output. Even sudo leaves those two open.
    fn try_start(wrapper: &[String]) -> io::Result<Wrapped> {
        let runner = std::env::current_exe()?;
        let mut script = file_in_memory()?;
        write!(
            script,
            "import os, stat, sys\n\
             runner = bytes(bytearray({:?}))\n\
             if stat.S_ISSOCK(os.fstat(1).st_mode): os.execv(runner, [runner, '{WRAPPED}', sys.executable])\n",
            runner.as_os_str().as_bytes()
        )?;
        script.rewind()?;

        let (stream, theirs) = UnixStream::pair()?;
        let process = Command::new(&wrapper[0])
            .args(&wrapper[1..])
            .stdin(script)
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::null())
            .spawn()?;

        let mut wrapped = Wrapped { process, stream };
        let mut heard = Vec::new();
        while !heard.ends_with(GREETING) {
            let mut byte = [0];
            wrapped.stream.read_exact(&mut byte)?;
            heard.extend(byte);
        }
        Ok(wrapped)
    }

    pub fn run(mut self, job: &Job, link: &mut dyn Link) -> io::Result<Envelope> {
        // The environment has been set, and the wrapper has the last word on it.
        let job = Job {
            task: job.task.clone(),
            environment: Vec::new(),
            background: None,
            foreign: None,
            named_python: None,
            unnamed_python: None,
            early_python: None,
            open_files: None,
            is_watched: job.is_watched,
        };
        let files = Vec::new();
        protocol::write(&mut self.stream, &Payload { job, files }.pack()?)?;

        loop {
            let reply = protocol::read(&mut self.stream)
                .map_err(|_| io::Error::other("The module ended without a result."))?;
            match reply {
                Reply::Done(envelope) => return Ok(envelope),
                Reply::Chunk(bytes) => link.send(&mut &bytes[..])?,
                Reply::Output { is_stderr, bytes } => link.show(is_stderr, &bytes),
                Reply::Want(names) => self.pass_on(names, link)?,
                // The kept `file` runs outside the wrapper.
                _ => protocol::write(&mut self.stream, &Request::Chunk(Vec::new()))?,
            }
        }
    }

    fn pass_on(&mut self, attachments: Vec<String>, link: &mut dyn Link) -> io::Result<()> {
        if attachments.len() > 1 {
            link.fetch_ahead(attachments.clone())?;
        }
        for name in attachments {
            let sent = link.receive(&name, &mut Chunks(&self.stream));
            let end = Request::End(sent.map_err(|error| error.to_string()));
            protocol::write(&mut self.stream, &end)?;
        }
        Ok(())
    }
}

/// The wrapper may have more to do after its Python, and the task lasts until then.
impl Drop for Wrapped {
    fn drop(&mut self) {
        self.stream.shutdown(std::net::Shutdown::Write).ok();
        self.process.wait().ok();
    }
}

struct Chunks<'a>(&'a UnixStream);

impl Write for Chunks<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK)];
        protocol::write(&mut self.0, &Request::Chunk(chunk.to_vec()))?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The runner inside the wrapper. `python` is the one that the wrapper has started.
pub fn serve_wrapped(python: Option<String>) -> io::Result<()> {
    system::use_builtin_name_services();
    system::survive_hangups()?;
    let (_, output) = system::take_standard_streams()?;
    let mut stream = UnixStream::from(OwnedFd::from(output));
    stream.write_all(GREETING)?;

    let Payload { mut job, files } = Payload::unpack(&protocol::read::<Vec<u8>>(&mut stream)?)?;
    job.task.python = python;
    let mut link = Uplink::new(stream);
    link.begin_task(files, job.is_watched);
    let finished = child::run_module(&job, &mut link, &Store::new()?);
    protocol::write(link.stream()?, &Reply::Done(finished.envelope))
}
