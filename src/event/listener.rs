//! Following a run, ahead of the user's callbacks.

use super::{Callback, Event, Steering, TaskInfo, TaskResult};
use crate::error::Result;

pub trait Listener {
    fn hear(&mut self, event: Event);

    /// See [`Callback::pardons`].
    fn pardons(&mut self, _host: &str, _task: &TaskInfo, _failure: &TaskResult) -> bool {
        false
    }
}

/// The listener hears each event first. The callbacks still guard and steer the run.
pub struct Overheard<'a, L> {
    pub listener: L,
    pub callbacks: &'a mut dyn Callback,
}

impl<L: Listener> Callback for Overheard<'_, L> {
    fn prepare(&mut self) -> Result<()> {
        self.callbacks.prepare()
    }

    fn on(&mut self, event: Event) {
        self.listener.hear(event);
        self.callbacks.on(event);
    }

    fn pardons(&mut self, host: &str, task: &TaskInfo, failure: &TaskResult) -> bool {
        self.listener.pardons(host, task, failure)
    }

    fn wants_arguments(&self) -> bool {
        self.callbacks.wants_arguments()
    }

    fn steering(&mut self) -> Result<Vec<Steering>> {
        self.callbacks.steering()
    }

    fn may_change_tasks(&self) -> bool {
        self.callbacks.may_change_tasks()
    }
}
