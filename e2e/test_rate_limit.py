"""Limits on each client address."""

import asyncio
import re

from e2e.harness.client import tally
from e2e.harness.configs import routed
from e2e.harness.control import backend
from e2e.harness.extension import DOCUMENTED, start
from e2e.harness.ports import free_address
from e2e.harness.waiting import settles, until


def limited(**settings):
    return {"rateLimit": settings}


async def status_from(proxy, source, path):
    host, port = proxy.address.split(":")
    reader, writer = await asyncio.open_connection(host, port, local_addr=(source, 0))
    writer.write(f"GET {path} HTTP/1.0\r\n\r\n".encode())
    head = await reader.read()
    writer.close()
    return int(head.split()[1])


async def test_all_workers_keep_one_exact_count_for_each_client(lab):
    echo = await lab.echo("A")
    single = {"perMinute": 1, "burstMultiplier": 0}
    config = routed(
        {"api": backend([echo]), "down": backend([free_address()])},
        burst=limited(perMinute=1, burstMultiplier=40),
        twin=limited(**single),
        other=limited(**single),
        one=limited(**single, name="both", status=503),
        two=limited(**single, name="both", status=503),
        exempt=limited(**single, exempt=["127.0.0.2/31"]),
        quick=limited(perSecond=20, burstMultiplier=0),
        open=limited(connections=4, connectionsStatus=503, name="open"),
        down=limited(connections=4, name="open") | {"backend": "down"},
    )
    proxy = await lab.run(config)

    replies = await asyncio.gather(*(proxy.request("/burst") for _ in range(200)))
    assert (tally(replies), echo.seen) == ({"A": 41, 429: 159}, 41)
    assert all(1 <= int(it.headers["Retry-After"]) <= 61 for it in replies if it.status == 429)
    assert await status_from(proxy, "127.0.0.2", "/burst") == 200

    paths = ("/twin", "/other", "/twin/x", "/one", "/two", "/exempt", "/exempt")
    statuses = [(await proxy.request(path)).status for path in paths]
    assert statuses == [200, 200, 429, 200, 503, 200, 429]
    assert [await status_from(proxy, "127.0.0.3", "/exempt") for _ in range(3)] == [200] * 3

    # A client that never pauses is still served, since refusals cost it nothing.
    async with proxy.load(4, "/quick") as replies:
        await until(lambda: tally(replies)["A"] >= 5 and tally(replies)[429])

    async def fills_up(room):
        async def has_room():
            before, request = echo.held(), proxy.begin("/open?hold=x")
            await until(lambda: request.done() or echo.held() > before)
            return not request.done() and request

        requests = [await until(has_room) for _ in range(room)]
        assert await proxy.tally(8, "/open") == {503: 8}
        return requests

    for _ in range(6):
        await settles(lambda: status_from(proxy, "127.0.0.1", "/down"), 502)
    requests = await fills_up(4)
    assert await status_from(proxy, "127.0.0.2", "/open") == 200
    requests.pop().cancel()
    await settles(echo.held, 3)
    await fills_up(1)

    assert await proxy.counts([echo]) == [4]
    for pid in await proxy.worker_pids():
        proxy.signal_worker(pid)
    await settles(echo.held, 0)
    await fills_up(4)


async def test_a_limit_closes_its_route_where_nginx_conf_has_no_dict_for_it(lab):
    echo = await lab.echo("A")
    config = routed({"api": backend([echo])}, free={}, limited=limited(perSecond=100))
    lines = re.findall("lua_shared_dict fairkeel_clients.*", DOCUMENTED)
    proxy = await start(lab, config, dict.fromkeys(lines, ""))

    assert [(await proxy.request(path)).status for path in ("/free", "/limited")] == [200, 503]
    assert "lua_shared_dict fairkeel_clients" in await proxy.problem("route /limited")
