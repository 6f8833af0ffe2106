//! Starting the runner on a host: our half of the dialogue with `launch.sh`.
//!
//! One command does it all, whether the runner is cached or must be uploaded first.

use super::escalation::Marker;
use super::host::Host;
use super::image::Image;
use super::process::Process;
use super::runner::Runner;
use super::{Target, no_runner, quote};
use crate::error::{Error, Result};
use crate::event;

const SCRIPT: &str = include_str!("launch.sh");

/// The script asks for the runner once for each place where it tries to keep it.
const MAX_UPLOADS: usize = 5;

/// The script's exit status when no folder has kept the runner. One that is kept and cannot run gives another.
const GIVEN_UP: i32 = 1;
const NOT_LANDED: &str = "it did not arrive whole";

enum Outcome {
    Ready,
    /// The host is this other kind of machine.
    Foreign(String),
    Ended {
        has_uploaded: bool,
    },
}

pub fn launch(host: &mut Host, target: &Target) -> Result<Runner> {
    let mut image = Image::embedded()?;
    let (mut may_reuse, mut is_foreign) = (true, false);
    loop {
        let marker = Marker::new();
        event::verbose(3, format_args!("<{}> EXEC the runner for {}", target.name, image.machine));
        let mut process = host.open_shell(target, &marker)?;
        process.send(script(&marker, &image, may_reuse).as_bytes())?;
        match converse(&mut process, target, &marker, &image)? {
            Outcome::Ready => return Ok(Runner::new(process)),
            Outcome::Foreign(machine) if !is_foreign => {
                image = Image::for_machine(&machine, target.runner_folder.as_ref())?;
                (may_reuse, is_foreign) = (true, true);
            }
            Outcome::Ended { has_uploaded: false } if may_reuse => may_reuse = false,
            Outcome::Foreign(_) => return Err(Error::general("The host keeps changing its kind of machine.")),
            Outcome::Ended { has_uploaded } => {
                let (status, words) = process.autopsy()?;
                let fault = if has_uploaded && status == GIVEN_UP { NOT_LANDED } else { "it does not start" };
                return Err(no_runner(format_args!("{fault} (exit status {status}): {words}")));
            }
        }
    }
}

pub fn has_not_landed(error: &Error) -> bool {
    error.message().starts_with(no_runner(NOT_LANDED).message())
}

/// The script as one compound command, so that the shell has read all of it before the runner's bytes follow.
fn script(marker: &Marker, image: &Image, may_reuse: bool) -> String {
    let variables = [
        ("marker", marker.as_str().to_owned()),
        ("greeting", format!("{}:ready", marker.as_str())),
        ("sha256", image.sha256.clone()),
        ("machine", image.machine.clone()),
        ("size", image.size.to_string()),
        ("gzip_size", image.gzip_pieces().iter().map(|piece| piece.len()).sum::<usize>().to_string()),
        ("reuse", if may_reuse { "yes" } else { "" }.to_owned()),
    ];
    let assignments = variables.map(|(name, value)| format!("{name}={}", quote(&value))).join("\n");
    let code: Vec<_> = SCRIPT.lines().map(str::trim).filter(|line| !line.starts_with('#')).collect();
    format!("{{\n{assignments}\n{}\n}}\n", code.join("\n"))
}

fn converse(process: &mut Process, target: &Target, marker: &Marker, image: &Image) -> Result<Outcome> {
    for uploads in 0..=MAX_UPLOADS {
        let Some(line) = marker.next_line(process)? else {
            return Ok(Outcome::Ended { has_uploaded: uploads > 0 });
        };
        let pieces = match line.split_once(' ').unwrap_or((&line, "")) {
            ("ready", _) => return Ok(Outcome::Ready),
            ("machine", machine) => return Ok(Outcome::Foreign(machine.to_owned())),
            ("gzip", _) => image.gzip_pieces(),
            ("plain", _) => vec![image.plain()?],
            _ => break,
        };
        event::verbose(3, format_args!("<{}> uploading the runner {}", target.name, image.sha256));
        pieces.iter().try_for_each(|piece| process.send(piece))?;
    }
    Err(Error::general("The host's shell does not follow the script that starts the runner."))
}
