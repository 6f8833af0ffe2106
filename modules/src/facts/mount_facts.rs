//! `mount_facts`: the mounts in the kernel's table and in `fstab`, of whatever kind.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Map, Value, json};
use tine_utils::os::process::{Program, ask, which};
use tine_utils::pattern::Glob;
use tine_utils::report::{Failure, Report, Result};
use tine_utils::{paths, repr};

use super::mounts::ask_size;
use crate::module::{Context, Module, Plan, no_job};

args! {
    pub struct MountFacts {
        sources: Option<Vec<String>>,
        mount_binary: Value = "mount",
        devices: Option<Vec<String>>,
        fstypes: Option<Vec<String>>,
        timeout: Option<f64>,
        include_aggregate_mounts: Option<bool>,
    }
    without_effect {
        #[choices("error", "warn", "ignore")] on_timeout: String = "error",
    }
}

const DYNAMIC: [&str; 3] = ["/etc/mtab", "/proc/mounts", "/etc/mnttab"];
const STATIC: [&str; 3] = ["/etc/fstab", "/etc/vfstab", "/etc/filesystems"];

/// How long Ansible waits for a size, unless the task says.
const PATIENCE: Duration = Duration::from_secs(10);

/// A line of a file in the format of `fstab`.
struct Entry {
    source: String,
    line: String,
    device: String,
    mount: String,
    fstype: String,
    /// `options`, and `dump` and `passno` if it has them.
    rest: Report,
}

impl Module for MountFacts {
    const OPTION_ORDER: &str = "sources mount_binary devices fstypes timeout on_timeout";
    const FALLS_BACK_FOR: &str = "releases before 2.19; `async`; `timeout`, and a mount that does not answer; \
        the source `mount`; files in other formats than that of `fstab`";

    fn check_job(&self, _: &Context) -> Result<()> {
        Err(no_job())
    }

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        context.require_compared_release()?;
        if self.timeout.is_some() || !self.mount_binary.is_string() {
            return Err(Failure::unsupported("`timeout`, or this `mount_binary`"));
        }

        let mut entries = self.entries(context)?;
        entries.retain(|entry| self.selects(entry));
        if self.include_aggregate_mounts.is_none() {
            warn_of_repeats(&entries, context);
        }

        let mut uuids = Uuids::default();
        let (mut mount_points, mut all) = (Map::new(), Vec::new());
        for entry in &entries {
            let facts = entry.facts(&mut uuids)?;
            mount_points
                .entry(&entry.mount)
                .or_insert_with(|| facts.clone());
            all.extend(
                self.include_aggregate_mounts
                    .filter(|wanted| *wanted)
                    .map(|_| facts),
            );
        }
        Ok(
            report!("ansible_facts": {"mount_points": mount_points, "aggregate_mounts": all})
                .into(),
        )
    }
}

impl MountFacts {
    fn files(&self) -> Result<Vec<&str>> {
        let mut files = Vec::new();
        for source in self.sources.iter().flatten() {
            match source.as_str() {
                "" => bail!("sources contains an empty string"),
                "mount" => return Err(Failure::unsupported("the source `mount`")),
                "all" => files.extend([DYNAMIC, STATIC].concat()),
                "dynamic" => files.extend(DYNAMIC),
                "static" => files.extend(STATIC),
                file => files.push(file),
            }
        }
        Ok(if files.is_empty() {
            [DYNAMIC, STATIC].concat()
        } else {
            files
        })
    }

    fn entries(&self, context: &Context) -> Result<Vec<Entry>> {
        let files = self.files()?;
        if BTreeSet::from_iter(&files).len() < files.len() {
            context.warn(format!(
                "mount_facts option 'sources' contains duplicate entries, repeat sources will be ignored: {}",
                repr::repr(&json!(files))
            ));
        }

        let (mut entries, mut seen) = (Vec::new(), BTreeSet::new());
        for file in files.iter().filter(|file| seen.insert(paths::real(file))) {
            entries.extend(entries_in(file)?);
        }

        let wants_dynamic = files.iter().any(|file| DYNAMIC.contains(file));
        if wants_dynamic
            && !entries
                .iter()
                .any(|entry| DYNAMIC.contains(&entry.source.as_str()))
        {
            return Err(Failure::unsupported("a host without a table of its mounts"));
        }
        Ok(entries)
    }

    fn selects(&self, entry: &Entry) -> bool {
        let allows = |patterns: &Option<Vec<String>>, text: &dyn Fn() -> String| {
            let patterns = patterns.as_deref().unwrap_or_default();
            patterns.is_empty() || patterns.iter().any(|it| Glob::new(it).matches(&text()))
        };
        // Ansible matches blkid's whole answer, with its newline.
        let device = || {
            let by_uuid = |uuid| {
                Program::new(which("blkid")?)
                    .args(["--uuid", uuid])
                    .query_checked()
                    .ok()
            };
            let found = entry.device.strip_prefix("UUID=").and_then(by_uuid);
            found.map_or_else(|| entry.device.clone(), |output| output.stdout)
        };
        allows(&self.fstypes, &|| entry.fstype.clone()) && allows(&self.devices, &device)
    }
}

fn entries_in(file: &str) -> Result<Vec<Entry>> {
    let text = paths::read(file).unwrap_or_default();
    let lines = text.lines().map(str::trim);
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));

    // Red Hat's /etc/filesystems lists types, and is neither a table nor AIX's file of that name.
    let is_short = |line: &str| line.split_whitespace().count() < 4;
    if lines.clone().any(is_short) && !text.lines().any(|line| line.trim_end().ends_with(':')) {
        return Ok(Vec::new());
    }
    let entries: Option<_> = lines.map(|line| Entry::parse(file, line)).collect();
    entries.ok_or_else(|| Failure::unsupported(format!("the format of {file}")))
}

impl Entry {
    fn parse(source: &str, line: &str) -> Option<Entry> {
        let fields: Vec<String> = line.split_whitespace().map(unescape).collect();
        let [device, mount, fstype, options, numbers @ ..] = fields.as_slice() else {
            return None;
        };

        // Solaris has a seventh column, or a time in the fifth.
        (numbers.len() <= 2).then_some(())?;
        let mut rest = report!("options": options);
        for (name, number) in ["dump", "passno"].into_iter().zip(numbers) {
            rest.set(name, number.parse::<u16>().ok()?);
        }
        Some(Entry {
            source: source.to_owned(),
            line: line.to_owned(),
            device: device.clone(),
            mount: mount.clone(),
            fstype: fstype.clone(),
            rest,
        })
    }

    fn facts(&self, uuids: &mut Uuids) -> Result<Value> {
        let size = ask_size(self.mount.clone()).recv_timeout(PATIENCE);
        let size = size.map_err(|_| Failure::unsupported("a mount that does not answer"))?;
        let uuid = match self.device.strip_prefix("UUID=") {
            Some(uuid) => Some(uuid.to_owned()),
            None => uuids.of(&self.device),
        };

        let origin = json!({"source": self.source, "source_data": self.line});
        let facts = report!("device": self.device, "mount": self.mount, "fstype": self.fstype);
        Ok(facts
            .and(self.rest.clone())
            .and(size)
            .with("ansible_context", origin)
            .with("uuid", uuid)
            .into())
    }
}

/// Replaces each backslash and three octal digits by their character.
fn unescape(field: &str) -> String {
    let mut pieces = field.split('\\');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let digits = piece.get(..3).filter(|it| !it.starts_with('+'));
        match digits.and_then(|it| char::from_u32(u32::from_str_radix(it, 8).ok()?)) {
            Some(letter) => text += &format!("{letter}{}", &piece[3..]),
            None => text += &format!("\\{piece}"),
        }
    }
    text
}

/// The UUIDs of devices: by udev's links, or else as `lsblk` or `udevadm` tell.
#[derive(Default)]
struct Uuids {
    listing: Option<Option<String>>,
    of_udev: BTreeMap<String, Option<String>>,
}

impl Uuids {
    fn of(&mut self, device: &str) -> Option<String> {
        const LINKS: &str = "/dev/disk/by-uuid";
        let mut links = paths::list_unsorted(LINKS).into_iter();
        let linked = links.find(|uuid| paths::real(paths::join(LINKS, uuid)) == device);
        linked.or_else(|| self.by_programs(device))
    }

    fn by_programs(&mut self, device: &str) -> Option<String> {
        let options = [
            "--list",
            "--noheadings",
            "--paths",
            "--output",
            "NAME,UUID",
            "--exclude",
            "2",
        ];
        let list = || which("lsblk").map_or(Some(String::new()), |lsblk| ask(&lsblk, &options));
        for line in self.listing.get_or_insert_with(list).as_ref()?.lines() {
            if let [name, uuid] = line.split_whitespace().collect::<Vec<_>>()[..]
                && name == device
            {
                return Some(uuid.to_owned());
            }
        }

        let ask_udev = || {
            let properties = ask(
                "udevadm",
                &["info", "--query", "property", "--name", device],
            )?;
            let uuid = properties
                .lines()
                .find_map(|line| line.strip_prefix("ID_FS_UUID="));
            uuid.map(str::to_owned)
        };
        self.of_udev
            .entry(device.to_owned())
            .or_insert_with(ask_udev)
            .clone()
    }
}

fn warn_of_repeats(entries: &[Entry], context: &Context) {
    let repeats = |of_source: &[Entry]| {
        let mounts: Vec<_> = of_source.iter().map(|entry| &entry.mount).collect();
        let has_repeats = BTreeSet::from_iter(&mounts).len() < mounts.len();
        has_repeats.then(|| format!("{} ({})", of_source[0].source, repr::repr(&json!(mounts))))
    };
    let by_source = entries.chunk_by(|one, other| one.source == other.source);
    let sources: Vec<_> = by_source.filter_map(repeats).collect();

    if !sources.is_empty() {
        context.warn(format!(
            "mount_facts: ignoring repeat mounts in the following sources: {}. You can disable this warning \
             by configuring the 'include_aggregate_mounts' option as True or False.",
            sources.join(", ")
        ));
    }
}
