//! The options that several commands share. Most of them only override a setting.

use clap::{ArgMatches, Args};

use crate::config::{Config, Setting};
use crate::error::Result;
use crate::value::{Dict, Value};
use crate::vault::PasswordSources;

/// The types of plugins that have settings, as `--type` names them.
pub const CONFIGURABLE_PLUGINS: [&str; 11] = [
    "become",
    "cache",
    "callback",
    "cliconf",
    "connection",
    "httpapi",
    "inventory",
    "lookup",
    "netconf",
    "shell",
    "vars",
];

/// Gives each setting the option's value, if the option was there.
pub fn overlay<const N: usize>(config: &mut Config, options: [(Setting, Value); N]) -> Result<()> {
    let is_given = |value: &Value| !matches!(value, Value::None | Value::Bool(false));
    options
        .into_iter()
        .filter(|(_, value)| is_given(value))
        .try_for_each(|(setting, value)| config.set(setting, value))
}

/// Puts the folders of an option, which may each be several between colons, before the configured
/// ones.
pub fn prepend(config: &mut Config, setting: Setting, given: &[String]) -> Result<()> {
    let folders: Value = given
        .iter()
        .rev()
        .flat_map(|paths| paths.split(':'))
        .chain(config.words(setting))
        .collect();
    overlay(
        config,
        [(setting, (!given.is_empty()).then_some(folders).into())],
    )
}

/// Those that were given, of the options that plugins cannot learn from a setting.
pub fn for_plugins(given: &ArgMatches) -> Dict {
    let values = |id| given.try_get_many::<String>(id).ok().flatten();
    let lists = [
        ("args", "playbooks"),
        ("inventory", "inventory"),
        ("extra_vars", "extra_vars"),
    ];
    let lists = lists.map(|(name, id)| (name, values(id).map(Value::from_iter)));
    let tags = ["tags", "skip_tags"].map(|id| {
        (
            id,
            values(id).map(|all| all.flat_map(|it| it.split(',')).collect()),
        )
    });

    let words = [
        ("args", "pattern"),
        ("subset", "limit"),
        ("start_at_task", "start_at_task"),
        ("become_user", "become_user"),
    ];
    let words = words.map(|(name, id)| {
        (
            name,
            values(id)
                .and_then(|mut all| all.next_back())
                .map(Value::from),
        )
    });

    let flags = ["step", "flush_cache"].map(|id| {
        (
            id,
            given
                .try_get_one::<bool>(id)
                .ok()
                .flatten()
                .copied()
                .map(Value::from),
        )
    });

    let timeout = [(
        "timeout",
        given
            .try_get_one::<i64>("timeout")
            .ok()
            .flatten()
            .copied()
            .map(Value::from),
    )];
    let all = lists
        .into_iter()
        .chain(tags)
        .chain(words)
        .chain(flags)
        .chain(timeout);
    all.filter_map(|(name, value)| Some((name, value?)))
        .collect()
}

#[derive(Args)]
#[command(next_help_heading = "Hosts and variables")]
pub struct InventoryOptions {
    /// An inventory file or folder, or hosts between commas
    #[arg(short, long, visible_alias = "inventory-file")]
    pub inventory: Vec<String>,

    /// Only the hosts that match this pattern, or are listed in @FILE
    #[arg(short, long, value_name = "PATTERN")]
    pub limit: Option<String>,

    /// Variables that beat all others: key=value, YAML, JSON or @FILE
    #[arg(short, long, value_name = "VARS")]
    pub extra_vars: Vec<String>,

    /// Forget the cached facts of every host first
    #[arg(long)]
    pub flush_cache: bool,

    #[command(flatten)]
    pub vault: VaultOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Vault")]
pub struct VaultOptions {
    /// A vault password: [ID@]FILE or [ID@]prompt
    #[arg(long)]
    vault_id: Vec<String>,

    /// A file that holds a vault password, or a script that prints one
    #[arg(long, visible_alias = "vault-pass-file", value_name = "FILE")]
    vault_password_file: Vec<String>,

    /// Ask for the vault password
    #[arg(
        short = 'J',
        long,
        visible_alias = "ask-vault-pass",
        conflicts_with = "vault_password_file"
    )]
    ask_vault_password: bool,
}

impl VaultOptions {
    pub fn sources(&self, config: &Config) -> PasswordSources {
        let vault_ids = self.vault_id.clone();
        let files = self.vault_password_file.clone();
        PasswordSources {
            vault_ids,
            files,
            ask: self.ask_vault_password,
            are_new: false,
        }
        .with_configured(config)
    }
}

/// For the commands that run tasks.
#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct RunningOptions {
    /// Change nothing; tell what would change
    #[arg(short = 'C', long)]
    check: bool,

    /// Show the differences in files that change
    #[arg(short = 'D', long)]
    diff: bool,

    /// How many hosts run a task at once [default: 5]
    #[arg(short, long, value_parser = clap::value_parser!(u32).range(1..))]
    forks: Option<u32>,

    /// Folders, between colons, to look for modules in first
    #[arg(short = 'M', long, value_name = "PATH")]
    module_path: Vec<String>,

    /// List the hosts, and run nothing
    #[arg(long)]
    pub list_hosts: bool,

    #[command(flatten)]
    connection: ConnectionOptions,

    #[command(flatten)]
    escalation: BecomeOptions,

    #[command(flatten)]
    pub hosts: InventoryOptions,
}

impl RunningOptions {
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        prepend(config, Setting::ModulePath, &self.module_path)?;
        let options = [
            (Setting::CheckMode, self.check.into()),
            (Setting::DiffAlways, self.diff.into()),
            (Setting::Forks, self.forks.into()),
        ];
        overlay(config, options)?;
        self.connection.configure(config)?;
        self.escalation.configure(config)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionOptions {
    /// How to reach hosts, such as ssh, local or podman [default: ssh]
    #[arg(short, long)]
    connection: Option<String>,

    /// The user to log in as
    #[arg(short, long)]
    user: Option<String>,

    /// The key to log in with
    #[arg(long, visible_alias = "key-file", value_name = "FILE")]
    pub private_key: Option<String>,

    /// Ask for the password to log in with
    #[arg(short = 'k', long)]
    ask_pass: bool,

    /// A file that holds the password to log in with
    #[arg(
        long,
        visible_alias = "conn-pass-file",
        value_name = "FILE",
        conflicts_with = "ask_pass"
    )]
    connection_password_file: Option<String>,

    /// How long connecting may take [default: 10]
    #[arg(short = 'T', long, value_name = "SECONDS")]
    timeout: Option<i64>,

    /// Options for OpenSSH, such as `-o ProxyJump=bastion`
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    ssh_common_args: Option<String>,

    /// More options for OpenSSH
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    ssh_extra_args: Option<String>,

    /// Has no effect: files travel over the task's own channel
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    sftp_extra_args: Option<String>,

    /// Has no effect: files travel over the task's own channel
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    scp_extra_args: Option<String>,
}

impl ConnectionOptions {
    fn configure(&self, config: &mut Config) -> Result<()> {
        let options = [
            (Setting::Transport, self.connection.as_ref().into()),
            (Setting::RemoteUser, self.user.as_ref().into()),
            (Setting::PrivateKeyFile, self.private_key.as_ref().into()),
            (Setting::AskPass, self.ask_pass.into()),
            (
                Setting::ConnectionPasswordFile,
                self.connection_password_file.as_ref().into(),
            ),
            (Setting::Timeout, self.timeout.into()),
            (Setting::SshCommonArgs, self.ssh_common_args.as_ref().into()),
            (Setting::SshExtraArgs, self.ssh_extra_args.as_ref().into()),
        ];
        overlay(config, options)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Become")]
struct BecomeOptions {
    /// Run tasks as another user
    #[arg(short = 'b', long = "become")]
    escalate: bool,

    /// How to become that user: sudo or su [default: sudo]
    #[arg(long, value_name = "METHOD")]
    become_method: Option<String>,

    /// The user to become [default: root]
    #[arg(long, value_name = "USER")]
    become_user: Option<String>,

    /// Ask for the password to become that user with
    #[arg(short = 'K', long)]
    ask_become_pass: bool,

    /// A file that holds that password
    #[arg(
        long,
        visible_alias = "become-pass-file",
        value_name = "FILE",
        conflicts_with = "ask_become_pass"
    )]
    become_password_file: Option<String>,
}

impl BecomeOptions {
    fn configure(&self, config: &mut Config) -> Result<()> {
        let user = Value::from(self.become_user.as_ref());
        let options = [
            (Setting::Become, self.escalate.into()),
            (Setting::BecomeMethod, self.become_method.as_ref().into()),
            (Setting::BecomeUser, user.clone()),
            (Setting::SudoUser, user.clone()),
            (Setting::SuUser, user),
            (Setting::BecomeAskPass, self.ask_become_pass.into()),
            (
                Setting::BecomePasswordFile,
                self.become_password_file.as_ref().into(),
            ),
        ];
        overlay(config, options)
    }
}
