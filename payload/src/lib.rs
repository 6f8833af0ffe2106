//! What travels between a worker and a host, and the program that receives it there.
//!
//! A worker packs each task into a [`Payload`] and sends it in a frame of the [`protocol`] to the [`runner`].

mod archive;
pub mod protocol;
pub mod runner;

pub use archive::{AsyncJob, Foreign, Interpreter, Job, PROGRAM, Payload};
