//! Which handlers a notification stands for.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::error::Result;
use crate::event;
use crate::playbook::Task;
use crate::value::Str;

#[derive(Default)]
pub struct HandlerNames {
    /// By task. A name is rendered once, without the variables of any host.
    rendered: HashMap<u64, Str>,
}

impl HandlerNames {
    pub fn name_of(&self, handler: &Task) -> Option<Str> {
        self.rendered
            .get(&handler.id)
            .or(handler.name.as_ref())
            .cloned()
    }

    /// One handler of that name, and one of each name among those that listen to it. As in Ansible,
    /// a later block beats an earlier one, but within a block the first wins. The numbers count
    /// through all blocks.
    pub fn find(
        &mut self,
        notification: &str,
        blocks: &[Vec<Arc<Task>>],
        render: impl Fn(&Task, &Str) -> Result<Str>,
    ) -> Vec<usize> {
        let mut numbers = 0..;
        let numbered: Vec<Vec<_>> = blocks
            .iter()
            .map(|block| block.iter().zip(&mut numbers).collect())
            .collect();
        let by_rank = || {
            numbered
                .iter()
                .rev()
                .flatten()
                .map(|(handler, number)| (*number, *handler))
        };

        let named = by_rank().find(|(_, it)| {
            self.render(it, &render)
                .is_some_and(|name| answers_to(it, &name, notification))
        });

        let mut seen = HashSet::new();
        let listening = by_rank()
            .filter(|(_, handler)| {
                handler
                    .listen
                    .iter()
                    .flatten()
                    .any(|topic| answers_to(handler, topic, notification))
            })
            .filter(|(_, handler)| self.name_of(handler).is_none_or(|name| seen.insert(name)));

        named
            .into_iter()
            .chain(listening)
            .map(|(index, _)| index)
            .collect()
    }

    fn render(
        &mut self,
        handler: &Task,
        render: impl Fn(&Task, &Str) -> Result<Str>,
    ) -> Option<Str> {
        let written = handler.name.as_ref()?;
        if !written.may_be_template() || self.rendered.contains_key(&handler.id) {
            return self.name_of(handler);
        }

        match render(handler, written) {
            Ok(name) => {
                self.rendered.insert(handler.id, name.clone());
                Some(name)
            }
            Err(error) => {
                if handler.listen.as_ref().is_none_or(Vec::is_empty) {
                    let cause = "it has no listen topics and the name could not be templated \
                        (host-specific variables are not supported in handler names)";
                    event::warn(format!(
                        "Handler '{written}' is unusable because {cause}. The error: {error}"
                    ));
                }
                None
            }
        }
    }
}

/// A role's handler also answers to `role : name`.
fn answers_to(handler: &Task, name: &str, notification: &str) -> bool {
    let role_name = notification
        .strip_suffix(name)
        .and_then(|rest| rest.strip_suffix(" : "));

    name == notification
        || handler
            .role()
            .zip(role_name)
            .is_some_and(|(role, asked)| role.name == asked || role.full_name() == asked)
}
