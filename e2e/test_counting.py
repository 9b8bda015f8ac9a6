"""Counts equal what the backends hold, however requests end."""

import asyncio
import signal
import time

from e2e.harness.control import backend, one_backend
from e2e.harness.waiting import settles, until


def held(echoes):
    return [echo.active for echo in echoes]


async def test_a_repaired_endpoint_regains_its_half(lab):
    a, _ = echoes = await lab.echoes("AB")
    await a.stop_listening()
    proxy = await lab.run(one_backend(echoes))

    assert await proxy.tally(200) == {"B": 200}
    await settles(lambda: proxy.counts(echoes), [0, 0])

    await a.start()
    await until(lambda: proxy_reaches(proxy, "A"))
    assert 90 <= (await proxy.tally(200))["A"] <= 110


async def proxy_reaches(proxy, name):
    return (await proxy.request()).name == name


async def test_an_endpoint_that_leaves_comes_back_with_what_it_still_holds(lab):
    a, b = echoes = await lab.echoes("AB")
    proxy = await lab.run(one_backend(echoes))
    await proxy.hold(20, echoes)
    assert held(echoes) == [10, 10]

    await proxy.apply(one_backend([b]))
    a.release(count=4)
    await until(lambda: a.active == 6)
    await proxy.apply(one_backend(echoes))
    await settles(lambda: proxy.counts(echoes), [6, 10])

    await proxy.hold(4, echoes)
    assert held(echoes) == [10, 10]
    for each in (11, 12, 13):
        await proxy.hold(2, echoes)
        assert held(echoes) == [each, each]


async def test_every_way_of_ending_releases_the_count(lab):
    echoes = await lab.echoes("AB")
    config = one_backend(echoes)
    config["routes"].append({"path": "/impatient", "backend": "impatient"})
    config["backends"]["impatient"] = backend(echoes, timeouts={"read": "200ms"})
    proxy = await lab.run(config)

    async def all_held_then_none(end):
        await settles(lambda: sum(held(echoes)), 50)
        assert await proxy.counts(echoes) == held(echoes)
        await end()
        await settles(lambda: proxy.counts(echoes), [0, 0])
        await settles(lambda: held(echoes), [0, 0])

    async def answer():
        for echo in echoes:
            echo.release()
        assert {reply.status for reply in await asyncio.gather(*tasks)} == {200}

    async def hang_up():
        for task in tasks:
            task.cancel()

    for target in ("/?hold=x", "/?stream=2&hold=x"):
        for end in (answer, hang_up):
            tasks = [proxy.begin(target) for _ in range(50)]
            await settles(lambda: sum(echo.held() for echo in echoes), 50)
            await all_held_then_none(end)

    sockets = [await proxy.websocket() for _ in range(50)]
    await all_held_then_none(lambda: asyncio.gather(*(socket.close() for socket in sockets)))

    for target, status in (("/impatient?hold=x", 504), ("/?drop=1", 502)):
        replies = await asyncio.gather(*(proxy.request(target) for _ in range(50)))
        assert {reply.status for reply in replies} == {status}
        await settles(lambda: proxy.counts(echoes), [0, 0])


async def test_an_address_in_two_backends_has_one_count(lab):
    a, b = await lab.echoes("AB")
    config = one_backend([a, b])
    config["routes"].append({"path": "/other", "backend": "other"})
    config["backends"]["other"] = backend([a])
    proxy = await lab.run(config)

    await proxy.hold(5, [a], path="/other")
    assert await proxy.counts([a, b]) == [5, 0]
    await proxy.hold(5, [a, b])
    assert held([a, b]) == [5, 5]


async def busiest_worker(proxy, echoes):
    pids = await proxy.worker_pids()
    return max(pids, key=lambda pid: proxy.connections_of(pid, echoes))


async def test_what_a_killed_worker_held_is_forgotten(lab):
    echoes = await lab.echoes("AB")
    proxy = await lab.run(one_backend(echoes))
    await proxy.hold(20, echoes)

    victim = await busiest_worker(proxy, echoes)
    survivors = 20 - proxy.connections_of(victim, echoes)
    proxy.signal_worker(victim)
    await settles(lambda: sum(held(echoes)), survivors)
    await settles(lambda: proxy.counts(echoes), held(echoes), timeout=5)

    for echo in echoes:
        echo.release()
    await settles(lambda: proxy.counts(echoes), [0, 0])


async def test_counts_recover_when_every_worker_is_killed(lab):
    echoes = await lab.echoes("AB")
    proxy = await lab.run(one_backend(echoes))
    await proxy.hold(20, echoes)

    for pid in await proxy.worker_pids():
        proxy.signal_worker(pid)
    await settles(lambda: held(echoes), [0, 0])
    await proxy.hold(4, echoes)
    await settles(lambda: proxy.counts(echoes), held(echoes))


async def test_a_worker_that_was_frozen_brings_its_counts_back(lab):
    echoes = await lab.echoes("AB")
    proxy = await lab.run(one_backend(echoes))
    await proxy.hold(20, echoes)

    async def total():
        return sum(await proxy.counts(echoes))

    frozen = await busiest_worker(proxy, echoes)
    proxy.signal_worker(frozen, signal.SIGSTOP)
    await settles(total, 20 - proxy.connections_of(frozen, echoes))
    proxy.signal_worker(frozen, signal.SIGCONT)
    await settles(lambda: proxy.counts(echoes), [10, 10])


async def test_draining_workers_count_until_their_time_is_up(lab):
    echoes = await lab.echoes("AB")
    proxy = await lab.run(one_backend(echoes), "--drain-timeout", "7s", "--count-ttl", "1ms")
    await proxy.hold(20, echoes)

    await proxy.reload()
    await proxy.hold(4, echoes)
    # Long enough for a silent worker to be given up, and for the counts' TTL to pass.
    began, samples = time.monotonic(), []
    while time.monotonic() - began < 20:
        counts = await proxy.counts(echoes)
        await asyncio.sleep(0.3)
        if held(echoes) != [12, 12]:
            break
        samples.append(counts)
    assert len(samples) > 1
    assert all(counts == [12, 12] for counts in samples)

    await settles(lambda: held(echoes), [2, 2])
    await settles(lambda: proxy.counts(echoes), [2, 2], timeout=5)


async def test_a_request_that_reaches_a_worker_after_the_reload_is_counted(lab):
    (a,) = echoes = await lab.echoes("A")
    proxy = await lab.run(one_backend(echoes), workers=1)
    reader, writer = await asyncio.open_connection(*proxy.address.split(":"))
    writer.write(b"GET /?hold=x HTTP/1.1\r\nHost: a\r\n")
    await proxy.request()

    await proxy.reload()
    writer.write(b"\r\n")
    await until(a.held)
    assert await proxy.counts(echoes) == [1]
    workers = (await proxy.status())["workers"]
    assert [worker["draining"] for worker in workers] == [True, False]

    a.release()
    assert (await reader.read()).startswith(b"HTTP/1.1 200")
    writer.close()
    await settles(lambda: proxy.counts(echoes), [0])


async def free_space(proxy, name):
    return (await proxy.status(backends=False))["memory"][name]["free"]


async def test_silent_websockets_outlive_the_ttl_that_collects_idle_counts(lab):
    a, b = await lab.echoes("AB")
    idle = [f"127.0.1.{host}:{a.port}" for host in range(1, 200)]
    config = one_backend([a])
    config["routes"].append({"path": "/idle", "backend": "idle"})
    config["backends"]["idle"] = backend(idle)
    proxy = await lab.run(config, "--count-ttl", "1ms")
    for _ in range(10):
        await proxy.websocket()

    # Entries made after A's have expired, so A's would have too.
    before = await free_space(proxy, "counts")
    await proxy.tally(100, "/idle")
    assert await free_space(proxy, "counts") < before
    await settles(lambda: free_space(proxy, "counts"), before)

    await proxy.apply(one_backend([a, b]))
    assert await proxy.counts([a, b]) == [10, 0]
    assert {(await proxy.websocket()).name for _ in range(10)} == {"B"}


async def test_a_full_dict_evicts_no_count_and_stops_no_traffic(lab):
    a, b = await lab.echoes("AB")
    crowd = [f"127.0.{2 + host // 250}.{1 + host % 250}:{a.port}" for host in range(600)]
    config = one_backend([a])
    config["routes"] += [{"path": f"/{name}", "backend": name} for name in ("crowd", "late")]
    config["backends"] |= {"crowd": backend(crowd, retry={"attempts": 10}), "late": backend([b])}
    proxy = await lab.run(config, "--dict-size", "72k", "--count-ttl", "1ms")
    await proxy.hold(7, [a])

    async def fill():
        await asyncio.gather(*(proxy.request("/crowd") for _ in range(30)))
        return await proxy.problem("counts")

    assert "--dict-size" in await until(fill)
    assert await proxy.counts([a]) == [7]
    assert await proxy.tally(20, "/late") == {"B": 20}

    # Once idle entries are collected, what found no room is counted after all.
    await proxy.hold(5, [b], path="/late")
    await settles(lambda: proxy.counts([b], "late"), [5])
    assert await proxy.counts([a]) == [7]
    b.release()
    await settles(lambda: proxy.counts([b], "late"), [0])
