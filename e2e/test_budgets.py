"""Budgets hold across backends and across three proxies."""

import json

import pytest

from e2e.harness.admission import by_path, holds, level, one_level, refusal, shows
from e2e.harness.budgets import (
    Fleet,
    all_advance,
    ask,
    budgets_of,
    demand_is,
    figures,
    finish,
    hang_up,
    meter,
    patiently,
    sharing,
    statuses,
)
from e2e.harness.waiting import settles, until

WAN = {"wan": {"limit": 100}}


async def turn_over(echo, **expected):
    """Ends held requests, a few at a time, until their successors make up this mix."""

    def is_reached():
        for tag, count in expected.items():
            echo.release(tag, 1 if echo.held(tag) > count else 0)
        return all(echo.held(tag) == count for tag, count in expected.items())

    await until(is_reached)


async def test_two_backends_split_a_budget_and_follow_a_cost_that_changes_under_load(lab, echo):
    config = patiently(echo, WAN, a={"uses": {"wan": 10}}, b={"uses": {"wan": 5}})
    fleet, watch = await Fleet(lab).start(config), meter(echo, a=10, b=5)

    tasks = fleet.ask("/a", 10)
    await holds(echo, a=10)
    tasks += fleet.ask("/b", 15)
    await figures(fleet.control, "budgets", "wan", limit=100, use=100, demand=525)
    await turn_over(echo, a=5, b=10)
    assert watch.peak == 100
    await figures(fleet.control, "backends", "b", running=10, allowed=10, granted=10)
    await demand_is(fleet.control, "b", 10, part="_allowed")

    assert await fleet.command("set", "cost/a/wan=25").exited() == 0
    await figures(fleet.control, "backends", "a", running=5, allowed=2)
    assert echo.held("a") == 5, "nothing that runs is interrupted"

    async def use_after_turning_over():
        # Until those beyond one proxy's grant have ended, another may still fill its own.
        await turn_over(echo, a=2, b=10)
        wan = (await budgets_of(fleet.control))["budgets"]["wan"]
        return wan["use"], wan["granted"], echo.held("a")

    await settles(use_after_turning_over, (100, 100, 2))

    watch = meter(echo, a=25, b=5)
    assert await finish(echo, tasks) == {200}
    async with fleet.flood("/a", "/b") as replies:
        await all_advance(replies)
    assert statuses(replies) == {200}
    assert watch.peak <= 100


async def test_a_request_that_lacks_one_budget_takes_nothing_of_the_other(lab, echo):
    config = sharing(
        echo,
        {"a": {"limit": 6}, "b": {"limit": 1}},
        {"impatient": {"seats": 300, **one_level(queueLengthLimit=0)}},
        both={"uses": {"a": 1, "b": 1}, "flowPolicy": "impatient"},
        only_a={"uses": {"a": 1}},
        only_b={"uses": {"b": 1}},
    )
    fleet = await Fleet(lab).start(config)
    ask(fleet.proxies[0], "/only_b")
    await holds(echo, only_b=1)

    for attempt in range(100):
        reply = await fleet.proxies[attempt % 3].request("/both")
        assert refusal(reply) == (429, "concurrency-limit")

    await figures(fleet.control, "budgets", "a", use=0)
    fleet.ask("/only_a", 3)
    await holds(echo, only_a=6)
    assert echo.seen == 7


async def test_waiters_for_a_budget_keep_their_priority_and_hold_up_no_other_backend(lab, echo):
    # With no shares, both levels only borrow, and so their priorities alone decide.
    policy = by_path(low=level(0, priority=10), high=level(0, priority=1))
    policy["priorityLevels"]["catch-all"] = level(1)
    for schema in policy["flowSchemas"]:
        schema["match"] = [{"pathPrefix": [f"/{it}/{schema['name']}" for it in ("wan", "free")]}]
    config = sharing(
        echo,
        {"wan": {"limit": 1}},
        {"shop": {"seats": 30, **policy}},
        wan={"uses": {"wan": 1}, "flowPolicy": "shop"},
        free={"flowPolicy": "shop"},
    )
    fleet, watch = await Fleet(lab).start(config), meter(echo, wan=1)
    proxy = fleet.proxies[0]

    tasks = ask(proxy, "/wan/first")
    await holds(echo, wan=1)
    tasks += ask(proxy, "/wan/low", 3)
    await demand_is(fleet.control, "wan", 4)
    tasks += ask(proxy, "/wan/high", 3)
    await demand_is(fleet.control, "wan", 7)

    assert await proxy.tally(5, "/free/low") == {"A": 5}
    assert await finish(echo, tasks) == {200}
    order = [path for path in watch.paths if path.startswith("/wan")]
    assert order == ["/wan/first", *["/wan/high"] * 3, *["/wan/low"] * 3]
    assert watch.peak == 1


async def test_the_priority_policy_serves_in_order_above_a_minimum(lab, echo):
    config = patiently(
        echo,
        {"db": {"limit": 3, "policy": "priority"}},
        web={"uses": {"db": 0.5}},
        batch={"uses": {"db": 0.5}, "allocation": {"priority": 10, "min": 1}},
    )
    fleet, watch = await Fleet(lab).start(config), meter(echo, web=0.5, batch=0.5)

    fleet.ask("/batch", 10)
    await holds(echo, batch=6)
    fleet.ask("/web", 4)
    await figures(fleet.control, "backends", "batch", allowed=1, granted=1)
    await turn_over(echo, web=5, batch=1)
    assert watch.peak == 3


async def test_a_websocket_gives_back_its_seat_and_keeps_its_units(lab, echo):
    config = sharing(
        echo,
        WAN,
        {"shop": {"seats": 1, **one_level()}},
        live={"uses": {"wan": 50}, "flowPolicy": "shop"},
    )
    fleet, watch = await Fleet(lab).start(config), meter(echo, live=50)
    one, two, three = fleet.proxies

    sockets = [await one.websocket("/live"), await two.websocket("/live")]
    waiter = three.begin("/live")
    await figures(fleet.control, "budgets", "wan", use=100, demand=150)
    assert echo.seen == 2

    await sockets[0].close()
    assert (await waiter).status == 200
    assert watch.peak == 100


@pytest.mark.parametrize("before", [{}, {"flowPolicy": "old"}], ids=["none", "another"])
async def test_running_requests_keep_their_units_when_their_backend_gets_a_policy(
    lab, echo, before
):
    def config(**settings):
        policies = {name: {"seats": 30, **one_level()} for name in ("old", "shop")}
        api = {"uses": {"wan": 50}, **settings}
        return sharing(echo, WAN, policies, api=api, other={"flowPolicy": "old"})

    proxy = await lab.run(config(**before))
    tasks = ask(proxy, "/api", 2)
    await holds(echo, api=2)

    await proxy.apply(config(flowPolicy="shop"))
    tasks += ask(proxy, "/api", 2)

    await shows(proxy, held=0, waiting=2)
    await figures(proxy.control, "budgets", "wan", use=100, demand=200)
    assert (await finish(echo, tasks), echo.peak) == ({200}, 2)


async def test_a_waiter_for_a_budget_follows_its_route_to_a_backend_without_one(lab, echo):
    config = patiently(echo, WAN, api={"uses": {"wan": 100}}, spare={})
    proxy = await lab.run(config)
    tasks = ask(proxy, "/api", 2)
    await shows(proxy, policy="patient", held=1, waiting=1)

    await proxy.apply(config | {"routes": [{"backend": "spare"}]})

    await holds(echo, api=2)
    assert await finish(echo, tasks) == {200}


async def test_four_seats_hold_under_uneven_traffic_and_a_reload(lab, echo):
    config = sharing(echo, None, {"shop": {"seats": 4, **one_level()}}, api={"flowPolicy": "shop"})
    fleet = await Fleet(lab).start(config)
    busy, *quiet = fleet.proxies

    tasks = ask(busy, "/api", 6)
    await holds(echo, api=4)
    async with (
        fleet.flood("/api", clients=10, proxies=[busy]) as many,
        fleet.flood("/api", clients=1, proxies=quiet) as few,
    ):
        await busy.reload()
        assert await finish(echo, tasks) == {200}
        await all_advance(many + few)
        await busy.reload()
        await all_advance(many + few)

    assert statuses(many + few) == {200}
    assert echo.peak == 4


async def test_one_seat_serves_three_proxies_in_turn(lab, echo):
    config = sharing(echo, None, {"shop": {"seats": 1, **one_level()}}, api={"flowPolicy": "shop"})
    fleet = await Fleet(lab).start(config)

    async with fleet.flood("/api", clients=2) as replies:
        await all_advance(replies, by=3)

    assert statuses(replies) == {200}
    assert echo.peak == 1


async def test_reserved_seats_and_exempt_pushback_hold_over_the_fleet(lab, echo):
    policy = by_path(web=level(50, lendablePercent=50), batch=level(50), ops={"exempt": True})
    backends = {name: {"flowPolicy": "shop"} for name in ("web", "batch", "ops")}
    fleet = await Fleet(lab).start(
        sharing(echo, None, {"shop": {"seats": 12, **policy}}, **backends)
    )
    one, two, three = fleet.proxies

    # Of 12 seats, web has 6, and never lends 3 of them.
    watch = meter(echo, batch=1)
    ask(one, "/batch", 20), ask(two, "/batch", 20)
    await holds(echo, batch=9)
    await demand_is(fleet.control, "batch", 40)
    ask(three, "/web", 3)
    await holds(echo, web=3, batch=9)
    assert watch.peak == 9

    exempt = ask(three, "/ops", 5)
    await holds(echo, ops=5)
    await demand_is(fleet.control, "batch", 4, part="_allowed")
    await turn_over(echo, batch=4, web=3)
    watch = meter(echo, batch=1)
    while len(watch.visits) < 8:
        echo.release("batch")
        await holds(echo, batch=4)
    assert watch.peak == 4

    await hang_up(exempt)
    await holds(echo, batch=9)


async def test_proxies_that_start_together_jitter_and_refuse_no_steady_traffic(lab, echo):
    policies = {"shop": {"seats": 30, **one_level(queueLengthLimit=0)}}
    config = sharing(echo, WAN, policies, api={"flowPolicy": "shop", "uses": {"wan": 2}}, plain={})
    fleet = await Fleet(lab).start(config)
    last, early = {}, set()

    # With a fixed period of 100 ms no report would come sooner, however busy the machine.
    def has_each_reported_early():
        ends = json.loads(fleet.redis.client.hget("fairkeel:fleet:1", "alive"))
        early.update(id for id, end in ends.items() if 70 < end - last.get(id, 0) < 95)
        last.update(ends)
        return len(early) == 3

    async with fleet.flood("/plain", clients=2):
        await until(has_each_reported_early, timeout=60)
    held = fleet.ask("/plain", 2)
    await demand_is(fleet.control, "plain", 6)
    await hang_up(held)

    async with fleet.flood("/api", clients=2) as replies:
        await all_advance(replies, by=40)
    assert statuses(replies) == {200}
