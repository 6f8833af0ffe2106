//! `--version`, and the variable `ansible_version`.

use crate::callback::Display;
use crate::config::{Config, Installation, Setting};
use crate::dict;
use crate::error::Result;
use crate::value::{Dict, Value};

/// Under one of Ansible's names the first line is Ansible's, since scripts read the version from
/// it.
pub fn show(display: &Display) -> Result<u8> {
    let config = display.config();
    let version = &config.matched().version;
    let own = env!("CARGO_PKG_VERSION");
    display.print(&match super::names::called() {
        Some((name, _)) => format!("{name} [core {version}]\n  tine version = {own}"),
        None => format!("tine {own} [core {version}]"),
    });
    display.print(&format!("  release matched = {}", config.matched()));
    let collections: Vec<_> = config.words(Setting::CollectionsPaths).collect();
    display.print(&format!("  config file = {}", Value::from(config.file())));
    display.print(&format!(
        "  configured module search path = {}",
        config.get(Setting::ModulePath)
    ));
    if let Some(installation) = Installation::find() {
        display.print(&format!(
            "  ansible python module location = {}",
            installation.package.display()
        ));
    }

    display.print(&format!(
        "  ansible collection location = {}",
        collections.join(":")
    ));
    display.print(&format!(
        "  executable location = {}",
        Value::from(crate::process::system::own_program().ok())
    ));
    Ok(0)
}

pub fn as_variable(config: &Config) -> Dict {
    let version = &config.matched().version;
    let mut numbers = version.split('.').map(|number| number.parse::<i64>().ok());
    let [major, minor, revision] = [(); 3].map(|()| numbers.next().flatten());
    dict! { "string" => version, "full" => version, "major" => major, "minor" => minor, "revision" => revision }
}
