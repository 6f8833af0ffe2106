//! `ansible_play_hosts` and its kin, for the play's own keywords, such as `serial`. No batch has
//! begun by then.

use std::sync::Arc;

use crate::error::Result;
use crate::template::{Variable, Variables};
use crate::value::Str;
use crate::vars::VariableManager;

pub struct ExpectedHosts {
    pub manager: Arc<VariableManager>,
    /// `None` if the play's `hosts` has yet to be rendered.
    pub patterns: Option<Vec<Str>>,
}

impl Variables for ExpectedHosts {
    fn get(&self, name: &str) -> Result<Option<Variable>> {
        let patterns = match name {
            "ansible_play_hosts" | "ansible_play_hosts_all" => self.patterns.as_deref(),
            // In Ansible the batch is still the whole inventory.
            "ansible_play_batch" | "play_hosts" => None,
            _ => return Ok(None),
        };

        self.manager.with_inventory(|inventory| {
            let hosts = inventory.select(patterns.unwrap_or(&["all".into()]))?;
            let names = hosts.into_iter().map(|host| inventory.host_name(host));
            Ok(Some(Variable::Stored(names.collect())))
        })
    }

    fn names(&self) -> Result<Vec<Str>> {
        Ok(Vec::new())
    }
}
