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
use tine_utils::call::LogSettings;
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

/// The log, as one task writes to it.
pub struct Log<'a> {
    settings: &'a LogSettings,
    uses_journal: bool,
    has_written: Cell<bool>,
}

impl<'a> Log<'a> {
    pub fn new(settings: &'a LogSettings) -> Self {
        Self {
            settings,
            uses_journal: journal::has_bindings(settings.python.as_deref()),
            has_written: false.into(),
        }
    }

    pub fn has_written(&self) -> bool {
        self.has_written.get()
    }

    pub fn write_call(&self, call: &Call) -> io::Result<()> {
        let secrets = args::secrets(call.options, call.args);
        let is_of_action = |name: &str| {
            call.options
                .iter()
                .any(|option| option.is_of_action && option.name == name)
        };
        let public = call.args.iter().filter(|(name, _)| !is_of_action(name));
        let fields: Vec<_> = public
            .map(|(name, value)| (name.as_str(), shown(call, name, value, &secrets)))
            .collect();

        let mut message = String::from(if fields.is_empty() {
            "Invoked"
        } else {
            "Invoked with"
        });
        for (name, value) in &fields {
            message.extend([" ", name, "=", value]);
        }
        self.write(call.name, message, &fields, &secrets)
    }

    /// Something that a module has to say beside its call.
    pub fn write_remark(&self, module: &str, remark: &str) -> io::Result<()> {
        let words: Vec<String> = remark.split(' ').map(passwords::hide).collect();
        self.write(module, words.join(" "), &[], &[])
    }

    fn write(
        &self,
        module: &str,
        message: String,
        fields: &[(&str, String)],
        secrets: &[String],
    ) -> io::Result<()> {
        let message = match self.settings.preamble.as_deref() {
            None | Some("") => message,
            Some(preamble) => format!("{preamble} {message}"),
        };
        let entry = Entry {
            identifier: format!("ansible-{module}"),
            facility: syslog::facility(&self.settings.facility),
            // A log would take a NUL for the end, and lose the rest.
            message: args::mask_text(message, secrets).replace('\0', r"\x00"),
            fields,
        };

        self.has_written.set(true);
        if self.uses_journal && journal::send(&entry, self.settings.python.as_deref()).is_ok() {
            return Ok(());
        }
        syslog::send(&entry)
    }
}

fn shown(call: &Call, name: &str, value: &Value, secrets: &[String]) -> String {
    if call
        .options
        .iter()
        .any(|option| option.no_log && option.is_called(name))
    {
        return "NOT_LOGGING_PARAMETER".into();
    }
    args::mask_text(passwords::hide(&repr::str(value)), secrets)
}
