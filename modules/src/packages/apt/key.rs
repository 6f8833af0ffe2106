//! `apt_key`: adds a key to a keyring of apt, or removes it.

use std::fs;

use tine_utils::args::{Given, Presence, Rule};
use tine_utils::os::process::{Output, Program, which};
use tine_utils::report::{AtPath, Failure, Report, Result};

use crate::module::{Context, Module, Plan, RunOn, WritableHost, no_job};
use crate::network::download_or_refuse;

args! {
    pub struct AptKey {
        id: Option<String>,
        url: Option<String>,
        data: Option<String>,
        #[path] file: Option<String>,
        #[path] keyring: Option<String>,
        validate_certs: bool = true,
        keyserver: Option<String>,
        state: Presence = "present",
    }
}

const SHORT_ID: usize = 8;
const LONG_ID: usize = 16;

impl Module for AptKey {
    const RULES: &[Rule] = &[Rule::Exclusive(&["data", "file", "keyserver", "url"])];
    const FALLS_BACK_FOR: &str = "releases before 2.19; `async`; a key that is to come from a `keyserver`, or \
        cannot be fetched or read; a path that a shell would need quoted";

    fn check_job(&self, _: &Context) -> Result<()> {
        Err(no_job())
    }

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        context.require_compared_release()?;
        let keyring = Keyring::new(self)?;

        let mut key = self.data.given().map(|data| data.as_bytes().to_vec());
        let written = match self.id.given() {
            Some(id) => id.to_owned(),
            None if self.keyserver.given().is_some() => {
                bail!("Missing key_id, required with keyserver.")
            }
            None => {
                key = self.fetch()?.or(key);
                self.id_of(key.clone())?
            }
        };

        let capitals = written.to_uppercase();
        let id = capitals.strip_prefix("0X").unwrap_or(&capitals);
        let is_hex = id.bytes().all(|digit| digit.is_ascii_hexdigit());
        if !is_hex || id.len() != SHORT_ID && id.len() < LONG_ID {
            return Err(Failure::unsupported("a key's id in this form"));
        }
        let (short, listed) = (last(id, SHORT_ID).to_owned(), last(id, LONG_ID).to_owned());

        let before = keyring.ids(listed.len())?;
        let is_wanted = self.state == Presence::Present;
        let mut plan = Plan::from(report! {
            "changed": false, "id": written, "short_id": short, "fp": listed, "key_id": id, "before": before,
        });
        if before.contains(&listed) == is_wanted {
            return Ok(plan);
        }

        plan.change(move |host, report| {
            match is_wanted {
                true => self.add(&keyring, key, host)?,
                false => keyring.remove(&short, host)?,
            }
            keyring.confirm(&listed, is_wanted, report)
        });
        Ok(plan)
    }
}

impl AptKey {
    fn fetch(&self) -> Result<Option<Vec<u8>>> {
        let Some(url) = self.url.given() else {
            return Ok(None);
        };
        let (path, _folder) = download_or_refuse(url, self.validate_certs)?;
        fs::read(&path).at(path).map(Some)
    }

    /// That of the first key which has not expired.
    fn id_of(&self, key: Option<Vec<u8>>) -> Result<String> {
        let gpg = Program::required("gpg")?
            .untranslated()
            .arg("--with-colons");
        let output = match self.file.given() {
            Some(file) => gpg.arg(file).query()?,
            None => gpg.arg("-").input(key.unwrap_or_default()).query()?,
        };
        let first = listed_ids(&output.stdout)
            .next()
            .filter(|_| output.succeeded());
        first
            .map(str::to_owned)
            .ok_or_else(|| Failure::unsupported("a key that gpg cannot read"))
    }

    fn add(&self, keyring: &Keyring, key: Option<Vec<u8>>, host: &WritableHost) -> Result<()> {
        if let Some(file) = self.file.given() {
            let add = keyring.command(&["add", file]);
            let message = format!("Unable to add a key from file {file}");
            let outcome = judge(&add, add.run_on(host)?, &message);
            return outcome.map(drop).map_err(|it| it.with("keyfile", file));
        }

        let key = key.map_or_else(|| self.fetch(), |key| Ok(Some(key)))?;
        let key =
            key.ok_or_else(|| Failure::unsupported("a key from no `file`, `data` or `url`"))?;
        let add = keyring.command(&["add", "-"]).input(key);
        judge(
            &add,
            add.run_on(host)?,
            "Unable to add a key from binary data",
        )
        .map(drop)
    }
}

/// `apt-key`, for the task's keyring or for all.
struct Keyring(Program);

impl Keyring {
    fn new(task: &AptKey) -> Result<Self> {
        // Ansible puts these into a line of words as they are.
        let is_plain = |path: &String| {
            let is_allowed = |it: char| it.is_ascii_alphanumeric() || "/._-+@=,:".contains(it);
            !path.is_empty() && path.chars().all(is_allowed)
        };
        if !task.keyring.iter().chain(&task.file).all(is_plain) {
            return Err(Failure::unsupported("a path that needs quoting"));
        }

        let program = which("apt-key").filter(|_| which("gpg").is_some());
        let program =
            program.ok_or_else(|| Failure::unsupported("a host without apt-key or gpg"))?;
        Ok(Self(
            Program::new(program).option("--keyring", task.keyring.as_ref()),
        ))
    }

    fn command(&self, words: &[&str]) -> Program {
        self.0.clone().args(words.iter().copied())
    }

    fn ids(&self, digits: usize) -> Result<Vec<String>> {
        let list = self.command(&["adv", "--list-public-keys", "--keyid-format=long"]);
        let listing = judge(&list, list.query()?, "Unable to list public keys")?;
        Ok(listed_ids(&listing)
            .map(|id| last(id, digits).to_owned())
            .collect())
    }

    fn remove(&self, id: &str, host: &WritableHost) -> Result<()> {
        let del = self.command(&["del", id]);
        let outcome = judge(
            &del,
            del.run_on(host)?,
            &format!("Unable to remove a key with id {id}"),
        );
        outcome.map(drop).map_err(|it| it.with("key_id", id))
    }

    /// apt-key succeeds also where it has done something else, or nothing.
    fn confirm(&self, id: &String, is_wanted: bool, report: &mut Report) -> Result<()> {
        let after = self.ids(id.len())?;
        report.set("after", &after);

        let fault = match (is_wanted, after.contains(id)) {
            (true, false) => "failed to add the key",
            (false, true) => "the key was not removed",
            _ => return Ok(()),
        };
        Err(report.clone().fail(format!(
            "apt-key did not return an error, but {fault} (check that the id is correct and *not* a subkey)"
        )))
    }
}

fn judge(program: &Program, output: Output, message: &str) -> Result<String> {
    match output.succeeded() {
        true => Ok(output.stdout),
        false => Err(report!("cmd": program.line())
            .and(output.report())
            .fail(message)),
    }
}

fn last(id: &str, digits: usize) -> &str {
    id.get(id.len().saturating_sub(digits)..).unwrap_or(id)
}

/// The keys and subkeys in gpg's listing, be that for people or with colons.
fn listed_ids(listing: &str) -> impl Iterator<Item = &str> {
    let is_key = |line: &&str| line.starts_with("pub") || line.starts_with("sub");
    let keys = listing.lines().filter(is_key);
    keys.filter(|line| !line.contains("expired"))
        .filter_map(|line| {
            let for_people = line
                .split_whitespace()
                .nth(1)
                .and_then(|word| word.split_once('/'));
            for_people
                .map(|(_, id)| id)
                .or_else(|| line.split(':').nth(4))
        })
}
