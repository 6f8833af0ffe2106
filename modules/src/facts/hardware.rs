//! Processors, memory and firmware.

use std::collections::BTreeSet;

use nix::sched::{CpuSet, sched_getaffinity};
use nix::sys::sysinfo::sysinfo;
use nix::unistd::Pid;
use tine_utils::os::process::ask;
use tine_utils::paths;
use tine_utils::report::Report;

use super::{Survey, devices, mounts, number, pairs, platform, setting, value};

pub const DMI: &str = "/sys/devices/virtual/dmi/id";

/// The fact, its file in sysfs, and `dmidecode`'s keyword for it.
const FIRMWARE: &[(&str, &str, &str)] = &[
    ("bios_date", "bios_date", "bios-release-date"),
    ("bios_vendor", "bios_vendor", "bios-vendor"),
    ("bios_version", "bios_version", "bios-version"),
    ("board_asset_tag", "board_asset_tag", "baseboard-asset-tag"),
    ("board_name", "board_name", "baseboard-product-name"),
    ("board_serial", "board_serial", "baseboard-serial-number"),
    ("board_vendor", "board_vendor", "baseboard-manufacturer"),
    ("board_version", "board_version", "baseboard-version"),
    (
        "chassis_asset_tag",
        "chassis_asset_tag",
        "chassis-asset-tag",
    ),
    ("chassis_serial", "chassis_serial", "chassis-serial-number"),
    ("chassis_vendor", "chassis_vendor", "chassis-manufacturer"),
    ("chassis_version", "chassis_version", "chassis-version"),
    ("form_factor", "chassis_type", "chassis-type"),
    ("product_name", "product_name", "system-product-name"),
    ("product_serial", "product_serial", "system-serial-number"),
    ("product_uuid", "product_uuid", "system-uuid"),
    ("product_version", "product_version", "system-version"),
    ("system_vendor", "sys_vendor", "system-manufacturer"),
];

/// SMBIOS's types of chassis, by number.
const CHASSIS_TYPES: &str = "Unknown,Other,Unknown,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,\
    Laptop,Notebook,Hand Held,Docking Station,All In One,Sub Notebook,Space-saving,Lunch Box,Main Server Chassis,\
    Expansion Chassis,Sub Chassis,Bus Expansion Chassis,Peripheral Chassis,RAID Chassis,Rack Mount Chassis,\
    Sealed-case PC,Multi-system,CompactPCI,AdvancedTCA,Blade,Blade Enclosure,Tablet,Convertible,Detachable,\
    IoT Gateway,Embedded PC,Mini PC,Stick PC";

pub(super) fn collect(survey: &Survey) -> Report {
    let uptime = value("/proc/uptime").and_then(|text| text.split('.').next()?.parse::<u64>().ok());
    let parts = [
        processors(),
        memory(),
        firmware(),
        devices::collect(survey.context),
        devices::lvm(survey.context),
        mounts::collect(survey),
    ];
    parts
        .into_iter()
        .fold(report!("uptime_seconds": uptime), Report::and)
}

pub(super) fn load(_: &Survey) -> Report {
    let averages = sysinfo().map(|system| system.load_average());
    averages
        .map(|(one, five, fifteen)| report!("loadavg": {"1m": one, "5m": five, "15m": fifteen}))
        .unwrap_or_default()
}

fn processors() -> Report {
    const DESCRIPTIONS: [&str; 6] = [
        "model name",
        "Processor",
        "vendor_id",
        "cpu",
        "Vendor",
        "processor",
    ];
    let Some(text) = paths::read("/proc/cpuinfo") else {
        return Report::default();
    };
    let fields = pairs(&text, ':');
    let all = |name: &'static str| {
        fields
            .clone()
            .filter(move |(key, _)| *key == name)
            .map(|(_, value)| value)
    };
    let first = |name| {
        all(name)
            .next()
            .and_then(|value| value.parse::<usize>().ok())
            .filter(|count| *count > 0)
    };
    let descriptions: Vec<&str> = fields
        .clone()
        .filter(|(key, _)| DESCRIPTIONS.contains(key))
        .map(|(_, value)| value)
        .collect();
    let listed = match all("vendor_id").count() {
        _ if ["armv", "aarch", "ppc"]
            .iter()
            .any(|kind| platform::machine().starts_with(kind)) =>
        {
            all("processor").count()
        }
        vendors if vendors > 0 && vendors == all("model name").count() => vendors,
        _ => descriptions.len(),
    };
    let flags = all("flags").next_back();
    let is_xen =
        paths::exists("/proc/xen") || value("/sys/hypervisor/type").as_deref() == Some("xen");
    let (sockets, cores, threads, total) =
        if is_xen && flags.is_some_and(|flags| !flags.contains("vme")) {
            (listed, listed, 1, listed)
        } else {
            let sockets = Some(all("physical id").collect::<BTreeSet<_>>().len())
                .filter(|count| *count > 0)
                .unwrap_or(listed);
            let cores = first("cpu cores").unwrap_or(1);
            let threads =
                (first("siblings").unwrap_or(1) as f64 / cores as f64).round_ties_even() as usize;
            (sockets, cores, threads, sockets * cores * threads)
        };
    let usable = sched_getaffinity(Pid::from_raw(0)).map_or(total, |set| {
        (0..CpuSet::count())
            .filter(|cpu| set.is_set(*cpu) == Ok(true))
            .count()
    });
    let flags: Report = flags
        .map(|flags| ("flags", flags.split_whitespace().collect::<Vec<_>>()))
        .into_iter()
        .collect();
    flags.and(report! {
        "processor": descriptions, "processor_count": sockets, "processor_cores": cores,
        "processor_threads_per_core": threads, "processor_vcpus": total, "processor_nproc": usable,
    })
}

fn memory() -> Report {
    let Some(text) = paths::read("/proc/meminfo") else {
        return Report::default();
    };
    let megabytes = |name| {
        setting(&text, ':', name)
            .and_then(|size| size.trim_end_matches(" kB").parse::<i64>().ok())
            .unwrap_or(0)
            / 1024
    };
    let [total, free, swap, swap_free] =
        ["MemTotal", "MemFree", "SwapTotal", "SwapFree"].map(megabytes);
    let reclaimable = free + megabytes("Cached") + megabytes("Buffers");
    report! {
        "memtotal_mb": total, "memfree_mb": free, "swaptotal_mb": swap, "swapfree_mb": swap_free,
        "memory_mb": {
            "real": {"total": total, "used": total - free, "free": free},
            "nocache": {"free": reclaimable, "used": total - reclaimable},
            "swap": {"total": swap, "free": swap_free, "used": swap - swap_free, "cached": megabytes("SwapCached")},
        },
    }
}

fn firmware() -> Report {
    let has_sysfs = paths::exists(format!("{DMI}/product_name"));
    let read = |file: &str, keyword| match file {
        _ if !has_sysfs => Some(
            ask("dmidecode", &["-s", keyword])?
                .lines()
                .filter(|line| !line.starts_with('#'))
                .collect(),
        ),
        "chassis_type" => {
            let kind = number(format!("{DMI}/{file}"))?;
            Some(
                CHASSIS_TYPES
                    .split(',')
                    .nth(kind as usize)
                    .map_or_else(|| format!("unknown ({kind})"), str::to_owned),
            )
        }
        _ => value(format!("{DMI}/{file}")),
    };
    FIRMWARE
        .iter()
        .map(|(fact, file, keyword)| (fact, read(file, keyword).unwrap_or_else(|| "NA".to_owned())))
        .collect()
}
