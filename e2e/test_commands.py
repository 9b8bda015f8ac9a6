"""How the commands stop, what they keep, and where they log."""

import asyncio
import os
import signal
import socket

import aiohttp
import psutil
import pytest
import redis

from e2e.harness.control import one_backend
from e2e.harness.process import survivors
from e2e.harness.waiting import settles, until


async def refuses(proxy):
    try:
        await proxy.request()
    except aiohttp.ClientError as error:
        return isinstance(error, aiohttp.ClientConnectorError)
    return False


def child_named(proxy, name):
    children = psutil.Process(proxy.process.pid).children()
    return next((child for child in children if child.name().startswith(name)), None)


def ask_private_redis(proxy, *command):
    # The state folder's own path can be too long for a socket.
    work = os.open(proxy.state / "proxy" / "work", os.O_PATH)
    try:
        path = f"/proc/self/fd/{work}/redis.sock"
        with redis.Redis(unix_socket_path=path, decode_responses=True, retry=None) as client:
            return client.execute_command(*command)
    finally:
        os.close(work)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGQUIT"])
async def test_a_stop_lets_open_requests_end_and_leaves_nothing(lab, echo, name):
    proxy = await lab.run(one_backend([echo]), "--access-log", "-", workers=2)
    family = proxy.process.family()
    (held,) = await proxy.hold(1, [echo])

    proxy.process.send(signal.Signals[name])
    await until(lambda: refuses(proxy))
    assert proxy.process.running
    echo.release()

    assert (await held).status == 200
    assert await proxy.process.exited() == 0
    assert survivors(family) == []
    assert '"GET /?hold=held HTTP/1.1" 200' in proxy.process.output()


async def test_the_shutdown_delay_serves_unready_until_a_second_signal(lab, echo):
    proxy = await lab.run(one_backend([echo]), "--shutdown-delay", "1h", workers=2)
    family = proxy.process.family()

    proxy.process.send(signal.SIGTERM)

    await settles(lambda: proxy.page("/readyz"), (503, "stopping\n"))
    assert await proxy.page("/healthz") == (200, "ok\n")
    assert await proxy.tally(8) == {"A": 8}

    (held,) = await proxy.hold(1, [echo])
    assert await proxy.process.stop() == 0
    assert survivors(family) == []
    with pytest.raises(aiohttp.ClientError):
        await held


async def test_the_drain_timeout_cuts_what_is_still_open(lab, echo):
    flags = "--shutdown-delay", "100ms", "--drain-timeout", "200ms"
    proxy = await lab.run(one_backend([echo]), *flags, workers=2)
    (held,) = await proxy.hold(1, [echo])
    await proxy.websocket()

    assert await proxy.process.stop() == 0

    with pytest.raises(aiohttp.ClientError):
        await held
    await settles(lambda: echo.active, 0)


async def test_a_killed_command_leaves_nothing_and_can_start_again(lab, echo):
    proxy = await lab.run(one_backend([echo]), "--access-log", "-", workers=2)
    family = proxy.process.family()
    await proxy.hold(1, [echo])
    assert all(child_named(proxy, name) for name in ("redis", "cat"))

    proxy.process.send(signal.SIGKILL)

    await proxy.process.exited()
    await settles(lambda: survivors(family), [])
    await proxy.up()
    assert await proxy.tally(4) == {"A": 4}


async def test_the_death_of_nginx_ends_the_command_and_its_workers(lab, echo):
    proxy = await lab.run(one_backend([echo]), workers=2)
    family = proxy.process.family()
    master = psutil.Process((await proxy.worker_pids())[0]).parent()
    assert master in family
    await until(lambda: "ready:" in proxy.process.output())

    master.kill()

    assert await proxy.process.exited() == 1
    assert "Error: nginx was killed by signal 9" in proxy.process.output()
    assert survivors(family) == []


async def test_two_instances_share_a_host(lab):
    a, b = await lab.echoes("AB")
    first, second = await asyncio.gather(*(lab.run(one_backend([it]), workers=1) for it in (a, b)))
    assert await first.tally(4) == {"A": 4}
    assert await second.tally(4) == {"B": 4}

    assert await first.process.stop() == 0

    await second.apply(one_backend([a]))
    assert await second.tally(4) == {"A": 4}


async def test_the_private_redis_keeps_its_data_across_a_restart(lab, echo):
    proxy = await lab.run(one_backend([echo]), workers=1)
    ask_private_redis(proxy, "SET", "marker", "kept")
    version = await proxy.version()
    assert await proxy.process.stop() == 0

    proxy.control.write(one_backend([await lab.echo("B")]))
    await proxy.up()

    assert ask_private_redis(proxy, "GET", "marker") == "kept"
    await proxy.serves_past(version)
    assert await proxy.tally(4) == {"B": 4}


async def test_the_private_redis_is_started_again_if_it_dies(lab, echo):
    proxy = await lab.run(one_backend([echo]), workers=1)
    log = proxy.state / "redis" / "redis.log"
    with log.open("a") as file:
        file.write("its last words\n")

    async with proxy.load(1) as replies:
        child_named(proxy, "redis").kill()
        await until(lambda: "the private Redis was killed by signal 9" in proxy.process.output())
        await proxy.apply(one_backend([await lab.echo("B")]))

    assert {reply.status for reply in replies} == {200}
    assert await proxy.tally(4) == {"B": 4}
    assert "its last words" in log.read_text()
    family = proxy.process.family()
    assert await proxy.process.stop() == 0
    assert survivors(family) == []


async def test_logs_reach_outputs_that_are_a_socket_as_under_systemd(lab, echo):
    server = await lab.redis()
    lab.control(one_backend([echo]), server.url)
    proxy = lab.new_proxy("proxy", "--redis", server.url, "--access-log", "-", workers=2)
    journal, output = socket.socketpair()
    with journal, journal.makefile() as lines:
        with output:
            proxy.process.options |= {"stdout": output, "stderr": output}
            await proxy.up()
        await proxy.request("/before")
        await proxy.reload()
        await proxy.request("/after")
        assert await proxy.process.stop() == 0

        journal.settimeout(20)
        text = lines.read()

    assert '"GET /before HTTP/1.1" 200' in text
    assert '"GET /after HTTP/1.1" 200' in text
    assert "fairkeel: reloading nginx" in text


async def test_an_access_log_file_is_appended_to_and_reopened_by_sighup(lab, echo):
    log = lab.subfolder("logs") / "an access; $log"
    log.write_text("earlier\n")
    proxy = await lab.run(one_backend([echo]), "--access-log", log, workers=2)
    await proxy.request("/first")
    await until(lambda: "GET /first" in log.read_text())

    rotated = log.rename(log.with_name("rotated"))
    await proxy.reload()
    await proxy.request("/second")
    assert await proxy.process.stop() == 0

    assert rotated.read_text().startswith("earlier\n")
    assert "GET /second" in log.read_text()
    assert f'[api] "{echo.address}" "200"' in log.read_text()
    assert "GET /" not in proxy.process.output()


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
async def test_a_standby_control_plane_takes_over(lab, name):
    a, b = await lab.echoes("AB")
    server = await lab.redis()
    first = lab.control(one_backend([a]), server.url)
    proxy = await lab.proxy(server.url, workers=1)
    second = lab.control(one_backend([b]), server.url)
    await until(lambda: "ready: admin" in second.process.output())
    assert (await second.status())["role"] == "standby"
    assert await proxy.tally(4) == {"A": 4}
    version = await proxy.version()

    first.process.send(signal.Signals[name])

    await proxy.serves_past(version)
    assert (await second.status())["role"] == "publisher"
    assert await proxy.tally(4) == {"B": 4}
