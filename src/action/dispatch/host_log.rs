//! Whether and how a module's call is written to the host's log.

use tine_utils::call::LogSettings;

use crate::action::Context;
use crate::config::Setting;
use crate::error::Result;
use crate::value::Value;

impl Context<'_> {
    pub(in crate::action) fn logs_on_host(&self) -> Result<bool> {
        Ok(!self.no_log && !self.setting(Setting::NoTargetSyslog)?.is_truthy())
    }

    pub(in crate::action) fn syslog_facility(&self) -> Result<Value> {
        let given = self
            .settings
            .variables
            .variable("ansible_syslog_facility")?;
        Ok(given.unwrap_or_else(|| self.config().get(Setting::SyslogFacility).clone()))
    }

    /// What a native module is told.
    pub(in crate::action) fn host_log(&self) -> Result<Option<LogSettings>> {
        if !self.logs_on_host()? {
            return Ok(None);
        }
        Ok(Some(LogSettings {
            facility: self.syslog_facility()?.to_string(),
            preamble: self
                .setting(Setting::TargetLogInfo)?
                .as_str()
                .map(String::from),
            python: self.configured_python()?.as_ref().map(Value::to_string),
        }))
    }
}
