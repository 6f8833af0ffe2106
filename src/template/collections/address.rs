//! An IP address with a prefix length, read and written as the Python library netaddr does.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use num_bigint::BigInt;

#[derive(Clone, Copy, PartialEq)]
pub struct Network {
    /// May have host bits set.
    pub address: u128,
    pub prefix: u32,
    /// 32 or 128.
    pub bits: u32,
}

const NOT_GLOBAL: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::/127 ::ffff:0:0/96 \
    64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
const GLOBAL_WITHIN_THOSE: &str = "192.0.0.9 192.0.0.10 2001:1::1 2001:1::2 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28";

impl Network {
    /// After the slash may stand a length, a netmask or a hostmask.
    pub fn parse(text: &str) -> Option<Network> {
        let (address, suffix) = text
            .split_once('/')
            .map_or((text, None), |(address, suffix)| (address, Some(suffix)));
        let host = match address.parse().ok()? {
            IpAddr::V4(address) => Network {
                address: address.to_bits().into(),
                prefix: 32,
                bits: 32,
            },
            IpAddr::V6(address) => Network {
                address: address.to_bits(),
                prefix: 128,
                bits: 128,
            },
        };
        let Some(suffix) = suffix else {
            return Some(host);
        };
        let of_mask = || {
            Network::parse(suffix)
                .filter(|mask| mask.bits == host.bits && !suffix.contains('/'))?
                .mask_length()
        };
        Some(
            host.with_prefix(
                suffix
                    .parse()
                    .ok()
                    .or_else(of_mask)
                    .filter(|prefix| *prefix <= host.bits)?,
            ),
        )
    }

    /// The prefix length that the address stands for, if it is a netmask or a hostmask.
    pub fn mask_length(self) -> Option<u32> {
        let lengths = || (0..=self.bits).map(|prefix| self.with_prefix(prefix));
        let found = lengths()
            .find(|it| it.netmask() == self.address)
            .or_else(|| lengths().find(|it| it.hostmask() == self.address));
        found.map(|network| network.prefix)
    }

    pub fn with_prefix(self, prefix: u32) -> Network {
        Network { prefix, ..self }
    }

    pub fn at(self, address: u128) -> Network {
        Network { address, ..self }
    }

    /// The address alone, as a network of one.
    pub fn host(self) -> Network {
        self.with_prefix(self.bits)
    }

    /// Without host bits.
    pub fn subnet(self) -> Network {
        self.at(self.first())
    }

    pub fn version(self) -> i64 {
        if self.bits == 32 { 4 } else { 6 }
    }

    pub fn hostmask(self) -> u128 {
        u128::MAX
            .checked_shr(128 - self.bits + self.prefix)
            .unwrap_or(0)
    }

    pub fn netmask(self) -> u128 {
        self.with_prefix(0).hostmask() ^ self.hostmask()
    }

    pub fn first(self) -> u128 {
        self.address & self.netmask()
    }

    pub fn last(self) -> u128 {
        self.address | self.hostmask()
    }

    pub fn host_bits(self) -> u32 {
        self.bits - self.prefix
    }

    pub fn size(self) -> BigInt {
        BigInt::from(self.hostmask()) + 1
    }

    /// The first and the last address that a host can have.
    pub fn usable(self) -> Option<(u128, u128)> {
        let reserved = u128::from(self.host_bits() > 1);
        (self.host_bits() > 0).then(|| (self.first() + reserved, self.last() - reserved))
    }

    /// The address at an index, which counts from the end if it is negative.
    pub fn nth(self, index: &BigInt) -> Option<u128> {
        let from_start = if *index < BigInt::ZERO {
            self.size() + index
        } else {
            index.clone()
        };
        u128::try_from(from_start)
            .ok()
            .filter(|offset| *offset <= self.hostmask())
            .map(|offset| self.first() + offset)
    }

    pub fn plus(self, offset: &BigInt) -> Option<u128> {
        u128::try_from(offset + self.address)
            .ok()
            .filter(|address| *address <= self.with_prefix(0).hostmask())
    }

    pub fn contains(self, other: Network) -> bool {
        self.bits == other.bits && self.first() <= other.first() && other.last() <= self.last()
    }

    /// `networks` are divided by spaces.
    pub fn is_in(self, networks: &str) -> bool {
        networks
            .split(' ')
            .filter_map(Network::parse)
            .any(|network| network.contains(self))
    }

    pub fn is_global(self) -> bool {
        !self.host().is_in(NOT_GLOBAL) || self.host().is_in(GLOBAL_WITHIN_THOSE)
    }

    pub fn is_multicast(self) -> bool {
        self.is_in("224.0.0.0/4 ff00::/8")
    }

    /// An address of the same family as text.
    pub fn show(self, address: u128) -> String {
        match (self.bits, u32::try_from(address)) {
            (32, _) => Ipv4Addr::from_bits(address as u32).to_string(),
            (_, Ok(compatible @ 0x1_0000..)) => format!("::{}", Ipv4Addr::from_bits(compatible)),
            _ => Ipv6Addr::from_bits(address).to_string(),
        }
    }

    pub fn ip(self) -> String {
        self.show(self.address)
    }

    pub fn reverse_dns(self) -> String {
        let (step, zone) = if self.bits == 32 {
            (8, "in-addr")
        } else {
            (4, "ip6")
        };
        let parts = (0..self.bits)
            .step_by(step)
            .map(|shift| self.address >> shift & ((1 << step) - 1));
        parts
            .map(|part| {
                if step == 8 {
                    format!("{part}.")
                } else {
                    format!("{part:x}.")
                }
            })
            .collect::<String>()
            + zone
            + ".arpa."
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.ip(), self.prefix)
    }
}
