//! Settings as they stand for one task on one host: variables beat keywords, which beat the configuration.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::Setting;
use crate::connection::HostSettings;
use crate::error::Result;
use crate::playbook::{Keyword, Keywords};
use crate::template::{Templar, Variable, Variables};
use crate::value::{Str, Value};

#[derive(Clone)]
pub struct TaskSettings {
    /// The host that the task runs on: its delegate, if it has one.
    pub host: Str,
    pub is_delegated: bool,
    /// Sees that host's variables.
    pub variables: Templar,
    pub keywords: Arc<Keywords>,
    /// Sees the variables of the host that the task runs for.
    pub keyword_templar: Templar,
    pub playbook_dir: PathBuf,
}

impl TaskSettings {
    pub fn host(&self) -> &Str {
        &self.host
    }
}

impl HostSettings for TaskSettings {
    fn get(&self, setting: Setting) -> Result<Option<Value>> {
        let is_given = |value: &Value| !matches!(value, Value::None | Value::Omit);
        let definition = setting.definition();
        for name in definition.variables() {
            if let Some(value) = self.variables.variable(name)?.filter(is_given) {
                return definition.coerce(&value, None).map(Some);
            }
        }
        let keyword = Keyword::for_setting(setting).map(|keyword| self.keywords.given(keyword, &self.keyword_templar));
        let configured = || self.variables.engine().config().get(setting).clone();
        Ok(Some(keyword.transpose()?.flatten().filter(is_given).unwrap_or_else(configured)).filter(is_given))
    }

    fn playbook_dir(&self) -> &Path {
        &self.playbook_dir
    }
}

/// Variables such as `ansible_host` and `ansible_user`, which a task sees even where nobody has set them.
pub struct ConnectionVariables(pub TaskSettings);

const VISIBLE_SETTINGS: [Setting; 11] = [
    Setting::Transport,
    Setting::RemoteAddress,
    Setting::RemoteUser,
    Setting::RemotePort,
    Setting::SshPassword,
    Setting::PrivateKeyFile,
    Setting::Timeout,
    Setting::Pipelining,
    Setting::Executable,
    Setting::SshCommonArgs,
    Setting::SshExtraArgs,
];

impl Variables for ConnectionVariables {
    fn get(&self, name: &str) -> Result<Option<Variable>> {
        if name == "ansible_delegated_vars" && self.0.is_delegated {
            return Ok(Some(Variable::Mapping(Arc::new(DelegatedVars(self.0.clone())))));
        }
        let is_named = |setting: &Setting| setting.definition().variables().any(|known| known == name);
        let Some(setting) = name.starts_with("ansible_").then(|| VISIBLE_SETTINGS.into_iter().find(is_named)).flatten()
        else {
            return Ok(None);
        };
        let own_name = || (setting == Setting::RemoteAddress).then(|| self.0.host.untrusted().into());
        Ok(self.0.get(setting)?.or_else(own_name).map(Variable::Stored))
    }

    fn names(&self) -> Result<Vec<Str>> {
        Ok(Vec::new())
    }
}

/// `ansible_delegated_vars`, whose one entry is the delegate.
struct DelegatedVars(TaskSettings);

impl Variables for DelegatedVars {
    fn get(&self, name: &str) -> Result<Option<Variable>> {
        Ok((self.0.host == name).then(|| Variable::Scope(self.0.variables.variables().clone())))
    }

    fn names(&self) -> Result<Vec<Str>> {
        Ok(vec![self.0.host.clone()])
    }
}
