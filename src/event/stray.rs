//! Catches what reaches standard error past the display: from plugins, lookups and the programs
//! that they start.

use std::io::{self, BufRead, BufReader};

use super::{Notice, Topic, notify};

/// From here on, each such line is a notice.
pub fn catch_stray_output() -> io::Result<()> {
    let (reader, writer) = io::pipe()?;
    nix::unistd::dup2_stderr(writer)?;
    let pass_on = move || {
        for line in BufReader::new(reader).split(b'\n').map_while(Result::ok) {
            notify(Notice::Progress {
                topic: Topic::Stray,
                host: None,
                message: String::from_utf8_lossy(&line).into(),
            });
        }
    };
    std::thread::Builder::new().spawn(pass_on).map(drop)
}
