"""Which backend a request reaches, and what that backend is told."""

import hashlib
import json

import pytest

from e2e.harness.client import Client
from e2e.harness.control import backend, one_backend
from e2e.harness.ports import free_address, free_port

ROUTES = {
    "exact": {"host": "shop.example.com", "path": "/abc/", "pathType": "Exact"},
    "prefix": {"host": "shop.example.com", "path": "/prefix/"},
    "longer": {"host": "shop.example.com", "path": "/prefix/deep"},
    "same": {"host": "shop.example.com", "path": "/prefix/deep", "pathType": "Exact"},
    "slash": {"host": "blog.example.com", "path": "/abc/"},
    "spaced": {"host": "shop.example.com", "path": "/caf%C3%A9 bar"},
    "wildcard": {"host": "*.wild.test", "path": "/"},
    "declared": {"host": "www.wild.test", "path": "/own"},
    "any": {"path": "/everywhere"},
}


@pytest.fixture
async def site(lab):
    return await lab.run(
        {
            "version": 1,
            "routes": [route | {"backend": name} for name, route in ROUTES.items()],
            "backends": {name: backend([await lab.echo(name)]) for name in ROUTES},
        }
    )


async def test_hosts_and_paths_match_as_in_an_ingress(site):
    expected = {
        ("shop.example.com", "/abc/"): "exact",
        ("shop.example.com", "/abc"): 404,
        ("shop.example.com", "/abc/x"): 404,
        ("blog.example.com", "/abc"): "slash",
        ("shop.example.com", "/prefix"): "prefix",
        ("shop.example.com", "/prefix/foo/bar"): "prefix",
        ("shop.example.com", "/prefixed"): 404,
        ("shop.example.com", "/PREFIX"): 404,
        ("shop.example.com", "/prefix/deeper"): "prefix",
        ("shop.example.com", "/prefix/deep"): "same",
        ("shop.example.com", "/prefix/deep?x=/y"): "same",
        ("shop.example.com", "/prefix/deep/"): "longer",
        ("SHOP.example.com.:8080", "/prefix"): "prefix",
        ("a.wild.test", "/x"): "wildcard",
        ("a.b.wild.test", "/x"): 404,
        ("wild.test", "/x"): 404,
        ("www.wild.test", "/own"): "declared",
        ("www.wild.test", "/x"): "wildcard",
        ("elsewhere.test", "/everywhere/x"): "any",
        ("shop.example.com", "/everywhere"): "any",
    }
    seen = {}
    for host, target in expected:
        reply = await site.request(target, host=host)
        seen[host, target] = reply.name or reply.status
    assert seen == expected


async def test_paths_match_decoded_but_reach_the_backend_with_their_escapes(site):
    expected = {
        "/%70refix/a%2Fb?q=%2F%2e": ("prefix", "/%70refix/a%2Fb?q=%2F%2e"),
        "/caf%c3%a9%20bar/x": ("spaced", "/caf%c3%a9%20bar/x"),
        "//prefix//deep": ("same", "//prefix//deep"),
        "/prefix/deep/../a%2Fb/./?q=/../": ("prefix", "/prefix/a%2Fb/?q=/../"),
        "/prefix/a%2Fb/../deep": ("same", "/prefix/deep"),
        "/prefix/.hidden/..x": ("prefix", "/prefix/.hidden/..x"),
        "/prefix/%252e%252e/x": ("prefix", "/prefix/%252e%252e/x"),
        "/prefix/%2e%2e/everywhere": 400,
        "/prefix/..%2Feverywhere": 400,
        "/prefix/x/%2E": 400,
        "/prefix#/../x": 400,
    }
    seen = {}
    for target in expected:
        status, body = await site.raw(f"GET {target} HTTP/1.0\r\nHost: shop.example.com\r\n\r\n")
        echo = json.loads(body) if status == 200 else None
        seen[target] = (echo["name"], echo["target"]) if echo else status
    assert seen == expected


async def test_the_backend_is_told_the_host_that_was_routed_on(site):
    for request, host in (
        ("GET http://a.wild.test/ HTTP/1.0\r\nHost: inner.test", "a.wild.test"),
        ("GET http://a.wild.test/ HTTP/1.0\r\nHost: a.wild.test.inner.test", "a.wild.test"),
        ("GET / HTTP/1.0\r\nHost: A.wild.test:81", "A.wild.test:81"),
        ("GET /everywhere HTTP/1.0", "localhost"),
    ):
        _, body = await site.raw(request + "\r\n\r\n")
        assert json.loads(body)["headers"]["host"] == host


async def test_forwarded_headers_come_from_the_proxy_not_the_client(lab):
    proxy = await lab.run(one_backend(await lab.echoes("A")))
    names = ["X-Forwarded-For", "X-Real-IP", "X-Forwarded-Proto", "X-Forwarded-Host", "Forwarded"]
    claims = dict.fromkeys([*names, "X-Forwarded-Port", "X-Scheme", "Proxy"], "claimed")

    reply = await proxy.request(host="shop.test:81", headers=claims | {"Upgrade": "h2c"})

    headers = reply.echo["headers"]
    kept = {name for name, value in headers.items() if value == "claimed"}
    assert kept == {"x-original-forwarded-for", "x-original-forwarded-host"}
    assert "upgrade" not in headers
    assert headers["host"] == headers["x-forwarded-host"] == "shop.test:81"
    assert headers["x-forwarded-for"] == headers["x-real-ip"] == "127.0.0.1"
    assert headers["x-forwarded-proto"] == "http"
    assert headers["x-forwarded-port"] == proxy.address.split(":")[1]


@pytest.mark.parametrize("headers", [{}, {"X-Fairkeel-Hops": "9"}])
async def test_a_backend_that_leads_back_to_the_proxy_gets_508(lab, headers):
    itself = free_address()
    routes, backends = [{"path": "/", "backend": "loop"}], {"loop": {"endpoints": [itself]}}
    config = {"version": 1, "routes": routes, "backends": backends}
    proxy = await lab.run(config, "--listen", itself)

    assert (await proxy.request(headers=headers)).status == 508


async def test_a_request_keeps_its_id_or_is_given_one(lab):
    proxy = await lab.run(one_backend(await lab.echoes("A")))

    async def request_id(**headers):
        return (await proxy.request(headers=headers)).echo["headers"]["x-request-id"]

    assert await request_id(**{"X-Request-ID": "mine"}) == "mine"
    ids = {await request_id() for _ in range(1100)}  # some worker draws a second batch
    assert len(ids) == 1100
    assert {len(bytes.fromhex(it)) for it in ids} == {16}


async def test_upstream_connections_are_reused(lab):
    proxy = await lab.run(one_backend(await lab.echoes("A")))

    assert len({(await proxy.request()).echo["connection"] for _ in range(40)}) <= 4


async def test_a_stream_and_a_websocket_pass_through_as_they_happen(lab):
    (a,) = await lab.echoes("A")
    proxy = await lab.run(one_backend([a]))

    async with proxy.session.get(proxy.url("/?stream=2&hold=x")) as response:
        assert b'"event": 0' in await response.content.readline()
        a.release()
        assert b'"event": 1' in await response.read()

    socket = await proxy.websocket()
    await socket.send_str("hello")
    assert await socket.receive_str() == "hello"


async def test_large_bodies_and_headers_pass_up_to_their_limits(lab):
    proxy = await lab.run(one_backend(await lab.echoes("A")), "--max-body-size", "1m")
    body = bytes(range(256)) * 4096

    reply = await proxy.request(method="PUT", data=body, headers={"Cookie": "c" * 8000})

    assert reply.echo["body_sha256"] == hashlib.sha256(body).hexdigest()
    too_long = f"PUT / HTTP/1.0\r\nContent-Length: {len(body) + 1}\r\n\r\n" + "x" * (len(body) + 1)
    assert (await proxy.raw(too_long))[0] == 413


async def test_the_proxy_listens_on_ipv6(lab):
    client = lab.keep(Client(f"[::1]:{free_port()}"))
    await lab.run(one_backend(await lab.echoes("A")), "--listen", client.address)

    assert (await client.request()).echo["headers"]["x-forwarded-for"] == "::1"


async def test_every_spelling_of_an_address_is_one_endpoint(lab):
    a = await lab.echo("A", host="::1")
    dns = await lab.dns()
    dns.records["v6.test"] = ["::1"]
    spellings = [
        {"address": "::1", "port": a.port},
        f"[::1]:{a.port}",
        f"[0000:0000:0000:0000:0000:0000:0000:0001]:{a.port}",
        f"v6.test:{a.port}",
    ]
    proxy = await lab.run(one_backend(spellings), "--resolver", dns.address)

    await proxy.hold(3, [a])

    assert list(await proxy.endpoints()) == [a.address]
    assert await proxy.counts([a]) == [3]
