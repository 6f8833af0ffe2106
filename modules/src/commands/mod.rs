//! Modules that run something, or wait for it.

mod command;
mod ping;

pub use command::Command;
pub use ping::Ping;
