"""Answers that are replaced by another backend's, and backends that stand in for others."""

import asyncio

from aiohttp import web

from e2e.harness.admission import Watch, is_at_rest, one_level, shows
from e2e.harness.configs import STATUSES, STREAMED, pages, routes, told
from e2e.harness.control import backend
from e2e.harness.http2 import Http2
from e2e.harness.ports import free_address
from e2e.harness.tls import run_tls
from e2e.harness.uploads import upload
from e2e.harness.waiting import settles, until

LOCKED = {"basicAuth": {"users": ["ann:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g="], "realm": "Shop"}}


class Site:
    """Answers with the status in X-Code or the query, the query's headers, and a long body."""

    BODY = b"0123456789" * 5000

    async def start(self):
        self._runner = web.ServerRunner(web.Server(self._handle), shutdown_timeout=0.1)
        await self._runner.setup()
        self.address = free_address()
        await web.TCPSite(self._runner, *self.address.split(":")).start()
        return self

    async def _handle(self, request):
        headers = dict(request.query)
        status = request.headers.get("X-Code") or headers.pop("status")
        return web.Response(status=int(status), headers=headers, body=self.BODY)

    async def close(self):
        await self._runner.cleanup()


async def test_listed_answers_are_replaced_whoever_gave_them(lab, tmp_path):
    api, page = await lab.echoes("AP")
    site, watch, log = lab.keep(await Site().start()), Watch(api), tmp_path / "access.log"
    config = {
        "version": 1,
        "defaults": pages(headers={"X-Team": "shop $host"}),
        "routes": routes(
            api={"upstreamHost": "inner.test"},
            streamed=STREAMED,
            locked=LOCKED,
            small={"maxBodySize": 10},
            empty={"backend": "empty"},
            dead={"backend": "dead"},
            site={"backend": "site", "hsts": True} | pages("site"),
            cors={"cors": {"allowOrigins": ["https://a.test"]}} | LOCKED,
        ),
        "backends": {
            "api": backend([api]),
            "pages": backend([page]),
            "site": backend([site]),
            "empty": backend([]),
            "dead": backend([free_address()]),
        },
    }
    proxy = await run_tls(lab, config, "--access-log", log, "--max-body-size", "4k")

    headers = {"Accept": "text/css", "X-Request-ID": "7", "X-Code": "1", "Range": "bytes=0-1"}
    target = "/api/a%20b?status=503"
    reply = await proxy.request(target, method="POST", host="shop.test", headers=headers, data="hi")
    assert (reply.status, told(reply)) == (200, 503)
    assert [reply.echo[it] for it in ("method", "target", "body_bytes")] == ["GET", "/", 0]
    names = "host", "x-format", "x-original-uri", "x-request-id", "x-team", "range"
    seen = [reply.echo["headers"].get(name) for name in names]
    assert seen == ["shop.test", "text/css", target, "7", "shop shop.test", None]
    await until(lambda: f'[api] "{api.address} : {page.address}" "503 : 200"' in log.read_text())

    for status in (404, 418, 500):
        reply = await proxy.request(f"/api?status={status}")
        assert (reply.status, reply.echo["name"]) == (status, "A")
    assert [told(await proxy.request(path)) for path in ("/empty", "/dead")] == [503, 502]
    head = await proxy.request("/api?status=503", method="HEAD")
    assert (head.name, head.body) == ("P", b"")

    # Nothing that the error backend says lets a refused request through.
    visits = len(watch.visits)
    reply = await proxy.request("/locked", headers={"Authorization": "Basic YW5uOm5v"})
    assert (reply.status, told(reply)) == (200, 401)
    assert reply.headers.getall("WWW-Authenticate")[0].startswith('Basic realm="Shop"')
    assert "authorization" not in reply.echo["headers"]
    kept = await upload(lab, proxy, "/locked", length=5)
    assert told(await kept.send(5).reply()) == 401
    assert told(await kept.begin("/locked").send(5).reply()) == 401
    assert told(await kept.begin("/locked").send(2000, end=False).reply()) == 401
    asking = await upload(lab, proxy, "/locked", "Expect: 100-continue", length=1 << 30)
    assert told(await asking.reply()) == 401
    assert await proxy.counts([page], "pages") == [0]
    for path, size in (("/small", 11), ("/small", 2000), ("/api", 5000)):
        for length in (size, None):
            refused = await upload(lab, proxy, path, length=length)
            assert told(await refused.send(size).reply()) == 413
    assert len(watch.visits) == visits

    reply = await proxy.request("/cors", headers={"Origin": "https://a.test"})
    assert told(reply) == 401
    assert reply.headers.getall("Access-Control-Allow-Origin") == ["https://a.test"]
    assert reply.headers.getall("Vary") == ["Origin"]

    # The page has the listed status too, and is not replaced in its turn.
    target = "/site?status=429&Retry-After=9&WWW-Authenticate=Bearer&X-Secret=1"
    reply = await (await upload(lab, proxy, target, length=0)).reply()
    assert (reply.status, reply.body) == (429, Site.BODY)
    names = "Retry-After", "WWW-Authenticate", "X-Secret", "Connection"
    assert [reply.headers[name] for name in names] == ["9", "Bearer", None, "close"]

    client = lab.keep(await Http2().open(proxy))
    reply = await client.reply(client.begin(target))
    assert (reply.status, reply.body) == (429, Site.BODY)
    assert "max-age" in reply.headers["strict-transport-security"]
    for target, status in (("/locked", "401"), ("/streamed?status=503", "503"), ("/small", "413")):
        stream = client.begin(target, "POST", end=False)
        client.send(stream, b"x" * 2000)
        assert (await client.reply(stream)).echo["headers"]["x-code"] == status

    await settles(lambda: proxy.counts([api]), [0])
    await settles(lambda: proxy.counts([page], "pages"), [0])


async def test_seats_and_counts_return_whatever_becomes_of_the_page(lab):
    api, page, slow = await lab.echoes("APS")
    site, dead = lab.keep(await Site().start()), free_address()
    twin = lab.keep(await Site().start())
    config = {
        "version": 1,
        "routes": routes(
            api=pages(),
            slow=pages() | {"backend": "slow"},
            down=pages("down"),
            empty=pages("empty"),
            bare={"errorPages": {"statuses": STATUSES}},
            locked=pages("down") | LOCKED,
            seated=pages("seated"),
            budgeted=pages("budgeted"),
            echoed=pages("echoed"),
        ),
        "backends": {
            "api": backend([api], flowPolicy="shop"),
            "slow": backend([slow], flowPolicy="shop", timeouts={"read": "50ms"}),
            "pages": backend([page]),
            "down": backend([dead]),
            "empty": backend([]),
            "seated": backend([page], flowPolicy="pages"),
            "budgeted": backend([page], uses={"link": 1}),
            "echoed": backend([site, twin]),
        },
        "budgets": {"link": {"limit": 1}},
        "flowPolicies": {
            "shop": {"seats": 2} | one_level(queueLengthLimit=100),
            "pages": {"seatsPerEndpoint": 1} | one_level(),
        },
    }
    proxy = await lab.run(config, workers=2)

    async def many(target):
        return await asyncio.gather(*(proxy.request(target) for _ in range(100)))

    assert {told(it) for it in await many("/api?status=503")} == {503}
    assert {(it.status, it.name) for it in await many("/down?status=503")} == {(503, None)}
    assert [told(await proxy.request("/slow?hold=x")) for _ in range(3)] == [504] * 3
    for path in ("/down", "/empty", "/bare"):
        for status in (403, 408, 502):
            reply = await proxy.request(f"{path}?status={status}")
            assert (reply.status, reply.name) == (status, None), path
            assert (f"<title>{status} ".encode() in reply.body) == (status != 408)
    reply = await proxy.request("/locked")
    assert (reply.status, len(reply.headers.getall("WWW-Authenticate"))) == (401, 1)

    # A page with the status that it was asked for is no failure of its endpoint.
    assert {it.body for it in await many("/echoed?status=503")} == {Site.BODY}
    assert await proxy.counts([site, twin], "echoed", "state") == ["ready", "ready"]

    # A page takes a seat of its own backend's, gives back the first, and never queues.
    for name in ("seated", "budgeted"):
        target = f"/{name}?status=503"
        await settles(lambda target=target: proxy.tally(4, target), {"P": 4})
        page.stall = True
        stalled = proxy.begin(target)
        await until(lambda: page.active)
        await shows(proxy, held=0)
        seen, reply = page.seen, await proxy.request(target)
        assert (reply.status, reply.name, page.seen) == (503, None, seen)
        page.stall = False
        stalled.cancel()
        await until(lambda: not page.active)
    await shows(proxy, policy="pages", held=0, waiting=0)

    await until(lambda: is_at_rest(proxy))
    backends = (await proxy.status())["backends"].values()
    assert {it["active"] for each in backends for it in each["endpoints"].values()} == {0}
    await proxy.hold(2, [api], path="/api")
    await shows(proxy, held=2)
    config["flowPolicies"]["shop"] |= one_level(queueTimeout="10ms")
    await proxy.apply(config)
    refused = await proxy.request("/api")
    assert (told(refused), refused.headers["X-Fairkeel-Refusal"]) == (429, "time-out")
    assert len(refused.headers.getall("Retry-After")) == 1


async def test_a_fallback_serves_while_the_backend_has_no_usable_endpoint(lab):
    api, spare = await lab.echoes("AS")
    check = {"interval": "50ms", "timeout": "10s"}
    config = {
        "version": 1,
        "defaults": {"fallback": "spare"},
        "routes": routes(
            api={}, empty={"backend": "empty"}, alone={"backend": "empty", "fallback": False}
        ),
        "backends": {
            "api": backend([api], healthCheck=check),
            "empty": backend([]),
            "spare": backend([spare]),
        },
    }
    proxy = await lab.run(config, workers=2)

    assert await proxy.tally(1, "/alone") == {503: 1}
    await proxy.hold(2, [spare], path="/empty")
    assert await proxy.counts([spare], "spare") == [2]
    for is_healthy, name in ((True, "A"), (False, "S"), (True, "A")):
        api.healthy = is_healthy
        await settles(lambda: proxy.tally(8, "/api"), {name: 8})
