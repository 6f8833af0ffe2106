//! Settings of the system that have a module to themselves.

mod cron;
mod hostname;
mod known_hosts;
mod sysctl;

pub use cron::Cron;
pub use hostname::Hostname;
pub use known_hosts::KnownHosts;
pub use sysctl::Sysctl;
