//! The places in a project whose meaning depends on the release, as far as reading can tell.

use std::path::Path;

use super::{Examination, matching};
use crate::config::{Change, Release, Setting};
use crate::loader::short_name;
use crate::playbook::{Contents, Keyword, Task};
use crate::template::{Source, changes_in, is_template};
use crate::value::{Dict, Origin, Str, Value};

/// A module, the option that a call must have, if any, and what has changed for such a call. Only
/// those are here that can leave a host, or a task's status, another.
#[rustfmt::skip]
const CALLS: &[(&str, &str, Change)] = &[
    ("apt", "clean", Change::AptCleanIsChange),
    ("apt", "deb", Change::DebDependenciesAreAutomatic),
    ("apt", "upgrade", Change::UpgradeCountsRemovals),
    ("apt_repository", "", Change::SourceLinesAreChecked),
    ("blockinfile", "", Change::EditsReadText),
    ("copy", "directory_mode", Change::CopyLeavesFilledFolders),
    ("copy", "remote_src", Change::RemoteCopyKeepsSource),
    ("deb822_repository", "", Change::Deb822FieldsSorted),
    ("deb822_repository", "", Change::Deb822KeepsName),
    ("dpkg_selections", "", Change::SelectionNeedsPackage),
    ("find", "contains", Change::FindStopsAtUndecodable),
    ("getent", "service", Change::GetentServiceNeedsGlibc),
    ("git", "", Change::GitKeepsLocalCommits),
    ("git", "track_submodules", Change::SubmodulesTrackTheirBranch),
    ("include_vars", "extensions", Change::IncludeVarsWantsLists),
    ("lineinfile", "", Change::EditsReadText),
    ("pip", "editable", Change::PipEditsEachPackage),
    ("replace", "", Change::EditsReadText),
    ("stat", "get_md5", Change::NoGetMd5),
    ("unarchive", "", Change::TarComparesContent),
    ("uri", "force", Change::UriHeedsForce),
    ("user", "seuser", Change::SeuserNeedsSelinux),
];

/// The actions that may give up on the controller.
const READERS: [&str; 6] = ["assemble", "copy", "script", "template", "unarchive", "uri"];

/// What a template may read of a result, and has changed.
const RESULT_PARTS: [(&str, Change); 3] = [
    (".skipped", Change::UnifiedResults),
    (".invocation", Change::UnifiedResults),
    ("non-zero return code", Change::CommandFailureIsSentence),
];

impl Examination<'_> {
    fn note_change(&mut self, change: Change, origin: Option<&Origin>) {
        let place = origin.map(|origin| (origin.file.to_string(), origin.line));
        self.changes.entry(change).or_default().extend(place);
    }

    pub(super) fn changes_in_template(&mut self, text: &Str, source: Source) {
        for affected in changes_in(self.manager.engine(), text, source) {
            let origin = super::templates::place_of(text, source, affected.line);
            self.note_change(affected.change, origin.as_ref());
        }
        for (part, change) in RESULT_PARTS {
            if let Some(start) = text.find(part) {
                let line = text[..start].matches('\n').count() as u32 + 1;
                self.note_change(
                    change,
                    super::templates::place_of(text, source, line).as_ref(),
                );
            }
        }
    }

    pub(super) fn changes_in_task(&mut self, task: &Task) {
        let action = short_name(&task.action.written);
        let args = &task.action.args;
        let keyword = |keyword| task.keywords.written(keyword, self.manager.config());
        let is_templated = |value: Value| value.as_str().is_some_and(is_template);
        let has_text = |name, is_it: fn(&str) -> bool| {
            args.get(name).and_then(Value::as_str).is_some_and(is_it)
        };
        let lookup = task.looping.as_ref().and_then(|it| it.lookup.as_deref());

        let of_calls = CALLS.iter().map(|(module, option, change)| {
            (
                *module == action && (option.is_empty() || args.contains(option)),
                *change,
            )
        });
        let others = [
            (
                action == "set_fact" && args.values().any(is_boolean_word),
                Change::SetFactKeepsText,
            ),
            (
                action == "group_by" && has_text("key", may_have_space),
                Change::GroupByKeepsSpaces,
            ),
            (
                action == "user" && args.contains("append") && !args.contains("groups"),
                Change::AppendNeedsGroups,
            ),
            (
                action == "pip" && has_text("virtualenv", |it| !it.starts_with(['/', '~', '{'])),
                Change::VirtualenvIsAbsolute,
            ),
            (
                action == "uri" && has_text("body_format", |it| it == "form-multipart"),
                Change::MultipartIsRaw,
            ),
            (
                action == "apt" && has_text("name", |it| it.contains(">=")),
                Change::AptHeedsLeastVersion,
            ),
            (
                action == "apt_repository" && has_text("repo", |it| it.starts_with("ppa:")),
                Change::PpaOverHttps,
            ),
            (
                READERS.contains(&action)
                    && !(task.failed_when.is_empty() && task.until.is_empty()),
                Change::ActionFaultsAreFinal,
            ),
            (
                keyword(Keyword::AnyErrorsFatal).is_truthy(),
                Change::FatalErrorsInterrupt,
            ),
            (
                lookup.map(short_name) == Some("password"),
                Change::PasswordTermWins,
            ),
            (
                task.until.is_empty() && keyword(Keyword::Retries).is_truthy(),
                Change::RetriesWithoutUntil,
            ),
            (
                is_templated(keyword(Keyword::IgnoreErrors)),
                Change::IgnoreErrorsCoversLoop,
            ),
            (
                is_templated(keyword(Keyword::AnyErrorsFatal)),
                Change::ActionsRenderLate,
            ),
            (
                keyword(Keyword::DelegateTo).as_str() == Some(""),
                Change::EmptyDelegateFails,
            ),
        ];

        for (_, change) in Vec::from_iter(of_calls.chain(others).filter(|(applies, _)| *applies)) {
            self.note_change(change, task.origin.as_ref());
        }
    }

    /// `when: name`, where the play or a role gives that variable a value that is no boolean.
    pub(super) fn changes_in_bare_conditions(&mut self, task: &Task, contents: &Contents) {
        let Ok(scope) = contents.scope(self.manager, &[&task.layers], None) else {
            return;
        };

        for condition in task.keywords.when.iter().filter_map(Value::as_text) {
            // `and` and `or` give one of their operands.
            let operands = condition.split(" and ").flat_map(|part| part.split(" or "));
            let mut values = operands.filter_map(|operand| {
                let mut path = operand.trim().split('.');
                let variable = scope.stored(path.next()?)?;
                path.try_fold(variable, |value, key| value.get(key).cloned())
            });

            let is_no_boolean =
                |it: Value| it.as_bool().is_none() && !it.as_str().is_some_and(is_template);
            if values.any(is_no_boolean) {
                self.note_change(Change::BooleanConditions, condition.origin());
            }
        }
    }

    /// Old ways of writing are gone from a task once it is loaded, so they are looked for in the
    /// files.
    pub(super) fn changes_in_files(&mut self) {
        for file in self.loader().loaded_files() {
            let Ok(data) = self.loader().load(&file) else {
                continue;
            };
            if data.origin().is_some_and(|origin| origin.is_secret) {
                self.note_change(Change::SecretsAreMasked, Some(&Origin::of_file(&file)));
            }
            self.changes_in_data(&data);
        }
    }

    fn changes_in_data(&mut self, data: &Value) {
        match data {
            Value::Vaulted(text) => self.note_change(Change::SecretsAreMasked, text.origin()),
            Value::Dict(dict) => dict.values().for_each(|it| self.changes_in_data(it)),
            Value::List(items) => {
                for item in items {
                    item.as_dict().inspect(|entry| self.changes_in_entry(entry));
                    self.changes_in_data(item);
                }
            }
            _ => {}
        }
    }

    /// `entry` may be a play, a role or a task.
    fn changes_in_entry(&mut self, entry: &Dict) {
        for (key, value) in entry {
            let has_folder = |(key, file): (&Value, &Value)| {
                key.to_text().ends_with("_from") && file.to_text().contains('/')
            };
            let change = match (short_name(&key.to_text()), value) {
                ("include", Value::Str(_)) => Change::NoBareInclude,
                ("vars", Value::List(_)) => Change::VarsAreMappings,
                ("import_role", Value::Dict(args)) if args.iter().any(has_folder) => {
                    Change::RoleFilesInFolders
                }
                _ => continue,
            };
            self.note_change(change, key.origin());
        }
    }

    /// Settings that only one of the two releases reads.
    pub(super) fn changes_in_settings(&mut self, other: Release) {
        let config = self.manager.config();
        for (setting, change) in Setting::renamed() {
            let values = [config.release(), other].map(|release| {
                let value = config.resolve(&setting.definition_in(release));
                value.map(|(value, _)| value).unwrap_or_default()
            });
            if values[0] != values[1] {
                let origin = values
                    .iter()
                    .flat_map(Value::as_items)
                    .find_map(Value::origin);
                let file = config.file().map(Origin::of_file);
                self.note_change(change, origin.or(file.as_ref()));
            }
        }

        let sources = self
            .manager
            .with_inventory(|inventory| Value::from_iter(inventory.sources()));
        for source in sources.as_items() {
            for file in matching(Path::new(&*source.to_text()), "**/*.ini") {
                self.note_change(Change::IniInInventoryFolder, Some(&Origin::of_file(&file)));
            }
        }
    }
}

/// As text, and as the whole result of a template.
fn is_boolean_word(value: &Value) -> bool {
    const WORDS: [&str; 4] = ["yes", "no", "true", "false"];
    let text = value.as_str().unwrap_or_default().to_lowercase();
    let is_quoted = |word| {
        [format!("'{word}'"), format!("\"{word}\"")]
            .iter()
            .any(|it| text.contains(it))
    };
    WORDS.contains(&text.as_str()) || (is_template(&text) && WORDS.into_iter().any(is_quoted))
}

/// A variable may hold one, as the fact `distribution` does.
fn may_have_space(name: &str) -> bool {
    name.contains(' ') || is_template(name)
}
