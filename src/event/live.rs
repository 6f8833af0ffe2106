//! `--stream`: a command's output, line by line as it comes.

use super::{Topic, progress};
use crate::secrets;

/// A longer line is shown in pieces.
const MAX_LINE_SIZE: usize = 64 << 10;

pub struct LiveOutput {
    host: String,
    /// Of standard output and of standard error.
    unfinished: [Vec<u8>; 2],
}

impl LiveOutput {
    pub fn new(host: &str) -> LiveOutput {
        LiveOutput {
            host: host.into(),
            unfinished: Default::default(),
        }
    }

    pub fn add(&mut self, is_stderr: bool, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let line = &mut self.unfinished[usize::from(is_stderr)];
            line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.show(is_stderr, 0);
            } else if line.len() >= MAX_LINE_SIZE {
                // Its end may be the start of a secret.
                self.show(is_stderr, secrets::longest().min(MAX_LINE_SIZE / 2));
            }
        }
    }

    /// Of a line that is written over and over, as a progress bar is, only the last state is shown.
    /// The last `held` bytes wait for the rest of the line.
    fn show(&mut self, is_stderr: bool, held: usize) {
        let line = &mut self.unfinished[usize::from(is_stderr)];
        if line.is_empty() {
            return;
        }

        let text = secrets::mask_line(&String::from_utf8_lossy(line));
        let (ready, rest) =
            text.split_at(text.floor_char_boundary(text.len().saturating_sub(held)));
        *line = rest.into();

        let ready = ready.trim_end_matches(['\r', '\n']);
        let last = ready.rsplit('\r').next().unwrap_or_default();
        let topic = if is_stderr {
            Topic::Stderr
        } else {
            Topic::Stdout
        };
        progress(topic, &self.host, last);
    }
}

impl Drop for LiveOutput {
    fn drop(&mut self) {
        self.show(false, 0);
        self.show(true, 0);
    }
}
