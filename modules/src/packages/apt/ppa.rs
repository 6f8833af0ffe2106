//! Launchpad's personal package archives, and their signing keys.

use serde_json::Value;
use tine_utils::os::process::{Program, ask, which};
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Result};
use tine_utils::{paths, surrogates};

use crate::module::{Context, RunOn, WritableHost};
use crate::network;

const KEY_SERVER: [&str; 3] = ["--no-tty", "--keyserver", "hkp://keyserver.ubuntu.com:80"];
const KEY_FOLDERS: [&str; 3] = [
    "/etc/apt/keyrings",
    "/etc/apt/trusted.gpg.d",
    "/usr/share/keyrings",
];

pub struct Ppa<'a> {
    owner: &'a str,
    name: &'a str,
}

impl<'a> Ppa<'a> {
    pub fn parse(repo: &'a str) -> Option<Self> {
        let mut parts = repo.strip_prefix("ppa:")?.split('/');
        Some(Self {
            owner: parts.next()?,
            name: parts.next().unwrap_or("ppa"),
        })
    }

    pub fn source(&self, release: &str, context: &Context) -> String {
        let server = match context.has(Change::PpaOverHttps) {
            true => "https://ppa.launchpadcontent.net",
            false => "http://ppa.launchpad.net",
        };
        format!(
            "deb {server}/{}/{}/ubuntu {release} main",
            self.owner, self.name
        )
    }

    /// The fingerprint of the archive's key, unless apt has that key already.
    pub fn missing_key(&self, validate_certs: bool) -> Result<Option<String>> {
        let address = format!(
            "https://api.launchpad.net/1.0/~{}/+archive/{}",
            self.owner, self.name
        );
        let unknown =
            |cause: String| failure!("failed to fetch PPA information, error was: {cause}");
        let answer =
            network::read(&address, validate_certs).map_err(|cause| unknown(cause.to_string()))?;
        let answer: Value =
            serde_json::from_str(&answer).map_err(|cause| unknown(cause.to_string()))?;

        let fingerprint = answer["signing_key_fingerprint"].as_str();
        let fingerprint =
            fingerprint.filter(|text| hex::decode(text).is_ok_and(|bytes| !bytes.is_empty()));
        let fingerprint = fingerprint.ok_or_else(|| unknown("it names no signing key".into()))?;
        Ok((!is_trusted(fingerprint)?).then(|| fingerprint.to_owned()))
    }

    pub fn trust(&self, host: &WritableHost, fingerprint: &str, release: &str) -> Result<()> {
        if let Some(apt_key) = which("apt-key") {
            Program::new(apt_key)
                .args(["adv", "--recv-keys"])
                .args(KEY_SERVER)
                .arg(fingerprint)
                .check_on(host)?;
            return Ok(());
        }

        let key = Program::required("gpg")?
            .args(KEY_SERVER)
            .args(["--export", fingerprint])
            .check_on(host)?;
        if key.stdout.is_empty() {
            return Err(key.report().fail("Unable to get required signing key"));
        }

        let folder = KEY_FOLDERS
            .into_iter()
            .find(|folder| paths::exists(folder))
            .unwrap_or(KEY_FOLDERS[0]);
        let path = format!(
            "{folder}/ubuntu-{release}-main-{}-{}.gpg",
            self.owner, self.name
        );
        host.write(&path, surrogates::encode(&key.stdout)).at(&path)
    }
}

fn is_trusted(fingerprint: &str) -> Result<bool> {
    if let Some(apt_key) = which("apt-key") {
        let output = Program::new(apt_key)
            .args(["export", fingerprint])
            .untranslated()
            .query_checked()?;
        return Ok(!output.stderr.contains("nothing exported"));
    }

    let rings = KEY_FOLDERS
        .iter()
        .flat_map(|folder| paths::glob(&format!("{folder}/*")));
    let mut rings = rings.chain(["/etc/apt/trusted.gpg".to_owned()]);
    Ok(rings.any(|ring| {
        ask("gpg", &["--list-packets", &ring]).is_some_and(|packets| packets.contains(fingerprint))
    }))
}
