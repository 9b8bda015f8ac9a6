"""Hosts and HOST:PORT addresses, reduced to one spelling so that they can serve as keys."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address

import idna

from fairkeel.model.problem import quoted

_LABEL = re.compile(r"(?!-)[a-z0-9_-]{1,63}(?<!-)")
# The C library reads names that end like this as addresses (127.1, 0x7f.1), and DNS does not.
_NUMERIC_LABEL = re.compile(r"[0-9]+|0x[0-9a-f]*")
_PORT = re.compile(r"[0-9]{1,5}")
_LONGEST_NAME = 253
LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


@dataclass(frozen=True)
class Address:
    host: str  # IPv6 is bracketed
    port: int
    is_name: bool

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def parse_address(text: str, port: int | None = None) -> Address:
    """Read an address to connect to: "HOST:PORT", or "HOST" if `port` is given."""
    if "://" in text:
        raise ValueError(f"{quoted(text)} is a URL; write only HOST:PORT, with no scheme or path")
    if text.startswith("unix:/"):
        raise ValueError("Unix sockets are not supported; write HOST:PORT")
    if "/" in text:
        raise ValueError(f"{quoted(text)} has a slash; write only HOST:PORT, with no path")

    host_text, port_text = split_port(text)
    if port is None:
        if port_text is None:
            raise ValueError(_why_portless(text))
        if not _PORT.fullmatch(port_text) or not 1 <= int(port_text) <= 65535:
            raise ValueError(f"the port in {quoted(text)} must be a number from 1 to 65535")
        port = int(port_text)
    elif port_text is not None:
        raise ValueError(f'{quoted(text)} already has a port; remove that, or the "port" field')

    if not host_text:
        raise ValueError(f'{quoted(text)} has no host; write it like "127.0.0.1:{port}"')
    host, is_name = parse_host(host_text)
    if host in LOOPBACK_OF:
        raise ValueError(
            f"{host} is an address to listen on, not one to connect to; "
            f'for this machine write "{LOOPBACK_OF[host]}:{port}"'
        )
    return Address(host, port, is_name)


def split_port(text: str) -> tuple[str, str | None]:
    """Split off a port. Several colons outside brackets make an IPv6 address, which has none."""
    host, colon, port = text.rpartition(":")
    if colon and (":" not in host or host.endswith("]")):
        return host, port
    return text, None


def parse_host(text: str) -> tuple[str, bool]:
    """The canonical form of an IP address or DNS name, and whether it is a name."""
    if ":" in text or text.startswith("["):
        return _parse_ipv6(text), False
    name = text.lower() if text.isascii() else _to_ascii(text)
    labels = name.removesuffix(".").split(".")
    if _NUMERIC_LABEL.fullmatch(labels[-1]):
        return _parse_ipv4(name), False
    if not all(_LABEL.fullmatch(label) for label in labels):
        raise ValueError(
            f"{quoted(text)} is not a host name; each part between dots must be 1 to 63 letters, "
            "digits, hyphens or underscores, with no hyphen at either end"
        )
    if len(name.removesuffix(".")) > _LONGEST_NAME:
        raise ValueError(f"{quoted(text)} is longer than {_LONGEST_NAME} characters")
    return name, True


def _why_portless(text: str) -> str:
    if ":" not in text or text.startswith("["):
        parse_host(text)  # a bad host is the greater fault
        return f"{quoted(text)} has no port; write it like {quoted(text + ':80')}"
    host, _, port = text.rpartition(":")
    if _PORT.fullmatch(port) and _is_ipv6(host):
        return (
            f"{quoted(text)} is ambiguous; put an IPv6 address in brackets before its port, "
            f"like {quoted(f'[{host}]:{port}')}"
        )
    if _is_ipv6(text):
        return f"{quoted(text)} has no port; write it like {quoted(f'[{text}]:80')}"
    return f"{quoted(text)} is not one HOST:PORT"


def _is_ipv6(text: str) -> bool:
    try:
        IPv6Address(text)
    except ValueError:
        return False
    return True


def _parse_ipv4(text: str) -> str:
    try:
        return str(IPv4Address(text))
    except ValueError:
        raise ValueError(
            f"{quoted(text)} is not an IPv4 address; "
            "write four numbers from 0 to 255, with no leading zeros"
        ) from None


def _parse_ipv6(text: str) -> str:
    bare = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    if "%" in bare:
        raise ValueError(f"{quoted(text)} has a zone id, which nginx cannot use")
    try:
        address = IPv6Address(bare)
    except ValueError:
        raise ValueError(f"{quoted(text)} is not an IPv6 address") from None
    return str(address.ipv4_mapped or f"[{address}]")


def _to_ascii(name: str) -> str:
    # UTS 46, as browsers do it. The standard library's codec would turn "ß" into "ss".
    try:
        labels = idna.uts46_remap(name, std3_rules=False).split(".")
        return ".".join(
            label if label.isascii() else idna.alabel(label).decode() for label in labels
        )
    except UnicodeError:
        raise ValueError(f"{quoted(name)} is not a valid international host name") from None
