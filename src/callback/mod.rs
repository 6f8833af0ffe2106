//! Turns events into text. Only this folder and `cli` write to the terminal.

mod colour;
mod default;
mod diff;
mod display;
mod junit;
mod minimal;
mod plugins;
mod recap;
mod render;
mod reports;
mod source;
mod terminal;
mod yaml_result;

use std::sync::Arc;

pub use display::{Display, Stream};
pub use terminal::restore_terminal;

use crate::error::Result;
use crate::event::{Callback, Event};
use crate::loader::{Loader, PluginKind, short_name};

/// The callback that owns standard output, and any others that are enabled.
pub struct Callbacks {
    stdout_name: String,
    loads_others: bool,
    loader: Arc<Loader>,
    display: Arc<Display>,
    native: Vec<Box<dyn Callback>>,
    plugins: Option<plugins::Plugins>,
}

impl Callbacks {
    pub fn new(stdout_name: &str, loads_others: bool, loader: &Arc<Loader>, display: &Arc<Display>) -> Callbacks {
        let (stdout_name, loader, display) = (stdout_name.into(), loader.clone(), display.clone());
        Callbacks { stdout_name, loads_others, loader, display, native: Vec::new(), plugins: None }
    }

    fn native_stdout(&self) -> Option<Box<dyn Callback>> {
        let display = self.display.clone();
        match short_name(&self.stdout_name) {
            _ if self.loader.find_plugin(PluginKind::Callback, &self.stdout_name).is_some() => None,
            "default" => Some(Box::new(default::DefaultCallback::new(display))),
            name @ ("minimal" | "oneline") => {
                Some(Box::new(minimal::Minimal { display, on_one_line: name == "oneline" }))
            }
            _ => None,
        }
    }
}

impl Callback for Callbacks {
    fn prepare(&mut self) -> Result<()> {
        if !self.native.is_empty() || self.plugins.is_some() {
            return Ok(());
        }
        self.native.extend(self.native_stdout());
        let stdout = self.native.is_empty().then_some(self.stdout_name.as_str());
        self.native.extend(reports::enabled(self.loads_others, &self.loader, &self.display));
        if stdout.is_some() || (self.loads_others && plugins::are_any_enabled(&self.loader)) {
            self.plugins = Some(plugins::Plugins::load(stdout, self.loads_others, &self.loader, &self.display)?);
        }
        Ok(())
    }

    fn on(&mut self, event: Event) {
        self.native.iter_mut().for_each(|native| native.on(event));
        self.plugins.iter().for_each(|plugins| plugins.on(event));
    }
}
