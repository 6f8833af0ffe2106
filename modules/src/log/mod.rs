//! The host's audit trail: a line for each call of a module, as Ansible writes it. Auditors' rules
//! match on these.

mod journal;
mod passwords;
mod socket;
mod syslog;

use std::cell::Cell;
use std::io;

use serde_json::{Map, Value};
use tine_utils::args::{self, Param};
use tine_utils::call::{LogSettings, Task};
use tine_utils::masker::{Masker, REDACTED};
use tine_utils::release::Change;
use tine_utils::repr;

/// A call of a module, with its arguments validated.
pub struct Call<'a> {
    /// The name that the module was called by.
    pub name: &'a str,
    pub options: &'a [Param],
    pub args: &'a Map<String, Value>,
}

/// One line of the log.
struct Entry<'a> {
    identifier: String,
    facility: u8,
    message: String,
    /// The arguments once more, which the journal keeps as fields.
    fields: &'a [(&'a str, String)],
}

/// What a line must not hold, and how the release marks its place.
enum Secrets {
    Starred(Vec<String>),
    Redacted(Masker),
}

impl Secrets {
    fn hide(&mut self, text: String) -> String {
        match self {
            Secrets::Starred(secrets) => args::mask_text(text, secrets),
            Secrets::Redacted(masker) => masker.mask(&text, REDACTED).into(),
        }
    }

    /// What stands for the value of a `no_log` option.
    fn placeholder(&self) -> &'static str {
        match self {
            Secrets::Starred(_) => "NOT_LOGGING_PARAMETER",
            Secrets::Redacted(_) => REDACTED,
        }
    }
}

/// The log, as one task writes to it.
pub struct Log<'a> {
    settings: &'a LogSettings,
    task: &'a Task,
    uses_journal: bool,
    has_written: Cell<bool>,
}

impl<'a> Log<'a> {
    pub fn new(settings: &'a LogSettings, task: &'a Task) -> Self {
        Self {
            settings,
            task,
            uses_journal: journal::has_bindings(settings.python.as_deref()),
            has_written: false.into(),
        }
    }

    pub fn has_written(&self) -> bool {
        self.has_written.get()
    }

    pub fn write_call(&self, call: &Call, left_out: &[&str]) -> io::Result<()> {
        let mut secrets = self.secrets(args::secrets(call.options, call.args));
        let is_of_action = |name: &str| {
            call.options
                .iter()
                .any(|option| option.is_of_action && option.name == name)
        };
        let public = call
            .args
            .iter()
            .filter(|(name, _)| !is_of_action(name) && !left_out.contains(&name.as_str()));
        let fields: Vec<_> = public
            .map(|(name, value)| (name.as_str(), shown(call, name, value, &mut secrets)))
            .collect();

        let mut message = String::from(if fields.is_empty() {
            "Invoked"
        } else {
            "Invoked with"
        });
        for (name, value) in &fields {
            message.extend([" ", name, "=", value]);
        }
        self.write(call.name, message, &fields, &mut secrets)
    }

    /// Something that a module has to say beside its call.
    pub fn write_remark(&self, module: &str, remark: &str) -> io::Result<()> {
        let words: Vec<String> = remark.split(' ').map(passwords::hide).collect();
        self.write(module, words.join(" "), &[], &mut self.secrets(Vec::new()))
    }

    fn secrets(&self, of_call: Vec<String>) -> Secrets {
        if !self.task.release.has(Change::SecretsAreMasked) {
            return Secrets::Starred(of_call);
        }
        let all = of_call.iter().chain(&self.task.secrets);
        Secrets::Redacted(all.map(|secret| secret.trim_ascii()).collect())
    }

    fn write(
        &self,
        module: &str,
        message: String,
        fields: &[(&str, String)],
        secrets: &mut Secrets,
    ) -> io::Result<()> {
        let message = match self.settings.preamble.as_deref() {
            None | Some("") => message,
            Some(preamble) => format!("{preamble} {message}"),
        };
        let entry = Entry {
            identifier: format!("ansible-{module}"),
            facility: syslog::facility(&self.settings.facility),
            // A log would take a NUL for the end, and lose the rest.
            message: secrets.hide(message).replace('\0', r"\x00"),
            fields,
        };

        self.has_written.set(true);
        if self.uses_journal && journal::send(&entry, self.settings.python.as_deref()).is_ok() {
            return Ok(());
        }
        syslog::send(&entry)
    }
}

fn shown(call: &Call, name: &str, value: &Value, secrets: &mut Secrets) -> String {
    if call
        .options
        .iter()
        .any(|option| option.no_log && option.is_called(name))
    {
        return secrets.placeholder().into();
    }
    // A secret with a colon in it would no longer be found once part of it is starred.
    passwords::hide(&secrets.hide(repr::str(value)))
}
