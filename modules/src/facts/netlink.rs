//! Asks the kernel for addresses and routes, as `ip` does. Nothing is sent on any network.

use std::net::IpAddr;
use std::os::fd::AsRawFd;

use nix::libc;
use nix::sys::socket::{
    AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, send, socket,
};

const HEADER: usize = 16;
/// The sizes of `ifaddrmsg` and `rtmsg`.
const ADDRESS_HEAD: usize = 8;
const ROUTE_HEAD: usize = 12;
const IFA_RT_PRIORITY: u16 = 9;

pub struct Address {
    pub interface: u32,
    pub address: IpAddr,
    pub prefix: u8,
    pub has_peer: bool,
    pub has_metric: bool,
    pub is_secondary: bool,
    pub scope: &'static str,
    pub broadcast: Option<IpAddr>,
    pub label: Option<String>,
}

pub struct Route {
    pub interface: Option<u32>,
    pub source: Option<IpAddr>,
    pub gateway: Option<IpAddr>,
}

pub fn addresses() -> Vec<Address> {
    let parse = |message: &Message| {
        let (local, other) = (
            message.address(libc::IFA_LOCAL),
            message.address(libc::IFA_ADDRESS),
        );
        let label = message
            .attribute(libc::IFA_LABEL)
            .map(String::from_utf8_lossy);
        Some(Address {
            interface: u32::from_ne_bytes(*message.head[4..].first_chunk()?),
            address: local.or(other)?,
            prefix: message.head[1],
            has_peer: local.is_some() && local != other,
            has_metric: message.attribute(IFA_RT_PRIORITY).is_some(),
            is_secondary: u32::from(message.head[2]) & libc::IFA_F_SECONDARY != 0,
            scope: match message.head[3] {
                libc::RT_SCOPE_HOST => "host",
                libc::RT_SCOPE_LINK => "link",
                libc::RT_SCOPE_SITE => "site",
                _ => "global",
            },
            broadcast: message.address(libc::IFA_BROADCAST),
            label: label.map(|label| label.trim_end_matches('\0').to_owned()),
        })
    };
    query(libc::RTM_GETADDR, true, &[0; ADDRESS_HEAD], ADDRESS_HEAD)
        .iter()
        .filter_map(parse)
        .collect()
}

/// The route that a packet to this address would take.
pub fn route_to(target: IpAddr) -> Option<Route> {
    let (family, octets) = match target {
        IpAddr::V4(address) => (libc::AF_INET, address.octets().to_vec()),
        IpAddr::V6(address) => (libc::AF_INET6, address.octets().to_vec()),
    };
    let mut head = [0; ROUTE_HEAD];
    head[..2].copy_from_slice(&[family as u8, octets.len() as u8 * 8]);
    let request = [
        &head[..],
        &(4 + octets.len() as u16).to_ne_bytes(),
        &libc::RTA_DST.to_ne_bytes(),
        &octets,
    ]
    .concat();
    let message = query(libc::RTM_GETROUTE, false, &request, ROUTE_HEAD).pop()?;
    Some(Route {
        interface: message
            .attribute(libc::RTA_OIF)
            .and_then(|index| Some(u32::from_ne_bytes(*index.first_chunk()?))),
        source: message.address(libc::RTA_PREFSRC),
        gateway: message.address(libc::RTA_GATEWAY),
    })
}

/// The destinations, with their prefix lengths, that the host takes for its own.
pub fn local_routes() -> Vec<(IpAddr, u8)> {
    let mut request = [0; ROUTE_HEAD];
    request[4] = libc::RT_TABLE_LOCAL;
    let routes = query(libc::RTM_GETROUTE, true, &request, ROUTE_HEAD).into_iter();
    let local = routes
        .filter(|route| route.head[4] == libc::RT_TABLE_LOCAL && route.head[7] == libc::RTN_LOCAL);
    local
        .filter_map(|route| Some((route.address(libc::RTA_DST)?, route.head[1])))
        .collect()
}

struct Message {
    head: Vec<u8>,
    attributes: Vec<u8>,
}

impl Message {
    fn attribute(&self, wanted: u16) -> Option<&[u8]> {
        let mut rest = &self.attributes[..];
        while let Some([a, b, c, d]) = rest.first_chunk().copied() {
            let length = usize::from(u16::from_ne_bytes([a, b])).max(4);
            if u16::from_ne_bytes([c, d]) == wanted {
                return rest.get(4..length);
            }
            rest = rest.get(length.next_multiple_of(4)..)?;
        }
        None
    }

    fn address(&self, attribute: u16) -> Option<IpAddr> {
        let bytes = self.attribute(attribute)?;
        <[u8; 4]>::try_from(bytes)
            .map(IpAddr::from)
            .or(<[u8; 16]>::try_from(bytes).map(IpAddr::from))
            .ok()
    }
}

/// The answers to one request; none if the kernel refuses it.
fn query(kind: u16, is_dump: bool, body: &[u8], head_size: usize) -> Vec<Message> {
    let flags = (libc::NLM_F_REQUEST | if is_dump { libc::NLM_F_DUMP } else { 0 }) as u16;
    let length = (HEADER + body.len()) as u32;
    let request = [
        &length.to_ne_bytes()[..],
        &kind.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
        body,
    ]
    .concat();
    let mut messages = Vec::new();
    let mut exchange = || {
        let socket = socket(
            AddressFamily::Netlink,
            SockType::Raw,
            SockFlag::SOCK_CLOEXEC,
            SockProtocol::NetlinkRoute,
        )
        .ok()?;
        send(socket.as_raw_fd(), &request, MsgFlags::empty()).ok()?;
        let mut buffer = vec![0; 32 * 1024];
        loop {
            let received = recv(socket.as_raw_fd(), &mut buffer, MsgFlags::empty()).ok()?;
            let mut rest = &buffer[..received];
            while let Some([a, b, c, d, e, f]) = rest.first_chunk().copied() {
                let length = u32::from_ne_bytes([a, b, c, d]) as usize;
                if [libc::NLMSG_DONE, libc::NLMSG_ERROR]
                    .contains(&u16::from_ne_bytes([e, f]).into())
                {
                    return Some(());
                }
                let (head, attributes) = rest.get(HEADER..length)?.split_at_checked(head_size)?;
                messages.push(Message {
                    head: head.to_vec(),
                    attributes: attributes.to_vec(),
                });
                rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
            }
            if !is_dump {
                return Some(());
            }
        }
    };
    exchange();
    messages
}
