//! The tasks of a batch that events have named. A callback plugin may ask for the variables of any
//! of them, and names it by its id.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::config::Config;
use crate::event::TaskInfo;
use crate::playbook::Task;
use crate::value::Str;

/// Its clones share one list.
#[derive(Clone, Default)]
pub struct AnnouncedTasks(Arc<Mutex<HashMap<u64, Arc<Task>>>>);

impl AnnouncedTasks {
    /// Describes the task for an event, and keeps it. `name` is rendered.
    pub fn describe(&self, task: &Arc<Task>, name: Option<Str>, config: &Config) -> TaskInfo {
        self.tasks().insert(task.id, task.clone());
        task.describe(name, config)
    }

    pub fn get(&self, id: u64) -> Option<Arc<Task>> {
        self.tasks().get(&id).cloned()
    }

    fn tasks(&self) -> MutexGuard<'_, HashMap<u64, Arc<Task>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
