//! A project's templates: their syntax, and the filters, tests and lookups that they name.

use std::path::Path;
use std::sync::LazyLock;

use fancy_regex::Regex;

use super::{Examination, Verdict};
use crate::error::Error;
use crate::event::brief_place;
use crate::loader::{PluginKind, files_below, short_name};
use crate::playbook::Task;
use crate::template::{Provider, Source, check_syntax, is_template, provider};
use crate::value::{Origin, Str, Value};

const VARIABLE_FOLDERS: [&str; 4] = ["defaults", "vars", "group_vars", "host_vars"];

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Group 1 is the inside of a tag. Comments and raw text match without it.
static TAGS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?s)\{#.*?#\}|\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw|\{[{%](.*?)[%}]\}")
});

/// Group 1 is a lookup, 2 and 3 are filters, and 4 is a test. Other strings match without a group.
static NAMES: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r#"(?s)\b(?:lookup|query|q)\(\s*['"]([\w.]+)['"]|\|\s*map\(\s*['"]([\w.]+)['"]|\|\s*([A-Za-z_][\w.]*)"#,
        r#"|\bis\s+(?:not\s+)?([A-Za-z_][\w.]*)|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*""#
    ))
});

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
            self.loader()
                .clone()
                .load(&file)
                .iter()
                .filter(|data| data.as_dict().is_some())
                .for_each(|data| self.value(data));
        }
        for file in files_below(&folder.join("templates"), usize::MAX) {
            let Ok((text, origin)) = self.loader().read_text(&file) else {
                continue;
            };
            self.template(&text, &origin.at(1, 0));
            // Other files there may be meant for another program's templates.
            if file.extension().is_some_and(|extension| extension == "j2") {
                let text = Str::trusted(&*text, origin);
                self.syntax_errors
                    .extend(check_syntax(self.manager.engine(), &text, Source::File).err());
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
        if let Err(error) = check_syntax(self.manager.engine(), text, source) {
            self.note_syntax_error(Verdict::Refused, &error);
        }
    }

    fn condition(&mut self, condition: &Value) {
        let Some((text, origin)) = condition.as_text().zip(condition.origin()) else {
            return;
        };
        self.expression(text, origin);
        // With a template in it, the text of the expression is known only in a run.
        if !is_template(text) && !text.trim().is_empty() {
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
                if let Some(origin) = text.origin().filter(|_| is_template(text)) {
                    self.template(text, origin);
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

    fn template(&mut self, text: &str, origin: &Origin) {
        let (mut line, mut counted) = (origin.line, 0);
        for tag in TAGS
            .captures_iter(text)
            .flatten()
            .filter_map(|found| found.get(1))
        {
            line += text[counted..tag.start()].matches('\n').count() as u32;
            counted = tag.start();
            self.expression(tag.as_str(), &origin.at(line, 0));
        }
    }

    fn expression(&mut self, text: &str, origin: &Origin) {
        let kinds = [
            PluginKind::Lookup,
            PluginKind::Filter,
            PluginKind::Filter,
            PluginKind::Test,
        ];
        for found in NAMES.captures_iter(text).flatten() {
            for (kind, name) in kinds
                .into_iter()
                .zip(1..)
                .filter_map(|(kind, group)| Some((kind, found.get(group)?)))
            {
                self.function(kind, name.as_str(), Some(origin));
            }
        }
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
