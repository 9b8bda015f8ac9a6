import asyncio

import pytest

from e2e.harness.waiting import until
from fairkeel.model.overrides import Key, Override
from fairkeel.store.lease import Lease
from fairkeel.store.overrides import HASH_KEY, OverrideStore

A, B = Key("weight", "api/127.0.0.1:9001"), Key("weight", "api/127.0.0.1:9002")


async def put(plane, key, value):
    await plane.tracked.change(lambda: {key: None if value is None else Override(value)})


@pytest.fixture
async def plane(new_plane):
    """It has published a weight of 5 for A."""
    plane = new_plane()
    await plane.publisher.start()
    await put(plane, A, 5)
    await plane.publisher.reconcile()
    return plane


@pytest.fixture
async def standby(plane, new_plane):
    standby = new_plane()
    await standby.publisher.start()
    return standby


async def test_a_successor_never_publishes_without_them(redis, plane, new_plane):
    await plane.publisher.resign()
    await new_plane(api=["127.0.0.1:9001"]).publisher.start()
    assert redis.history() == [[5, 1], [5]]


async def test_a_takeover_sees_the_last_change_before_it(redis, plane, standby, monkeypatch):
    hold = Lease.hold

    async def change_and_hand_over(lease):
        monkeypatch.undo()
        await put(plane, A, 6)
        await plane.publisher.reconcile()
        await plane.publisher.resign()
        return await hold(lease)

    monkeypatch.setattr(Lease, "hold", change_and_hand_over)
    await standby.publisher.reconcile()

    assert standby.publisher.role == "publisher"
    assert redis.history() == [[5, 1], [6, 1]]


async def test_a_standbys_change_is_published_in_the_next_round(redis, plane, standby):
    await put(standby, B, 0)
    await plane.publisher.reconcile()
    assert redis.weights() == [5, 0]
    assert redis.head()["overrides"] == standby.tracked.revision


async def test_a_change_without_effect_is_acknowledged_in_the_same_version(redis, plane):
    await put(plane, B, 1)
    await plane.publisher.reconcile()
    assert (redis.head()["version"], redis.head()["overrides"]) == (2, plane.tracked.revision)


async def test_an_endpoint_that_returns_has_its_weight(redis, plane, config_of):
    for endpoints in (["127.0.0.1:9002"], ["127.0.0.1:9001", "127.0.0.1:9002"]):
        plane.desired.update(config_of(api=endpoints), [])
        await plane.publisher.reconcile()
    assert redis.history() == [[5, 1], [1], [5, 1]]


async def test_an_emptied_redis_is_refilled(redis, plane):
    before = redis.client.hgetall(HASH_KEY)
    redis.client.flushall()
    await plane.publisher.reconcile()

    assert redis.client.hgetall(HASH_KEY) == before
    assert (redis.weights(), redis.client.xlen("fairkeel:changes")) == ([5, 1], 1)


async def test_a_write_to_an_emptied_redis_keeps_the_others(redis, plane):
    redis.client.flushall()
    await put(plane, B, 0)
    await plane.publisher.reconcile()
    assert redis.weights() == [5, 0]


async def test_a_stale_standby_does_not_roll_an_emptied_redis_back(redis, plane, standby):
    await put(plane, A, 6)
    await plane.publisher.reconcile()
    redis.client.flushall()

    await standby.publisher.reconcile()
    assert redis.head() is None
    await plane.publisher.reconcile()
    assert redis.weights() == [6, 1]


async def test_what_is_cleared_stays_cleared(redis, plane, standby):
    backup = redis.client.dump(HASH_KEY)
    await put(plane, A, None)
    await standby.publisher.reconcile()
    redis.client.restore(HASH_KEY, 0, backup, replace=True)
    await plane.publisher.reconcile()

    assert redis.weights() == [1, 1]
    assert set(redis.client.hkeys(HASH_KEY)) == {"format", "revision"}


async def test_concurrent_writers_lose_nothing(plane, standby):
    keys = [Key("weight", f"api/127.0.0.1:{port}") for port in range(1, 41)]
    await asyncio.gather(*(put((plane, standby)[i % 2], key, i) for i, key in enumerate(keys)))
    await plane.tracked.sync()
    assert plane.tracked.live == {A: Override(5)} | {k: Override(i) for i, k in enumerate(keys)}


async def test_an_expired_entry_ends_and_goes_with_the_next_write(redis, plane):
    await plane.tracked.change(lambda: {A: Override(0, plane.tracked.now_ms + 50)})

    async def expired():
        await plane.publisher.reconcile()
        return redis.weights() == [1, 1]

    await until(expired)
    await put(plane, B, 2)
    assert not redis.client.hexists(HASH_KEY, "/".join(A))


async def test_a_damaged_entry_is_skipped_and_logged_once(redis, plane, caplog):
    redis.client.hset(HASH_KEY, "/".join(B), "{")
    for _ in range(2):
        await plane.publisher.reconcile(verify=True)

    assert (redis.weights(), plane.tracked.damaged) == ([5, 1], [B])
    assert caplog.text.count("damaged override") == 1


async def test_a_slow_trusting_sync_does_not_undo_a_verified_one(redis, plane, monkeypatch):
    read = OverrideStore.read

    async def overtaken(store, known):
        answer = await read(store, known)
        if known:
            redis.client.hset(HASH_KEY, "/".join(B), "{")
            await plane.tracked.sync(verify=True)
        return answer

    monkeypatch.setattr(OverrideStore, "read", overtaken)
    await plane.tracked.sync()
    assert plane.tracked.damaged == [B]
