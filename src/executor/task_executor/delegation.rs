//! `delegate_to`: which host a task runs on.

use super::TaskExecutor;
use super::item::ResultOptions;
use crate::action::TaskSettings;
use crate::config::{Change, Setting};
use crate::connection::HostSettings;
use crate::error::{Error, ErrorKind, Result};
use crate::event::Delegate;
use crate::executor::messages::Question;
use crate::loader::short_name;
use crate::playbook::{Keyword, Kind};
use crate::template::Templar;
use crate::value::{Str, Value};
use crate::vars::Scope;

impl TaskExecutor<'_> {
    /// The settings come from the variables of the host that the task runs on.
    pub(super) fn connection_settings(
        &self,
        scope: &Scope,
        options: &mut ResultOptions,
    ) -> Result<TaskSettings> {
        let mut settings = self.own_settings(scope);
        if let Some(name) = self.name_of_delegate(&settings.keyword_templar, options)? {
            let (mut delegate, variables) = self.look_up_delegate(&name, scope)?;
            settings.host = name;
            settings.is_delegated = true;
            settings.variables = variables;

            if self.has(Change::LocalDelegateHasNoAddress)
                && let Ok(Some(connection)) = settings.get(Setting::Transport)
                && short_name(&connection.to_text()) == "local"
            {
                delegate.address = None;
            }
            options.delegate = Some(delegate);
        }
        Ok(settings)
    }

    pub(super) fn own_settings(&self, scope: &Scope) -> TaskSettings {
        let engine = &self.services.engine;
        let templar = scope.templar(engine);
        TaskSettings {
            host: self.host.clone(),
            is_delegated: false,
            variables: templar.clone(),
            keywords: self.task.keywords.clone(),
            keyword_templar: templar,
            playbook_dir: engine.loader().basedir(),
        }
    }

    /// Whether a failure to find the delegate counts only if the task's condition holds.
    pub(super) fn may_skip_past(&self, error: &Error) -> bool {
        error.kind() == ErrorKind::Undefined
            && self.task.kind != Kind::Meta
            && !self.has(Change::DelegateComesFirst)
    }

    fn name_of_delegate(
        &self,
        templar: &Templar,
        options: &mut ResultOptions,
    ) -> Result<Option<Str>> {
        let config = self.services.engine.config();
        let written = self.task.keywords.written(Keyword::DelegateTo, config);
        let is_empty = written.as_str() == Some("") && config.has(Change::EmptyDelegateFails);
        if !written.is_truthy() && !is_empty {
            return Ok(None);
        }

        let name = templar.render(&written);
        if matches!(name, Ok(Value::Omit)) {
            return Ok(None);
        }

        // This is what a failure to find the delegate shows.
        options.delegate = Some(Delegate {
            name: written.to_text(),
            address: None,
            login: Default::default(),
        });

        let name = name?;
        if !name.is_truthy() {
            let message = format!("Empty hostname produced from delegate_to: \"{written}\"");
            return Err(Error::general(message).at(written.origin()));
        }
        Ok(Some(name.to_text().untrusted()))
    }

    /// The delegate as results show it, and its variables.
    fn look_up_delegate(&self, name: &Str, scope: &Scope) -> Result<(Delegate, Templar)> {
        let engine = &self.services.engine;
        let layers = self
            .services
            .uplink
            .ask_for_layers(Question::DelegateLayers {
                host: self.host.clone(),
                delegate: name.clone(),
            })?;
        let mut scope = scope.for_host(name, &layers)?;
        scope.overlay.insert("inventory_hostname", self.host);

        let address = scope
            .templar(engine)
            .variable("ansible_host")
            .ok()
            .flatten();
        if scope.stored("ansible_host").is_none() && scope.stored("ansible_ssh_host").is_none() {
            scope.overlay.insert("ansible_host", name);
        }

        let variables = scope.templar(engine);
        let login = ["ansible_user", "ansible_port"]
            .map(|name| variables.variable(name).ok().flatten().into());
        let delegate = Delegate {
            name: name.clone(),
            address: address.map(|address| address.to_text()),
            login: login.into(),
        };
        Ok((delegate, variables))
    }
}
