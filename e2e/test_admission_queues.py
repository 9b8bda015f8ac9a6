"""Waiting, giving up, and being refused."""

import asyncio
import hashlib
import signal
import time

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
from e2e.harness.lines import Line, leader_first, lines_to
from e2e.harness.waiting import settles, until

LARGE = bytes(300_000)  # more than nginx keeps in memory


async def test_a_silent_request_keeps_its_seat_while_one_waiter_times_out_and_one_stays(lab):
    echo = await lab.echo("A")
    levels = by_path(hasty=level(1, queueTimeout="1.5s"), patient=level(1))
    config = policed([echo], {"seatsPerEndpoint": 1, "fairBy": "ip", **levels})
    proxy = await lab.run(config, "--count-ttl", "500ms")
    await proxy.hold(1, [echo], path="/patient")
    patient, began = proxy.begin("/patient"), time.monotonic()

    assert refusal(await proxy.request("/hasty")) == (429, "time-out")
    assert time.monotonic() - began > 1.4
    assert echo.seen == 1

    echo.release()
    assert (await patient).status == 200
    await shows(proxy, "hasty", refused={"queue-full": 0, "concurrency-limit": 0, "time-out": 1})


async def test_clients_that_give_up_leave_room_in_the_queue_and_never_reach_the_backend(lab):
    echo = await lab.echo("A")
    watch = Watch(echo)
    proxy = await lab.run(policed([echo], {"seats": 1, **one_level(queueLengthLimit=6)}))
    await proxy.hold(1, [echo], path="/first")

    async def chunks():
        yield b"some"
        yield b"more"

    posts = [{"data": b"x"}, {"data": LARGE}, {"data": chunks()}, {"data": b"x", "expect100": True}]
    waiters = [proxy.begin("/gone", method="POST", **options) for options in posts]
    waiters += [proxy.begin("/gone"), proxy.spawn(proxy.websocket("/gone"))]
    await shows(proxy, waiting=6)
    assert refusal(await proxy.request()) == (429, "queue-full")

    for waiter in waiters:
        waiter.cancel()
    await shows(proxy, waiting=0)
    last = proxy.begin("/last", method="POST", data=LARGE)
    await shows(proxy, waiting=1)
    echo.release()

    assert (await last).echo["body_sha256"] == hashlib.sha256(LARGE).hexdigest()
    assert watch.paths == ["/first", "/last"]


async def test_a_client_that_left_before_its_request_was_read_is_not_queued(lab):
    echo = await lab.echo("A")
    watch = Watch(echo)
    proxy = await lab.run(policed([echo], {"seats": 1, **one_level()}))
    worker = (await leader_first(proxy))[1]
    first, get, post, last = await lines_to(lab, proxy, [worker] * 4)
    first.send("/first?hold=x")
    await holds(echo, x=1)

    # A busy worker finds a request and the hang-up after it in one event.
    proxy.signal_worker(worker, signal.SIGSTOP)
    for line in (get.send("/gone"), post.send("/gone", "Content-Length: 1", body=b"x")):
        await line.close()
        await line.writer.wait_closed()
    proxy.signal_worker(worker, signal.SIGCONT)
    last.send("/last")
    await shows(proxy, waiting=1)
    echo.release()

    assert (await last.reply()).status == 200
    assert watch.paths == ["/first", "/last"]


async def test_a_slow_upload_holds_no_seat_and_meets_the_policy_of_its_end(lab):
    echo = await lab.echo("A")
    proxy = await lab.run(policed([echo], {"seats": 1, **one_level()}))
    sized, chunked, late, quick = [await Line.open(lab, proxy.address) for _ in range(4)]
    sized.send("/", "Content-Length: 4", method="POST", body=b"ab")
    chunked.send("/", "Transfer-Encoding: chunked", method="POST", body=b"2\r\nab\r\n")
    late.send("/new", "Content-Length: 4", method="POST", body=b"ab")

    assert (await quick.send().reply()).status == 200
    for line, rest in ((sized, b"cd"), (chunked, b"2\r\ncd\r\n0\r\n\r\n")):
        line.writer.write(rest)
        assert (await line.reply()).echo["body_bytes"] == 4

    await proxy.apply(policed([echo], {"seats": 1, **by_path(new=level(1))}))
    late.writer.write(b"cd")
    assert (await late.reply()).headers["X-Fairkeel-Priority-Level"] == "new"


async def test_a_full_level_drops_the_newest_waiter_of_its_longest_flow(lab):
    echo = await lab.echo("A")
    proxy = await lab.run(
        policed([echo], {"seats": 1, "fairBy": "path", **one_level(maxWaiters=3)})
    )
    await proxy.hold(1, [echo])
    older = [proxy.begin("/noisy") for _ in range(2)]
    await shows(proxy, waiting=2)
    newest = proxy.begin("/noisy")
    await shows(proxy, waiting=3)

    quiet = proxy.begin("/quiet")

    assert refusal(await newest) == (429, "queue-full")
    echo.release()
    assert tally(await asyncio.gather(quiet, *older)) == {"A": 3}


async def test_retry_after_is_spread_grows_with_the_overload_and_recovers(lab):
    echo = await lab.echo("A")
    proxy = await lab.run(policed([echo], {"seats": 1, **one_level(queueLengthLimit=0)}))
    await proxy.hold(1, [echo])
    hints = []

    async def shortest_hint():
        replies = await asyncio.gather(*(proxy.request() for _ in range(100)))
        hints[:] = [int(reply.headers["Retry-After"]) for reply in replies]
        assert len(set(hints)) >= 3
        return min(hints)

    async def has_grown():
        return await shortest_hint() > 1 and max(hints) > 3

    async def after_a_calm():
        # Asking would be a refusal, and so prolong the overload.
        await asyncio.sleep(min(hints) + 2.1)
        return await shortest_hint()

    assert await shortest_hint() == 1
    await until(has_grown)
    await settles(after_a_calm, 1)
    assert echo.seen == 1


async def test_which_streams_keep_their_seats(lab):
    echo = await lab.echo("A")
    schemas = [
        {
            "name": it,
            "priorityLevel": "catch-all",
            "streams": it,
            "match": [{"pathPrefix": f"/{it}"}],
        }
        for it in ("hold", "release")
    ]
    policy = {"seatsPerEndpoint": 4, "flowSchemas": schemas, **one_level()}
    proxy = await lab.run(policed([echo], policy))

    async def websockets(path):
        sockets = [await proxy.websocket(path) for _ in range(4)]
        return lambda: asyncio.gather(*(socket.close() for socket in sockets))

    async def event_streams(path):
        streams = [proxy.begin(f"{path}?stream=2&hold=x") for _ in range(4)]
        await holds(echo, x=4)
        return lambda: echo.release() and asyncio.gather(*streams)

    for open_four, path, is_held in [
        (websockets, "/", False),
        (event_streams, "/", True),
        (websockets, "/hold", True),
        (event_streams, "/release", False),
        (websockets, "/release", False),
    ]:
        end, seen = await open_four(path), echo.seen
        get = proxy.begin()
        if is_held:
            await shows(proxy, held=4, waiting=1)
            assert echo.seen == seen
        else:
            assert (await get).status == 200
            await settles(lambda: proxy.counts([echo]), [4])
        await end()
        assert (await get).status == 200
        await shows(proxy, held=0, waiting=0)


async def test_a_dry_run_counts_but_holds_nobody_up(lab):
    echo = await lab.echo("A")
    policy = {"seatsPerEndpoint": 2, "dryRun": True, **one_level(queueLengthLimit=3)}
    proxy = await lab.run(policed([echo], policy))

    requests = await proxy.hold(9, [echo])

    refused = {"queue-full": 4, "concurrency-limit": 0, "time-out": 0}
    await shows(proxy, held=2, waiting=3, admitted=9, queued=3, refused=refused)

    async def is_marked():
        return (await proxy.control.status())["policies"].get("shop", {}).get("dryRun")

    await until(is_marked)
    echo.release()
    assert tally(await asyncio.gather(*requests)) == {"A": 9}
    await shows(proxy, held=0, waiting=0)
