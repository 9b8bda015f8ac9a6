"""Failing endpoints are taken out of service, and brought back."""

import asyncio

import pytest

from e2e.harness.client import tally
from e2e.harness.control import backend, one_backend
from e2e.harness.extension import WITHOUT_RESPONSE, start
from e2e.harness.ports import free_port
from e2e.harness.waiting import settles, until

SOON = {"baseTime": "100ms", "maxTime": "400ms"}
FOR_GOOD = {"baseTime": "1h"}
OFTEN = {"interval": "50ms", "timeout": "10s"}


def states(proxy, echoes):
    return proxy.counts(echoes, field="state")


async def eject(proxy, echo):
    echo.fail_rate = 1

    async def state():
        await proxy.request()
        return await states(proxy, [echo])

    await settles(state, ["ejected"])
    echo.fail_rate = 0


async def websocket_to(proxy, name):
    async def attempt():
        socket = await proxy.websocket()
        if socket.name == name:
            return socket
        await socket.close()

    return await until(attempt)


async def test_an_endpoint_that_fails_quickly_gets_little_and_returns_once_healed(lab):
    bad, *_ = echoes = await lab.echoes("XABC", delay=0.2)
    bad.fail_rate = 1
    proxy = await lab.run(one_backend(echoes, outlierEjection=SOON))

    async with proxy.load(20) as replies:
        await until(lambda: len(replies) >= 250)
        assert bad.seen < len(replies) / 5

        bad.fail_rate = 0
        await until(lambda: tally(replies[-100:])["X"] >= 20)

    for echo in echoes:
        echo.fail_rate = 1
    replies = [await proxy.request() for _ in range(100)]
    assert {reply.status for reply in replies} == {500}
    assert {reply.name for reply in replies} == set("XABC")


async def test_by_default_four_failures_eject_for_three_seconds(lab):
    bad, *_ = echoes = await lab.echoes("XABCDEFG")
    proxy = await lab.run(one_backend(echoes), workers=1)

    await eject(proxy, bad)

    assert bad.seen == 4
    assert f"{bad.address} is ejected for 3s" in proxy.process.output()


async def test_a_client_that_provokes_errors_ejects_half_at_most(lab):
    echoes = await lab.echoes(5)
    proxy = await lab.run(one_backend(echoes, outlierEjection=FOR_GOOD))

    await asyncio.gather(*(proxy.request("/?status=500") for _ in range(100)))
    await proxy.tally(30, "/?status=500")

    pairs = zip(echoes, await states(proxy, echoes), strict=True)
    ready = {echo.name for echo, state in pairs if state == "ready"}
    assert len(ready) == 3
    assert set(await proxy.tally(60)) == ready


async def test_an_endpoint_that_fails_every_other_request_stands_out(lab):
    flaky, *_ = echoes = await lab.echoes("XABC")
    flaky.fail_rate = 0.5
    rate_alone = FOR_GOOD | {"consecutiveFailures": 1000}
    proxy = await lab.run(one_backend(echoes, outlierEjection=rate_alone))

    assert (await proxy.tally(300))[500] < 25
    assert set(await proxy.tally(40)) == set("ABC")


async def test_4xx_and_hang_ups_never_count(lab):
    echoes = await lab.echoes("AB")
    touchy = FOR_GOOD | {"consecutiveFailures": 1}
    proxy = await lab.run(one_backend(echoes, outlierEjection=touchy))

    for status in (400, 404, 429, 501):
        assert await proxy.tally(10, f"/?status={status}") == {status: 10}
    for task in await proxy.hold(10, echoes):
        task.cancel()
    await settles(lambda: proxy.counts(echoes), [0, 0])
    assert set(await proxy.tally(20)) == {"A", "B"}

    failed = await proxy.request("/?status=503")
    assert set(await proxy.tally(20)) == {"A", "B"} - {failed.name}


async def test_timeouts_that_retries_hide_from_clients_count(lab):
    stalled, _ = echoes = await lab.echoes("XA")
    stalled.stall = True
    ejection = FOR_GOOD | {"consecutiveFailures": 3}
    proxy = await lab.run(one_backend(echoes, outlierEjection=ejection, timeouts={"read": "1s"}))

    assert tally(await asyncio.gather(*(proxy.request() for _ in range(20)))) == {"A": 20}

    seen = stalled.seen
    assert await proxy.tally(20) == {"A": 20}
    assert stalled.seen == seen


async def test_a_rolling_restart_does_not_leave_only_the_dead_endpoint_in_service(lab):
    a, b = echoes = await lab.echoes("AB")
    await a.close()
    proxy = await lab.run(one_backend(echoes, outlierEjection=FOR_GOOD))
    assert await proxy.tally(30) == {"B": 30}
    assert await states(proxy, echoes) == ["ejected", "ready"]

    await a.start()
    await b.close()

    assert (await proxy.tally(30))["A"] >= 22
    assert await states(proxy, echoes) == ["ready", "ejected"]


async def test_ejection_can_be_turned_off(lab):
    bad, _ = echoes = await lab.echoes("XA")
    proxy = await lab.run(one_backend(echoes, outlierEjection=FOR_GOOD))
    await eject(proxy, bad)
    bad.fail_rate = 1

    await proxy.apply(one_backend(echoes, outlierEjection={"enabled": False}))

    assert (await proxy.tally(60))[500] >= 25


async def test_one_trial_among_all_workers_decides_the_return(lab):
    bad, _ = echoes = await lab.echoes("XA")
    proxy = await lab.run(one_backend(echoes, outlierEjection=SOON))
    await eject(proxy, bad)

    async def on_trial():
        await proxy.hold(1, echoes)
        return bad.active

    await until(on_trial)
    await proxy.hold(40, echoes)
    assert bad.active == 1

    bad.release()
    await settles(lambda: states(proxy, echoes), ["ready", "ready"])
    assert await proxy.tally(20) == {"X": 20}


async def test_a_websocket_passes_its_trial_when_it_opens(lab):
    bad, _ = echoes = await lab.echoes("XA")
    proxy = await start(lab, one_backend(echoes, outlierEjection=SOON))
    await eject(proxy, bad)

    await websocket_to(proxy, "X")

    await proxy.hold(9, echoes)
    assert bad.active >= 4


async def test_with_log_alone_a_request_is_judged_when_it_ends(lab):
    bad, _ = echoes = await lab.echoes("XA")
    proxy = await start(lab, one_backend(echoes, outlierEjection=SOON), WITHOUT_RESPONSE)
    await eject(proxy, bad)

    socket = await websocket_to(proxy, "X")
    assert await proxy.tally(20) == {"A": 20}
    await socket.close()

    await settles(lambda: states(proxy, echoes), ["ready", "ready"])
    assert set(await proxy.tally(20)) == {"A", "X"}


@pytest.mark.parametrize("edits", [{}, WITHOUT_RESPONSE], ids=["response", "log"])
async def test_an_error_page_does_not_hide_a_failure(lab, edits):
    bad, _ = echoes = await lab.echoes("XA")
    bad.fail_rate = 1
    page = """
        proxy_intercept_errors on;
        error_page 500 = @plain;
        location @plain { return 200 "sorry"; }
        location / {"""
    config = one_backend(echoes, outlierEjection=FOR_GOOD)
    proxy = await start(lab, config, edits | {"location / {": page})

    await proxy.tally(40)

    assert 4 <= bad.seen <= 6


async def test_health_checks_take_endpoints_out_and_back_but_never_all(lab):
    a, b = echoes = [await lab.echo("A"), await lab.echo("B", host="::1")]
    proxy = await lab.run(one_backend(echoes, healthCheck=OFTEN))

    async def serving(*expected):
        await settles(lambda: states(proxy, echoes), list(expected))
        return set(await proxy.tally(20))

    a.healthy = False
    assert await serving("unhealthy", "ready") == {"B"}
    await proxy.reload()
    assert await proxy.tally(20) == {"B": 20}
    b.healthy = False
    assert await serving("unhealthy", "unhealthy") == {"A", "B"}
    b.healthy = True
    assert await serving("unhealthy", "ready") == {"B"}
    a.healthy = True
    await b.close()
    assert await serving("ready", "unhealthy") == {"A"}


class Scripted:
    """An endpoint that gives every probe one answer; if `drips`, a body without end follows."""

    def __init__(self, answer, drips=False):
        self.answer, self.drips = answer, drips
        self.requests, self._tasks = [], []

    async def start(self, lab):
        port = free_port()
        self.address = f"127.0.0.1:{port}"
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", port)
        return lab.keep(self)

    def _accept(self, reader, writer):
        self._tasks.append(asyncio.ensure_future(self._serve(reader, writer)))

    async def _serve(self, reader, writer):
        try:
            self.requests.append((await reader.readuntil(b"\r\n\r\n")).decode())
            if self.answer is None:
                await reader.read()
                return
            writer.write(self.answer)
            while self.drips:
                writer.write(b".")
                await writer.drain()
                await asyncio.sleep(0.02)
        finally:
            writer.close()

    async def close(self):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


async def test_a_probe_asks_as_configured_and_wants_2xx_or_3xx_in_time(lab):
    cases = [
        (Scripted(b"HTTP/1.0 204 No Content\r\n\r\n"), "ready"),
        (Scripted(b"HTTP/1.1 302 Found\r\n\r\n"), "ready"),
        (Scripted(b"HTTP/1.1 200 OK\r\n\r\n", drips=True), "ready"),
        (Scripted(b"HTTP/1.1 404 Not Found\r\n\r\n"), "unhealthy"),
        (Scripted(b"220 mail.test ESMTP\r\n"), "unhealthy"),
        (Scripted(b""), "unhealthy"),
        (Scripted(None), "unhealthy"),
    ]
    endpoints = [await endpoint.start(lab) for endpoint, _ in cases]
    plain = await Scripted(b"").start(lab)
    check = {"path": "/up?a=%20", "host": "api.test", "interval": "50ms", "timeout": "300ms"}
    config = one_backend(endpoints, healthCheck=check)
    config["backends"]["plain"] = backend([plain], healthCheck={"interval": "1h"})
    proxy = await lab.run(config)

    await until(lambda: all(len(endpoint.requests) >= 3 for endpoint in endpoints))

    await settles(lambda: states(proxy, endpoints), [state for _, state in cases])
    assert endpoints[0].requests[0].startswith("GET /up?a=%20 HTTP/1.1\r\nHost: api.test\r\n")
    assert plain.requests[0].startswith(f"GET /healthz HTTP/1.1\r\nHost: {plain.address}\r\n")
    assert len(plain.requests) < 4, "one worker probes for all"


async def test_a_new_endpoint_is_eased_in(lab):
    a, b = echoes = await lab.echoes("AB")
    proxy = await lab.run(one_backend([a], slowStart="1h"))
    await proxy.apply(one_backend(echoes, slowStart="1h"))

    await proxy.hold(44, echoes)
    assert [a.active, b.active] == [40, 4]
    assert await states(proxy, echoes) == ["ready", "warming"]

    await proxy.apply(one_backend([a]))
    await proxy.apply(one_backend(echoes, slowStart="500ms"))
    await settles(lambda: states(proxy, echoes), ["ready", "ready"])
    await proxy.hold(36, echoes)
    assert [a.active, b.active] == [40, 40]
