//! `_SECRETS_INPUT_FILES`: secrets that whoever starts a run, such as AWX, hands in ahead.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use crate::config::{Config, Setting};
use crate::error::{Error, Result};
use crate::process::open_files;
use crate::value::{Origin, Value};
use crate::{secrets, yaml};

pub fn register(config: &Config) -> Result<()> {
    for path in config.paths(Setting::SecretsInputFiles) {
        let fault = |what: String| {
            Error::general(format!("Secrets input file '{}' {what}.", path.display()))
        };
        let origin = Origin {
            is_secret: true,
            ..Origin::of_file(path)
        };
        let text = String::from_utf8_lossy(&read(path)?).into_owned();
        let document = yaml::load_json_or_yaml(&text, &origin, yaml::Options::default())?;

        if document.as_dict().is_none() {
            let kind = document.type_name();
            return Err(fault(format!("must contain a mapping, not a {kind}")));
        }
        let version = document.get("version").unwrap_or(&Value::None);
        if !matches!(version, Value::Int(1)) {
            return Err(fault(format!(
                "has an unsupported version {version:?}; supported versions are: 1"
            )));
        }
        let listed = document.get("secrets").and_then(Value::as_list);
        let listed = listed.ok_or_else(|| fault("must contain a 'secrets' list".into()))?;

        for (index, secret) in listed.iter().enumerate() {
            let kind = secret.type_name();
            secrets::register(secret.as_str().ok_or_else(|| {
                fault(format!(
                    "entry secrets[{index}] must be a string, not a {kind}"
                ))
            })?);
        }
    }
    Ok(())
}

/// A file that may be executed prints the document.
fn read(path: &Path) -> Result<Vec<u8>> {
    let metadata = fs::metadata(path).map_err(|error| Error::io(path, &error))?;
    if metadata.permissions().mode() & 0o111 == 0 {
        return fs::read(path).map_err(|error| Error::io(path, &error));
    }

    let name = path.display();
    let mut program = open_files::command(path);
    let output = program.stdin(Stdio::inherit()).stderr(Stdio::inherit());
    let output = output.output().map_err(|error| {
        Error::general(format!(
            "Could not run secrets input file '{name}': {error}"
        ))
        .with_help("If this is not an executable, remove the executable bit from the file.")
    })?;

    if !output.status.success() {
        let status = output.status.code().unwrap_or(-1);
        return Err(Error::general(format!(
            "Secrets input file '{name}' returned non-zero exit status {status}."
        )));
    }
    Ok(output.stdout)
}
