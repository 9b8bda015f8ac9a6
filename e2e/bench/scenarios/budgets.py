"""How well limits hold, and how fully they are used, over a fleet. Measured at the backends."""

import asyncio
import json
import math
import random
import time
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from itertools import accumulate, pairwise
from statistics import median

from e2e.bench import contenders, figures, load
from e2e.bench.report import Result, Table, Target
from e2e.bench.tasks import gather
from e2e.harness.ports import free_address
from e2e.harness.process import FAIRKEEL
from fairkeel.demo.echo import Echo

PROXIES, WORKERS = 3, 2
WARM_UP_S = 1.5
SERVICE_S = 0.1
OVERLOAD = 2
QUEUE = 20

LIMIT = 100
COSTS = {"a": 10, "b": 5}
FAIR_REQUESTS = {name: LIMIT // len(COSTS) // cost for name, cost in COSTS.items()}
WELL_USED = 85
# No multiple of the allocator's period, so that shifts meet it at every stage.
SHIFT_EVERY_S = 2.03

ENDPOINTS, SEATS_EACH = 4, 2
POOL_LOADS = (0.8, OVERLOAD)


class Usage:
    """What the open requests cost together over time, exact to each arrival and end."""

    def __init__(self, visits, cost=lambda visit: COSTS[backend_of(visit)]):
        changes = sorted(
            change
            for visit in visits
            for change in ((visit.arrived, cost(visit)), (visit.ended, -cost(visit)))
        )
        amounts = accumulate(change for _, change in changes)
        self._steps = [(at_s, amount) for (at_s, _), amount in zip(changes, amounts, strict=True)]
        self.peak = max((amount for _, amount in self._steps), default=0)

    def mean(self, start_s, end_s, of=lambda amount: amount):
        return sum(
            of(amount) * max(0, min(until_s, end_s) - max(from_s, start_s))
            for (from_s, amount), (until_s, _) in pairwise(self._steps)
        ) / (end_s - start_s)

    def reaches(self, least):
        return next((at_s for at_s, amount in self._steps if amount >= least), math.inf)


@dataclass
class Flood:
    name: str
    peak: int
    means: dict[str, float]
    served_per_s: float
    failed: int

    @property
    def mean(self):
        return sum(self.means.values())

    @property
    def split(self):
        return [100 * part / (self.mean or 1) for part in self.means.values()]

    def row(self):
        split = " : ".join(f"{part:.1f}" for part in self.split)
        served = f"{self.served_per_s:.0f}"
        return [self.name, str(self.peak), f"{self.mean:.1f}", split, served, str(self.failed)]


async def run(lab, quick):
    flood_s, shifts, pool_s = (2, 3, 2) if quick else (6, 5, 4)
    async with echoes(len(COSTS)) as costly, echoes(ENDPOINTS) as pool:
        urls, crash = await start_fleet(lab, costly, pool)
        even = await flood("Spread evenly", costly, urls, flood_s)
        skewed = await flood("90% on one proxy", costly, [urls[0]] * 17 + urls, flood_s)
        lags_s, shifting_peak = await shift(costly, urls, shifts)
        pool_rows = [await fill_pool(pool, urls, each, pool_s) for each in POOL_LOADS]
        alone = await flood("Redis and control plane killed", costly, urls, flood_s, crash)

    floods = [even, skewed, alone]
    lags = [f"{lag_s:.2f} s" for lag_s in (median(lags_s), max(lags_s))]
    pool_columns = ["Peak on one endpoint", "Time above", "Peak on all", "Seats busy"]
    return Result(
        title="Budgets",
        method=method(flood_s, shifts, pool_s),
        tables=[
            Table(
                ["Flood", "Peak", "Mean", "A : B", "Served a second", "Failed"],
                [each.row() for each in floods],
            ),
            Table(
                ["Shifts", "Peak", "Median", "Longest"],
                [["All traffic to the next proxy", str(shifting_peak), *lags]],
            ),
            Table([f"`seatsPerEndpoint: {SEATS_EACH}`", *pool_columns], pool_rows),
        ],
        targets=[
            Target("Peak use", max(shifting_peak, *(each.peak for each in floods)), LIMIT, ""),
            *targets(even, "spread evenly"),
            *targets(skewed, "90% on one proxy"),
            Target("The longest time to follow a shift", max(lags_s), 1, " s"),
            Target("Mean use after the kill", alone.mean, WELL_USED, "", at_least=True),
            Target("Failed requests", sum(each.failed for each in floods), 0, ""),
        ],
    )


def targets(of, label):
    return [
        Target(f"Mean use, {label}", of.mean, WELL_USED, "", at_least=True),
        Target("The same, as an aim", of.mean, 95, "", at_least=True),
        Target(f"The lesser backend's part, {label}", min(of.split), 45, "%", at_least=True),
    ]


def method(flood_s, shifts, pool_s):
    return (
        f"{PROXIES} proxies with {WORKERS} workers each share a limit of {LIMIT}. A request to A "
        f"costs {COSTS['a']}, and one to B {COSTS['b']}. *Use* is the cost of the requests that "
        "are open at the backends, so the time in which a unit changes hands counts as idle. The "
        f"backends run in the generator's process. Requests take {SERVICE_S * 500:.0f} to "
        f"{SERVICE_S * 1500:.0f} ms, and `queueLengthLimit` is {QUEUE}. Means leave out "
        f"{WARM_UP_S} s of warm-up, and peaks do not. The peers have no such limit.\n\n"
        f"- *Flood.* For {flood_s} s, each backend gets Poisson arrivals at {OVERLOAD} times what "
        "its half of the limit can serve. The excess gets 429, and any other error is a failure. "
        "The kill comes as the warm-up of an evenly spread flood ends.\n"
        f"- *Shifts.* Clients that want {OVERLOAD} times the limit move to the next proxy, "
        f"{shifts} times. The table has the time until that proxy alone uses {WELL_USED}, which "
        "includes serving what the last one had queued.\n"
        f"- *Seats per endpoint.* Another backend has {ENDPOINTS} endpoints, and gets Poisson "
        f"arrivals through all proxies for {pool_s} s. *Time above* is the share of the time in "
        f"which an endpoint holds more than {SEATS_EACH}, averaged over the endpoints. There is "
        f"no target: the bounds are {PROXIES * SEATS_EACH} on one and "
        f"{ENDPOINTS * SEATS_EACH} on all."
    )


@asynccontextmanager
async def echoes(count):
    """In this process, so that every arrival and end is on the generator's clock."""
    started = [Echo(f"echo-{index}") for index in range(count)]
    try:
        for echo in started:
            await echo.start()
        yield started
    finally:
        for echo in started:
            await echo.close()


async def start_fleet(lab, costly, pool):
    """Returns the proxies' URLs, and a function that kills Redis and the control plane."""
    backends = {
        name: {"endpoints": [echo.address], "uses": {"shared": cost}, "flowPolicy": "costly"}
        for (name, cost), echo in zip(COSTS.items(), costly, strict=True)
    }
    backends["pool"] = {"endpoints": [echo.address for echo in pool], "flowPolicy": "pool"}
    levels = {"priorityLevels": {"catch-all": {"queueLengthLimit": QUEUE}}}
    config = {
        "version": 1,
        "routes": [{"path": f"/{name}", "backend": name} for name in backends],
        "backends": backends,
        "budgets": {"shared": {"limit": LIMIT}},
        "flowPolicies": {
            # A flow for each backend, or one's waiters would fill the other's queue.
            "costly": {"seats": 1000, "fairBy": "header:X-Backend", **levels},
            "pool": {"seatsPerEndpoint": SEATS_EACH, **levels},
        },
    }
    file, admin, redis = lab.folder() / "fairkeel.yaml", free_address(), await lab.redis()
    file.write_text(json.dumps(config))
    command = [*FAIRKEEL, "control", "-c", file, "--redis", redis.url, "--admin", admin]
    control = await lab.serve(command, admin)
    proxies = await contenders.join(lab, redis, PROXIES, workers=WORKERS)

    def crash():
        redis.kill()
        control.kill()

    return [proxy.url for proxy in proxies], crash


def request(backend, at_s, rng, turn=0):
    target = f"/{backend}/{turn}?delay={SERVICE_S * rng.uniform(0.5, 1.5):.4f}"
    return load.Request(at_s, target, {"X-Backend": backend})


def backend_of(visit):
    return visit.target.split("/")[1]


def arrivals(backend, at_once, duration_s):
    """Poisson arrivals that would keep so many requests running."""
    rng = random.Random(f"{backend} service")
    times = load.poisson(at_once / SERVICE_S, WARM_UP_S + duration_s, seed=backend)
    return [request(backend, each.at_s, rng) for each in times]


async def watch(endpoints, *loads):
    """Returns when the loads began, the visits at each endpoint, and each load's result."""
    visits = [[] for _ in endpoints]
    for echo, own in zip(endpoints, visits, strict=True):
        echo.on_request = own.append

    async def now():
        return time.monotonic()

    began_s, *played = await load.together(now(), *loads)
    return began_s + load.APART_S, visits, played


async def flood(name, costly, urls, duration_s, after_warm_up=lambda: None):
    async def interfere():
        await asyncio.sleep(WARM_UP_S)
        await asyncio.to_thread(after_warm_up)
        return time.monotonic()

    schedule = [
        each
        for backend, fair in FAIR_REQUESTS.items()
        for each in arrivals(backend, OVERLOAD * fair, duration_s)
    ]
    schedule.sort(key=lambda each: each.at_s)
    began_s, visits, (outcomes, start_s) = await watch(
        costly, load.play(schedule, urls), interfere()
    )
    end_s, everything = began_s + WARM_UP_S + duration_s, merged(visits)
    statuses = Counter(outcome.status for outcome in outcomes)
    return Flood(
        name,
        peak=Usage(everything).peak,
        means={it: Usage(own).mean(start_s, end_s) for it, own in zip(COSTS, visits, strict=True)},
        served_per_s=sum(start_s <= it.ended < end_s for it in everything) / (end_s - start_s),
        failed=len(outcomes) - statuses[HTTPStatus.OK] - statuses[HTTPStatus.TOO_MANY_REQUESTS],
    )


async def shift(costly, urls, shifts):
    """Returns how long each shift took to follow, and the peak use."""
    rng, crowds = random.Random(1), []
    for turn in range(shifts + 1):
        clients = [
            request(backend, turn * SHIFT_EVERY_S, rng, turn)
            for backend, fair in FAIR_REQUESTS.items()
            for _ in range(OVERLOAD * fair)
        ]
        crowds.append(load.crowd(clients, (turn + 1) * SHIFT_EVERY_S, urls[turn % PROXIES]))
    began_s, visits, (played,) = await watch(costly, gather(crowds))
    figures.require_success(merged(played))
    everything = merged(visits)
    lags_s = [
        Usage(it for it in everything if f"/{turn}?" in it.target).reaches(WELL_USED)
        - (began_s + turn * SHIFT_EVERY_S)
        for turn in range(1, shifts + 1)
    ]
    return lags_s, Usage(everything).peak


async def fill_pool(pool, urls, offered, duration_s):
    seats = ENDPOINTS * SEATS_EACH
    schedule = arrivals("pool", offered * seats, duration_s)
    began_s, visits, (outcomes,) = await watch(pool, load.play(schedule, urls))
    figures.require_success(it for it in outcomes if it.status != HTTPStatus.TOO_MANY_REQUESTS)
    window = began_s + WARM_UP_S, began_s + WARM_UP_S + duration_s
    whole, *each = (Usage(own, cost=lambda _: 1) for own in (merged(visits), *visits))
    above = sum(it.mean(*window, of=lambda held: held > SEATS_EACH) for it in each) / ENDPOINTS
    return [
        f"Offered {offered:.0%} of the seats",
        str(max(it.peak for it in each)),
        f"{above:.1%}",
        str(whole.peak),
        f"{whole.mean(*window) / seats:.1%}",
    ]


def merged(lists):
    return [item for each in lists for item in each]
