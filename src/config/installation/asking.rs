//! Asks a shim or a wrapper which ansible-core it leads to. That takes as long as starting Ansible,
//! so the answer is kept in `~/.cache/tine/installations`.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tine_utils::os::nameless::file_in_memory;

use crate::config::cache_folder;
use crate::process::open_files;

/// A wrapper may go by anything, so even an answer whose circumstances are the same grows old.
const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
/// Long enough for a run's workers, and short enough for somebody who mends the fault.
const LIFETIME_OF_FAULT: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(30);

/// The starts of the names of the variables by which shims and Pythons choose.
const VARIABLES: &str = "PATH PYTHON PYENV_ ASDF_ MISE_ CONDA_ UV_ VIRTUAL_ENV";
/// And the files by which shims do: in the current folder or above it, and in the home folder.
const LOCAL_FILES: &str = ".python-version .tool-versions mise.toml .mise.toml mise.local.toml";
const USERS_FILES: &str = ".tool-versions .pyenv/version .config/mise/config.toml";

/// The status with which shells and shims say that there is no such command.
const NOT_FOUND: i32 = 127;

/// Prints the two lines of `--version` that matter, without importing ansible-core.
const QUESTION: &str = "\
import importlib.util, sys
sys.path[:] = filter(None, sys.path)
print('ansible python module location =', *importlib.util.find_spec('ansible').submodule_search_locations)
print('python version = (%s)' % sys.executable)";

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Core {
        python: PathBuf,
        package: PathBuf,
    },
    /// It leads to tine, or to nothing.
    NoAnsible,
    /// Completes "since ...".
    Unclear(String),
}

pub fn command(program: &Path) -> Answer {
    kept_or_asked(program, &["--version"])
}

pub fn python(program: &Path) -> Answer {
    kept_or_asked(program, &["-c", QUESTION])
}

fn kept_or_asked(program: &Path, args: &[&str]) -> Answer {
    let Some(folder) = cache_folder("installations") else {
        return ask(program, args);
    };
    let file = folder.join(hex::encode(Sha256::digest(circumstances(program))));

    kept(&file).unwrap_or_else(|| {
        let answer = ask(program, args);
        let _only_saves_time = keep(&answer, &folder, &file);
        answer
    })
}

fn circumstances(program: &Path) -> String {
    let is_heeded = |name: &str| VARIABLES.split(' ').any(|start| name.starts_with(start));
    let mut variables = Vec::from_iter(env::vars_os());
    variables.retain(|(name, _)| name.to_str().is_some_and(is_heeded));
    variables.sort();

    let here = env::current_dir().unwrap_or_default();
    let home = env::home_dir().unwrap_or_default();
    let local = here
        .ancestors()
        .flat_map(|folder| LOCAL_FILES.split(' ').map(|name| folder.join(name)));
    let users = USERS_FILES.split(' ').map(|name| home.join(name));
    // A folder of shims changes when something is installed, and pyenv has its choice beside it.
    let shims = program.parent().unwrap_or(program);
    let own = [program.into(), shims.into(), shims.join("../version")];

    let stamps = Vec::from_iter(local.chain(users).chain(own).map(|path| {
        let status = path.metadata().ok()?;
        Some((status.ino(), status.ctime(), status.ctime_nsec()))
    }));
    format!("{program:?} {here:?} {variables:?} {stamps:?}")
}

fn kept(file: &Path) -> Option<Answer> {
    let answer = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    let lifetime = match &answer {
        Answer::Core { python, package } if python.is_file() && package.is_dir() => LIFETIME,
        Answer::Core { .. } => return None,
        Answer::NoAnsible => LIFETIME,
        Answer::Unclear(_) => LIFETIME_OF_FAULT,
    };
    (age_of(file)? < lifetime).then_some(answer)
}

fn keep(answer: &Answer, folder: &Path, file: &Path) -> io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    for entry in fs::read_dir(folder)?.flatten() {
        if age_of(&entry.path()).is_some_and(|age| age > LIFETIME) {
            let _may_be_gone = fs::remove_file(entry.path());
        }
    }
    fs::write(file, serde_json::to_vec(answer)?)
}

fn age_of(file: &Path) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok()
}

fn ask(program: &Path, args: &[&str]) -> Answer {
    match output_of(program, args) {
        Ok((Some(0), output)) => understand(&output),
        Ok((Some(NOT_FOUND), _)) => Answer::NoAnsible,
        Ok(_) => Answer::Unclear("its `--version` fails".into()),
        Err(error) => Answer::Unclear(format!("its `--version` fails ({error})")),
    }
}

/// With the exit status. The output goes to a file, which nothing that it leaves behind can hold up.
fn output_of(program: &Path, args: &[&str]) -> io::Result<(Option<i32>, String)> {
    let mut output: File = file_in_memory()?;
    let mut child = open_files::command(program)
        .args(args)
        // If it leads to tine, that one must not look for an installation in turn.
        .env("TINE_PYTHON", "")
        .env("LC_ALL", "C.UTF-8")
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(Stdio::null())
        .spawn()?;

    let start = Instant::now();
    while child.try_wait()?.is_none() {
        if start.elapsed() > PATIENCE {
            child.kill().and_then(|()| child.wait())?;
            return Err(io::ErrorKind::TimedOut.into());
        }
        std::thread::sleep(Duration::from_millis(2));
    }

    let mut bytes = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut bytes)?;
    Ok((child.wait()?.code(), String::from_utf8_lossy(&bytes).into()))
}

fn understand(output: &str) -> Answer {
    let after = |start| output.lines().find_map(|it| it.trim().strip_prefix(start));
    if after("tine ").is_some() {
        return Answer::NoAnsible;
    }

    let package = after("ansible python module location = ").map(Path::new);
    let python = after("python version =")
        .and_then(|line| line.strip_suffix(')'))
        .and_then(|line| Some(Path::new(&line[line.find(" (/")? + 2..])));
    match package.zip(python) {
        Some((package, python)) if package.join("release.py").is_file() && python.is_file() => {
            Answer::Core {
                python: python.into(),
                package: package.into(),
            }
        }
        _ => Answer::Unclear(format!(
            "its `--version` says \"{}\", and names no files of this machine",
            output.lines().next().unwrap_or_default()
        )),
    }
}
