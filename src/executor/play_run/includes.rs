//! Opens what a round's hosts have asked to include, once for all that ask for the same.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::{PlayRun, Round};
use crate::dict;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{self, Event, Stage, TaskResult};
use crate::inventory::HostId;
use crate::playbook::{Block, Builder, IncludeRequest, Item, Kind, Task, main_tasks};
use crate::value::Str;

impl PlayRun<'_, '_> {
    pub(super) fn open_includes(&mut self, round: &mut Round, hosts: &[HostId]) -> Result<()> {
        let mut parts: IndexMap<HostId, Vec<Item>> = IndexMap::new();
        let (mut opened, mut failed) = (Vec::new(), IndexSet::new());
        for ((request, _), hosts) in group(std::mem::take(&mut round.includes), hosts) {
            match self.open(&round.task, &request) {
                Ok((name, block)) => {
                    let names: Vec<_> = hosts.iter().map(|host| self.name(*host)).collect();
                    names
                        .iter()
                        .for_each(|name| self.queue.stats.of(name).ok += 1);
                    self.queue.callback.on(Event::Included {
                        name: &name,
                        hosts: &names,
                        label: request.label.as_ref(),
                    });
                    hosts
                        .iter()
                        .for_each(|host| parts.entry(*host).or_default().push(block.clone()));
                    opened.push(block);
                }
                Err(error) if error.kind() == ErrorKind::Parser => return Err(error),
                Err(error) => {
                    self.report_failed_include(round, &request, &hosts, &error);
                    failed.extend(hosts);
                }
            }
        }
        self.strategy.schedule(Block::of(opened).all_tasks());
        for host in failed {
            self.roster.mark_failed(host);
            self.fail_host(host);
            round.failed.push(host);
        }
        parts
            .into_iter()
            .for_each(|(host, parts)| self.iterator.add_included(host, parts));
        // A role may have brought vars plugins.
        if round.task.kind == Kind::IncludeRole {
            self.queue.manager.commit()
        } else {
            Ok(())
        }
    }

    fn open(&mut self, statement: &Task, request: &IncludeRequest) -> Result<(Str, Item)> {
        let known_blocks = self.contents.handlers.len();
        let mut builder = Builder {
            manager: &self.queue.manager,
            contents: &mut self.contents,
            tolerate_unknown_actions: false,
        };
        let (name, mut block) = builder.include(statement, request)?;
        self.iterator
            .handlers
            .extend(self.contents.handlers[known_blocks..].concat());
        if statement.is_handler() {
            // Among handlers, Ansible drops `rescue` and `always`, and tags choose nothing.
            block = Block::of(
                main_tasks(&block.tasks)
                    .into_iter()
                    .map(Item::Task)
                    .collect(),
            );
        } else {
            let mut scope = self.scope(statement, None)?;
            scope.overlay = request.loop_vars.as_dict().cloned().unwrap_or_default();
            block = self
                .queue
                .options
                .tags
                .apply(&block, &scope.templar(self.queue.manager.engine()))?;
        }
        Ok((name, block.into()))
    }

    fn report_failed_include(
        &mut self,
        round: &Round,
        request: &IncludeRequest,
        hosts: &[HostId],
        error: &Error,
    ) {
        event::error(error.clone());
        let mut data = dict! { "failed" => true, "changed" => false, "reason" => error.message() };
        if round.task.kind == Kind::IncludeTasks {
            data.insert("include", request.name());
        }
        let result = TaskResult {
            data,
            is_loop: round.task.looping.is_some(),
            ..TaskResult::default()
        };
        for name in hosts.iter().map(|host| self.queue.manager.host_name(*host)) {
            self.queue.stats.of(&name).failed += 1;
            self.queue.callback.on(Event::Result {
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
        let mut repeats: HashMap<_, usize> = HashMap::new();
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
