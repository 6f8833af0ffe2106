//! tine's controller and workers. Each subject uses only those listed before it.

pub mod value;

pub mod error;

pub mod event;
