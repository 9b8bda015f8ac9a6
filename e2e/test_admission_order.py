"""One queue over all workers, which outlasts workers, reloads and changes."""

import signal

import pytest

from e2e.harness.admission import Watch, by_path, finish, holds, level, one_level, policed, shows
from e2e.harness.control import backend, one_backend
from e2e.harness.lines import leader_first, lines_to
from e2e.harness.waiting import settles

SEATS = 4
POLICY = {"seats": SEATS, **one_level()}


class Queue:
    """Every seat is taken, three by one worker, and eight requests wait on the four in turn."""

    async def fill(self, lab, policy=POLICY, busiest=1):
        self.echo = await lab.echo("A")
        self.watch = Watch(self.echo)
        self.proxy = await lab.run(policed([self.echo], policy))
        pids = await leader_first(self.proxy)
        self.busiest = pids[busiest]
        owners = [self.busiest] * 3 + [pids[2]] + pids * 2
        lines = await lines_to(lab, self.proxy, owners)
        self.waiters = {}
        for line in lines[:SEATS]:
            line.send("/running?hold=x")
        await holds(self.echo, x=SEATS)
        for number, (line, pid) in enumerate(zip(lines[SEATS:], owners[SEATS:], strict=True), 1):
            self.waiters[f"/{number}"] = line.send(f"/{number}?hold=x"), pid
            await shows(self.proxy, waiting=number)
        return self

    async def add(self, path):
        self.waiters[path] = None, None
        self.proxy.begin(f"{path}?hold=x")
        await shows(self.proxy, waiting=len(self.waiters) + SEATS - len(self.watch.visits))

    async def ends_in_order(self, together=0, peak=SEATS):
        """The first `together` get their seats at once, and so reach the backend in any order."""
        await holds(self.echo, x=peak)
        for count in range(SEATS + together + 1, SEATS + len(self.waiters) + 1):
            self.echo.release(count=1)
            await self.watch.sees(count)
        await holds(self.echo, x=peak)
        self.echo.release()

        paths, expected = self.watch.paths[SEATS:], list(self.waiters)
        assert sorted(paths[:together]) + paths[together:] == expected
        assert self.watch.peak == peak
        for line, _ in self.waiters.values():
            assert not line or (await line.reply()).status == 200


async def test_waiters_on_different_workers_go_first_in_first_out(lab):
    queue = await Queue().fill(lab)
    await queue.ends_in_order()
    await shows(queue.proxy, held=0, waiting=0, admitted=12, queued=8)


@pytest.mark.parametrize(
    ("victim", "seats"), [(1, "seats"), (0, "seatsPerEndpoint")], ids=["a worker", "the arbiter"]
)
async def test_a_killed_workers_seats_go_to_the_oldest_waiters(lab, victim, seats):
    queue = await Queue().fill(lab, {seats: SEATS, **one_level()}, busiest=victim)

    queue.proxy.signal_worker(queue.busiest)
    queue.waiters = {path: it for path, it in queue.waiters.items() if it[1] != queue.busiest}

    await queue.watch.sees(SEATS + 3)
    await shows(queue.proxy, held=SEATS, waiting=3)
    await queue.add("/newcomer")
    await queue.ends_in_order(together=3)
    await shows(queue.proxy, held=0, waiting=0)


async def test_waiters_on_old_workers_stay_ahead_after_a_reload(lab):
    queue = await Queue().fill(lab)

    for number in (1, 2):
        await queue.proxy.reload()
        await queue.add(f"/after-{number}")

    await queue.ends_in_order()
    await shows(queue.proxy, held=0, waiting=0)

    async def workers():
        return len((await queue.proxy.status())["workers"])

    await settles(workers, 4)


async def test_a_stopping_proxy_serves_its_waiters_in_order(lab):
    queue = await Queue().fill(lab)
    process = queue.proxy.process

    process.send(signal.SIGTERM)

    def draining():
        return sum("shutting down" in " ".join(it.cmdline()) for it in process.family())

    await settles(draining, 4)
    await queue.ends_in_order()
    assert await process.exited() == 0


async def test_waiters_keep_their_order_through_changes_of_the_policy(lab):
    queue = await Queue().fill(lab)
    proxy, echo = queue.proxy, queue.echo

    # A shorter queue turns away only newcomers, and a deeper tree leaves one flow as it is.
    policy = {"seats": 2, "fairBy": ["host", "user"], **one_level(queueLengthLimit=1)}
    await proxy.apply(policed([echo], policy))
    await shows(proxy, nominal=2, held=SEATS, waiting=8)
    await proxy.apply(policed([echo], POLICY | {"seats": 6}))
    await shows(proxy, held=6, waiting=6)
    await queue.add("/newcomer")

    await queue.ends_in_order(together=2, peak=6)


async def test_waiters_of_a_level_that_is_removed_go_on_in_catch_all(lab):
    echo = await lab.echo("A")
    proxy = await lab.run(policed([echo], {"seats": 2, **by_path(web=level(1))}))
    requests = [proxy.begin("/web?hold=x") for _ in range(6)]
    await shows(proxy, "web", held=2, waiting=4)

    await proxy.apply(policed([echo], {"seats": 2, **one_level()}))

    await shows(proxy, held=2, waiting=4)
    assert (await finish(requests, echo), echo.peak) == ({"A": 6}, 2)


@pytest.mark.parametrize("change", ["removed", "dry run"])
async def test_waiters_run_when_their_policy_no_longer_limits(lab, change):
    queue = await Queue().fill(lab)
    dry = policed([queue.echo], POLICY | {"dryRun": True})

    await queue.proxy.apply(one_backend([queue.echo]) if change == "removed" else dry)

    await queue.ends_in_order(together=8, peak=SEATS + 8)
    await queue.proxy.apply(policed([queue.echo], POLICY))
    await shows(queue.proxy, held=0, waiting=0)


async def test_a_backend_that_gets_another_policy_is_not_flooded_by_the_waiters(lab):
    queue = await Queue().fill(lab)
    config = one_backend([queue.echo], flowPolicy="new")

    await queue.proxy.apply(config | {"flowPolicies": {"new": POLICY | {"seats": 2}}})

    await shows(queue.proxy, policy="new", held=2, waiting=6)
    await holds(queue.echo, x=SEATS + 2)


async def test_a_waiter_follows_its_route_to_another_backend(lab):
    old, new = await lab.echoes("ON")
    proxy = await lab.run(policed([old], {"seats": 1, **one_level()}))
    await proxy.hold(1, [old])
    moved, lost = proxy.begin("/moved"), proxy.begin("/lost")
    await shows(proxy, waiting=2)

    config = policed([old], {"seats": 1, **one_level()})
    config["routes"] = [{"path": "/moved", "backend": "new"}]
    config["backends"] = {"new": backend([new], flowPolicy="shop")}
    await proxy.apply(config)
    old.release()

    assert ((await moved).name, (await lost).status, old.seen) == ("N", 404, 1)
    await shows(proxy, held=0, waiting=0)
