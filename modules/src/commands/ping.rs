//! `ping`: shows that modules can run on the host.

use tine_utils::call::NOTES_KEY;
use tine_utils::report::Result;

use crate::facts::platform;
use crate::module::{Context, Module, Plan};

args! {
    pub struct Ping {
        data: String = "pong",
        _tine_python: Option<String>,
    }
}

impl Module for Ping {
    fn plan(&self, _: &Context) -> Result<Plan<'_>> {
        if self.data == "crash" {
            bail!("Task failed: Module failed: boom");
        }
        let mut report = report!("ping": self.data);
        // People ping a host to learn which Python it has. One that has none answers all the same.
        if self._tine_python.is_none() {
            report.set(
                NOTES_KEY,
                report!("interpreter": platform::interpreter(None)),
            );
        }
        Ok(report.into())
    }
}
