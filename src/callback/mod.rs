//! Turns events into text. Only this folder and `cli` write to the terminal.

mod colour;
mod default;
mod diff;
mod display;
mod minimal;
mod recap;
mod render;
mod source;
mod terminal;
mod yaml_result;

use std::sync::Arc;

pub use display::{Display, Stream};
pub use terminal::restore_terminal;

use crate::error::{Error, Result};
use crate::event::Callback;
use crate::playbook::short_name;

/// The callback that owns standard output.
pub fn stdout_callback(name: &str, display: &Arc<Display>) -> Result<Box<dyn Callback>> {
    match short_name(name) {
        "default" => Ok(Box::new(default::DefaultCallback::new(display.clone()))),
        "minimal" => Ok(Box::new(minimal::Minimal { display: display.clone(), on_one_line: false })),
        "oneline" => Ok(Box::new(minimal::Minimal { display: display.clone(), on_one_line: true })),
        _ => Err(Error::general(format!("tine does not support the stdout callback '{name}'."))
            .with_help("tine has default, minimal and oneline.")),
    }
}
