//! Runs playbooks.
//!
//! In the controller, [`PlaybookExecutor`] cuts plays into batches, and [`TaskQueueManager`] runs
//! each: a strategy picks tasks from the `PlayIterator`, and `workers` sends them out. In a worker,
//! `TaskExecutor` runs one task for one host.

mod announced;
mod batches;
mod enquiries;
mod errands;
mod expected_hosts;
mod handlers;
mod messages;
mod play_iterator;
mod play_run;
mod playbook_executor;
mod prompts;
mod queue;
mod spawner;
mod strategy;
mod task_executor;
mod task_queue_manager;
mod worker;
mod workers;

pub use errands::{Errand, Finding, Visit};
pub use messages::Conduct;
pub use playbook_executor::{PlaybookExecutor, missing_installations, prepare_play};
pub use spawner::Spawner;
pub use strategy::Strategy;
pub use task_queue_manager::{PreparedPlay, RunOptions, TaskQueueManager};

/// Templates and data nest, up to their stated limits, by recursion. The memory is only reserved.
pub const STACK_SIZE: usize = 256 << 20;
