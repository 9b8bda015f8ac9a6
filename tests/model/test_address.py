import re
from ipaddress import IPv6Address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairkeel.model.address import Address, parse_address


@pytest.mark.parametrize(
    ("text", "host", "is_name"),
    [
        ("10.0.0.1:80", "10.0.0.1", False),
        ("[2001:DB8:0:0:0:0:0:01]:80", "[2001:db8::1]", False),
        ("[::ffff:10.0.0.1]:80", "10.0.0.1", False),
        ("DB.Internal:80", "db.internal", True),
        ("db.internal.:80", "db.internal.", True),
        ("shop_web_1:80", "shop_web_1", True),
        ("straße.example:80", "xn--strae-oqa.example", True),
    ],
)
def test_an_address_is_made_canonical(text: str, host: str, is_name: bool) -> None:
    assert parse_address(text) == Address(host, 80, is_name)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("::1:9001", '"[::1]:9001"'),
        ("::1", '"[::1]:80"'),
        ("[::1]", "has no port"),
        ("db", "has no port"),
        (":80", "has no host"),
        ("db:0", "1 to 65535"),
        ("db:65536", "1 to 65535"),
        ("db:http", "1 to 65535"),
        ("http://db:1", "is a URL"),
        ("db:1/x", "no path"),
        ("unix:/run/app.sock", "Unix sockets"),
        ("a:1, b:2", "not one HOST:PORT"),
        ("0.0.0.0:80", "to listen on"),
        ("[::]:80", "to listen on"),
        ("[fe80::1%eth0]:80", "zone id"),
        ("[10.0.0.1]:80", "not an IPv6"),
        ("127.1:80", "not an IPv4"),
        ("1.2.3.999:80", "not an IPv4"),
        ("010.0.0.1:80", "not an IPv4"),
        ("0x7f000001:80", "not an IPv4"),
        ("a..b:80", "not a host name"),
        ("a b:80", "not a host name"),
        ("a." * 130 + "b:80", "longer than 253"),
    ],
)
def test_a_bad_address_is_refused_with_the_reason(text: str, complaint: str) -> None:
    with pytest.raises(ValueError, match=re.escape(complaint)):
        parse_address(text)


def test_a_port_cannot_be_given_twice() -> None:
    with pytest.raises(ValueError, match="already has a port"):
        parse_address("db:80", 81)


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(1, 2**128 - 1).map(IPv6Address))
def test_every_spelling_of_an_ipv6_address_is_one_address(ip: IPv6Address) -> None:
    address = parse_address(str(ip), 80)
    assert parse_address(f"[{ip.exploded.upper()}]:80") == address
    assert parse_address(str(address)) == address
