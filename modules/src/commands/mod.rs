//! Modules that run something, or wait for it.

mod async_status;
mod command;
mod ping;
mod wait_for;

pub use async_status::AsyncStatus;
pub use command::Command;
pub use ping::Ping;
pub use wait_for::WaitFor;
