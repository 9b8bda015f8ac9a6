"""Changes take effect together, on every worker, with no reload."""

import asyncio

import psutil

from e2e.harness.client import tally
from e2e.harness.control import backend, one_backend
from e2e.harness.waiting import settles, until


async def test_a_long_request_ends_on_an_endpoint_that_was_swapped_out(lab):
    a, b = await lab.echoes("AB")
    proxy = await lab.run(one_backend([a]))
    (long,) = await proxy.hold(1, [a])

    async with proxy.load(4) as replies:
        await until(lambda: replies)
        await proxy.apply(one_backend([b]))
        assert await proxy.tally(64) == {"B": 64}
    a.release()

    assert (await long).name == "A"
    assert set(tally(replies)) == {"A", "B"}


async def test_a_route_and_its_new_backend_switch_together(lab):
    echoes = await lab.echoes("AB")

    def release(number):
        return {
            "version": 1,
            "routes": [{"path": "/", "backend": f"v{number}"}],
            "backends": {f"v{number}": backend([echoes[number % 2]])},
        }

    proxy = await lab.run(release(0))
    async with proxy.load(3) as replies:
        for number in range(1, 51):
            await proxy.apply(release(number))
            answers = await asyncio.gather(*(proxy.request() for _ in range(16)))
            assert tally(answers) == {"AB"[number % 2]: 16}

    assert set(tally(replies)) == {"A", "B"}


async def test_changes_drop_no_socket_and_start_no_process(lab):
    a, b = await lab.echoes("AB")

    def config(number):
        paths = [f"/{n}" for n in range(number % 3)]
        others = [{"host": "two.test", "path": path, "backend": "two"} for path in paths]
        churning = [f"127.0.1.{host}:{10000 + number}" for host in range(1, 100)]
        return {
            "version": 1,
            "routes": [{"host": "one.test", "path": "/", "backend": "api"}, *others],
            "backends": {"api": backend([(a, b)[number % 2]]), "two": backend(churning)},
        }

    proxy = await lab.run(config(0))
    sockets = [await proxy.websocket(host="one.test") for _ in range(100)]
    family = {process.pid for process in proxy.process.family()}
    workers = [psutil.Process(pid) for pid in await proxy.worker_pids()]

    async def after_changes(numbers):
        for number in numbers:
            await proxy.apply(config(number))
        memory = (await proxy.status())["memory"]
        return memory, max(worker.memory_info().rss for worker in workers)

    shared_before, resident_before = await after_changes(range(1, 19))
    shared_after, resident_after = await after_changes(range(19, 61))

    assert shared_after["config"] == shared_before["config"]
    assert resident_after < resident_before * 1.5
    assert {process.pid for process in proxy.process.family()} == family
    for socket in sockets:
        await socket.send_str("alive")
        assert await socket.receive_str() == "alive"
    assert await proxy.counts([a]) == [100]


def many_sites(count, port):
    return {
        "version": 1,
        "routes": [{"host": f"h{n}.test", "backend": f"b{n // 10}"} for n in range(count)],
        "backends": {
            f"b{n}": backend([f"127.{1 + n // 250}.{n % 250}.{k + 1}:{port}" for k in range(10)])
            | {"retry": {"attempts": 10}}
            for n in range(count // 10)
        },
    }


async def test_a_snapshot_that_does_not_fit_is_refused_and_reported(lab):
    a, b = await lab.echoes("AB")
    proxy = await lab.run(one_backend([a]), "--dict-size", "64k")
    await proxy.hold(5, [a])
    before = (await proxy.status())["memory"]["config"]

    proxy.control.write(many_sites(3000, a.port))
    assert "--dict-size" in await until(lambda: proxy.problem("snapshot"))
    assert await proxy.tally(16) == {"A": 16}
    assert (await proxy.status())["memory"]["config"] == before

    await proxy.apply(one_backend([a, b]))
    await settles(lambda: proxy.counts([a, b]), [5, 0])
    assert await proxy.problem("snapshot") == ""


async def test_shared_memory_returns_after_ten_thousand_hosts_and_addresses(lab):
    (a,) = await lab.echoes("A")
    proxy = await lab.run(one_backend([a]), "--count-ttl", "1ms")

    async def free():
        memory = (await proxy.status(backends=False))["memory"]
        return {name: memory[name]["free"] for name in ("config", "counts", "state")}

    before = await free()
    await proxy.apply(many_sites(10_000, a.port))
    # Nothing listens there, so each request tries all ten addresses of its backend.
    for first in range(0, 10_000, 500):
        hosts = [f"h{n}.test" for n in range(first, first + 500, 10)]
        assert tally(await asyncio.gather(*(proxy.request(host=h) for h in hosts))) == {502: 50}
    assert (await free())["counts"] < before["counts"] - 100_000

    await proxy.apply(one_backend([a]))
    await settles(free, before, timeout=60)


async def test_a_changed_endpoint_set_ships_and_compiles_that_backend_alone(lab):
    (a,) = await lab.echoes("A")
    redis = await lab.redis()
    config = many_sites(2000, a.port)
    proxy = await lab.proxy(redis.url, control=lab.control(config, redis.url))
    compiled = (await proxy.status())["workers"][0]["compiled"]

    config["backends"]["b7"] = backend([a])
    await proxy.apply(config)

    assert await proxy.tally(16, host="h70.test") == {"A": 16}
    ((_, change),) = redis.client.xrevrange("fairkeel:changes", count=1)
    assert set(change) == {"head", "base", "backend/b7"}
    assert {worker["compiled"] for worker in (await proxy.status())["workers"]} == {compiled + 1}


async def test_a_bad_edit_changes_nothing_and_shows_in_status(lab):
    a, b = await lab.echoes("AB")
    proxy = await lab.run(one_backend([a]))

    async def problems():
        return (await proxy.control.status())["config"]["problems"]

    proxy.control.write(one_backend([b], algoritm="least_connections"))
    (problem,) = await until(problems)
    assert "algorithm" in problem["message"]
    assert await proxy.tally(16) == {"A": 16}

    await proxy.apply(one_backend([b]))
    assert await proxy.tally(16) == {"B": 16}
    assert await problems() == []


async def test_changes_still_arrive_after_the_workers_are_killed_or_replaced(lab):
    a, b = await lab.echoes("AB")
    proxy = await lab.run(one_backend([a]))

    for pid in await proxy.worker_pids():
        proxy.signal_worker(pid)
    await proxy.apply(one_backend([b]))
    assert await proxy.tally(16) == {"B": 16}

    await proxy.reload()
    await proxy.apply(one_backend([a]))
    assert await proxy.tally(16) == {"A": 16}
