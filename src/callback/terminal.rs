//! Reading from the user: answers, passwords and `pause`.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use nix::sys::termios::{
    LocalFlags, SetArg, SpecialCharacterIndices, Termios, tcgetattr, tcsetattr,
};
use nix::unistd::{getpgrp, tcgetpgrp};

use super::Display;
use crate::error::{Error, ErrorKind, Result};
use crate::event::Terminal;
use crate::process::system;

const CTRL_C: u8 = 3;

/// The terminal and its settings, for as long as they are changed.
static ORIGINAL: Mutex<Option<(File, Termios)>> = Mutex::new(None);

/// Puts the terminal back as it was. For whoever ends the process in the middle of a prompt.
pub fn restore_terminal() {
    if let Some((terminal, settings)) = ORIGINAL
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .take()
    {
        let _best_effort = tcsetattr(terminal, SetArg::TCSANOW, &settings);
    }
}

/// The terminal with some of its manners turned off, until this is dropped.
struct Changed(File);

impl Changed {
    fn new(off: LocalFlags) -> io::Result<Changed> {
        let terminal = File::options().read(true).write(true).open("/dev/tty")?;
        let mut settings = tcgetattr(&terminal)?;
        *ORIGINAL.lock().unwrap_or_else(PoisonError::into_inner) =
            Some((terminal.try_clone()?, settings.clone()));
        settings.local_flags.remove(off);
        settings.control_chars[SpecialCharacterIndices::VMIN as usize] = 1;
        tcsetattr(&terminal, SetArg::TCSAFLUSH, &settings)?;
        Ok(Changed(terminal))
    }

    /// `None` once the deadline has passed, or the input has ended.
    fn byte(&mut self, deadline: Option<Instant>) -> io::Result<Option<u8>> {
        while let Some(left) =
            deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
        {
            if system::has_input(&self.0, left) {
                break;
            } else if left.is_zero() {
                return Ok(None);
            }
        }
        let mut byte = [0];
        Ok((self.0.read(&mut byte)? == 1).then_some(byte[0]))
    }

    /// The terminal edits the line itself.
    fn line(&mut self) -> io::Result<Option<String>> {
        let mut line = Vec::new();
        while let Some(byte) = self.byte(None)? {
            if byte == b'\n' {
                return Ok(Some(String::from_utf8_lossy(&line).into_owned()));
            }
            line.push(byte);
        }
        Ok(None)
    }

    /// Takes keys one by one, in order to see Ctrl-C, for which it gives `None`.
    fn pause(&mut self, echo: bool, deadline: Option<Instant>) -> io::Result<Option<String>> {
        let mut typed = Vec::new();
        while let Some(byte) = self.byte(deadline)? {
            let shown: &[u8] = match byte {
                CTRL_C => return Ok(None),
                _ if deadline.is_some() => continue,
                b'\n' | b'\r' => break,
                0x7f | 0x08 if typed.is_empty() => continue,
                0x7f | 0x08 => {
                    while typed.pop().is_some_and(|byte| byte & 0xc0 == 0x80) {}
                    b"\x08 \x08"
                }
                _ => {
                    typed.push(byte);
                    &[byte]
                }
            };
            self.0.write_all(if echo { shown } else { b"" })?;
        }
        self.0.write_all(if echo && deadline.is_none() {
            b"\n"
        } else {
            b""
        })?;
        Ok(Some(String::from_utf8_lossy(&typed).into_owned()))
    }
}

impl Drop for Changed {
    fn drop(&mut self) {
        restore_terminal();
    }
}

fn unreadable(error: io::Error) -> Error {
    Error::general(format!("Cannot read from the terminal: {error}"))
}

impl Terminal for Display {
    fn say(&self, text: &str) {
        self.print(text);
        self.flush();
    }

    fn is_interactive(&self) -> bool {
        io::stdin().is_terminal() && tcgetpgrp(io::stdin()) == Ok(getpgrp())
    }

    /// A password comes from the terminal even when standard input is something else, unless there
    /// is no terminal.
    fn read_line(&self, prompt: &str, hidden: bool) -> Result<Option<String>> {
        let _hidden = self.hide_status();
        if let Some(mut terminal) = hidden
            .then(|| Changed::new(LocalFlags::ECHO).ok())
            .flatten()
        {
            terminal
                .0
                .write_all(self.paint(prompt, None).as_bytes())
                .map_err(unreadable)?;
            return terminal
                .line()
                .and_then(|line| terminal.0.write_all(b"\n").map(|()| line))
                .map_err(unreadable);
        }
        if hidden {
            super::sink::stderr()
                .write_all(self.paint(prompt, None).as_bytes())
                .map_err(unreadable)?;
        } else {
            self.prompt(prompt);
        }
        io::stdin().lines().next().transpose().map_err(unreadable)
    }

    fn pause(&self, prompt: &str, hidden: bool, seconds: Option<u64>) -> Result<String> {
        let _hidden = self.hide_status();
        let mut terminal = Changed::new(LocalFlags::ECHO | LocalFlags::ICANON | LocalFlags::ISIG)
            .map_err(unreadable)?;
        self.say(prompt);
        let deadline =
            seconds.and_then(|seconds| Instant::now().checked_add(Duration::from_secs(seconds)));
        if let Some(typed) = terminal.pause(!hidden, deadline).map_err(unreadable)? {
            return Ok(typed);
        }
        self.say("Press 'C' to continue the play or 'A' to abort");
        loop {
            match terminal.byte(None).map_err(unreadable)? {
                Some(b'c' | b'C') => return Ok(String::new()),
                Some(b'a' | b'A') | None => {
                    return Err(Error::new(ErrorKind::Interrupted, "user requested abort!"));
                }
                Some(_) => {}
            }
        }
    }
}
