import pytest

from fairkeel.store.lease import KEY, TTL_MS, Lease


async def test_has_one_holder_until_that_one_releases_it(connection):
    first, second = Lease(connection), Lease(connection)
    assert [await first.hold(), await second.hold(), await first.hold()] == [True, False, True]
    await second.release()
    assert not await second.hold()
    await first.release()
    assert await second.hold()


async def test_holding_renews_it(redis, connection):
    lease = Lease(connection)
    await lease.hold()
    redis.client.pexpire(KEY, 10**6)
    await lease.hold()
    assert 0 < redis.client.pttl(KEY) <= TTL_MS


async def test_one_that_is_alone_does_not_wait_for_its_predecessor(connection):
    await Lease(connection).hold()
    assert await Lease(connection, alone=True).hold()


@pytest.mark.parametrize("damage", [("SET", KEY, "for ever"), ("LPUSH", KEY, "a list")])
async def test_a_damaged_key_blocks_nobody(connection, damage):
    await connection.call(*damage)
    assert await Lease(connection).hold()
