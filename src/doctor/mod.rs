//! Reads a project and tells what a run would need. It connects to no host.

mod changes;
mod plays;
mod templates;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use crate::config::{Change, Installation, Release, Setting};
use crate::error::{Cause, Error, ErrorKind};
use crate::event;
use crate::loader::{Loader, PluginKind, short_name, split_qualified};
use crate::python::Manuals;
use crate::value::Origin;
use crate::vars::VariableManager;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Native,
    NeedsPython,
    /// It depends on what only a run knows.
    Unknown,
    /// It is missing or refused, but only a task with a condition would come to it.
    Optional,
    Missing,
    Refused,
}

/// By verdict, kind of thing and name, the first place where each is used.
pub type Findings = BTreeMap<(Verdict, &'static str, String), Option<Origin>>;

/// For each change between releases, the files and lines that it may touch.
pub type Changes = HashMap<Change, BTreeSet<(String, u32)>>;

/// The plugins that a setting or a keyword names, and those of each kind that are tine's own.
const OWN_PLUGINS: [(&str, &str); 5] = [
    ("connection", "ssh smart local"),
    ("become method", "sudo su"),
    ("shell", "sh csh fish"),
    ("callback", "default minimal oneline tree junit"),
    ("cache", "memory jsonfile"),
];

struct Examination<'a> {
    manager: &'a Arc<VariableManager>,
    findings: Findings,
    changes: Changes,
    /// Files, folders and includes that have been looked at.
    seen: HashSet<String>,
    /// Of template files. They stand unless some task or lookup `sets_delimiters` of its own.
    syntax_errors: Vec<Error>,
    sets_delimiters: bool,
    /// The tasks at hand are behind an include that has a condition.
    is_optional: bool,
    /// The ids of the tasks that have nothing to keep them from running, or from failing the run.
    certain: HashSet<u64>,
    manuals: Manuals,
    /// Those that have `check_mode`, unless it is plainly true. Each with its place.
    outside_check_mode: IndexSet<String>,
}

/// `has_stand_in` is asked about a plugin's kind and name.
pub fn examine(
    playbooks: &[PathBuf],
    manager: &Arc<VariableManager>,
    has_stand_in: impl Fn(&str, &str) -> bool,
) -> Findings {
    let mut examination = Examination::of(playbooks, manager);
    let findings = std::mem::take(&mut examination.findings);
    for ((verdict, kind, name), origin) in findings {
        let is_native = verdict == Verdict::NeedsPython && has_stand_in(kind, &name);
        let verdict = if is_native { Verdict::Native } else { verdict };
        examination.note(verdict, kind, &name, origin.as_ref());
    }

    let needs_python = examination
        .findings
        .keys()
        .any(|(verdict, ..)| *verdict == Verdict::NeedsPython);
    if needs_python && Installation::find().is_none() {
        examination.note(
            Verdict::Missing,
            "program",
            "ansible-core, for what needs Python",
            None,
        );
    }

    let needs_plugins = examination
        .findings
        .keys()
        .any(|(verdict, kind, ..)| *verdict == Verdict::NeedsPython && *kind != "module");
    if needs_plugins {
        examination.require_plugin_host();
    }
    examination.findings
}

/// What would mean something else under another release than the one that is being matched. The
/// findings are of what could not be read.
pub fn compare(
    playbooks: &[PathBuf],
    manager: &Arc<VariableManager>,
    other: Release,
) -> (Changes, Findings) {
    let mut examination = Examination::of(playbooks, manager);
    examination.changes_in_files();
    examination.changes_in_settings(other);

    let Examination {
        mut changes,
        mut findings,
        ..
    } = examination;
    changes.retain(|change, _| other.has(*change) != manager.config().has(*change));
    findings.retain(|(verdict, kind, _), _| {
        *verdict >= Verdict::Unknown && matches!(*kind, "playbook" | "include")
    });
    (changes, findings)
}

/// The tasks that may really run in a check, and the includes that may hold further ones. The
/// configuration must be that of a check.
pub fn tasks_outside_check_mode(
    playbooks: &[PathBuf],
    manager: &Arc<VariableManager>,
) -> Vec<String> {
    let examination = Examination::of(playbooks, manager);
    let findings = examination.findings.iter();
    let unopened = findings
        .filter(|((verdict, kind, _), _)| *verdict == Verdict::Unknown && *kind == "include");
    let unopened = unopened.map(|((.., name), origin)| {
        let place = origin.as_ref().map(event::brief_place).unwrap_or_default();
        format!("Any such task in {name}, which only a run can open  {place}")
    });
    examination
        .outside_check_mode
        .into_iter()
        .chain(unopened)
        .collect()
}

/// The files in a folder, and in its `playbooks`, that are lists of plays.
pub fn playbooks_in(folder: &Path, loader: &Loader) -> Vec<PathBuf> {
    let is_playbook = |path: &PathBuf| match loader.load(path) {
        Ok(data) => data
            .as_items()
            .iter()
            .flat_map(|it| it.as_dict())
            .flat_map(|it| it.keys())
            .any(|key| matches!(short_name(&key.to_text()), "hosts" | "import_playbook")),
        // A playbook that is broken is worth a finding.
        Err(_) => {
            std::fs::read(path).is_ok_and(|text| String::from_utf8_lossy(&text).contains("hosts:"))
        }
    };
    let files = [folder.into(), folder.join("playbooks")]
        .into_iter()
        .flat_map(|it: PathBuf| matching(&it, "*.y*ml"));
    files.filter(is_playbook).collect()
}

fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!(
        "{}/{pattern}",
        glob::Pattern::escape(&folder.to_string_lossy())
    );
    glob::glob(&pattern)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|path| path.is_file())
        .collect()
}

impl<'a> Examination<'a> {
    fn of(playbooks: &[PathBuf], manager: &'a Arc<VariableManager>) -> Self {
        let mut examination = Examination {
            manager,
            findings: Findings::new(),
            changes: Changes::new(),
            seen: HashSet::new(),
            syntax_errors: Vec::new(),
            sets_delimiters: false,
            is_optional: false,
            certain: HashSet::new(),
            manuals: Manuals::default(),
            outside_check_mode: IndexSet::new(),
        };

        examination.settings();
        // What loading warns of is among the findings.
        event::holding_warnings(|| playbooks.iter().for_each(|path| examination.playbook(path)));
        examination.judge_template_files();
        examination
    }

    fn loader(&self) -> &Arc<Loader> {
        self.manager.engine().loader()
    }

    fn note(&mut self, verdict: Verdict, kind: &'static str, name: &str, origin: Option<&Origin>) {
        let verdict = match verdict {
            Verdict::Missing | Verdict::Refused if self.is_optional => Verdict::Optional,
            verdict => verdict,
        };
        self.findings
            .entry((verdict, kind, name.into()))
            .or_insert_with(|| origin.cloned());
    }

    fn is_new(&mut self, key: impl std::fmt::Display) -> bool {
        self.seen.insert(key.to_string())
    }

    fn note_error(&mut self, kind: &'static str, error: &Error) {
        let is_missing =
            error.kind() == ErrorKind::FileNotFound || error.cause() == Some(&Cause::NotInstalled);
        let verdict = match error.kind() {
            ErrorKind::Undefined => Verdict::Unknown,
            _ if is_missing => Verdict::Missing,
            _ => Verdict::Refused,
        };
        self.note(
            verdict,
            kind,
            error.message().lines().next().unwrap_or_default(),
            error.origin(),
        );
    }

    fn settings(&mut self) {
        let config = self.manager.config();
        let named = [
            ("connection", Setting::Transport),
            ("callback", Setting::StdoutCallback),
            ("callback", Setting::CallbacksEnabled),
            ("cache", Setting::CachePlugin),
        ];
        for (kind, setting) in named {
            config
                .words(setting)
                .for_each(|name| self.plugin(kind, name, config.get(setting).origin()));
        }
        if !config.flag(Setting::NativeModules) {
            self.note(
                Verdict::NeedsPython,
                "setting",
                "native_modules = false",
                None,
            );
        }
        for name in config
            .words(Setting::VariablePluginsEnabled)
            .filter(|it| short_name(it) != "host_group_vars")
        {
            self.plugin("vars plugin", name, None);
        }
    }

    /// Those that run only because they lie in the project.
    fn unasked_plugins(&mut self) {
        for (kind, word) in [
            (PluginKind::Callback, "callback"),
            (PluginKind::Vars, "vars plugin"),
        ] {
            for (name, file) in &self.loader().local_plugins(kind).files {
                self.note(
                    Verdict::NeedsPython,
                    word,
                    name,
                    Some(&Origin::of_file(file)),
                );
            }
        }
    }

    fn require_plugin_host(&mut self) {
        if Installation::find().is_some() && Installation::for_plugins().is_none() {
            let name = "a second ansible-core, of 2.19 or later, for plugins";
            self.note(Verdict::Missing, "program", name, None);
        }
    }

    /// Without Python, nothing tells whether a file of filters or tests replaces built-in ones.
    fn unreadable_plugins(&mut self) {
        if Installation::for_plugins().is_some() {
            return;
        }
        for (kind, word) in [
            (PluginKind::Filter, "filter plugin"),
            (PluginKind::Test, "test plugin"),
        ] {
            for (name, file) in &self.loader().local_plugins(kind).files {
                self.note(Verdict::Unknown, word, name, Some(&Origin::of_file(file)));
            }
        }
    }

    fn plugin(&mut self, kind: &'static str, name: &str, origin: Option<&Origin>) {
        let short = short_name(name);
        let is_own = OWN_PLUGINS
            .iter()
            .any(|(of, own)| *of == kind && own.split(' ').any(|it| it == short));
        let verdict = match split_qualified(short) {
            _ if is_own => Verdict::Native,
            _ if crate::template::is_template(name) => Verdict::Unknown,
            Some((collection, _)) if self.loader().find_collection(collection).is_none() => {
                Verdict::Missing
            }
            _ => Verdict::NeedsPython,
        };
        self.note(verdict, kind, short, origin);
    }
}
