"""seatsPerEndpoint: no endpoint holds more than its seats."""

import asyncio
import hashlib

from e2e.harness.admission import (
    Watch,
    by_path,
    finish,
    holds,
    is_at_rest,
    level,
    one_level,
    policed,
    refusal,
    shows,
)
from e2e.harness.client import tally
from e2e.harness.control import backend, one_backend
from e2e.harness.ports import free_address
from e2e.harness.waiting import settles, until

NO_EJECTION = {"outlierEjection": {"enabled": False}}


def pool(seats, **settings):
    return {"seatsPerEndpoint": seats, **one_level(queueLengthLimit=200, **settings)}


def wide(width):
    match = [{"pathPrefix": "/wide"}]
    return {
        "flowSchemas": [
            {"name": "wide", "priorityLevel": "catch-all", "width": width, "match": match}
        ]
    }


async def test_seats_follow_a_pool_from_two_endpoints_to_forty_and_back(lab):
    echoes = await lab.echoes(40, delay=0.02)
    proxy = await lab.run(policed(echoes[:2], pool(2)))

    async def serves(count):
        goal = len(replies) + count
        await until(lambda: len(replies) >= goal)

    async with proxy.load(100) as replies:
        await serves(50)
        await proxy.apply(policed(echoes, pool(2)))
        await serves(300)
        for echo in echoes:
            echo.slots = 1  # The second request waits in the endpoint, so the pool fills.
        await until(lambda: all(echo.peak >= 2 for echo in echoes))
        for echo in echoes:
            echo.slots = 0
        await proxy.apply(policed(echoes[:2], pool(2)))
        await shows(proxy, nominal=4, held=4)
        await settles(lambda: sum(echo.active for echo in echoes[2:]), 0)
        await serves(50)

    assert set(tally(replies)) == {echo.name for echo in echoes}
    assert {echo.peak for echo in echoes} == {2}
    await until(lambda: is_at_rest(proxy))


async def test_free_seats_refuse_nobody_at_a_start_or_under_a_new_policy(lab):
    echo = await lab.echo("A")
    policy = {"seatsPerEndpoint": 8, **one_level(queueLengthLimit=0)}
    proxy = await lab.run(policed([echo], policy))

    async with proxy.load(2) as replies:
        await shows(proxy, nominal=8)
        await proxy.apply(one_backend([echo], flowPolicy="new") | {"flowPolicies": {"new": policy}})
        await shows(proxy, policy="new", nominal=8)
        goal = len(replies) + 200
        await until(lambda: len(replies) > goal)

    assert set(tally(replies)) == {"A"}


async def test_requests_on_an_endpoint_that_has_left_do_not_idle_the_others(lab):
    a, b = await lab.echoes("AB")
    proxy = await lab.run(policed([a], pool(2)))
    for _ in range(6):
        proxy.begin("/?hold=x")
    await shows(proxy, held=2, waiting=4)

    await proxy.apply(policed([b], pool(2)))
    await holds(b, x=2)
    await proxy.apply(policed([a, b], pool(2)))
    await shows(proxy, nominal=4)
    a.release(count=1)

    await settles(lambda: (a.seen, a.held()), (3, 2))
    assert a.peak == b.peak == 2


async def test_wide_requests_get_their_seats_on_one_endpoint_among_narrow_ones(lab):
    echoes = await lab.echoes("ABC", delay=0.01)
    watches = [Watch(it, width=lambda visit: 4 if visit.target == "/wide" else 1) for it in echoes]
    proxy = await lab.run(policed(echoes, pool(4) | wide(9) | {"fairBy": "path"}))

    async with proxy.load(20, "/narrow") as narrows, proxy.load(4, "/wide") as wides:
        await until(lambda: len(wides) >= 40 and len(narrows) >= 200)

    assert set(tally(narrows + wides)) == set("ABC")
    assert [watch.peak for watch in watches] == [4, 4, 4]
    await until(lambda: is_at_rest(proxy))


async def test_a_wide_request_takes_the_first_endpoint_that_empties(lab):
    echoes = await lab.echoes("AB")
    proxy = await lab.run(policed(echoes, pool(2) | wide(2)))

    # Several times, as it may happen to be waiting for that very endpoint.
    for first in (*echoes, *echoes[::-1]):
        await proxy.hold(2, echoes)
        request = proxy.begin("/wide")
        await shows(proxy, held=4)
        first.release()
        assert (await request).name == first.name
        for echo in echoes:
            echo.release()
        await shows(proxy, held=0)


async def test_two_backends_on_one_policy_each_keep_to_their_own_endpoints(lab):
    a, b, shared = echoes = await lab.echoes("ABS")
    config = policed([a, shared], pool(2))
    config["routes"].append({"path": "/other", "backend": "other"})
    config["backends"]["other"] = backend([b, shared], flowPolicy="shop")
    proxy = await lab.run(config)

    requests = [proxy.begin("/?hold=x") for _ in range(10)]
    await shows(proxy, nominal=6, held=4, waiting=6)
    await settles(lambda: [echo.held() for echo in echoes], [2, 0, 2])
    assert (await proxy.request("/other")).name == "B"

    requests += [proxy.begin("/other?hold=x") for _ in range(10)]
    await holds(b, x=2)

    assert set(await finish(requests, *echoes)) == set("ABS")
    assert [echo.peak for echo in echoes] == [2, 2, 2]


async def test_a_request_whose_endpoint_refuses_waits_for_room_on_another(lab):
    echo, body = await lab.echo("A"), bytes(range(256)) * 1000
    config = policed([echo, free_address(), free_address()], pool(2), **NO_EJECTION)
    proxy = await lab.run(config)
    await proxy.hold(2, [echo])

    get = proxy.begin("/a/./b%20c?d")
    posts = [proxy.begin(method="POST", data=data) for data in (body, b"small")]
    await until(lambda: proxy.process.output().count("no live upstreams") >= 3)
    await shows(proxy, held=5)
    echo.release()

    assert (await get).echo["target"] == "/a/b%20c?d"
    assert (await get).headers["X-Fairkeel-Priority-Level"] == "catch-all"
    assert [(await post).echo["body_sha256"] for post in posts] == [
        hashlib.sha256(data).hexdigest() for data in (body, b"small")
    ]
    assert (echo.seen, echo.peak) == (5, 2)
    await shows(proxy, held=0)


async def test_newcomers_do_not_overtake_a_request_that_waits_for_another_endpoint(lab):
    echo, dead = await lab.echo("A"), free_address()
    watch = Watch(echo)
    proxy = await lab.run(policed([echo, dead], pool(1), **NO_EJECTION))

    for turn in (1, 2, 3):
        await proxy.hold(1, [echo])
        older, seen = proxy.begin("/older"), len(watch.visits)
        await shows(proxy, held=2)
        newer = [proxy.begin("/newer") for _ in range(8)]
        await shows(proxy, waiting=8)
        echo.release()

        assert tally(await asyncio.gather(older, *newer)) == {"A": 9}
        assert watch.paths[seen] == "/older", turn
        await shows(proxy, held=0)


async def test_the_wait_for_another_endpoint_ends_at_the_queue_timeout(lab):
    echo = await lab.echo("A")
    config = policed([echo, free_address()], pool(1, queueTimeout="1s"), **NO_EJECTION)
    proxy = await lab.run(config)
    await proxy.hold(1, [echo])

    assert refusal(await proxy.request(method="POST", data=b"x")) == (429, "time-out")
    await shows(proxy, held=1, waiting=0)
    assert echo.seen == 1


async def test_an_endpoint_that_stops_listening_under_load_fails_no_request(lab):
    *_, failing = echoes = await lab.echoes("ABC", delay=0.01)
    await failing.stop_listening()
    proxy = await lab.run(policed(echoes, pool(2), outlierEjection={"baseTime": "200ms"}))

    async with proxy.load(8) as gets, proxy.load(8, method="POST", data=b"x") as posts:
        await shows(proxy, nominal=4)
        await until(lambda: min(len(gets), len(posts)) > 50)
        await failing.start()
        await until(lambda: failing.seen > 20)

    assert set(tally(gets + posts)) == set("ABC")
    assert max(echo.peak for echo in echoes) == 2


async def test_an_exempt_request_goes_to_a_full_endpoint(lab):
    echo = await lab.echo("A")
    levels = by_path(ops={"exempt": True}, web=level(1))
    proxy = await lab.run(policed([echo], {"seatsPerEndpoint": 1, **levels}))
    await proxy.hold(1, [echo], path="/web")

    assert (await proxy.request("/ops")).status == 200
    assert echo.peak == 2
