//! `ping`: shows that modules can run on the host.

use tine_utils::report::Result;

use crate::module::{Context, Module, Plan};

args! {
    pub struct Ping {
        data: String = "pong",
    }
}

impl Module for Ping {
    fn plan(&self, _: &Context) -> Result<Plan<'_>> {
        if self.data == "crash" {
            bail!("Task failed: Module failed: boom");
        }
        Ok(report!("ping": self.data).into())
    }
}
