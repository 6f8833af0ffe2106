//! Host names. A static program knows only `/etc/hosts` and DNS, so `getent` is asked about what
//! those lack: it also knows mDNS, libvirt's guests and the names that systemd makes up.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

use nix::sys::utsname::uname;

use super::process::ask;
use crate::paths;

pub fn addresses(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    (host, port)
        .to_socket_addrs()
        .map(Vec::from_iter)
        .or_else(|error| by_other_services(host, port).ok_or(error))
}

pub fn by_other_services(host: &str, port: u16) -> Option<Vec<SocketAddr>> {
    let switch = paths::read("/etc/nsswitch.conf")?;
    let mut services = switch
        .lines()
        .filter_map(|line| line.strip_prefix("hosts:"))
        .flat_map(str::split_whitespace);
    services.find(|service| !["files", "dns"].contains(service))?;
    let listing = ask("getent", &["--", "ahosts", host])?;
    let found = listing
        .lines()
        .filter_map(|line| line.split_once(" STREAM")?.0.trim().parse().ok());
    Some(
        found
            .map(|address| SocketAddr::new(address, port))
            .collect(),
    )
    .filter(|found: &Vec<_>| !found.is_empty())
}

pub fn node_name() -> String {
    uname()
        .map(|kernel| paths::text(kernel.nodename()))
        .unwrap_or_default()
}

/// The first name with a dot that the host's own address has.
pub fn full_name() -> String {
    let node = node_name();
    let entries = |table: &str| -> Vec<Vec<String>> {
        let lines = table
            .lines()
            .map(|line| line.split('#').next().unwrap_or_default());
        lines
            .map(|line| line.split_whitespace().map(str::to_owned).collect())
            .collect()
    };
    let local = entries(&paths::read("/etc/hosts").unwrap_or_default());
    let own = local.iter().find(|entry| {
        entry
            .iter()
            .skip(1)
            .any(|name| name.eq_ignore_ascii_case(&node))
    });
    let entry = match own {
        Some(own) => local
            .iter()
            .find(|entry| entry.first() == own.first())
            .cloned(),
        None => ask("getent", &["ahosts", &node])
            .and_then(|addresses| ask("getent", &["hosts", addresses.split_whitespace().next()?]))
            .and_then(|table| entries(&table).into_iter().next()),
    };
    let names = entry.as_ref().map_or(&[][..], |entry| &entry[1..]);
    names
        .iter()
        .find(|name| name.contains('.'))
        .or(names.first())
        .cloned()
        .unwrap_or(node)
}
