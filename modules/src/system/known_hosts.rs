//! `known_hosts`: adds, replaces and removes a host's keys. `ssh-keygen` finds them, hashed or not.

use std::fs::File;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use tine_utils::args::{Given, Presence};
use tine_utils::os::process::{Output, Program};
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Failure, Result};
use tine_utils::{paths, surrogates};

use crate::files::write::{self, Staged};
use crate::module::{Context, Module, Plan, RunOn};

args! {
    pub struct KnownHosts {
        #[aliases("host")] name: String,
        key: Option<String>,
        #[path] path: String = "~/.ssh/known_hosts",
        hash_host: bool = false,
        state: Presence = "present",
    }
}

impl Module for KnownHosts {
    const RESULT_ORDER: &str = "name path state hash_host key changed *";

    fn plan(&self, context: &Context) -> Result<Plan<'_>> {
        let path = &self.path;
        let name = self.name.to_lowercase();
        let is_wanted = self.state == Presence::Present;

        let key = self
            .key
            .given()
            .map(|key| self.prepare(&name, key, context))
            .transpose()?;
        if is_wanted && key.is_none() {
            bail!("No key specified when adding a host");
        }

        let known = if paths::exists(path) {
            search(&name, path)?
        } else {
            Vec::new()
        };
        let rival = key.as_deref().and_then(|key| {
            known
                .iter()
                .find_map(|(number, line)| Some((*number, compare(key, line, context)?)))
        });

        let before = paths::read_verbatim(path);
        let is_settled = is_wanted && matches!(rival, Some((_, true)));
        let dropped = rival.filter(|_| !is_settled).map(|(number, _)| number);
        let lines = before
            .iter()
            .flat_map(|text| text.split_inclusive('\n'))
            .zip(1..);

        let mut after: String = lines
            .filter(|(_, number)| Some(*number) != dropped)
            .map(|(line, _)| line)
            .collect();
        after.extend(key.as_deref().filter(|_| is_wanted && !is_settled));

        let header = if before.is_some() { path } else { "/dev/null" };
        let before = before.unwrap_or_default();
        let mut plan = Plan::from(report! {
            "changed": false,
            "diff": {"before_header": header, "after_header": path, "before": before, "after": after},
        });
        if !context.check_mode || !is_wanted && key.is_some() && rival.is_none() {
            plan.report.merge(report! {
                "name": self.name, "key": self.key, "path": path, "hash_host": self.hash_host, "state": self.state,
            });
        }

        if after != before {
            let content = surrogates::encode(&after);
            plan.change(move |host, _| write::replace(host, path, &content));
        } else if key.is_none() && !known.is_empty() {
            plan.change(move |host, _| {
                Program::required("ssh-keygen")?
                    .args(["-R", &name, "-f", path])
                    .check_on(host)?;
                Ok(())
            });
        }
        Ok(plan)
    }
}

impl KnownHosts {
    /// The line to write, which must be one for this host.
    fn prepare(&self, host: &str, key: &str, context: &Context) -> Result<String> {
        if host.contains(',') {
            bail!(
                "Comma separated list of names is not supported. \
                 Please pass a single name to lookup in the known_hosts file."
            );
        }

        let mut line = key.to_owned();
        if self.hash_host {
            let hashed = hash(host)?;
            let mut words: Vec<&str> = key.split_whitespace().collect();
            words
                .iter_mut()
                .filter(|word| !word.starts_with('@'))
                .take(1)
                .for_each(|word| *word = &hashed);
            line = words.join(" ");
        }

        if !line.ends_with('\n') {
            line.push('\n');
        }
        if search(host, &Staged::apart("")?.holding(line.as_bytes())?.path())?.is_empty() {
            let failure =
                failure!("Host parameter does not match hashed host field in supplied key");
            // The status of a search that finds nothing.
            return Err(if context.has(Change::KnownHostsGivesStatus) {
                failure.with("rc", 1)
            } else {
                failure
            });
        }
        Ok(line)
    }
}

fn hash(host: &str) -> Result<String> {
    let mut salt = [0; 20];
    File::open("/dev/urandom")
        .and_then(|mut source| source.read_exact(&mut salt))
        .at("/dev/urandom")?;

    let digest = Hmac::<sha1::Sha1>::new_from_slice(&salt)
        .map_err(Failure::new)?
        .chain_update(host)
        .finalize();
    Ok(format!(
        "|1|{}|{}",
        BASE64_STANDARD.encode(salt),
        BASE64_STANDARD.encode(digest.into_bytes())
    ))
}

/// The lines of a file that hold a key for the host, with their numbers.
fn search(host: &str, path: &str) -> Result<Vec<(usize, String)>> {
    let Output { rc, stdout, stderr } = Program::required("ssh-keygen")?
        .args(["-F", host, "-f", path])
        .query()?;
    if rc != 0 && (rc != 1 || !stderr.is_empty()) {
        bail!("ssh-keygen failed (rc={rc}, stdout='{stdout}',stderr='{stderr}')");
    }

    let entry = |(note, line): (&str, &str)| {
        Some((
            note.split_once("found: line ")?
                .1
                .split(' ')
                .next()?
                .parse()
                .ok()?,
            line.to_owned(),
        ))
    };

    Ok(stdout
        .lines()
        .zip(stdout.lines().skip(1))
        .filter_map(entry)
        .collect())
}

/// Whether a known line says the same as the new one; `None` if it is not about the same kind of
/// key.
fn compare(new: &str, known: &str, context: &Context) -> Option<bool> {
    fn fields(line: &str) -> Option<[&str; 4]> {
        let mut words = line.split_whitespace().peekable();
        let marker = words
            .next_if(|word| word.starts_with('@'))
            .unwrap_or_default();
        let hosts = words.next()?;
        Some([
            marker,
            if marker.is_empty() && hosts.starts_with("|1|") {
                "|1|"
            } else {
                hosts
            },
            words.next()?,
            words.next()?,
        ])
    }

    let new @ [_, _, new_type, _] = fields(new)?;
    let known @ [marker, _, known_type, _] = fields(known)?;
    let is_replaceable = marker.is_empty() || !context.has(Change::KnownHostsKeepsMarked);
    (new == known || is_replaceable && new_type == known_type).then_some(new == known)
}
