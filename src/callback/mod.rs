//! Turns events into text. Only this folder and `cli` write to the terminal.

mod alignment;
mod area;
mod colour;
mod default;
mod diff;
mod display;
mod early_end;
mod former_secrets;
mod junit;
pub mod masked;
mod minimal;
mod outlet;
mod plugins;
mod profile;
mod recap;
mod render;
mod reports;
mod running;
pub mod sink;
mod source;
mod stand_ins;
mod status;
mod steering;
mod terminal;
mod yaml_result;

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::event::{Callback, Event, Steering};
use crate::loader::{Loader, PluginKind, short_name};
use crate::python;
use crate::template::Templar;
use crate::value::Dict;
use crate::vars::VariableManager;
use render::Notation;

pub use diff::without_volatile;
pub use display::{Display, Stream};
pub use early_end::host_list;
pub use outlet::Outlet;
pub use profile::Profile;
pub use render::details_ahead;
pub use running::{Running, brief_time, counted};
pub use terminal::restore_terminal;

/// Whether the installed callback is one that tine stands in for.
pub fn has_stand_in(name: &str, loader: &Loader) -> bool {
    stand_ins::Known::find(name, loader).is_some()
}

/// Whether a run would have a callback in Python, which may change its variables.
pub fn may_steer(loader: &Loader) -> bool {
    python::may_have_unasked_callbacks(loader)
        || plugins::enabled(loader).any(|name| !has_stand_in(name, loader))
}

/// The callback that owns standard output, and any others that are enabled.
pub struct Callbacks {
    /// `None` where tasks and their results are not to be shown.
    stdout_name: Option<String>,
    loads_others: bool,
    loader: Arc<Loader>,
    /// They may set a callback's options.
    extra_vars: Dict,
    templar: Templar,
    display: Arc<Display>,
    native: Vec<Box<dyn Callback>>,
    plugins: Option<plugins::Plugins>,
    status: Option<status::StatusArea>,
    pub profile: Option<Profile>,
    /// Whether an early end is explained, on standard error.
    pub explains_early_end: bool,
}

impl Callbacks {
    pub fn new(
        stdout_name: &str,
        loads_others: bool,
        manager: &VariableManager,
        display: &Arc<Display>,
    ) -> Callbacks {
        let stdout_name = Some(stdout_name.into());
        let loader = manager.engine().loader().clone();
        let display = display.clone();
        Callbacks {
            stdout_name,
            loads_others,
            loader,
            extra_vars: manager.extra_vars(),
            templar: Templar::new(manager.engine(), Arc::new(manager.extra_vars())),
            display,
            native: Vec::new(),
            plugins: None,
            status: None,
            profile: None,
            explains_early_end: false,
        }
    }

    pub fn hide_tasks(&mut self) {
        self.stdout_name = None;
    }

    /// Has no effect unless standard output is a terminal.
    pub fn show_status_area(&mut self) {
        self.status = status::StatusArea::start(&self.display);
    }

    fn native_stdout(&self, name: &str) -> Result<Option<Box<dyn Callback>>> {
        let default =
            |notation| default::DefaultCallback::new(self.display.clone(), notation, &self.templar);
        if let Some(known) = stand_ins::Known::yaml(name, &self.loader) {
            known.announce(&self.loader)?;
            return Ok(Some(Box::new(default(Notation::YamlCallback))));
        }

        let own = self.loader.find_plugin(PluginKind::Callback, name);
        Ok(match short_name(name) {
            _ if own.is_some() => None,
            "default" => Some(Box::new(default(Notation::Configured))),
            name @ ("minimal" | "oneline") => Some(Box::new(minimal::Minimal {
                display: self.display.clone(),
                on_one_line: name == "oneline",
            })),
            _ => None,
        })
    }

    /// What does the work of all the other callbacks, if none of them needs Python.
    ///
    /// Beside a plugin in Python there are no stand-ins: it may come before or after them, and may
    /// catch what they print.
    fn stand_ins(&self) -> Result<Option<Vec<Box<dyn Callback>>>> {
        if !self.loads_others {
            return Ok(Some(Vec::new()));
        } else if python::may_have_unasked_callbacks(&self.loader) {
            return Ok(None);
        }
        stand_ins::for_all(plugins::enabled(&self.loader), &self.loader, &self.display)
    }
}

impl Callback for Callbacks {
    fn prepare(&mut self) -> Result<()> {
        if !self.native.is_empty() || self.plugins.is_some() {
            return Ok(());
        }

        if let Some(name) = &self.stdout_name {
            if name.is_empty() {
                return Err(Error::general("The setting stdout_callback is empty."));
            }
            self.native.extend(self.native_stdout(name)?);
        }
        let stdout = self
            .stdout_name
            .as_deref()
            .filter(|_| self.native.is_empty());
        self.native.extend(reports::enabled(
            self.loads_others,
            &self.loader,
            &self.display,
        ));

        if stdout.is_none()
            && let Some(stand_ins) = self.stand_ins()?
        {
            // They only print, between tasks that may not be shown.
            let is_shown = self.stdout_name.is_some();
            self.native
                .extend(stand_ins.into_iter().filter(|_| is_shown));
            return Ok(());
        }

        // A plugin that owns the output may leave a line unfinished, or move the cursor.
        self.status.take_if(|_| stdout.is_some());
        self.plugins = Some(plugins::Plugins::load(
            stdout,
            self.loads_others,
            self.stdout_name.is_none(),
            &self.extra_vars,
            &self.loader,
            &self.display,
        )?);
        Ok(())
    }

    fn steering(&mut self) -> Result<Vec<Steering>> {
        self.plugins
            .as_ref()
            .map_or(Ok(Vec::new()), plugins::Plugins::steering)
    }

    fn may_change_tasks(&self) -> bool {
        self.plugins
            .as_ref()
            .is_some_and(plugins::Plugins::may_change_tasks)
    }

    fn wants_arguments(&self) -> bool {
        self.plugins.is_some()
    }

    fn on(&mut self, event: Event) {
        if self
            .plugins
            .as_ref()
            .is_some_and(plugins::Plugins::have_ended_run)
        {
            return;
        }
        self.status.iter_mut().for_each(|status| status.on(event));
        self.profile
            .iter_mut()
            .for_each(|profile| profile.note(event));
        self.native.iter_mut().for_each(|native| native.on(event));

        match event {
            Event::EndedEarly(end) if self.explains_early_end => {
                self.display.early_end(end, Stream::Err)
            }
            Event::Waiting if self.stdout_name.is_none() || self.plugins.is_some() => {
                self.display.flush()
            }
            _ => self.plugins.iter().for_each(|plugins| plugins.on(event)),
        }
    }
}
