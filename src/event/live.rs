//! `--stream`: a command's output, line by line as it comes.

use super::{Topic, progress};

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
            if piece.ends_with(b"\n") || line.len() >= MAX_LINE_SIZE {
                self.show(is_stderr);
            }
        }
    }

    /// Of a line that is written over and over, as a progress bar is, only the last state is shown.
    fn show(&mut self, is_stderr: bool) {
        let line = std::mem::take(&mut self.unfinished[usize::from(is_stderr)]);
        if !line.is_empty() {
            let text = String::from_utf8_lossy(&line);
            let last = text
                .trim_end_matches(['\r', '\n'])
                .rsplit('\r')
                .next()
                .unwrap_or_default();
            progress(
                if is_stderr {
                    Topic::Stderr
                } else {
                    Topic::Stdout
                },
                &self.host,
                last,
            );
        }
    }
}

impl Drop for LiveOutput {
    fn drop(&mut self) {
        self.show(false);
        self.show(true);
    }
}
