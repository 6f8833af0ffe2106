//! `--version`, and the variable `ansible_version`.

use crate::callback::Display;
use crate::config::{ANSIBLE_VERSION, Setting};
use crate::dict;
use crate::error::Result;
use crate::loader::Installation;
use crate::value::{Dict, Value};

/// Under one of Ansible's names the first line is Ansible's, since scripts read the version from
/// it.
pub fn show(display: &Display) -> Result<u8> {
    let config = display.config();
    let own = env!("CARGO_PKG_VERSION");
    display.print(&match super::names::called() {
        Some((name, _)) => format!("{name} [core {ANSIBLE_VERSION}]\n  tine version = {own}"),
        None => format!("tine {own} [core {ANSIBLE_VERSION}]"),
    });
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
        Value::from(std::env::current_exe().ok())
    ));
    Ok(0)
}

pub fn as_variable() -> Dict {
    let mut numbers = ANSIBLE_VERSION
        .split('.')
        .map(|number| number.parse::<i64>().ok());
    let [major, minor, revision] = [(); 3].map(|()| numbers.next().flatten());
    dict! { "string" => ANSIBLE_VERSION, "full" => ANSIBLE_VERSION, "major" => major, "minor" => minor, "revision" => revision }
}
