//! The processes that tine starts on the controller: their limits, what they share, and their end.

pub mod children;
pub mod environment;
pub mod open_files;
pub mod peer;
pub mod shared_memory;
pub mod system;
