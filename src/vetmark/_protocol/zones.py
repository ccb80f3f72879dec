"""Which part of the network an address lies in."""

import ipaddress

from vetmark.model._auth import Zone

_PRIVATE = tuple(
    map(
        ipaddress.ip_network,
        # The last is where some VPN clients put every name.
        ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7", "198.18.0.0/15"),
    )
)
_CLOUD_SERVICES = frozenset(map(ipaddress.ip_address, ("100.100.100.200", "168.63.129.16", "fd00:ec2::254")))
_TRANSLATED = ipaddress.IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.IPv6Network("2000::/3")


def zone_of(address: str) -> Zone:
    parsed = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(parsed, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(parsed.packed[-4:]) if parsed in _TRANSLATED else None
        parsed = parsed.ipv4_mapped or parsed.sixtofour or translated or parsed
    if parsed.is_loopback or parsed.is_unspecified:
        return "loopback"
    if parsed in _CLOUD_SERVICES:
        return "special"
    if any(parsed in block for block in _PRIVATE):
        return "private"
    routed = parsed.is_global and not parsed.is_multicast and (parsed.version == 4 or parsed in _GLOBAL_UNICAST)
    return "public" if routed else "special"
