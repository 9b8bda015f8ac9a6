import asyncio
import json

import pytest

from e2e.harness.waiting import until
from fairkeel.allocation.allocator import Allocator
from tests.granting import FLEET, GRANTS, Rig, configured, wan


@pytest.fixture
async def rig(redis, new_plane):
    """Past its grace, with two busy proxies."""
    rig = await Rig(redis, new_plane(wan())).start()
    rig.demand = {"one": 20, "two": 20}
    await rig.run(5)
    assert rig.granted() == {"one": 5, "two": 5}
    return rig


def bell(redis):
    return redis.client.xrange("fairkeel:bell")


async def test_nothing_is_granted_or_settled_during_the_grace(redis, new_plane):
    rig = await Rig(redis, new_plane(wan())).start()
    rig.demand = {"one": 20}
    await rig.run(2.5)
    assert not redis.client.exists(GRANTS)

    await rig.run(1.5)
    assert rig.granted() == {"one": 10}
    assert redis.client.hget(GRANTS, "format") == "1"


async def test_alone_it_grants_at_once(redis, new_plane):
    rig = await Rig(redis, new_plane(wan()), alone=True).start()
    rig.demand = {"one": 0}
    await rig.run()
    assert rig.granted() == {"one": 10}


async def test_with_no_limits_it_leaves_redis_alone_and_a_first_one_meets_no_grace(
    redis, new_plane
):
    rig = await Rig(redis, new_plane(configured(api={}))).start()
    redis.client.config_resetstat()
    for _ in range(8):
        rig.now += 0.5
        assert not await rig.plane.granter.round()
    assert "cmdstat_eval" not in redis.client.info("commandstats")

    rig.plane.desired.update(wan(), ())
    rig.demand = {"one": 0}
    await rig.run()
    assert rig.granted() == {"one": 10}


async def test_only_a_new_grant_rings_the_bell(redis, rig):
    before = bell(redis)
    await rig.run(2)
    assert bell(redis) == before

    rig.demand["two"] = 0
    await rig.run(3)
    assert rig.granted() == {"one": 10, "two": 0}
    assert bell(redis) != before


async def test_a_silent_proxy_loses_its_grant_and_its_fields(redis, rig):
    del rig.demand["two"]
    await rig.run(2)
    assert rig.granted() == {"one": 5}
    await rig.run(2)
    assert rig.granted() == {"one": 10}
    assert set(redis.client.hkeys(GRANTS)) == {"format", "one", "epoch:one"}


@pytest.mark.parametrize("text", ["{", '{"epoch": 1, "backends": {"api": {"use": -1}}}', b"\xff"])
async def test_a_damaged_report_leaves_the_last_one_standing(rig, caplog, text):
    rig.damage["two"] = text
    rig.demand["one"] = 2
    await rig.run(5)
    assert rig.granted()["two"] >= 5
    assert rig.plane.granter.figures.backends["api"].demand == 22
    assert caplog.text.count("damaged report of proxy two") == 1


async def test_names_that_the_configuration_lacks_are_harmless(rig):
    level = {"held": 10**13, "use": 3, "width": 10**13, "want": {"api": [1, 0], "x": [10**13] * 2}}
    policy = {"capacity": 10**13, "use": 10**13, "levels": {"catch-all": level, "y": level}}
    policies, backends = {"uses/api": policy, "z": policy}, {"x": {"use": 1, "running": 7}}
    rig.damage["two"] = json.dumps({"epoch": 99, "policies": policies, "backends": backends})
    await rig.run(2)
    assert rig.grant("two")["epoch"] > 99
    assert rig.granted()["one"] >= 5


@pytest.mark.parametrize("loss", [("FLUSHALL",), ("DEL", GRANTS), ("SET", GRANTS, "text")])
async def test_lost_grants_are_written_again_and_the_grace_restarts(redis, rig, caplog, loss):
    before = rig.grant("one")
    rig.demand = {}
    redis.client.execute_command(*loss)
    await rig.run(2.5)

    assert rig.grant("one") == before
    assert not redis.client.hexists(GRANTS, "format")
    assert caplog.text.count("lost the latest grants") == 1


async def test_a_redis_that_is_rolled_back_gets_the_latest_grants(redis, rig, caplog):
    old = {key: redis.client.dump(key) for key in (GRANTS, "fairkeel:allocator")}
    rig.demand["two"] = 0
    await rig.run(3)
    for key, value in old.items():
        redis.client.restore(key, 0, value, replace=True)

    await rig.run()
    assert rig.granted() == {"one": 10, "two": 0}
    assert "lost the latest grants" in caplog.text


async def test_silence_does_not_count_while_redis_is_down(redis, rig):
    redis.client.save()
    redis.kill()
    for _ in range(20):
        rig.now += 0.5
        assert await rig.plane.granter.round()
    assert rig.plane.granter.figures is None

    await redis.up()
    del rig.demand["two"]
    await rig.run(2)
    assert rig.granted() == {"one": 5}


async def test_a_deposed_control_plane_writes_nothing_and_later_starts_afresh(
    redis, rig, new_plane
):
    redis.client.delete("fairkeel:publisher")
    other = await Rig(redis, new_plane(wan(limit=40))).start()
    other.demand = {"three": 20}
    await other.run(5)
    stored = redis.client.hgetall(GRANTS)

    await rig.plane.granter.round()
    assert rig.plane.publisher.role == "publisher", "it has not noticed"
    assert redis.client.hgetall(GRANTS) == stored
    assert rig.plane.granter.figures is None

    await other.plane.publisher.resign()
    await rig.run(2)
    assert redis.client.hgetall(GRANTS) == stored


async def test_the_loop_outlives_a_fault_in_the_allocator(redis, new_admin, monkeypatch, caplog):
    plane = (await new_admin(config=wan())).plane
    rig = await Rig(redis, plane, alone=True).start()
    redis.report(one={})
    assert not redis.client.hexists(FLEET, "demand:one")

    with monkeypatch.context() as patch:
        patch.setattr(Allocator, "step", lambda *_: 1 / 0)
        loop = asyncio.create_task(plane.granter.run())
        await until(lambda: "allocation failed" in caplog.text)
    try:
        await until(lambda: rig.grant("one"))
    finally:
        loop.cancel()
