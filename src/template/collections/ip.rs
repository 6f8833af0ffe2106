//! The IP filters of `ansible.utils`. Where an answer is `None` and where it is `False` is as in
//! the originals.

use num_bigint::BigInt;

use super::address::Network;
use crate::error::{Error, Result};
use crate::event;
use crate::template::eval::Scope;
use crate::template::function::{FromObject, Function, Text};
use crate::template::limits::nested;
use crate::template::object::Object;
use crate::template::stdlib::number::{parse_float, parse_int};

pub const FILTERS: &[Function] = functions! {
    "ansible.utils.ipaddr"(scope: Scope, value: Subject, query: Text = "", version: Option<Whole>, _alias: Option<Text>) =>
        ipaddr(&value.given_in(&scope), &query, version.and_then(|version| version.0.try_into().ok()))?;
    "ansible.utils.ipv4"(scope: Scope, value: Subject, query: Text = "") => ipaddr(&value.given_in(&scope), &query, Some(4))?;
    "ansible.utils.ipv6"(scope: Scope, value: Subject, query: Text = "") => ipaddr(&value.given_in(&scope), &query, Some(6))?;
    "ansible.utils.ipwrap"(scope: Scope, value: Subject) => match value.given_in(&scope) {
        list @ Object::List(_) => list.items()?.into_iter().map(|item| wrapped(&item).unwrap_or(item)).collect(),
        single => Given::read(&single, None).and_then(|given| wrapped(&given.plain().into())).unwrap_or(single),
    };
    "ansible.utils.ipmath"(value: Text, amount: Whole) => ipmath(&value, &amount.0)?;
    "ansible.utils.ipsubnet"(value: Text, query: Text = "", index: Option<Whole>) =>
        or_false(read(value).map(|network| ipsubnet(network.subnet(), &query, index)).transpose()?.flatten());
    "ansible.utils.nthhost"(value: Text, query: Text = "") => or_false(nth_host(read(value), parse_int(&query, 10))?);
    "ansible.utils.next_nth_usable"(value: Text, offset: Whole) =>
        read(value).map_or(false.into(), |it| Object::from(usable_at(it, &offset.0)));
    "ansible.utils.previous_nth_usable"(value: Text, offset: Whole) =>
        read(value).map_or(false.into(), |it| Object::from(usable_at(it, &-offset.0)));
    "ansible.utils.network_in_network"(value: Text, test: Text) =>
        encloses(read(value).map(span), read(test).map(span));
    "ansible.utils.network_in_usable"(value: Text, test: Text) =>
        encloses(read(value).map(|it| it.usable().unwrap_or(span(it))), read(test).map(span));
};

/// A string, an integer or a list.
struct Subject(Object);

impl Subject {
    fn given_in(self, scope: &Scope) -> Object {
        if scope.manner().is_none() && scope.has_other_files() && matches!(self.0, Object::List(_))
        {
            event::warn(
                "With ansible-core 2.19 or later, `ipaddr` and its kin fail on a list once the \
                 template has included or imported another. Apply them with `map`.",
            );
        }
        self.0
    }
}

impl FromObject for Subject {
    fn from_object(object: Object) -> Result<Subject> {
        if !matches!(object.type_name(), "str" | "int" | "bool" | "list") {
            fail!("Unrecognized type <{}> for the value", object.type_name());
        }
        Ok(Subject(object))
    }
}

/// An integer, perhaps written as a string.
struct Whole(BigInt);

impl FromObject for Whole {
    fn from_object(object: Object) -> Result<Whole> {
        let number = object
            .as_bigint()
            .or_else(|| object.as_scalar()?.to_int().map(BigInt::from));
        number.map(Whole).ok_or_else(|| {
            object.refuse(|name| format!("the {name} cannot be converted to an int"))
        })
    }
}

fn or_false(answer: Option<impl Into<Object>>) -> Object {
    answer.map_or(false.into(), Into::into)
}

fn read(value: Text) -> Option<Network> {
    Given::read(&value.0.into(), None).map(|given| given.network)
}

/// From the first address to the broadcast address, which a /31 lacks.
fn span(network: Network) -> (u128, u128) {
    (
        network.first(),
        if network.host_bits() > 1 {
            network.last()
        } else {
            network.first()
        },
    )
}

/// What is no address counts as address 0.
fn encloses(outer: Option<(u128, u128)>, inner: Option<(u128, u128)>) -> bool {
    let (outer, inner) = (outer.unwrap_or_default(), inner.unwrap_or_default());
    outer.0 <= inner.0 && inner.1 <= outer.1
}

/// An address or network, and how it was written.
struct Given {
    network: Network,
    text: String,
    has_prefix: bool,
}

impl Given {
    /// A number is an IPv4 address if it fits one, unless `version` says otherwise.
    fn read(value: &Object, version: Option<i64>) -> Option<Given> {
        let text = value
            .as_str()
            .map(String::from)
            .or_else(|| Some(value.as_bigint()?.to_string()));
        let text = text
            .filter(|_| value.is_truthy().unwrap_or(false) && value.type_name() != "bool")
            .or_else(|| {
                let shown = value.to_text().unwrap_or_default();
                event::warn(format!(
                    "The value '{shown}' is not a valid IP address or network."
                ));
                None
            })?;
        let has_prefix = text.contains('/');
        if let Some(network) = Network::parse(&text) {
            return Some(Given {
                network,
                text,
                has_prefix,
            });
        }
        let (address, prefix) = text
            .split_once('/')
            .map_or((&*text, None), |(address, prefix)| (address, Some(prefix)));
        let (address, prefix) = (
            address.parse::<u128>().ok()?,
            prefix.map(str::parse::<u32>).transpose().ok()?,
        );
        let is_narrow =
            address <= u32::MAX.into() && prefix.map_or(version != Some(6), |prefix| prefix <= 32);
        let bits = if is_narrow { 32 } else { 128 };
        let network = Network {
            address,
            prefix: Some(prefix.unwrap_or(bits)).filter(|prefix| *prefix <= bits)?,
            bits,
        };
        Some(Given {
            network,
            text: network.to_string(),
            has_prefix,
        })
    }

    fn plain(&self) -> String {
        if self.has_prefix {
            self.network.to_string()
        } else {
            self.network.ip()
        }
    }

    fn with_prefix(&self) -> Result<Network> {
        if self.has_prefix {
            Ok(self.network)
        } else {
            fail!("Not a network address")
        }
    }

    fn answer(&self, query: &str) -> Result<Object> {
        match self
            .conversion(query)
            .or_else(|| self.part(query))
            .or_else(|| self.class(query))
        {
            Some(answer) => Ok(answer),
            None => self.position(query),
        }
    }

    /// The same address in another form.
    fn conversion(&self, query: &str) -> Option<Object> {
        let (it, is_v4) = (self.network, self.network.bits == 32);
        let (is_first, is_last) = (it.address == it.first(), it.address == it.last());
        let is_host = !is_first || it.host_bits() == 0 || (is_v4 && it.host_bits() == 1);
        let is_interface = it.host_bits() == 1 || !is_first;
        Some(match query {
            "" => self.plain().into(),
            "cidr" => it.to_string().into(),
            "address" | "ip" => (is_host || !is_v4).then(|| it.ip()).into(),
            "host" => is_host.then(|| it.to_string()).into(),
            "address/prefix" | "host/prefix" | "hostnet" | "gateway" | "gw" | "router" => {
                or_false((it.host_bits() < 2 || !(is_first || is_last)).then(|| it.to_string()))
            }
            "ip/prefix" => is_interface.then(|| it.to_string()).into(),
            "ip_netmask" => is_interface
                .then(|| format!("{} {}", it.ip(), it.show(it.netmask())))
                .into(),
            "net" => (is_first && it.host_bits() > 0)
                .then(|| it.to_string())
                .into(),
            "int" if self.has_prefix => format!("{}/{}", it.address, it.prefix).into(),
            "int" => BigInt::from(it.address).into(),
            "revdns" => it.reverse_dns().into(),
            "wrap" if !is_v4 => self
                .plain()
                .replacen(&it.ip(), &format!("[{}]", it.ip()), 1)
                .into(),
            "ipv4" | "v4" if !is_v4 => or_false(
                (it.host().is_in("::/96 ::ffff:0:0/96") && it.prefix >= 96).then(|| {
                    Network {
                        address: it.address & 0xffff_ffff,
                        prefix: it.prefix - 96,
                        bits: 32,
                    }
                    .to_string()
                }),
            ),
            "ipv6" | "v6" if is_v4 => Network {
                address: 0xffff << 32 | it.address,
                prefix: it.prefix + 96,
                bits: 128,
            }
            .to_string()
            .into(),
            "wrap" | "ipv4" | "v4" | "ipv6" | "v6" => self.text.as_str().into(),
            "6to4" if is_v4 => {
                let is_unicast =
                    (it.host_bits() == 0 || !is_first) && (self.is_public() || !it.is_global());
                or_false(is_unicast.then(|| {
                    format!(
                        "2002:{:04x}:{:04x}::1/48",
                        it.address >> 16,
                        it.address & 0xffff
                    )
                }))
            }
            "6to4" => or_false(
                (it.host().is_in("2002::/16") && !(self.has_prefix && is_first))
                    .then_some(&*self.text),
            ),
            _ => return None,
        })
    }

    /// Something about the network that the address is in.
    fn part(&self, query: &str) -> Option<Object> {
        let it = self.network;
        Some(match query {
            "bool" => true.into(),
            "version" => it.version().into(),
            "type" => if it.host_bits() > 0 && it.address == it.first() {
                "network"
            } else {
                "address"
            }
            .into(),
            "prefix" => it.prefix.into(),
            "size" => it.size().into(),
            "size_usable" => it
                .usable()
                .map_or(BigInt::ZERO, |(first, last)| BigInt::from(last - first) + 1)
                .into(),
            "network" | "network_id" => it.show(it.first()).into(),
            "subnet" | "network/prefix" => it.subnet().to_string().into(),
            "netmask" => it.show(it.netmask()).into(),
            "hostmask" | "wildcard" => it.show(it.hostmask()).into(),
            "network_netmask" => {
                format!("{} {}", it.show(it.first()), it.show(it.netmask())).into()
            }
            "network_wildcard" => {
                format!("{} {}", it.show(it.first()), it.show(it.hostmask())).into()
            }
            "broadcast" => (it.host_bits() > 1).then(|| it.show(it.last())).into(),
            _ => return None,
        })
    }

    fn is_public(&self) -> bool {
        self.network.is_global()
            && !self.network.host().is_multicast()
            && self.network.mask_length().is_none()
    }

    /// The value itself, if it is of the class.
    fn class(&self, query: &str) -> Option<Object> {
        let it = self.network;
        let belongs = match query {
            "public" => self.is_public(),
            "private" => !it.is_global(),
            "loopback" | "lo" => it.host().is_in("127.0.0.0/8 ::1"),
            "link-local" => it.host().is_in("169.254.0.0/16 fe80::/10"),
            "multicast" => it.is_multicast(),
            "unicast" => !it.is_multicast(),
            _ => Network::parse(query)?.contains(it),
        };
        Some(belongs.then_some(&*self.text).into())
    }

    /// Another address of the network.
    fn position(&self, query: &str) -> Result<Object> {
        let it = self.network;
        Ok(match query {
            "first_usable" => self
                .with_prefix()?
                .usable()
                .map(|(first, _)| it.show(first))
                .into(),
            "last_usable" => self
                .with_prefix()?
                .usable()
                .map(|(_, last)| it.show(last))
                .into(),
            "range_usable" => self
                .with_prefix()?
                .usable()
                .map(|(first, last)| format!("{}-{}", it.show(first), it.show(last)))
                .into(),
            "next_usable" => usable_at(self.with_prefix()?, &1.into()).into(),
            "previous_usable" => usable_at(self.with_prefix()?, &(-1).into()).into(),
            "peer" => match (self.with_prefix()?.host_bits(), it.address % 4) {
                (1, _) | (2, 1 | 2) => it.show(it.address ^ it.hostmask()).into(),
                (2, _) => fail!("The network and broadcast addresses of a /30 have no peer"),
                _ => fail!("Not a point-to-point network"),
            },
            _ if parse_float(query).is_none() => fail!("unknown filter type: {query}"),
            _ if it.host_bits() == 0 => self.plain().into(),
            _ => or_false(
                parse_int(query, 10)
                    .and_then(|index| it.nth(&index))
                    .map(|address| it.at(address).to_string()),
            ),
        })
    }
}

/// Of a list, the answers that are true.
fn ipaddr(value: &Object, query: &str, version: Option<i64>) -> Result<Object> {
    if !matches!(value, Object::List(_) | Object::Tuple(_)) {
        let given = Given::read(value, version)
            .filter(|given| version.is_none_or(|version| version == given.network.version()));
        return given.map_or(Ok(false.into()), |given| given.answer(query));
    }
    let answers = value
        .items()?
        .iter()
        .map(|item| nested(|| ipaddr(item, query, version)))
        .collect::<Result<Vec<_>>>()?;
    Ok(answers
        .into_iter()
        .filter(|answer| answer.is_truthy().unwrap_or(false))
        .collect())
}

fn wrapped(value: &Object) -> Option<Object> {
    Given::read(value, None)?.conversion("wrap")
}

fn ipmath(value: &str, amount: &BigInt) -> Result<String> {
    let Some(network) = Network::parse(value) else {
        fail!("You must pass a valid IP address; {value} is invalid")
    };
    let Some(address) = network.plus(amount) else {
        fail!("result outside valid IP address boundary!")
    };
    Ok(network.show(address))
}

fn usable_at(network: Network, offset: &BigInt) -> Option<String> {
    let (first, last) = network.usable()?;
    network
        .plus(offset)
        .filter(|address| (first..=last).contains(address))
        .map(|address| network.show(address))
}

fn nth_host(network: Option<Network>, index: Option<BigInt>) -> Result<Option<String>> {
    let Some((network, index)) = network
        .zip(index)
        .filter(|(network, index)| *index < network.size())
    else {
        return Ok(None);
    };
    let address = network
        .nth(&index)
        .ok_or_else(|| Error::general("index out range for address range size!"))?;
    Ok(Some(network.show(address)))
}

/// The query is a prefix length to divide by or widen to, or a larger network to be counted in.
fn ipsubnet(network: Network, query: &str, index: Option<Whole>) -> Result<Option<String>> {
    if query.is_empty() {
        return Ok(Some(network.to_string()));
    }
    if !query.bytes().all(|byte| byte.is_ascii_digit()) {
        return rank_within(network, query).map(Some);
    }
    let Some(prefix) = query
        .parse::<u32>()
        .ok()
        .filter(|prefix| *prefix <= network.bits)
    else {
        return Ok(None);
    };
    let index = index.map(|index| index.0);
    if network.host_bits() == 0 {
        return supernet(
            network,
            prefix,
            index.unwrap_or_default().try_into().unwrap_or(i32::MAX),
        );
    }
    if prefix < network.prefix && index.is_none() {
        fail!("Requested subnet size of {prefix} is invalid");
    }
    if prefix < network.prefix {
        return Ok((index == Some(BigInt::ZERO)).then(|| network.with_prefix(prefix).to_string()));
    }
    let added = prefix - network.prefix;
    let numbering = Network {
        address: 0,
        prefix: network.bits - added,
        bits: network.bits,
    };
    let subnet = |number: u128| {
        network
            .at(network.address + number.unbounded_shl(network.bits - prefix))
            .with_prefix(prefix)
    };
    Ok(index.map_or_else(
        || Some(numbering.size().to_string()),
        |index| {
            numbering
                .nth(&index)
                .map(|number| subnet(number).to_string())
        },
    ))
}

/// One of the networks around a host, counted from the one with this prefix.
fn supernet(host: Network, prefix: u32, index: i32) -> Result<Option<String>> {
    let (bits, prefix) = (host.bits as i32, prefix as i32);
    if index > (bits + 1) / 2 || index < prefix - bits {
        return Ok(None);
    }
    match if index < 0 {
        bits + index
    } else {
        prefix + index
    } {
        length if length < bits => Ok(Some(host.with_prefix(length as u32).subnet().to_string())),
        _ => fail!("there is no such network around {host}"),
    }
}

fn rank_within(network: Network, outer: &str) -> Result<String> {
    let Some(outer) = Network::parse(outer) else {
        fail!("You must pass a valid subnet or IP address; {outer} is invalid")
    };
    if !outer.contains(network) {
        fail!("{network} is not in the subnet {}", outer.subnet());
    }
    Ok(
        (BigInt::from((network.address - outer.first()).unbounded_shr(network.host_bits())) + 1_u8)
            .to_string(),
    )
}
