import pytest

from fairkeel.model.overrides import Key, Override
from fairkeel.store.errors import NewerFormat
from fairkeel.store.overrides import HASH_KEY, OverrideStore, StoredOverrides

A, B = Key("weight", "api/127.0.0.1:9001"), Key("weight", "api/[::1]:9002")
NONE = StoredOverrides()


@pytest.fixture
def store(connection):
    return OverrideStore(connection)


async def test_the_stored_format(redis, store):
    stored = NONE.changed(5, {A: Override(0), B: Override(3, 1234)})
    before = redis.now_ms()
    assert await store.replace(NONE, stored)

    assert redis.client.hgetall(HASH_KEY) == {
        "format": "1",
        "revision": "5",
        "weight/api/127.0.0.1:9001": '{"value":0}',
        "weight/api/[::1]:9002": '{"value":3,"expires":1234}',
    }
    found, now_ms = await store.read()
    assert found.entries == {A: Override(0), B: Override(3, 1234)}
    assert before <= now_ms <= redis.now_ms()


async def test_a_write_over_an_unseen_revision_does_nothing(store):
    first = NONE.changed(5, {A: Override(0)})
    await store.replace(NONE, first)
    assert not await store.replace(NONE, NONE.changed(6, {B: Override(1)}))
    assert (await store.read())[0] == first


async def test_a_newer_format_is_neither_read_nor_written(redis, store):
    redis.client.hset(HASH_KEY, mapping={"format": 2, "revision": 5})
    with pytest.raises(NewerFormat, match="overrides of format 2"):
        await store.read()
    assert not await store.replace(StoredOverrides(5), NONE.changed(6, {A: Override(0)}))
    assert redis.client.hgetall(HASH_KEY) == {"format": "2", "revision": "5"}


@pytest.mark.parametrize(
    "text",
    [
        b"\xff",
        "",
        "3",
        "{}",
        "[" * 10_000,
        '{"value":-1}',
        '{"value":true}',
        '{"value":1.5}',
        '{"value":1000001}',
        '{"value":1,"expires":"soon"}',
        '{"value":1,"expires":99999999999999999999}',
    ],
    ids=lambda text: repr(text[:30]),
)
async def test_a_damaged_entry_spoils_no_other(redis, store, text):
    redis.client.hset(HASH_KEY, mapping={"/".join(A): text, "/".join(B): '{"value":2}'})
    assert (await store.read())[0].entries == {A: None, B: Override(2)}


async def test_an_unknown_kind_is_kept(redis, store):
    redis.client.hset(HASH_KEY, mapping={"format": 1, "revision": 5, "colour/api": "blue"})
    found, _ = await store.read()
    assert found.entries == {}
    assert await store.replace(found, found.changed(6, {A: Override(0)}))
    assert redis.client.hget(HASH_KEY, "colour/api") == "blue"


async def test_a_key_of_another_type_is_replaced(redis, store):
    redis.client.set(HASH_KEY, "x")
    assert (await store.read())[0] == NONE
    assert await store.replace(NONE, NONE.changed(1, {A: Override(0)}))
