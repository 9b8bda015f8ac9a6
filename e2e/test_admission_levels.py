"""How levels and flows share the seats."""

import asyncio
from collections import Counter

from e2e.harness.admission import (
    Watch,
    by_path,
    holds,
    level,
    one_level,
    policed,
    refusal,
    shows,
)
from e2e.harness.client import tally
from e2e.harness.lines import lines_to
from e2e.harness.waiting import until


def begin(proxy, count, name):
    return [proxy.begin(f"/{name}?hold={name}") for _ in range(count)]


def share_of(path, visits):
    """Of the time that the backend spent on them."""
    seconds = Counter()
    for visit in visits:
        seconds[visit.target.partition("?")[0]] += visit.ended - visit.arrived
    return seconds[path] / seconds.total()


async def test_of_three_workers_that_want_the_last_seat_one_wins(lab):
    echo = await lab.echo("A")
    proxy = await lab.run(policed([echo], {"seats": 10, **one_level(queueLengthLimit=0)}))
    await proxy.hold(9, [echo])
    lines = await lines_to(lab, proxy, (await proxy.worker_pids())[:3] * 20)

    for first in range(0, len(lines), 3):
        rivals = [line.send("/?hold=last") for line in lines[first : first + 3]]
        replies = [proxy.spawn(line.reply()) for line in rivals]
        await until(lambda replies=replies: echo.active + sum(it.done() for it in replies) == 12)
        await holds(echo, last=1)
        echo.release("last")
        outcomes = Counter(map(refusal, await asyncio.gather(*replies)))
        assert outcomes == {(200, None): 1, (429, "concurrency-limit"): 2}
    assert echo.peak == 10


async def test_a_width_above_the_seats_is_capped_and_starves_nobody(lab):
    echo = await lab.echo("A", delay=0.01)
    watch = Watch(echo, width=lambda visit: 12 if visit.target == "/wide" else 1)
    wide = {"name": "wide", "width": 100, "match": [{"pathPrefix": "/wide"}]}
    policy = {"seats": 12, "fairBy": "path", "flowSchemas": [wide | {"priorityLevel": "catch-all"}]}
    proxy = await lab.run(policed([echo], policy | one_level()))

    async with proxy.load(20, "/narrow") as narrows, proxy.load(3, "/wide") as wides:
        await until(lambda: len(wides) >= 5)
        before = len(narrows)
        await until(lambda: len(wides) >= 20 and len(narrows) >= before + 100)

    assert set(tally(narrows + wides)) == {"A"}
    assert watch.peak == 12


async def test_a_low_priority_keeps_its_share_beside_an_urgent_overload(lab):
    echo = await lab.echo("A")
    levels = by_path(urgent=level(90), batch=level(10, priority=10))
    proxy = await lab.run(policed([echo], {"seats": 10, **levels}))
    begin(proxy, 55, "urgent")
    await holds(echo, urgent=10)
    begin(proxy, 10, "batch")
    await shows(proxy, "urgent", waiting=45)
    await shows(proxy, "batch", waiting=10)

    for _ in range(4):
        echo.release()
        await holds(echo, urgent=9, batch=1)
    assert echo.peak == 10


async def test_borrowed_seats_go_to_the_lowest_priority_number(lab):
    echo = await lab.echo("A")
    levels = by_path(idle=level(60), first=level(20), second=level(20, priority=1))
    proxy = await lab.run(policed([echo], {"seats": 10, **levels}))
    begin(proxy, 30, "second")
    await shows(proxy, "second", held=10, waiting=20)
    begin(proxy, 20, "first")
    await shows(proxy, "first", waiting=20)

    echo.release()

    await holds(echo, first=8, second=2)


async def test_a_lender_gets_the_next_seats_that_come_free(lab):
    echo = await lab.echo("A")
    levels = by_path(lender=level(90), borrower=level(10, priority=-1))
    proxy = await lab.run(policed([echo], {"seats": 10, **levels}))
    begin(proxy, 30, "borrower")
    await shows(proxy, "borrower", held=10, waiting=20)
    begin(proxy, 12, "lender")
    await shows(proxy, "lender", held=0, waiting=12)

    for returned in range(1, 10):
        echo.release("borrower", count=1)
        await holds(echo, lender=returned, borrower=10 - returned)
    assert echo.seen == 19


async def test_exempt_requests_push_the_others_back_to_their_reserved_seats(lab):
    echo = await lab.echo("A")
    levels = by_path(ops={"exempt": True}, web=level(100, lendablePercent=70, queueLengthLimit=99))
    proxy = await lab.run(policed([echo], {"seats": 100, **levels}))

    begin(proxy, 60, "ops")
    await shows(proxy, "ops", held=60)
    begin(proxy, 90, "web")
    await shows(proxy, "web", held=40, waiting=50)
    await holds(echo, ops=60, web=40)

    begin(proxy, 50, "ops")
    await shows(proxy, "ops", held=110)
    echo.release("web")
    await shows(proxy, "web", held=30, waiting=20)
    await holds(echo, ops=110, web=30)


async def test_limits_hold_on_an_idle_server(lab):
    echo = await lab.echo("A")
    levels = by_path(
        capped=level(25, borrowingLimitPercent=0),
        single=level(75, maxSeatsPerFlow=2),
        blocked=level(0, borrowingLimitPercent=0, queueLengthLimit=0),
    )
    proxy = await lab.run(policed([echo], {"seats": 20, "fairBy": "query:hold", **levels}))

    assert refusal(await proxy.request("/blocked")) == (429, "concurrency-limit")
    assert echo.seen == 0

    replies = await asyncio.gather(*(proxy.request("/capped?delay=0.02") for _ in range(40)))
    assert tally(replies) == {"A": 40}
    begin(proxy, 8, "capped")
    await shows(proxy, "capped", held=5, waiting=3)
    await holds(echo, capped=5)
    assert echo.peak == 5

    for flow in ("a", "b") * 4:
        proxy.begin(f"/single?hold={flow}")
    await shows(proxy, "single", held=4, waiting=4)
    await holds(echo, a=2, b=2)


async def test_a_flow_that_asked_for_little_has_neither_credit_nor_debt(lab):
    echo = await lab.echo("A", delay=0.05)
    watch = Watch(echo)
    proxy = await lab.run(policed([echo], {"seats": 3, "fairBy": "path", **one_level()}))

    async with proxy.load(2, "/a"), proxy.load(1, "/b"):
        await watch.sees(90)
        async with proxy.load(6, "/a"), proxy.load(7, "/b"):
            change = len(watch.visits)
            await watch.sees(change + 40)

    assert 0.35 < share_of("/a", watch.visits[change : change + 40]) < 0.65
    assert watch.peak == 3


async def test_organisations_get_equal_seat_time_whatever_their_users_and_requests(lab):
    echo = await lab.echo("A")
    watch = Watch(echo)
    policy = {"seats": 4, "fairBy": ["path", "query:user"], **one_level()}
    proxy = await lab.run(policed([echo], policy))

    for user in list(range(6)) * 8:
        proxy.begin(f"/big?user={user}&delay=0.3")
    await watch.sees(4)
    async with proxy.load(16, "/small?delay=0.075"):
        await watch.sees(70)
        visits = watch.visits[8:70]
    await until(lambda: all(visit.ended for visit in visits))

    # Equal turns would give it 20% by organisation, and 4% by user.
    assert 0.33 < share_of("/small", visits) < 0.67
