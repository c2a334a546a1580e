//! CIDR functions.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::Reach::Whole;
use super::{Args, Entry};
use crate::template::limits::Fault;
use crate::template::value::Val;

pub(super) const FUNCTIONS: &[Entry] = &[
    ("parsecidr", 1, 1, Whole, parse_cidr),
    ("cidrsubnet", 3, 3, Whole, subnet),
    ("cidrhost", 2, 2, Whole, host),
];

fn network(args: &Args) -> Result<IpNet, Fault> {
    let text = args.text(0)?.trim();
    // Without a prefix length, an address has that of its historical class.
    let classful = || {
        let address: Ipv4Addr = text.parse().ok()?;
        let length = match address.octets()[0] {
            0..128 => 8,
            128..192 => 16,
            192.. => 24,
        };
        IpNet::new(address.into(), length).ok()
    };
    let network = text.parse().ok().or_else(classful);
    Ok(network
        .ok_or_else(|| args.fault("takes a range in CIDR notation"))?
        .trunc())
}

/// The address `offset` after the start of `network`, if that is within it.
fn address(network: IpNet, offset: u128) -> Option<IpAddr> {
    let address = match network.network() {
        IpAddr::V4(start) => {
            Ipv4Addr::from_bits(start.to_bits().checked_add(offset.try_into().ok()?)?).into()
        }
        IpAddr::V6(start) => {
            IpAddr::from(Ipv6Addr::from_bits(start.to_bits().checked_add(offset)?))
        }
    };
    network.contains(&address).then_some(address)
}

fn parse_cidr(args: &Args) -> Result<Val, Fault> {
    let network = network(args)?;
    let mut members = vec![
        ("network", network.network()),
        ("netmask", network.netmask()),
    ];
    let (first, last) = match network {
        IpNet::V4(range) => {
            members.push(("broadcast", network.broadcast()));
            let (start, end) = (range.network().to_bits(), range.broadcast().to_bits());
            let (first, last) = if end - start > 1 {
                (start + 1, end - 1)
            } else {
                (start, start)
            };
            (
                Ipv4Addr::from_bits(first).into(),
                Ipv4Addr::from_bits(last).into(),
            )
        }
        IpNet::V6(_) => (network.network(), network.broadcast()),
    };
    members.extend([("firstUsable", first), ("lastUsable", last)]);
    let addresses = members
        .into_iter()
        .map(|(name, address)| (name, address.to_string().into()));
    let length = ("cidr", i64::from(network.prefix_len()).into());
    Ok(Val::object(addresses.chain([length]))?)
}

fn subnet(args: &Args) -> Result<Val, Fault> {
    let (network, length, index) = (network(args)?, args.int(1)?, args.int(2)?);
    let subnet = || {
        let length = u8::try_from(length)
            .ok()
            .filter(|length| *length >= network.prefix_len())?;
        let host_bits = network.max_prefix_len().checked_sub(length)?;
        let size = 2_u128.saturating_pow(host_bits.into());
        let offset = u128::try_from(index).ok()?.checked_mul(size)?;
        Some(format!("{}/{length}", address(network, offset)?))
    };
    Ok(subnet()
        .ok_or_else(|| args.fault("names a subnet outside the range"))?
        .into())
}

fn host(args: &Args) -> Result<Val, Fault> {
    let (network, index) = (network(args)?, args.int(1)?);
    let offset = u128::try_from(i128::from(index) + 1).ok();
    let host = offset.and_then(|offset| address(network, offset));
    let host = host.filter(|host| host.is_ipv6() || *host != network.broadcast());
    Ok(host
        .ok_or_else(|| args.fault("names a host outside the range"))?
        .to_string()
        .into())
}
