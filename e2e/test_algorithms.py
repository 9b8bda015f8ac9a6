"""Each algorithm, through real workers."""

import asyncio
import base64
from typing import get_args

import pytest

from e2e.harness.client import tally
from e2e.harness.control import backend, one_backend
from e2e.harness.extension import WITHOUT_RESPONSE, start
from e2e.harness.ports import free_address
from e2e.harness.waiting import settles, until
from fairkeel.model.config import Algorithm

ONE_WORKER = {"worker_processes 4;": "worker_processes 1;"}


def held(echoes):
    return [echo.active for echo in echoes]


@pytest.mark.parametrize("algorithm", get_args(Algorithm))
async def test_an_algorithm_is_counted_follows_weights_and_retries_elsewhere(lab, algorithm):
    light, heavy, drained = echoes = await lab.echoes("LHD")
    weights = {light.address: 1, heavy.address: 3, drained.address: 0, free_address(): 1}
    config = one_backend({"address": it, "weight": weight} for it, weight in weights.items())
    config["defaults"] = {"algorithm": algorithm, "hashBy": "path"}
    proxy = await lab.run(config)

    tasks = [proxy.begin(f"/{index}?hold=x") for index in range(300)]

    await settles(lambda: light.held() + heavy.held(), 300)
    assert 35 <= light.active <= 115
    assert await proxy.counts(echoes) == held(echoes)
    light.release()
    heavy.release()
    assert set(tally(await asyncio.gather(*tasks))) == {"L", "H"}
    await settles(lambda: proxy.counts(echoes), [0, 0, 0])


async def test_round_robin_takes_turns_whatever_is_held(lab):
    a, b, c = echoes = await lab.echoes("ABC")
    proxy = await lab.run(one_backend(echoes, algorithm="round_robin"))
    await proxy.hold(30, echoes)
    b.release()
    c.release()

    served = await proxy.tally(150)

    # Each of the four workers can be one turn into its round.
    assert a.active >= 6
    assert all(46 <= served[name] <= 54 for name in "ABC")


async def request_from(proxy, source, target):
    host, port = proxy.address.split(":")
    reader, writer = await asyncio.open_connection(host, port, local_addr=(source, 0))
    writer.write(f"GET {target} HTTP/1.0\r\n\r\n".encode())
    head = (await reader.read()).decode()
    writer.close()
    return head.partition("X-Echo-Name: ")[2][0]


async def owner(proxy, source, key, turn):
    """Sends the key in one of its spellings, with all else in the request changing by turn."""
    target, headers = f"/{source}/{turn}", {}
    match source:
        case "ip":
            return await request_from(proxy, f"127.0.0.{key + 1}", target)
        case "host":
            headers["Host"] = (f"k{key}.test", f"K{key}.Test:81")[turn % 2]
        case "path":
            target = (f"/path/k{key}", f"/path//./%6b{key}")[turn % 2] + f"?turn={turn}"
        case "user":
            credentials = base64.b64encode(f"k{key}:password{turn}".encode()).decode()
            headers["Authorization"] = f"Basic {credentials}"
        case "header":
            headers[("X-User-Id", "x-user-id")[turn % 2]] = f"k{key}"
        case "cookie":
            headers["Cookie"] = f"my-app.sid={turn}; app.sid=k{key}; z={turn}"
        case "query":
            target += f"?my_user_id={turn}&user_id=k{('+', '%20')[turn % 2]}{key}"
    return (await proxy.request(target, headers=headers)).name


async def test_every_kind_of_key_finds_one_endpoint_through_any_proxy(lab):
    echoes = await lab.echoes("ABCD")
    keys = ["ip", "host", "path", "user", "header:X-User-Id", "cookie:app.sid", "query:user_id"]
    sources = {key.partition(":")[0]: key for key in keys}
    config = {
        "version": 1,
        "defaults": {"algorithm": "consistent_hash"},
        "routes": [{"path": f"/{source}", "backend": source} for source in sources],
        "backends": {source: backend(echoes, hashBy=key) for source, key in sources.items()},
    }
    redis = await lab.redis()
    lab.control(config, redis.url)
    proxies = await asyncio.gather(lab.proxy(redis.url), lab.proxy(redis.url))

    for source in sources:
        owners = [
            {await owner(proxies[turn // 2], source, key, turn) for turn in range(4)}
            for key in range(16)
        ]
        assert [len(names) for names in owners] == [1] * 16, source
        assert {*"ABCD"} >= set().union(*owners) != owners[0], source

    for keyless in ("/user", "/header", "/cookie", "/query", "/query?user_id="):
        assert set(await proxies[0].tally(24, keyless)) == {*"ABCD"}, keyless


async def test_a_hot_key_spills_over_at_the_load_bound(lab):
    echoes = await lab.echoes("ABCD")
    config = one_backend(echoes, algorithm="consistent_hash", hashBy="path", loadBound=2)
    proxy = await lab.run(config)

    await proxy.hold(40, echoes)

    assert sorted(held(echoes)) == [0, 0, 20, 20]


async def test_ewma_prefers_the_quicker_endpoint(lab):
    echoes = [await lab.echo("slow", delay=0.5), await lab.echo("quick")]
    proxy = await lab.run(one_backend(echoes, algorithm="ewma"))

    assert (await proxy.tally(200))["quick"] >= 185


async def test_ewma_leaves_an_endpoint_whose_clients_give_up(lab):
    stalled, _ = echoes = await lab.echoes("XA")
    stalled.stall = True
    proxy = await lab.run(one_backend(echoes, algorithm="ewma"), workers=1)

    for _ in range(50):
        request = proxy.begin()
        await asyncio.wait([request], timeout=0.5)
        request.cancel()
        await settles(lambda: proxy.counts(echoes), [0, 0])

    assert stalled.seen <= 5


@pytest.mark.parametrize("edits", [{}, WITHOUT_RESPONSE], ids=["response", "log"])
async def test_a_long_websocket_or_stream_does_not_distort_latency(lab, edits):
    echoes = await lab.echoes("ABC", delay=0.1)
    proxy = await start(lab, one_backend(echoes, algorithm="ewma"), edits | ONE_WORKER)
    socket = await proxy.websocket()
    stream = proxy.begin("/?stream=2&hold=stream")
    await until(lambda: any(echo.held("stream") for echo in echoes))

    async with proxy.load(6) as replies:
        await until(lambda: len(replies) >= 150)
    await socket.close()
    for echo in echoes:
        echo.release()
    await stream
    await settles(lambda: proxy.counts(echoes), [0, 0, 0])

    # Had its 2.5 s counted, an endpoint would get 4 at most.
    for _ in range(90):
        proxy.begin("/?hold=x")
    await settles(lambda: sum(held(echoes)), 90)
    assert min(held(echoes)) >= 8
