//! Plays and their tasks, with every include whose name can be told or guessed.

use std::path::Path;

use super::{Examination, Verdict, matching};
use crate::action::{Route, check_literal_options, missing_source};
use crate::error::Result;
use crate::event::brief_place;
use crate::executor::{Strategy, prepare_play};
use crate::loader::Loader;
use crate::playbook::key_value::RAW_PARAMS;
use crate::playbook::{
    Block, Builder, Contents, Faults, IncludeRequest, Item, Keyword, Kind, Play, Playbook,
    TagFilter, Task, certain_tasks,
};
use crate::python::{Code, code_of};
use crate::template::{as_glob, is_template};
use crate::value::{Dict, Value};

/// The variables in which a host names a plugin.
const HOST_PLUGINS: [(&str, &str); 3] = [
    ("connection", "ansible_connection"),
    ("become method", "ansible_become_method"),
    ("shell", "ansible_shell_type"),
];

impl Examination<'_> {
    pub(super) fn playbook(&mut self, path: &Path) {
        match Playbook::load(path, self.manager, true) {
            Ok(playbook) => playbook.plays.iter().for_each(|play| self.play(play)),
            Err(error) => self.note_error("playbook", &error),
        }
        self.unasked_plugins();
        self.unreadable_plugins();
    }

    fn play(&mut self, play: &Play) {
        if let Err(error) = self.hosts_and_strategy(play) {
            self.note_error("play", &error.at(play.origin.as_ref()));
        }
        self.folder(&play.folder);
        self.value(&play.contents.vars.clone().into());

        let mut contents = play.contents.clone();
        self.block(&play.compile(false), &mut contents);
        // Included roles have brought their handlers by now.
        contents
            .handlers
            .concat()
            .iter()
            .for_each(|handler| self.task(handler, &mut contents));
    }

    fn hosts_and_strategy(&mut self, play: &Play) -> Result<()> {
        let manager = self.manager;
        let prepared = prepare_play(play, manager, None)?;
        match Strategy::named(&prepared.options.strategy, &[]) {
            Ok(_) => self.note(
                Verdict::Native,
                "strategy",
                &prepared.options.strategy,
                None,
            ),
            Err(_) => self.note(
                Verdict::Refused,
                "strategy",
                &prepared.options.strategy,
                play.origin.as_ref(),
            ),
        }

        for host in manager.with_inventory(|inventory| inventory.select(&prepared.options.hosts))? {
            let scope = prepared
                .contents
                .scope(manager, &[], Some(&manager.host_name(host)))?;
            let templar = scope.templar(manager.engine());
            for (kind, variable) in HOST_PLUGINS {
                if let Ok(Some(name)) = templar.variable(variable) {
                    self.plugin(kind, &name.to_text(), name.origin());
                }
            }
        }
        Ok(())
    }

    fn block(&mut self, block: &Block, contents: &mut Contents) {
        self.certain.extend(certain_tasks(block, &TagFilter::all()));
        self.items(&block.tasks, contents);
    }

    fn items(&mut self, items: &[Item], contents: &mut Contents) {
        for item in items {
            match item {
                Item::Task(task) => self.task(task, contents),
                Item::Block(block) => {
                    [&block.tasks, &block.rescue, &block.always]
                        .iter()
                        .for_each(|items| self.items(items, contents));
                }
            }
        }
    }

    fn task(&mut self, task: &Task, contents: &mut Contents) {
        task.role()
            .into_iter()
            .for_each(|role| self.folder(&role.path));
        self.templates_of(task);
        self.changes_in_task(task);
        self.changes_in_bare_conditions(task, contents);
        for (kind, keyword) in [
            ("connection", Keyword::Connection),
            ("become method", Keyword::BecomeMethod),
        ] {
            let name = task.keywords.written(keyword, self.manager.config());
            if name.origin().is_some() {
                self.plugin(kind, &name.to_text(), name.origin());
            }
        }

        match task.kind {
            Kind::Action => {
                self.action(task);
                self.options(task);
            }
            Kind::IncludeTasks | Kind::IncludeRole => {
                let was_optional = self.is_optional;
                self.is_optional |= may_be_skipped(task);
                self.include(task, contents);
                self.is_optional = was_optional;
            }
            Kind::Meta | Kind::Implicit | Kind::ImportTasks | Kind::ImportRole => {}
        }
    }

    fn action(&mut self, task: &Task) {
        let written = &task.action.written;
        let origin = task.origin.as_ref();
        let check_mode = task
            .keywords
            .written(Keyword::CheckMode, self.manager.config());
        if check_mode.to_bool() != Some(true) {
            let place = origin.map(brief_place).unwrap_or_default();
            let title = task.title(task.name.as_deref());
            self.outside_check_mode.insert(format!("{title}  {place}"));
        }

        if is_template(written) {
            return self.note(Verdict::Unknown, "module", written, origin);
        }
        let Ok(resolved) = self
            .loader()
            .resolve_action(written, &task.keywords.collections)
        else {
            return self.note(Verdict::Missing, "module", written, origin);
        };

        let verdict = match Route::to_the_host(&resolved, self.loader()) {
            Route::NativeAction(_) | Route::NativeModule(_) => Verdict::Native,
            // Where both exist, the file in Python only holds the documentation.
            Route::ModuleFile(file) if file.with_extension("ps1").is_file() => {
                self.require_plugin_host();
                Verdict::NeedsPython
            }
            Route::ModuleFile(file) if stands_alone(&file, self.loader()) => Verdict::Native,
            Route::ModuleFile(_) | Route::CoreModule { .. } => Verdict::NeedsPython,
            Route::PythonAction { .. } => {
                self.require_plugin_host();
                Verdict::NeedsPython
            }
            Route::NotFound => Verdict::Missing,
        };
        self.note(
            verdict,
            "module",
            resolved.name.trim_start_matches("ansible.builtin."),
            origin,
        );
    }

    fn options(&mut self, task: &Task) {
        let loader = self.manager.engine().loader();
        let is_certain = self.certain.contains(&task.id);
        for fault in check_literal_options(task, loader, &mut self.manuals) {
            let verdict = if is_certain {
                Verdict::Refused
            } else {
                Verdict::Optional
            };
            self.note(verdict, "option", fault.message(), fault.origin());
        }

        if let Some(src) = missing_source(task, loader) {
            let finding = format!("{src}, which is missing unless an earlier task makes it");
            self.note(Verdict::Unknown, "file", &finding, src.origin());
        }
    }

    fn include(&mut self, task: &Task, contents: &mut Contents) {
        let Some(args) = self.arguments_to_try(task, contents) else {
            let written = request(&task.action.args).name();
            return self.note(Verdict::Unknown, "include", &written, task.origin.as_ref());
        };

        for request in args.iter().map(request) {
            if self.is_new(format_args!("{:?} {}", task.origin, request.args)) {
                let mut builder = Builder {
                    manager: self.manager,
                    contents,
                    tolerate_unknown_actions: true,
                    faults: Faults::default(),
                };
                match builder.include(task, &request) {
                    Ok((_, block)) => self.block(&block, contents),
                    Err(error) => self.note_error("include", &error),
                }
            }
        }
    }

    /// A file whose name depends on the host may be any beside the task that fits the rest of the
    /// name.
    fn arguments_to_try(&self, task: &Task, contents: &Contents) -> Option<Vec<Dict>> {
        let args = &task.action.args;
        let name = request(args).name();
        let templar = contents
            .scope(self.manager, &[&task.layers], None)
            .ok()?
            .templar(self.manager.engine());

        let mut naming = args.clone();
        naming.remove("apply");
        if let Ok(Value::Dict(rendered)) = templar.render(&naming.into()) {
            let mut args = args.clone();
            args.update(&rendered);
            return Some(vec![args]);
        }

        let pattern = as_glob(&name);
        let own_file = Path::new(&*task.origin.as_ref()?.file);
        let is_guessable = task.kind == Kind::IncludeTasks && pattern != "*" && task.in_role;
        let files = matching(own_file.parent().filter(|_| is_guessable)?, &pattern);
        let tried = files
            .iter()
            .filter(|file| *file != own_file)
            .map(|file| crate::dict! { RAW_PARAMS => file });
        Some(tried.collect::<Vec<_>>()).filter(|tried| !tried.is_empty())
    }
}

fn may_be_skipped(task: &Task) -> bool {
    !task.keywords.when.is_empty() || !TagFilter::all().chooses(&task.keywords.tags)
}

fn request(args: &Dict) -> IncludeRequest {
    IncludeRequest {
        args: args.clone().into(),
        loop_vars: Dict::new().into(),
        label: None,
    }
}

/// Whether a module needs nothing of ansible-core.
fn stands_alone(module: &Path, loader: &Loader) -> bool {
    code_of(module, loader).is_ok_and(|code| !matches!(*code, Code::Python { .. }))
}
