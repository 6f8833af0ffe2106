//! Host names. A static program knows only `/etc/hosts` and DNS, so `getent` is asked about what those lack: it also
//! knows mDNS, libvirt's guests and the names that systemd makes up.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

use super::paths;
use super::process::ask;

pub fn addresses(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    (host, port).to_socket_addrs().map(Vec::from_iter).or_else(|error| by_other_services(host, port).ok_or(error))
}

pub fn by_other_services(host: &str, port: u16) -> Option<Vec<SocketAddr>> {
    let switch = paths::read("/etc/nsswitch.conf")?;
    let mut services = switch.lines().filter_map(|line| line.strip_prefix("hosts:")).flat_map(str::split_whitespace);
    services.find(|service| !["files", "dns"].contains(service))?;
    let listing = ask("getent", &["--", "ahosts", host])?;
    let found = listing.lines().filter_map(|line| line.split_once(" STREAM")?.0.trim().parse().ok());
    Some(found.map(|address| SocketAddr::new(address, port)).collect()).filter(|found: &Vec<_>| !found.is_empty())
}
