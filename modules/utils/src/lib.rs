//! What the controller and the modules share, as `module_utils` is in Ansible.
//!
//! Most of it is Python's behaviour, which playbooks can see and which is therefore written once:
//! how values print, how words and paths are split, and how arguments are checked. The rest is how
//! the two sides speak of a task.

#[macro_use]
pub mod report;
#[macro_use]
pub mod args;

pub mod call;
pub mod configparser;
pub mod delivery;
pub mod errno;
pub mod fragments;
pub mod http;
pub mod masker;
pub mod native;
pub mod os;
pub mod paths;
pub mod pattern;
pub mod release;
pub mod repr;
pub mod shlex;
pub mod sizes;
pub mod stand_ins;
pub mod surrogates;
pub mod value;
