//! What a Python plugin may ask about a run.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::value::Str;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Enquiry {
    /// Those of the template or the task that has called the plugin.
    Variables,
    /// The keys of `hostvars`.
    HostNames,
    /// One entry of `hostvars`.
    HostVariables(Str),
    /// Those of the play, and of a host and a task if these are named.
    VariablesOf {
        host: Option<Str>,
        task: Option<u64>,
    },
    ExtraVars,
    Play,
    Inventory,
}

impl Enquiry {
    /// For when nobody knows the answer, such as before the first play.
    pub fn refusal(&self) -> Error {
        let wanted = match self {
            Enquiry::Variables | Enquiry::VariablesOf { .. } => "variables",
            Enquiry::HostNames | Enquiry::HostVariables(_) => "`hostvars`",
            Enquiry::ExtraVars => "the extra variables",
            Enquiry::Play => "the play",
            Enquiry::Inventory => "the inventory",
        };
        Error::general(format!(
            "A plugin asked for {wanted}, which it cannot have here."
        ))
    }
}
