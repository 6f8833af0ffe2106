//! `tine compare`

use std::ffi::OsString;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use clap::Args;
use indexmap::IndexMap;

use super::Environment;
use super::again::{self, Again};
use super::playbook::{Opened, PlaybookOptions};
use super::session::Extras;
use crate::callback::{Callbacks, Display, Outlet, Stream, counted, host_list};
use crate::compare::{Difference, Recorder, Recording, differences, record_ansible};
use crate::config::{Config, Installation, Secrecy, Setting};
use crate::doctor;
use crate::error::{Error, Result};
use crate::event::{self, Overheard, Terminal};
use crate::executor::{PlaybookExecutor, TaskQueueManager};
use crate::loader::Loader;
use crate::secrets::{self, Told};

const DIFFERENT: u8 = 1;
const NOT_COMPARED: u8 = 2;

/// Without `-v`, further differences are counted. They often follow from the first.
const MOST_SHOWN: usize = 20;

#[derive(Args)]
pub struct CompareCommand {
    /// A file, or a collection's playbook by its qualified name
    playbook: String,

    /// Do not ask about the tasks that really run in check mode
    #[arg(long)]
    yes: bool,

    #[command(flatten)]
    again: Again,

    #[command(flatten)]
    options: PlaybookOptions,
}

impl CompareCommand {
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        self.options.configure(config)?;
        config.secrecy = Secrecy::Strict;
        config.set(Setting::CheckMode, true)?;
        config.set(Setting::DiffAlways, true)
    }

    pub fn run(&self, environment: Environment) -> Result<u8> {
        if self.again.is_inner() {
            return self.record_for_outer_run(environment);
        }
        let compared = self.compare(environment.config, &environment.display);
        Ok(compared.map_err(event::error).unwrap_or(NOT_COMPARED))
    }

    fn open(&self, config: Arc<Config>, display: &Display) -> Result<Opened> {
        let passwords = self.again.passwords()?;
        let extras = Extras {
            passwords: passwords.as_ref(),
            ..Extras::default()
        };
        let playbooks = std::slice::from_ref(&self.playbook);
        self.options.open(config, playbooks, extras, display)
    }

    fn compare(&self, config: Arc<Config>, display: &Display) -> Result<u8> {
        let installation = Installation::require("a comparison")?;
        if !self.options.only_runs() {
            return Err(Error::options(
                "A comparison takes neither --step, --stream nor --profile, and lists nothing.",
            ));
        }
        let opened = self.open(config, display)?;
        self.ask_about_real_tasks(&opened, display)?;

        display.print(&format!(
            "Checking {} with tine {}, and with ansible-core {}",
            self.playbook,
            env!("CARGO_PKG_VERSION"),
            installation.version,
        ));
        display.print(&format!("Release matched: {}", display.config().matched()));
        if matches_another_release(display.config()) {
            event::warn(
                "tine is set to match another release than the installed one, so the two may \
                 differ by design. Remove `ansible_release` to compare like with like.",
            );
        }
        display.flush();

        // tine goes first, since it finds the secrets that are masked in both.
        let loader = opened.manager.engine().loader();
        let tine = record_tine(loader)?;
        let ansible = record_ansible(installation, &options_for_ansible(), display)?;
        let mut found = differences(&ansible, &tine, None);
        if !found.is_empty() {
            found = differences(&ansible, &tine, Some(&record_tine(loader)?));
        }

        show_differences(&found, display);
        Ok(conclude(&ansible, &tine, found.len(), display))
    }

    fn ask_about_real_tasks(&self, opened: &Opened, display: &Display) -> Result<()> {
        let tasks = doctor::tasks_outside_check_mode(&opened.paths, &opened.manager);
        if tasks.is_empty() {
            return Ok(());
        }

        display.print(
            "Check mode does not hold for these tasks. Each may really run, up to three times:",
        );
        for task in tasks {
            display.print(&format!("  {task}"));
        }
        if self.yes {
            return Ok(());
        }

        let ask = || display.read_line("Go on? [y/N] ", false);
        let answer = display.is_interactive().then(ask).transpose()?.flatten();
        match answer.unwrap_or_default().trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => {
                Err(Error::general("Nothing has been run.")
                    .with_help("--yes lets these tasks run."))
            }
        }
    }

    /// Prints the recording, and nothing else.
    fn record_for_outer_run(&self, environment: Environment) -> Result<u8> {
        let Environment {
            config,
            display,
            spawner,
        } = environment;
        let mut outlet = Outlet::take_stdout(false).map_err(|it| Error::general(it.to_string()))?;

        let mut records = Vec::new();
        let run = || {
            let Opened {
                manager,
                paths,
                tags,
            } = self.open(config, &display)?;
            let name = manager.config().text(Setting::StdoutCallback);
            let mut callbacks = Overheard {
                listener: Recorder {
                    records: Vec::new(),
                    display: display.clone(),
                },
                callbacks: &mut Callbacks::new(name, true, &manager, &display),
            };
            let options = self.options.run_options(tags);
            let queue = TaskQueueManager::new(
                spawner,
                manager.clone(),
                options,
                &mut callbacks,
                &*display,
            )?;
            let ended = PlaybookExecutor::new(queue).run_files(&paths);
            records = callbacks.listener.records;
            ended
        };
        let ended: Result<u8> = run();

        outlet.send(&Recording {
            records,
            exit_code: ended
                .as_ref()
                .map_or_else(|it| it.kind().exit_code(), |code| *code)
                .into(),
            last_words: ended
                .err()
                .map(|it| it.message().into())
                .unwrap_or_default(),
            secrets: Told::default().news(),
            ..Recording::default()
        });
        Ok(0)
    }
}

fn matches_another_release(config: &Config) -> bool {
    Installation::find().is_some_and(|installed| installed.release != config.release())
}

fn record_tine(loader: &Loader) -> Result<Recording> {
    let start = Instant::now();
    let output = again::run("compare", loader, |it| {
        it.stdin(Stdio::null()).stderr(Stdio::null())
    })?;
    let mut recording: Recording = serde_json::from_slice(&output)
        .map_err(|_| Error::general("tine's own check has ended without a result."))?;

    recording.time = start.elapsed();
    recording
        .secrets
        .iter()
        .for_each(|it| secrets::register(it));
    Ok(recording)
}

/// This command's own words, but for those that only tine knows.
fn options_for_ansible() -> Vec<OsString> {
    let mut words = Vec::from_iter(std::env::args_os().skip(1));
    let verb = words.iter().position(|word| word == "compare");
    words.remove(verb.unwrap_or(0));
    words.retain(|word| word != "--yes");
    words
}

fn show_differences(found: &IndexMap<Difference, Vec<String>>, display: &Display) {
    let most = if event::verbosity() > 0 {
        usize::MAX
    } else {
        MOST_SHOWN
    };

    for (difference, hosts) in found.iter().take(most) {
        let Difference {
            title, place, item, ..
        } = difference;
        let item = item
            .map(|number| format!(" (item {number})"))
            .unwrap_or_default();
        display.print("");
        display.print_in(
            Setting::ColorChanged,
            Stream::Out,
            &format!("! {title}{item}  {place}"),
        );
        display.print(&format!("  on {}", host_list(hosts)));
        show_side(
            "ansible-core",
            difference.ansible.iter().map(String::as_str),
            display,
        );
        show_side("tine", difference.tine.iter().map(String::as_str), display);
    }
    if let Some(rest @ 1..) = found.len().checked_sub(most) {
        display.print(&format!("\n-v shows the other {rest}."));
    }
}

fn show_side<'a>(engine: &str, lines: impl Iterator<Item = &'a str>, display: &Display) {
    for (number, line) in lines.enumerate() {
        let engine = if number == 0 { engine } else { "" };
        display.print(&format!("    {engine:14}{line}"));
    }
}

/// Gives the exit code.
fn conclude(ansible: &Recording, tine: &Recording, differences: usize, display: &Display) -> u8 {
    display.print("");
    for (engine, recording) in [("ansible-core", ansible), ("tine", tine)] {
        let line = format!(
            "{:.2} s, {}, exit code {}",
            recording.time.as_secs_f64(),
            counted(recording.records.len(), "result"),
            recording.exit_code,
        );
        let cause = recording
            .last_words
            .lines()
            .filter(|_| recording.exit_code != 0);
        show_side(engine, [line.as_str()].into_iter().chain(cause), display);
    }

    let is_reached = |status: &str| status != "unreachable";
    let (code, colour, verdict) = if differences > 0 {
        let count = counted(differences, "difference");
        let advice = match matches_another_release(display.config()) {
            true => "The releases differ too",
            false => "Please report what is shown above",
        };
        (DIFFERENT, Setting::ColorError, format!("{count}. {advice}"))
    } else if ansible.exit_code != tine.exit_code {
        (
            DIFFERENT,
            Setting::ColorError,
            "the exit codes differ".into(),
        )
    } else if !tine.records.iter().any(|it| is_reached(&it.status)) {
        (
            NOT_COMPARED,
            Setting::ColorError,
            "no task has run, so nothing was compared".into(),
        )
    } else if tine.exit_code != 0 {
        (
            0,
            Setting::ColorWarn,
            "the engines agree, as far as the check has got".into(),
        )
    } else {
        (0, Setting::ColorOk, "the engines agree".into())
    };
    display.print_in(colour, Stream::Out, &format!("Result: {verdict}."));
    code
}
