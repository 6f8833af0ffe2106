//! Warnings for what a task uses, and the matched release lacks.

use super::{Kind, Task};
use crate::config::{Config, Subject};
use crate::loader::short_name;
use crate::value::Dict;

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

        if matches!(self.kind, Kind::ImportRole | Kind::IncludeRole) {
            let statement = short_name(&self.action.written);
            config.vet(Subject::Module, statement, &self.action.args, place);
        }
    }
}
