//! Keeps one `file` running for `stat`'s MIME types: starting it takes ten times as long as asking it.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};

pub struct Magic {
    /// The program, and when it last changed.
    program: (String, i64),
    process: Child,
}

impl Magic {
    /// What `program --brief --mime` says of an absolute path that has no line break in it.
    pub fn identify(running: &mut Option<Magic>, program: String, path: &str) -> io::Result<String> {
        let program = (program.clone(), fs::metadata(program)?.ctime());
        let mut magic = match running.take().filter(|magic| magic.program == program) {
            Some(magic) => magic,
            None => {
                let mut command = Command::new(&program.0);
                command.args(["--brief", "--mime", "--no-buffer", "--files-from", "-"]).current_dir("/");
                Magic {
                    process: command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?,
                    program,
                }
            }
        };
        let (Some(input), Some(output)) = (&mut magic.process.stdin, &mut magic.process.stdout) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        input.write_all(format!("{path}\n").as_bytes())?;
        let (mut answer, mut output) = (String::new(), BufReader::new(output));
        output.read_line(&mut answer)?;
        // After any other answer, what it says next might belong to this path too.
        if answer.contains("; charset=") && output.buffer().is_empty() {
            *running = Some(magic);
        }
        Ok(answer)
    }
}

impl Drop for Magic {
    fn drop(&mut self) {
        let _may_have_ended = self.process.kill().and_then(|()| self.process.wait());
    }
}
