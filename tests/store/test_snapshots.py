from dataclasses import replace

import pytest

from fairkeel.store import snapshots
from fairkeel.store.errors import NewerFormat
from fairkeel.store.lease import Lease
from fairkeel.store.snapshots import HASH_KEY, STREAM_KEY, Head, SnapshotStore, Stored


@pytest.fixture
def store(connection):
    return SnapshotStore(connection)


@pytest.fixture
async def head(connection):
    lease = Lease(connection)
    await lease.hold()
    return Head(1, 1, "first", lease.holder, overrides=7)


def last_change(redis):
    return redis.client.xrevrange(STREAM_KEY, count=1)[0][1]


async def test_a_change_is_applied_and_announced(redis, store, head):
    assert await store.write(head, replaces="", base="", changes={"a": "1", "b": "2"})
    assert last_change(redis) == {"head": head.encode(), "base": ""}

    second, changes = replace(head, version=2, digest="second"), {"a": "", "c": "3"}
    assert await store.write(second, replaces=head.encode(), base="first", changes=changes)

    assert await store.read() == Stored(second.encode(), second, {"b": "2", "c": "3"})
    assert last_change(redis) == {"head": second.encode(), "base": "first", **changes}


async def test_nothing_is_written_without_the_lease_or_over_an_unseen_head(redis, store, head):
    assert not await store.write(replace(head, publisher="x"), replaces="", base="", changes={})
    assert not await store.write(head, replaces="another", base="", changes={"a": "1"})
    assert not redis.client.exists(HASH_KEY, STREAM_KEY)


@pytest.mark.parametrize(
    "changes",
    [{str(number): "x" for number in range(10_000)}, {"a": "x" * (snapshots.MAX_DELTA_CHARS + 1)}],
    ids=["many", "long"],
)
async def test_a_large_change_is_announced_without_its_parts(redis, store, head, changes):
    assert await store.write(head, replaces="", base="old", changes=changes)
    assert last_change(redis) == {"head": head.encode(), "base": ""}
    assert (await store.read()).parts == changes


async def test_the_stream_is_bounded(redis, store, head):
    for replaces in ["", *[head.encode()] * 70]:
        assert await store.write(head, replaces=replaces, base="", changes={})
    assert redis.client.xlen(STREAM_KEY) == snapshots.STREAM_LENGTH


async def test_keys_of_another_type_are_replaced(redis, store, head):
    redis.client.mset({HASH_KEY: "x", STREAM_KEY: "x"})
    assert await store.read() == Stored("", None, {})
    assert await store.write(head, replaces="", base="", changes={"a": "1"})
    assert await store.read_head() == head


@pytest.mark.parametrize("text", [b"\xff{", b"[]", b"[" * 10_000, b'{"format":1,"version":0}'])
async def test_a_damaged_head_can_be_replaced(redis, store, head, text):
    redis.client.hset(HASH_KEY, "head", text)
    stored = await store.read()
    assert stored.head is None
    assert await store.write(head, replaces=stored.head_text, base="", changes={})


async def test_a_head_need_not_name_overrides(redis, store):
    redis.client.hset(HASH_KEY, "head", '{"format":1,"version":4,"digest":"d","publisher":"p"}')
    assert await store.read_head() == Head(1, 4, "d", "p", overrides=0)


async def test_a_newer_format_is_refused(redis, store):
    redis.client.hset(HASH_KEY, "head", '{"format":2}')
    for read in (store.read, store.read_head):
        with pytest.raises(NewerFormat, match="snapshot of format 2"):
            await read()
