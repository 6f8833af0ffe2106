//! What the engine reports. Callbacks turn it into text; nothing else prints.

mod notice;

pub use notice::{Notice, deprecated, error, notify, set_listener, verbose, verbosity, warn, warn_at};
