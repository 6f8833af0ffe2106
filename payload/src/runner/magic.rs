//! Keeps one `file` running for `stat`'s MIME types: starting it takes ten times as long as asking
//! it.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::SystemTime;

use super::sources::Sources;

pub struct Magic {
    program: String,
    process: Process,
    sources: Sources,
}

impl Magic {
    /// What `program --brief --mime` says of an absolute path that has no line break in it.
    pub fn identify(
        running: &mut Option<Magic>,
        program: String,
        path: &str,
    ) -> io::Result<String> {
        if let Some(mut magic) = running
            .take()
            .filter(|it| it.program == program && it.sources.are_unchanged())
        {
            let answer = magic.process.ask(path)?;
            *running = Some(magic);
            return Ok(answer);
        }

        let started = SystemTime::now();
        let mut process = Process::start(&program)?;
        let databases = databases(&program)?;
        let answer = process.ask(path)?;
        let sources = Sources::of(process.0.id(), Path::new(&program), started, databases);
        *running = sources.map(|sources| Magic {
            program,
            process,
            sources,
        });
        Ok(answer)
    }
}

/// Where `file` looks for its patterns. Each place may be a file, a compiled file or a folder of
/// files.
fn databases(program: &str) -> io::Result<Vec<PathBuf>> {
    let version = command(program).arg("--version").output()?.stdout;
    let version = String::from_utf8_lossy(&version);
    let places = version
        .lines()
        .find_map(|line| line.strip_prefix("magic file from "));
    let places = places.ok_or_else(|| io::Error::other("file does not name its databases"))?;

    let mut files = Vec::new();
    for place in std::env::split_paths(places) {
        files.extend(
            fs::read_dir(&place)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path()),
        );
        files.extend([place.with_added_extension("mgc"), place]);
    }
    Ok(files)
}

fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    // A task may have another home than the runner, so `stat` starts its own `file` where there is
    // a `~/.magic`.
    command
        .env_remove("HOME")
        .env_remove("MAGIC")
        .current_dir("/");
    command
}

struct Process(Child);

impl Process {
    fn start(program: &str) -> io::Result<Process> {
        let mut command = command(program);
        command.args(["--brief", "--mime", "--no-buffer", "--files-from", "-"]);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map(Process)
    }

    fn ask(&mut self, path: &str) -> io::Result<String> {
        let (Some(input), Some(output)) = (&mut self.0.stdin, &mut self.0.stdout) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        input.write_all(format!("{path}\n").as_bytes())?;

        let mut output = BufReader::new(output);
        let mut answer = String::new();
        output.read_line(&mut answer)?;
        // After any other answer, what it says next might belong to this path too.
        if !answer.contains("; charset=") || !output.buffer().is_empty() {
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok(answer)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // If a task has killed it, the runner may have reaped it, and its id may be another's by
        // now.
        if let Ok(None) = self.0.try_wait() {
            let _may_have_ended = self.0.kill().and_then(|()| self.0.wait());
        }
    }
}
