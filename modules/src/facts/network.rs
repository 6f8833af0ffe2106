//! Interfaces, addresses, default routes and name servers.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde_json::{Map, Value, json};
use tine_utils::os::process::{ask, which};
use tine_utils::paths;
use tine_utils::report::Report;

use super::netlink::{self, Address};
use super::{Survey, number, pairs, setting, value};

/// The default route is the one that leads to these. The kernel is asked; they are not contacted.
const FAR_AWAY_V4: Ipv4Addr = Ipv4Addr::new(8, 8, 8, 8);
const FAR_AWAY_V6: Ipv6Addr = Ipv6Addr::new(0x2404, 0x6800, 0x400a, 0x800, 0, 0, 0, 0x1012);

const TYPES: [(i64, &str); 5] = [
    (1, "ether"),
    (32, "infiniband"),
    (512, "ppp"),
    (772, "loopback"),
    (65534, "tunnel"),
];

pub(super) fn collect(_: &Survey) -> Report {
    // Ansible has no network facts for a host without `ip`, and playbooks test for that.
    if which("ip").is_none() {
        return Report::default();
    }
    let (mut devices, mut interfaces, mut addresses) = (BTreeMap::new(), Map::new(), Vec::new());
    let mut unassigned = netlink::addresses();
    unassigned.sort_by_key(|address| address.is_secondary);
    for name in paths::list_unsorted("/sys/class/net") {
        let Some(index) = number(file(&name, "ifindex")).map(|index| index as u32) else {
            continue;
        };
        interfaces.insert(name.clone(), describe(&name).into());
        for address in unassigned.extract_if(.., |address| address.interface == index) {
            assign(&address, &name, &mut interfaces);
            addresses.push(address);
        }
        devices.insert(index, name);
    }
    let all = |is_v4: bool| -> Vec<IpAddr> {
        addresses
            .iter()
            .map(|found| found.address)
            .filter(|ip| ip.is_ipv4() == is_v4 && !ip.is_loopback())
            .collect()
    };
    let default = |target: IpAddr| default_route(target, &devices, &addresses, &interfaces);
    let summary = report! {
        "interfaces": interfaces.keys().map(|name| name.replace(':', "_")).collect::<Value>(),
        "default_ipv4": default(FAR_AWAY_V4.into()), "default_ipv6": default(FAR_AWAY_V6.into()),
        "all_ipv4_addresses": all(true), "all_ipv6_addresses": all(false),
        "locally_reachable_ips": locally_reachable(),
    };
    interfaces
        .into_iter()
        .map(|(name, facts)| (name.replace(':', "_"), facts))
        .collect::<Report>()
        .and(summary)
}

fn file(device: &str, name: &str) -> String {
    format!("/sys/class/net/{device}/{name}")
}

fn describe(device: &str) -> Report {
    let read = |name: &str| value(file(device, name));
    let linked = |name| {
        paths::exists(file(device, name))
            .then(|| paths::basename(&paths::real(file(device, name))).to_owned())
    };
    let first_word =
        |name| read(name).and_then(|text| text.split_whitespace().next().map(str::to_owned));
    let kind = TYPES
        .iter()
        .find(|(code, _)| Some(*code) == number(file(device, "type")));
    let flags = read("flags")
        .and_then(|flags| u32::from_str_radix(flags.trim_start_matches("0x"), 16).ok());
    let mut facts = report! {
        "device": device,
        "macaddress": read("address").filter(|address| address != "00:00:00:00:00:00"),
        "mtu": number(file(device, "mtu")),
        "active": read("operstate").as_deref() != Some("down"),
        "module": linked("device/driver/module"),
        "type": kind.map_or("unknown", |(_, name)| name),
        "perm_macaddress": read("bonding_slave/perm_hwaddr"),
        "pciid": linked("device"),
        "speed": number(file(device, "speed")),
        "promisc": flags.map(|flags| flags & 0x100 != 0),
    };
    if paths::exists(file(device, "bridge")) {
        facts.merge(report! {
            "type": "bridge", "interfaces": paths::list_unsorted(file(device, "brif")),
            "id": read("bridge/bridge_id"), "stp": read("bridge/stp_state").as_deref() == Some("1"),
        });
    }
    if paths::exists(file(device, "bonding")) {
        let primary = read("bonding/primary");
        facts.merge(report! {
            "type": "bonding",
            "slaves": read("bonding/slaves").unwrap_or_default().split_whitespace().collect::<Value>(),
            "mode": first_word("bonding/mode"), "miimon": first_word("bonding/miimon"),
            "lacp_rate": first_word("bonding/lacp_rate"),
            "all_slaves_active": primary.as_ref().and(read("bonding/all_slaves_active")).map(|flag| flag == "1"),
            "primary": primary,
        });
    }
    facts
        .and(ethtool(device))
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .collect()
}

fn ethtool(device: &str) -> Report {
    let mut facts = Report::default();
    if let Some(listing) = ask("ethtool", &["-k", device]) {
        let features = pairs(&listing, ':').filter(|(_, state)| !state.is_empty());
        facts.set(
            "features",
            features
                .map(|(name, state)| (name.replace('-', "_"), state))
                .collect::<Report>(),
        );
    }
    if let Some(listing) = ask("ethtool", &["-T", device]) {
        let words = || listing.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let named = |prefix| {
            words()
                .filter_map(|word| word.strip_prefix(prefix))
                .map(str::to_lowercase)
                .collect::<Value>()
        };
        facts.merge(report! {
            "timestamping": named("SOF_TIMESTAMPING_"), "hw_timestamp_filters": named("HWTSTAMP_FILTER_"),
            "phc_index": setting(&listing, ':', "PTP Hardware Clock").and_then(|index| index.parse::<u32>().ok()),
        });
    }
    facts
}

fn details(found: &Address) -> Report {
    let IpAddr::V4(address) = found.address else {
        return report!("address": found.address, "prefix": found.prefix.to_string(), "scope": found.scope);
    };
    let prefix = if found.has_peer { 32 } else { found.prefix };
    let netmask = Ipv4Addr::from(!u32::MAX.checked_shr(prefix.into()).unwrap_or(0));
    // Ansible overlooks it on an address with a metric, such as systemd-networkd makes from a DHCP
    // lease.
    let broadcast = found.broadcast.filter(|_| !found.has_metric);
    report! {
        "address": address, "broadcast": broadcast.map(|address| address.to_string()).unwrap_or_default(),
        "netmask": netmask, "network": address & netmask, "prefix": prefix.to_string(),
    }
}

/// An address with a label, such as `eth0:1`, makes an interface of that name.
fn assign(address: &Address, device: &str, interfaces: &mut Map<String, Value>) {
    let facts = Value::from(details(address));
    let push = |list: &mut Value| match list {
        Value::Array(list) => list.push(facts.clone()),
        _ => *list = json!([facts]),
    };
    let label = address.label.as_deref().unwrap_or(device);
    let interface = interfaces.entry(label.to_owned()).or_insert(Value::Null);
    if address.address.is_ipv6() {
        push(&mut interface["ipv6"]);
    } else if !address.is_secondary && interface.get("ipv4").is_none() {
        interface["ipv4"] = facts.clone();
    } else {
        push(&mut interface["ipv4_secondaries"]);
    }
    if address.is_secondary && label != device {
        push(&mut interfaces.entry(device.to_owned()).or_insert(Value::Null)["ipv4_secondaries"]);
    }
}

fn default_route(
    target: IpAddr,
    devices: &BTreeMap<u32, String>,
    addresses: &[Address],
    interfaces: &Map<String, Value>,
) -> Report {
    let Some(route) = netlink::route_to(target) else {
        return Report::default();
    };
    let mut facts = report! {
        "gateway": route.gateway, "interface": route.interface.and_then(|index| devices.get(&index)),
        "address": route.source,
    };
    if let Some(own) = addresses
        .iter()
        .rfind(|own| Some(own.address) == route.source)
    {
        let device = &devices[&own.interface];
        facts.merge(details(own).and(report! {
            "macaddress": value(file(device, "address")).unwrap_or_default(),
            "mtu": interfaces[device]["mtu"], "type": interfaces[device]["type"], "alias": own.label,
        }));
    }
    facts
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .collect()
}

fn locally_reachable() -> Value {
    let (mut v4, mut v6) = (Vec::new(), Vec::new());
    for (address, prefix) in netlink::local_routes() {
        let (list, full) = if address.is_ipv4() {
            (&mut v4, 32)
        } else {
            (&mut v6, 128)
        };
        list.push(if prefix == full {
            address.to_string()
        } else {
            format!("{address}/{prefix}")
        });
        list.dedup();
    }
    json!({"ipv4": v4, "ipv6": v6})
}

pub(super) fn dns(_: &Survey) -> Report {
    let (text, mut facts, mut servers) = (
        value("/etc/resolv.conf").unwrap_or_default(),
        Report::default(),
        Vec::new(),
    );
    let option = |word: &&str| match word.split_once(':') {
        Some((name, value)) => (name.to_owned(), json!(value)),
        None => ((*word).to_owned(), json!(true)),
    };
    for line in text.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["nameserver", ref addresses @ ..] => {
                servers.extend_from_slice(addresses);
                facts.set("nameservers", &servers);
            }
            ["domain", name, ..] => facts.set("domain", name),
            [key @ ("search" | "sortlist"), ref words @ ..] => facts.set(key, words),
            ["options", ref words @ ..] => {
                facts.set("options", words.iter().map(option).collect::<Report>())
            }
            _ => {}
        }
    }
    report!("dns": facts)
}
