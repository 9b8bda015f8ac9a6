"""Addresses to listen on, and why one cannot be had."""

import errno
import re
import socket
from collections.abc import Iterable
from contextlib import ExitStack
from ipaddress import ip_address

from fairkeel.model.address import LOOPBACK_OF, Address, parse_host, split_port
from fairkeel.model.problem import quoted
from fairkeel.runtime.failure import Failure

DEFAULT_STATUS, DEFAULT_ADMIN = "127.0.0.1:10254", "127.0.0.1:9900"

_ADVICE = {
    errno.EADDRINUSE: "it is already in use; stop what listens there, or choose another port",
    errno.EACCES: "a port this low needs root or CAP_NET_BIND_SERVICE; choose one from 1024 up",
    errno.EADDRNOTAVAIL: "this host has no such address; choose one of its own, or 0.0.0.0",
    errno.EAFNOSUPPORT: "this host has no IPv6; choose an IPv4 address",
}


def parse_host_port(text: str) -> Address:
    """Unlike an endpoint's address, this may be 0.0.0.0 or [::]."""
    host, port = split_port(text)
    if not host or "/" in text or not re.fullmatch(r"[0-9]{1,5}", port or ""):
        raise ValueError(f"{quoted(text)} is not HOST:PORT, like 127.0.0.1:8080 or [::]:8080")
    number = int(port or 0)
    if not 1 <= number <= 65535:
        raise ValueError(f"the port in {quoted(text)} must be from 1 to 65535")
    host, is_name = parse_host(host)
    return Address(host, number, is_name)


def parse_listen(text: str) -> Address:
    address = parse_host_port(text)
    if address.host == "localhost":
        return Address("127.0.0.1", address.port, is_name=False)
    if address.is_name:
        raise ValueError(f"{quoted(address.host)} is a name; write an IP address, or 0.0.0.0")
    return address


def is_loopback(address: Address) -> bool:
    return ip_address(address.host.strip("[]")).is_loopback


def reachable(address: Address) -> Address:
    """Where to connect, from this host, to something that listens on `address`."""
    return Address(LOOPBACK_OF.get(address.host, address.host), address.port, address.is_name)


def listen_on(address: Address, flag: str) -> socket.socket:
    family = socket.AF_INET6 if address.host.startswith("[") else socket.AF_INET
    try:
        return socket.create_server((address.host.strip("[]"), address.port), family=family)
    except OSError as error:
        advice = _ADVICE.get(error.errno or 0, f"{error.strerror}; choose another address")
        raise Failure(f"cannot listen on {address} ({flag}): {advice}") from None


def require_free(addresses: Iterable[tuple[Address, str]]) -> None:
    """nginx binds with SO_REUSEPORT, and would silently share a port with another nginx.

    All are held together, so that flags which clash with each other are found too.
    """
    with ExitStack() as stack:
        for address, flag in addresses:
            stack.enter_context(listen_on(address, flag))
