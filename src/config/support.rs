//! Settings that would change a run's result in a way that tine does not follow. Each is refused by name.

use super::{Config, Setting, Source};
use crate::error::{Error, Result};

/// Each with the values that tine does follow.
const LIMITED: [(Setting, &[&str]); 3] =
    [(Setting::PlaybookVarsRoot, &["top"]), (Setting::PluginFiltersCfg, &[]), (Setting::SshAgent, &["none"])];

impl Config {
    pub fn check_supported(&self) -> Result<()> {
        for (setting, followed) in LIMITED.into_iter().filter(|(setting, _)| *self.source(*setting) != Source::Default)
        {
            if let Some(value) = self.words(setting).find(|value| !followed.contains(value)) {
                let message = format!("tine does not support the setting {} = {value}.", setting.definition().name);
                return Err(Error::options(message).at(self.get(setting).origin()));
            }
        }
        Ok(())
    }
}
