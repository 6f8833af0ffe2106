//! Playbooks as typed objects. Inheritance is settled while loading: a task holds every keyword and
//! variable layer that reaches it, so later code never walks up to a block, a role or a play.

mod action;
mod amendment;
mod argument_spec;
mod bare_include;
mod block;
mod builder;
mod certainty;
mod description;
mod faults;
mod fields;
mod file;
mod include;
mod inheritance;
pub mod key_value;
mod keyword;
mod options;
mod parent;
mod play;
mod role;
mod role_entry;
mod tags;
mod task;
mod vetting;

pub use action::{Action, is_all_template, is_command, takes_raw_params};
pub use amendment::Amendments;
pub use argument_spec::PlaySpec;
pub use block::{Block, Item, main_tasks};
pub use builder::Builder;
pub use certainty::certain_tasks;
pub use faults::Faults;
pub use file::Playbook;
pub use include::IncludeRequest;
pub use keyword::{Keyword, Keywords, Type};
pub use options::{RenderedOptions, RenderedPrompt};
pub use play::{Contents, Play, Surroundings};
pub use role::Role;
pub use tags::{TagFilter, render_tags};
pub use task::{Kind, Loop, Task};
