//! Mounted file systems. Each is asked for its size on a thread of its own, because a dead server
//! never answers.

use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use nix::sys::statvfs::statvfs;
use tine_utils::os::process::ask;
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::Report;

use super::{Survey, devices};

pub(super) fn collect(survey: &Survey) -> Report {
    let table = paths::read("/etc/mtab")
        .or_else(|| paths::read("/proc/mounts"))
        .unwrap_or_default();
    let bound = bind_mounts();
    let mut mounts = Vec::<(String, String, Report)>::new();
    for line in table.lines() {
        let fields: Vec<String> = line.split_whitespace().map(unescape).collect();
        let [device, mount, kind, options, dump, pass] = &fields[..] else {
            continue;
        };
        if kind == "none" || !device.starts_with(['/', '\\']) && !device.contains(":/") {
            continue;
        }
        let mut facts = report! {
            "mount": mount, "device": device, "fstype": kind,
            "options": if bound.contains(mount) { format!("{options},bind") } else { options.clone() },
        };
        if survey.context.has(Change::MountsHavePassno) {
            facts = facts
                .and(report!("dump": dump.parse::<i64>().ok(), "passno": pass.parse::<i64>().ok()));
        }
        match mounts.iter_mut().find(|(covered, ..)| covered == mount) {
            Some(covered) => *covered = (mount.clone(), device.clone(), facts),
            None => mounts.push((mount.clone(), device.clone(), facts)),
        }
    }
    let answers: Vec<_> = mounts
        .iter()
        .map(|(mount, ..)| ask_size(mount.clone()))
        .collect();
    let (deadline, uuids) = (Instant::now() + survey.timeout(), uuids());
    let complete =
        |((mount, device, facts), answer): ((String, String, Report), mpsc::Receiver<Report>)| {
            let Ok(size) = answer.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            else {
                survey.context.warn(format!(
                    "Timeout exceeded when getting mount info for {mount}"
                ));
                return facts.with("note", "Could not get extra information due to timeout");
            };
            let node = if device.starts_with("/dev/") {
                paths::real(&device)
            } else {
                String::new()
            };
            let uuid = uuids
                .get(paths::basename(&node))
                .and_then(|uuids| uuids.first());
            facts
                .and(size)
                .with("uuid", uuid.map_or("N/A", String::as_str))
        };
    report!("mounts": mounts.into_iter().zip(answers).map(complete).collect::<Vec<_>>())
}

/// udev's links tell, and without udev `lsblk` may.
fn uuids() -> devices::Names {
    if paths::exists("/dev/disk")
        || !paths::list("/sys/block")
            .iter()
            .any(|disk| paths::exists(format!("/dev/{disk}")))
    {
        return devices::names_by("uuid");
    }
    let listing = ask(
        "lsblk",
        &["--raw", "--noheadings", "--output", "KNAME,UUID"],
    )
    .unwrap_or_default();
    let pairs = listing
        .lines()
        .filter_map(|line| line.trim().split_once(' '));
    pairs
        .map(|(name, uuid)| (name.to_owned(), vec![uuid.to_owned()]))
        .collect()
}

/// Mounts that show a folder inside their file system rather than its root.
fn bind_mounts() -> Vec<String> {
    let bound = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, _, _, root, mount, ..] if root != "/" => Some(unescape(mount)),
        _ => None,
    };
    paths::read("/proc/self/mountinfo")
        .unwrap_or_default()
        .lines()
        .filter_map(bound)
        .collect()
}

pub(super) fn ask_size(mount: String) -> mpsc::Receiver<Report> {
    let (sender, receiver) = mpsc::channel();
    let ask = move || {
        let size = statvfs(mount.as_str()).map(|found| {
            let (unit, blocks, free) = (found.fragment_size(), found.blocks(), found.blocks_available());
            report! {
                "size_total": unit.saturating_mul(blocks), "size_available": unit.saturating_mul(free),
                "block_size": found.block_size(), "block_total": blocks, "block_available": free,
                "block_used": blocks.saturating_sub(free),
                "inode_total": found.files(), "inode_available": found.files_available(),
                "inode_used": found.files().saturating_sub(found.files_available()),
            }
        });
        sender.send(size.unwrap_or_default())
    };
    let _then_no_answer_comes = thread::Builder::new().spawn(ask);
    receiver
}

/// The kernel writes these four characters in octal.
fn unescape(field: &str) -> String {
    field
        .replace(r"\040", " ")
        .replace(r"\011", "\t")
        .replace(r"\012", "\n")
        .replace(r"\134", "\\")
}
