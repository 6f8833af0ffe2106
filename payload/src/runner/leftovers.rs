//! Whether a task has left something running that the next task in its process could meet. Where
//! `/proc` cannot tell, the answer is the safe one.

use std::fs;
use std::os::unix::fs::MetadataExt;

use nix::unistd::{Pid, getpid, getsid};

/// A thread can be left waiting for a hung mount, or for a program to read its input. Forking and
/// setting variables would not be safe beside it.
pub fn is_only_thread() -> bool {
    // A folder has two links of its own, and one for each folder in it.
    fs::metadata("/proc/self/task").is_ok_and(|threads| threads.nlink() == 3)
}

/// For the leader of a session. A program that stays in it would get the signals that are meant
/// for a later task.
///
/// A subreaper could learn this without a search. But it would also become the parent of each
/// daemon, which a script that looks for its daemon among the children of init would notice.
pub fn is_alone_in_session() -> bool {
    let Ok(entries) = fs::read_dir("/proc") else {
        return false;
    };
    let leader = getpid();

    let mut has_seen_leader = false;
    for entry in entries {
        let Ok(entry) = entry else {
            return false;
        };

        let Some(id) = entry
            .file_name()
            .to_str()
            .and_then(|name| name.parse().ok())
        else {
            continue;
        };

        let process = Pid::from_raw(id);
        match getsid(Some(process)) {
            Ok(_) if process == leader => has_seen_leader = true,
            Ok(session) if session != leader => {}
            // One that has just ended may have been ours, with a child too new for the list.
            Ok(_) | Err(_) => return false,
        }
    }
    has_seen_leader
}
