import pytest

from e2e.harness.waiting import until
from fairkeel.reconcile.peers import Standby
from fairkeel.store import planes
from tests.granting import configured, wan


async def standbys_seen(publisher, standby):
    for _ in range(3):
        await publisher.peers.round("first")
        await standby.peers.round("second")
    return [it.peers.standbys(it.publisher.head.publisher) for it in (publisher, standby)]


@pytest.fixture
async def pair(new_plane):
    pair = new_plane(wan()), new_plane(wan())
    for plane in pair:
        await plane.publisher.start()
    return pair


@pytest.mark.parametrize("other", [wan(limit=50), wan(cost=5), configured(api={})])
async def test_both_see_that_a_standby_differs_even_outside_the_snapshot(pair, other):
    assert await standbys_seen(*pair) == [[Standby("second", differs=False)]] * 2
    pair[1].desired.update(other, ())
    assert await standbys_seen(*pair) == [[Standby("second", differs=True)]] * 2


async def test_a_note_expires_while_others_are_renewed_and_damage_is_skipped(redis, pair):
    publisher, _ = pair
    await standbys_seen(*pair)
    redis.client.hset(planes.KEY, mapping={"junk": "x", "odd": f"{redis.now_ms()} [1"})

    async def is_alone():
        await publisher.peers.round("first")
        return not publisher.peers.standbys(publisher.publisher.head.publisher)

    await until(is_alone)
