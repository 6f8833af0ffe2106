//! All that can be found wrong with a playbook before any connection is made.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use crate::action::check_literal_options;
use crate::error::Error;
use crate::executor::{missing_installations, prepare_play};
use crate::playbook::{Play, Playbook, TagFilter};
use crate::python::Manuals;
use crate::vars::VariableManager;

/// Gives the playbook with only the chosen play in it, or every finding.
pub fn validate(
    path: &Path,
    chosen: Option<&str>,
    manager: &Arc<VariableManager>,
    tags: &TagFilter,
) -> Result<Playbook, Vec<Error>> {
    let (loaded, mut faults) = Playbook::load_past_faults(path, manager);
    let mut playbook = loaded.map_err(|error| [&faults[..], &[error]].concat())?;
    if let Some(name) = chosen {
        let unknown = choose_play(&mut playbook, name, manager);
        // A play that could not be loaded may be the one.
        faults.extend(unknown.filter(|_| faults.is_empty()));
    }

    let mut manuals = Manuals::default();
    for play in &playbook.plays {
        faults.extend(missing_installations(play, tags, manager.engine().loader()));
        for block in [play.compile(false), play.contents.handlers_as_block()] {
            for task in block.all_tasks() {
                faults.extend(check_literal_options(
                    task,
                    manager.engine().loader(),
                    &mut manuals,
                ));
            }
        }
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
