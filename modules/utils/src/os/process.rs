//! Runs other programs. Arguments reach them as arguments, never through a shell.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, thread};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};

use super::nameless;
use crate::report::{Failure, NOT_STARTED, Report, Result};
use crate::{errno, paths, shlex, surrogates};

/// Gets each piece of output as it comes, and whether it is of standard error.
pub type Watcher<'a> = &'a dyn Fn(bool, &[u8]);

static STARTED: AtomicU64 = AtomicU64::new(0);

/// How many programs this process has started.
pub fn started_count() -> u64 {
    STARTED.load(Ordering::Relaxed)
}

/// A program to run.
#[derive(Clone, Default)]
pub struct Program {
    words: Vec<String>,
    environment: Vec<(String, String)>,
    folder: Option<String>,
    input: Option<Vec<u8>>,
    inherited: Vec<RawFd>,
    detached: bool,
    expands: bool,
}

/// What a program left behind. A negative `rc` is the signal that ended it.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub rc: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.rc == 0
    }

    pub fn append(&mut self, later: Output) {
        self.rc = later.rc;
        self.stdout += &later.stdout;
        self.stderr += &later.stderr;
    }

    pub fn report(&self) -> Report {
        report!("rc": self.rc, "stdout": self.stdout, "stderr": self.stderr)
    }
}

impl Program {
    pub fn new(program: impl Into<String>) -> Self {
        Self::default().arg(program)
    }

    /// A command line that the user wrote.
    pub fn parse(line: &str) -> Result<Self> {
        let words = shlex::split(line)
            .map_err(|error| failure!("Invalid command syntax in run_command: {error}"))?;
        Ok(Self::default().args(words).expanding())
    }

    /// A program that the module cannot do without.
    pub fn required(name: &str) -> Result<Self> {
        let missing = || {
            failure!(
                "Failed to find required executable \"{name}\" in paths: {}",
                search_path().join(":")
            )
        };
        which(name).map(Self::new).ok_or_else(missing)
    }

    pub fn arg(mut self, word: impl Into<String>) -> Self {
        self.words.push(word.into());
        self
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    pub fn flag(self, flag: &str, wanted: bool) -> Self {
        self.args(wanted.then_some(flag))
    }

    /// Adds the flag and its value, if there is a value.
    pub fn option(self, flag: &str, value: Option<impl ToString>) -> Self {
        self.args(
            value
                .into_iter()
                .flat_map(|value| [flag.to_owned(), value.to_string()]),
        )
    }

    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.environment.push((name.to_owned(), value.into()));
        self
    }

    /// Asks for output that can be parsed, whatever language the user speaks.
    pub fn untranslated(self) -> Self {
        ["LANG", "LC_ALL", "LC_MESSAGES", "LANGUAGE"]
            .iter()
            .fold(self, |program, name| program.env(name, "C.utf8"))
    }

    pub fn folder(self, folder: impl Into<String>) -> Self {
        Self {
            folder: Some(folder.into()),
            ..self
        }
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self {
            input: Some(input.into()),
            ..self
        }
    }

    /// Lets the program open the file as [`nameless::path_of`] it. The file must stay open until
    /// the program has run.
    pub fn inheriting(mut self, file: &File) -> Self {
        self.inherited.push(file.as_raw_fd());
        self
    }

    /// For what starts a daemon badly: it holds on to no folder, and no signal for the task reaches
    /// it.
    pub fn detached(self) -> Self {
        Self {
            detached: true,
            ..self.folder("/")
        }
    }

    /// For words that the user wrote. As under Ansible, `~` and `$VARIABLE` in them are expanded
    /// for the program, and results show them as they were written.
    pub fn expanding(self) -> Self {
        Self {
            expands: true,
            ..self
        }
    }

    pub fn into_words(self) -> Vec<String> {
        self.words
    }

    /// The command as a shell would take it, for messages.
    pub fn line(&self) -> String {
        shlex::join(&self.words)
    }

    /// Runs the program to its end. Only being unable to start it is a failure.
    pub fn run(&self) -> Result<Output> {
        self.run_watched(&|_, _| {})
    }

    pub fn run_watched(&self, watch: Watcher) -> Result<Output> {
        self.collect(watch).map_err(|error| {
            let cause = errno::os_error(&error, self.words.first().map_or("", String::as_str));
            let output = Output {
                rc: error.raw_os_error().unwrap_or(257),
                ..Output::default()
            };
            self.failure(&output, NOT_STARTED).because(cause)
        })
    }

    /// Runs the program, and fails with its complaint unless it succeeds.
    pub fn check(&self) -> Result<Output> {
        let output = self.run()?;
        if output.succeeded() {
            Ok(output)
        } else {
            Err(self.failure(&output, output.stderr.trim_end()))
        }
    }

    /// [`Program::run`], where the caller vouches that the program changes nothing. A module may
    /// start no other while it looks.
    pub fn query(&self) -> Result<Output> {
        self.run()
    }

    /// The same for [`Program::check`].
    pub fn query_checked(&self) -> Result<Output> {
        self.check()
    }

    fn failure(&self, output: &Output, message: &str) -> Failure {
        let after_password = |index: usize| index > 0 && is_password_flag(&self.words[index - 1]);
        let shown = self
            .words
            .iter()
            .enumerate()
            .map(|(index, word)| match word.split_once('=') {
                _ if after_password(index) => HIDDEN.to_owned(),
                Some((flag, _)) if is_password_flag(flag) => format!("{flag}={HIDDEN}"),
                _ => hide_url_passwords(word),
            });

        output
            .report()
            .with("cmd", shlex::join(&shown.collect::<Vec<_>>()))
            .fail(hide_url_passwords(message))
            .starring(report!("cmd": self.final_words().collect::<Vec<_>>(), "msg": message))
    }

    fn collect(&self, watch: Watcher) -> io::Result<Output> {
        let mut child = self.spawn()?;
        if let (Some(mut pipe), Some(input)) = (child.stdin.take(), self.input.clone()) {
            // A program need not read its input, and may write much before it does.
            if let Err(error) = thread::Builder::new().spawn(move || pipe.write_all(&input)) {
                // It must not act on an input that is cut short.
                child.kill().and_then(|()| child.wait()).ok();
                return Err(error);
            }
        }

        let [stdout, stderr] = drain(&mut child, watch)?.map(|bytes| surrogates::decode(&bytes));
        let status = child.wait()?;
        Ok(Output {
            rc: status
                .code()
                .unwrap_or_else(|| -status.signal().unwrap_or(1)),
            stdout,
            stderr,
        })
    }

    /// The words as the program gets them.
    fn final_words(&self) -> impl Iterator<Item = String> {
        self.words.iter().map(|word| {
            if self.expands {
                paths::expand(word)
            } else {
                word.clone()
            }
        })
    }

    fn spawn(&self) -> io::Result<Child> {
        let mut words = self.final_words().map(|word| paths::from_text(&word));
        let mut command = Command::new(words.next().ok_or(Errno::ENOENT)?);
        command.args(words);

        command
            .envs(self.environment.iter().cloned())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.stdin(if self.input.is_some() {
            Stdio::piped()
        } else {
            Stdio::null()
        });

        if let Some(folder) = self
            .folder
            .as_ref()
            .filter(|folder| Path::new(folder).is_dir())
        {
            command.current_dir(folder);
        }
        if self.detached {
            command.process_group(0);
        }

        for descriptor in &self.inherited {
            nameless::pass_on(*descriptor, &mut command);
        }

        STARTED.fetch_add(1, Ordering::Relaxed);
        command.spawn()
    }
}

const HIDDEN: &str = "********";

fn is_password_flag(word: &str) -> bool {
    ["pass", "password", "passwd"].contains(&word.trim_start_matches('-').replace('-', "").as_str())
}

fn hide_url_passwords(text: &str) -> String {
    let hide = |part: &str| {
        let (login, rest) = part
            .split_once('@')
            .filter(|(login, _)| !login.contains(['/', ' ', '\n']))?;
        Some(format!("{}:{HIDDEN}@{rest}", login.split_once(':')?.0))
    };
    text.split("://")
        .map(|part| hide(part).unwrap_or_else(|| part.to_owned()))
        .collect::<Vec<_>>()
        .join("://")
}

/// Reads both outputs until they close. A background process may hold them open for ever, so a
/// second of silence after the child has ended is enough.
fn drain(child: &mut Child, watch: Watcher) -> io::Result<[Vec<u8>; 2]> {
    let pipes = [
        child.stdout.take().map(OwnedFd::from),
        child.stderr.take().map(OwnedFd::from),
    ];

    let mut open: Vec<(usize, File)> = pipes
        .into_iter()
        .flatten()
        .map(File::from)
        .enumerate()
        .collect();

    let mut collected = [Vec::new(), Vec::new()];
    let mut chunk = [0; 16 * 1024];
    while !open.is_empty() {
        let mut watched: Vec<_> = open
            .iter()
            .map(|(_, pipe)| PollFd::new(pipe.as_fd(), PollFlags::POLLIN))
            .collect();
        match poll(&mut watched, 1000_u16) {
            Ok(0) if child.try_wait()?.is_some() => break,
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }

        let mut ready = watched
            .iter()
            .map(|pipe| pipe.any().unwrap_or(true))
            .collect::<Vec<_>>()
            .into_iter();
        open.retain_mut(|(stream, pipe)| {
            if ready.next() != Some(true) {
                return true;
            }
            let length = pipe.read(&mut chunk).unwrap_or(0);
            collected[*stream].extend_from_slice(&chunk[..length]);
            watch(*stream == 1, &chunk[..length]);
            length > 0
        });
    }
    Ok(collected)
}

/// Where a program is, on `PATH` or in the administrator's folders.
pub fn which(name: &str) -> Option<String> {
    let is_program = |path: &String| {
        fs::metadata(path)
            .is_ok_and(|found| !found.is_dir() && found.permissions().mode() & 0o111 != 0)
    };
    let candidates = search_path()
        .into_iter()
        .filter(|folder| !folder.is_empty());
    candidates
        .map(|folder| Path::new(&folder).join(name).to_string_lossy().into_owned())
        .find(is_program)
}

fn search_path() -> Vec<String> {
    let mut folders: Vec<String> = env::var("PATH")
        .unwrap_or_default()
        .split(':')
        .map(str::to_owned)
        .collect();
    for folder in ["/sbin", "/usr/sbin", "/usr/local/sbin"] {
        if !folders.iter().any(|known| known == folder) {
            folders.push(folder.to_owned());
        }
    }
    folders
}

/// What a program prints, if it is installed and succeeds.
pub fn ask(name: &str, args: &[&str]) -> Option<String> {
    Some(
        Program::new(which(name)?)
            .args(args.iter().copied())
            .untranslated()
            .check()
            .ok()?
            .stdout,
    )
}
