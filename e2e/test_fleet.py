"""Several proxies on one Redis balance as one."""

import asyncio
import json
import signal
import time

import aiohttp
import pytest

from e2e.harness.client import tally
from e2e.harness.control import backend, one_backend
from e2e.harness.waiting import settles, until


async def start(lab, echoes, *workers):
    """One proxy for each number of workers. The path /first leads to the first endpoint alone."""
    config = one_backend(echoes)
    config["routes"].append({"path": "/first", "backend": "first"})
    config["backends"]["first"] = backend(echoes[:1])
    redis = await lab.redis()
    lab.control(config, redis.url)
    proxies = await asyncio.gather(*(lab.proxy(redis.url, workers=each) for each in workers))
    for proxy in proxies:
        await settles(lambda proxy=proxy: fleet_size(proxy), len(proxies))
    return redis, *proxies


async def fleet_size(proxy):
    return (await proxy.status(backends=False))["fleet"]["proxies"]


def held(echoes):
    return [echo.active for echo in echoes]


async def hears(proxy, echoes):
    """Waits until the proxy's counts of the fleet are what the backends hold."""

    async def errors():
        counts = await proxy.counts(echoes, field="fleet")
        return [count - echo.active for count, echo in zip(counts, echoes, strict=True)]

    await settles(errors, [0] * len(echoes))


async def sends_to(proxy, names):
    """Waits until a trickle of requests reaches exactly these endpoints."""

    async def reached():
        return set(await proxy.tally(24))

    await settles(reached, set(names))


def ids(redis):
    return set(json.loads(redis.client.hget("fairkeel:fleet:1", "alive") or "{}"))


async def test_fresh_proxies_favour_no_endpoint_and_then_take_one_each(lab):
    echoes = await lab.echoes(8)
    _, *proxies = await start(lab, echoes, *[1] * 8)

    assert len({(await proxy.request()).name for proxy in proxies}) > 1

    for proxy in proxies:
        await hears(proxy, echoes)
        await proxy.hold(1, echoes)
    assert held(echoes) == [1] * 8


async def test_uneven_traffic_loads_the_endpoints_evenly(lab):
    echoes = await lab.echoes(8)
    _, busy, quiet = await start(lab, echoes, 2, 1)

    await busy.hold(36, echoes)
    await hears(quiet, echoes)
    await quiet.hold(4, echoes)
    assert held(echoes) == [5] * 8

    async with busy.load(72, "/?delay=0.2"), quiet.load(8, "/?delay=0.2"):
        await until(lambda: sum(echo.served for echo in echoes) >= 800)
    mean = sum(echo.served for echo in echoes) / 8
    assert [echo.served for echo in echoes] == pytest.approx([mean] * 8, rel=0.25)


async def test_busy_proxies_keep_out_of_each_others_way_yet_a_trickle_goes_everywhere(lab):
    echoes = await lab.echoes(12)
    _, one, other = await start(lab, echoes, 2, 2)

    def last(replies):
        return {reply.name for reply in replies[-40:]}

    async with one.load(3, "/?delay=0.02") as ones:
        async with other.load(3, "/?delay=0.02") as others:
            await until(lambda: len(others) > 40 and len(last(ones) & last(others)) <= 2)

        async def reached():
            return len(await other.tally(60))

        await settles(reached, 12)


async def test_the_share_of_a_dead_proxy_goes(lab):
    echoes = await lab.echoes("AB")
    _, doomed, survivor = await start(lab, echoes, 2, 2)
    tasks = await doomed.hold(30, echoes, path="/first")
    await sends_to(survivor, "B")

    doomed.process.kill()

    await asyncio.gather(*tasks, return_exceptions=True)
    await sends_to(survivor, "AB")
    await settles(lambda: survivor.counts(echoes, field="fleet"), [0, 0])
    await settles(lambda: fleet_size(survivor), 1)


@pytest.mark.parametrize("outage", ["killed", "frozen"])
async def test_without_redis_a_proxy_counts_alone_and_then_recovers(lab, outage):
    a, _ = echoes = await lab.echoes("AB")
    redis, holder, proxy = await start(lab, echoes, 2, 2)
    await holder.hold(10, echoes, path="/first")
    await sends_to(proxy, "B")

    async with proxy.load(2, "/?delay=0.01") as replies:
        redis.send(signal.SIGKILL if outage == "killed" else signal.SIGSTOP)
        await sends_to(proxy, "AB")
        assert "counting alone" in await until(lambda: proxy.problem("fleet"))
        a.release(count=3)
        if outage == "killed":
            await redis.exited()
            await redis.up()
        else:
            redis.send(signal.SIGCONT)
        await sends_to(proxy, "B")

    assert set(tally(replies)) == {"A", "B"}
    await settles(lambda: proxy.counts(echoes, field="fleet"), [7, 0])
    await settles(lambda: proxy.problem("fleet"), "")


async def test_an_emptied_redis_leaves_no_error_in_the_counts(lab):
    a, _ = echoes = await lab.echoes("AB")
    redis, holder, proxy = await start(lab, echoes, 2, 2)
    await holder.hold(10, echoes, path="/first")
    await hears(proxy, echoes)

    redis.client.flushall()
    redis.client.script_flush()
    a.release(count=4)

    await settles(lambda: proxy.counts(echoes, field="fleet"), [6, 0])
    await sends_to(proxy, "B")
    a.release()
    await sends_to(proxy, "AB")


async def test_an_idle_fleet_is_nearly_silent_however_many_endpoints_it_has(lab):
    redis, *_ = await start(lab, await lab.echoes(100), 4, 4)

    def reports():
        return redis.client.info("commandstats").get("cmdstat_evalsha", {}).get("calls", 0)

    began = time.monotonic()
    redis.client.config_resetstat()
    await until(lambda: reports() >= 7)
    count, elapsed = reports(), time.monotonic() - began

    # A slow machine only sends less.
    assert count <= 2 * (elapsed / 0.75 + 2)
    assert len(str(redis.client.hgetall("fairkeel:fleet:1"))) < 1000


async def test_a_proxy_that_drains_still_reports(lab):
    a, _ = echoes = await lab.echoes("AB")
    _, leaving, proxy = await start(lab, echoes, 4, 1)
    tasks = await leaving.hold(3, echoes, path="/first")

    async def refuses():
        try:
            await leaving.request()
        except aiohttp.ClientError:
            return True

    leaving.process.send(signal.SIGTERM)
    await until(refuses)

    # Each fall can only be known from a new report, whichever worker is left to send it.
    for left in (3, 2, 1):
        await settles(lambda: proxy.counts(echoes, field="fleet"), [left, 0])
        await sends_to(proxy, "B")
        a.release(count=1)
    assert tally(await asyncio.gather(*tasks)) == {"A": 3}
    assert await leaving.process.exited() == 0


async def test_another_worker_reports_when_the_leader_is_killed(lab):
    echoes = await lab.echoes("AB")
    redis, wounded, proxy = await start(lab, echoes, 4, 1)
    await wounded.hold(12, echoes, path="/first")
    before, pids = ids(redis), await wounded.worker_pids()
    leader = max(pids, key=lambda pid: wounded.connections_of(pid, [redis]))
    survivors = 12 - wounded.connections_of(leader, echoes)

    wounded.signal_worker(leader)
    await settles(lambda: held(echoes), [survivors, 0])
    await wounded.hold(13, echoes, path="/first")

    await hears(proxy, echoes)
    await sends_to(proxy, "B")
    assert ids(redis) == before


async def test_a_reload_neither_loses_nor_doubles_a_proxys_share(lab):
    a, _ = echoes = await lab.echoes("AB")
    redis, reloaded, proxy = await start(lab, echoes, 2, 1)
    await reloaded.hold(6, echoes, path="/first")
    before = ids(redis)

    await reloaded.reload()
    await reloaded.hold(4, echoes, path="/first")

    async def heard():
        assert ids(redis) <= before
        count, _ = await proxy.counts(echoes, field="fleet")
        assert count <= 10
        return count

    await settles(heard, 10)
    a.release(count=6)
    await settles(heard, 4)
