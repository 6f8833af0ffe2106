//! The payload format, the wire protocol and the runner.
