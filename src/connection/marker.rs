//! Tells the lines that tine's scripts print from whatever a login script prints.

use std::ops::Range;

use super::process::Process;
use crate::error::{Error, Result};

/// A random word. A marked line is that word, a colon, and the message.
pub struct Marker(String);

impl Marker {
    pub fn new() -> Marker {
        Marker(format!("tine-{:016x}", fastrand::u64(..)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Waits for the next marked line, and consumes the output up to its end. There is none if the
    /// command ends first.
    pub fn next_line(&self, process: &mut Process) -> Result<Option<String>> {
        loop {
            if let Some(line) = self.take_line(&mut process.inbox.stdout) {
                return Ok(Some(line));
            }
            if !receive_noise(process)? {
                return Ok(None);
            }
        }
    }

    fn take_line(&self, stdout: &mut Vec<u8>) -> Option<String> {
        let place = self.find_message(stdout)?;
        let line = String::from_utf8_lossy(&stdout[place.clone()])
            .trim()
            .to_owned();
        stdout.drain(..=place.end);
        Some(line)
    }

    fn find_message(&self, stdout: &[u8]) -> Option<Range<usize>> {
        let start = find(stdout, &format!("{}:", self.0))? + self.0.len() + 1;
        Some(start..start + find(&stdout[start..], "\n")?)
    }
}

/// Waits for more of what comes before an expected line. Says whether there can be any.
pub fn receive_noise(process: &mut Process) -> Result<bool> {
    const MAX_NOISE: usize = 1 << 20;
    if process.inbox.size() > MAX_NOISE {
        return Err(Error::general(
            "The login shell on the host prints without end.",
        ));
    }
    if process.inbox.ended {
        return Ok(false);
    }
    process.receive().map(|()| true)
}

pub fn find(bytes: &[u8], text: &str) -> Option<usize> {
    bytes
        .windows(text.len())
        .position(|window| window == text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marked_line_is_found_amid_noise_and_only_when_whole() {
        let marker = Marker::new();
        let mut stdout = format!("Welcome{}:rea", marker.as_str()).into_bytes();
        assert_eq!(marker.take_line(&mut stdout), None);

        stdout.extend(b"dy\r\n\x01\x02");
        assert_eq!(marker.take_line(&mut stdout).as_deref(), Some("ready"));
        assert_eq!(stdout, [1, 2]);
    }
}
