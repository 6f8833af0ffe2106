//! `become`: wrapping a command in sudo or su, and answering their prompts.

use std::ops::Range;

use super::process::{Inbox, Process, is_silence};
use super::{Target, quote, unreachable};
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Sudo,
    Su,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Method::Sudo => "sudo",
            Method::Su => "su",
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Become {
    pub method: Method,
    pub user: String,
    pub executable: String,
    pub flags: String,
    pub password: Option<String>,
    /// The folder from which sudo is started.
    pub folder: Option<String>,
    /// The words by which su asks for a password. With none, any will do.
    pub prompts: Vec<String>,
}

/// A random word that tells our lines from whatever a login script prints.
pub struct Marker(String);

impl Marker {
    pub fn new() -> Marker {
        Marker(format!("tine-{:016x}", fastrand::u64(..)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Where the first whole marked line lies, without its marker and its end.
    fn find_line(&self, stdout: &[u8]) -> Option<Range<usize>> {
        let start = find(stdout, &format!("{}:", self.0))? + self.0.len() + 1;
        Some(start..start + find(&stdout[start..], "\n")?)
    }

    /// Waits for the next marked line, and consumes the output up to its end. There is none if the command ends first.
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
        let place = self.find_line(stdout)?;
        let line = String::from_utf8_lossy(&stdout[place.clone()]).trim().to_owned();
        stdout.drain(..=place.end);
        Some(line)
    }

    fn sudo_prompt(&self) -> String {
        format!("[sudo via ansible, key={}] password:", self.0)
    }
}

/// Waits for more of what comes before a marked line. Says whether there can be any.
fn receive_noise(process: &mut Process) -> Result<bool> {
    const MAX_NOISE: usize = 1 << 20;
    if process.inbox.size() > MAX_NOISE {
        return Err(Error::general("The login shell on the host prints without end."));
    }
    if process.inbox.ended {
        return Ok(false);
    }
    process.receive().map(|()| true)
}

/// How a start through sudo or su has gone.
pub enum Admission {
    Granted,
    /// The command has ended first.
    Refused,
    PasswordMissing,
    PasswordWrong,
    Silent,
}

fn find(bytes: &[u8], text: &str) -> Option<usize> {
    bytes.windows(text.len()).position(|window| window == text.as_bytes())
}

impl Become {
    pub fn is_unprivileged(&self) -> bool {
        !matches!(self.user.as_str(), "root" | "#0" | "")
    }

    /// The command line that runs `command` as the other user. As in Ansible, `executable` and `flags` are shell text.
    pub fn wrap(&self, command: &str, marker: &Marker) -> String {
        let Become { executable, flags, .. } = self;
        let user = Some(quote(&self.user)).filter(|_| !self.user.is_empty());
        match self.method {
            Method::Su => format!("{executable} {flags} {} -c {}", user.unwrap_or_default(), quote(command)),
            Method::Sudo => {
                let enter = self.folder.as_deref().map(|folder| format!("cd {} && ", quote(folder)));
                let flags = if self.password.is_some() { &allowing_prompts(flags) } else { flags };
                let user = user.map(|user| format!("-u {user}")).unwrap_or_default();
                let prompt = quote(&marker.sudo_prompt());
                format!("{}{executable} {flags} -p {prompt} {user} {command}", enter.unwrap_or_default())
            }
        }
    }

    /// Answers prompts until the marked line has arrived. What was said up to the last prompt moves to `preamble`.
    pub fn negotiate(&self, marker: &Marker, process: &mut Process, preamble: &mut Inbox) -> Result<Admission> {
        let mut has_answered = false;
        while marker.find_line(&process.inbox.stdout).is_none() {
            let Inbox { stdout, stderr, ended } = &mut process.inbox;
            let streams = [(stdout, &mut preamble.stdout), (stderr, &mut preamble.stderr)];
            let asking = streams.into_iter().find(|(said, _)| !*ended && self.is_asking(marker, said, has_answered));
            if let Some((said, kept)) = asking {
                let Some(password) = &self.password else { return Ok(Admission::PasswordMissing) };
                if std::mem::replace(&mut has_answered, true) {
                    return Ok(Admission::PasswordWrong);
                }
                kept.append(said);
                process.send(format!("{password}\n").as_bytes())?;
                continue;
            }
            match receive_noise(process) {
                Ok(true) => {}
                Ok(false) => return Ok(Admission::Refused),
                Err(error) if is_silence(&error) => return Ok(Admission::Silent),
                Err(error) => return Err(error),
            }
        }
        Ok(Admission::Granted)
    }

    fn is_asking(&self, marker: &Marker, said: &[u8], has_answered: bool) -> bool {
        match self.method {
            Method::Sudo => find(said, &marker.sudo_prompt()).is_some(),
            // su asks once, in the host's language: an unfinished line that ends in a colon.
            Method::Su => {
                let said = String::from_utf8_lossy(said);
                let line = said.rsplit('\n').next().unwrap_or_default().trim_end();
                let is_named = |prompt: &String| line.to_lowercase().contains(&prompt.to_lowercase());
                let is_prompt = line.ends_with([':', '：']) && line != "su:" && !line.contains(marker.as_str());
                !has_answered && is_prompt && (self.prompts.is_empty() || self.prompts.iter().any(is_named))
            }
        }
    }

    /// In the words of Ansible's `ssh` or `local` plugin. `said` is all that the command has printed.
    pub fn explain(&self, admission: &Admission, target: &Target, said: &str) -> Error {
        let local = |what: &str| format!("{what} waiting for become success");
        let (seconds, method) = (target.become_timeout.as_secs(), self.method.name());
        match (admission, target.is_local()) {
            (Admission::Silent, true) => {
                unreachable(format!("{} or become password prompt.\n{said}", local("Timed out")))
            }
            (Admission::Silent, false) => {
                unreachable(format!("Timeout ({seconds}s) waiting for privilege escalation prompt: {said}"))
            }
            (Admission::PasswordWrong, true) => {
                Error::general(format!("{}.\n{said}", local("Duplicate become password prompt encountered")))
            }
            (Admission::Refused, true) => Error::general(format!("{}.\n{said}", local("Premature end of stream"))),
            (Admission::PasswordWrong, false) => self.password_error("Incorrect"),
            (Admission::PasswordMissing, _) => self.password_error("Missing"),
            _ if said.contains("a password is required") => self.password_error("Missing"),
            _ if said.contains("Authentication failure") && self.password.is_some() => self.password_error("Incorrect"),
            _ => Error::general(format!("Cannot become {} through {method}: {said}", self.user)),
        }
    }

    fn password_error(&self, fault: &str) -> Error {
        Error::general(format!("{fault} {} password", self.method.name()))
    }
}

/// sudo's flags without `-n`, also where it is one of several letters.
fn allowing_prompts(flags: &str) -> String {
    let words = shlex::split(flags).unwrap_or_default();
    let kept = words.iter().filter(|word| !matches!(word.as_str(), "-n" | "--non-interactive")).map(|word| {
        let is_letters = word.starts_with('-') && !word.starts_with("--");
        quote(&if is_letters { word.replacen('n', "", 1) } else { word.clone() })
    });
    kept.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_lifts_the_ban_on_prompts() {
        assert_eq!(allowing_prompts("-H -S -n"), "'-H' '-S'");
        assert_eq!(allowing_prompts("-HnS --non-interactive --login"), "'-HS' '--login'");
    }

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
