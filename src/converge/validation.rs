//! What can be found wrong with a playbook before any connection is made.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use crate::action::{check_literal_options, missing_source};
use crate::error::Error;
use crate::event;
use crate::executor::{missing_installations, prepare_play};
use crate::playbook::{Kind, Play, Playbook, TagFilter, Task, certain_tasks};
use crate::python::Manuals;
use crate::value::Value;
use crate::vars::VariableManager;

/// Gives the playbook with only the chosen play in it, or every fault that is sure to fail the
/// run. The others are warnings. `skips_ahead` tells whether the user may leave out any task.
pub fn validate(
    path: &Path,
    chosen: Option<&str>,
    manager: &Arc<VariableManager>,
    tags: &TagFilter,
    skips_ahead: bool,
) -> Result<Playbook, Vec<Error>> {
    let (loaded, mut faults) = Playbook::load_past_faults(path, manager);
    let mut playbook = loaded.map_err(|error| [&faults[..], &[error]].concat())?;
    if let Some(name) = chosen {
        let unknown = choose_play(&mut playbook, name, manager);
        // A play that could not be loaded may be the one.
        faults.extend(unknown.filter(|_| faults.is_empty()));
    }

    let loader = manager.engine().loader();
    let mut manuals = Manuals::default();
    for (number, play) in playbook.plays.iter().enumerate() {
        faults.extend(missing_installations(play, tags, loader));

        let tasks = play.compile(false);
        let is_reached = LazyCell::new(|| !skips_ahead && has_hosts(play, number, manager));
        let certain = certain_tasks(&tasks, tags);
        for block in [&tasks, &play.contents.handlers_as_block()] {
            for task in block.all_tasks() {
                for fault in check_literal_options(task, loader, &mut manuals) {
                    match certain.contains(&task.id) && *is_reached {
                        true => faults.push(fault),
                        false => event::warn_of("If this task runs, it will fail", &fault),
                    }
                }
                if certain.contains(&task.id)
                    && let Some(src) = missing_source(task, loader)
                {
                    let warning = format!(
                        "'{src}' was not found. Unless an earlier task makes it, this task will fail."
                    );
                    event::warn_at(warning, src.origin());
                }
            }
        }
    }
    if faults.is_empty() && tags.narrows() && !has_task_for(tags, &playbook) {
        faults.push(nothing_chosen());
    }

    // What later plays say of themselves may depend on what earlier ones find, or on a prompt.
    if let Some(first) = playbook
        .plays
        .first()
        .filter(|play| play.prompts.is_empty())
    {
        faults.extend(
            prepare_play(first, manager, None)
                .and_then(|play| play.check())
                .err(),
        );
    }

    // A role that is used twice has its faults once.
    let mut seen = HashSet::new();
    faults.retain(|fault| seen.insert((fault.message().to_owned(), fault.origin().cloned())));
    faults.sort_by_key(|fault| {
        fault
            .origin()
            .map(|origin| (origin.file.clone(), origin.line))
    });

    if faults.is_empty() {
        Ok(playbook)
    } else {
        Err(faults)
    }
}

pub(super) fn nothing_chosen() -> Error {
    Error::general("The tags and the limit leave no task to run.")
        .with_help("--list-tags and --list-hosts show what there is to choose from.")
}

/// Whether any host is known to take part, before earlier plays have added theirs.
fn has_hosts(play: &Play, number: usize, manager: &Arc<VariableManager>) -> bool {
    let (hosts, _for_its_turn) = event::holding_warnings(|| {
        let play = prepare_play(play, manager, None)?;
        manager.with_inventory(|inventory| inventory.select(&play.options.hosts))
    });
    hosts.map_or(number == 0, |hosts| !hosts.is_empty())
}

/// Only the run can tell what an include or a templated tag comes to.
fn has_task_for(filter: &TagFilter, playbook: &Playbook) -> bool {
    let may_count = |task: &Arc<Task>| {
        let tags = &task.keywords.tags;
        let is_written = task.kind != Kind::Implicit && task.origin.is_some();
        !tags.iter().all(Value::is_plain)
            || is_written && filter.chooses(tags) && (task.is_include() || filter.asks_for(tags))
    };
    let mut plays = playbook.plays.iter();
    plays.any(|play| play.compile(false).all_tasks().into_iter().any(may_count))
}

/// Gives an error if no play has the name.
fn choose_play(
    playbook: &mut Playbook,
    name: &str,
    manager: &Arc<VariableManager>,
) -> Option<Error> {
    let name_of = |play: &Play| match &play.contents.name {
        written if written.may_be_template() => {
            prepare_play(play, manager, None).map_or(written.clone(), |it| it.options.name)
        }
        written => written.clone(),
    };
    let names: Vec<_> = playbook.plays.iter().map(name_of).collect();
    playbook.plays.retain(|play| name_of(play) == name);

    playbook.plays.is_empty().then(|| {
        let error = Error::general(format!(
            "{} has no play named '{name}'.",
            playbook.path.display()
        ));
        error.with_help(format!("Its plays are: {}", names.join(", ")))
    })
}
