//! Whether the host is a guest, or has guests. Every sign is noted, and the first names the type
//! and the role.

use std::collections::BTreeSet;

use tine_utils::os::process::ask;
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::Report;

use super::hardware::DMI;
use super::{Survey, pairs, value};

/// A file of the firmware's description, how its text begins, and the hypervisor which that
/// betrays.
const FIRMWARE_SIGNS: &[(&str, &[&str], &str)] = &[
    (
        "product_name",
        &["KVM", "Bochs", "AHV", "CloudStack KVM Hypervisor"],
        "kvm",
    ),
    ("sys_vendor", &["oVirt"], "oVirt"),
    ("product_family", &["RHV"], "RHV"),
    ("product_name", &["RHEV Hypervisor"], "RHEV"),
    ("product_name", &["VMware"], "VMware"),
    (
        "product_name",
        &["OpenStack Compute", "OpenStack Nova"],
        "openstack",
    ),
    ("bios_vendor", &["Xen"], "xen"),
    ("bios_vendor", &["innotek GmbH"], "virtualbox"),
    (
        "bios_vendor",
        &["Amazon EC2", "DigitalOcean", "Hetzner", "Linode"],
        "kvm",
    ),
    (
        "sys_vendor",
        &[
            "QEMU",
            "Amazon EC2",
            "DigitalOcean",
            "Google",
            "Scaleway",
            "Nutanix",
        ],
        "kvm",
    ),
    ("sys_vendor", &["KubeVirt"], "KubeVirt"),
    ("sys_vendor", &["Microsoft Corporation"], "VirtualPC"),
    (
        "sys_vendor",
        &["Parallels Software International Inc."],
        "parallels",
    ),
    ("sys_vendor", &["OpenStack Foundation"], "openstack"),
];

/// A file of process 1, and a text in it that betrays a container.
const CONTAINER_SIGNS: &[(&str, &[&str], &str)] = &[
    ("cgroup", &["/docker/", "/docker-"], "docker"),
    ("cgroup", &["/lxc/", "/machine.slice/machine-lxc"], "lxc"),
    (
        "cgroup",
        &["/system.slice/containerd.service"],
        "containerd",
    ),
    ("environ", &["container=lxc"], "lxc"),
    ("environ", &["container=podman"], "podman"),
    ("environ", &["\0container="], "container"),
];

const PROCESSOR_SIGNS: &[(&str, &str, &str)] = &[
    ("model name", "QEMU Virtual CPU", "kvm"),
    ("vendor_id", "User Mode Linux", "uml"),
    ("machine", "emulated by qemu", "kvm"),
    ("vendor_id", "PowerVM Lx86", "powervm_lx86"),
];

#[derive(Default)]
struct Signs {
    first: Option<(String, &'static str)>,
    guest: BTreeSet<String>,
    host: BTreeSet<String>,
}

impl Signs {
    fn note(&mut self, is_seen: bool, technology: &str, role: &'static str) {
        if is_seen {
            self.first
                .get_or_insert_with(|| (technology.to_owned(), role));
            if role == "host" {
                &mut self.host
            } else {
                &mut self.guest
            }
            .insert(technology.to_owned());
        }
    }

    fn look_for_containers(&mut self) {
        for (file, marks, technology) in CONTAINER_SIGNS {
            let text = format!(
                "\0{}",
                paths::read(format!("/proc/1/{file}")).unwrap_or_default()
            );
            self.note(
                marks.iter().any(|mark| text.contains(mark)),
                technology,
                "guest",
            );
        }
        let role = if paths::exists("/proc/bc") {
            "host"
        } else {
            "guest"
        };
        self.note(
            paths::exists("/proc/vz") && !paths::exists("/proc/lve"),
            "openvz",
            role,
        );
        if let Some(manager) = value("/run/systemd/container") {
            self.note(true, &manager, "guest");
        }
        self.note(
            paths::exists("/.dockerenv") || paths::exists("/.dockerinit"),
            "docker",
            "guest",
        );
        self.note(!self.guest.is_empty(), "container", "guest");
    }

    fn look_for_hypervisors(&mut self, survey: &Survey) {
        if paths::exists("/proc/xen") {
            let is_host =
                value("/proc/xen/capabilities").is_some_and(|text| text.contains("control_d"));
            self.first
                .get_or_insert(("xen".to_owned(), if is_host { "host" } else { "guest" }));
            self.note(is_host, "xen", "host");
        }
        for (file, marks, technology) in FIRMWARE_SIGNS {
            let text = value(format!("{DMI}/{file}")).unwrap_or_default();
            self.note(
                marks.iter().any(|mark| text.starts_with(mark)),
                technology,
                "guest",
            );
        }
        let product = value(format!("{DMI}/product_name"));
        self.note(
            product.as_deref() == Some("BHYVE") && survey.context.has(Change::BhyveByProductName),
            "bhyve",
            "guest",
        );
        let processors = paths::read("/proc/cpuinfo").unwrap_or_default();
        for (field, mark, technology) in PROCESSOR_SIGNS {
            self.note(
                pairs(&processors, ':').any(|(key, text)| key == *field && text.contains(mark)),
                technology,
                "guest",
            );
        }
        let modules = paths::read("/proc/modules").unwrap_or_default();
        let is_loaded = |name: &str| {
            modules
                .lines()
                .any(|line| line.split(' ').next() == Some(name))
        };
        self.note(is_loaded("kvm"), "kvm", "host");
        self.note(is_loaded("vboxdrv"), "virtualbox", "host");
        if is_loaded("virtio") {
            self.first.get_or_insert(("kvm".to_owned(), "guest"));
            self.host.insert("kvm".to_owned());
        }
        let product = product.or_else(|| ask("dmidecode", &["-s", "system-product-name"]));
        self.note(
            product.is_some_and(|product| product.contains("BHYVE")),
            "bhyve",
            "guest",
        );
        self.note(paths::exists("/dev/kvm"), "kvm", "host");
    }
}

pub(super) fn collect(survey: &Survey) -> Report {
    let mut signs = Signs::default();
    signs.look_for_containers();
    signs.look_for_hypervisors(survey);
    let (technology, role) = signs.first.unwrap_or(("NA".to_owned(), "NA"));
    report! {
        "virtualization_type": technology, "virtualization_role": role,
        "virtualization_tech_guest": signs.guest, "virtualization_tech_host": signs.host,
    }
}
