"""A failed attempt goes to another endpoint, when that is safe."""

import asyncio
import re
from collections import Counter

from e2e.harness.client import tally
from e2e.harness.control import one_backend
from e2e.harness.ports import free_address
from e2e.harness.waiting import settles, until


async def logged_attempts(log, count):
    """For each request, the addresses that it tried."""
    await until(lambda: len(log.read_text().splitlines()) >= count)
    return [found.split(", ") for found in re.findall(r'\[api\] "([^"]*)"', log.read_text())]


async def test_no_address_is_tried_twice(lab):
    (alive,) = await lab.echoes("A", delay=0.05)
    log = lab.folder / "access.log"
    config = one_backend([free_address(), free_address(), alive])
    proxy = await lab.run(config, "--access-log", log)

    replies = await asyncio.gather(*(proxy.request() for _ in range(50)))

    assert tally(replies) == {"A": 50}
    attempts = await logged_attempts(log, 50)
    assert all(len(tried) == len(set(tried)) for tried in attempts)
    assert max(map(len, attempts)) == 3


async def test_attempts_end_at_the_limit(lab):
    echoes = await lab.echoes(6)
    proxy = await lab.run(one_backend(echoes, retry={"attempts": 2}), workers=1)
    # Fills the keep-alive pool: nginx does not count a failure on a reused connection.
    await proxy.tally(12)

    for sent in (1, 2, 3, 4, 5):
        assert (await proxy.request("/?drop=1")).status == 502
        assert sum(echo.seen for echo in echoes) == 12 + 2 * sent
    await settles(lambda: proxy.counts(echoes), [0] * 6)


async def test_a_refused_connection_is_retried_for_any_method_during_a_deploy(lab):
    a, b = echoes = await lab.echoes("AB", delay=0.005)
    proxy = await lab.run(one_backend(echoes))
    await a.stop_listening()

    async with proxy.load(4) as gets, proxy.load(4, method="POST", data=b"x") as posts:
        await until(lambda: min(len(gets), len(posts)) > 100)
        await proxy.apply(one_backend([b]))

    assert set(tally(gets + posts)) == {"B"}
    assert b.seen == len(gets) + len(posts)


async def test_a_post_that_was_sent_is_never_replayed(lab):
    echoes = await lab.echoes("ABC")
    arrivals = Counter()
    for echo in echoes:
        echo.on_request = lambda visit: arrivals.update([visit.target])
    proxy = await lab.run(one_backend(echoes, timeouts={"read": "200ms"}))

    for method in ("POST", "PATCH"):
        for fault, status in (("drop=1", 502), ("hold=x", 504)):
            await proxy.tally(20)  # so that connections are reused too
            target = f"/{method}?{fault}"
            assert (await proxy.request(target, method=method, data=b"x")).status == status
            assert arrivals[target] == 1


async def test_an_error_status_is_passed_on_not_retried(lab):
    echoes = await lab.echoes("AB")
    proxy = await lab.run(one_backend(echoes))

    for status in (500, 502, 503, 504):
        reply = await proxy.request(f"/?status={status}")
        assert (reply.status, reply.echo["method"]) == (status, "GET")
    assert sum(echo.seen for echo in echoes) == 4


async def test_a_stalled_endpoint_is_given_up_at_its_timeout(lab):
    a, _ = echoes = await lab.echoes("AB")
    a.stall = True
    proxy = await lab.run(one_backend(echoes, timeouts={"read": "300ms"}), workers=1)

    assert await proxy.tally(4) == {"B": 4}
    assert a.seen >= 2
    await settles(lambda: proxy.counts(echoes), [0, 0])


async def test_no_attempt_starts_after_the_retry_timeout_and_the_operator_is_warned(lab):
    echoes = await lab.echoes("AB")
    timeouts = {"connect": "100ms", "read": "600ms"}
    proxy = await lab.run(one_backend(echoes, timeouts=timeouts, retry={"timeout": "300ms"}))

    assert (await proxy.request("/?hold=x")).status == 504
    assert sum(echo.seen for echo in echoes) == 1
    (problem,) = (await proxy.control.status())["config"]["problems"]
    assert (problem["severity"], problem["field"]) == ("warning", "backends.api.retry.timeout")


async def test_a_lone_endpoint_is_tried_again_only_after_a_stale_connection(lab):
    served_once = []

    async def serve_one_request(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        served_once.append(writer)
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
        await reader.read(1)
        writer.close()

    address = free_address()
    async with await asyncio.start_server(serve_one_request, *address.split(":")):
        proxy = await lab.run(one_backend([address]), workers=1)
        assert await proxy.tally(5) == {None: 5}
        assert len(served_once) == 5

        (a,) = await lab.echoes("A")
        await proxy.apply(one_backend([a]))
        assert (await proxy.request("/?drop=1")).status == 502
        assert a.seen == 1
        for writer in served_once:
            writer.close()


async def test_ipv6_and_ipv4_endpoints_retry_to_each_other(lab):
    v6, v4 = echoes = [await lab.echo("v6", host="::1"), await lab.echo("v4")]
    proxy = await lab.run(one_backend(echoes, outlierEjection={"enabled": False}))
    assert set(await proxy.tally(20)) == {"v6", "v4"}

    await v6.close()
    assert await proxy.tally(4) == {"v4": 4}
    await v6.start()
    await v4.close()
    assert await proxy.tally(4) == {"v6": 4}
    await settles(lambda: proxy.counts(echoes), [0, 0])
