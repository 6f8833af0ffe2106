//! Settings as they stand for one task on one host: variables beat keywords, which beat the
//! configuration.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use crate::config::Setting;
use crate::connection::HostSettings;
use crate::error::{Error, Result};
use crate::loader::{Loader, short_name};
use crate::playbook::{Keyword, Keywords};
use crate::template::{Templar, Variable, Variables};
use crate::value::{Str, Value};

/// For each setting, the variables and the keyword that give it.
static SOURCES: LazyLock<Vec<(Vec<&str>, Option<Keyword>)>> = LazyLock::new(|| {
    let sources = |setting: &Setting| {
        let variables = setting.definition().variables().collect();
        (variables, Keyword::for_setting(*setting))
    };
    Setting::ALL.iter().map(sources).collect()
});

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

    pub(super) fn resolve(&self, setting: Setting) -> Result<Option<Value>> {
        let definition = setting.definition();
        let (variables, keyword) = &SOURCES[setting as usize];
        for name in variables {
            if let Some(value) = self.variable_for(setting, name)? {
                return definition.coerce(&value, None).map(Some);
            }
        }
        let keyword = keyword.map(|keyword| self.keywords.given(keyword, &self.keyword_templar));
        let configured = || self.variables.engine().config().get(setting).clone();
        Ok(Some(
            keyword
                .transpose()?
                .flatten()
                .filter(is_given)
                .unwrap_or_else(configured),
        )
        .filter(is_given))
    }

    /// `None` where the variable leaves the setting to the next source.
    fn variable_for(&self, setting: Setting, name: &str) -> Result<Option<Value>> {
        let Some(value) = self.variables.setting(name)? else {
            return Ok(None);
        };
        if self.variables.is_omit_text(&value) && self.may_omit(setting)? {
            return Ok(None);
        }

        let is_valid = match setting {
            Setting::Become if value.is_none() => self.is_written_as_none(name),
            Setting::Become => value.to_bool().is_some(),
            Setting::Pipelining => !is_given(&value) || value.to_bool().is_some(),
            Setting::Transport => !matches!(value, Value::Omit),
            _ => true,
        };
        if !is_valid {
            let fault = format!("{name} cannot be {value:?}.");
            return Err(Error::general(fault).at(value.origin()));
        }
        Ok(Some(value).filter(is_given))
    }

    /// Before 2.19, `omit` counted in what Ansible read itself, but not in the options of plugins.
    fn may_omit(&self, setting: Setting) -> Result<bool> {
        Ok(match setting {
            Setting::Executable | Setting::Pipelining => true,
            Setting::RemotePort | Setting::Timeout => {
                let transport = self.resolve(Setting::Transport)?.unwrap_or_default();
                !matches!(short_name(&transport.to_text()), "ssh" | "smart")
            }
            _ => false,
        })
    }

    fn is_written_as_none(&self, name: &str) -> bool {
        let written = self.variables.variables().get(name);
        matches!(written, Ok(Some(Variable::Stored(Value::None))))
    }
}

fn is_given(value: &Value) -> bool {
    !matches!(value, Value::None | Value::Omit)
}

impl HostSettings for TaskSettings {
    fn get(&self, setting: Setting) -> Result<Option<Value>> {
        let value = self.resolve(setting)?;
        if let Some(secret) = value.as_ref().filter(|_| setting.definition().is_secret) {
            let config = self.variables.engine().config();
            config.treat_as_secret(&secret.to_text());
        }
        Ok(value)
    }

    fn configured(&self, setting: Setting) -> Value {
        self.variables.engine().config().get(setting).clone()
    }

    fn playbook_dir(&self) -> &Path {
        &self.playbook_dir
    }

    fn variable(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.variables.setting(name)?.filter(is_given))
    }

    fn is_delegated(&self) -> bool {
        self.is_delegated
    }

    fn loader(&self) -> &Loader {
        self.variables.engine().loader()
    }
}

/// Variables such as `ansible_host` and `ansible_user`, which a task sees even where nobody has set
/// them.
pub struct ConnectionVariables {
    pub settings: TaskSettings,
    pub phase: Phase,
}

/// Ansible offers other names to what it renders before the action than to what the action renders.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// `when`, keywords and arguments.
    Preparing,
    /// Template files, assertions, `changed_when` and the like.
    Running,
}

/// Each name after `ansible_`, with the one phase that has it, unless both do.
const VISIBLE_SETTINGS: [(&str, Setting, Option<Phase>); 20] = [
    ("connection", Setting::Transport, None),
    ("host", Setting::RemoteAddress, None),
    ("module_compression", Setting::ModuleCompression, None),
    ("password", Setting::SshPassword, Some(Phase::Preparing)),
    ("pipelining", Setting::Pipelining, None),
    ("port", Setting::RemotePort, None),
    ("private_key_file", Setting::PrivateKeyFile, None),
    ("shell_executable", Setting::Executable, None),
    ("shell_type", Setting::ShellType, Some(Phase::Running)),
    (
        "ssh_common_args",
        Setting::SshCommonArgs,
        Some(Phase::Preparing),
    ),
    (
        "ssh_extra_args",
        Setting::SshExtraArgs,
        Some(Phase::Preparing),
    ),
    ("ssh_host", Setting::RemoteAddress, Some(Phase::Preparing)),
    ("ssh_pass", Setting::SshPassword, Some(Phase::Preparing)),
    (
        "ssh_pipelining",
        Setting::Pipelining,
        Some(Phase::Preparing),
    ),
    ("ssh_port", Setting::RemotePort, Some(Phase::Preparing)),
    (
        "ssh_private_key_file",
        Setting::PrivateKeyFile,
        Some(Phase::Preparing),
    ),
    ("ssh_timeout", Setting::Timeout, Some(Phase::Preparing)),
    ("ssh_user", Setting::RemoteUser, Some(Phase::Preparing)),
    ("timeout", Setting::Timeout, None),
    ("user", Setting::RemoteUser, None),
];

impl ConnectionVariables {
    fn value_of(&self, setting: Setting) -> Result<Option<Value>> {
        let settings = &self.settings;
        Ok(match setting {
            Setting::RemoteAddress => settings
                .get(setting)?
                .or_else(|| Some(settings.host.untrusted().into())),
            Setting::ShellType => settings.get(setting)?.or_else(|| Some("sh".into())),
            // The keyword `port` shows only through a connection that has a use for it.
            Setting::RemotePort if self.phase == Phase::Preparing || self.is_local()? => {
                TaskSettings {
                    keywords: Arc::default(),
                    ..settings.clone()
                }
                .get(setting)?
            }
            _ => settings.get(setting)?,
        })
    }

    fn is_local(&self) -> Result<bool> {
        Ok(self
            .settings
            .get(Setting::Transport)?
            .is_some_and(|name| short_name(&name.to_text()) == "local"))
    }
}

impl Variables for ConnectionVariables {
    fn unlisted_names(&self) -> Vec<Str> {
        let settings = VISIBLE_SETTINGS.iter().map(|(name, ..)| *name);
        let all = settings.chain(["connection_user", "delegated_vars"]);
        all.map(|name| format!("ansible_{name}").into()).collect()
    }

    fn get(&self, name: &str) -> Result<Option<Variable>> {
        let Some(name) = name.strip_prefix("ansible_") else {
            return Ok(None);
        };
        if name == "delegated_vars" && self.settings.is_delegated {
            return Ok(Some(Variable::Mapping(Arc::new(DelegatedVars(
                self.settings.clone(),
            )))));
        }
        if name == "connection_user" && self.phase == Phase::Preparing && self.is_local()? {
            return Ok(self.value_of(Setting::RemoteUser)?.map(Variable::Stored));
        }
        match VISIBLE_SETTINGS
            .iter()
            .find(|(known, _, only)| *known == name && only.is_none_or(|it| it == self.phase))
        {
            Some((_, setting, _)) => Ok(self.value_of(*setting)?.map(Variable::Stored)),
            None => Ok(None),
        }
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
