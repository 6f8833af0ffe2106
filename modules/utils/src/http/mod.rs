//! An HTTP client that behaves as Python's `urllib` does.

pub mod auth;
pub mod client;
mod cookies;
mod curl;
pub mod fetch;
pub mod message;
mod transport;
mod unix_socket;
pub mod url;
