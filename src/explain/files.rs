//! `--path`: which tasks manage a file.

use std::path::Path;

use indexmap::IndexMap;
use tine_utils::pattern::Glob;

use super::doubts::Rival;
use crate::event::{Status, TaskResult};
use crate::template::as_glob;
use crate::value::{Dict, Value};

const PATH_OPTIONS: [&str; 6] = [
    "dest",
    "path",
    "destfile",
    "name",
    "sysctl_file",
    "cron_file",
];

/// They have a `path`, and only look at it.
const READERS: &str = "fetch find mount_facts slurp stat wait_for win_stat";

/// They fill or change the whole of a folder.
const FILLERS: &str = "copy git subversion synchronize unarchive";

/// The files that modules write without being told to.
const USUAL_FILES: [(&str, &str); 9] = [
    ("group", "/etc/group"),
    ("hostname", "/etc/hostname"),
    ("locale_gen", "/etc/locale.gen"),
    ("mount", "/etc/fstab"),
    ("pam_limits", "/etc/security/limits.conf"),
    ("sysctl", "/etc/sysctl.conf"),
    ("timezone", "/etc/localtime"),
    ("user", "/etc/passwd"),
    ("user", "/etc/shadow"),
];

/// The surest comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    /// Its path is a template, of which nothing can be told.
    MayHaveAnyPath,
    /// A command has the path among its words.
    Mentions,
    /// The task may not run, works on a folder above, or has a path that only a run can tell.
    MayManage,
    Manages,
}

pub struct Search {
    path: String,
    /// Each with its module.
    pub found: IndexMap<Rival, (String, Tie)>,
    /// The includes that only a run can open.
    pub unopened: Vec<Rival>,
}

impl Search {
    pub fn new(path: &str) -> Search {
        Search {
            path: path.into(),
            found: IndexMap::new(),
            unopened: Vec::new(),
        }
    }

    /// Takes in the result of a task or an item. `written` are its arguments before rendering.
    pub fn note(
        &mut self,
        task: &Rival,
        action: &str,
        written: &Dict,
        result: &TaskResult,
        is_sure: bool,
    ) {
        let module = action.rsplit('.').next().unwrap_or_default();
        let account = result.notes.account.as_deref();
        let is_idle = result.notes.false_condition.is_some() || result.is_loop;
        if is_idle || is_among(module, READERS) || account.is_some_and(|it| it.only_computes) {
            return;
        }

        let rendered = account.map(|it| &it.args).filter(|args| !args.is_empty());
        let tie = rendered.and_then(|args| self.tie_of(module, args));
        let is_open = rendered.is_none() || !is_sure || result.status() == Status::Failed;
        let tie = tie.or_else(|| self.tie_of_templates(written).filter(|_| is_open));
        let tie = tie.filter(|it| *it != Tie::MayHaveAnyPath || rendered.is_none());

        if let Some(tie) = tie {
            let tie = if is_sure {
                tie
            } else {
                tie.min(Tie::MayManage)
            };
            let (_, best) = self
                .found
                .entry(task.clone())
                .or_insert((module.into(), tie));
            *best = tie.max(*best);
        }
    }

    fn tie_of(&self, module: &str, args: &Dict) -> Option<Tie> {
        let wanted = Path::new(&self.path);
        let text = |name| args.get(name).and_then(Value::as_str);
        if matches!(module, "command" | "shell" | "raw" | "script") {
            let words = Value::from(args.clone()).to_string();
            return words.contains(&self.path).then_some(Tie::Mentions);
        }

        let given = PATH_OPTIONS.into_iter().filter_map(text);
        let given = Vec::from_iter(given.filter(|it| it.contains('/')).map(Path::new));
        let source = text("src").and_then(|it| Path::new(it).file_name());
        let is_named =
            |path: &&Path| *path == wanted || source.is_some_and(|it| path.join(it) == wanted);
        let is_usual =
            (given.is_empty() || module == "mount") && USUAL_FILES.contains(&(module, &self.path));
        if is_usual || given.iter().any(is_named) {
            return Some(Tie::Manages);
        }

        let is_on = |name| args.get(name).and_then(Value::to_bool) == Some(true);
        let reaches_down = is_among(module, FILLERS) && !args.contains("content")
            || is_on("recurse")
            || (module == "file" && text("state") == Some("absent"));
        let is_below = given.iter().any(|path| wanted.starts_with(path));
        (reaches_down && is_below).then_some(Tie::MayManage)
    }

    /// For a path that may come to ours.
    fn tie_of_templates(&self, written: &Dict) -> Option<Tie> {
        let paths = ["dest", "path"]
            .into_iter()
            .filter_map(|name| written.get(name)?.as_str());

        let patterns = paths.map(as_glob);
        let fitting = patterns.filter(|it| Glob::new(it).matches(&self.path));
        let ties = fitting.map(|it| match it.trim_matches(['*', '/']) {
            "" => Tie::MayHaveAnyPath,
            _ => Tie::MayManage,
        });
        ties.max()
    }
}

fn is_among(module: &str, names: &str) -> bool {
    names.split(' ').any(|name| name == module)
}
