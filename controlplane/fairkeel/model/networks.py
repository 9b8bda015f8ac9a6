"""Ranges of client addresses, written as a CIDR or as one address."""

import re
from collections.abc import Set
from ipaddress import IPv4Network, IPv6Network, ip_network

from fairkeel.model.config import Network
from fairkeel.model.encoding import Object
from fairkeel.model.problem import quoted

# Stricter than the library, which also reads masks and zone ids.
_RANGE = re.compile(r"(?:([0-9A-Fa-f:.]+)|\[([0-9A-Fa-f:.]+)\])(/[0-9]{1,3})?")
_MAPPED_BITS = 96


def parse_network(text: str) -> Network:
    match = _RANGE.fullmatch(text)
    address, bits = (match[1] or match[2], match[3] or "") if match else ("", "")
    try:
        network = ip_network(address + bits, strict=False)
    except ValueError:
        raise ValueError(
            f'{quoted(text)} is not an IP address, or a range like "10.0.0.0/8" or "fd00::/8"'
        ) from None
    if network.network_address != ip_network(address).network_address:
        raise ValueError(
            f"{quoted(text)} is not the start of its range; "
            f'write "{network}" for the range, or "{address}" for the one address'
        )
    # An IPv4 client counts as IPv4, on whichever kind of socket it arrives.
    if isinstance(network, IPv6Network) and (mapped := network.network_address.ipv4_mapped):
        return IPv4Network((mapped, network.prefixlen - _MAPPED_BITS))
    return network


def render_networks(networks: Set[Network]) -> list[Object]:
    return [
        {"address": network.network_address.packed.hex(), "bits": network.prefixlen}
        for network in sorted(networks, key=lambda network: (network.version, network))
    ]
