//! Why a run ended early, and the handlers that it left undone.

use super::{Display, Stream};
use crate::config::Setting;
use crate::event::EarlyEnd;

/// Past this many, hosts are counted.
const MAX_NAMES: usize = 12;

impl Display {
    pub fn early_end(&self, end: &EarlyEnd, stream: Stream) {
        let say = |text: &str| self.print_in(Setting::ColorWarn, stream, text);
        if let Some(reason) = &end.reason {
            say(&format!("The run ended early: {reason}."));
        }
        if !end.handlers.is_empty() {
            say("These handlers were notified and never ran:");
            end.handlers
                .iter()
                .for_each(|(handler, hosts)| say(&format!("  {handler}: {}", host_list(hosts))));
        }
    }
}

/// With `-v`, none is left out.
pub fn host_list<'a>(hosts: impl IntoIterator<Item = &'a String>) -> String {
    let mut names: Vec<_> = hosts.into_iter().map(String::as_str).collect();
    if names.len() <= MAX_NAMES || crate::event::verbosity() > 0 {
        return names.join(", ");
    }
    let rest = names.split_off(MAX_NAMES - 2).len();
    format!("{} and {rest} more", names.join(", "))
}
