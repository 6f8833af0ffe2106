//! A worker's side of errands.

use std::path::Path;

use crate::action::TaskSettings;
use crate::config::Setting;
use crate::connection::{Boots, Claim, Connection, Holder, HostSettings, LockRequest, Target};
use crate::error::{Error, ErrorKind, Result};
use crate::event::{self, Topic};
use crate::executor::errands::{Errand, Finding};
use crate::executor::task_executor::Services;
use crate::playbook::Task;
use crate::value::{Str, Value};
use crate::vars::Scope;

/// A play's settings, but for who we are on the host: root, or the user who logs in.
struct AsUser<'a> {
    settings: &'a TaskSettings,
    is_root: bool,
}

impl HostSettings for AsUser<'_> {
    fn get(&self, setting: Setting) -> Result<Option<Value>> {
        match setting {
            Setting::Become => Ok(Some(self.is_root.into())),
            Setting::SudoUser | Setting::SuUser => Ok(Some("root".into())),
            _ => self.settings.get(setting),
        }
    }

    fn playbook_dir(&self) -> &Path {
        self.settings.playbook_dir()
    }
}

pub fn run(
    services: &Services,
    errand: &Errand,
    task: &Task,
    host: &Str,
    scope: &Scope,
) -> Result<Finding> {
    let templar = scope.templar(&services.engine);
    let settings = &TaskSettings {
        host: host.clone(),
        is_delegated: false,
        variables: templar.clone(),
        keywords: task.keywords.clone(),
        keyword_templar: templar,
        playbook_dir: services.engine.loader().basedir(),
    };
    let target = match Connection::resolve(
        host,
        &AsUser {
            settings,
            is_root: matches!(errand, Errand::Reboot { .. }),
        },
    )? {
        Connection::Native(target) => target.for_scripts(),
        Connection::Plugin(plugin) => return Ok(Finding::Plugin(plugin)),
    };
    let request = |holder: &Holder| {
        let text = |setting| {
            settings
                .get(setting)
                .ok()
                .flatten()
                .map(|value| value.to_string())
                .unwrap_or_default()
        };
        let (folder, python) = (text(Setting::LockDir), text(Setting::InterpreterPython));
        LockRequest {
            target: target.clone().as_login_user(),
            holder: holder.clone(),
            folder,
            python,
        }
    };
    match errand {
        Errand::Lock(holder) => services.locks.lock(&request(holder)).map(Finding::Lock),
        Errand::Await { .. } if target.is_local() => Ok(Finding::Local),
        Errand::Await { since, limit } => {
            let booted = Boots(&services.connections).await_boot(&target, *since, *limit, None);
            booted
                .inspect_err(|error| event::progress(Topic::Wait, host, error.message()))
                .map(|()| Finding::Done)
        }
        Errand::Inspect(holder) if services.locks.needs_reboot(&request(holder))? => {
            Ok(Finding::RebootRequired)
        }
        Errand::Inspect(_) => Ok(Finding::Done),
        Errand::Reboot { holder, limit } => reboot(services, &target, &request(holder), *limit),
    }
}

fn reboot(
    services: &Services,
    target: &Target,
    request: &LockRequest,
    limit: std::time::Duration,
) -> Result<Finding> {
    if let Some(reason) = Boots(&services.connections).reboot(target, limit)? {
        return Ok(Finding::Refused(reason));
    }
    match services.locks.lock_anew(request)? {
        Claim::Granted { .. } => Ok(Finding::Done),
        Claim::Busy(rival) => Err(Error::new(
            ErrorKind::Unreachable,
            format!("It came back busy: {rival}."),
        )),
    }
}
