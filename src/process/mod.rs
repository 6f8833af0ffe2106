//! The programs that tine starts on the controller: their limits, and their end.

pub mod children;
pub mod open_files;
