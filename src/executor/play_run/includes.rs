//! Opens what a round's hosts have asked to include, once for all that ask for the same.

use indexmap::{IndexMap, IndexSet};

use foldhash::HashMap;

use super::{PlayRun, Round, scope_of};
use crate::config::Change;
use crate::dict;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{self, Event, Stage, TaskResult};
use crate::inventory::HostId;
use crate::playbook::{
    Block, Builder, Contents, Faults, IncludeRequest, Item, Kind, Task, main_tasks,
};
use crate::value::{Str, Value};

pub(super) struct Opened {
    /// Of the file or the role.
    name: Str,
    pub block: Item,
    /// Even before tags have chosen.
    is_empty: bool,
}

impl PlayRun<'_, '_> {
    pub(super) fn open_includes(&mut self, round: &mut Round) -> Result<()> {
        let mut blocks_by_host: IndexMap<HostId, Vec<Item>> = IndexMap::new();
        let mut opened = Vec::new();
        let mut failed = IndexSet::new();

        let groups = group(std::mem::take(&mut round.includes), &round.hosts);
        if !self.manager.config().has(Change::RoleFilesDifferByHost) {
            warn_of_merged_files(&round.task, groups.keys().map(|(request, _)| request));
        }

        for ((request, _), hosts) in groups {
            match self.open_for_play(&round.task, &request) {
                Ok(Opened {
                    name,
                    block,
                    is_empty,
                }) => {
                    let is_reported = self.manager.config().has(Change::EveryIncludeCounts)
                        || (round.task.kind == Kind::IncludeTasks && !is_empty);
                    if is_reported {
                        self.report_include(&name, &request, &hosts);
                    }
                    for host in hosts {
                        blocks_by_host.entry(host).or_default().push(block.clone());
                    }
                    opened.push(block);
                }
                Err(error) if error.kind() == ErrorKind::Parser => return Err(error),
                Err(error) => {
                    self.report_failed_include(round, &request, &hosts, &error);
                    failed.extend(hosts);
                }
            }
        }

        let opened = Block::of(opened);
        self.strategy.schedule(opened.all_tasks());
        let loader = self.manager.engine().loader();
        self.python_ahead.foresee(opened.all_tasks(), loader);
        for host in failed {
            self.hosts.fail_outright(host);
            round.failed_results.push(host);
        }
        for (host, blocks) in blocks_by_host {
            self.hosts.iterator.add_included(host, blocks);
        }

        // A role may have brought vars plugins.
        if round.task.kind == Kind::IncludeRole {
            self.manager.commit()?;
        }
        Ok(())
    }

    fn open_for_play(&mut self, statement: &Task, request: &IncludeRequest) -> Result<Opened> {
        let known_blocks = self.contents.handlers.len();
        let mut contents = std::mem::take(&mut self.contents);
        let opened = self.open(statement, request, &mut contents);
        self.contents = contents;

        let loader = self.manager.engine().loader();
        for handler in self.contents.handlers[known_blocks..].iter().flatten() {
            let handler = self
                .play
                .amendments
                .apply(handler, self.play.play, loader)?;
            self.hosts.iterator.handlers.push(handler);
        }
        opened
    }

    /// Changes nothing but `contents`.
    pub(super) fn open(
        &self,
        statement: &Task,
        request: &IncludeRequest,
        contents: &mut Contents,
    ) -> Result<Opened> {
        let mut builder = Builder {
            manager: self.manager,
            contents,
            tolerate_unknown_actions: false,
            faults: Faults::default(),
        };
        let (name, block) = builder.include(statement, request)?;
        let is_empty = block.is_empty();
        let loader = self.manager.engine().loader();
        let block = self
            .play
            .amendments
            .apply_to_block(block, self.play.play, loader)?;

        // Among handlers, Ansible drops `rescue` and `always`, and tags choose nothing.
        if statement.is_handler() {
            let tasks = main_tasks(&block.tasks).into_iter().map(Item::Task);
            let block = Block::of(tasks.collect()).into();
            return Ok(Opened {
                name,
                block,
                is_empty,
            });
        }

        let mut scope = scope_of(statement, None, self.manager, contents, &self.hosts)?;
        scope.overlay = request.loop_vars.as_dict().cloned().unwrap_or_default();
        let templar = scope.templar(self.manager.engine());
        let block = self.options.tags.apply(&block, &templar)?.into();
        Ok(Opened {
            name,
            block,
            is_empty,
        })
    }

    fn report_include(&mut self, name: &str, request: &IncludeRequest, hosts: &[HostId]) {
        let hosts: Vec<_> = hosts.iter().map(|host| self.name(*host)).collect();
        for host in &hosts {
            self.stats.of(host).ok += 1;
        }

        self.callback.on(Event::Included {
            name,
            hosts: &hosts,
            label: request.label.as_ref(),
        });
    }

    fn report_failed_include(
        &mut self,
        round: &Round,
        request: &IncludeRequest,
        hosts: &[HostId],
        error: &Error,
    ) {
        let mut result = TaskResult {
            data: dict! { "failed" => true, "changed" => false },
            is_loop: round.task.looping.is_some(),
            ..TaskResult::default()
        };
        if self.manager.config().has(Change::UnifiedResults) {
            result.data.insert("msg", error.message());
            result.error = Some(error.clone());
        } else {
            event::error(error.clone());
            result.data.insert("reason", error.message());
            if round.task.kind == Kind::IncludeTasks {
                result.data.insert("include", request.name());
            }
        }

        for host in hosts {
            let name = self.name(*host);
            self.stats.of(&name).failed += 1;
            self.callback.on(Event::Result {
                stage: Stage::Final,
                host: &name,
                task: &round.info,
                result: &result,
            });
        }
    }
}

/// The hosts of each request. A host that asks for the same thing again gets it again, so the key
/// counts repeats.
fn group(
    mut requests: HashMap<HostId, Vec<IncludeRequest>>,
    hosts: &[HostId],
) -> IndexMap<(IncludeRequest, usize), Vec<HostId>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();

    for host in hosts {
        #[expect(
            clippy::mutable_key_type,
            reason = "what a dict caches is no part of its hash"
        )]
        let mut repeats: HashMap<_, usize> = HashMap::default();
        for request in requests.remove(host).unwrap_or_default() {
            let repeat = *repeats
                .entry(request.clone())
                .and_modify(|count| *count += 1)
                .or_default();
            groups.entry((request, repeat)).or_default().push(*host);
        }
    }

    groups
}

/// Before 2.20, Ansible took two requests for the same if only the role's files differed.
fn warn_of_merged_files<'r>(statement: &Task, requests: impl Iterator<Item = &'r IncludeRequest>) {
    #[expect(
        clippy::mutable_key_type,
        reason = "what a dict caches is no part of its hash"
    )]
    let mut first_of = HashMap::default();
    for request in requests.filter(|_| statement.kind == Kind::IncludeRole) {
        let mut rest = request.args.as_dict().cloned().unwrap_or_default();
        rest.retain(|name, _| !name.to_text().ends_with("_from"));

        let first = first_of.entry((Value::from(rest), &request.loop_vars));
        if *first.or_insert(&request.args) != &request.args {
            let warning = "Each host gets its own files of this role. Before 2.20, ansible-core gives all hosts those of the first.";
            return event::warn_at(warning, statement.origin.as_ref());
        }
    }
}
