//! The kernel, the host's names, and its Python if it has one.

use std::os::unix::fs::MetadataExt;
use std::{env, fs};

use nix::sys::statfs::{BTRFS_SUPER_MAGIC, XFS_SUPER_MAGIC, statfs};
use nix::sys::utsname::uname;
use serde_json::{Value, json};
use tine_utils::os::names::{full_name, node_name};
use tine_utils::os::process::{Program, which};
use tine_utils::report::Report;
use tine_utils::{paths, shlex};

use super::{Survey, value};
use crate::module::Context;

pub(super) fn collect(survey: &Survey) -> Report {
    let Ok(kernel) = uname() else {
        return Report::default();
    };

    let machine = machine();
    let node = node_name();
    let full_name = full_name();
    let is_old_intel = machine.starts_with('i') && machine.ends_with("86");
    let bits = userspace_bits();

    let mut facts = report! {
        "system": paths::text(kernel.sysname()),
        "kernel": paths::text(kernel.release()),
        "kernel_version": paths::text(kernel.version()),
        "machine": machine,
        "fqdn": full_name, "hostname": node.split('.').next(), "nodename": node, "domain": domain(&full_name),
        "userspace_bits": bits,
        "architecture": if is_old_intel { "i386" } else { &machine },
    };
    if is_old_intel || machine == "x86_64" {
        facts.set(
            "userspace_architecture",
            if bits == "64" { "x86_64" } else { "i386" },
        );
    }

    if let Some(python) = survey.python() {
        facts.set("python_version", &python.version);
    }
    if let Some(id) = value("/var/lib/dbus/machine-id").or_else(|| value("/etc/machine-id")) {
        facts.set("machine_id", id.lines().next());
    }
    facts
}

pub fn machine() -> String {
    uname()
        .map(|kernel| paths::text(kernel.machine()))
        .unwrap_or_default()
}

/// The class in the shell's ELF header: the runner's own says nothing of the programs around it.
fn userspace_bits() -> &'static str {
    let mut header = [0; 5];
    let read = fs::File::open("/bin/sh")
        .and_then(|mut shell| std::io::Read::read_exact(&mut shell, &mut header));
    if read.is_ok() && header == *b"\x7fELF\x01" {
        "32"
    } else {
        "64"
    }
}

pub fn domain(full_name: &str) -> &str {
    full_name.split_once('.').map_or("", |(_, domain)| domain)
}

pub fn is_chroot() -> bool {
    let identity = |path| {
        fs::metadata(path)
            .ok()
            .map(|found| (found.dev(), found.ino()))
    };
    if env::var("debian_chroot").is_ok_and(|name| !name.is_empty()) {
        return true;
    }
    if let Some(real_root) = identity("/proc/1/root/.") {
        return identity("/") != Some(real_root);
    }

    // Only root may look at another process's root, but a file system's own root has a known
    // number.
    let root_inode = match statfs("/").map(|found| found.filesystem_type()) {
        Ok(BTRFS_SUPER_MAGIC) => 256,
        Ok(XFS_SUPER_MAGIC) => 128,
        _ => 2,
    };
    identity("/").is_some_and(|(_, inode)| inode != root_inode)
}

/// `cmdline` keeps the last of a repeated argument, and `proc_cmdline` all of them.
pub(super) fn kernel_arguments(_: &Survey) -> Report {
    let Some(line) = value("/proc/cmdline") else {
        return Report::default();
    };

    let mut last = Report::default();
    let mut all = Report::default();
    for word in line.split_whitespace() {
        let (name, value) = word
            .split_once('=')
            .map_or((word, json!(true)), |(name, value)| (name, json!(value)));
        let gathered = match all.get(name).filter(|_| value.is_string()) {
            None => value.clone(),
            Some(Value::Array(earlier)) => earlier.iter().chain([&value]).cloned().collect(),
            Some(earlier) => json!([earlier, value]),
        };
        all.set(name, gathered);
        last.set(name, value);
    }
    report!("cmdline": last, "proc_cmdline": all)
}

/// The Python that Ansible would run modules with. If one is configured, no other takes its place.
pub fn interpreter(context: &Context) -> Option<String> {
    let command = context.python()?;
    if let Some(path) = which(command).filter(|_| command.starts_with('/')) {
        return Some(path);
    }

    // It is a command line, such as `/usr/bin/env LANG=C python3`.
    let is_program = |word: &&String| {
        paths::basename(word) != "env" && !word.starts_with('-') && !word.contains('=')
    };
    which(&paths::expand(
        shlex::split(command).ok()?.iter().find(is_program)?,
    ))
}

pub(super) struct Python {
    executable: String,
    version: String,
}

impl Python {
    /// `-V` answers before the interpreter has started up.
    pub fn find(context: &Context) -> Option<Self> {
        let executable = interpreter(context)?;
        let answer = Program::new(&executable)
            .arg("-V")
            .query_checked()
            .ok()?
            .stdout;
        Some(Self {
            executable,
            version: answer.trim().strip_prefix("Python ")?.to_owned(),
        })
    }

    fn describe(&self) -> Option<Value> {
        let numbers = self
            .version
            .split(|letter: char| !letter.is_ascii_digit())
            .filter_map(|part| part.parse().ok());
        let numbers: Vec<u32> = numbers.collect();
        let [major, minor, micro] = *numbers.first_chunk()?;

        let levels = [("rc", "candidate"), ("a", "alpha"), ("b", "beta")];
        let level = levels
            .iter()
            .find(|(mark, _)| self.version.contains(mark))
            .map_or("final", |(_, level)| level);

        let serial = numbers.get(3).unwrap_or(&0);
        Some(json!({
            "version": {"major": major, "minor": minor, "micro": micro, "releaselevel": level, "serial": serial},
            "version_info": [major, minor, micro, level, serial],
            "executable": self.executable, "has_sslcontext": true, "type": "cpython",
        }))
    }
}

pub(super) fn python(survey: &Survey) -> Report {
    survey
        .python()
        .and_then(Python::describe)
        .map(|python| ("python", python))
        .into_iter()
        .collect()
}
