//! The algorithms that libssh2 may offer: those that OpenSSH would, as far as it has them.

use ssh2::{MethodType, Session};

use super::known_hosts::KnownHost;
use super::options::Options;
use super::{Failure, matches_patterns};

const HOST_KEYS: &str = "ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521,rsa-sha2-512,rsa-sha2-256";

/// libssh2 has it if its OpenSSL does. It is offered also where the installed `ssh` is too old to
/// know it.
const ML_KEM: &str = "mlkem768x25519-sha256";

/// What libssh2 would offer, and OpenSSH only when it is told to.
const LEGACY: [&str; 2] = ["*-cbc", "*-cbc@*"];

const SYMMETRIC: [(&str, MethodType); 4] = [
    ("ciphers", MethodType::CryptCs),
    ("ciphers", MethodType::CryptSc),
    ("macs", MethodType::MacCs),
    ("macs", MethodType::MacSc),
];

pub fn choose(session: &Session, options: &Options, known: &KnownHost) -> Result<(), Failure> {
    let supported = |kind| session.supported_algs(kind).unwrap_or_default();
    let prefer =
        |option: &str, kind, names: Vec<&str>| match session.method_pref(kind, &names.join(",")) {
            Ok(()) if !names.is_empty() => Ok(()),
            _ => Err(Failure::Unsupported(format!(
                "libssh2 lacks what the option {option} prefers"
            ))),
        };

    // The kinds of key that are on file go first: any other would look like a changed key.
    let mut host_keys = host_key_algorithms(options);
    host_keys.sort_by_key(|algorithm| !known.has_key_for(algorithm));
    prefer("hostkeyalgorithms", MethodType::HostKey, host_keys)?;

    prefer(
        "kexalgorithms",
        MethodType::Kex,
        key_exchanges(options, &supported(MethodType::Kex)),
    )?;
    for (option, kind) in SYMMETRIC {
        prefer(option, kind, allowed(options.get(option), &supported(kind)))?;
    }
    Ok(())
}

pub fn host_key_algorithms(options: &Options) -> Vec<&str> {
    options
        .get("hostkeyalgorithms")
        .unwrap_or(HOST_KEYS)
        .split(',')
        .filter(|name| !name.contains("-cert-"))
        .collect()
}

/// Whether a list of signature algorithms has one for this type of key.
pub fn signs_with(algorithms: &[&str], key_type: &str) -> bool {
    match key_type {
        "ssh-rsa" => algorithms
            .iter()
            .any(|name| matches!(*name, "rsa-sha2-512" | "rsa-sha2-256")),
        other => algorithms.contains(&other),
    }
}

/// `list` is the whole list, or after a `-` what is taken out of the default one.
fn allowed<'a>(list: Option<&'a str>, supported: &[&'a str]) -> Vec<&'a str> {
    match list {
        Some(list) if !list.starts_with('-') => list
            .split(',')
            .filter(|name| supported.contains(name))
            .collect(),
        _ => {
            let banned = || {
                list.into_iter()
                    .flat_map(|list| list[1..].split(','))
                    .chain(LEGACY)
            };
            supported
                .iter()
                .copied()
                .filter(|name| !matches_patterns(name, banned()))
                .collect()
        }
    }
}

fn key_exchanges<'a>(options: &'a Options, supported: &[&'a str]) -> Vec<&'a str> {
    let list = options.get("kexalgorithms");
    let is_users_order = options
        .kex_lines
        .iter()
        .any(|line| !line.starts_with(['-', '+']));
    if let Some(list) = list.filter(|_| is_users_order) {
        // Past a method that libssh2 lacks, it might settle for less than OpenSSH would get.
        return list
            .split(',')
            .take_while(|name| supported.contains(name))
            .collect();
    }

    let bans = options
        .kex_lines
        .iter()
        .filter_map(|line| line.strip_prefix('-'));
    let mut names = allowed(list, supported);
    if supported.contains(&ML_KEM)
        && !matches_patterns(ML_KEM, bans.flat_map(|line| line.split(',')))
    {
        names.retain(|name| *name != ML_KEM);
        names.insert(0, ML_KEM);
    }
    names
}

#[cfg(test)]
mod tests {
    use super::super::options::Account;
    use super::*;

    fn offered(written: &str, resolved: &str) -> String {
        let options = Options {
            table: [("kexalgorithms".to_owned(), vec![resolved.to_owned()])].into(),
            changed: Vec::new(),
            kex_lines: vec![written.to_owned()],
            alias: String::new(),
            account: Account::current().into(),
        };
        key_exchanges(&options, &[ML_KEM, "curve", "nist"]).join(",")
    }

    #[test]
    fn ml_kem_goes_first_unless_the_user_says_otherwise() {
        assert_eq!(offered("-nist", "sntrup,curve"), format!("{ML_KEM},curve"));
        assert_eq!(offered("-mlkem*", "sntrup,curve,nist"), "curve,nist");
        assert_eq!(offered("nist,curve", "nist,curve"), "nist,curve");
    }

    #[test]
    fn nothing_is_offered_that_the_user_ranks_below_a_missing_method() {
        assert_eq!(offered("curve,sntrup,nist", "curve,sntrup,nist"), "curve");
        assert_eq!(offered("^sntrup", "sntrup,curve,nist"), "");
    }
}
