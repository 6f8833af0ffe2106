//! What OpenSSH would do for a host, as `ssh -G` tells it, and whether libssh2 can do the same.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex, OnceLock};

use nix::unistd::{Uid, User};

use super::config_files::{ConfigFiles, Influence, STOCK_KEYWORDS};
use super::{Failure, Settings, connect_failure, split};
use crate::config::open_files;
use crate::connection::pool::lock;
use crate::error::{Error, Result};

/// The options that the libssh2 transport follows. Any that is in neither list must have its default.
const HONOURED: &str = "host hostname port user addressfamily connecttimeout batchmode sendenv controlpath \
    stricthostkeychecking userknownhostsfile globalknownhostsfile hashknownhosts hostkeyalias \
    identityfile identitiesonly identityagent pubkeyauthentication passwordauthentication \
    kbdinteractiveauthentication challengeresponseauthentication preferredauthentications \
    ciphers macs kexalgorithms hostkeyalgorithms canonicalizehostname canonicaldomains canonicalizemaxdots \
    canonicalizefallbacklocal";

/// The options that change nothing about a login that succeeds. One that fails is tried again with OpenSSH.
const HARMLESS: &str = "compression controlmaster controlpersist loglevel serveraliveinterval serveralivecountmax \
    tcpkeepalive updatehostkeys visualhostkey addkeystoagent numberofpasswordprompts connectionattempts ipqos \
    forwardx11trusted fingerprinthash escapechar requesttty gssapiauthentication gssapikexalgorithms \
    casignaturealgorithms pubkeyacceptedalgorithms pubkeyacceptedkeytypes hostbasedacceptedalgorithms requiredrsasize";

const DEFAULT_IDENTITIES: [&str; 5] = ["id_rsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"];

/// The values of options, by their names in lower case.
type Table = BTreeMap<String, Vec<String>>;

/// Filled by the first thread that needs it, while the others wait.
type Answer = Arc<OnceLock<Result<Table>>>;

/// The options for one host. Those that have their default value may be missing.
#[derive(Clone)]
pub struct Options {
    table: Table,
    /// The host's name before any `HostName` line.
    alias: String,
    account: Arc<Account>,
}

/// The user who runs tine. Like OpenSSH, this follows the password file and not `$HOME`.
struct Account {
    name: String,
    home: PathBuf,
}

#[derive(Default)]
pub struct Resolver {
    local: OnceLock<(Arc<Account>, ConfigFiles)>,
    /// The answers of `ssh -G`, by its arguments.
    answers: Mutex<HashMap<Vec<String>, Answer>>,
}

impl Resolver {
    pub fn resolve(&self, settings: &Settings) -> Result<Options, Failure> {
        if settings.executable != "ssh" {
            return Err(Failure::Unsupported("ssh_executable is set".to_owned()));
        }
        if settings.verbosity > 0 {
            return Err(Failure::Unsupported("its verbosity is set".to_owned()));
        }
        if let Some(word) = first_operand(&settings.arguments()?) {
            return Err(Failure::Unsupported(format!("'{word}' among its arguments is no option")));
        }
        let (account, files) = self.local.get_or_init(|| {
            let account = Account::current();
            let files = ConfigFiles::read(&account.home);
            (Arc::new(account), files)
        });
        let table = match files.influence(&settings.address).max(influence_of_settings(settings)?) {
            Influence::Stock => stock_table(settings, files),
            Influence::Shared => {
                let mut table = self.changes(settings, "any-host.invalid")?;
                table.remove("hostname");
                table
            }
            Influence::Particular => self.changes(settings, &settings.address)?,
        };
        let options = Options { table, alias: settings.address.clone(), account: account.clone() };
        options.obstacle().map_or(Ok(options), |reason| Err(Failure::Unsupported(reason)))
    }

    /// The options whose values differ from OpenSSH's defaults.
    fn changes(&self, settings: &Settings, host: &str) -> Result<Table> {
        let defaults = self.ask(["-F", "/dev/null", "default.invalid"].map(String::from).into())?;
        let mut table = self.ask([settings.arguments()?, vec!["--".to_owned(), host.to_owned()]].concat())?;
        table.retain(|name, values| defaults.get(name) != Some(values));
        Ok(table)
    }

    fn ask(&self, arguments: Vec<String>) -> Result<Table> {
        let answer = lock(&self.answers).entry(arguments.clone()).or_default().clone();
        answer.get_or_init(|| run_ssh(&arguments)).clone()
    }
}

/// `ssh` takes such a word for the host, and the host's name for the command.
fn first_operand(arguments: &[String]) -> Option<&String> {
    const TAKE_A_VALUE: &str = "BbcDEeFIiJLlmOoPpQRSWw";
    let mut words = arguments.iter();
    loop {
        let word = words.next()?;
        let Some(letters) = word.strip_prefix('-') else { return Some(word) };
        if letters.find(|letter| TAKE_A_VALUE.contains(letter)).is_some_and(|place| place + 1 == letters.len()) {
            words.next();
        }
    }
}

fn run_ssh(arguments: &[String]) -> Result<Table> {
    let output = open_files::command("ssh").arg("-G").args(arguments).stdin(Stdio::null()).output();
    let output =
        output.map_err(|error| Error::general(format!("Cannot run ssh to read its configuration: {error}")))?;
    if !output.status.success() {
        return Err(connect_failure(String::from_utf8_lossy(&output.stderr).trim()));
    }
    let mut table = Table::new();
    for (name, value) in String::from_utf8_lossy(&output.stdout).lines().filter_map(|line| line.split_once(' ')) {
        table.entry(name.to_ascii_lowercase()).or_default().push(value.to_owned());
    }
    Ok(table)
}

fn influence_of_settings(settings: &Settings) -> Result<Influence> {
    let words = [split(&settings.leading_args)?, split(&settings.trailing_args)?].concat();
    let is_stock = |word: &String| {
        matches!(word.as_str(), "-C" | "-o")
            || word.starts_with("ControlMaster=")
            || word.starts_with("ControlPersist=")
    };
    let names_the_host = |word: &String| {
        let lower = word.to_ascii_lowercase();
        word.starts_with("-F") || lower.contains('%') || lower.contains("hostname")
    };
    Ok(if settings.address.contains(['@', '/']) || words.iter().any(names_the_host) {
        Influence::Particular
    } else if words.iter().all(is_stock) && settings.pkcs11_provider.is_none() {
        Influence::Stock
    } else {
        Influence::Shared
    })
}

/// What `ssh -G` would say where only Ansible's own settings and the stock keywords are in play.
fn stock_table(settings: &Settings, files: &ConfigFiles) -> Table {
    let entries = [
        ("port", Vec::from_iter(settings.port.map(|port| port.to_string()))),
        ("user", Vec::from_iter(settings.user.clone())),
        ("identityfile", Vec::from_iter(settings.key_file.clone())),
        ("connecttimeout", vec![settings.timeout.as_secs().to_string()]),
        ("stricthostkeychecking", Vec::from_iter((!settings.check_host_key).then(|| "false".to_owned()))),
    ];
    entries
        .into_iter()
        .chain(STOCK_KEYWORDS.map(|keyword| (keyword, files.words(&settings.address, keyword))))
        .filter(|(_, values)| !values.is_empty())
        .map(|(name, values)| (name.to_owned(), values))
        .collect()
}

impl Account {
    fn current() -> Account {
        match User::from_uid(Uid::current()) {
            Ok(Some(user)) => Account { name: user.name, home: user.dir },
            _ => Account {
                name: std::env::var("USER").unwrap_or_default(),
                home: std::env::home_dir().unwrap_or_default(),
            },
        }
    }
}

impl Options {
    pub fn all(&self, name: &str) -> &[String] {
        self.table.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).first().map(String::as_str)
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.get(name).map_or(default, |value| !matches!(value.to_ascii_lowercase().as_str(), "no" | "false"))
    }

    pub fn hostname(&self) -> &str {
        self.get("hostname").unwrap_or(&self.alias)
    }

    pub fn port(&self) -> u16 {
        self.get("port").and_then(|port| port.parse().ok()).unwrap_or(22)
    }

    pub fn user(&self) -> &str {
        self.get("user").unwrap_or(&self.account.name)
    }

    pub fn identity_files(&self) -> Vec<PathBuf> {
        match self.all("identityfile") {
            [] => DEFAULT_IDENTITIES.map(|name| self.account.home.join(".ssh").join(name)).into(),
            files => files.iter().map(|file| self.expand(file)).collect(),
        }
    }

    /// The user's files and the system's.
    pub fn known_hosts_files(&self) -> [Vec<PathBuf>; 2] {
        let defaults = [
            ("userknownhostsfile", "~/.ssh/known_hosts ~/.ssh/known_hosts2"),
            ("globalknownhostsfile", "/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2"),
        ];
        defaults.map(|(name, default)| {
            let files = self.get(name).unwrap_or(default).split(' ');
            files.filter(|file| *file != "none").map(|file| self.expand(file)).collect()
        })
    }

    /// Replaces `~` and the common `%` tokens. With any other, the file is not found, and OpenSSH takes over.
    pub fn expand(&self, path: &str) -> PathBuf {
        let (home, port) = (self.account.home.to_string_lossy(), self.port().to_string());
        let tokens = [
            ("%d", &*home),
            ("%h", self.hostname()),
            ("%n", &self.alias),
            ("%p", &port),
            ("%r", self.user()),
            ("%u", &self.account.name),
        ];
        let path = tokens.iter().fold(path.to_owned(), |path, (token, value)| path.replace(token, value));
        path.strip_prefix("~/").map_or_else(|| PathBuf::from(&path), |rest| self.account.home.join(rest))
    }

    /// Why libssh2 cannot be used, if it cannot.
    fn obstacle(&self) -> Option<String> {
        let is_known = |name: &str| HONOURED.split(' ').chain(HARMLESS.split(' ')).any(|known| known == name);
        if let Some(name) = self.table.keys().find(|name| !is_known(name)) {
            return Some(format!("the option {name} is set"));
        }
        let has_master = self.get("controlpath").is_some_and(|socket| Path::new(socket).exists());
        has_master.then(|| "a control master is running".to_owned())
    }
}
