//! `tine galaxy`. It installs, lists and removes; the installed ansible-core does the rest.

mod collections;
mod roles;

use std::sync::Arc;

use clap::{Args, Subcommand};

use super::options::overlay;
use crate::callback::Display;
use crate::config::{Config, Setting, resolve_path};
use crate::error::Result;
use crate::galaxy::{InstallOptions, Requirements, ServerChoice, Servers};
use crate::loader::Loader;

#[derive(Subcommand)]
pub enum GalaxyCommand {
    /// Install and list collections
    #[command(subcommand)]
    Collection(collections::CollectionCommand),
    /// Install, list and remove roles; the word `role` may be left out
    #[command(subcommand)]
    Role(roles::RoleCommand),
    #[command(flatten)]
    Implied(roles::RoleCommand),
}

impl GalaxyCommand {
    pub fn run(&self, display: &Display) -> Result<u8> {
        match self {
            GalaxyCommand::Collection(command) => command.run(display),
            GalaxyCommand::Role(command) => command.run(false, display),
            GalaxyCommand::Implied(command) => command.run(true, display),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Server")]
pub struct ServerOptions {
    /// A Galaxy server: its URL, or its name in the configuration
    #[arg(short, long)]
    server: Option<String>,

    /// The key to log in to it with
    #[arg(long, visible_alias = "api-key")]
    token: Option<String>,

    /// Do not check TLS certificates
    #[arg(short = 'c', long)]
    ignore_certs: bool,

    /// How long to wait for a server [default: 60]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<i64>,

    #[arg(long, hide = true, value_parser = 2..=3)]
    api_version: Option<i64>,
}

impl ServerOptions {
    fn servers(&self, config: &Config) -> Result<Servers> {
        let mut config = config.clone();
        let options = [
            (Setting::GalaxyIgnoreCerts, self.ignore_certs.into()),
            (Setting::GalaxyServerTimeout, self.timeout.into()),
        ];
        overlay(&mut config, options)?;
        let server = self.server.clone();
        let token = self.token.clone();
        Servers::new(
            &config,
            &ServerChoice {
                server,
                token,
                api_version: self.api_version,
            },
        )
    }
}

#[derive(Args)]
pub struct Installing {
    /// Replace what is installed
    #[arg(short, long)]
    force: bool,

    /// Replace its dependencies too
    #[arg(long, conflicts_with = "no_deps")]
    force_with_deps: bool,

    /// Leave the dependencies out
    #[arg(short, long)]
    no_deps: bool,

    /// Go on after one that cannot be installed
    #[arg(short, long)]
    ignore_errors: bool,

    #[command(flatten)]
    server: ServerOptions,
}

impl Installing {
    fn options(&self) -> InstallOptions {
        let Installing {
            force,
            force_with_deps,
            no_deps,
            ignore_errors,
            ..
        } = *self;
        InstallOptions {
            force,
            force_with_deps,
            no_deps,
            ignore_errors,
        }
    }
}

fn read_requirements(file: &str, config: &Config) -> Result<Requirements> {
    Requirements::read(
        &resolve_path(file, None),
        &Loader::new(Arc::new(config.clone()), Default::default()),
    )
}

/// The folders of an option, which may each be several between colons, and then the configured
/// ones.
fn search_path(given: &[String], setting: Setting, config: &Config) -> Vec<std::path::PathBuf> {
    let given = given
        .iter()
        .rev()
        .flat_map(|paths| paths.split(':'))
        .map(|path| resolve_path(path, None));
    let all: indexmap::IndexSet<_> = given.chain(config.paths(setting).map(Into::into)).collect();
    all.into_iter().collect()
}
