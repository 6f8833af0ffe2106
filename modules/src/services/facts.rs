//! `service_facts`: every service that init scripts or systemd know of.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::args::{Arg, Param};
use crate::facts::managers;
use crate::host::process::{Program, ask, which};
use crate::module::{Context, Module, Plan};
use crate::report::{Failure, Result};

pub struct ServiceFacts;

impl Arg for ServiceFacts {
    fn declare(_: Param, _: &mut Vec<Param>) {}

    fn read(_: &str, _: &Map<String, Value>) -> Self {
        Self
    }
}

#[derive(Serialize)]
struct Service {
    name: String,
    state: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<String>,
    source: &'static str,
}

type Services = BTreeMap<String, Service>;

const BAD_STATES: [&str; 3] = ["not-found", "masked", "failed"];

impl Module for ServiceFacts {
    fn plan(&self, context: &Context) -> Result<Plan<'_>> {
        if let Some(tool) = ["chkconfig", "initctl", "rc-status"].into_iter().find(|tool| which(tool).is_some()) {
            return Err(Failure::unsupported(format!("service_facts on a host with {tool}")));
        }
        let mut services = Services::new();
        list_scripts(&mut services, context)?;
        if managers::runs_systemd() {
            list_units(&mut services);
            list_unit_files(&mut services);
        }
        if services.is_empty() {
            let message =
                "Failed to find any services. This can be due to privileges or some other configuration issue.";
            return Ok(report!("skipped": true, "msg": message).into());
        }
        Ok(report!("ansible_facts": {"services": services}).into())
    }
}

fn add(services: &mut Services, name: &str, state: &str, status: Option<&str>) {
    let source = if status.is_some() { "systemd" } else { "sysv" };
    services.insert(
        name.into(),
        Service { name: name.into(), state: state.into(), status: status.map(Into::into), source },
    );
}

fn list_scripts(services: &mut Services, context: &Context) -> Result<()> {
    let Some(tool) = which("service") else { return Ok(()) };
    let output = Program::new(tool).arg("--status-all").untranslated().run()?;
    if !output.succeeded() {
        context.warn(format!("Unable to query 'service' tool ({}): {}", output.rc, output.stderr));
    }
    for line in output.stdout.lines() {
        if let ["[", sign @ ("+" | "-"), "]", name] = line.split_whitespace().collect::<Vec<_>>()[..] {
            add(services, name, if sign == "+" { "running" } else { "stopped" }, None);
        }
    }
    Ok(())
}

fn rows(listing: &str) -> Vec<Vec<String>> {
    let table = ask("systemctl", &[listing, "--no-pager", "--type", "service", "--all", "--plain"]).unwrap_or_default();
    let lines = table.lines().filter(|line| line.contains(".service"));
    lines.map(|line| line.split_whitespace().map(str::to_owned).collect()).collect()
}

fn list_units(services: &mut Services) {
    for row in rows("list-units") {
        if let [name, load, active, detail, ..] = &row[..] {
            let status = if BAD_STATES.contains(&load.as_str()) { load } else { active };
            add(services, name, if detail == "running" { "running" } else { "stopped" }, Some(status));
        }
    }
}

/// A unit that is not loaded is inactive. An alias stands for one that may be, and a template has no state.
fn list_unit_files(services: &mut Services) {
    for row in rows("list-unit-files") {
        let [name, status, ..] = &row[..] else { continue };
        if let Some(service) = services.get_mut(name) {
            service
                .status
                .iter_mut()
                .filter(|old| !BAD_STATES.contains(&old.as_str()))
                .for_each(|old| old.clone_from(status));
            continue;
        }
        let shown = match status.as_str() {
            _ if name.ends_with("@.service") => None,
            "disabled" | "masked" => Some("inactive".to_owned()),
            _ => ask("systemctl", &["show", "--property=ActiveState", "--", name]),
        };
        add(
            services,
            name,
            shown.as_deref().map_or("unknown", |state| state.trim_start_matches("ActiveState=").trim()),
            Some(status),
        );
    }
}
