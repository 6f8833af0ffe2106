//! Which tasks are sure to fail a run if they are wrong.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Block, Item, Keyword, TagFilter, Task};
use crate::value::Value;

/// The ids of the tasks that every host comes to, and whose failure is the host's.
pub fn certain_tasks(block: &Block, tags: &TagFilter) -> HashSet<u64> {
    let may_end = |task: &Task| task.meta().is_some_and(|name| name.starts_with("end_"));
    let is_certain = |task: &&Arc<Task>| {
        task.keywords.when.is_empty()
            && task.looping.is_none()
            && task.failed_when.is_empty()
            && !task.keywords.as_dict().flag(Keyword::IgnoreErrors.name())
            && task.keywords.tags.iter().all(Value::is_plain)
            && tags.chooses(&task.keywords.tags)
    };

    let all = block.all_tasks().into_iter();
    let reached: HashSet<_> = all.take_while(|it| !may_end(it)).map(|it| it.id).collect();
    let certain = unrescued(block).into_iter().filter(is_certain);
    let ids = certain.map(|task| task.id);
    ids.filter(|id| reached.contains(id)).collect()
}

fn unrescued(block: &Block) -> Vec<&Arc<Task>> {
    let main = block.tasks.iter().filter(|_| block.rescue.is_empty());
    let tasks = main.chain(&block.always).flat_map(|item| match item {
        Item::Task(task) => vec![task],
        Item::Block(block) => unrescued(block),
    });
    tasks.collect()
}
