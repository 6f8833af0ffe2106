//! What travels between a worker and a host, and the program that receives it there.
//!
//! A worker packs each task into a [`Payload`] and sends it in a frame of the [`protocol`] to the
//! runner. The controller links only the first two.

mod archive;
pub mod protocol;
#[cfg(any(feature = "runner", test))]
pub mod runner;
pub mod seal;

pub use archive::{AsyncJob, Foreign, Interpreter, Job, PROGRAM, Payload};

/// How long the clock for the times of files may stand still on any Linux.
pub const LONGEST_TICK: std::time::Duration = std::time::Duration::from_millis(10);
