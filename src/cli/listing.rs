//! `--list-hosts`, `--list-tasks`, `--list-tags` and `--syntax-check`, which connect to nothing.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::callback::Display;
use crate::error::Result;
use crate::executor::prepare_play;
use crate::playbook::{Kind, Play, Playbook, TagFilter, main_tasks, render_tags};
use crate::value::{Str, Value};
use crate::vars::VariableManager;

pub struct Listing {
    pub hosts: bool,
    pub tasks: bool,
    pub tags: bool,
    pub syntax: bool,
}

impl Listing {
    pub fn is_wanted(&self) -> bool {
        self.hosts || self.tasks || self.tags || self.syntax
    }

    /// Nothing is shown unless every playbook loads.
    pub fn show(
        &self,
        paths: &[PathBuf],
        manager: &Arc<VariableManager>,
        filter: &TagFilter,
        display: &Display,
    ) -> Result<()> {
        let mut text = String::new();
        for path in paths {
            text += &format!("\nplaybook: {}\n", path.display());
            for (play, number) in Playbook::load(path, manager, !self.syntax)?
                .plays
                .iter()
                .zip(1..)
            {
                text += &self.describe(play, number, manager, filter)?;
            }
        }
        display.print(&text);
        Ok(())
    }

    fn describe(
        &self,
        play: &Play,
        number: usize,
        manager: &Arc<VariableManager>,
        filter: &TagFilter,
    ) -> Result<String> {
        let prepared = prepare_play(play, manager, None)?;
        if self.syntax {
            return Ok(String::new());
        }

        let patterns = &prepared.options.hosts;
        let name = &prepared.options.name;
        let play_tags: BTreeSet<_> = play.keywords.tags.iter().map(Value::to_text).collect();
        let mut text = format!(
            "\n  play #{number} ({}): {name}\tTAGS: [{}]\n",
            patterns.join(","),
            joined(&play_tags, ",")
        );
        if self.hosts {
            let hosts = manager.with_inventory(|inventory| inventory.select(patterns))?;
            text += &format!(
                "    pattern: {}\n    hosts ({}):\n",
                Value::from_iter(patterns),
                hosts.len()
            );
            text.extend(
                hosts
                    .into_iter()
                    .map(|host| format!("      {}\n", manager.host_name(host))),
            );
        }
        if !self.tasks && !self.tags {
            return Ok(text);
        }

        let templar = prepared
            .contents
            .scope(manager, &[], None)?
            .templar(manager.engine());
        let mut tasks = String::from("    tasks:\n");
        let mut all_tags = play_tags.clone();

        for task in main_tasks(&filter.apply(&play.compile(false), &templar)?.tasks)
            .iter()
            .filter(|it| it.kind != Kind::Implicit)
        {
            let mut tags = play_tags.clone();
            tags.extend(
                render_tags(&task.keywords.tags, &templar)?
                    .iter()
                    .map(Value::to_text),
            );
            let title = task.name.as_ref().map_or_else(
                || task.action.written.to_string(),
                |name| task.title(Some(name)),
            );
            tasks += &format!("      {title}\tTAGS: [{}]\n", joined(&tags, ", "));
            all_tags.extend(tags);
        }

        text.extend(self.tasks.then_some(tasks));
        text.extend(
            self.tags
                .then(|| format!("      TASK TAGS: [{}]\n", joined(&all_tags, ", "))),
        );
        Ok(text)
    }
}

fn joined(tags: &BTreeSet<Str>, separator: &str) -> String {
    tags.iter()
        .map(Str::as_str)
        .collect::<Vec<_>>()
        .join(separator)
}
