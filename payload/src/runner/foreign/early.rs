//! Starts a Python while other tasks run, so that the first module that needs it waits less.
//!
//! It gets as far as it can without `module_utils`, which is sent only if a task does need it.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::path::Path;

use nix::sys::wait::waitpid;
use nix::unistd::setsid;

use super::server::Server;
use super::shelf::{Kept, Label, Stage};
use super::start::Start;
use super::{Store, Streams, command_of};
use crate::Interpreter;
use crate::runner::sources::{Sources, stay_mounted};
use crate::runner::system;

/// Returns at once. The Python serves tasks that have this process's environment. If anything goes
/// wrong, the first of them starts another, and says what.
pub fn start_early(interpreter: &Interpreter, store: &Store) {
    if !store.may_start_early() {
        return;
    }

    let words = command_of(interpreter);
    if let Ok(start) = Start::now(&words)
        && start.program.as_deref().is_some_and(may_be_kept)
        && store.servers.has_room_for(start.hash)
    {
        leave_to_a_process(&start, store).ok();
    }
}

/// A script may do anything, and a program on another filesystem would keep the next task from
/// unmounting that.
fn may_be_kept(program: &Path) -> bool {
    let mut magic = [0; 4];
    let read = File::open(program).and_then(|mut file| file.read_exact(&mut magic));
    let is_compiled = read.is_ok() && magic == *b"\x7fELF";

    let file = program.canonicalize().ok();
    is_compiled && file.and_then(|it| stay_mounted(&[it])) == Some(true)
}

/// That process is nobody's child and in no task's session, so that no task meets it. It has a
/// place on the shelf, by which others can wait for its end.
fn leave_to_a_process(start: &Start, store: &Store) -> io::Result<()> {
    let (connection, _open_until_the_end) = UnixStream::pair()?;
    let Some(child) = system::fork()? else {
        if setsid().is_ok() && system::fork().is_ok_and(|child| child.is_none()) {
            prepare(start, store).ok();
        }
        system::exit()
    };
    waitpid(child, None)?;

    store.servers.put(Kept {
        server: Server {
            process: child.as_raw() as u32,
            connection,
        },
        label: Label::new(start.hash, Stage::Starting, Sources::default()),
    });
    Ok(())
}

fn prepare(start: &Start, store: &Store) -> io::Result<()> {
    let nowhere = || File::options().write(true).open("/dev/null");
    let streams = Streams([nowhere()?, nowhere()?]);
    let (mut server, _) = Server::spawn(start.command()?, &streams)?;
    std::env::set_current_dir("/")?;

    let files = server.prepare().ok().flatten();
    match start.keep(server, Stage::WithoutCore, files) {
        Ok(kept) => store.servers.put(kept),
        Err(server) => server.dismiss(),
    }
    Ok(())
}
