//! A project's templates: their syntax, and the filters, tests and lookups that they name.

use std::path::Path;

use super::{Examination, Verdict};
use crate::error::{Error, Result};
use crate::event::brief_place;
use crate::loader::{PluginKind, files_below, short_name};
use crate::playbook::Task;
use crate::template::{Provider, Source, is_template, provider, uses_in};
use crate::value::{Origin, Str, Value};

const VARIABLE_FOLDERS: [&str; 4] = ["defaults", "vars", "group_vars", "host_vars"];

impl Examination<'_> {
    /// The variables and templates of a role, or beside a playbook.
    pub(super) fn folder(&mut self, folder: &Path) {
        if !self.is_new(folder.display()) {
            return;
        }
        for file in VARIABLE_FOLDERS
            .iter()
            .flat_map(|name| files_below(&folder.join(name), usize::MAX))
        {
            // One that cannot be read, such as a vault without its password, may never be needed.
            if let Ok(data @ Value::Dict(_)) = self.loader().load(&file) {
                self.value(&data);
            }
        }

        for file in files_below(&folder.join("templates"), usize::MAX) {
            let Ok((text, origin)) = self.loader().read_text(&file) else {
                continue;
            };
            let text = Str::trusted(&*text, origin);
            self.changes_in_template(&text, Source::File);
            let read = self.template(&text, Source::File);

            // Other files there may be meant for another program's templates.
            if file.extension().is_some_and(|extension| extension == "j2") {
                self.syntax_errors.extend(read.err());
            }
        }
    }

    /// Only a run knows which files are read with other delimiters.
    pub(super) fn judge_template_files(&mut self) {
        let verdict = if self.sets_delimiters {
            Verdict::Unknown
        } else {
            Verdict::Refused
        };
        std::mem::take(&mut self.syntax_errors)
            .iter()
            .for_each(|error| self.note_syntax_error(verdict, error));
    }

    /// The place is part of the name, so that each is listed.
    fn note_syntax_error(&mut self, verdict: Verdict, error: &Error) {
        let place = error.origin().map(brief_place).unwrap_or_default();
        self.note(
            verdict,
            "template",
            &format!("{place}: {}", error.message()),
            None,
        );
    }

    fn check_inline(&mut self, text: &Str, source: Source) {
        if let Err(error) = self.template(text, source) {
            self.note_syntax_error(Verdict::Refused, &error);
        }
    }

    fn condition(&mut self, condition: &Value) {
        let Some(text) = condition.as_text().filter(|text| text.origin().is_some()) else {
            return;
        };
        self.changes_in_template(text, Source::Expression);

        if is_template(text) {
            // The text of the expression is known only in a run, so it may be well formed then.
            let _may_not_parse = self.template(text, Source::Inline);
            let _may_not_parse = self.template(text, Source::Expression);
        } else if !text.trim().is_empty() {
            self.check_inline(text, Source::Expression);
        }
    }

    pub(super) fn templates_of(&mut self, task: &Task) {
        let mut args = task.action.args.clone();
        let asserted = (short_name(&task.action.written) == "assert")
            .then(|| args.remove("that"))
            .flatten();
        let conditions = [
            &task.keywords.when,
            &task.changed_when,
            &task.failed_when,
            &task.until,
        ];
        for condition in conditions
            .into_iter()
            .flatten()
            .chain(asserted.unwrap_or_default().as_items())
        {
            self.condition(condition);
        }

        for expression in task.projections.values().filter_map(Value::as_text) {
            self.check_inline(expression, Source::Expression);
        }

        self.value(&args.into());
        task.keywords
            .module_defaults
            .iter()
            .for_each(|defaults| self.value(&defaults.args));
        self.value(&task.vars.clone().into());
        task.keywords
            .environment
            .iter()
            .for_each(|value| self.value(value));

        if let Some(looping) = &task.looping {
            self.value(&looping.items);
            looping
                .lookup
                .iter()
                .for_each(|name| self.function(PluginKind::Lookup, name, task.origin.as_ref()));
        }
    }

    pub(super) fn value(&mut self, value: &Value) {
        match value {
            Value::Str(text) => {
                self.sets_delimiters |= text.contains("_start_string");
                if text.origin().is_some() && is_template(text) {
                    self.changes_in_template(text, Source::Inline);
                    self.check_inline(text, Source::Inline);
                }
            }
            Value::List(items) => items.iter().for_each(|item| self.value(item)),
            Value::Dict(dict) => {
                self.sets_delimiters |= dict
                    .keys()
                    .any(|key| key.to_text().ends_with("_start_string"));
                dict.values().for_each(|item| self.value(item));
            }
            _ => {}
        }
    }

    /// Notes what the template names, unless it has a syntax error.
    fn template(&mut self, text: &Str, source: Source) -> Result<()> {
        for used in uses_in(self.manager.engine(), text, source)? {
            let origin = place_of(text, source, used.line);
            self.function(used.kind, &used.name, origin.as_ref());
        }
        Ok(())
    }

    fn function(&mut self, kind: PluginKind, name: &str, origin: Option<&Origin>) {
        if self.is_new(format_args!("{kind:?} {name}")) {
            let verdict = match provider(self.manager.engine(), kind, name) {
                Ok(Some(Provider::Native)) => Verdict::Native,
                Ok(Some(Provider::Python)) | Err(_) => Verdict::NeedsPython,
                Ok(None) => Verdict::Missing,
            };
            self.note(verdict, kind.word(), short_name(name), origin);
        }
    }
}

/// `line` counts within the text, from 1.
pub(super) fn place_of(text: &Str, source: Source, line: u32) -> Option<Origin> {
    let origin = text.origin()?;
    let first_line = if source.is_file() { 1 } else { origin.line };
    Some(origin.at(first_line + line.saturating_sub(1), 0))
}
