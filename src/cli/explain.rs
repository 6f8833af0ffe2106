//! `tine explain`

use std::cmp::Reverse;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use clap::Args;
use unicode_width::UnicodeWidthStr;

use super::Environment;
use super::options::RunningOptions;
use super::session::{Extras, Session, with_passwords};
use crate::callback::{self, Callbacks, Display, Stream};
use crate::config::{Config, Secrecy, Setting};
use crate::error::{Error, Result};
use crate::event::brief_place;
use crate::explain::{
    self, Explanation, Goal, Journey, Rival, Search, Tie, VariablePath, Viewpoint, explain,
};
use crate::playbook::{Playbook, TagFilter};
use crate::template::Templar;
use crate::value::json::{self, Format};
use crate::value::{Dict, Value};

const HIDDEN: &str = "(hidden, since a vault may have a part in it; --show-vaulted shows it)";

/// What a definition says is cut after this many characters. The value itself never is.
const MAX_DEFINITION_LENGTH: usize = 100;

/// Further tasks that may have a part in a value are counted.
const MAX_RIVALS: usize = 5;

#[derive(Args)]
#[command(
    override_usage = "tine explain [OPTIONS] HOST VARIABLE [PLAYBOOK [PLAY]]\n       \
    tine explain [OPTIONS] HOST --path FILE [PLAYBOOK [PLAY]]"
)]
pub struct ExplainCommand {
    /// The host's name in the inventory
    host: String,

    /// The variable, or a part of it such as web.port. Then the playbook, and the name of one play
    #[arg(value_name = "WORDS", num_args = 1..=3, required_unless_present = "path")]
    words: Vec<String>,

    /// See it as the first task of this name does
    #[arg(long, value_name = "NAME", conflicts_with = "path")]
    task: Option<String>,

    /// Name the tasks that manage this file on the host, in site.yml if no playbook is given
    #[arg(long, value_name = "FILE")]
    path: Option<String>,

    /// Find out by running the playbook in check mode
    #[arg(long)]
    run: bool,

    /// Show values that come from a vault
    #[arg(long)]
    show_vaulted: bool,

    #[command(flatten)]
    running: RunningOptions,
}

impl ExplainCommand {
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        self.running.configure(config)?;
        if self.run {
            config.set(Setting::CheckMode, true)?;
            config.secrecy = Secrecy::Strict;
        }
        if self.show_vaulted {
            config.secrecy = Secrecy::Shown;
        }
        Ok(())
    }

    /// Exits with 1 if there is no sure answer.
    pub fn run(&self, environment: Environment) -> Result<u8> {
        let Environment {
            mut config,
            display,
            spawner,
        } = environment;

        let mut words = self.words.iter().cloned();
        let variable = self.path.is_none().then(|| words.next()).flatten();
        let path = variable.as_deref().map(VariablePath::parse).transpose()?;
        let playbook = words
            .next()
            .or(self.path.as_ref().map(|_| "site.yml".into()));
        let goal = Goal {
            play: words.next(),
            task: self.task.clone(),
            variable: path.as_ref().map(|it| it.name.clone()),
            file: self.path.as_deref().map(Search::new),
        };
        if playbook.is_none() && (self.run || self.task.is_some()) {
            return Err(Error::options("--task and --run need a playbook."));
        }

        if self.run {
            config = with_passwords(&config, &display)?;
        }
        let extras = Extras {
            keeps_provenance: true,
            ..Extras::default()
        };
        let hosts = &self.running.hosts;
        let session = Session::open_with(config, hosts, playbook.as_slice(), extras, &display)?;
        let extra_vars = session.extra_var_sources.clone();
        let manager =
            session.into_variable_manager(playbook.as_ref().map(|_| TagFilter::all()).as_ref())?;

        let host = explain::find_host(&manager, &self.host)?;
        let mut journey = Journey::new(&manager, host, goal);
        let load = |path| Playbook::load(&PathBuf::from(path), &manager, !self.run).map(Rc::new);
        let playbook = playbook.map(load).transpose()?;
        let mut callbacks = Callbacks::new("default", true, &manager, &display);
        callbacks.hide_tasks();
        if let Some(playbook) = &playbook {
            match self.run {
                true => {
                    journey = explain::run(playbook, journey, spawner, &mut callbacks, &*display)?
                }
                false => explain::walk(playbook, &mut journey)?,
            }
            journey.not_found().map_or(Ok(()), Err)?;
        }

        match variable.zip(path) {
            Some((variable, path)) => {
                let viewpoint = Viewpoint::after(journey, playbook.as_deref(), &extra_vars)?;
                let templar = Templar::new(manager.engine(), Arc::new(Dict::new()));
                let code = self.show_variable(&variable, &path, &viewpoint, &templar, &display);
                if !self.run && callback::may_steer(manager.engine().loader()) {
                    display.print("  A callback in Python may change it. --run finds out.");
                }
                code
            }
            None => journey
                .goal
                .file
                .map_or(Ok(1), |it| self.show_managers(&it, &display)),
        }
    }

    fn show_variable(
        &self,
        variable: &str,
        path: &VariablePath,
        viewpoint: &Viewpoint,
        templar: &Templar,
        display: &Display,
    ) -> Result<u8> {
        let explanation = explain(viewpoint, path);
        let is_sure = explanation.rivals.is_empty() && !explanation.is_fleeting;
        let is_hidden = explanation.is_secret && !self.show_vaulted;

        let cannot_tell = |why| display.print(&format!("{variable} cannot be told: {why}."));
        match &explanation.value {
            _ if explanation.is_fleeting => cannot_tell("it is different each time"),
            _ if !is_sure && self.run => cannot_tell("check mode does not show what it would be"),
            _ if !is_sure => cannot_tell("it depends on the host. --run finds out"),
            Some(_) if is_hidden => display.print(&format!("{variable} = {HIDDEN}")),
            Some(Ok(value)) => display.print(&format!("{variable} = {}", as_json(value))),
            Some(Err(_)) | None => {}
        }
        self.show_definitions(&explanation, path, templar, display);

        for rival in explanation.rivals.iter().take(MAX_RIVALS) {
            let line = format!("  {} may have a part in it.", describe(rival));
            display.print_in(Setting::ColorChanged, Stream::Out, &line);
        }
        if let Some(rest @ 1..) = explanation.rivals.len().checked_sub(MAX_RIVALS) {
            display.print(&format!("  So may {rest} more."));
        }
        if is_sure && explanation.rests_on_facts && !self.run {
            display.print("  It rests on cached facts.");
        }
        if let Some(place) = viewpoint
            .place
            .as_ref()
            .filter(|_| explanation.value.is_some())
        {
            display.print(&format!("  It is seen {place}."));
        }

        match explanation.value {
            _ if !is_sure => Ok(1),
            Some(Err(error)) if !is_hidden => Err(error),
            Some(_) => Ok(0),
            None => {
                let message = format!("'{}' is not defined for {}.", path.name, self.host);
                Err(Error::general(message).suggesting(&path.name, viewpoint.names()?))
            }
        }
    }

    fn show_managers(&self, search: &Search, display: &Display) -> Result<u8> {
        let mut found = Vec::from_iter(&search.found);
        found.sort_by_key(|(_, (_, tie))| Reverse(*tie));

        for (task, (module, tie)) in found {
            let (words, colour) = match tie {
                Tie::Manages => ("manages it", Setting::ColorOk),
                Tie::MayManage => ("may manage it", Setting::ColorChanged),
                Tie::Mentions => ("mentions it", Setting::ColorSkip),
                Tie::MayHaveAnyPath => ("has a path that only --run can tell", Setting::ColorSkip),
            };
            let line = format!("{} {words}, with {module}.", describe(task));
            display.print_in(colour, Stream::Out, &line);
        }
        if search.found.is_empty() {
            let path = self.path.as_deref().unwrap_or_default();
            display.print(&format!(
                "No task was found that manages {path} on {}.",
                self.host
            ));
        }
        for include in &search.unopened {
            let line = format!(
                "{} includes tasks that only --run can see.",
                describe(include)
            );
            display.print_in(Setting::ColorChanged, Stream::Out, &line);
        }
        Ok(search.found.is_empty().into())
    }

    /// `templar` only decrypts.
    fn show_definitions(
        &self,
        explanation: &Explanation,
        path: &VariablePath,
        templar: &Templar,
        display: &Display,
    ) {
        let places: Vec<_> = explanation
            .definitions
            .iter()
            .map(|it| it.origin.as_ref().map_or("-".into(), brief_place))
            .collect();
        let place_width = places.iter().map(|place| place.width()).max().unwrap_or(0);
        let kind_width = explanation
            .definitions
            .iter()
            .map(|it| it.kind.width())
            .max()
            .unwrap_or(0);

        for (rank, (it, place)) in explanation.definitions.iter().zip(places).enumerate() {
            // What a task has set is rendered already.
            let is_secret = it.is_secret || (it.kind == "set_fact" && explanation.is_secret);
            let written = match path.part_of(&it.value) {
                _ if is_secret && !self.show_vaulted => "(vaulted)".into(),
                None => "(lacks it)".into(),
                Some(part @ Value::Vaulted(_)) => templar
                    .render(part)
                    .map_or("(vaulted)".into(), |plain| as_json(&plain)),
                Some(part) => as_json(part),
            };
            let mut shown: String = written.chars().take(MAX_DEFINITION_LENGTH).collect();
            shown += if shown.len() < written.len() {
                "..."
            } else {
                ""
            };
            let (fate, colour) = match rank {
                0 if !explanation.rivals.is_empty() => ("leads ", Setting::ColorChanged),
                0 => ("wins  ", Setting::ColorOk),
                _ if rank < explanation.winners => ("merged", Setting::ColorOk),
                _ => ("loses ", Setting::ColorSkip),
            };
            display.print_in(
                colour,
                Stream::Out,
                &format!(
                    "  {fate} {place:place_width$}  {:kind_width$}  {shown}",
                    it.kind
                ),
            );
        }
    }
}

fn describe(task: &Rival) -> String {
    match &task.origin {
        Some(origin) => format!("'{}' at {}", task.title, brief_place(origin)),
        None => format!("'{}'", task.title),
    }
}

fn as_json(value: &Value) -> String {
    json::to_string(
        value,
        &Format {
            sort_keys: false,
            ..Format::readable(None)
        },
    )
}
