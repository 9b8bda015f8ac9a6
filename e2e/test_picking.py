"""Each request goes to the least busy endpoint."""

import asyncio

from e2e.harness.client import tally
from e2e.harness.control import one_backend
from e2e.harness.waiting import settles, until


async def test_workers_share_their_counts(lab):
    echoes = await lab.echoes(8)
    proxy = await lab.run(one_backend(echoes))

    await proxy.hold(8, echoes)

    assert [echo.active for echo in echoes] == [1] * 8


async def test_an_idle_backend_is_used_evenly(lab):
    echoes = await lab.echoes(5)
    proxy = await lab.run(one_backend(echoes))

    await proxy.tally(500)

    assert all(90 <= echo.served <= 110 for echo in echoes)


async def test_load_follows_the_weights_and_weight_zero_drains(lab):
    echoes = await lab.echoes("ABC")

    def weighted(*weights):
        pairs = zip(echoes, weights, strict=True)
        return one_backend({"address": echo.address, "weight": weight} for echo, weight in pairs)

    proxy = await lab.run(weighted(1, 3, 2))
    await proxy.hold(24, echoes)
    assert [echo.active for echo in echoes] == [4, 12, 8]

    await proxy.apply(weighted(1, 0, 2))
    await proxy.hold(6, echoes)
    assert await proxy.counts(echoes) == [6, 12, 12]


async def test_a_new_endpoint_gets_all_new_websockets_until_it_has_caught_up(lab):
    a, b, _ = echoes = await lab.echoes("ABC")
    proxy = await lab.run(one_backend([a, b]))
    first = [await proxy.websocket() for _ in range(100)]

    await proxy.apply(one_backend(echoes))
    assert {(await proxy.websocket()).name for _ in range(50)} == {"C"}

    await asyncio.gather(*(socket.close() for socket in first))
    await settles(lambda: proxy.counts(echoes), [0, 0, 50])


async def test_a_slow_newcomer_holds_no_more_than_the_others_and_so_serves_less(lab):
    fast = await lab.echoes("ABC", delay=0.1)
    slow = await lab.echo("slow", delay=0.5)
    proxy = await lab.run(one_backend(fast))

    async with proxy.load(12) as replies:
        await proxy.apply(one_backend([*fast, slow]))
        replies.clear()
        await until(lambda: len(replies) >= 400)

    served = tally(replies)
    assert set(served) == {"A", "B", "C", "slow"}
    assert slow.peak <= 5
    assert served["slow"] < min(served[name] for name in "ABC") / 2


async def test_an_endpoint_that_stops_answering_collects_few_clients(lab):
    stalled, *others = echoes = await lab.echoes("ABCD", delay=0.02)
    stalled.stall = True
    proxy = await lab.run(one_backend(echoes))

    async def keep_sending():
        for _ in range(10_000):
            await proxy.request()

    for _ in range(20):
        proxy.spawn(keep_sending())
    await until(lambda: sum(echo.served for echo in others) >= 1000)

    assert 1 <= stalled.active <= 8


async def test_a_large_backend_is_sampled_yet_fills_a_newcomer(lab):
    newcomer, *echoes = await lab.echoes(81)
    proxy = await lab.run(one_backend(echoes), workers=1)
    tasks = [proxy.begin("/?hold=x") for _ in range(800)]
    await settles(lambda: sum(echo.active for echo in echoes), len(tasks))
    assert {echo.active for echo in echoes} <= {8, 9, 10, 11}

    await proxy.apply(one_backend([*echoes, newcomer]))
    await proxy.hold(90, [*echoes, newcomer])

    assert newcomer.active >= 9


async def test_a_backend_without_usable_endpoints_answers_503_until_it_has_one(lab):
    (a,) = await lab.echoes("A")
    proxy = await lab.run(one_backend([]))
    assert await proxy.tally(8) == {503: 8}

    await proxy.apply(one_backend([{"address": a.address, "weight": 0}]))
    assert await proxy.tally(8) == {503: 8}

    await proxy.apply(one_backend([a]))
    assert await proxy.tally(8) == {"A": 8}


async def test_a_slow_upload_is_not_counted_and_picks_from_the_newest_endpoints(lab):
    a, b = await lab.echoes("AB")
    proxy = await lab.run(one_backend([a]))
    begun, finish = asyncio.Event(), asyncio.Event()

    async def body():
        yield b"first"
        begun.set()
        await finish.wait()
        yield b"last"

    upload = proxy.begin(method="POST", data=body())
    await begun.wait()
    assert await proxy.counts([a]) == [0]
    await proxy.apply(one_backend([b]))
    finish.set()

    assert (await upload).name == "B"


async def test_a_large_backend_counts_retries_and_reuses_its_connections(lab):
    echoes = await lab.echoes(140)
    await echoes[0].stop_listening()
    proxy = await lab.run(one_backend(echoes, outlierEjection={"enabled": False}), workers=1)
    (pid,) = await proxy.worker_pids()

    assert len(await proxy.tally(3 * 140)) == 139
    assert 139 <= proxy.connections_of(pid, echoes) < 145
    assert (await proxy.request(method="POST", data="body")).status == 200

    await proxy.hold(5, echoes)
    await settles(lambda: proxy.counts(echoes), [echo.active for echo in echoes])
    for echo in echoes:
        echo.release()
    await settles(lambda: proxy.counts(echoes), [0] * 140)
