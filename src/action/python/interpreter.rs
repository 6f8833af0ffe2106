//! Which program on the host runs a module that is not native.

use tine_payload::Interpreter;
use tine_utils::os::discovery::{Discovery, LAST_RESORT};
use tine_utils::shlex;

use crate::action::{Context, Outcome};
use crate::config::{self, Setting};
use crate::error::{Error, Result};
use crate::playbook::Keyword;
use crate::value::{Dict, Value};
use crate::vars::{Change, DISCOVERED_PYTHON};
use crate::{dict, event};

impl Context<'_> {
    /// `shebang` is the module's first line, without `#!`. A variable may name another interpreter
    /// in its place.
    pub(in crate::action) fn interpreter(&self, shebang: &str) -> Result<Interpreter> {
        let (written, options) = shebang
            .trim()
            .split_once(char::is_whitespace)
            .unwrap_or((shebang.trim(), ""));

        let chosen = match written.rsplit('/').next().unwrap_or(written) {
            "python" => match self.known_python()? {
                Some(python) => Some(python),
                None => return self.discovery().map(Interpreter::Discovered),
            },
            name => self
                .settings
                .variables
                .setting(&format!("ansible_{name}_interpreter"))?,
        };

        let command = format!(
            "{} {options}",
            chosen
                .filter(|it| it.is_truthy() && !matches!(it, Value::Omit))
                .unwrap_or_else(|| written.into())
        );
        self.words_of(&command).map(Interpreter::Command)
    }

    /// The command line of the configured Python. If it is a wrapper, it surrounds native modules
    /// too.
    pub(in crate::action) fn named_python(&self) -> Result<Option<Vec<String>>> {
        let python = self.configured_python()?.filter(Value::is_truthy);
        python.map(|it| self.words_of(&it.to_text())).transpose()
    }

    /// Where no Python is configured, the one that has been discovered, or how to find one.
    pub(in crate::action) fn unnamed_python(&self) -> Result<Option<Interpreter>> {
        match self.configured_python()? {
            Some(_) => Ok(None),
            None => self.interpreter("python").map(Some),
        }
    }

    fn words_of(&self, command: &str) -> Result<Vec<String>> {
        if self.config().has(config::Change::InterpreterIsOneWord) {
            return Ok(vec![command.trim().into()]);
        }
        let words = shlex::split(command).ok();
        words.ok_or_else(|| Error::general(format!("Cannot read '{command}' as a command.")))
    }

    /// The Python to start beside this task, for a later one. Ansible would have run this task's
    /// module in it.
    pub(in crate::action) fn early_python(&self) -> Option<Interpreter> {
        // The controller has no time to spare, and another user's runner is soon replaced.
        let target = self.starts_python.then(|| self.target().ok())??;
        if target.is_on_controller() || target.become_user().is_some_and(|user| user != "root") {
            return None;
        }
        self.interpreter("python").ok()
    }

    fn discovery(&self) -> Result<Discovery> {
        let host = &self.settings.host;
        event::verbose(
            3,
            format_args!("<{host}> Attempting python interpreter discovery."),
        );

        let mut candidates = self.python_candidates()?;
        if break_discovery(&candidates) {
            candidates.clear();
        }
        let mode = self.setting(Setting::InterpreterPython)?.to_text();

        Ok(Discovery {
            candidates,
            prefers_platform: !self.config().has(config::Change::NoPlatformPython),
            is_legacy: mode.trim().starts_with("auto_legacy"),
        })
    }

    fn python_candidates(&self) -> Result<Vec<String>> {
        let candidates = self.setting(Setting::InterpreterPythonFallback)?;
        Ok(candidates.as_items().iter().map(Value::to_string).collect())
    }

    /// Only a Python that is none of the candidates is worth a warning.
    fn announce_discovery(&self, python: &str) -> Result<()> {
        let host = &self.settings.host;
        let candidates = self.python_candidates()?;
        let using =
            format!("Host '{host}' is using the discovered Python interpreter at '{python}'.");

        if break_discovery(&candidates) {
            event::warn(format!(
                "Unhandled error in Python interpreter discovery for host {host}: \
                 a name in interpreter_python_fallback has an unmatched quote."
            ));
            event::warn(using);
        } else if python == LAST_RESORT && !candidates.iter().any(|it| python.ends_with(it)) {
            event::warn(format!(
                "No python interpreters found for host '{host}' (tried {}).",
                candidates.join(", ")
            ));
        } else {
            event::verbose(1, format_args!("{using}"));
        }
        Ok(())
    }

    pub(in crate::action) fn configured_python(&self) -> Result<Option<Value>> {
        let configured = self.setting(Setting::InterpreterPython)?;
        if configured.as_str() == Some("") {
            event::warn(
                "The Python interpreter is set to nothing, so tine discovers one. Ansible fails.",
            );
        }
        let is_automatic = matches!(
            configured.to_text().trim(),
            "" | "auto" | "auto_silent" | "auto_legacy" | "auto_legacy_silent"
        );
        Ok((!is_automatic).then_some(configured))
    }

    /// The Python that is configured, or that an earlier task has discovered.
    pub(in crate::action) fn known_python(&self) -> Result<Option<Value>> {
        if let Some(configured) = self.configured_python()? {
            return Ok(Some(configured));
        }

        Ok(self
            .settings
            .variables
            .variable("ansible_facts")?
            .and_then(|facts| facts.get(DISCOVERED_PYTHON).cloned()))
    }

    /// Makes a fact of the Python that a module has found, unless one was known before.
    pub(in crate::action) fn note_discovery(
        &self,
        mut outcome: Outcome,
        python: &Value,
    ) -> Result<Outcome> {
        if self.known_python()?.is_some() {
            return Ok(outcome);
        }

        if !self
            .setting(Setting::InterpreterPython)?
            .to_text()
            .ends_with("_silent")
        {
            self.announce_discovery(&python.to_text())?;
        }

        // The fact is about the delegate, and would land on the task's own host.
        if self.settings.is_delegated
            && !self
                .task
                .keywords
                .flag(Keyword::DelegateFacts, self.templar)?
        {
            return Ok(outcome);
        }

        let fact = dict! { DISCOVERED_PYTHON => python };
        let mut facts: Dict = outcome
            .data
            .get("ansible_facts")
            .and_then(Value::as_dict)
            .cloned()
            .unwrap_or_default();
        facts.update(&fact);
        outcome.data.insert("ansible_facts", facts);
        Ok(outcome.with_change(Change::Facts(fact)))
    }
}

/// Ansible gives the names to the shell between quotes, and finds none if the shell cannot read
/// them.
fn break_discovery(candidates: &[String]) -> bool {
    candidates.concat().matches('\'').count() % 2 == 1
}
