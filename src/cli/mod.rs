//! The command line: `tine VERB`, or `ansible-VERB` through a link.

mod adhoc;
mod borrowed;
mod inventory;
mod listing;
mod options;
mod playbook;
mod session;
mod signals;
mod vault;
mod version;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::callback::Display;
use crate::config::{Config, Setting};
use crate::error::{Error, Result};
use crate::event;
use crate::executor::{STACK_SIZE, Spawner};

/// Ansible's, for a bug of its own.
const CRASH_EXIT_CODE: u8 = 250;

/// A drop-in replacement for Ansible.
#[derive(Parser)]
#[command(name = "tine", disable_version_flag = true, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    verb: Option<Verb>,

    /// Say more; give it up to four times
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,

    /// Show the version and the configuration file
    #[arg(long, global = true)]
    version: bool,
}

#[derive(Subcommand)]
enum Verb {
    /// Run playbooks, as `ansible-playbook` does
    Playbook(playbook::PlaybookCommand),
    /// Run one task on some hosts, as `ansible` does
    Run(adhoc::AdHocCommand),
    /// Show hosts, groups and their variables, as `ansible-inventory` does
    Inventory(inventory::InventoryCommand),
    /// Encrypt and decrypt files and values, as `ansible-vault` does
    #[command(subcommand)]
    Vault(vault::VaultCommand),
    /// Run `ansible-config` of the installed ansible-core
    Config(borrowed::BorrowedCommand),
    /// Run `ansible-doc` of the installed ansible-core
    Doc(borrowed::BorrowedCommand),
    /// Run `ansible-galaxy` of the installed ansible-core
    Galaxy(borrowed::BorrowedCommand),
}

/// What every verb is given.
struct Environment {
    config: Arc<Config>,
    display: Arc<Display>,
    spawner: Spawner,
}

impl Verb {
    /// Lays the options over the configuration.
    fn configure(&self, config: &mut Config) -> Result<()> {
        match self {
            Verb::Playbook(command) => command.configure(config),
            Verb::Run(command) => command.configure(config),
            Verb::Inventory(command) => command.configure(config),
            Verb::Vault(_) | Verb::Config(_) | Verb::Doc(_) | Verb::Galaxy(_) => Ok(()),
        }
    }

    fn run(&self, environment: Environment) -> Result<u8> {
        match self {
            Verb::Playbook(command) => command.run(environment),
            Verb::Run(command) => command.run(environment),
            Verb::Inventory(command) => command.run(environment),
            Verb::Vault(command) => command.run(&environment.display),
            Verb::Config(command) => command.run("config", event::verbosity()),
            Verb::Doc(command) => command.run("doc", event::verbosity()),
            Verb::Galaxy(command) => command.run("galaxy", event::verbosity()),
        }
    }
}

pub fn main() -> ExitCode {
    let spawner = Spawner::start();
    let cli = parse(std::env::args_os().collect());
    let controller = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || cli.run(spawner));
    ExitCode::from(controller.ok().and_then(|thread| thread.join().ok()).unwrap_or(CRASH_EXIT_CODE))
}

/// Exits with 2 if the options are wrong, as Ansible does.
fn parse(mut args: Vec<OsString>) -> Cli {
    let name =
        args.first().and_then(|path| Path::new(path).file_name()).map(|name| name.to_string_lossy().into_owned());
    let verb =
        name.as_deref().and_then(|name| if name == "ansible" { Some("run") } else { name.strip_prefix("ansible-") });
    if let Some(verb) = verb {
        args.splice(..1, ["tine".into(), verb.into()]);
    }
    if args.iter().any(|arg| arg == "--version") {
        args = vec!["tine".into(), "--version".into()];
    }
    // As in Ansible, an option may be shortened, and the last of several counts.
    let command = Cli::command().infer_long_args(true).args_override_self(true);
    Cli::from_arg_matches(&command.get_matches_from(args)).unwrap_or_else(|error| error.exit())
}

impl Cli {
    fn run(&self, spawner: Result<Spawner>) -> u8 {
        let (config, fault) = match self.config() {
            Ok(config) => (Arc::new(config), None),
            Err(error) => (Arc::new(Config::defaults()), Some(error)),
        };
        let display = Display::install(config.clone());
        signals::end_on_signals(display.clone());
        let ended = fault.map_or(spawner, Err).and_then(|spawner| match &self.verb {
            Some(verb) => verb.run(Environment { config, display: display.clone(), spawner }),
            None if self.version => version::show(&display),
            None => Err(Error::options("Name a command, such as `tine playbook`.")),
        });
        let code =
            ended.inspect_err(|error| event::error(error.clone())).unwrap_or_else(|error| error.kind().exit_code());
        display.flush();
        crate::python::end_session();
        crate::python::shut_down();
        code
    }

    fn config(&self) -> Result<Config> {
        let mut config = Config::load()?;
        if self.verbose > 0 {
            config.set(Setting::Verbosity, config.integer(Setting::Verbosity) + i64::from(self.verbose))?;
        }
        self.verb.iter().try_for_each(|verb| verb.configure(&mut config))?;
        Ok(config)
    }
}
