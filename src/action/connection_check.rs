//! What Ansible demands of a task's connection, even if the task connects to nothing.

use super::TaskSettings;
use crate::config::Setting;
use crate::connection::HostSettings;
use crate::error::{Error, Result};
use crate::event;
use crate::loader::{Loader, short_name};

const RENDERED: [Setting; 10] = [
    Setting::AsyncDir,
    Setting::BecomeMethod,
    Setting::Executable,
    Setting::RemoteTmp,
    Setting::Pipelining,
    Setting::RemoteAddress,
    Setting::RemoteUser,
    Setting::RemotePort,
    Setting::Timeout,
    Setting::PrivateKeyFile,
];

/// These are only rehearsed, since rendering one may ask a secret store.
const REHEARSED: [Setting; 5] = [
    Setting::SshPassword,
    Setting::SudoPass,
    Setting::BecomeUser,
    Setting::BecomeExe,
    Setting::BecomeFlags,
];
const REHEARSED_FOR_SSH: [Setting; 3] = [
    Setting::SshArgs,
    Setting::SshCommonArgs,
    Setting::SshExtraArgs,
];

/// A kind of plugin.
struct Kind {
    word: &'static str,
    chosen_by: Setting,
    path: Option<Setting>,
    built_in: &'static [&'static str],
}

const CONNECTION: Kind = Kind {
    word: "connection",
    chosen_by: Setting::Transport,
    path: Some(Setting::ConnectionPluginPath),
    built_in: &[
        "ssh",
        "local",
        "smart",
        "winrm",
        "psrp",
        "paramiko",
        "paramiko_ssh",
    ],
};

const SHELL: Kind = Kind {
    word: "shell",
    chosen_by: Setting::ShellType,
    path: None,
    built_in: &["sh", "csh", "fish", "cmd", "powershell"],
};

const BECOME: Kind = Kind {
    word: "become",
    chosen_by: Setting::BecomeMethod,
    path: Some(Setting::BecomePluginPath),
    built_in: &["sudo", "su", "runas"],
};

impl TaskSettings {
    /// Fails if a plugin is not installed, or a variable cannot be rendered.
    pub fn check_connection(&self) -> Result<()> {
        for setting in RENDERED {
            self.get(setting)?;
        }

        let transport = self.get(Setting::Transport)?.unwrap_or_default().to_text();
        let of_ssh = REHEARSED_FOR_SSH
            .iter()
            .filter(|_| short_name(&transport) == "ssh");
        for setting in REHEARSED.iter().chain(of_ssh) {
            let (rendered, snags, _) = event::rehearsed(|| self.resolve(*setting));
            if snags.is_faithful() {
                rendered?;
            }
        }

        let becomes = self.get(Setting::Become)?.is_some_and(|it| it.is_truthy());
        for kind in [CONNECTION, SHELL]
            .into_iter()
            .chain(becomes.then_some(BECOME))
        {
            if let Some(name) = self.get(kind.chosen_by)?.filter(|it| it.is_truthy())
                && !kind.has(&name.to_text(), self.variables.engine().loader())?
            {
                let message = format!("The {} plugin '{name}' was not found.", kind.word);
                return Err(Error::general(message));
            }
        }
        Ok(())
    }
}

impl Kind {
    fn has(&self, name: &str, loader: &Loader) -> Result<bool> {
        Ok(self.built_in.contains(&short_name(name))
            || loader
                .find_plugin_file(self.word, self.path, name)?
                .is_some())
    }
}
