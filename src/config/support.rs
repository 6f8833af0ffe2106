//! Settings that would change a run's result in a way that tine does not follow. Each is refused by name.

use super::{Config, Setting, Source};
use crate::error::{Error, Result};

/// Each with the values that tine does follow.
const LIMITED: [(Setting, &[&str]); 1] = [(Setting::SshAgent, &["none"])];

impl Setting {
    /// The only values that it may be set to, unless tine follows all.
    pub fn limited_to(self) -> Option<&'static [&'static str]> {
        LIMITED.into_iter().find(|(setting, _)| *setting == self).map(|(_, followed)| followed)
    }
}

impl Config {
    pub fn check_supported(&self) -> Result<()> {
        self.unsupported().next().map_or(Ok(()), Err)
    }

    pub fn unsupported(&self) -> impl Iterator<Item = Error> {
        let given = LIMITED.into_iter().filter(|(setting, _)| *self.source(*setting) != Source::Default);
        given.filter_map(|(setting, followed)| {
            let value = self.words(setting).find(|value| !followed.contains(value))?;
            let message = format!("tine does not support the setting {} = {value}.", setting.definition().name);
            Some(Error::options(message).at(self.get(setting).origin()))
        })
    }
}
