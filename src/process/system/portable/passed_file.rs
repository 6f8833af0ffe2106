//! Files in the run's private folder. A secret is a named pipe there, which a thread fills for each
//! reader.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use nix::libc::O_NONBLOCK;
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;

use super::folder;

const OWNER_ONLY: Mode = Mode::S_IRUSR.union(Mode::S_IWUSR);

pub struct PassedFile {
    path: PathBuf,
    filler: Option<Filler>,
}

struct Filler {
    thread: JoinHandle<io::Result<()>>,
    is_done: Arc<AtomicBool>,
}

impl PassedFile {
    pub fn new(content: &[u8]) -> io::Result<PassedFile> {
        let passed = PassedFile::with_new_name()?;
        let mut options = File::options();
        options.write(true).create_new(true).mode(0o700);
        options.open(&passed.path)?.write_all(content)?;
        Ok(passed)
    }

    pub fn secret(content: &[u8]) -> io::Result<PassedFile> {
        let mut passed = PassedFile::with_new_name()?;
        mkfifo(&passed.path, OWNER_ONLY)?;

        // With the newline, not even an empty secret looks like a pipe that another has emptied.
        let content = [content, b"\n"].concat();
        let is_done = Arc::new(AtomicBool::new(false));
        let (path, flag) = (passed.path.clone(), is_done.clone());
        let thread = thread::Builder::new().spawn(move || {
            fill(&path, &content, &flag).inspect_err(|_| {
                let _or_readers_would_wait = fs::remove_file(&path);
            })
        })?;
        passed.filler = Some(Filler { thread, is_done });
        Ok(passed)
    }

    fn with_new_name() -> io::Result<PassedFile> {
        let random = getrandom::u64().map_err(io::Error::other)?;
        Ok(PassedFile {
            path: folder::private()?.join(format!("{random:016x}")),
            filler: None,
        })
    }

    pub fn path(&self) -> String {
        self.path.display().to_string()
    }

    /// Of readers that open the pipe together, one gets all and the others try again.
    pub fn command_to_print(&self) -> String {
        let path = self.path();
        format!("until LC_ALL=C grep -a '' {path}; do [ -p {path} ] || exit 1; done")
    }
}

fn fill(path: &Path, content: &[u8], is_done: &AtomicBool) -> io::Result<()> {
    let next = path.with_extension("next");
    while !is_done.load(Ordering::SeqCst) {
        // This waits for a reader. The next gets a new pipe, or this one might read the secret twice.
        let mut pipe = File::options().write(true).open(path)?;
        mkfifo(&next, OWNER_ONLY)?;
        fs::rename(&next, path)?;
        let _reader_may_have_gone = pipe.write_all(content);
    }
    Ok(())
}

impl Drop for PassedFile {
    fn drop(&mut self) {
        if let Some(Filler { thread, is_done }) = self.filler.take() {
            is_done.store(true, Ordering::SeqCst);
            // A last reader ends the thread's wait.
            let mut reader = File::options();
            if let Ok(_reader) = reader.read(true).custom_flags(O_NONBLOCK).open(&self.path) {
                thread.join().ok();
            }
        }
        let _else_the_janitor_does = fs::remove_file(&self.path);
    }
}
