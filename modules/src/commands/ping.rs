//! `ping`: shows that modules can run on the host.

use tine_utils::report::Result;

use crate::facts::platform;
use crate::module::{Context, Module, Plan};

args! {
    pub struct Ping {
        data: String = "pong",
    }
}

impl Module for Ping {
    const USES_PYTHON: bool = true;

    fn plan(&self, context: &Context) -> Result<Plan<'_>> {
        if self.data == "crash" {
            bail!("Task failed: Module failed: boom");
        }

        // People ping a host to learn which Python it has. One that has none answers all the same.
        if context.python().is_none() {
            context.note_interpreter(platform::interpreter(context));
        }
        Ok(report!("ping": self.data).into())
    }
}
