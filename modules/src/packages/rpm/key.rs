//! `rpm_key`: imports a key into rpm's database, or removes it.

use tine_utils::args::Presence;
use tine_utils::os::process::Program;
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::{Failure, Result};

use super::openpgp;
use crate::module::{Context, Module, Plan, RunOn, Scratch, WritableHost, no_job};
use crate::network::download_or_refuse;

args! {
    pub struct RpmKey {
        state: Presence = "present",
        key: String,
        fingerprint: Option<Vec<String>>,
        validate_certs: bool = true,
    }
}

/// The digits of a fingerprint that are a key's id, and those by which rpm names the key.
const ID: usize = 16;
const SHORT_ID: usize = 8;
const FINGERPRINT: usize = 40;

/// A file of keys, and the fingerprints in its first block.
struct KeyFile {
    path: String,
    fingerprints: Vec<String>,
    _download: Option<Scratch>,
}

impl Module for RpmKey {
    const FALLS_BACK_FOR: &str = "a key that cannot be fetched, is not armoured or \
        not of version 4, or has another `fingerprint`";

    fn looking_has_effects(&self) -> bool {
        self.key.contains("://")
    }

    fn check_job(&self, context: &Context) -> Result<()> {
        match self.looking_has_effects() {
            true => Err(no_job()),
            false => self.plan(context).map(drop),
        }
    }

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        let (id, file) = match self.given_id(context)? {
            Some(id) => (id, None),
            None => {
                let file = self.key_file()?;
                (last(&file.fingerprints[0], ID).to_owned(), Some(file))
            }
        };

        let mut plan = Plan::from(report!("changed": false));
        let imported = imported(&id, context)?;
        match (self.state, !imported.is_empty(), file) {
            (Presence::Present, true, _) | (Presence::Absent, false, _) => {}
            (Presence::Present, false, None) => {
                bail!("When importing a key, a valid file must be given")
            }
            (Presence::Present, false, Some(file)) => {
                self.check_fingerprints(&file, context)?;
                let import = super::program()?.args(["--import", &file.path]);
                plan.change(move |host, _| run(&import, host));
                plan = plan.holding(file);
            }
            (Presence::Absent, true, _) => {
                let removal = removal(&id, &imported, context)?;
                plan.change(move |host, _| run(&removal, host));
            }
        }
        Ok(plan)
    }
}

impl RpmKey {
    /// Whatever starts with eight hexadecimal digits is no file to Ansible.
    fn given_id(&self, context: &Context) -> Result<Option<String>> {
        let text = self.key.replace(' ', "").to_uppercase();
        let id = text.strip_prefix("0X").unwrap_or(&text);
        let digits = id.bytes().take_while(u8::is_ascii_hexdigit).count();
        if digits < SHORT_ID || self.key.contains("://") {
            return Ok(None);
        }

        let is_plain = digits == id.len() && !self.key.contains(' ');
        match digits {
            // The last versions of 2.16 find a key by it, unlike the three releases after them.
            FINGERPRINT if !context.has(Change::YumIsDnf) => {
                Err(Failure::unsupported("a fingerprint as `key` before 2.17"))
            }
            SHORT_ID | ID | FINGERPRINT if is_plain => Ok(Some(id.to_owned())),
            _ => Err(Failure::unsupported("a key's id in this form")),
        }
    }

    fn key_file(&self) -> Result<KeyFile> {
        let (path, folder) = if self.key.contains("://") {
            let (path, folder) = download_or_refuse(&self.key, self.validate_certs)?;
            (path, Some(folder))
        } else if paths::is_file(&self.key) {
            (self.key.clone(), None)
        } else {
            bail!("Not a valid key {}", self.key);
        };

        let blocks = paths::read_verbatim(&path).and_then(|text| openpgp::fingerprints(&text));
        let first = blocks.and_then(|blocks| blocks.into_iter().next());
        Ok(KeyFile {
            path,
            fingerprints: first.ok_or_else(unreadable)?,
            _download: folder,
        })
    }

    /// Releases differ in which of a file's keys count, but the first always does, and since 2.18
    /// the rest of its block.
    fn check_fingerprints(&self, file: &KeyFile, context: &Context) -> Result<()> {
        let wanted = self.fingerprint.as_deref().unwrap_or_default();
        let count = if context.has(Change::RpmKeyChecksSubkeys) {
            file.fingerprints.len()
        } else {
            1
        };
        let is_there =
            |it: &String| file.fingerprints[..count].contains(&it.replace(' ', "").to_uppercase());
        match wanted.len() <= count && wanted.iter().all(is_there) {
            true => Ok(()),
            false => Err(Failure::unsupported("a key with another fingerprint")),
        }
    }
}

fn unreadable() -> Failure {
    Failure::unsupported("a key that is not armoured, or not of version 4")
}

fn last(digits: &str, count: usize) -> &str {
    &digits[digits.len() - count..]
}

/// The fingerprints of the imported keys that have this id.
fn imported(id: &str, context: &Context) -> Result<Vec<String>> {
    let armour = super::query("%{DESCRIPTION}", ["gpg-pubkey"])?;
    let imported = openpgp::fingerprints(&armour).ok_or_else(unreadable)?;

    let has_id = |key: &String| match context.has(Change::RpmKeyByFingerprint) {
        true => key.ends_with(id),
        false => last(key, ID).contains(id),
    };
    Ok(imported.into_iter().flatten().filter(has_id).collect())
}

fn removal(id: &str, fingerprints: &[String], context: &Context) -> Result<Program> {
    let version = super::program()?.arg("--version").query()?.stdout;
    if version.starts_with("RPM version 4.") {
        let package = format!("gpg-pubkey-{}", last(id, SHORT_ID).to_lowercase());
        return Ok(super::program()?.args(["--erase", "--allmatches", &package]));
    }

    match fingerprints {
        [only] if context.has(Change::RpmKeyByFingerprint) => {
            Ok(Program::required("rpmkeys")?.args(["--delete", only]))
        }
        _ => Err(Failure::unsupported("removing this key from rpm 6")),
    }
}

fn run(rpm: &Program, host: &WritableHost) -> Result<()> {
    let output = rpm.run_on(host)?;
    match output.succeeded() {
        true => Ok(()),
        false => Err(Failure::new(output.stderr)),
    }
}
