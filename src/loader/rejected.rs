//! `plugin_filters_cfg`: the modules that an administrator has forbidden.

use std::path::Path;

use super::Loader;
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::event;
use crate::value::{Str, Value};

const DEFAULT_FILE: &str = "/etc/ansible/plugin_filters.yml";

impl Loader {
    pub(super) fn rejected_modules(&self) -> Result<&[Str]> {
        self.rejected
            .get_or_init(|| self.read_rejected())
            .as_deref()
            .map_err(Clone::clone)
    }

    fn read_rejected(&self) -> Result<Vec<Str>> {
        let configured = self.config.path(Setting::PluginFiltersCfg);
        let file = configured.unwrap_or(Path::new(DEFAULT_FILE));
        if configured.is_none() && !file.exists() {
            return Ok(Vec::new());
        }
        let names = self
            .load(file)
            .and_then(|data| rejected_in(&data))
            .unwrap_or_else(|error| {
                event::warn(format!(
                    "Skipping the plugin filter file, {}: {error}",
                    file.display()
                ));
                Vec::new()
            });
        if names.iter().any(|name| name == "stat") {
            return Err(Error::general(format!(
                "The stat module was specified in the module reject list file, {}, but Ansible will not function \
                 without the stat module.  Please remove stat from the reject list.",
                file.display()
            )));
        }
        Ok(names)
    }
}

fn rejected_in(data: &Value) -> Result<Vec<Str>> {
    match (data.get("filter_version"), data.get("module_rejectlist")) {
        (Some(version), Some(Value::List(names))) if version.to_text().trim() == "1.0" => {
            Ok(names.iter().map(Value::to_text).collect())
        }
        _ => Err(Error::general(
            "it needs `filter_version: '1.0'`, and a list under `module_rejectlist`.",
        )),
    }
}
