"""Traffic flows whatever happens to Redis and the control plane."""

import json
import signal

import pytest

from e2e.harness.client import tally
from e2e.harness.control import one_backend
from e2e.harness.waiting import settles, until


@pytest.fixture
async def fleet(lab):
    a, b = await lab.echoes("AB")
    redis = await lab.redis()
    proxy = await lab.proxy(redis.url, control=lab.control(one_backend([a]), redis.url))
    return redis, proxy, a, b


async def test_an_emptied_or_restarted_redis_is_refilled(fleet):
    redis, proxy, a, b = fleet

    async with proxy.load(2) as replies:
        redis.client.flushall()
        await until(lambda: redis.head())
        await proxy.apply(one_backend([b]))

        redis.kill()
        await until(lambda: proxy.problem("redis"))
        await redis.up()
        await until(lambda: redis.head())
        await proxy.apply(one_backend([a]))

    assert set(tally(replies)) == {"A", "B"}
    assert await proxy.tally(16) == {"A": 16}
    await settles(lambda: proxy.problem("redis"), "")


async def test_an_empty_redis_is_not_an_empty_configuration(fleet):
    redis, proxy, _, _ = fleet
    proxy.control.process.kill()

    redis.client.flushall()

    assert "no snapshot" in await until(lambda: proxy.problem("redis"))
    assert await proxy.tally(16) == {"A": 16}
    assert await proxy.is_ready()


async def test_a_redis_restored_from_an_old_file_does_not_roll_back(fleet):
    redis, proxy, _, b = fleet
    redis.client.save()
    await proxy.apply(one_backend([b]))
    proxy.control.process.kill()

    redis.kill()
    await redis.up()

    async def noticed():
        return "older snapshot" in await proxy.problem("redis")

    await until(noticed)
    assert await proxy.tally(16) == {"B": 16}


async def test_a_frozen_redis_holds_up_no_request(fleet):
    redis, proxy, _, b = fleet

    redis.send(signal.SIGSTOP)
    async with proxy.load(2) as replies:
        await until(lambda: proxy.problem("redis"))
    redis.send(signal.SIGCONT)

    assert set(tally(replies)) == {"A"}
    await proxy.apply(one_backend([b]))


async def test_a_proxy_restarts_on_its_saved_snapshot_with_everything_else_down(fleet):
    redis, proxy, _, b = fleet
    await proxy.apply(one_backend([b]))
    proxy.control.process.kill()
    redis.kill()

    assert await proxy.process.stop() == 0
    await proxy.up()

    assert await proxy.tally(16) == {"B": 16}
    assert str(redis.port) in await proxy.problem("redis")


async def test_a_damaged_saved_snapshot_is_ignored(fleet):
    _, proxy, _, _ = fleet
    assert await proxy.process.stop() == 0
    (saved,) = proxy.state.rglob("snapshot.json")
    saved.write_text(saved.read_text().replace("127.0.0.1", "127.0.0.9"))

    await proxy.up()

    assert await proxy.tally(16) == {"A": 16}
    assert "do not match" in proxy.process.output()


async def test_a_damaged_snapshot_in_redis_is_refused(fleet):
    redis, proxy, _, _ = fleet
    proxy.control.process.kill()

    newer = json.dumps(redis.head() | {"version": 9})
    redis.client.hset("fairkeel:snapshot", mapping={"head": newer, "routes": '{"routes":[]}'})

    assert "version 9" in await until(lambda: proxy.problem("snapshot"))
    assert await proxy.tally(16) == {"A": 16}
    proxy.control.process.start()
    await settles(lambda: proxy.problem("snapshot"), "")


async def test_a_proxy_is_not_ready_before_its_first_snapshot(lab):
    redis = await lab.redis()
    proxy = lab.new_proxy("proxy", "--redis", redis.url)
    proxy.process.start()
    await until(lambda: "no snapshot" in proxy.process.output())

    assert not await proxy.is_ready()
    assert await proxy.page("/healthz") == (200, "ok\n")
    assert await proxy.tally(4) == {503: 4}

    lab.control(one_backend(await lab.echoes("A")), redis.url)
    await until(proxy.is_ready)
    assert await proxy.tally(16) == {"A": 16}


async def test_a_password_and_a_database_number_work_from_both_sides(lab):
    redis = await lab.redis(password="p@ss/w:rd")
    url = f"redis://:p%40ss%2Fw%3Ard@127.0.0.1:{redis.port}/3"
    control = lab.control(one_backend(await lab.echoes("A")), url)
    proxy = await lab.proxy(url)

    assert await proxy.tally(4) == {"A": 4}
    assert set(redis.client.info("keyspace")) == {"db3"}
    assert "w:rd" not in proxy.process.output() + control.process.output()
