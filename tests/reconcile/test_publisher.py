import pytest

from e2e.harness.waiting import until
from fairkeel.model.snapshot import render
from fairkeel.reconcile import publisher as publishing
from fairkeel.store.errors import NewerFormat, StoreError

SNAPSHOT, CHANGES, LEASE = "fairkeel:snapshot", "fairkeel:changes", "fairkeel:publisher"


@pytest.fixture
async def plane(new_plane):
    plane = new_plane(api=["127.0.0.1:9001"], web=["127.0.0.1:9002"])
    await plane.publisher.start()
    return plane


def parts(redis):
    return {name: it for name, it in redis.client.hgetall(SNAPSHOT).items() if name != "head"}


async def test_publishes_once(redis, plane):
    await plane.publisher.reconcile()
    await plane.publisher.reconcile(verify=True)

    assert parts(redis) == render(plane.desired.config).parts
    assert (redis.head()["version"], redis.client.xlen(CHANGES)) == (1, 1)


async def test_a_change_ships_only_its_parts(redis, plane, config_of):
    first = redis.head()
    plane.desired.update(config_of(api=["127.0.0.1:9001"], web=["127.0.0.1:9003"]), [])
    await plane.publisher.reconcile()

    _, change = redis.client.xrange(CHANGES)[-1]
    assert set(change) == {"head", "base", "backend/web"}
    assert (change["base"], redis.head()["version"]) == (first["digest"], 2)


async def test_a_bad_file_changes_nothing(redis, plane):
    assert not plane.desired.update(None, [])
    await plane.publisher.reconcile()
    assert (plane.desired.ok, redis.head()["version"]) == (False, 1)


async def test_an_emptied_redis_is_refilled_at_the_same_version(redis, plane, config_of):
    plane.desired.update(config_of(api=["127.0.0.1:9005"]), [])
    await plane.publisher.reconcile()
    before = redis.client.hgetall(SNAPSHOT)

    redis.client.flushall()
    await plane.publisher.reconcile()

    assert redis.client.hgetall(SNAPSHOT) == before


async def test_verifying_repairs_damaged_parts(redis, plane):
    redis.client.hset(SNAPSHOT, mapping={"backend/api": b"\xff", b"stray\xff": "x"})
    await plane.publisher.reconcile(verify=True)

    assert parts(redis) == render(plane.desired.config).parts
    assert redis.client.xrange(CHANGES)[-1][1]["base"] == ""


async def test_a_standby_writes_nothing_until_it_takes_over(redis, plane, new_plane):
    standby = new_plane(api=["127.0.0.1:9007"])
    await standby.publisher.start()
    assert (standby.publisher.role, redis.client.xlen(CHANGES)) == ("standby", 1)

    await plane.publisher.resign()
    await standby.publisher.reconcile()
    await plane.publisher.reconcile()

    assert (standby.publisher.role, plane.publisher.role) == ("publisher", "standby")
    assert parts(redis) == render(standby.desired.config).parts
    assert redis.head()["version"] == 2


async def test_a_standby_takes_an_emptied_redis_if_nobody_else_does(
    redis, plane, new_plane, monkeypatch
):
    monkeypatch.setattr(publishing, "DEFER_S", 0.05)
    standby = new_plane()
    await standby.publisher.start()
    redis.client.flushall()

    async def published():
        await standby.publisher.reconcile()
        return redis.head()

    assert (await until(published))["version"] == 2


async def test_an_outage_is_logged_once_and_ends_unaided(redis, plane, caplog):
    redis.kill()
    for _ in range(3):
        await plane.publisher.reconcile()
    assert isinstance(plane.publisher.error, StoreError)
    assert caplog.text.count("cannot use Redis") == 1

    await redis.up()
    await plane.publisher.reconcile()
    assert (plane.publisher.error, redis.head()["version"]) == (None, 1)


@pytest.mark.parametrize(
    "newer", [(SNAPSHOT, "head", '{"format":2}'), ("fairkeel:overrides", "format", "2")]
)
async def test_a_newer_format_is_left_to_the_newer_release(
    redis, plane, new_plane, config_of, newer
):
    redis.client.hset(*newer)
    before = redis.client.hgetall(SNAPSHOT)
    plane.desired.update(config_of(api=["127.0.0.1:9005"]), [])

    await plane.publisher.reconcile()
    with pytest.raises(NewerFormat):
        await new_plane().publisher.start()

    assert isinstance(plane.publisher.error, NewerFormat)
    assert not redis.client.exists(LEASE)
    assert redis.client.hgetall(SNAPSHOT) == before
