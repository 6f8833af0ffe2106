//! `tine galaxy collection`

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::{Installing, ServerOptions, read_requirements, search_path};
use crate::callback::Display;
use crate::cli::borrowed::{Borrowed, exec_ansible_core};
use crate::config::{Change, Config, Installation, Setting, resolve_path};
use crate::error::{Error, Result};
use crate::event::{self, Terminal};
use crate::galaxy::collections::{
    Description, Installer, folder_in, installed, is_collection_name,
};
use crate::galaxy::{Requirements, Servers, Wanted};
use crate::value::{Dict, Value, json};
use crate::{dict, yaml};

#[derive(Subcommand)]
pub enum CollectionCommand {
    /// Install collections from Galaxy, git, URLs, archives or folders
    Install(Install),
    /// List the installed collections
    List(List),
    /// Start a new collection (by ansible-core)
    Init(Borrowed),
    /// Pack a collection (by ansible-core)
    Build(Borrowed),
    /// Upload a collection (by ansible-core)
    Publish(Borrowed),
    /// Compare a collection with the server's (by ansible-core)
    Verify(Borrowed),
    /// Fetch archives for installing elsewhere (by ansible-core)
    Download(Borrowed),
}

#[derive(Args)]
pub struct Install {
    /// Each as NAME[:RANGE], or a git+URL, a URL, an archive or a folder
    #[arg(value_name = "COLLECTION")]
    collections: Vec<String>,

    /// A file of requirements
    #[arg(short, long, value_name = "FILE")]
    requirements_file: Option<String>,

    /// Where to install [default: the first configured path]
    #[arg(short = 'p', long, value_name = "FOLDER")]
    collections_path: Option<String>,

    /// Take the newest versions that fit, whatever is installed
    #[arg(short = 'U', long)]
    upgrade: bool,

    /// Take pre-releases too
    #[arg(long)]
    pre: bool,

    /// Ask no Galaxy server
    #[arg(long)]
    offline: bool,

    /// Has no effect: tine keeps no replies
    #[arg(long)]
    no_cache: bool,

    /// Has no effect: tine keeps no replies
    #[arg(long)]
    clear_response_cache: bool,

    #[command(flatten)]
    installing: Installing,

    #[command(flatten)]
    signatures: Signatures,
}

#[derive(Args)]
#[command(next_help_heading = "Signatures (checked by ansible-core)")]
struct Signatures {
    /// The GnuPG keyring to check signatures with
    #[arg(long, value_name = "FILE")]
    keyring: Option<String>,

    /// Check no signatures
    #[arg(long)]
    disable_gpg_verify: bool,

    /// Where to get one more signature
    #[arg(long, value_name = "URL")]
    signature: Vec<String>,

    /// How many must be valid: a number or `all`, with + to fail if there is none
    #[arg(long, value_name = "COUNT")]
    required_valid_signature_count: Option<String>,

    /// Errors of GnuPG to pass over
    #[arg(long, visible_alias = "ignore-signature-status-code", value_name = "CODE", num_args = 1..)]
    ignore_signature_status_codes: Vec<String>,
}

#[derive(Args)]
pub struct List {
    /// Only this one
    collection: Option<String>,

    /// More folders to look in
    #[arg(short = 'p', long, value_name = "PATH")]
    collections_path: Vec<String>,

    /// How to write the list
    #[arg(long, default_value = "human", value_parser = ["human", "yaml", "json"])]
    format: String,

    #[command(flatten)]
    server: ServerOptions,
}

impl CollectionCommand {
    pub fn run(&self, display: &Display) -> Result<u8> {
        match self {
            CollectionCommand::Install(install) => install.run(display),
            CollectionCommand::List(list) => list.run(display).map(|()| 0),
            _ => exec_ansible_core(
                "galaxy",
                "writing, publishing, verifying and downloading collections",
            ),
        }
    }
}

pub fn checks_signatures(wanted: &Requirements, config: &Config) -> bool {
    (wanted.has_signatures || config.flag(Setting::GalaxyGpgKeyring))
        && !config.flag(Setting::GalaxyDisableGpgVerify)
}

/// The `ansible_collections` folders of these paths, and of the installed Python.
fn folders(paths: &[PathBuf], config: &Config) -> Vec<PathBuf> {
    let python = Installation::find().filter(|_| config.flag(Setting::CollectionsScanSysPath));
    let packages = python
        .into_iter()
        .flat_map(|it| &it.site_packages)
        .filter(|it| !it.ends_with("_internal"));
    paths
        .iter()
        .chain(packages)
        .map(|path| folder_in(path))
        .collect()
}

/// Also says that installing starts.
pub fn installer<'a>(
    path: Option<&str>,
    servers: &'a Servers,
    installing: &Installing,
    display: &Display,
) -> Result<Installer<'a>> {
    display.say("Starting galaxy collection install process");
    let config = display.config();
    let configured = search_path(&[], Setting::CollectionsPaths, config);
    let path = path
        .map(|path| resolve_path(path, None))
        .or_else(|| configured.first().cloned());
    let folder =
        folder_in(&path.ok_or_else(|| Error::options("There is no path for collections."))?);
    if config.flag(Setting::GalaxyCollectionsPathWarning)
        && !configured.iter().any(|it| folder_in(it) == folder)
    {
        event::warn(format!(
            "The specified collections path '{}' is not part of the configured Ansible collections paths. \
             Only a playbook that has it as its `collections` folder will find it.",
            folder.parent().unwrap_or(&folder).display()
        ));
    }

    let others = folders(&configured, config);
    let options = installing.options();
    let heeds_version = config.has(Change::GalaxyHeedsRequiresAnsible)
        && config.text(Setting::CollectionsOnAnsibleVersionMismatch) != "ignore";
    Ok(Installer {
        ansible_version: heeds_version.then(|| config.matched().version.clone()),
        folder,
        others,
        servers,
        options,
        upgrade: false,
        pre_releases: false,
        offline: false,
    })
}

impl Install {
    fn run(&self, display: &Display) -> Result<u8> {
        let config = display.config();
        let wanted = self.requirements(display.config())?;
        let Signatures {
            keyring,
            signature,
            disable_gpg_verify,
            ..
        } = &self.signatures;
        if !disable_gpg_verify
            && (keyring.is_some() || !signature.is_empty() || checks_signatures(&wanted, config))
        {
            return exec_ansible_core("galaxy", "checking the signatures of collections");
        } else if wanted.collections.is_empty() {
            display.say("Skipping install, no requirements found");
            return Ok(0);
        }

        let servers = self.installing.server.servers(config)?;
        let usual = installer(
            self.collections_path.as_deref(),
            &servers,
            &self.installing,
            display,
        )?;
        let installer = Installer {
            upgrade: self.upgrade,
            pre_releases: self.pre,
            offline: self.offline,
            ..usual
        };
        installer.install(&wanted.collections, display).map(|()| 0)
    }

    fn requirements(&self, config: &Config) -> Result<Requirements> {
        match (&self.collections[..], &self.requirements_file) {
            ([], None) => Err(Error::general(
                "You must specify a collection name or a requirements file.",
            )),
            ([], Some(file)) => match read_requirements(file, config)? {
                Requirements { is_list: true, .. } => Err(Error::general(
                    "Expecting requirements file to be a dict with the key 'collections' that contains a list of collections to install",
                )),
                requirements => Ok(requirements),
            },
            (_, Some(_)) => Err(Error::general(
                "The positional collection_name arg and --requirements-file are mutually exclusive.",
            )),
            (given, None) => {
                let collections = given
                    .iter()
                    .map(|text| Wanted::parse(text))
                    .collect::<Result<_>>()?;
                Ok(Requirements {
                    collections,
                    ..Requirements::default()
                })
            }
        }
    }
}

impl List {
    fn run(&self, display: &Display) -> Result<()> {
        if let Some(name) = self
            .collection
            .as_ref()
            .filter(|name| !is_collection_name(name))
        {
            return Err(Error::general(format!(
                "Invalid collection name '{name}', name must be in the format <namespace>.<collection>."
            )));
        }

        let config = display.config();
        let mut found = BTreeMap::new();
        let paths = search_path(&self.collections_path, Setting::CollectionsPaths, config);

        for folder in folders(&paths, config) {
            let mut collections = installed(&folder);
            collections.retain(|it| self.collection.as_ref().is_none_or(|name| *name == it.name));
            found.extend(
                (!collections.is_empty()).then(|| (folder.display().to_string(), collections)),
            );
        }

        for path in paths.iter().filter(|path| {
            !path.is_dir()
                && config
                    .paths(Setting::CollectionsPaths)
                    .all(|it| it != *path)
        }) {
            event::warn(format!(
                "- the configured path {} does not exist.",
                path.display()
            ));
        }

        let versions = |all: &Vec<Description>| {
            Dict::from_iter(
                all.iter()
                    .map(|it| (&it.name, dict! { "version" => &it.version })),
            )
        };
        let data = Value::from(Dict::from_iter(
            found.iter().map(|(folder, all)| (folder, versions(all))),
        ));

        match &*self.format {
            "json" => display.print(&json::to_string(&data, &json::Format::default())),
            "yaml" => display.print(&yaml::emit::in_blocks(&data)),
            _ => show_tables(&found, display),
        }
        Ok(())
    }
}

fn show_tables(found: &BTreeMap<String, Vec<Description>>, display: &Display) {
    let widest = |least: usize, text: fn(&Description) -> &str| {
        found
            .values()
            .flatten()
            .map(|it| text(it).chars().count())
            .fold(least, usize::max)
    };
    let names = widest(10, |it| &it.name);
    let versions = widest(7, |it| &it.version);

    for (folder, collections) in found {
        display.print(&format!(
            "\n# {folder}\n{:names$} {:versions$}\n{:-<names$} {:-<versions$}",
            "Collection", "Version", "", ""
        ));
        collections
            .iter()
            .for_each(|it| display.print(&format!("{:names$} {:versions$}", it.name, it.version)));
    }
}
