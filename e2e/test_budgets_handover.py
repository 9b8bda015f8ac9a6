"""A limit holds, and its capacity is not lost, whatever joins, leaves or fails."""

import json

import pytest

from e2e.harness.admission import holds, one_level
from e2e.harness.budgets import (
    Fleet,
    all_advance,
    ask,
    figures,
    finish,
    sharing,
    statuses,
)
from e2e.harness.waiting import settles, until

GRANTS = "fairkeel:grants:1"


@pytest.fixture
async def fleet(lab, echo):
    """Its budget has room for 6 requests, and its policy for 10."""
    config = sharing(
        echo,
        {"wan": {"limit": 60}},
        {"shop": {"seats": 10, **one_level()}},
        api={"uses": {"wan": 10}, "flowPolicy": "shop"},
        seated={"flowPolicy": "shop"},
    )
    return await Fleet(lab).start(config)


def stored(fleet):
    """Each proxy's granted requests, by its id."""
    fields = fleet.redis.client.hgetall(GRANTS)
    grants = {id: json.loads(text) for id, text in fields.items() if f"epoch:{id}" in fields}
    return {id: grant["backends"].get("api", 0) for id, grant in grants.items()}


def saved(proxy):
    [path] = proxy.state.rglob("snapshot.json.grant")
    file = json.loads(path.read_text())
    return file["id"], json.loads(file["grant"])["backends"].get("api", 0)


async def one_proxy_can_take_it_all(fleet, echo):
    tasks = ask(fleet.proxies[0], "/api", 8)
    await holds(echo, api=6)
    assert await finish(echo, tasks) == {200}


async def test_the_seats_of_a_dead_proxy_go_to_one_that_stays_busy(fleet, echo):
    dying, busy, _ = fleet.proxies
    ask(dying, "/seated", 5, tag="doomed")
    await holds(echo, doomed=5)
    ask(busy, "/seated", 12)
    await holds(echo, seated=5)

    dying.process.kill()
    await holds(echo, doomed=0, seated=10)
    assert echo.peak == 10
    await settles(lambda: len(stored(fleet)), 2)


async def test_proxies_join_restart_and_leave(fleet, echo):
    one, two, three = fleet.proxies
    async with fleet.flood("/api", clients=6, proxies=[one]) as steady:
        four = await fleet.new_proxy()
        async with fleet.flood("/api", proxies=[two, three, four]) as others:
            await all_advance(steady + others)

        id, _ = saved(two)
        two.process.kill()
        await two.up()
        assert await three.process.stop() == 0
        async with fleet.flood("/api", proxies=[two, four]) as later:
            await all_advance(steady + later)

    assert statuses(steady + others + later) == {200}
    await settles(lambda: stored(fleet).keys(), {saved(one)[0], id, saved(four)[0]})
    await one_proxy_can_take_it_all(fleet, echo)
    assert echo.peak == 6


async def test_the_control_plane_restarts_and_is_taken_over(fleet, echo):
    def allocator():
        return fleet.redis.client.get("fairkeel:allocator").partition(":")[0]

    async with fleet.flood("/api") as replies:
        await all_advance(replies)
        first = allocator()
        assert await fleet.control.process.stop() == 0
        fleet.control.process.start()
        await until(lambda: allocator() != first)
        await all_advance(replies)

        second, standby = allocator(), await fleet.standby()
        await figures(standby, "budgets", "wan", limit=60, granted=60)
        fleet.control.process.kill()
        await until(lambda: allocator() != second)
        await all_advance(replies)

    assert statuses(replies) == {200}
    await one_proxy_can_take_it_all(fleet, echo)
    assert echo.peak == 6


async def test_redis_is_emptied_with_and_without_a_control_plane_that_remembers(fleet, echo):
    async with fleet.flood("/api") as replies:
        await all_advance(replies)
        fleet.redis.client.flushall()
        await settles(lambda: len(stored(fleet)), 3)
        await all_advance(replies)

        fleet.control.process.kill()
        fleet.redis.client.flushall()
        fleet.control.process.start()
        await settles(lambda: len(stored(fleet)), 3)
        await all_advance(replies)

    assert statuses(replies) == {200}
    await one_proxy_can_take_it_all(fleet, echo)
    assert echo.peak == 6


async def test_without_redis_and_the_control_plane_all_keep_their_grants(fleet, echo):
    tasks = fleet.ask("/api", 2)
    await holds(echo, api=6)
    await settles(lambda: [saved(proxy)[1] for proxy in fleet.proxies], [2, 2, 2])
    fleet.control.process.kill()
    fleet.redis.kill()
    assert await finish(echo, tasks) == {200}

    async with fleet.flood("/api", clients=4) as replies:
        await all_advance(replies, by=20)
    assert statuses(replies) == {200}

    fleet.proxies[0].process.kill()
    await fleet.proxies[0].up()
    tasks = fleet.ask("/api", 4)
    await holds(echo, api=6)
    assert await finish(echo, tasks) == {200}
    assert echo.peak == 6


async def test_a_budget_is_added_to_a_proxy_that_runs_alone_and_outlives_a_restart(lab, echo):
    proxy = await lab.run(sharing(echo, api={}), workers=2)
    # It has room for more requests than a grant can name.
    vast = {"wan": {"limit": 10**12}}
    await proxy.apply(sharing(echo, vast, api={"uses": {"wan": 0.000001}}))
    assert await proxy.tally(3, "/api") == {"A": 3}

    proxy.control.write(sharing(echo, {"wan": {"limit": 1}}, api={"uses": {"wan": 0.1}}))
    await figures(proxy.control, "backends", "api", granted=10)
    assert await proxy.process.stop() == 0
    await proxy.up()
    tasks = ask(proxy, "/api", 14)
    await holds(echo, api=10)
    assert await finish(echo, tasks) == {200}
    assert echo.peak == 10
    assert "damaged" not in proxy.process.output()
