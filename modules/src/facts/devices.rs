//! Disks, their partitions, logical volumes, and the host's names on storage networks.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use nix::unistd::getuid;
use serde_json::{Value, json};
use tine_utils::os::process::{ask, which};
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::Report;

use super::{Survey, number, setting, value};
use crate::module::Context;

/// The other names of each device.
pub type Names = BTreeMap<String, Vec<String>>;

const DISK_ORDER: &str = "virtual links vendor model sas_address sas_device_handle serial removable support_discard \
    wwn partitions rotational scheduler_mode sectorsize sectors size host holders";

/// What the links in a folder under `/dev/disk` call each device.
pub fn names_by(kind: &str) -> Names {
    let (mut names, folder) = (Names::new(), format!("/dev/disk/by-{kind}"));
    for name in paths::list(&folder) {
        if let Ok(target) = fs::read_link(paths::join(&folder, &name)) {
            names
                .entry(paths::basename(&paths::text(target)).to_owned())
                .or_default()
                .push(name);
        }
    }
    names
}

struct Disks {
    links: BTreeMap<&'static str, Names>,
    pci_devices: String,
    has_own_sectors: bool,
}

pub fn collect(context: &Context) -> Report {
    let (disks, mut masters) = (paths::list_unsorted("/sys/block"), Names::new());
    for disk in BTreeSet::from_iter(&disks) {
        for part in paths::list(format!("/sys/block/{disk}/slaves")) {
            masters.entry(part).or_default().push(disk.clone());
        }
    }
    let links = [
        ("ids", names_by("id")),
        ("uuids", names_by("uuid")),
        ("labels", names_by("label")),
        ("masters", masters),
    ];
    let by_path = context
        .has(Change::CpeAndPathFacts)
        .then(|| ("paths", names_by("path")));
    let survey = Disks {
        links: links.into_iter().chain(by_path).collect(),
        has_own_sectors: context.has(Change::SectorsAreNumbers),
        pci_devices: ask("lspci", &["-D"]).unwrap_or_default(),
    };
    let devices: Report = disks.iter().map(|name| (name, survey.disk(name))).collect();
    report!("devices": devices, "device_links": survey.links)
}

impl Disks {
    /// What disks and partitions both have.
    fn basics(&self, name: &str, folder: &str) -> Report {
        let sector_size = value(format!("{folder}/queue/logical_block_size"));
        let bytes_per_sector = sector_size
            .as_deref()
            .and_then(|size| size.parse().ok())
            .unwrap_or(512_i64)
            .max(1);
        let sectors = number(format!("{folder}/size")).unwrap_or(0) * 512 / bytes_per_sector;
        let shown_sectors = match self.has_own_sectors {
            true => json!(sectors),
            false => value(format!("{folder}/size")).map_or(json!(0), Value::from),
        };
        let links: Report = self
            .links
            .iter()
            .map(|(kind, names)| (kind, names.get(name).cloned().unwrap_or_default()))
            .collect();
        let holders = paths::list_unsorted(format!("{folder}/holders"))
            .into_iter()
            .filter(|holder| holder.starts_with("dm-"));
        let holders: Value = holders
            .map(|holder| value(format!("{folder}/holders/{holder}/dm/name")).unwrap_or(holder))
            .collect();
        report! {
            "links": links, "holders": holders, "sectors": shown_sectors,
            "size": human_size(sectors * bytes_per_sector),
            "sectorsize": sector_size.map_or(json!(512), Value::from),
        }
    }

    fn disk(&self, name: &str) -> Report {
        let folder = format!("/sys/block/{name}");
        let read = |file: &str| value(format!("{folder}/{file}"));
        let partitions = paths::list_unsorted(&folder)
            .into_iter()
            .filter(|entry| entry.starts_with(name));
        let scheduler = read("queue/scheduler")
            .and_then(|all| Some(all.split_once('[')?.1.split_once(']')?.0.to_owned()));
        let discards = read("queue/discard_max_hw_bytes").filter(|bytes| bytes == "0");
        let mut facts = self.basics(name, &folder).and(report! {
            "virtual": 1, "removable": read("removable"), "rotational": read("queue/rotational"),
            "support_discard": discards.or_else(|| read("queue/discard_granularity")),
            "scheduler_mode": scheduler.unwrap_or_default(),
            "host": self.controller(&paths::real(&folder)).unwrap_or_default(),
            "partitions": partitions.map(|part| (part.clone(), self.partition(&part, &folder))).collect::<Report>(),
        });
        for key in ["vendor", "model", "sas_address", "sas_device_handle"] {
            facts.set(key, read(&format!("device/{key}")));
        }
        let serial = if which("sg_inq").is_some() {
            scsi_serial(name)
        } else {
            read("device/serial")
        };
        let wwn = self.links["ids"]
            .get(name)
            .into_iter()
            .flatten()
            .find_map(|id| id.strip_prefix("wwn-"));
        facts
            .and(
                [("serial", serial.as_deref()), ("wwn", wwn)]
                    .into_iter()
                    .filter(|(_, value)| value.is_some())
                    .collect(),
            )
            .in_order(DISK_ORDER)
    }

    fn partition(&self, name: &str, disk_folder: &str) -> Report {
        let folder = format!("{disk_folder}/{name}");
        let uuid = self.links["uuids"]
            .get(name)
            .and_then(|uuids| uuids.first());
        self.basics(name, &folder)
            .and(report!("start": value(format!("{folder}/start")), "uuid": uuid))
    }

    /// The PCI device nearest to the disk on its path in sysfs.
    fn controller(&self, path: &str) -> Option<&str> {
        let describe = |address| {
            self.pci_devices
                .lines()
                .filter_map(|line| line.split_once(' '))
                .find(|(at, _)| *at == address)
        };
        path.rsplit('/')
            .find_map(describe)
            .map(|(_, description)| description)
    }
}

fn scsi_serial(disk: &str) -> Option<String> {
    let answer = ask("sg_inq", &[&format!("/dev/{disk}")])?;
    let serial =
        setting(&answer, ':', "Unit serial number").or(setting(&answer, ':', "Serial number"))?;
    serial
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .next()
        .map(str::to_owned)
}

fn human_size(bytes: i64) -> String {
    let power = bytes.max(1).ilog(1024);
    let unit = ["Bytes", "KB", "MB", "GB", "TB", "PB", "EB"][power as usize];
    format!("{:.2} {unit}", bytes as f64 / 1024_f64.powi(power as i32))
}

pub fn lvm(context: &Context) -> Report {
    if which("vgs").is_none() || !getuid().is_root() {
        return report!("lvm": "N/A");
    }
    let table = |tool, name: &str, columns: &[(&str, &str)]| -> Vec<(String, Report)> {
        let fields = columns.iter().fold(name.to_owned(), |fields, (_, column)| {
            format!("{fields},{column}")
        });
        let listing = ask(
            tool,
            &[
                "--noheadings",
                "--nosuffix",
                "--units",
                "g",
                "--separator",
                ",",
                "-o",
                &fields,
            ],
        );
        let row = |line: &str| {
            let (name, cells) = line.trim().split_once(',')?;
            let cells = columns.iter().map(|(key, _)| key).zip(cells.split(','));
            Some((mapper_name(name), cells.collect::<Report>()))
        };
        listing
            .unwrap_or_default()
            .lines()
            .filter_map(row)
            .collect()
    };

    let volumes = table(
        "lvs",
        "lv_name",
        &[("size_g", "lv_size"), ("vg", "vg_name")],
    );
    let mut groups = table(
        "vgs",
        "vg_name",
        &[
            ("size_g", "vg_size"),
            ("free_g", "vg_free"),
            ("num_lvs", "lv_count"),
            ("num_pvs", "pv_count"),
        ],
    );
    let disks = table(
        "pvs",
        "pv_name",
        &[
            ("size_g", "pv_size"),
            ("free_g", "pv_free"),
            ("vg", "vg_name"),
        ],
    );

    if context.has(Change::VolumesByGroup) {
        for (name, group) in &mut groups {
            let own = volumes
                .iter()
                .filter(|(_, volume)| volume.get("vg").is_some_and(|owner| owner == name));
            let sizes = own.map(|(name, volume)| (name, report!("size_g": volume.get("size_g"))));
            group.set("lvs", sizes.collect::<Report>());
        }
    }
    let [lvs, vgs, pvs] = [volumes, groups, disks].map(Report::from_iter);
    report!("lvm": {"lvs": lvs, "vgs": vgs, "pvs": pvs})
}

fn mapper_name(device: &str) -> String {
    let name = device
        .strip_prefix("/dev/dm-")
        .and_then(|number| value(format!("/sys/block/dm-{number}/dm/name")));
    name.map_or_else(|| device.to_owned(), |name| format!("/dev/mapper/{name}"))
}

pub(super) fn fibre_channel(_: &Survey) -> Report {
    let ports = paths::glob("/sys/class/fc_host/*/port_name")
        .into_iter()
        .filter_map(value);
    report!("fibre_channel_wwn": ports.map(|name| name.trim_start_matches("0x").to_owned()).collect::<Value>())
}

pub(super) fn iscsi(_: &Survey) -> Report {
    let text = value("/etc/iscsi/initiatorname.iscsi").unwrap_or_default();
    report!("iscsi_iqn": setting(&text, '=', "InitiatorName").unwrap_or_default())
}

pub(super) fn nvme(_: &Survey) -> Report {
    let text = value("/etc/nvme/hostnqn").unwrap_or_default();
    report!("hostnqn": text.lines().find(|line| line.starts_with("nqn.")).unwrap_or_default())
}
