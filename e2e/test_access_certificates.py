"""Client certificates: a handshake is for a name, but each route has its own authorities."""

import asyncio
import re
import ssl
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

import pytest
import trustme

from e2e.harness.control import one_backend
from e2e.harness.identities import Line, crl_of, holder_of, pem_of
from e2e.harness.tls import run_tls
from e2e.harness.waiting import settles, until

RED, BLUE = trustme.CA(organization_name="Red"), trustme.CA(organization_name="Blue")
CHILD = RED.create_child_ca()
ANN, EVE = (RED.issue_cert("x.test", common_name=name) for name in ("ann", "eve"))
BOB = BLUE.issue_cert("x.test", common_name="bob")
KID = CHILD.issue_cert("x.test", common_name="kid")
OLD = RED.issue_cert("x.test", not_after=datetime(2020, 1, 1, tzinfo=UTC))
FORGED = trustme.CA(organization_name="Red").issue_cert("x.test", common_name="ann")
VERSIONS = ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3
CLAIMS = {f"ssl-client-{it}": "forged" for it in ("verify", "subject-dn", "issuer-dn", "cert")}


def route(host, path="/", authority=None, **fields):
    guard = {"clientCertificate": {"ca": pem_of(authority)} | fields} if authority else {}
    return {"path": path, "backend": "api"} | guard | ({"host": host} if host else {})


class Stage:
    def __init__(self, lab):
        self.lab = lab

    async def run(self, *routes):
        self.echo = await self.lab.echo("A")
        self.proxy = await run_tls(self.lab, self.config(routes))

    def config(self, routes):
        return one_backend([self.echo]) | {"routes": list(routes)}

    def line(self, name, context, session=None):
        return self.lab.keep(Line(self.proxy, name, context, session))

    async def get(self, leaf, name, path="/", host=None, **options):
        seen = self.echo.seen
        reply = await self.line(name, holder_of(leaf, **options)).get(path, host, CLAIMS)
        assert self.echo.seen - seen == (reply.status == 200)
        return reply

    async def statuses(self, leaves, *arguments, **options):
        return [(await self.get(leaf, *arguments, **options)).status for leaf in leaves]

    async def handshake(self, name):
        """What OpenSSL's own client says of it."""
        client = await asyncio.create_subprocess_exec(
            *("openssl", "s_client", "-connect", self.proxy.tls_address, "-servername", name),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        text = (await client.communicate())[0].decode()
        assert "Server certificate" in text
        is_asked = "Requested Signature Algorithms" in text
        return is_asked, sorted(re.findall(r"O ?= ?(Red|Blue)\b", text), reverse=True)


@pytest.fixture
def stage(lab):
    return Stage(lab)


def told(reply):
    return {name: value for name, value in reply.echo["headers"].items() if name in CLAIMS}


async def test_each_route_checks_the_chain_against_its_own_authorities(stage):
    lists = pem_of(RED) + crl_of(RED, EVE)
    await stage.run(
        route("a.test", "/"),
        route("a.test", "/red", RED),
        route("a.test", "/blue", BLUE, passCertificate=True),
        route("a.test", "/shallow", RED, depth=0),
        route("a.test", "/optional", RED, verify="optional"),
        route("a.test", "/any", RED, verify="optionalNoCa"),
        route("a.test", "/named", RED, verify="optional", matchCn="CN=(ann|bob)(,|$)"),
        route("a.test", "/helped", RED, errorPage="https://help.test/?a=b"),
        route("a.test", "/revoked", RED, ca=lists),
        route("a.test", "/lapsed", RED, ca=pem_of(RED) + crl_of(RED, days_left=-1)),
    )
    leaves = ANN, EVE, KID, BOB, FORGED, OLD, None
    expected = {
        "/": [200, 200, 200, 200, 200, 200, 200],
        "/red": [200, 200, 200, 400, 400, 400, 400],
        "/blue": [400, 400, 400, 200, 400, 400, 400],
        "/shallow": [200, 200, 400, 400, 400, 400, 400],
        "/optional": [200, 200, 200, 400, 400, 400, 200],
        "/any": [200, 200, 200, 200, 200, 400, 200],
        "/named": [200, 403, 403, 400, 400, 400, 403],
        "/helped": [200, 200, 200, 302, 302, 302, 302],
        "/revoked": [200, 400, 400, 400, 400, 400, 400],
        "/lapsed": [400, 400, 400, 400, 400, 400, 400],
    }
    for options in ({"version": VERSIONS[0]}, {"protocol": "h2"}):
        found = {it: await stage.statuses(leaves, "a.test", it, **options) for it in expected}
        assert found == expected
    assert "CRL has expired" in await until(
        lambda: stage.proxy.problem("clientCertificate a.test/lapsed")
    )

    red, blue = (
        told(await stage.get(KID, "a.test", "/red")),
        await stage.get(BOB, "a.test", "/blue"),
    )
    assert red.pop("ssl-client-verify") == "SUCCESS"
    assert red.pop("ssl-client-subject-dn").startswith("CN=kid,")
    assert "O=trustme" in red.pop("ssl-client-issuer-dn")
    assert not red
    assert unquote(told(blue)["ssl-client-cert"]).encode() == BOB.cert_chain_pems[0].bytes()
    assert told(await stage.get(None, "a.test", "/optional")) == {"ssl-client-verify": "NONE"}
    assert told(await stage.get(BOB, "a.test", "/any"))["ssl-client-verify"].startswith("FAILED:")
    helped = await stage.get(None, "a.test", "/helped")
    assert helped.headers["Location"] == "https://help.test/?a=b"

    plain = [
        await stage.proxy.request(path, host="a.test", headers=CLAIMS)
        for path in ("/red", "/optional")
    ]
    assert (plain[0].status, told(plain[1])) == (400, {"ssl-client-verify": "NONE"})
    line = stage.line("a.test", holder_of(ANN, protocol="h2"))
    assert [(await line.get(it)).status for it in ("/red", "/blue", "/red")] == [200, 400, 200]


async def test_a_handshake_asks_for_just_the_names_that_can_reach_such_a_route(stage):
    routes = [
        route("a.test", "/", RED) | {"aliases": ["alias.test"]},
        route("*.wild.test", "/", BLUE),
        route("part.wild.test", "/red", RED),
        route("whole.wild.test"),
        route("open.test"),
        # Enough for the routes to come in several parts.
        *(route(f"n{number}.test", "/", RED) for number in range(300)),
    ]
    await stage.run(*routes)
    everyone = ANN, BOB, None

    assert await stage.handshake("a.test") == (True, ["Red"])
    assert await stage.handshake("part.wild.test") == (True, ["Red", "Blue"])
    for name in ("whole.wild.test", "open.test", "unknown.test"):
        assert await stage.handshake(name) == (False, [])
    for name in ("A.test.", "alias.test", "n299.test"):
        assert await stage.statuses(everyone, name) == [200, 400, 400]
    for name in ("x.wild.test", "part.wild.test"):
        assert await stage.statuses(everyone, name) == [400, 200, 400]
    assert await stage.statuses(everyone, None, "/", "a.test") == [400, 400, 400]
    for name in ("open.test", "n1.test", "x.wild.test"):
        assert await stage.statuses(everyone, name, "/", "a.test") == [421, 421, 421]
    shared = stage.line("n1.test", holder_of(ANN, protocol="h2"))
    hosts = "n1.test", "a.test", "open.test", "n1.test"
    assert [(await shared.get(host=it)).status for it in hosts] == [200, 421, 200, 200]

    await stage.proxy.apply(stage.config([*routes, route("127.0.0.1", "/", RED)]))
    assert await stage.statuses(everyone, None, "/", "127.0.0.1") == [200, 400, 400]

    await stage.proxy.apply(stage.config([route("", "/", BLUE), route("a.test")]))
    for name in (None, "unknown.test"):
        assert await stage.statuses(everyone, name, "/", "unknown.test") == [400, 200, 400]
    assert await stage.handshake("a.test") == (False, [])


async def test_no_session_or_connection_outlasts_what_admitted_it(stage, tmp_path):
    (file := tmp_path / "ca.pem").write_text(pem_of(RED))
    guarded = route("a.test") | {"clientCertificate": {"caFile": str(file)}}
    await stage.run(guarded, route("open.test"), route("later.test"))

    async def session_of(name, context):
        line = stage.line(name, context)
        assert (await line.get()).status == 200
        return line.socket.session

    async def resume(name, context, session):
        line = stage.line(name, context, session)
        return (await line.get()).status, line.socket.session_reused

    contexts = [holder_of(KID, version=version) for version in VERSIONS]
    for context in contexts:
        session = await session_of("open.test", context)
        assert await resume("open.test", context, session) == (200, True)
        status, is_resumed = await resume("a.test", context, await session_of("open.test", context))
        assert status in ((400, 421) if is_resumed else (200,))
        assert await resume("a.test", context, await session_of("a.test", context)) == (200, False)

    sessions = [await session_of("a.test", it) for it in contexts]
    unasked = [await session_of("later.test", it) for it in contexts]
    lines = [
        stage.line(name, holder_of(KID, protocol=protocol))
        for name in ("a.test", "later.test")
        for protocol in ("http/1.1", "h2")
    ]
    assert [(await line.get()).status for line in lines] == [200] * 4

    version = await stage.proxy.version()
    file.write_text(pem_of(BLUE))
    await stage.proxy.serves_past(version)
    await stage.proxy.apply(stage.config([guarded, route("later.test", "/", RED)]))

    replies = [await line.get() for line in lines]
    assert [reply.status for reply in replies] == [400, 400, 400, 421]
    assert replies[2].headers["Connection"] == "close"
    for context, session, before in zip(contexts, sessions, unasked, strict=True):
        assert await resume("a.test", context, session) == (400, False)
        resumed = stage.line("later.test", context, before)
        assert ((await resumed.get()).status, resumed.socket.session_reused) == (400, True)
        assert await resume("later.test", context, resumed.socket.session) == (200, False)

    brief = BLUE.issue_cert("x.test", not_after=datetime.now(UTC) + timedelta(seconds=4))
    line = stage.line("a.test", holder_of(brief, protocol="h2"))

    async def status():
        return (await line.get()).status

    assert await status() == 200
    await settles(status, 400, timeout=30)
