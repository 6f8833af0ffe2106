//! Which package manager and which service manager the host uses.

use tine_utils::os::process::{ask, which};
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::Report;

use super::{Survey, distribution, value};
use crate::module::Context;

/// The first that is installed wins.
const PACKAGE_MANAGERS: &[(&str, &str)] = &[
    ("/usr/sbin/sorcery", "sorcery"),
    ("/usr/bin/swupd", "swupd"),
    ("/usr/bin/xbps-install", "xbps"),
    ("/usr/bin/emerge", "portage"),
    ("/sbin/apk", "apk"),
    ("/usr/local/bin/brew", "homebrew"),
    ("/usr/pkg/bin/pkgin", "pkgin"),
    ("/bin/opkg", "opkg"),
    ("/usr/bin/pacman", "pacman"),
    ("/usr/sbin/urpmi", "urpmi"),
    ("/usr/bin/zypper", "zypper"),
    ("/usr/bin/apt-get", "apt"),
    ("/usr/bin/dnf5", "dnf5"),
    ("/usr/bin/dnf-3", "dnf"),
    ("/usr/bin/yum", "dnf"),
    ("/usr/bin/rpm-ostree", "atomic_container"),
];

pub fn package_manager(context: &Context) -> String {
    let has_yum = || !context.has(Change::NoYumFact) && paths::exists("/usr/bin/yum");
    let installed = || {
        PACKAGE_MANAGERS
            .iter()
            .find(|(path, _)| paths::exists(path))
            .map_or("unknown", |(path, name)| {
                if *path == "/usr/bin/yum" && has_yum() {
                    "yum"
                } else {
                    name
                }
            })
    };
    let name = match distribution::fact("os_family", context).as_str() {
        "Debian" => "apt",
        "RedHat" if paths::exists("/run/ostree-booted") => "atomic_container",
        "RedHat" if has_yum() && predates_dnf(context) => "yum",
        "RedHat" => {
            match ["/usr/bin/dnf", "/usr/bin/microdnf"]
                .into_iter()
                .find(|path| paths::exists(path))
                .map(paths::real)
            {
                Some(program) if program == "/usr/bin/dnf5" => "dnf5",
                Some(_) => "dnf",
                None => "unknown",
            }
        }
        _ => installed(),
    };
    let is_from_rpm = name == "apt"
        && ask(
            "/usr/bin/rpm",
            &["-q", "--whatprovides", "/usr/bin/apt-get"],
        )
        .is_some();
    if is_from_rpm { "apt_rpm" } else { name }.to_owned()
}

fn predates_dnf(context: &Context) -> bool {
    let first_with_dnf = match distribution::fact("distribution", context).as_str() {
        "Fedora" => 23,
        "Amazon" => 2022,
        "Kylin Linux Advanced Server" => 10,
        _ => 8,
    };
    let major = distribution::fact("distribution_major_version", context);
    major
        .trim_start_matches('V')
        .parse()
        .is_ok_and(|major: u32| major < first_with_dnf)
}

pub fn runs_systemd() -> bool {
    paths::exists("/run/systemd/system") && which("systemctl").is_some()
}

pub fn service_manager() -> String {
    let init = paths::text(std::fs::read_link("/sbin/init").unwrap_or_default());
    let first_process = value("/proc/1/comm").unwrap_or_else(|| paths::basename(&init).to_owned());
    match first_process.as_str() {
        "procd" => "openwrt_init",
        "runit-init" => "runit",
        "svscan" => "svc",
        "openrc-init" => "openrc",
        name if !name.is_empty() && name != "init" && !name.ends_with("sh") => name,
        _ if paths::exists("/etc/openwrt_release") => "openwrt_init",
        _ if runs_systemd() => "systemd",
        _ if which("initctl").is_some() && paths::exists("/etc/init") => "upstart",
        _ if paths::exists("/sbin/openrc") => "openrc",
        _ if which("systemctl").is_some() && paths::basename(&init) == "systemd" => "systemd",
        _ if paths::exists("/etc/init.d") => "sysvinit",
        _ if paths::exists("/etc/dinit.d") => "dinit",
        _ => "service",
    }
    .to_owned()
}

pub(super) fn systemd(_: &Survey) -> Report {
    let describe = |answer: String| {
        let version: u32 = answer.split_whitespace().nth(1)?.parse().ok()?;
        Some(report!("systemd": {"features": answer.lines().nth(1), "version": version}))
    };
    runs_systemd()
        .then(|| ask("systemctl", &["--version"]))
        .flatten()
        .and_then(describe)
        .unwrap_or_default()
}
