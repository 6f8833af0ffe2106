//! Services. A backend says what state a service is in and how to act on it; which action is due is
//! decided here.

mod facts;
mod systemd;
mod sysvinit;

use serde_json::{Map, Value};
use tine_utils::report::Result;

use crate::facts::managers;
use crate::module::{Context, Spec};

pub use facts::ServiceFacts;
pub use systemd::Systemd;
pub use sysvinit::Sysvinit;

choices! {
    enum State { Reloaded = "reloaded", Restarted = "restarted", Started = "started", Stopped = "stopped" }
}

impl State {
    /// The verb that brings a service to this state, if one is needed.
    fn verb(self, is_running: bool) -> Option<&'static str> {
        match (self, is_running) {
            (Self::Started, true) | (Self::Stopped, false) => None,
            (Self::Stopped, true) => Some("stop"),
            (_, false) => Some("start"),
            (Self::Restarted, true) => Some("restart"),
            (Self::Reloaded, true) => Some("reload"),
        }
    }
}

/// `service`: the module for the host's service manager.
pub fn choose(args: &mut Map<String, Value>, context: &Context) -> Result<&'static Spec> {
    let known = ["systemd", "systemd_service", "sysvinit"];
    let gathering = report!("gather_subset": "!all", "filter": "ansible_service_mgr");
    let backend = Spec::backend(args, &known, managers::service_manager, gathering, context)?;
    for option in ["pattern", "runlevel", "sleep", "arguments", "args"] {
        if backend.name == "systemd" && args.shift_remove(option).is_some() {
            context.warn(format!(
                "Ignoring \"{option}\" as it is not used in \"systemd\""
            ));
        }
    }
    Ok(backend)
}

#[cfg(test)]
mod tests {
    use super::State;

    #[test]
    fn a_service_that_is_down_is_started_whatever_else_was_asked() {
        for state in [State::Started, State::Restarted, State::Reloaded] {
            assert_eq!(state.verb(false), Some("start"));
        }
        assert_eq!(State::Stopped.verb(false), None);
        assert_eq!(State::Started.verb(true), None);
    }
}
