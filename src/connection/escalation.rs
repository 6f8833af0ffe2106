//! `become`: wrapping a command in sudo or su, and answering their prompts.

use super::process::{Inbox, Process};
use super::quote;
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

    /// If a whole marked line has arrived, consumes the output up to its end and returns what follows the marker.
    fn take_line(&self, stdout: &mut Vec<u8>) -> Option<String> {
        let start = find(stdout, &format!("{}:", self.0))? + self.0.len() + 1;
        let end = start + find(&stdout[start..], "\n")?;
        let line = String::from_utf8_lossy(&stdout[start..end]).trim().to_owned();
        stdout.drain(..=end);
        Some(line)
    }

    /// Waits for the next marked line, meanwhile answering the prompts of `escalation`.
    /// There is none if the command ends first.
    pub fn next_line(&self, process: &mut Process, escalation: Option<&Become>) -> Result<Option<String>> {
        const MAX_NOISE: usize = 1 << 20;
        let mut has_answered = false;
        loop {
            if let Some(line) = self.take_line(&mut process.inbox.stdout) {
                return Ok(Some(line));
            }
            if process.inbox.ended {
                return Ok(None);
            }
            if process.inbox.size() > MAX_NOISE {
                return Err(Error::general("The login shell on the host prints without end."));
            }
            match escalation.filter(|escalation| escalation.is_asking(self, &process.inbox, has_answered)) {
                Some(escalation) if has_answered => return Err(escalation.password_error("Incorrect")),
                Some(escalation) => {
                    let password = escalation.password.as_ref().ok_or_else(|| escalation.password_error("Missing"))?;
                    process.inbox = Inbox::default();
                    process.send(format!("{password}\n").as_bytes())?;
                    has_answered = true;
                }
                None => process.receive()?,
            }
        }
    }

    fn sudo_prompt(&self) -> String {
        format!("[sudo via {}] password:", self.0)
    }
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

    fn is_asking(&self, marker: &Marker, inbox: &Inbox, has_answered: bool) -> bool {
        [&inbox.stdout, &inbox.stderr].into_iter().any(|said| match self.method {
            Method::Sudo => find(said, &marker.sudo_prompt()).is_some(),
            // su asks once, in the host's language: an unfinished line that ends in a colon.
            Method::Su => {
                let said = String::from_utf8_lossy(said);
                let line = said.rsplit('\n').next().unwrap_or_default().trim_end();
                let is_named = |prompt: &String| line.to_lowercase().contains(&prompt.to_lowercase());
                let is_prompt = line.ends_with([':', '：']) && line != "su:" && !line.contains(marker.as_str());
                !has_answered && is_prompt && (self.prompts.is_empty() || self.prompts.iter().any(is_named))
            }
        })
    }

    /// Explains why the command ended before it ran as the other user.
    pub fn refusal(&self, last_words: &str) -> Error {
        if last_words.contains("a password is required") {
            self.password_error("Missing")
        } else if last_words.contains("Authentication failure") && self.password.is_some() {
            self.password_error("Incorrect")
        } else {
            Error::general(format!("Cannot become {} through {}: {last_words}", self.user, self.method.name()))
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
