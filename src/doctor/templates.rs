//! The filters, tests and lookups that a project's templates name.

use std::path::Path;
use std::sync::LazyLock;

use fancy_regex::Regex;

use super::{Examination, Verdict, matching};
use crate::loader::{PluginKind, short_name};
use crate::playbook::Task;
use crate::template::{Provider, provider};
use crate::value::{Origin, Value};

const VARIABLE_FOLDERS: [&str; 4] = ["defaults", "vars", "group_vars", "host_vars"];

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Group 1 is the inside of a tag. Comments and raw text match without it.
static TAGS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)\{#.*?#\}|\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw|\{[{%](.*?)[%}]\}"));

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
        for file in VARIABLE_FOLDERS.iter().flat_map(|name| matching(&folder.join(name), "**/*")) {
            // One that cannot be read, such as a vault without its password, may never be needed.
            self.loader().clone().load(&file).iter().for_each(|data| self.value(data));
        }
        for file in matching(&folder.join("templates"), "**/*") {
            let text = self.loader().read_text(&file).unwrap_or_default();
            self.template(&text, &Origin::of_file(&file).at(1, 0));
        }
    }

    pub(super) fn templates_of(&mut self, task: &Task) {
        let asserted = task.action.args.get("that").filter(|_| short_name(&task.action.written) == "assert");
        let conditions = [&task.keywords.when, &task.changed_when, &task.failed_when, &task.until];
        for condition in conditions.into_iter().flatten().chain(asserted.map(Value::as_items).unwrap_or_default()) {
            condition.origin().into_iter().for_each(|origin| self.expression(&condition.to_text(), origin));
        }
        self.value(&task.action.args.clone().into());
        self.value(&task.vars.clone().into());
        task.keywords.environment.iter().for_each(|value| self.value(value));
        if let Some(looping) = &task.looping {
            self.value(&looping.items);
            looping.lookup.iter().for_each(|name| self.function(PluginKind::Lookup, name, task.origin.as_ref()));
        }
    }

    pub(super) fn value(&mut self, value: &Value) {
        match value {
            Value::Str(text) => text.origin().into_iter().for_each(|origin| self.template(text, origin)),
            Value::List(items) => items.iter().for_each(|item| self.value(item)),
            Value::Dict(dict) => dict.values().for_each(|item| self.value(item)),
            _ => {}
        }
    }

    fn template(&mut self, text: &str, origin: &Origin) {
        let (mut line, mut counted) = (origin.line, 0);
        for tag in TAGS.captures_iter(text).flatten().filter_map(|found| found.get(1)) {
            line += text[counted..tag.start()].matches('\n').count() as u32;
            counted = tag.start();
            self.expression(tag.as_str(), &origin.at(line, 0));
        }
    }

    fn expression(&mut self, text: &str, origin: &Origin) {
        let kinds = [PluginKind::Lookup, PluginKind::Filter, PluginKind::Filter, PluginKind::Test];
        for found in NAMES.captures_iter(text).flatten() {
            for (kind, name) in kinds.into_iter().zip(1..).filter_map(|(kind, group)| Some((kind, found.get(group)?))) {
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
