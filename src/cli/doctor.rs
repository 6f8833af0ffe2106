//! `tine doctor`

use std::path::{Path, PathBuf};

use clap::Args;
use tine_utils::paths::absolute;

use super::Environment;
use super::options::InventoryOptions;
use super::session::Session;
use crate::callback::{Display, Stream};
use crate::config::{Change, Installation, Release, Setting};
use crate::doctor::{self, Changes, Findings, Verdict};
use crate::error::{Error, Result};
use crate::event::brief_place;
use crate::value::Origin;
use crate::{callback, connection};

const SECTIONS: [(Verdict, &str, Setting); 6] = [
    (Verdict::Native, "Runs natively", Setting::ColorOk),
    (Verdict::NeedsPython, "Needs Python", Setting::ColorChanged),
    (Verdict::Unknown, "Known only in a run", Setting::ColorSkip),
    (
        Verdict::Optional,
        "Would fail, if its condition held",
        Setting::ColorWarn,
    ),
    (Verdict::Missing, "Missing", Setting::ColorError),
    (Verdict::Refused, "Refused", Setting::ColorError),
];

#[derive(Args)]
pub struct DoctorCommand {
    /// Playbooks, or folders that hold some
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<String>,

    /// List the places whose meaning would change under this release of ansible-core
    #[arg(long, value_parser = known_release)]
    release: Option<Release>,

    #[command(flatten)]
    hosts: InventoryOptions,
}

impl DoctorCommand {
    /// Exits with 1 if anything is missing or refused, or under `--release` would change.
    pub fn run(
        &self,
        Environment {
            config, display, ..
        }: Environment,
    ) -> Result<u8> {
        let inside = |path: &String| {
            if Path::new(path).is_dir() {
                format!("{path}/_")
            } else {
                path.clone()
            }
        };
        let session = Session::open(
            config,
            &self.hosts,
            &Vec::from_iter(self.paths.iter().map(inside)),
            &display,
        )?;
        let found = self
            .paths
            .iter()
            .map(Path::new)
            .flat_map(|path| match path.is_dir() {
                true => doctor::playbooks_in(&absolute(path), &session.loader),
                false => vec![absolute(path)],
            });
        let playbooks: Vec<PathBuf> = found.collect();
        if playbooks.is_empty() {
            return Err(Error::general(format!(
                "There is no playbook in {}.",
                self.paths.join(" or ")
            )));
        }
        let manager = session.into_variable_manager(None)?;
        display.print(&format!(
            "Playbooks: {}",
            Vec::from_iter(playbooks.iter().map(|it| nearby(it))).join(", ")
        ));
        display.print(&format!("Release matched: {}", display.config().matched()));
        if self.release == Some(display.config().release()) {
            display.print(
                "\nThat is the release to move to, so there is nothing to compare. Name the one that \
                 the project is written for with TINE_ANSIBLE_RELEASE, or `ansible_release` under [tine].",
            );
            return Ok(0);
        }
        if let Some(other) = self.release {
            let (changes, unread) = doctor::compare(&playbooks, &manager, other);
            return Ok(show_changes(&changes, &unread, other, &display));
        }

        let loader = manager.engine().loader();
        let findings = doctor::examine(&playbooks, &manager, |kind, name| match kind {
            "callback" => callback::has_stand_in(name, loader),
            "connection" => connection::has_stand_in(name, loader),
            _ => false,
        });
        let python = Installation::find()
            .map(|it| format!("{}, used by {}", it.version, it.python.display()));
        display.print(&format!(
            "ansible-core: {}",
            python.unwrap_or("not found".into())
        ));
        show(&findings, &display);
        let obstacles = findings
            .keys()
            .filter(|(verdict, ..)| *verdict >= Verdict::Missing)
            .count();
        display.print(&match obstacles {
            0 => "\nNothing was found that would stop a run.".into(),
            count => format!("\nFindings that would stop a run: {count}."),
        });
        Ok((obstacles > 0).into())
    }
}

fn known_release(text: &str) -> Result<Release, String> {
    let release = Release::of(text).filter(|release| release.latest_version().is_some());
    release.ok_or_else(|| format!("tine knows {} to {}", Release::OLDEST, Release::NEWEST))
}

fn show_changes(changes: &Changes, unread: &Findings, other: Release, display: &Display) -> u8 {
    let mut count = 0;
    for (change, places) in Change::all().filter_map(|it| Some((it, changes.get(&it)?))) {
        display.print("");
        let title = format!("Since {}: {}.", change.since(), change.what());
        display.print_in(Setting::ColorChanged, Stream::Out, &title);

        for (file, line) in places {
            let place = brief_place(&Origin::of_file(Path::new(file)).at(*line, 0));
            display.print(&format!("  {place}"));
        }
        count += places.len();
    }
    show(unread, display);

    let all = Change::all().filter(|it| other.has(*it) != display.config().has(*it));
    display.print(&format!(
        "\nPlaces that may mean something else under {other}: {count}. Reading cannot find all; \
         the manual's page on releases lists the {} changes on the way.",
        all.count()
    ));
    (count > 0 || !unread.is_empty()).into()
}

fn nearby(path: &Path) -> String {
    path.strip_prefix(absolute(Path::new("")))
        .unwrap_or(path)
        .display()
        .to_string()
}

/// What is native gets a line for each kind, and the rest a line each, with a place.
fn show(findings: &Findings, display: &Display) {
    for (verdict, title, colour) in SECTIONS {
        let section = Vec::from_iter(findings.iter().filter(|((of, ..), _)| *of == verdict));
        if !section.is_empty() {
            display.print("");
            display.print_in(colour, Stream::Out, title);
        }
        for of_a_kind in
            section.chunk_by(|one, other| verdict == Verdict::Native && one.0.1 == other.0.1)
        {
            let names =
                Vec::from_iter(of_a_kind.iter().map(|((.., name), _)| name.as_str())).join(", ");
            let ((_, kind, _), origin) = of_a_kind[0];
            let place = origin
                .as_ref()
                .filter(|_| verdict != Verdict::Native)
                .map(|it| format!("  ({})", brief_place(it)));
            display.print(&format!("  {kind:15}{names}{}", place.unwrap_or_default()));
        }
    }
}
