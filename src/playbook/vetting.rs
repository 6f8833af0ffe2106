//! Warnings for what a task uses that works in tine, but not in the matched release.

use super::{Keyword, Kind, Task};
use crate::config::{Config, Subject};
use crate::event;
use crate::loader::short_name;
use crate::value::Dict;

const INHERITED_OMIT: &str = "Where this template gives `omit`, tine takes the next value outwards. \
    ansible-core does that only for a task's own keyword, and here fails or takes it for true.";

impl Task {
    /// An action's options wait until it runs.
    pub(super) fn vet_keywords(&self, config: &Config) {
        let place = self.origin.as_ref();
        let breaks = self.looping.iter().any(|it| !it.break_when.is_empty());
        let keywords = [
            ("break_when", breaks),
            ("meta: end_role", self.meta() == Some("end_role")),
            ("register, as a mapping", !self.projections.is_empty()),
        ];
        for (keyword, _) in keywords.iter().filter(|(_, is_used)| *is_used) {
            config.vet(Subject::Keyword, keyword, &Dict::new(), place);
        }

        for (keyword, written) in &self.parent.keywords.values {
            let mut words = written
                .as_str()
                .unwrap_or_default()
                .split(|it: char| !it.is_alphanumeric() && it != '_');
            if !written.is_plain()
                && *keyword != Keyword::DelegateTo
                && words.any(|it| it == "omit")
            {
                event::warn_at(INHERITED_OMIT, written.origin());
            }
        }

        if matches!(self.kind, Kind::ImportRole | Kind::IncludeRole) {
            let statement = short_name(&self.action.written);
            config.vet(Subject::Module, statement, &self.action.args, place);
        }
    }
}
