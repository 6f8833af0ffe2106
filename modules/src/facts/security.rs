//! Security modules, capabilities and host keys.

use serde_json::json;
use tine_utils::os::process::ask;
use tine_utils::paths;
use tine_utils::report::Report;

use super::{Survey, number, setting, value};
use crate::files::selinux;

pub(super) fn selinux(_: &Survey) -> Report {
    // Ansible asks libselinux, and says so when that is missing.
    let folders = [
        "/lib64",
        "/usr/lib64",
        "/usr/lib",
        "/lib",
        "/usr/lib/*-linux-*",
        "/lib/*-linux-*",
    ];
    let has_library = folders
        .iter()
        .any(|folder| !paths::glob(&format!("{folder}/libselinux.so.1")).is_empty());
    let facts = if selinux::is_enabled() {
        let config = paths::read("/etc/selinux/config").unwrap_or_default();
        json!({
            "status": "enabled",
            "policyvers": number("/sys/fs/selinux/policyvers").map_or(json!("unknown"), Into::into),
            "config_mode": setting(&config, '=', "SELINUX").unwrap_or("unknown").to_lowercase(),
            "mode": if number("/sys/fs/selinux/enforce") == Some(1) { "enforcing" } else { "permissive" },
            "type": setting(&config, '=', "SELINUXTYPE").unwrap_or("targeted"),
        })
    } else {
        json!({"status": if has_library { "disabled" } else { "Missing selinux Python library" }})
    };
    report!("selinux_python_present": has_library, "selinux": facts)
}

pub(super) fn apparmor(_: &Survey) -> Report {
    report!("apparmor": {"status": if paths::exists("/sys/kernel/security/apparmor") { "enabled" } else { "disabled" }})
}

pub(super) fn capabilities(_: &Survey) -> Report {
    let answer = ask("capsh", &["--print"]);
    let (enforced, held) = match answer
        .as_deref()
        .map(|answer| setting(answer, ':', "Current"))
    {
        None => ("N/A", json!("N/A")),
        Some(None) => ("NA", json!([])),
        Some(Some("=ep")) => ("False", json!([])),
        Some(Some(current)) => (
            "True",
            current
                .split('=')
                .nth(1)
                .unwrap_or_default()
                .split(',')
                .map(str::trim)
                .collect(),
        ),
    };
    report!("system_capabilities_enforced": enforced, "system_capabilities": held)
}

pub(super) fn host_keys(_: &Survey) -> Report {
    let mut facts = Report::default();
    for algorithm in ["dsa", "rsa", "ecdsa", "ed25519"] {
        let read = |folder| value(format!("{folder}/ssh_host_{algorithm}_key.pub"));
        let line = ["/etc/ssh", "/etc/openssh", "/etc"]
            .into_iter()
            .find_map(read)
            .unwrap_or_default();
        if let [kind, key, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            facts.set(&format!("ssh_host_key_{algorithm}_public"), key);
            facts.set(&format!("ssh_host_key_{algorithm}_public_keytype"), kind);
        }
    }
    facts
}
