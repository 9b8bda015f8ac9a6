"""Who the client is, behind a balancer. Loopback has many addresses, which play the parts."""

import asyncio
import json
import socket
import struct
from contextlib import closing

from e2e.harness.control import one_backend

BALANCER, STRANGER = "127.0.0.2", "127.0.0.3"
CLAIMS = {
    "X-Forwarded-For": "198.51.100.9, 203.0.113.7, 10.1.1.1",
    "X-Forwarded-Proto": "HTTPS, http",
    "X-Forwarded-Host": "outer.test",
    "X-Forwarded-Scheme": "claimed",
}
NAMES = ("x-real-ip", "x-forwarded-for", "x-forwarded-scheme", "x-forwarded-port")


def guarded(echo):
    config = one_backend([echo])
    config["routes"] += [
        {"path": "/inner", "backend": "api", "allow": ["203.0.113.0/24"]},
        {"path": "/secure", "backend": "api", "httpsRedirect": True},
    ]
    return config


async def ask(proxy, source, target="/", headers=CLAIMS, preamble=b""):
    """The headers that the backend saw, or else the status; None if there is no answer."""
    host, port = proxy.address.split(":")
    reader, writer = await asyncio.open_connection(host, port, local_addr=(source, 0))
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with closing(writer):
        writer.write(preamble + f"GET {target} HTTP/1.0\r\nHost: a.test\r\n{lines}\r\n".encode())
        try:
            head, _, body = (await reader.read()).partition(b"\r\n\r\n")
        except ConnectionResetError:
            return None
    status = int(head.split()[1]) if head else None
    return json.loads(body)["headers"] if status == 200 else status


def told(headers):
    assert headers["x-forwarded-proto"] == headers["x-forwarded-scheme"] == headers["x-scheme"]
    return tuple(headers[name] for name in NAMES)


async def test_only_a_trusted_proxys_headers_are_believed(lab):
    trust = "--trusted-proxy", BALANCER, "--trusted-proxy", "10.0.0.0/8"
    proxy = await lab.run(guarded(await lab.echo("A")), *trust, workers=2)
    port = proxy.address.split(":")[1]

    believed, doubted = await ask(proxy, BALANCER), await ask(proxy, STRANGER)
    assert told(believed) == ("203.0.113.7", "203.0.113.7", "https", "443")
    assert (believed["x-forwarded-host"], believed["host"]) == ("outer.test", "a.test")
    assert told(doubted) == (STRANGER, STRANGER, "http", port)
    assert doubted["x-forwarded-host"] == "a.test"
    assert doubted["x-original-forwarded-for"] == CLAIMS["X-Forwarded-For"]

    with_port = await ask(proxy, BALANCER, headers=CLAIMS | {"X-Forwarded-Port": "8443"})
    assert with_port["x-forwarded-port"] == "8443"
    junk = dict.fromkeys(["X-Forwarded-For", "X-Forwarded-Proto", "X-Forwarded-Port"], "junk")
    assert told(await ask(proxy, BALANCER, headers=junk)) == (BALANCER, BALANCER, "http", port)

    for target, refusal in (("/inner", 403), ("/secure", 308)):
        assert (await ask(proxy, BALANCER, target))["x-real-ip"] == "203.0.113.7"
        assert await ask(proxy, STRANGER, target) == refusal


async def test_another_header_can_name_the_client_and_the_list_can_grow(lab):
    flags = f"--trusted-proxy={BALANCER}", "--real-ip-header=CF-Connecting-IP"
    config = one_backend([await lab.echo("A")])
    proxy = await lab.run(config, *flags, "--append-forwarded-for", workers=2)
    headers = CLAIMS | {"CF-Connecting-IP": "2001:db8::1"}

    believed = await ask(proxy, BALANCER, headers=headers)
    assert told(believed)[:2] == ("2001:db8::1", f"{CLAIMS['X-Forwarded-For']}, {BALANCER}")
    assert told(await ask(proxy, STRANGER, headers=headers))[:2] == (STRANGER, STRANGER)


async def test_the_proxy_protocol_names_the_client_and_headers_do_not(lab):
    flags = "--proxy-protocol", "--trusted-proxy", BALANCER
    proxy = await lab.run(guarded(await lab.echo("A")), *flags, workers=2)
    first = b"PROXY TCP4 203.0.113.8 192.0.2.1 50000 80\r\n"
    addresses = socket.inet_aton("192.0.2.9") + socket.inet_aton("192.0.2.1")
    second = b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c" + addresses + struct.pack("!HH", 50000, 443)

    seen = await ask(proxy, BALANCER, "/inner", preamble=first)
    assert told(seen) == ("203.0.113.8", "203.0.113.8", "http", "80")
    seen = await ask(proxy, BALANCER, preamble=second)
    assert told(seen) == ("192.0.2.9", "192.0.2.9", "https", "443")
    assert await ask(proxy, BALANCER, "/inner", preamble=second) == 403
    assert told(await ask(proxy, STRANGER, preamble=second))[:3] == (STRANGER, STRANGER, "http")
    assert await ask(proxy, BALANCER) is None
